//! `settle`.

use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::reader::Reader;
use crate::scenario::Settle;

pub(in crate::run) async fn run(reader: &mut Reader, settle: &Settle, budget: &mut Budget) -> Result<(), Failure> {
    if settle.max_writes.is_some() {
        super::controller::required(reader, "`maxWrites`")?;
    }
    reader.settle(budget).await?;
    while settle.max_writes.is_some() && !reader.has_had_its_turn(None, &mut reader.scope.mark(), budget).await? {
        reader.settle(budget).await?;
    }
    reader.anchor_now().await?;
    let writes = reader.scope.take_writes();
    match settle.max_writes {
        Some(most) if writes > most => Err(Failure::check(format!(
            "the controller made {writes} writes since the last `settle` step, and at most {most} are allowed"
        ))),
        _ => Ok(()),
    }
}
