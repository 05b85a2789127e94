//! How far a virtual clock is moved next: to look ahead before a check, or for a step that advances it.

use std::time::Duration;

use super::timing::{
    EXACT_STEPS, FIRST_LOOK, FIRST_STEP_PART, LEAST_STEP, LONGEST_GAP, MOST_TIMEOUTS, PART_OF_ELAPSED, PART_OF_WHOLE,
    SHORTER_STEPS,
};
use super::{Observation, ScenarioId};

/// How the controllers' time is skipped.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Skipping {
    pub(crate) look_ahead: Duration,
    /// Not all of a controller's waits can be seen, so each look-ahead starts with a real quiet window.
    pub(crate) keeps_window: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Skip {
    pub(crate) time: Duration,
    pub(crate) purpose: Purpose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The wall clock moves too.
    Advance(ScenarioId),
    LookAhead,
    /// The quiet window, after something has fired at the end of a look-ahead.
    Window,
}

pub(super) struct Skipper {
    settings: Skipping,
    advance: Option<Advance>,
    /// Of the look-ahead.
    left: Duration,
    /// What all look-aheads may still skip, until the controller is given new work.
    allowance: Duration,
    /// A step is as long as this, so steps double. Timers that are far apart then fire in their order.
    since_progress: Duration,
    /// Nothing but real time shows that the latest work has reached the controller.
    awaits_window: bool,
    /// The latest step may have fired a timer. Only a further step shows that the controller has finished with that.
    may_have_fired: bool,
}

struct Advance {
    scenario: ScenarioId,
    length: Duration,
    left: Duration,
    /// The scenario's choice.
    step: Option<Duration>,
    steps_taken: u32,
    /// How many more steps may be shortened after progress.
    shorter: u32,
}

impl Advance {
    /// Steps grow with the time that has passed, so a longer advance starts as a shorter one does.
    fn full_step(&self) -> Duration {
        let growing = ((self.length - self.left) / PART_OF_ELAPSED).min(self.length / PART_OF_WHOLE);
        self.step.unwrap_or(if self.steps_taken < EXACT_STEPS { LEAST_STEP } else { growing.max(LEAST_STEP) })
    }
}

impl Skipper {
    pub(super) fn new(settings: Skipping) -> Self {
        let none = Duration::ZERO;
        let (awaits_window, may_have_fired) = (false, false);
        Self {
            settings,
            advance: None,
            left: none,
            allowance: none,
            since_progress: none,
            awaits_window,
            may_have_fired,
        }
    }

    pub(super) fn observe(&mut self, observation: &Observation) {
        match *observation {
            Observation::Caused(_) => self.caused(),
            Observation::CausedUnseen => self.awaits_window = true,
            Observation::Progress(_) | Observation::FirstRefusal(_) | Observation::Surprised => self.progressed(),
            Observation::AdvanceBegan { scenario, length, step } => self.begin_advance(scenario, length, step),
            Observation::AdvanceEnded => self.end_advance(),
            Observation::Skipped(time) => self.skipped(time),
            _ => {}
        }
    }

    fn caused(&mut self) {
        self.allowance = self.settings.look_ahead * MOST_TIMEOUTS;
        self.awaits_window |= self.settings.keeps_window;
        self.progressed();
    }

    fn progressed(&mut self) {
        (self.left, self.since_progress) = (self.settings.look_ahead.min(self.allowance), Duration::ZERO);
    }

    fn begin_advance(&mut self, scenario: ScenarioId, length: Duration, step: Option<Duration>) {
        let shorter = if step.is_some() { 0 } else { SHORTER_STEPS };
        let advance = Advance { scenario, length, left: length, step, steps_taken: 0, shorter };
        (self.advance, self.since_progress) = (Some(advance), Duration::ZERO);
    }

    fn end_advance(&mut self) {
        if self.advance.take().is_some() {
            self.caused();
        }
    }

    pub(super) fn advancing(&self) -> Option<ScenarioId> {
        self.advance.as_ref().map(|advance| advance.scenario)
    }

    /// Whether no timer is left that has to fire before a check is believed.
    pub(super) fn is_done(&self) -> bool {
        self.advance.is_none() && self.left.is_zero() && !self.may_have_fired
    }

    /// Whether the look-ahead is longer than any window that a throttled controller needs.
    pub(super) fn covers_gaps(&self) -> bool {
        self.settings.look_ahead >= LONGEST_GAP * 2
    }

    /// `timer` is how long the controller will sleep if nothing wakes it, and `window` what is left of the quiet window.
    pub(super) fn next(&self, timer: Duration, window: Duration) -> Option<Skip> {
        let (time, purpose) = match &self.advance {
            _ if self.awaits_window && !window.is_zero() => return None,
            // The last step is of no length: it shows that the controller has finished with the one before.
            Some(advance) => {
                let full = advance.full_step();
                let shortened = self.since_progress.max(full / FIRST_STEP_PART).max(LEAST_STEP).min(full);
                let step = if advance.shorter > 0 { shortened } else { full };
                (timer.max(step).min(advance.left), Purpose::Advance(advance.scenario))
            }
            None if !self.left.is_zero() || self.may_have_fired => {
                let step = if self.since_progress < FIRST_LOOK { LEAST_STEP } else { self.since_progress };
                (timer.max(step).min(self.left), Purpose::LookAhead)
            }
            None => (Some(window.min(self.allowance)).filter(|time| !time.is_zero())?, Purpose::Window),
        };
        Some(Skip { time, purpose })
    }

    fn skipped(&mut self, time: Duration) {
        (self.since_progress, self.awaits_window) = (self.since_progress + time, false);
        self.may_have_fired = self.advance.is_none() && !self.left.is_zero();
        match &mut self.advance {
            Some(advance) if advance.left.is_zero() => self.end_advance(),
            Some(advance) => {
                advance.shorter = advance.shorter.saturating_sub((time < advance.full_step()).into());
                (advance.left, advance.steps_taken) = (advance.left.saturating_sub(time), advance.steps_taken + 1);
            }
            None => (self.left, self.allowance) = (self.left.saturating_sub(time), self.allowance.saturating_sub(time)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    fn ms(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    fn after_a_write(keeps_window: bool) -> Skipper {
        let mut skipper = Skipper::new(Skipping { look_ahead: ms(6000), keeps_window });
        skipper.caused();
        skipper
    }

    /// The steps, for a controller whose next timer is always `timer` away, and that makes progress after each or none.
    fn steps(skipper: &mut Skipper, timer: Duration, progresses: bool) -> Vec<Duration> {
        let advancing = skipper.advancing();
        let step = || {
            let skip = skipper.next(timer, Duration::ZERO).filter(|_| skipper.advancing() == advancing)?;
            skipper.skipped(skip.time);
            progresses.then(|| skipper.progressed());
            Some(skip.time)
        };
        std::iter::from_fn(step).collect()
    }

    #[rstest::rstest]
    #[case::full_of_timers(ms(25), &[25, 25, 25, 25, 100, 200, 400, 800, 1600, 2800, 0])]
    #[case::few_timers(ms(2500), &[2500, 2500, 1000, 0])]
    #[case::no_timer(Duration::MAX, &[6000, 0])]
    fn the_steps_of_a_look_ahead(#[case] timer: Duration, #[case] expected: &[u64]) {
        assert_eq!(steps(&mut after_a_write(false), timer, false), Vec::from_iter(expected.iter().copied().map(ms)));
    }

    #[test]
    fn progress_looks_further_but_not_for_ever() {
        let mut skipper = after_a_write(false);
        assert_eq!(steps(&mut skipper, ms(1000), true), [&[ms(1000); 36][..], &[ms(0)]].concat());
        assert!(skipper.is_done() && skipper.next(ms(1), ms(150)).is_none());
    }

    #[rstest::rstest]
    #[case::idle(ms(500), false, None, 107, DAY / 24)]
    #[case::always_at_work(ms(500), true, None, 122, DAY / 24)]
    #[case::from_timer_to_timer(DAY / 48, true, None, 49, DAY / 48)]
    #[case::no_timer(Duration::MAX, false, None, 2, DAY)]
    #[case::a_given_step(ms(500), true, Some(DAY / 24), 25, DAY / 24)]
    fn the_steps_of_a_day(
        #[case] timer: Duration,
        #[case] progresses: bool,
        #[case] step: Option<Duration>,
        #[case] count: usize,
        #[case] longest: Duration,
    ) {
        let mut skipper = after_a_write(false);
        skipper.begin_advance(1, DAY, step);
        let steps = steps(&mut skipper, timer, progresses);
        assert_eq!((steps.len(), steps.iter().max(), steps.iter().sum()), (count, Some(&longest), DAY));
        assert!(!skipper.is_done(), "a look-ahead follows");
    }

    /// Each link is a sleep that starts when the one before has ended. The runtime wakes at every `tick` too.
    #[rstest::rstest]
    #[case(40, ms(100), Duration::MAX, ms(6000))]
    #[case(60, ms(60_000), Duration::MAX, ms(3_600_000))]
    #[case(30, ms(1000), ms(500), ms(60_000))]
    #[case(30, ms(60_000), ms(500), DAY)]
    fn a_chain_of_sleeps_ends(
        #[case] links: u32,
        #[case] sleep: Duration,
        #[case] tick: Duration,
        #[case] length: Duration,
    ) {
        let (mut skipper, mut left, mut ended) = (after_a_write(false), sleep, 0);
        skipper.begin_advance(1, length, None);
        while let Some(skip) = skipper.next(left.min(tick), Duration::ZERO).filter(|_| skipper.advancing().is_some()) {
            skipper.skipped(skip.time);
            (left, ended) = if skip.time >= left { (sleep, ended + 1) } else { (left - skip.time, ended) };
        }
        assert!(ended >= links, "{ended}");
    }

    #[test]
    fn a_window_that_is_kept_comes_first_and_any_other_is_skipped() {
        let (mut skipper, purpose) = (after_a_write(true), |skip: Option<Skip>| skip.map(|skip| skip.purpose));
        assert_eq!(purpose(skipper.next(DAY, ms(150))), None);
        assert_eq!(purpose(skipper.next(DAY, ms(0))), Some(Purpose::LookAhead));
        [ms(6000), ms(0)].into_iter().for_each(|time| skipper.skipped(time));
        assert_eq!(skipper.next(DAY, ms(150)), Some(Skip { time: ms(150), purpose: Purpose::Window }));
    }
}
