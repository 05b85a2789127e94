//! Status conditions.

use kube::api::{Patch, PatchParams};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Cache, FIELD_MANAGER, Object, ObjectExt};
use crate::{defect::Defect, error::Result};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

impl Condition {
    pub(crate) fn new(r#type: &str, status: &str, reason: &str, message: impl Into<String>) -> Self {
        let (r#type, status, reason) = (r#type.to_owned(), status.to_owned(), reason.to_owned());
        Self { r#type, status, reason, message: message.into(), ..Self::default() }
    }

    pub(crate) fn find(object: &Object, r#type: &str) -> Option<Self> {
        let conditions = object.data["status"]["conditions"].as_array()?;
        Self::deserialize(conditions.iter().find(|condition| condition["type"] == r#type)?).ok()
    }

    fn observed_in(self, object: &Object) -> Self {
        let last_transition_time = match Self::find(object, &self.r#type) {
            Some(before) if before.status == self.status => before.last_transition_time,
            _ => format!("{:.0}", jiff::Timestamp::now()),
        };
        Self { last_transition_time, observed_generation: object.metadata.generation, ..self }
    }
}

impl Cache {
    pub(crate) async fn set_condition(&self, live: &Object, condition: Condition) -> Result<()> {
        self.set_status(live, vec![condition], json!({})).await
    }

    /// Applies the operator's conditions and the `status` fields beside them. Other managers' conditions stay.
    pub(crate) async fn set_status(&self, live: &Object, conditions: Vec<Condition>, mut status: Value) -> Result<()> {
        let conditions: Vec<_> = conditions.into_iter().map(|condition| condition.observed_in(live)).collect();
        if conditions.iter().all(|wanted| Condition::find(live, &wanted.r#type).as_ref() == Some(wanted))
            && status.as_object().into_iter().flatten().all(|(field, value)| live.data["status"][field] == *value)
        {
            return Ok(());
        }
        status["conditions"] = json!(conditions);
        let body = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": live.name(), "resourceVersion": live.metadata.resource_version},
            "status": status,
        });
        let (parameters, patch) = if Defect::OverwritesForeignListItems.is_on() {
            (PatchParams::default(), Patch::Merge(body))
        } else {
            (PatchParams::apply(FIELD_MANAGER).force(), Patch::Apply(body))
        };
        tracing::info!("setting the status of {} {}", self.resource.kind, live.key());
        let ticket = self.ticket();
        let reply = self.api(live.ns()).patch_status(live.name(), &parameters, &patch).await?;
        self.record(ticket, reply);
        Ok(())
    }
}
