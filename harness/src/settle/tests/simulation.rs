//! Generated controllers and schedules, played a millisecond at a time. No scenario may settle while work for it is left.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::api::Key;
use crate::settle::{Actor, Observation, Owner, Reason, Sample, ScenarioId, Settler, Verdict};

const WORLDS: usize = 300;
/// The timers between two requests add up to no more than this many milliseconds, which the window covers.
const LONGEST_TIMERS: u64 = 90;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Activity {
    Request,
    Compute,
    OutsideCall,
    Child,
    /// It sleeps, with an event unread.
    Unread,
    /// It waits for something that only its metrics show.
    Blocked,
    Timer,
}

/// What a controller does about one write, and for how many milliseconds each.
type Reconcile = VecDeque<(Activity, u64)>;

#[derive(Debug, Clone)]
struct Write {
    /// Milliseconds since the scenario's last write or settled moment.
    after: u64,
    delivery: u64,
    reconcile: Reconcile,
    /// Whether a check follows it, or the next write at once.
    is_checked: bool,
}

#[derive(Debug, Clone)]
struct World {
    workers: usize,
    scenarios: Vec<VecDeque<Write>>,
    /// The milliseconds from each tick to the next, over and over.
    ticks: Vec<u64>,
    /// A thread of the runtime runs for one millisecond in so many.
    background: u64,
}

fn worlds() -> impl Strategy<Value = World> {
    use Activity::*;
    let activity =
        (proptest::sample::select(vec![Request, Compute, OutsideCall, Child, Unread, Blocked, Timer]), 1..500_u64);
    let write = (0..300_u64, 0..400_u64, vec(activity, 0..5), any::<bool>()).prop_map(
        |(after, delivery, activities, is_checked)| Write { after, delivery, reconcile: activities.into(), is_checked },
    );
    let ticks = vec(prop_oneof![8 => 10..13_u64, 1 => 13..300_u64], 1..12);
    (1..4_usize, vec(vec(write, 1..4).prop_map(VecDeque::from), 1..5), ticks, 5..200_u64)
        .prop_map(|(workers, scenarios, ticks, background)| World { workers, scenarios, ticks, background })
}

struct Simulation {
    world: World,
    /// Evidence that the settler is not given, to show that the simulation can fail.
    hidden: Option<Activity>,
    settler: Settler,
    /// For each scenario: when its last write was, and whether it now waits to settle.
    turns: Vec<(u64, bool)>,
    undelivered: Vec<(u64, ScenarioId, Reconcile)>,
    queue: VecDeque<(ScenarioId, Reconcile)>,
    workers: Vec<Option<Worker>>,
    timers: u64,
    busy: Duration,
}

#[derive(Clone)]
struct Worker {
    scenario: ScenarioId,
    left: Reconcile,
    has_begun: bool,
}

impl Simulation {
    /// Whether every scenario settled, and none early.
    fn passes(world: World, hidden: Option<Activity>) -> bool {
        let start = Instant::now();
        let mut simulation = Self {
            hidden,
            settler: Settler::new(start, None, None),
            turns: vec![(0, false); world.scenarios.len()],
            undelivered: Vec::new(),
            queue: VecDeque::new(),
            workers: vec![None; world.workers],
            timers: 0,
            busy: Duration::ZERO,
            world,
        };
        for scenario in 0..simulation.turns.len() as u64 {
            simulation.settler.observe(start, Observation::Opened { scenario, patience: Duration::from_secs(60) });
        }
        let (mut ticks, mut next_tick) = (simulation.world.ticks.clone().into_iter().cycle(), 0);
        for time in 0..600_000 {
            let now = start + Duration::from_millis(time);
            simulation.write(time, now);
            simulation.work(time, now);
            if time == next_tick {
                next_tick += ticks.next().unwrap();
                if !simulation.tick(time, now) {
                    return false;
                }
            }
            if simulation.world.scenarios.iter().all(VecDeque::is_empty) && simulation.turns.iter().all(|turn| !turn.1)
            {
                return true;
            }
        }
        false
    }

    fn write(&mut self, time: u64, now: Instant) {
        for ((writes, (last, is_waiting)), id) in self.world.scenarios.iter_mut().zip(&mut self.turns).zip(0..) {
            let is_due = !*is_waiting && writes.front().is_some_and(|write| time >= *last + write.after);
            if is_due && !self.settler.holds_writes(now) {
                let write = writes.pop_front().unwrap();
                (*last, *is_waiting) = (time, write.is_checked || writes.is_empty());
                self.settler.observe(now, Observation::Caused(id));
                self.settler.observe(now, Observation::Awaited(id, *is_waiting));
                self.undelivered.push((time + write.delivery, id, write.reconcile));
            }
        }
        for (_, id, reconcile) in self.undelivered.extract_if(.., |(due, ..)| *due <= time) {
            self.settler.observe(now, Observation::Activity(Owner::Scenario(id)));
            self.queue.push_back((id, reconcile));
            self.timers = 0;
        }
    }

    fn work(&mut self, time: u64, now: Instant) {
        self.busy += Duration::from_millis(time.is_multiple_of(self.world.background).into());
        for (slot, work) in self.workers.iter_mut().zip(0..) {
            loop {
                if slot.as_ref().is_none_or(|worker| worker.left.is_empty()) {
                    *slot = self.queue.pop_front().map(|(scenario, left)| Worker { scenario, left, has_begun: false });
                }
                let Some(Worker { scenario, left, has_begun }) = slot else { break };
                let Some((activity, duration)) = left.front_mut() else { continue };
                if *activity == Activity::Request && !std::mem::replace(has_begun, true) {
                    let (owner, what) = (Owner::Scenario(*scenario), Reason::Request(String::new()));
                    self.settler.observe(now, Observation::Began { work, owner, actor: Actor::Controller, what });
                }
                if *duration > 0 && (*activity != Activity::Timer || self.timers < LONGEST_TIMERS) {
                    *duration -= 1;
                    self.timers += u64::from(matches!(activity, Activity::Timer | Activity::Unread));
                    self.busy += Duration::from_millis(
                        (*activity == Activity::Compute && self.hidden != Some(*activity)).into(),
                    );
                    break;
                }
                if std::mem::take(has_begun) {
                    self.settler.observe(now, Observation::Ended(work));
                    self.timers = 0;
                }
                left.pop_front();
            }
        }
    }

    /// Tells whether every verdict was right.
    fn tick(&mut self, time: u64, now: Instant) -> bool {
        let key = Key { resource: String::new(), namespace: String::new(), name: String::new() };
        let (mut sample, mut found) =
            (Sample { busy: std::mem::take(&mut self.busy), ..Sample::default() }, Vec::new());
        sample.blockers.extend(self.undelivered.first().map(|_| Reason::Undelivered(key)));
        let activities = self.workers.iter().flatten().filter_map(|worker| Some(worker.left.front()?.0));
        // A controller with metrics shows every active worker there. One without is blocked only by a debugger.
        let has_metrics = self.world.workers > 1;
        for activity in activities.filter(|activity| Some(*activity) != self.hidden) {
            let name = String::new;
            match activity {
                Activity::Compute => sample.waits.push(Reason::Running { thread: name(), pid: 1 }),
                Activity::Blocked if !has_metrics => sample.waits.push(Reason::Stopped { thread: name(), pid: 1 }),
                Activity::OutsideCall => sample.waits.push(Reason::Socket { peer: name(), request: 0 }),
                Activity::Child => sample.waits.push(Reason::Child { command: name(), name: name(), pid: 2 }),
                Activity::Unread | Activity::Blocked | Activity::Request | Activity::Timer => {}
            }
            found.extend(has_metrics.then(|| Reason::Queue { name: name(), depth: 0, workers: 1 }));
        }
        let mut to_come = self.workers.iter().flatten().flat_map(|worker| &worker.left);
        if to_come.any(|(activity, _)| *activity == Activity::Unread) && self.hidden != Some(Activity::Unread) {
            found.push(Reason::Unread { bytes: 1 });
        }
        if !self.settler.wants_evidence() {
            sample.waits.clear();
        }
        sample.inspection = self.settler.wants_inspection().then_some(found);
        self.settler.tick(now, sample, |_| None).into_iter().all(|(id, verdict)| {
            let turn = &mut self.turns[usize::try_from(id).unwrap()];
            *turn = (if turn.1 { time } else { turn.0 }, false);
            verdict == Verdict::Settled
                && self.undelivered.iter().all(|(_, other, _)| *other != id)
                && self.queue.iter().all(|(other, _)| *other != id)
                && self.workers.iter().flatten().all(|worker| worker.scenario != id)
        })
    }
}

fn generated() -> impl Iterator<Item = World> {
    let (mut runner, worlds) = (TestRunner::deterministic(), worlds());
    (0..WORLDS).map(move |_| worlds.new_tree(&mut runner).unwrap().current())
}

#[test]
fn every_scenario_settles_and_none_early() {
    for world in generated() {
        assert!(Simulation::passes(world.clone(), None), "{world:?}");
    }
}

#[rstest::rstest]
fn without_one_kind_of_evidence_some_settle_early(
    #[values(Activity::Compute, Activity::OutsideCall, Activity::Child, Activity::Unread, Activity::Blocked)]
    hidden: Activity,
) {
    assert!(generated().any(|world| !Simulation::passes(world, Some(hidden))));
}
