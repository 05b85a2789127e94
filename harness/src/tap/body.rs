//! Reads the little that the tap needs from a request body, in JSON or in protobuf.

use serde::Deserialize;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) name: Option<String>,
    pub(super) generate_name: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) resource_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Envelope {
    pub(super) metadata: Metadata,
}

pub(super) fn metadata(body: &[u8]) -> Metadata {
    let Some(message) = body.strip_prefix(b"k8s\0") else {
        return serde_json::from_slice::<Envelope>(body).unwrap_or_default().metadata;
    };
    // The envelope's second field is the object, whose first field is its metadata.
    let metadata = field(message, 2).and_then(|object| field(object, 1)).unwrap_or_default();
    let text = |number| {
        field(metadata, number).filter(|text| !text.is_empty()).map(|text| String::from_utf8_lossy(text).into())
    };
    Metadata { name: text(1), generate_name: text(2), namespace: text(3), resource_version: text(6) }
}

/// The first length-delimited field with this number. Kubernetes has only those and varints here.
fn field(mut message: &[u8], number: u64) -> Option<&[u8]> {
    loop {
        let (tag, value) = (varint(&mut message)?, varint(&mut message)?);
        if tag & 7 == 2 {
            let content = message.split_off(..usize::try_from(value).ok()?)?;
            if tag >> 3 == number {
                return Some(content);
            }
        }
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn protobuf_and_json_read_the_same() {
        let protobuf = b"k8s\0\x0a\x04\x0a\x02v1\x12\x0f\x0a\x0d\x0a\x00\x12\x04web-\x38\x01\x32\x017";
        let json = br#"{"metadata": {"generateName": "web-", "resourceVersion": "7"}}"#;
        assert_eq!(metadata(protobuf), metadata(json));
        assert_eq!(metadata(json).generate_name.as_deref(), Some("web-"));
        for cut in 0..protobuf.len() {
            assert_eq!(metadata(&protobuf[..cut]), Metadata::default());
        }
    }
}
