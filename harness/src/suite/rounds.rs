//! The runs that `--repeat` and `--shuffle` make of each test, and what their differences show.

use crate::run::{Job, Status, TestResult};

#[derive(Clone, Copy)]
pub(crate) struct Rounds {
    pub(crate) tests: usize,
    pub(crate) repeat: usize,
    pub(crate) seed: Option<u64>,
}

impl Rounds {
    /// A controller sends no request to read its cache, so only a run alone shows that it took something from a neighbour.
    fn first_is_alone(self) -> bool {
        self.seed.is_some() && self.repeat > 1
    }

    /// The jobs in the order in which they start, and the position of each when they are sorted by round and test.
    pub(crate) fn jobs(self, tests: &[Job]) -> (Vec<usize>, Vec<Job>) {
        let round = |round| {
            let is_alone = round == 0 && self.first_is_alone();
            tests.iter().map(move |job| Job { serial: job.serial || is_alone, ..job.clone() })
        };
        let mut jobs: Vec<_> = (0..self.repeat).flat_map(round).enumerate().collect();
        self.seed.inspect(|seed| fastrand::Rng::with_seed(*seed).shuffle(&mut jobs));
        jobs.into_iter().unzip()
    }

    /// A note for each test whose verdict alone was never that of its other runs. `results` are sorted by round and test.
    pub(crate) fn differences(self, results: &[TestResult]) -> Vec<String> {
        let note = |(test, alone): (usize, &TestResult)| {
            let others: Vec<_> = results.iter().skip(test).step_by(self.tests).skip(1).map(|one| one.status).collect();
            let what = difference(alone.status, &others)?;
            Some(format!(
                "{} {what}. Either it is flaky, or the controller acts on one namespace because of objects in another; \
                 if it is meant to, run the suite with `--jobs 1`",
                alone.name
            ))
        };
        results.iter().take(if self.first_is_alone() { self.tests } else { 0 }).enumerate().filter_map(note).collect()
    }
}

fn difference(alone: Status, others: &[Status]) -> Option<&'static str> {
    let are_all = |status| others.iter().all(|other| *other == status);
    match alone {
        Status::Failed if are_all(Status::Passed) => Some("failed alone, and passed in its other runs"),
        Status::Passed if are_all(Status::Failed) => Some("passed alone, and failed in its other runs"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::Status::{self, Error, Failed, Passed};

    #[rstest::rstest]
    #[case(Failed, &[Passed, Passed], Some("failed alone"))]
    #[case(Passed, &[Failed], Some("passed alone"))]
    #[case(Passed, &[Passed], None)]
    #[case(Failed, &[Failed, Passed], None)]
    #[case(Passed, &[Error], None)]
    fn what_is_a_difference(#[case] alone: Status, #[case] others: &[Status], #[case] said: Option<&str>) {
        assert_eq!(super::difference(alone, others).and_then(|text| text.split(',').next()), said);
    }
}
