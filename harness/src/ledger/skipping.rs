//! Moves the controllers' virtual clocks, at moments at which nothing is under way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use towtank_clock::{Clock, Offset, Paused, ThreadClock};

use super::tracker::Instruments;
use super::{Event, Ledger, Scope, State, Trouble};
use crate::probe::Metrics;
use crate::settle::timing::{FIRST_LOOK, TICK};
use crate::settle::{Ages, Observation, Owner, Purpose, Reason, Skip};

const FIRST_RETRY: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub(crate) enum VirtualClock {
    OfProcesses(Clock),
    /// With what wakes their runtime.
    OfThreads(ThreadClock, Arc<Notify>),
}

/// A clock that can be moved now.
enum Movable {
    Processes(Paused),
    Threads(ThreadClock, Arc<Notify>),
}

impl Movable {
    fn next_timer(&self) -> Duration {
        match self {
            Self::Processes(paused) => paused.next_timer().unwrap_or(Duration::MAX),
            // Their timers cannot be seen.
            Self::Threads(..) => FIRST_LOOK,
        }
    }

    fn skip(self, by: Offset) {
        match self {
            Self::Processes(paused) => paused.skip(by),
            Self::Threads(clock, wake) => {
                clock.skip(by);
                wake.notify_one();
            }
        }
    }
}

enum Obstacle {
    Sure(Reason),
    /// A socket may be waiting for an answer.
    Doubt(Reason),
}

impl From<Reason> for Obstacle {
    fn from(reason: Reason) -> Self {
        Self::Sure(reason)
    }
}

impl Ledger {
    /// How far the controllers' wall clocks have been advanced.
    pub(crate) fn time_ahead(&self) -> Duration {
        self.state().ahead
    }

    /// For controllers that are stopped: the next ones start at real time.
    pub(crate) fn return_to_real_time(&self) {
        self.state().ahead = Duration::ZERO;
    }

    /// Skips as far as the settler wants, until `end`. Gives what has kept it from skipping at all.
    pub(super) async fn skip_until(&self, end: Instant) -> Option<Reason> {
        let (mut obstacle, mut has_skipped, mut retry) = (None, false, FIRST_RETRY);
        while Instant::now() < end && self.state().settler.next_skip(Duration::ZERO).is_some() {
            obstacle = self.skip().await.err();
            has_skipped |= obstacle.is_none();
            // To look at a controller that is at work takes CPU time from it.
            retry = if matches!(obstacle, Some(Reason::Running { .. })) { (retry * 2).min(TICK) } else { FIRST_RETRY };
            tokio::time::sleep_until((Instant::now() + retry).min(end).into()).await;
        }
        obstacle.filter(|_| !has_skipped && self.state().settler.has_to_skip())
    }

    async fn skip(&self) -> Result<(), Reason> {
        let mut outcome = self.skip_if_idle(false);
        if let Err(Obstacle::Doubt(doubt)) = &outcome {
            let retries = self.state().settler.retries_in_flight();
            for instruments in self.instruments.iter().filter(|one| one.calls_others()) {
                let metrics = instruments.metrics().filter(|metrics| Metrics::shows_workers(metrics));
                metrics.ok_or_else(|| doubt.clone())?.work(retries).await.map_or(Ok(()), |_| Err(doubt.clone()))?;
            }
            // It has just answered.
            tokio::time::sleep(FIRST_RETRY).await;
            outcome = self.skip_if_idle(true);
        }
        outcome.map_err(|(Obstacle::Sure(reason) | Obstacle::Doubt(reason))| reason)
    }

    /// A controller that is paused sends nothing, so what is found meanwhile holds all at once.
    fn skip_if_idle(&self, despite_doubts: bool) -> Result<(), Obstacle> {
        let ages = self.state().allows_skip()?;
        let turns = self.tap_work.turns_if_idle().ok_or(Reason::TapAtWork)?;
        let mut clocks = Vec::new();
        for instruments in &self.instruments {
            clocks.extend(instruments.pause(ages, despite_doubts)?);
        }
        let mut state = self.state();
        state.allows_skip()?;
        if self.tap_work.turns_if_idle() != Some(turns) {
            return Err(Reason::TapAtWork.into());
        }
        let timer = clocks.iter().map(Movable::next_timer).min().unwrap_or(Duration::MAX);
        if let Some(skip) = state.settler.next_skip(timer) {
            let wall = if matches!(skip.purpose, Purpose::Advance(_)) { skip.time } else { Duration::ZERO };
            clocks.into_iter().for_each(|clock| clock.skip(Offset { wall, monotonic: skip.time }));
            state.ahead += wall;
            state.skipped(skip);
        }
        Ok(())
    }
}

impl Instruments {
    /// `None` while the controller is stopped.
    fn pause(&self, ages: Ages, despite_doubts: bool) -> Result<Option<Movable>, Obstacle> {
        let mut probe = self.probe();
        let Some(probe) = probe.as_mut() else { return Ok(None) };
        let clock = self.clock().clone().ok_or(Reason::Restarting)?;
        probe.awake_thread().map_or(Ok(()), Err)?;
        let clock = match clock {
            VirtualClock::OfProcesses(clock) => {
                let paused = clock.pause().ok_or(Reason::Unstoppable)?;
                probe.thread_at_work(paused.running()).map_or(Ok(()), Err)?;
                Movable::Processes(paused)
            }
            VirtualClock::OfThreads(clock, wake) => Movable::Threads(clock, wake),
        };
        let mut reading = probe.read_sockets(ages);
        match (reading.waits.pop(), reading.doubts.pop()) {
            (Some(wait), _) => Err(wait.into()),
            (_, Some(doubt)) if !despite_doubts => Err(Obstacle::Doubt(doubt)),
            _ => Ok(Some(clock)),
        }
    }
}

impl State {
    fn allows_skip(&mut self) -> Result<Ages, Reason> {
        let kubelet = self.scopes.kubelet;
        let advancing = self.settler.advancing().and_then(|id| self.scopes.get(id));
        let cluster = advancing.and_then(|scope| scope.pending(kubelet));
        let obstacle = (self.settler.any_in_flight())
            .or_else(|| self.lagging_mirrors(Duration::ZERO).pop())
            // A watch that has timed out is reopened by a timer.
            .or_else(|| self.watches.undelivered_on_open_watch())
            .or_else(|| self.controllers.iter().any(|one| one.is_restarting).then_some(Reason::Restarting))
            .or(cluster);
        obstacle.map_or_else(|| Ok(self.settler.ages(Instant::now())), Err)
    }

    fn skipped(&mut self, skip: Skip) {
        tracing::debug!(?skip, "skipped");
        self.observe(Observation::Skipped(skip.time));
        match skip.purpose {
            Purpose::Advance(id) => {
                // What a timer sets off is new work, and no repetition.
                self.publish(Owner::Scenario(id), &Event::Caused);
                self.scopes.get(id).inspect(|scope| scope.notify());
            }
            Purpose::LookAhead => {}
            Purpose::Window => return,
        }
        for id in self.scopes.answering_for(Owner::Nobody) {
            self.publish(Owner::Scenario(id), &Event::Skipped(skip.time));
        }
    }
}

impl Scope {
    /// Whether a fault keeps events from the controller until it is next quiet.
    pub(crate) fn withholds_events(&self) -> bool {
        self.with(|scope| scope.faults.may_withhold())
    }

    /// Moves the controllers' clocks in steps, and waits until they have finished with the last one.
    pub(crate) async fn advance(&self, length: Duration, step: Option<Duration>) -> Result<(), Trouble> {
        self.ledger.state().observe(Observation::AdvanceBegan { scenario: self.id, length, step });
        let _advancing = Advancing(&self.ledger);
        loop {
            let mut mark = self.mark();
            self.trouble().map_or(Ok(()), Err)?;
            if self.ledger.state().settler.advancing().is_none() {
                return Ok(());
            }
            mark.changed().await;
        }
    }
}

/// Stops the advance if its step is cancelled.
struct Advancing<'a>(&'a Ledger);

impl Drop for Advancing<'_> {
    fn drop(&mut self) {
        self.0.state().observe(Observation::AdvanceEnded);
    }
}
