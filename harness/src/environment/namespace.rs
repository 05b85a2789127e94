//! Deletes a namespace without the namespace controller, which waits 5 s before it looks at one.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::Rig;
use crate::api::{ApiError, Call, Object, poll};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    /// It has been emptied of all but Events and what every namespace has.
    Removed,
    Unknown,
}

impl Rig {
    /// Gives what holds the namespace, if it is not gone in time.
    pub(crate) async fn remove_namespace(
        &self,
        name: &str,
        contents: Contents,
        patience: Duration,
    ) -> Result<Vec<Value>, ApiError> {
        let path = format!("/api/v1/namespaces/{name}");
        let delete = || self.api.call_if_found(Call::delete(&path, &json!({})));
        if !self.cluster.is_throwaway() {
            return self
                .api
                .remove(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
                .await
                .map(|()| Vec::new());
        }
        let attempt = || async {
            let mut namespace = match delete().await {
                // Some versions refuse to delete one twice.
                Err(error) if error.code() == Some(409) => self.api.call_if_found(Call::get(&path)).await?,
                deleted => deleted?,
            };
            let Some(namespace) = namespace.as_mut().filter(|one| one.kind() == "Namespace") else {
                return Ok(Vec::new());
            };
            let held = self.purge(name, contents).await?;
            if !held.is_empty() {
                return Ok(held);
            }
            namespace["spec"] = json!({"finalizers": []});
            let reply = self.api.send(Call::put(format!("{path}/finalize"), namespace)).await?;
            let is_gone = reply.code == 404 || (reply.accepted() && namespace.finalizers().next().is_none());
            self.ledger.baseline.old_events.namespace_deleted(name).await?;
            Ok::<_, ApiError>(if is_gone { Vec::new() } else { vec![namespace.take()] })
        };
        match poll(patience, || async { attempt().await.map(|held| held.is_empty().then_some(())) }).await? {
            Some(()) => Ok(Vec::new()),
            None => attempt().await,
        }
    }

    /// Takes off the finalizers that still hold the namespace after `patience`, and gives the objects that had them.
    pub(crate) async fn force_namespace(
        &self,
        name: &str,
        contents: Contents,
        patience: Duration,
    ) -> Result<Vec<Value>, ApiError> {
        let held = self.remove_namespace(name, contents, patience).await?;
        for object in &held {
            self.api.release(object, |_| true).await?;
        }
        if !held.is_empty() {
            self.remove_namespace(name, contents, Duration::ZERO).await?;
        }
        Ok(held)
    }

    /// Deletes what is in the namespace, and gives what was there.
    async fn purge(&self, namespace: &str, contents: Contents) -> Result<Vec<Value>, ApiError> {
        let (kinds, mut seen) = (self.api.known_kinds(), BTreeSet::new());
        let kinds = kinds.all().iter().filter(|kind| kind.namespaced && kind.watchable && seen.insert(kind.id()));
        let kinds: Vec<_> =
            kinds.filter(|kind| contents == Contents::Unknown || kind.id() == "serviceaccounts").collect();
        let purged = try_join_all(kinds.into_iter().map(|kind| async move {
            let all = Call::delete(kind.path(Some(namespace), None), &json!({"propagationPolicy": "Background"}));
            match self.api.list(kind, all).await {
                // A kind that has gone, or whose server is stopped, holds nothing up.
                Err(ApiError::Refused { .. }) => Ok(Vec::new()),
                deleted => deleted.map(|(objects, _)| objects),
            }
        }));
        let mut found: Vec<_> = purged.await?.into_iter().flatten().collect();
        found.retain(|object| !object.is_namespace_default() && object.kind() != "Event");
        Ok(found)
    }
}
