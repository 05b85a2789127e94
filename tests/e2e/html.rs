//! `--html`, and that no report shows a Secret's value.

use std::collections::BTreeSet;

use crate::support::{SPECIMEN, TempSuite, apply_widget, specimen_target};
use regex::Regex;
use serde_json::json;

const HOSTILE: &str = r#"</pre><script>alert("x")</script><img src=x onerror='y'>&amp;"#;
const ESCAPED: &str =
    "&lt;/pre&gt;&lt;script&gt;alert(&quot;x&quot;)&lt;/script&gt;&lt;img src=x onerror=&#39;y&#39;&gt;&amp;amp;";
/// Plain, and in base64.
const SECRETS: [&str; 6] =
    ["hunter2-stored", "aHVudGVyMi1zdG9yZWQ", "hunter2-encoded", "aHVudGVyMi1lbmNvZGVk", "hunter2-expected", "hunter2"];

fn suite() -> TempSuite {
    let mut target = specimen_target();
    let chatty = r#"printf '%s\n' "$1" "password: hunter2-stored" >&2; exec "$0""#;
    target["controller"]["command"] = json!(["sh", "-c", chatty, SPECIMEN, HOSTILE]);
    let suite = TempSuite::with_target(&target);
    let scenario =
        |name: &str, steps| suite.scenario(name, &json!({"description": HOSTILE, "steps": steps}).to_string());
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": {"a": HOSTILE}});
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "type": "Normal", "reason": "Seen",
        "message": HOSTILE, "involvedObject": {"kind": "ConfigMap", "name": "m", "namespace": "${{ namespace }}"}});
    let wrong = json!({"name": HOSTILE, "expect": "configmap/m", "match": {"data": {"a": "<b>"}}, "timeout": "500ms"});
    scenario("mismatch&'", json!([{"create": [map, event]}, wrong]));
    scenario("diff", json!([{"apply": map}, {"snapshot": "s", "of": "configmaps"}]));
    let fault = "fault: {verb: create, kind: configmaps}, respond: 500";
    suite.steps("passes", &[fault, &apply_widget("w", "size: 1"), "expect: configmap/w"]);

    let secret = "apply: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2-stored}, data: {b: aHVudGVyMi1lbmNvZGVk}}";
    suite.steps("secret-mismatch", &[secret, "expect: secret/s, match: {data: {a: hunter2-expected}}, timeout: 500ms"]);
    let cel = r#"expect: secret/s, cel: "bytes(object.data['a']) in [b'hunter2-bytes', bytes('hunter2\\u0021')]", timeout: 500ms"#;
    suite.steps("secret-cel", &[secret, cel]);
    suite.steps("secret-source", &[&format!("{secret}, rejected: {{}}")]);
    suite.steps("secret-diff", &[secret, "snapshot: s, of: secrets"]);
    let patch = "patch: secret/s, json: [{op: add, path: /data/c, value: hunter2-not-base64}]";
    suite.steps("secret-patch", &[secret, patch]);
    // Cutting a long line or value short must not leave a part of one.
    let long = format!("hunter2-{}", "0123456789".repeat(30));
    let secret = format!("apply: {{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{a: {long}}}}}");
    suite.steps("secret-long-source", &[&format!("{secret}, rejected: {{}}")]);
    let copy = format!("apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: m}}, data: {{a: {long}}}}}");
    suite.steps("secret-long-copy", &[&secret, &copy, "expect: configmap/m, match: {data: {a: b}}, timeout: 500ms"]);
    suite
}

#[test]
fn the_page_shows_everything_as_text_and_no_report_shows_a_secret() {
    let suite = suite();
    let run = suite.run(&["--html", "out/report.html", "--junit", "out/junit.xml"]);
    run.exits(1).passed("passes");
    let page = suite.read("out/report.html");

    let reports = [
        ("terminal", run.to_string()),
        ("JSON", run.report.to_string()),
        ("JUnit", suite.read("out/junit.xml")),
        ("HTML", page.clone()),
    ];
    for (name, report) in reports {
        assert!(
            report.contains("password: [secret]") && report.contains("stringData: {a: [secret]"),
            "{name}: {report}"
        );
        for secret in SECRETS {
            let leak = report.find(secret).map(|at| report[at..].chars().take(80).collect::<String>());
            assert_eq!(leak, None, "in the {name} report");
        }
    }

    let tag = Regex::new("<([a-zA-Z][a-zA-Z0-9]*)").unwrap();
    let tags: BTreeSet<_> = tag.captures_iter(&page).map(|found| found[1].to_owned()).collect();
    insta::assert_snapshot!(Vec::from_iter(tags).join(" "),
        @"b details div h1 h2 html meta p path pre rect span style summary svg table td text th title tr");
    assert!(!page.contains("://") && !page.contains("url(") && !page.contains("onerror='"));

    let section = |name: &str| {
        page.split(r#"<details class="test""#).find(|part| part.contains(&format!("</b> {name} <"))).unwrap()
    };
    let has = |name: &str, text: &str| assert!(section(name).contains(text), "no `{text}` in:\n{}", section(name));
    assert!(page.contains("1 passed, 9 failed"));
    for place in ["<p>", "Step 2, ", "ConfigMap/m: ", "log</h2>\n<pre>"] {
        has("mismatch&amp;&#39;", &format!("{place}{ESCAPED}"));
    }
    has("mismatch&amp;&#39;", "<td>data.a<td>&quot;&lt;b&gt;&quot;<td>&quot;&lt;/pre&gt;");
    has("diff", r#"<span class="added">+    a: &lt;/pre&gt;"#);
    for part in [
        "expect configmap/w",
        "<svg",
        "create configmaps/w 500 [fault: refused]</title>",
        "patch widgets/w/status 200\nstatus",
    ] {
        has("passes", part);
    }
}
