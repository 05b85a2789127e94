//! `fault`.

use crate::ledger::{ArmedFault, Budget};
use crate::run::reader::Reader;
use crate::run::{Cause, Failure};
use crate::scenario::Fault;

pub(in crate::run) async fn arm(
    reader: &mut Reader,
    fault: &Fault,
    step: usize,
    budget: &mut Budget,
) -> Result<(), Failure> {
    super::controller::required(reader, "a fault")?;
    let resource = if fault.kind == "*" { None } else { Some(reader.api().resource_named(&fault.kind).await?.id()) };
    // Otherwise it would be chance whether it strikes work that earlier steps set off.
    reader.settle_after_writes(budget).await?;
    reader.scope.arm(ArmedFault { fault: fault.clone(), resource, step });
    Ok(())
}

/// Settles, and waits for faults that a timer may yet set off. A failure comes with the fault's step.
pub(in crate::run) async fn await_faults(
    reader: &mut Reader,
    budget: &mut Budget,
) -> Result<(), (Option<usize>, Failure)> {
    loop {
        reader.settle(budget).await.map_err(|failure| (None, failure))?;
        let mut mark = reader.scope.mark();
        if let Some(step) = reader.scope.unused_pod_rule() {
            return Err((
                Some(step),
                Failure::step("no Pod was ever given this state: the selector found none that ran"),
            ));
        }
        let Some((ArmedFault { fault, step, .. }, fired)) = reader.scope.unfired_fault() else { return Ok(()) };
        if fired == 0 || !reader.next_change(&mut mark, budget).await {
            let name = fault.name.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
            let message = match fired {
                0 => format!(
                    "the fault never fired: the controller made no matching `{}` of {}{name}",
                    fault.verb, fault.kind
                ),
                _ => format!("the fault fired {fired} of {} times", fault.times),
            };
            return Err((Some(step), Failure::new(Cause::UnfiredFault, message)));
        }
    }
}
