//! The content hash that kustomize appends to a ConfigMap's name.

use ring::digest::{SHA256, digest};
use serde_json::json;

use crate::runtime::Strings;

/// Hex digits, with those that could spell a word replaced.
const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";

pub(super) fn suffix(data: &Strings, binary_data: &Strings) -> String {
    let binary_data =
        if binary_data.is_empty() { String::new() } else { format!(r#""binaryData":{},"#, json!(binary_data)) };
    let data = if data.is_empty() { json!("") } else { json!(data) };
    // Kustomize means to hash the name too, but always finds it empty.
    let mut text = format!(r#"{{{binary_data}"data":{data},"kind":"ConfigMap","name":""}}"#);
    for escaped_by_go in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        text = text.replace(escaped_by_go, &format!("\\u{:04x}", u32::from(escaped_by_go)));
    }
    let sum = digest(&SHA256, text.as_bytes());
    let nibbles = sum.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.take(10).map(|nibble| char::from(DIGITS[usize::from(nibble)])).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&[("color", "blue"), ("size", "2")], "c2ckdbck45")]
    #[case(&[("color", "red"), ("shape", "round"), ("size", "2")], "h4tcmt7hgb")]
    #[case(&[], "6ct58987ht")]
    #[case(&[("v", "<a&b>é")], "d4tm549m6d")]
    fn suffixes_are_those_of_kustomize(#[case] data: &[(&str, &str)], #[case] expected: &str) {
        let data = data.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        assert_eq!(suffix(&data, &Strings::new()), expected);
    }
}
