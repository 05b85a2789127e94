//! Splits a batch into what one environment runs in one go, and decides which environment takes what.

use std::collections::BTreeMap;

/// Tests that run together share their waits, so a smaller group gains nothing.
const LEAST_GROUP: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    /// The caller can do nothing until it has run.
    Awaited,
    /// One of many batches, which give way to those that are awaited.
    Background,
}

/// What a test may run beside.
#[derive(Clone, Copy)]
pub(super) enum Sharing<S> {
    WithSettings(S),
    Alone { runs_program: bool },
}

pub(super) struct Task {
    /// Positions in the batch.
    pub(super) tests: Vec<usize>,
    priority: Priority,
    /// Programs that run alone may share files, so they all go to the first environment.
    needs_first: bool,
}

/// The largest come first, so that the environments end at about the same time.
pub(super) fn split<S: Ord + Copy>(batch: &[Sharing<S>], priority: Priority, environments: usize) -> Vec<Task> {
    let (mut groups, mut tasks) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (test, sharing) in batch.iter().enumerate() {
        match *sharing {
            Sharing::WithSettings(settings) => groups.entry(settings).or_default().push(test),
            Sharing::Alone { runs_program } => {
                tasks.push(Task { tests: vec![test], priority, needs_first: runs_program })
            }
        }
    }
    let parts = if priority == Priority::Awaited { environments } else { 1 };
    let share = groups.values().map(Vec::len).sum::<usize>().div_ceil(parts).max(LEAST_GROUP);
    let shares = groups.values().flat_map(|tests| tests.chunks(share));
    tasks.extend(shares.map(|tests| Task { tests: tests.to_vec(), priority, needs_first: false }));
    tasks.sort_by_key(|task| std::cmp::Reverse(task.tests.len()));
    tasks
}

/// The position of the task that the environment of this number takes.
///
/// A single test leaves the cores idle, so the last environment runs those while the others are busy with groups.
pub(super) fn next<'a>(queue: impl Iterator<Item = &'a Task>, number: usize, environments: usize) -> Option<usize> {
    let open: Vec<_> = queue.enumerate().filter(|(_, task)| number == 0 || !task.needs_first).collect();
    let is_last = number > 0 && number + 1 == environments;
    let awaited = open.iter().find(|(_, task)| task.priority == Priority::Awaited);
    let single = || open.iter().rfind(|(_, task)| is_last && task.tests.len() == 1);
    awaited.or_else(single).or(open.first()).map(|(position, _)| *position)
}

#[cfg(test)]
mod tests {
    use super::Priority::{Awaited, Background};
    use super::*;

    /// A letter is a test with those settings, `.` one that runs alone, and `!` one that runs a program alone.
    fn tasks(batch: &str, priority: Priority, environments: usize) -> Vec<Task> {
        let sharing = |letter| match letter {
            '.' | '!' => Sharing::Alone { runs_program: letter == '!' },
            settings => Sharing::WithSettings(settings),
        };
        split(&Vec::from_iter(batch.chars().map(sharing)), priority, environments)
    }

    #[rstest::rstest]
    #[case::settings_stay_apart("aba", Awaited, 2, "02 1")]
    #[case::alone_comes_last(".aa!", Awaited, 2, "12 0 3!")]
    #[case::one_environment("aaaaaaaaaa", Awaited, 1, "0123456789")]
    #[case::a_large_group_is_shared("aaaaaaaaaa", Awaited, 2, "01234567 89")]
    #[case::unless_there_are_other_batches("aaaaaaaaaa", Background, 2, "0123456789")]
    fn the_tasks_of_a_batch(
        #[case] batch: &str,
        #[case] priority: Priority,
        #[case] environments: usize,
        #[case] expected: &str,
    ) {
        let shown = tasks(batch, priority, environments).into_iter().map(|Task { tests, needs_first, .. }| {
            tests.iter().map(usize::to_string).collect::<String>() + if needs_first { "!" } else { "" }
        });
        assert_eq!(Vec::from_iter(shown).join(" "), expected);
    }

    /// The awaited tasks have come after the others.
    #[rstest::rstest]
    #[case::only_one("aa..", "", &[Some(0)])]
    #[case::the_last_takes_single_tests("aa..", "", &[Some(0), Some(0), Some(2)])]
    #[case::or_else_a_group("aaabb", "", &[Some(0), Some(0)])]
    #[case::awaited_goes_first("aa.", "aa.", &[Some(2), Some(2)])]
    #[case::programs_stay_on_the_first("aa", "!", &[Some(1), Some(0)])]
    #[case::even_if_another_has_nothing("!", "", &[Some(0), None])]
    fn what_each_environment_takes(#[case] background: &str, #[case] awaited: &str, #[case] taken: &[Option<usize>]) {
        let queue = Vec::from_iter(tasks(background, Background, 1).into_iter().chain(tasks(awaited, Awaited, 1)));
        assert_eq!(Vec::from_iter((0..taken.len()).map(|number| next(queue.iter(), number, taken.len()))), taken);
    }
}
