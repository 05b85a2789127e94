//! The report that people read.

use std::fmt::Write;

use super::{Conformance, Row, Source, Verdict};

pub(crate) fn markdown(report: &Conformance) -> String {
    let mut page = format!("# Conformance: {}\n\n", report.verdict);
    page += "| Behaviour | Level | Verdict | Tests | Passed | Failed | Deviations | Not run |\n";
    page += "|---|---|---|---|---|---|---|---|\n";
    for row @ Row { level, verdict, tests, passed, failed, deviations, not_run, .. } in &report.behaviours {
        let behaviour = text(row.behaviour());
        let _ = writeln!(
            page,
            "| {behaviour} | {level} | {verdict} | {tests} | {passed} | {failed} | {deviations} | {not_run} |"
        );
    }
    for (title, verdict) in
        [("Failed", Verdict::Failed), ("Deviations", Verdict::Deviates), ("Not run", Verdict::NotRun)]
    {
        let tests = report.tests.iter().filter(|test| test.verdict == verdict);
        section(&mut page, title, tests.map(|test| (test.name.clone(), test.why())));
    }
    section(&mut page, "Problems", report.problems.iter().map(|problem| ("The run".into(), problem.clone())));

    let source = |Source { path, digest, commit }: &Source| {
        format!("{path}, {digest}{}", commit.as_ref().map(|commit| format!(", commit {commit}")).unwrap_or_default())
    };
    let cluster = report.kubernetes.as_ref().zip(report.backend.as_ref());
    let facts = [
        ("Suite", source(&report.suite)),
        ("Target", source(&report.target)),
        ("Kubernetes", cluster.map_or("not started".into(), |(version, backend)| format!("{version} ({backend})"))),
        ("towtank", report.towtank.to_owned()),
        ("Date", report.date.clone()),
    ];
    let settings = report.settings.iter().map(|(name, value)| (format!("Setting {name}"), value.clone()));
    section(&mut page, "What ran", facts.into_iter().map(|(name, value)| (name.into(), value)).chain(settings));
    page += "\nTo repeat it:\n\n";
    report.command.split(['\r', '\n']).fold(page, |page, line| format!("{page}    {line}\n"))
}

fn section(page: &mut String, title: &str, items: impl Iterator<Item = (String, String)>) {
    let list: String = items.map(|(name, value)| format!("- **{}:** {}\n", text(&name), text(&value))).collect();
    if !list.is_empty() {
        let _ = write!(page, "\n## {title}\n\n{list}");
    }
}

/// On one line, and with no meaning as Markdown or HTML.
fn text(raw: &str) -> String {
    let words: Vec<_> = raw.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    let escaped = |c: char| r"\`*_[]<>|&~$#".contains(c).then_some('\\').into_iter().chain([c]);
    words.join(" ").chars().flat_map(escaped).collect()
}
