//! Samples the controllers at every tick, and acts on the settler's verdicts.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::{Ledger, State, Trouble};
use crate::probe::{Metrics, Probe};
use crate::settle::timing::TICK;
use crate::settle::{Observation, Owner, Reason, Sample, Verdict};

pub(super) async fn keep_time(ledger: Weak<Ledger>) {
    loop {
        let next = Instant::now() + TICK;
        let obstacle = match ledger.upgrade() {
            Some(ledger) => ledger.skip_until(next).await,
            None => return,
        };
        tokio::time::sleep_until(next.into()).await;
        let Some(ledger) = ledger.upgrade() else { return };
        let mut sample = ledger.sample().await;
        sample.waits.extend(obstacle.filter(|_| sample.waits.is_empty()));
        let mut state = ledger.state();
        let was_holding = state.holds_writes();
        state.tick(sample);
        if was_holding && !state.holds_writes() {
            ledger.gate.send_replace(());
        }
        for (status, instruments) in state.controllers.iter().zip(&ledger.instruments) {
            if status.attendance.is_deserted() {
                instruments.desertions.send_replace(());
            }
        }
    }
}

impl Ledger {
    async fn sample(&self) -> Sample {
        let (wants_evidence, wants_inspection, is_at_work, ages, retries) = {
            let settler = &self.state().settler;
            let ages = settler.ages(Instant::now());
            (
                settler.wants_evidence(),
                settler.wants_inspection(),
                !settler.is_quiet(),
                ages,
                settler.retries_in_flight(),
            )
        };
        let mut sample = Sample { inspection: wants_inspection.then(Vec::new), ..Sample::default() };
        for instruments in &self.instruments {
            let metrics = instruments.metrics();
            if let Some(probe) = instruments.probe().as_mut()
                && (wants_evidence || (is_at_work && probe.calls_others()))
            {
                let reading = probe.read(ages);
                sample.busy += reading.busy;
                sample.waits.extend(reading.waits);
                // A worker that waits for an answer shows in the metrics, so they settle every doubt.
                sample
                    .waits
                    .extend(reading.doubts.into_iter().filter(|_| !metrics.is_some_and(Metrics::shows_workers)));
            }
            if let Some(found) = &mut sample.inspection {
                found.extend(instruments.probe().as_ref().and_then(Probe::unread));
                if let Some(metrics) = metrics {
                    found.extend(metrics.work(retries).await);
                }
            }
        }
        sample
    }
}

impl State {
    fn tick(&mut self, mut sample: Sample) {
        for lost in self.watches.tick(TICK) {
            let what = format!("the event about {} to the controller's watch of {}", lost.about, lost.watch);
            self.report(self.scopes.owner_of(&lost.about), &Trouble::Tap(what));
        }
        sample.blockers = self.blockers(TICK);
        if !sample.waits.is_empty() || sample.inspection.is_some() {
            tracing::debug!(waits = ?sample.waits, inspection = ?sample.inspection, "sampled");
        }
        let (now, scopes) = (Instant::now(), &mut self.scopes);
        let kubelet = scopes.kubelet;
        // Ending the watch will disturb every scenario, and one that wrote meanwhile would get round its own fault.
        let withheld =
            scopes.records.values().any(|scope| scope.faults.is_withholding()).then_some(Reason::WithheldEvents);
        let held_by = |id| withheld.clone().or_else(|| scopes.get(id)?.held_by(now, kubelet));
        for (id, verdict) in self.settler.tick(now, sample, held_by) {
            tracing::debug!(scenario = id, ?verdict);
            match verdict {
                Verdict::Settled => self.scopes.get(id).into_iter().for_each(|scope| scope.notify()),
                Verdict::Finished => self.scopes.forget(id),
                Verdict::OutOfTime(reasons) => {
                    self.out_of_time(id, &reasons).inspect(|trouble| self.report(Owner::Scenario(id), trouble));
                }
            }
        }
        if self.settler.is_quiet() {
            self.scopes.strays.clear();
            self.release_withheld_events();
            self.look_for_retries(now);
        }
        for (id, scope) in &self.scopes.records {
            if scope.wake_at.is_some_and(|at| self.settler.clock(*id).total >= at) {
                scope.notify();
            }
        }
    }

    fn blockers(&mut self, tick: Duration) -> Vec<Reason> {
        let mut blockers = self.lagging_mirrors(tick);
        blockers.extend(self.watches.undelivered());
        for status in &mut self.controllers {
            blockers.extend(status.is_restarting.then_some(Reason::Restarting));
            blockers.extend(status.attendance.stays_away(tick).then_some(Reason::NotWatching));
        }
        blockers
    }

    /// A back-off may have grown longer than one look-ahead.
    fn look_for_retries(&mut self, now: Instant) {
        let waiting = self.scopes.records.iter().find(|(_, scope)| scope.faults.awaits_recovery(now));
        if let Some(id) = waiting.map(|(id, _)| *id).filter(|_| self.settler.can_skip()) {
            self.observe(Observation::Caused(id));
        }
    }

    /// The controller has done all that it would without them, and now has to catch up.
    fn release_withheld_events(&mut self) {
        let records = self.scopes.records.iter_mut();
        let released: Vec<_> =
            records.filter_map(|(id, scope)| scope.faults.stop_withholding().then_some(*id)).collect();
        for id in released {
            self.watches.release();
            self.observe(Observation::Caused(id));
        }
    }
}
