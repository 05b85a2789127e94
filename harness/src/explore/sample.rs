//! The order in which points are tried, so that any budget gets an even sample.

use std::collections::HashMap;
use std::str::FromStr;
use std::time::Duration;

use super::points::{Kind, Point};
use super::subject::Subject;

/// How much to explore.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Budget {
    /// At most this many fault points.
    Points(usize),
    /// No more points are begun once fault runs have taken this long.
    Time(Duration),
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse().map(Self::Points).or_else(|_| humantime::parse_duration(text).map(Self::Time)) {
            Ok(Self::Points(0) | Self::Time(Duration::ZERO)) | Err(_) => {
                Err("write a number of points or a duration above zero, such as 300 or 2m")
            }
            Ok(budget) => Ok(budget),
        }
    }
}

/// One point of one scenario.
pub(super) type Trial<'a> = (&'a Subject, &'a Point);

/// Scenarios take turns, and so do the kinds of fault within each. The writes that are rarest in the suite come
/// first: most scenarios begin by creating the same objects, and differ in a few writes after that.
pub(super) fn in_order<S>(subjects: &[S], points_of: fn(&S) -> &[Point]) -> Vec<(&S, &Point)> {
    let frequency = frequencies(subjects.iter().flat_map(points_of).map(Point::sort_of_request));
    interleave(subjects.iter().enumerate().map(|(turn, subject)| {
        let kinds = Kind::ALL.into_iter().cycle().skip(turn).take(Kind::ALL.len());
        interleave(kinds.enumerate().map(|(offset, kind)| {
            let mut points: Vec<_> = points_of(subject).iter().filter(|point| point.kind == kind).collect();
            // Similar scenarios would otherwise all spend their share on their first write.
            let first = (turn + offset).checked_rem(points.len()).unwrap_or(0);
            points.rotate_left(first);
            let mut points = spread(points);
            points.sort_by_cached_key(|point| frequency[&point.sort_of_request()]);
            points.into_iter().map(|point| (subject, point)).collect()
        }))
    }))
}

fn frequencies<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

fn interleave<T>(lanes: impl Iterator<Item = Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<_> = lanes.flat_map(|lane| lane.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}

/// Reorders the items so that the first few, however many, come from all over the list.
pub(super) fn spread<T>(items: Vec<T>) -> Vec<T> {
    let mut placed: Vec<_> = items.into_iter().enumerate().collect();
    placed.sort_by_key(|(position, _)| position.reverse_bits());
    placed.into_iter().map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explore::names::Namespaces;
    use crate::explore::points;
    use crate::run::TestResult;

    #[test]
    fn budgets() {
        assert_eq!("300".parse(), Ok(Budget::Points(300)));
        assert_eq!("2m".parse(), Ok(Budget::Time(Duration::from_secs(120))));
        for wrong in ["0", "0s", "-1", "1.5", "many", ""] {
            assert!(wrong.parse::<Budget>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn the_write_that_only_one_scenario_has_comes_first() {
        let scenario = crate::scenario::load_text("s.yaml".as_ref(), "s", "steps: [{settle: {}}]").unwrap().remove(0);
        let namespaces = Namespaces::of(&scenario, &TestResult::new(&scenario, None));
        let points = |verbs: &[&str]| {
            let write = |verb| {
                let activity = serde_json::json!({"at": 0, "step": 1, "verb": verb, "resource": "as.b", "namespace": "main",
                    "name": "a", "status": 200, "changed": ["spec"], "write": true, "conditional": false});
                serde_json::from_value(activity).unwrap()
            };
            points::of(&scenario, &Vec::from_iter(verbs.iter().map(write)), &namespaces, &Default::default())
        };
        let subjects = [points(&["create", "create", "delete", "patch"]), points(&["create", "patch"])];
        let first = in_order(&subjects, Vec::as_slice).into_iter().step_by(2).take(3);
        let first = first.map(|(_, point)| format!("{} {}", point.kind.name(), point.step["fault"]["verb"]));
        assert_eq!(Vec::from_iter(first), [r#"refused "delete""#, r#"lost "delete""#, r#"crash "delete""#]);
    }

    #[test]
    fn every_start_of_the_order_is_an_even_sample() {
        assert_eq!(spread((0..7).collect()), [0, 4, 2, 6, 1, 5, 3]);
        assert_eq!(interleave([vec![1, 2, 3], vec![], vec![4], vec![5, 6]].into_iter()), [1, 4, 5, 2, 6, 3]);
    }
}
