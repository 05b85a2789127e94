//! Replaces what the API server issues anew in each run, wherever a controller has copied it.

use std::sync::LazyLock;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use regex::{Captures, Regex};
use serde_json::Value;

const REVISION: &str = "<resourceVersion>";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"eyJ[A-Za-z0-9_-]+\.(eyJ[A-Za-z0-9_-]+)\.[A-Za-z0-9_-]+").expect("a valid expression")
});
/// In JSON that is escaped any number of times, in YAML, or in a reference as Go prints it. `0` is no revision.
static REVISION_IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([rR]esourceVersion\\*["']?[:=] ?\\*["']?)[1-9][0-9]*"#).expect("a valid expression")
});

/// `key` is the field that holds the text.
pub(super) fn replace(key: &str, text: &str) -> String {
    let is_revision = text.parse().is_ok_and(|revision: u64| revision > 0);
    if is_revision && key.to_lowercase().replace(['-', '_'], "").ends_with("resourceversion") {
        return REVISION.to_owned();
    }
    let text = REVISION_IN_TEXT.replace_all(text, format!("${{1}}{REVISION}"));
    TOKEN.replace_all(&text, |found: &Captures| token(&found[1]).unwrap_or_else(|| found[0].to_owned())).into_owned()
}

fn token(claims: &str) -> Option<String> {
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
    let (namespace, name) = claims["sub"].as_str()?.strip_prefix("system:serviceaccount:")?.split_once(':')?;
    let audiences = claims["aud"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let others = audiences.filter(|one| !one.contains("kubernetes.default.svc") && *one != "k3s");
    let life = claims["exp"]
        .as_u64()
        .zip(claims["iat"].as_u64())
        .map(|(end, start)| format!(", {}s", end.saturating_sub(start)));
    let details: String = others.map(|audience| format!(", for {audience}")).chain(life).collect();
    Some(format!("<token of ServiceAccount/{name} in {namespace}{details}>"))
}
