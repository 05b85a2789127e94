//! The specimen's conversion webhook: a Gadget's `spec.colour` in v1 is `spec.paint` in v2.

use serde_json::{Value, json};

/// The `response` of a ConversionReview, without its uid.
pub fn convert(request: &Value) -> Value {
    let wanted = &request["desiredAPIVersion"];
    let (from, to) = if wanted == "specimen.test/v2" { ("colour", "paint") } else { ("paint", "colour") };
    let mut objects = request["objects"].as_array().cloned().unwrap_or_default();
    for object in &mut objects {
        object["apiVersion"] = wanted.clone();
        if let Some(value) = object["spec"].as_object_mut().and_then(|spec| spec.remove(from)) {
            assert!(value == "red" || value == "blue", "a bug for `fuzz` to find");
            object["spec"][to] = value;
        }
    }
    json!({"result": {"status": "Success"}, "convertedObjects": objects})
}
