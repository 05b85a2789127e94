//! Shortens the way to a point: until its fault strikes, each step may advance the clock in one jump and not in a hundred.
//!
//! A chain of timers needs those jumps. So one more clean run has to show that the scenario goes the same way without them.

use super::Explorer;
use super::batch::FIRST_TIMEOUT;
use super::comparison::Side;
use super::points::Point;
use super::reference::Reference;
use super::subject::Subject;
use crate::run::{Activity, Job, Shortcuts};
use crate::scenario::Scenario;
use crate::snapshot::Mode;
use crate::yaml::InputError;

impl Subject {
    /// The steps before the one in which the fault strikes, with the `fault` step itself.
    pub(super) fn single_jumps(&self, point: &Point) -> usize {
        // With fewer jumps, a poll would send fewer of the requests that the fault has to let pass.
        let counts_requests = point.step["fault"].get("skip").is_some();
        let exact_from = if counts_requests { point.before } else { point.during };
        if self.allows_single_jumps { exact_from + 1 } else { 0 }
    }
}

impl Explorer<'_> {
    pub(super) async fn try_single_jumps(&mut self, subjects: &mut [Subject]) -> Result<(), InputError> {
        let (mut tried, mut jobs) = (Vec::new(), Vec::new());
        for subject in subjects.iter_mut().filter(|_| self.plan.target.skipping().is_some()) {
            let Reference { end, snapshot_dir, .. } = &*subject.reference;
            let job = subject.comparison(None, end, &[]).job(Side::Reference, snapshot_dir, Mode::Strict)?;
            let advances = advancing_steps(&job.scenario);
            let would_gain = |first: &usize| subject.points.iter().any(|point| point.during >= *first);
            if job.scenario.clock_step.is_none() && advances.first().is_some_and(would_gain) {
                let shortcuts = Shortcuts { single_jumps: usize::MAX, skips_output: true };
                jobs.push(Job { shortcuts, timeout: job.timeout.min(FIRST_TIMEOUT), ..job });
                tried.push((subject, advances));
            }
        }
        for ((subject, advances), run) in tried.into_iter().zip(self.run(jobs).await) {
            let [usual, short] = [&subject.reference.clean, &run].map(|run| effects(&run.timeline, &advances));
            subject.allows_single_jumps = run.failure.is_none() && usual == short;
            tracing::debug!(test = %run.name, single_jumps = subject.allows_single_jumps);
        }
        Ok(())
    }
}

/// By number, from 1.
fn advancing_steps(scenario: &Scenario) -> Vec<usize> {
    let steps = scenario.steps.iter().zip(1..);
    steps.filter(|(step, _)| step.outline().action.advances().is_some()).map(|(_, number)| number).collect()
}

/// What the controller changed or called, each with the number of `advances` that were over by then.
///
/// Names may be generated, and conflicts and idle updates come by chance.
fn effects<'a>(timeline: &'a [Activity], advances: &[usize]) -> Vec<(usize, &'a str, &'a str, Option<&'a str>)> {
    let has_effect = |one: &&Activity| one.called().is_some() || (one.write && one.status < 300 && !one.is_idle());
    let effect = |one: &'a Activity| {
        let over = advances.partition_point(|advance| *advance < one.step);
        (over, one.verb.as_str(), one.resource.as_str(), one.subresource.as_deref())
    };
    let mut effects: Vec<_> = timeline.iter().filter(has_effect).map(effect).collect();
    effects.sort_unstable();
    effects
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each request is `STEP VERB STATUS`. Only a `patch` changes nothing.
    fn timeline(requests: &str) -> Vec<Activity> {
        let activity = |request: &str| {
            let [step, verb, status] = Vec::from_iter(request.split(' '))[..] else { panic!("{request}") };
            let number = |text: &str| text.parse::<u16>().unwrap();
            json!({"at": 0, "step": number(step), "verb": verb, "status": number(status), "resource": "configmaps",
                "namespace": "main", "name": request, "write": !matches!(verb, "get" | "call"), "conditional": false,
                "changed": Vec::from_iter((verb == "update").then_some("data"))})
        };
        serde_json::from_value(requests.split(", ").map(activity).collect()).unwrap()
    }

    /// Steps 2 and 4 advance the clock.
    #[rstest::rstest]
    #[case::in_another_order_and_step("2 update 200, 1 create 201", true)]
    #[case::what_comes_by_chance("1 create 201, 1 update 409, 1 get 200, 2 update 200, 4 patch 200", true)]
    #[case::after_another_advance("1 create 201, 3 update 200", false)]
    #[case::a_turn_less("1 create 201", false)]
    #[case::a_turn_more("1 create 201, 1 update 200, 2 update 200", false)]
    #[case::a_call_more("1 create 201, 1 update 200, 2 call 503", false)]
    fn which_runs_go_the_same_way(#[case] requests: &str, #[case] is_same: bool) {
        let (usual, short) = (timeline("1 create 201, 1 update 200"), timeline(requests));
        assert_eq!(effects(&usual, &[2, 4]) == effects(&short, &[2, 4]), is_same);
    }
}
