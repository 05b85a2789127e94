//! The fields of a line of a log.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

/// How many of a line's braces are tried as the start of its JSON.
const MOST_BRACES: usize = 8;
const LEVELS: [&str; 7] = ["DEBUG", "INFO", "WARN", "ERROR", "DPANIC", "PANIC", "FATAL"];

/// The JSON object that a line is or ends with, and the columns of zap's console format under their JSON names.
pub(crate) fn fields_of(line: &str) -> Option<Value> {
    let object_at = |(start, _)| Some((start, serde_json::from_str::<Members>(&line[start..]).ok()?.0));
    let json = line.match_indices('{').take(MOST_BRACES).find_map(object_at);
    let columns = console_columns(&line[..json.as_ref().map_or(line.len(), |(start, _)| *start)]);
    if json.is_none() && columns.is_none() {
        return None;
    }
    // A logger writes its own fields first, and a caller's may have the same names.
    let fields = columns.into_iter().flatten().chain(json.into_iter().flat_map(|(_, members)| members));
    Some(Value::Object(Vec::from_iter(fields).into_iter().rev().collect()))
}

/// Those of a JSON object, in their order and with any repeated names.
struct Members(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

/// They are the time, the level, perhaps the logger and the caller, and the message.
fn console_columns(text: &str) -> Option<Map<String, Value>> {
    let [_, level, ref between @ .., message] = Vec::from_iter(text.trim_end_matches('\t').split('\t'))[..] else {
        return None;
    };
    let named = between.iter().map(|&column| (if column.contains(".go:") { "caller" } else { "logger" }, column));
    let (is_level, level) = (LEVELS.contains(&level) || level.starts_with("LEVEL("), level.to_lowercase());
    let columns = named.chain([("level", &*level), ("msg", message)]);
    is_level.then(|| columns.map(|(name, text)| (name.to_owned(), text.into())).collect())
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("plain {text}", "null")]
    #[case(r#"{"level": "info", "a": {"b": 1}}"#, "{level: info, a: {b: 1}}")]
    #[case(r#"E0102 failed {"a": 1}"#, "{a: 1}")]
    #[case("12:00\tERROR\tReconciler error\t{\"a\": 1}", "{level: error, msg: Reconciler error, a: 1}")]
    #[case(
        "12:00\tINFO\tsetup\tmain.go:9\tstarting",
        "{level: info, logger: setup, caller: 'main.go:9', msg: starting}"
    )]
    #[case("12:00\tERROR\tit broke\t{\"level\": 3}", "{level: error, msg: it broke}")]
    #[case(r#"{"level": "error", "level": 3}"#, "{level: error}")]
    #[case("a\tb\tc", "null")]
    fn the_fields_of_a_line(#[case] line: &str, #[case] fields: &str) {
        assert_eq!(super::fields_of(line), serde_yaml::from_str(fields).unwrap());
    }
}
