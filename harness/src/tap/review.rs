//! Tells whether the API server would accept a webhook's answer. `failurePolicy: Ignore` hides one that it does not.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::Value;

/// The parts of a review that the API server sends, and that the tap needs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Question {
    api_version: String,
    kind: String,
    pub(super) request: Subject,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Subject {
    pub(super) uid: String,
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) resource: GroupResource,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct GroupResource {
    pub(super) group: String,
    pub(super) resource: String,
}

/// Is `field` missing, or of the type that the server decodes it into?
fn fits(field: &Value, is_typed: impl Fn(&Value) -> bool) -> bool {
    field.is_null() || is_typed(field)
}

/// Go reads bytes from base64, or from a list of numbers, which is how kube-rs sends a patch.
fn length_of(bytes: &Value) -> Option<usize> {
    match bytes {
        Value::String(text) => BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok(),
        list => Vec::<u8>::deserialize(list).ok(),
    }
    .map(|bytes| bytes.len())
}

fn mistyped(response: &Value) -> Option<&'static str> {
    let status = &response["status"];
    let fields = [
        ("allowed", fits(&response["allowed"], Value::is_boolean)),
        ("status", fits(status, Value::is_object)),
        ("status.code", fits(&status["code"], Value::is_i64)),
        ("status.message", fits(&status["message"], Value::is_string)),
        ("status.reason", fits(&status["reason"], Value::is_string)),
        ("status.status", fits(&status["status"], Value::is_string)),
        ("status.details", fits(&status["details"], Value::is_object)),
        (
            "warnings",
            fits(&response["warnings"], |all| all.as_array().is_some_and(|all| all.iter().all(Value::is_string))),
        ),
        (
            "auditAnnotations",
            fits(&response["auditAnnotations"], |all| {
                all.as_object().is_some_and(|all| all.values().all(Value::is_string))
            }),
        ),
        ("patch", fits(&response["patch"], |patch| length_of(patch).is_some())),
    ];
    fields.into_iter().find(|(_, fits)| !fits).map(|(name, _)| name)
}

impl Question {
    /// What is wrong with the answer, as the end of a sentence about the webhook.
    pub(super) fn flaw(&self, answer: &[u8], validating: bool) -> Option<String> {
        let Some(review) = serde_json::from_slice::<Value>(answer).ok().filter(|review| review["response"].is_object())
        else {
            return Some("did not answer with a review".to_owned());
        };
        let response = &review["response"];
        if let Some(field) = mistyped(response) {
            return Some(format!("answered with the wrong type for `{field}`"));
        }
        // The server asks no more of an answer to the older version, and judges a conversion itself.
        if self.api_version != "admission.k8s.io/v1" {
            return None;
        }
        let has_patch = length_of(&response["patch"]).is_some_and(|length| length > 0);
        let flaw = if review["apiVersion"] != *self.api_version || review["kind"] != *self.kind {
            "did not answer with the `apiVersion` and `kind` that it was asked in"
        } else if response["uid"] != *self.request.uid {
            "answered with another request's uid"
        } else if validating && (has_patch || !response["patchType"].is_null()) {
            "answered with a patch, which a validating webhook may not"
        } else if has_patch && response["patchType"] != "JSONPatch" {
            "answered with a `patch` but without `patchType: JSONPatch`"
        } else if !has_patch && !response["patchType"].is_null() {
            "answered with a `patchType` but no `patch`"
        } else {
            return None;
        };
        Some(flaw.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn flaw(api_version: &str, mut response: Value, validating: bool) -> String {
        let question = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1"}});
        response.as_object_mut().unwrap().entry("uid").or_insert("1".into());
        let answer = json!({"apiVersion": api_version, "kind": "AdmissionReview", "response": response});
        let question: Question = serde_json::from_value(question).unwrap();
        question.flaw(answer.to_string().as_bytes(), validating).unwrap_or_default()
    }

    #[rstest::rstest]
    #[case(json!({"allowed": false, "status": {"code": 403, "message": "no"}, "warnings": ["a"]}), "")]
    #[case(json!({"allowed": true, "patch": "W10=", "patchType": "JSONPatch"}), "")]
    #[case(json!({"allowed": true, "patch": [91, 93], "patchType": "JSONPatch"}), "")]
    #[case(json!({"allowed": "false"}), "answered with the wrong type for `allowed`")]
    #[case(json!({"status": {"code": "403"}}), "answered with the wrong type for `status.code`")]
    #[case(json!({"status": "too big"}), "answered with the wrong type for `status`")]
    #[case(json!({"warnings": "no"}), "answered with the wrong type for `warnings`")]
    #[case(json!({"patch": "[]", "patchType": "JSONPatch"}), "answered with the wrong type for `patch`")]
    #[case(json!({"patch": "W10="}), "answered with a `patch` but without `patchType: JSONPatch`")]
    #[case(json!({"patchType": "JSONPatch"}), "answered with a `patchType` but no `patch`")]
    #[case(json!({"uid": "2"}), "answered with another request's uid")]
    fn answers_of_a_mutating_webhook(#[case] response: Value, #[case] expected: &str) {
        assert_eq!(flaw("admission.k8s.io/v1", response, false), expected);
    }

    #[test]
    fn the_version_and_the_kind_of_webhook_matter() {
        assert!(flaw("admission.k8s.io/v1beta1", json!({}), false).contains("`apiVersion`"));
        assert!(
            flaw("admission.k8s.io/v1", json!({"patch": "W10=", "patchType": "JSONPatch"}), true)
                .contains("validating")
        );
    }
}
