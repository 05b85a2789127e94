//! Decides when a scenario is settled. Observations and the time go in, and verdicts with their reasons come out.
//!
//! Nothing here reads a clock, waits or takes a lock.

mod clock;
mod observation;
mod quiet;
mod reason;
mod skip;
#[cfg(test)]
mod tests;
pub(crate) mod timing;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub(crate) use clock::{Budget, Clock};
pub(crate) use observation::{Actor, Ages, Observation, Owner, Sample, ScenarioId, Verdict, WorkId};
use quiet::Quiet;
pub(crate) use reason::Reason;
use skip::Skipper;
pub(crate) use skip::{Purpose, Skip, Skipping};
use timing::{FAIR_WAIT, LEAST_PATIENCE, LONGEST_TICK, SHARED_WORK};

pub(crate) struct Settler {
    scenarios: BTreeMap<ScenarioId, Scenario>,
    in_flight: BTreeMap<WorkId, Work>,
    quiet: Quiet,
    /// Set if the controllers have a virtual clock.
    skipper: Option<Skipper>,
    last_tick: Instant,
    /// When the controller was first given work after it was last quiet.
    work_began: Option<Instant>,
    last_activity: Instant,
    /// Silence that will be charged to the next scenario that the controller works for.
    uncharged: Duration,
    /// How long ago any scenario made progress.
    since_progress: Duration,
    /// What the latest sample held against every scenario, and for how long that has been the same.
    reasons: Vec<Reason>,
    unchanged: Duration,
}

#[derive(Default)]
struct Scenario {
    patience: Duration,
    clock: Clock,
    is_settled: bool,
    is_closed: bool,
    is_excluded: bool,
    awaited_since: Option<Instant>,
    /// What kept it from settling when the controller was last quiet.
    held_by: Option<Reason>,
}

struct Work {
    owner: Owner,
    actor: Actor,
    what: Reason,
}

impl Settler {
    pub(crate) fn new(now: Instant, window: Option<Duration>, skipping: Option<Skipping>) -> Self {
        Self {
            scenarios: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            quiet: Quiet::new(window),
            skipper: skipping.map(Skipper::new),
            last_tick: now,
            work_began: None,
            last_activity: now,
            uncharged: Duration::ZERO,
            since_progress: Duration::ZERO,
            reasons: Vec::new(),
            unchanged: Duration::ZERO,
        }
    }

    pub(crate) fn observe(&mut self, now: Instant, observation: Observation) {
        self.skipper.iter_mut().for_each(|skipper| skipper.observe(&observation));
        match observation {
            Observation::Opened { scenario, patience } => {
                let patience = patience.max(LEAST_PATIENCE);
                self.scenarios.insert(scenario, Scenario { patience, ..Scenario::default() });
            }
            Observation::Closed(id) => self.change(id, |scenario| scenario.is_closed = true),
            Observation::Awaited(id, is_awaited) => self.change(id, |scenario| {
                scenario.awaited_since = scenario.awaited_since.or(Some(now)).filter(|_| is_awaited);
            }),
            Observation::Excluded(id, is_excluded) => self.change(id, |scenario| scenario.is_excluded = is_excluded),
            Observation::Doubted(id) => self.change(id, |scenario| scenario.is_settled = false),
            Observation::Caused(id) => {
                self.change(id, |scenario| scenario.clock.end_burst());
                self.expect_work(id);
                self.note_activity(now, Owner::Scenario(id));
            }
            Observation::Began { work, owner, actor, what } => {
                if actor != Actor::Retry {
                    self.note_activity(now, owner);
                }
                self.in_flight.insert(work, Work { owner, actor, what });
            }
            Observation::Ended(work) => {
                if let Some(work) = self.in_flight.remove(&work).filter(|work| work.actor != Actor::Retry) {
                    self.note_activity(now, work.owner);
                }
            }
            Observation::Activity(owner) => self.note_activity(now, owner),
            Observation::Progress(id) => {
                self.change(id, |scenario| scenario.clock.progressed());
                self.since_progress = Duration::ZERO;
                self.expect_work(id);
            }
            Observation::FirstRefusal(id) => self.change(id, |scenario| scenario.clock.stalled = Duration::ZERO),
            Observation::Resumed
                if self.work().next().is_none() && !self.skipper.as_ref().is_some_and(Skipper::covers_gaps) =>
            {
                self.quiet.learn_gap(now);
            }
            Observation::NewWatch => self.quiet.watch_opened(),
            Observation::Resumed | Observation::CausedUnseen | Observation::Surprised | Observation::AdvanceEnded => {}
            Observation::AdvanceBegan { scenario, .. } => self.change(scenario, |scenario| scenario.is_settled = false),
            Observation::Skipped(time) => {
                self.quiet.skip(time);
                self.advancing().into_iter().for_each(|id| self.change(id, |scenario| scenario.clock.end_burst()));
            }
            Observation::Repeated { by_timer: true } => self.quiet.timer_fired(),
            Observation::Repeated { by_timer: false } => self.quiet.expect_more(),
        }
    }

    /// Lets time pass. `held_by` is asked, once the controller is quiet, what else a scenario has to wait for.
    pub(crate) fn tick(
        &mut self,
        now: Instant,
        sample: Sample,
        held_by: impl FnMut(ScenarioId) -> Option<Reason>,
    ) -> Vec<(ScenarioId, Verdict)> {
        let tick = now.duration_since(std::mem::replace(&mut self.last_tick, now)).min(LONGEST_TICK);
        self.since_progress += tick;
        self.measure(now, tick, sample);
        let mut verdicts = if self.is_quiet() { self.come_to_rest(now, tick, held_by) } else { Vec::new() };
        let is_late = |scenario: &Scenario| !scenario.is_excluded && scenario.clock.has_run_out(scenario.patience);
        let late = self.scenarios.iter().filter(|(_, scenario)| is_late(scenario));
        verdicts.extend(late.map(|(id, _)| (*id, Verdict::OutOfTime(self.reasons(*id)))));
        verdicts
    }

    pub(crate) fn is_settled(&self, id: ScenarioId) -> bool {
        self.scenarios.get(&id).is_none_or(|scenario| scenario.is_settled)
    }

    /// What the scenario is waiting for, the nearest first. Empty if it is settled.
    pub(crate) fn reasons(&self, id: ScenarioId) -> Vec<Reason> {
        let Some(scenario) = self.scenarios.get(&id).filter(|scenario| !scenario.is_settled) else { return Vec::new() };
        let (own, others): (Vec<_>, Vec<_>) = self.work().partition(|work| work.owner == Owner::Scenario(id));
        let (own, others) = (own.into_iter().map(|work| &work.what), others.into_iter().map(|work| &work.what));
        let reasons: Vec<_> = scenario.held_by.iter().chain(own).chain(&self.reasons).chain(others).cloned().collect();
        if reasons.is_empty() { vec![Reason::Window] } else { reasons }
    }

    pub(crate) fn clock(&self, id: ScenarioId) -> Clock {
        self.scenarios.get(&id).map(|scenario| scenario.clock).unwrap_or_default()
    }

    pub(crate) fn patience(&self, id: ScenarioId) -> Duration {
        self.scenarios.get(&id).map(|scenario| scenario.patience).unwrap_or_default()
    }

    /// Whether what happens for `owner` can keep a scenario from settling.
    pub(crate) fn counts(&self, owner: Owner) -> bool {
        match owner {
            Owner::Scenario(id) => self.scenarios.get(&id).is_some_and(|scenario| !scenario.is_excluded),
            Owner::Finished => false,
            Owner::Nobody => true,
        }
    }

    pub(crate) fn has_work_in_flight(&self, id: ScenarioId) -> bool {
        self.in_flight.values().any(|work| work.owner == Owner::Scenario(id) && work.actor != Actor::Retry)
    }

    /// Each of these keeps a worker of the controller busy with something that is no work.
    pub(crate) fn retries_in_flight(&self) -> usize {
        self.in_flight.values().filter(|work| work.actor == Actor::Retry).count()
    }

    pub(crate) fn is_any_unsettled(&self) -> bool {
        self.scenarios.values().any(|scenario| !scenario.is_settled && !scenario.is_excluded)
    }

    /// Whether the whole controller has finished.
    pub(crate) fn is_quiet(&self) -> bool {
        self.reasons.is_empty() && self.quiet.is_quiet() && !self.has_to_skip()
    }

    pub(crate) fn can_skip(&self) -> bool {
        self.skipper.is_some()
    }

    /// Whether nothing can settle before the virtual clock has been moved.
    pub(crate) fn has_to_skip(&self) -> bool {
        self.skipper.as_ref().is_some_and(|skipper| !skipper.is_done())
    }

    /// How far to move the virtual clock now, for controllers whose first timer is `timer` away.
    pub(crate) fn next_skip(&self, timer: Duration) -> Option<Skip> {
        self.skipper.as_ref()?.next(timer, self.quiet.left())
    }

    pub(crate) fn advancing(&self) -> Option<ScenarioId> {
        self.skipper.as_ref()?.advancing()
    }

    /// A request or a write that is under way, whether it counts as work or not.
    pub(crate) fn any_in_flight(&self) -> Option<Reason> {
        self.in_flight.values().next().map(|work| work.what.clone())
    }

    /// Whether steps must hold back their writes, for a scenario that has long waited for quiet.
    pub(crate) fn holds_writes(&self, now: Instant) -> bool {
        let waits = self.scenarios.values().filter(|one| !one.is_excluded).filter_map(|one| one.awaited_since);
        waits.min().is_some_and(|since| now.duration_since(since) > FAIR_WAIT)
    }

    /// Whether the next sample's `waits` and `busy` can change a decision.
    pub(crate) fn wants_evidence(&self) -> bool {
        let is_skipping = self.has_to_skip() && self.next_skip(Duration::ZERO).is_some();
        !self.quiet.is_interrupted() && !is_skipping && (self.quiet.is_measuring() || !self.is_quiet())
    }

    /// Whether the next sample should have an `inspection`.
    pub(crate) fn wants_inspection(&self) -> bool {
        self.quiet.is_due_for_inspection() && !self.has_to_skip()
    }

    pub(crate) fn ages(&self, now: Instant) -> Ages {
        let work = self.work_began.map_or(Duration::ZERO, |began| now.duration_since(began));
        Ages { work, silence: now.duration_since(self.last_activity) }
    }

    fn change(&mut self, id: ScenarioId, change: impl FnOnce(&mut Scenario)) {
        self.scenarios.get_mut(&id).map(change);
    }

    fn work(&self) -> impl Iterator<Item = &Work> {
        self.in_flight.values().filter(|work| work.actor != Actor::Retry && self.counts(work.owner))
    }

    /// The scenario has changed. The work for that may be queued behind a retry, which therefore counts from now on.
    fn expect_work(&mut self, id: ScenarioId) {
        self.quiet.expect_more();
        for work in self.in_flight.values_mut() {
            if work.owner == Owner::Scenario(id) && work.actor == Actor::Retry {
                work.actor = Actor::Controller;
            }
        }
    }

    fn note_activity(&mut self, now: Instant, owner: Owner) {
        if !self.counts(owner) {
            return;
        }
        self.quiet.interrupt();
        self.work_began.get_or_insert(now);
        self.last_activity = now;
        self.unchanged = Duration::ZERO;
        let silence = std::mem::take(&mut self.uncharged);
        match owner {
            Owner::Scenario(id) => self.change(id, |scenario| {
                scenario.charge(silence);
                (scenario.is_settled, scenario.held_by) = (false, None);
            }),
            _ if self.since_progress > SHARED_WORK => self.charge_all(silence),
            _ => {}
        }
    }

    /// Advances, pauses or restarts the quiet window, and charges the tick to whoever is the cause.
    fn measure(&mut self, now: Instant, tick: Duration, Sample { blockers, waits, busy, inspection }: Sample) {
        let is_stuck = blockers.iter().any(|reason| matches!(reason, Reason::WatchLags { is_stalled: true, .. }))
            || (self.since_progress > SHARED_WORK && self.work().any(|work| work.owner == Owner::Nobody));
        if !blockers.is_empty() || self.work().next().is_some() {
            self.quiet.interrupt();
            self.reasons = blockers;
            let is_served = |id: &ScenarioId| {
                self.work().any(|work| work.owner == Owner::Scenario(*id) && work.actor == Actor::Controller)
            };
            let served = self.scenarios.keys().copied().filter(is_served).collect();
            return if is_stuck { self.charge_all(tick) } else { self.share(tick, served) };
        }
        // An inspection restarts the window, so what it found stands until the next.
        let is_found = |reason: &Reason| {
            matches!(reason, Reason::Unread { .. } | Reason::Queue { .. } | Reason::MetricsUnanswered)
        };
        let inspection = inspection.filter(|_| !self.quiet.is_interrupted());
        let found =
            inspection.clone().unwrap_or_else(|| self.reasons.iter().filter(|one| is_found(one)).cloned().collect());
        if waits.is_empty() {
            self.quiet.advance(now, tick, busy);
        } else {
            self.quiet.pause(waits.iter().any(|reason| !matches!(reason, Reason::Running { .. })));
        }
        if let Some(found) = inspection {
            self.quiet.inspected(found.is_empty());
        }
        let reasons = [found, waits].concat();
        // A runtime's threads come and go.
        let is_lasting = |reason: &&Reason| !matches!(reason, Reason::Running { .. });
        let is_same =
            !reasons.is_empty() && reasons.iter().filter(is_lasting).eq(self.reasons.iter().filter(is_lasting));
        self.unchanged = if is_same { self.unchanged + tick } else { Duration::ZERO };
        self.reasons = reasons;
        if self.reasons.is_empty() {
            self.uncharged += tick;
        } else if self.unchanged > LEAST_PATIENCE {
            self.charge_all(tick);
        } else {
            // Nothing shows whose work this is.
            self.share(tick, self.scenarios.iter().filter(|(_, one)| !one.is_settled).map(|(id, _)| *id).collect());
        }
    }

    fn charge_all(&mut self, time: Duration) {
        self.scenarios.values_mut().for_each(|scenario| scenario.charge(time));
    }

    /// Scenarios that are worked for at the same time slow each other down.
    fn share(&mut self, time: Duration, among: Vec<ScenarioId>) {
        let share = time / u32::try_from(among.len()).unwrap_or(u32::MAX).max(1);
        among.into_iter().for_each(|id| self.change(id, |scenario| scenario.charge(share)));
    }

    /// The whole controller is quiet: all scenarios that wait for nothing else settle together.
    fn come_to_rest(
        &mut self,
        now: Instant,
        tick: Duration,
        mut held_by: impl FnMut(ScenarioId) -> Option<Reason>,
    ) -> Vec<(ScenarioId, Verdict)> {
        (self.uncharged, self.work_began) = (Duration::ZERO, None);
        let mut verdicts = Vec::new();
        for (id, scenario) in self.scenarios.iter_mut().filter(|(_, one)| !one.is_settled && !one.is_closed) {
            scenario.held_by = held_by(*id);
            if let Some(costs_time) = scenario.held_by.as_ref().map(Reason::costs_time) {
                // Holding back other scenarios' writes would not help it.
                scenario.awaited_since = scenario.awaited_since.map(|_| now);
                scenario.charge(if costs_time { tick } else { Duration::ZERO });
            } else {
                (scenario.is_settled, scenario.awaited_since) = (true, None);
                scenario.clock.end_burst();
                verdicts.push((*id, Verdict::Settled));
            }
        }
        let closed = self.scenarios.extract_if(.., |_, scenario| scenario.is_closed);
        verdicts.extend(closed.map(|(id, _)| (id, Verdict::Finished)));
        verdicts
    }
}

impl Scenario {
    fn charge(&mut self, time: Duration) {
        if !self.is_settled {
            self.clock.add(time);
        }
    }
}
