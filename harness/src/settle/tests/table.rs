//! What one scenario is told, after a write, for each thing that the controller may be doing.

use std::time::{Duration, Instant};

use rstest::rstest;

use crate::api::Key;
use crate::settle::timing::TICK;
use crate::settle::{Actor, Observation, Owner, Reason, Sample, Settler, Skipping, Verdict};

struct Bench {
    settler: Settler,
    start: Instant,
    now: Instant,
}

impl Bench {
    fn with_scenarios(count: u64) -> Self {
        let now = Instant::now();
        let mut bench = Self { settler: Settler::new(now, None, None), start: now, now };
        for scenario in 1..=count {
            bench.observe(Observation::Opened { scenario, patience: Duration::ZERO });
            bench.observe(Observation::Caused(scenario));
        }
        bench
    }

    fn observe(&mut self, observation: Observation) {
        self.settler.observe(self.now, observation);
    }

    fn begin(&mut self, owner: Owner, actor: Actor) {
        self.observe(Observation::Began { work: 1, owner, actor, what: request() });
    }

    /// Ticks with `reason` in force for `lasts` milliseconds, and gives scenario 1's first verdict and when it came.
    fn run(&mut self, reason: Option<Reason>, lasts: u128) -> (Verdict, u128) {
        loop {
            self.now += TICK;
            let elapsed = (self.now - self.start).as_millis();
            let (mut sample, mut held) = (Sample::default(), None);
            sample.inspection = self.settler.wants_inspection().then(Vec::new);
            match reason.clone().filter(|_| elapsed <= lasts) {
                None => {}
                Some(one @ (Reason::Undelivered(_) | Reason::WatchLags { .. })) => sample.blockers.push(one),
                Some(one @ (Reason::Unread { .. } | Reason::Queue { .. })) => {
                    sample.inspection.iter_mut().for_each(|found| found.push(one.clone()));
                }
                Some(one @ (Reason::Collector(_) | Reason::RetryAfterFault)) => held = Some(one),
                Some(one) => sample.waits.push(one),
            }
            let verdicts = self.settler.tick(self.now, sample, |_| held.clone());
            if let Some((_, verdict)) = verdicts.into_iter().find(|(id, _)| *id == 1) {
                return (verdict, elapsed);
            }
        }
    }
}

fn key() -> Key {
    Key { resource: "things".into(), namespace: "a".into(), name: "b".into() }
}

fn request() -> Reason {
    Reason::Request("get things/b".into())
}

fn running() -> Reason {
    Reason::Running { thread: "main".into(), pid: 1 }
}

fn socket() -> Reason {
    Reason::Socket { peer: "127.0.0.1:80".into(), request: 1 }
}

fn child() -> Reason {
    Reason::Child { command: "helm".into(), name: "helm".into(), pid: 2 }
}

fn queue() -> Reason {
    Reason::Queue { name: "widget".into(), depth: 0, workers: 1 }
}

fn stalled_watch() -> Reason {
    Reason::WatchLags { resource: "things".into(), is_stalled: true, error: None }
}

#[rstest]
#[case::nothing(None, 0, 160)]
#[case::computing(Some(running()), 5000, 5150)]
#[case::an_outside_call(Some(socket()), 400, 550)]
#[case::a_child(Some(child()), 400, 550)]
#[case::an_event_on_its_way(Some(Reason::Undelivered(key())), 5000, 5160)]
#[case::unread_data(Some(Reason::Unread { bytes: 1 }), 400, 440)]
#[case::an_active_worker(Some(queue()), 1000, 1140)]
#[case::the_collector(Some(Reason::Collector(key())), 400, 410)]
#[case::a_fault_costs_no_time(Some(Reason::RetryAfterFault), 20_000, 20_010)]
fn it_settles_only_afterwards(#[case] reason: Option<Reason>, #[case] lasts: u128, #[case] settles: u128) {
    assert_eq!(Bench::with_scenarios(1).run(reason, lasts), (Verdict::Settled, settles));
}

#[rstest]
fn what_never_ends_is_named(
    #[values(running(), socket(), child(), queue(), stalled_watch(), Reason::Collector(key()))] reason: Reason,
    #[values(1, 64)] scenarios: u64,
) {
    let (verdict, after) = Bench::with_scenarios(scenarios).run(Some(reason.clone()), u128::MAX);
    assert_eq!(verdict, Verdict::OutOfTime(vec![reason]));
    assert!((10_000..21_000).contains(&after), "{after}");
}

#[rstest]
#[case::its_own(Owner::Scenario(1), Actor::Controller, false)]
#[case::nobodys(Owner::Nobody, Actor::Controller, false)]
#[case::a_finished_scenarios(Owner::Finished, Actor::Controller, true)]
#[case::a_retry(Owner::Scenario(1), Actor::Retry, true)]
fn a_request_that_is_never_answered(#[case] owner: Owner, #[case] actor: Actor, #[case] settles: bool) {
    let mut bench = Bench::with_scenarios(1);
    bench.begin(owner, actor);
    assert_eq!(bench.run(None, 0).0, if settles { Verdict::Settled } else { Verdict::OutOfTime(vec![request()]) });
}

#[test]
fn a_retry_counts_once_the_scenario_changes() {
    let mut bench = Bench::with_scenarios(1);
    bench.begin(Owner::Scenario(1), Actor::Retry);
    bench.observe(Observation::Caused(1));
    assert_eq!(bench.run(None, 0).0, Verdict::OutOfTime(vec![request()]));
}

#[test]
fn a_scenario_is_not_charged_for_anothers_request_and_goes_on_once_that_is_excluded() {
    let mut bench = Bench::with_scenarios(2);
    bench.begin(Owner::Scenario(2), Actor::Controller);
    bench.observe(Observation::Awaited(1, true));
    for _ in 0..2000 {
        bench.now += TICK;
        assert!(bench.settler.tick(bench.now, Sample::default(), |_| None).iter().all(|(id, _)| *id == 2));
    }
    assert!(bench.settler.holds_writes(bench.now));
    bench.observe(Observation::Excluded(2, true));
    assert_eq!(bench.run(None, 0).0, Verdict::Settled);
    assert!(!bench.settler.holds_writes(bench.now));
}

#[test]
fn time_in_which_the_harness_was_starved_is_not_silence() {
    let mut bench = Bench::with_scenarios(1);
    bench.now += Duration::from_secs(1);
    assert_eq!(bench.run(None, 0), (Verdict::Settled, 1160));
}

#[test]
fn a_closed_scenario_is_forgotten_at_the_next_rest() {
    let mut bench = Bench::with_scenarios(1);
    bench.observe(Observation::Closed(1));
    assert!(bench.settler.counts(Owner::Scenario(1)));
    assert_eq!(bench.run(None, 0).0, Verdict::Finished);
    assert!(!bench.settler.counts(Owner::Scenario(1)));
}

#[test]
fn with_a_virtual_clock_it_settles_only_after_the_look_ahead_and_then_sooner_than_the_window() {
    let mut bench = Bench::with_scenarios(0);
    bench.settler =
        Settler::new(bench.now, None, Some(Skipping { look_ahead: Duration::from_secs(6), keeps_window: false }));
    bench.observe(Observation::Opened { scenario: 1, patience: Duration::ZERO });
    bench.observe(Observation::Caused(1));
    for _ in 0..100 {
        bench.now += TICK;
        let sample = Sample { inspection: Some(Vec::new()), ..Sample::default() };
        assert_eq!(bench.settler.tick(bench.now, sample, |_| None), []);
    }
    bench.observe(Observation::Activity(Owner::Scenario(1)));
    while let Some(skip) = bench.settler.next_skip(Duration::MAX).filter(|_| bench.settler.has_to_skip()) {
        bench.observe(Observation::Skipped(skip.time));
    }
    assert_eq!(bench.run(None, 0), (Verdict::Settled, 1030));
}
