//! The messages of apimachinery that are the same for every kind, with only the fields that the tap reads.

use prost::{DecodeError, Message};
use serde_json::{Value, json};

const MAGIC: &[u8] = b"k8s\0";
/// The bytes that give the length of a watch event.
pub(super) const PREFIX: usize = 4;

#[derive(Message)]
struct Unknown {
    #[prost(message, required, tag = 1)]
    type_meta: TypeMeta,
    #[prost(bytes, tag = 2)]
    raw: Vec<u8>,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = 1)]
    api_version: String,
    #[prost(string, tag = 2)]
    kind: String,
}

#[derive(Message)]
struct Object {
    #[prost(message, required, tag = 1)]
    metadata: ObjectMeta,
}

#[derive(Message)]
struct ObjectMeta {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    generate_name: String,
    #[prost(string, tag = 3)]
    namespace: String,
    #[prost(string, tag = 5)]
    uid: String,
    #[prost(string, tag = 6)]
    resource_version: String,
}

#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = 2)]
    items: Vec<Object>,
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = 2)]
    status: String,
    #[prost(string, tag = 3)]
    message: String,
    #[prost(string, tag = 4)]
    reason: String,
    #[prost(message, optional, tag = 5)]
    details: Option<StatusDetails>,
    #[prost(int32, tag = 6)]
    code: i32,
}

#[derive(Message)]
struct StatusDetails {
    #[prost(string, tag = 6)]
    uid: String,
}

#[derive(Message)]
struct DeleteOptions {
    #[prost(string, repeated, tag = 5)]
    dry_run: Vec<String>,
}

#[derive(Message)]
struct Eviction {
    #[prost(message, required, tag = 2)]
    delete_options: DeleteOptions,
}

#[derive(Message)]
struct WatchEvent {
    #[prost(string, tag = 1)]
    r#type: String,
    #[prost(message, required, tag = 2)]
    object: RawExtension,
}

#[derive(Message)]
struct RawExtension {
    #[prost(bytes, tag = 1)]
    raw: Vec<u8>,
}

impl Object {
    fn to_json(&self) -> Value {
        let ObjectMeta { name, generate_name, namespace, uid, resource_version } = &self.metadata;
        let fields = [
            ("name", name),
            ("generateName", generate_name),
            ("namespace", namespace),
            ("uid", uid),
            ("resourceVersion", resource_version),
        ];
        let set = fields.into_iter().filter(|(_, value)| !value.is_empty());
        json!({"metadata": Value::from_iter(set.map(|(name, value)| (name, value.as_str())))})
    }
}

pub(super) fn decode(body: &[u8]) -> Result<Value, DecodeError> {
    let Unknown { type_meta, raw } = Unknown::decode(body.strip_prefix(MAGIC).unwrap_or(body))?;
    let raw = raw.as_slice();
    let mut value = match type_meta.kind.as_str() {
        "Status" => {
            let status = Status::decode(raw)?;
            json!({"message": status.message, "details": {"uid": status.details.map(|details| details.uid)}})
        }
        "DeleteOptions" => json!({"dryRun": DeleteOptions::decode(raw)?.dry_run}),
        "Eviction" => json!({"deleteOptions": {"dryRun": Eviction::decode(raw)?.delete_options.dry_run}}),
        kind if kind.ends_with("List") => {
            json!({"items": Value::from_iter(List::decode(raw)?.items.iter().map(Object::to_json))})
        }
        _ => Object::decode(raw)?.to_json(),
    };
    (value["apiVersion"], value["kind"]) = (type_meta.api_version.into(), type_meta.kind.into());
    Ok(value)
}

pub(super) fn frame_length(buffer: &[u8], _scanned: usize) -> Option<usize> {
    let length = PREFIX + u32::from_be_bytes(*buffer.first_chunk()?) as usize;
    (length <= buffer.len()).then_some(length)
}

pub(super) fn decode_event(message: &[u8]) -> Result<Value, DecodeError> {
    let event = WatchEvent::decode(message)?;
    Ok(json!({"type": event.r#type, "object": decode(&event.object.raw)?}))
}

pub(super) fn error_event(status: &Value) -> Vec<u8> {
    let text = |field: &str| status[field].as_str().unwrap_or_default().to_owned();
    let code = status["code"].as_i64().and_then(|code| code.try_into().ok()).unwrap_or_default();
    let raw = Status { status: text("status"), message: text("message"), reason: text("reason"), details: None, code };
    let type_meta = TypeMeta { api_version: text("apiVersion"), kind: text("kind") };
    let raw = [MAGIC, &Unknown { type_meta, raw: raw.encode_to_vec() }.encode_to_vec()].concat();
    let event = WatchEvent { r#type: "ERROR".to_owned(), object: RawExtension { raw } }.encode_to_vec();
    [&(event.len() as u32).to_be_bytes()[..], &event].concat()
}
