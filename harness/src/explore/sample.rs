//! The order in which points are tried, so that any budget gets an even sample.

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

/// Scenarios take turns, and so do the kinds of fault within each.
pub(super) fn in_order(subjects: &[Subject]) -> Vec<Trial<'_>> {
    interleave(subjects.iter().enumerate().map(|(turn, subject)| {
        let kinds = Kind::ALL.into_iter().cycle().skip(turn).take(Kind::ALL.len());
        interleave(kinds.enumerate().map(|(offset, kind)| {
            let mut points: Vec<_> = subject.points.iter().filter(|point| point.kind == kind).collect();
            // Similar scenarios would otherwise all spend their share on their first write.
            let first = (turn + offset).checked_rem(points.len()).unwrap_or(0);
            points.rotate_left(first);
            spread(points).into_iter().map(|point| (subject, point)).collect()
        }))
    }))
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

    #[test]
    fn budgets() {
        assert_eq!("300".parse(), Ok(Budget::Points(300)));
        assert_eq!("2m".parse(), Ok(Budget::Time(Duration::from_secs(120))));
        for wrong in ["0", "0s", "-1", "1.5", "many", ""] {
            assert!(wrong.parse::<Budget>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn every_start_of_the_order_is_an_even_sample() {
        assert_eq!(spread((0..7).collect()), [0, 4, 2, 6, 1, 5, 3]);
        assert_eq!(interleave([vec![1, 2, 3], vec![], vec![4], vec![5, 6]].into_iter()), [1, 4, 5, 2, 6, 3]);
    }
}
