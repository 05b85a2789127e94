//! `fault` and `clear`.

use crate::ledger::{ArmedFault, Budget};
use crate::run::reader::Reader;
use crate::run::{Cause, Failure};
use crate::scenario::{Aim, Fault, Respond};

pub(in crate::run) async fn arm(
    reader: &mut Reader,
    mut armed: ArmedFault,
    budget: &mut Budget,
) -> Result<(), Failure> {
    super::controller::required(reader, "a fault")?;
    if let Aim::Requests(requests) = &mut armed.fault.aim
        && requests.kind != "*"
    {
        requests.kind = reader.api().resource_named(&requests.kind).await?.id();
    }
    // Otherwise it would be chance whether it strikes work that earlier steps set off.
    reader.settle_after_writes(budget).await?;
    reader.scope.arm(armed);
    Ok(())
}

pub(in crate::run) async fn clear(reader: &mut Reader, name: &str, budget: &mut Budget) -> Result<(), Failure> {
    reader.settle(budget).await?;
    if let Some((armed, fired)) = reader.scope.unfired_fault(Some(name)) {
        return Err(unfired(&armed.fault, fired));
    }
    reader.scope.clear_fault(name);
    reader.wrote(None);
    // The events are held until the controller is next quiet, and those of later writes would be too.
    if reader.scope.withholds_events() {
        reader.settle(budget).await?;
    }
    reader.anchor_now().await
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
        let Some((ArmedFault { fault, step, .. }, fired)) = reader.scope.unfired_fault(None) else { return Ok(()) };
        if fired == 0 || !reader.next_change(&mut mark, budget).await {
            return Err((Some(step), unfired(&fault, fired)));
        }
    }
}

fn unfired(fault: &Fault, fired: usize) -> Failure {
    let message = match &fault.aim {
        _ if fired > 0 => format!("the fault fired {fired} of {} times", fault.times.unwrap_or(1)),
        _ if fault.respond == Respond::Stale => {
            "the fault never fired: it needs a write, a later change, and then a start of the \
            controller that lists with `resourceVersion=0`; other lists cannot be stale"
                .to_owned()
        }
        _ if fault.respond == Respond::Late => {
            "the fault never fired: no event for one of the controller's watches matched it".to_owned()
        }
        Aim::Calls(calls) => format!("the fault never fired: the controller made no {calls}"),
        Aim::Requests(requests) => {
            let (verb, kind) = (&requests.verb, requests.kind.split('.').next().unwrap_or_default());
            let name = requests.name.as_ref().map(|name| format!("/{name}")).unwrap_or_default();
            format!("the fault never fired: the controller made no matching `{verb}` of {kind}{name}")
        }
    };
    Failure::new(Cause::UnfiredFault, message)
}
