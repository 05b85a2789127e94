//! `advance`, and a `for` that is too long to wait out.

use std::time::Duration;

use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::query::Query;
use crate::run::reader::{Check, Reader};
use crate::run::versions::Versions;
use crate::scenario::time;

pub(in crate::run) async fn run(reader: &mut Reader, length: Duration) -> Result<(), Failure> {
    prepare(reader, length).await?;
    reader.scope.advance(length, reader.clock_step).await?;
    reader.wrote(None);
    reader.anchor_now().await
}

async fn prepare(reader: &mut Reader, length: Duration) -> Result<(), Failure> {
    time::check(reader.rig.ledger.time_ahead(), length, reader.clock_step).map_err(Failure::step)?;
    if !reader.scope.is_alone() {
        return Err(Failure::step("only a test that runs alone can move the clock; give the scenario `serial: true`"));
    }
    // The timers that the events set off must start before the time passes.
    if reader.scope.withholds_events() {
        reader.settle(&mut Budget::new(reader.rig.blueprint.target.timeout)).await?;
    }
    reader.collect_new_kinds().await
}

/// Checks every state from revision `from` on, while the clock is advanced.
pub(super) async fn hold(
    reader: &mut Reader,
    query: &Query,
    from: Option<u64>,
    length: Duration,
    check: impl Check,
) -> Result<(), Failure> {
    prepare(reader, length).await?;
    let (ledger, api) = (&reader.rig.ledger, reader.api());
    let (start, text) = (ledger.time_ahead(), |time| humantime::format_duration(time).to_string());
    let broke = |miss: Failure| {
        let within = Duration::from_secs((ledger.time_ahead() - start).as_secs() + 1).min(length);
        let message =
            format!("it did not hold for {}, but broke within {}: {}", text(length), text(within), miss.message);
        Failure { message, ..miss }
    };
    // Only a watch of the whole kind is sure to reach the last revision that the ledger has seen.
    let whole_kind = reader.query_of(std::sync::Arc::clone(&query.resource), None);
    let mut versions = Versions::since(api, &whole_kind, from.unwrap_or(reader.anchor())).await?;
    versions.open_watch().await?;
    let (mut advance, mut last) = (Box::pin(reader.scope.advance(length, reader.clock_step)), None);
    loop {
        check(&query.read_at(api, versions.revision).await?.0).map_err(broke)?;
        if last.is_some_and(|last| versions.revision >= last) && !versions.is_behind() {
            break;
        }
        tokio::select! {
            advanced = &mut advance, if last.is_none() => {
                last = Some(advanced.map(|()| ledger.last_revision_of(&query.resource))?);
            }
            changed = versions.advance() => changed?,
        }
    }
    drop(advance);
    check(&query.read(api).await?.0).map_err(broke)?;
    reader.wrote(None);
    reader.anchor_now().await
}
