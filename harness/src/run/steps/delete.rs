//! `delete`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::write::Subject;
use crate::api::{Call, Object};
use crate::install::{Proof, is_crd};
use crate::ledger::Budget;
use crate::run::cleanup::stuck;
use crate::run::query::Query;
use crate::run::wait::Versions;
use crate::run::{Failure, Session};
use crate::scenario::{Selector, Write};

impl Session {
    pub(super) async fn delete(
        &mut self,
        write: &Write,
        selector: &Selector,
        (propagation, wait): (Option<&str>, bool),
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let query = self.query(selector).await?;
        // The controller may not have put its finalizer on the object yet.
        if self.wrote_since_settled {
            self.settle(budget).await?;
        }
        let options = json!({"propagationPolicy": propagation.unwrap_or("Background")});
        let attempt = |name: &str| {
            let subject = Subject::new(&query.resource, query.namespace.as_deref(), name);
            let call = Call::delete(subject.path(None)?, &options);
            Ok((subject, call))
        };
        let some = |objects: &[Value]| match objects {
            [] => Err(Failure::check(format!("{query}: there is nothing to delete"))),
            _ => Ok(()),
        };
        let deleted = self.write_selected(write, &query, budget, some, attempt).await?;
        if deleted.is_empty() {
            return Ok(());
        }
        if wait {
            let uids = deleted.iter().map(|(_, answer)| answer.deleted_uid());
            self.await_gone(&query, &uids.collect(), budget).await?;
            for (subject, _) in &deleted {
                let gone = json!({"apiVersion": query.resource.api_version(), "kind": query.resource.kind, "metadata": {"name": subject.key.name}});
                if is_crd(&gone) {
                    self.rig.installer.await_removal(&gone).await?;
                }
                self.rig.installer.prove(Proof::of(&gone).into_iter().collect()).await?;
            }
        }
        self.anchor_now().await
    }

    /// Waits until these incarnations are gone. The controller is free to make others of the same name.
    pub(in crate::run) async fn await_gone(
        &self,
        query: &Query,
        uids: &HashSet<&str>,
        budget: &mut Budget,
    ) -> Result<(), Failure> {
        let mut versions = Versions::now(self.api(), query).await?;
        while versions.objects.iter().any(|object| uids.contains(object.uid())) {
            match self.scope.within(budget, versions.advance()).await {
                Some(advanced) => advanced?,
                None => {
                    let left = versions.objects.iter().filter(|object| uids.contains(object.uid()));
                    return Err(Failure::check(format!("it is not gone: {}", stuck(left))).after(budget.total));
                }
            }
        }
        Ok(())
    }
}
