//! `simulate`.

use crate::ledger::Budget;
use crate::matcher::LabelSelector;
use crate::run::Failure;
use crate::run::reader::Reader;
use crate::scenario::Selector;
use crate::workloads::{PodState, Rule};

pub(in crate::run) async fn run(
    reader: &mut Reader,
    (selector, state): (&Selector, PodState),
    step: usize,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let query = reader.query(selector).await?;
    if query.resource.id() != "pods" {
        return Err(Failure::step(format!("only Pods are simulated; select those of {query} by their labels")));
    }
    let Some(namespace) = query.namespace.filter(|namespace| reader.scope.namespaces().contains(namespace)) else {
        return Err(Failure::step("only the Pods in the scenario's namespaces can be given a state"));
    };
    let labels = query.labels.as_deref().map(LabelSelector::parse).transpose().map_err(Failure::step)?;
    // Otherwise it would be chance whether a Pod of an earlier step was ever ready.
    reader.settle_after_writes(budget).await?;
    reader.scope.rule_pods(Rule { step, namespace, name: query.name, labels, state });
    reader.wrote(None);
    reader.settle(budget).await?;
    reader.anchor_now().await
}
