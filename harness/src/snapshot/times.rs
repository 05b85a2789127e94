//! Replaces the times that depend on when a scenario ran, and keeps what tells them apart.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp, civil};
use regex::{Captures, Regex};

pub(crate) const TIMESTAMP: &str = "<timestamp>";

/// Each limit lies between the round lengths that controllers add to the present, so that a slow run does not cross it.
const NEAR: SignedDuration = SignedDuration::from_secs(7 * 60 + 30);
const MINUTES: SignedDuration = SignedDuration::from_mins(52);
const HOURS: SignedDuration = SignedDuration::from_mins(47 * 60 + 30);
/// A time with no zone may be in any.
const ANY_ZONE: SignedDuration = SignedDuration::from_mins(14 * 60 + 20);
/// Anything later stands for "never".
const LAST_YEAR: i16 = 2200;

/// RFC 3339, the same with a space or with no zone, and what Go's `Time.String` prints.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) ([0-9]{4}-[0-9]{2}-[0-9]{2} [T\x20] [0-9]{2}:[0-9]{2}:[0-9]{2} (?:[.,][0-9]{1,9})?)
        (?: (Z | [+-][0-9]{2}:?[0-9]{2}) | \x20([+-][0-9]{4}) \x20[A-Z0-9+-]+ (?:\x20m=[+-][0-9.]+)? )?",
    )
    .expect("a valid expression")
});

/// The instant, taken as UTC if it names no zone, and whether it does.
fn instant(found: &Captures) -> Option<(Timestamp, bool)> {
    let zone = found.get(2).or(found.get(3)).map(|zone| zone.as_str());
    Some((format!("{}{}", &found[1], zone.unwrap_or("Z")).parse().ok()?, zone.is_some()))
}

pub(super) fn times_in(text: &str) -> impl Iterator<Item = Timestamp> {
    TIME.captures_iter(text).filter_map(|found| Some(instant(&found)?.0))
}

pub(super) struct Times<'a> {
    /// When the object was created.
    pub(super) start: Timestamp,
    /// The controller's present.
    pub(super) end: Timestamp,
    /// The times that steps have spelt out.
    pub(super) given: &'a BTreeSet<Timestamp>,
}

impl Times<'_> {
    /// Where a controller `reports`, a far time is taken to count from the present. Elsewhere it is data.
    pub(super) fn replace(&self, text: &str, reports: bool) -> String {
        let replaced = TIME.replace_all(text, |found: &Captures| {
            let placeholder = instant(found).and_then(|(time, has_zone)| self.placeholder(time, has_zone, reports));
            placeholder.unwrap_or_else(|| found[0].to_owned())
        });
        replaced.into_owned()
    }

    fn placeholder(&self, time: Timestamp, has_zone: bool, reports: bool) -> Option<String> {
        let is_ahead = time > self.end;
        let distance = if is_ahead { time.duration_since(self.end) } else { self.start.duration_since(time) };
        let is_given = self.given.contains(&time);
        if distance <= NEAR || (distance <= ANY_ZONE && !has_zone && !is_given) {
            return Some(TIMESTAMP.to_owned());
        }
        let date = Offset::UTC.to_datetime(time);
        let is_date = date.time() == civil::Time::midnight() || date.year() > LAST_YEAR;
        let rounded = |unit: i64| (distance.as_secs() + unit / 2) / unit;
        let length = match distance {
            // A certificate's start is often an hour early.
            _ if is_given || (!reports && distance > SignedDuration::from_mins(70)) => return None,
            _ if distance < MINUTES => "minutes".to_owned(),
            _ if distance < HOURS => format!("{}h", rounded(3600)),
            _ if is_ahead && !is_date => format!("{}d", rounded(24 * 3600)),
            _ => return None,
        };
        Some(if is_ahead { format!("<in {length}>") } else { format!("<{length} ago>") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("2026-03-01T12:00:03Z", "<timestamp>", "<timestamp>")]
    #[case("at 2026-03-01T14:00:03.5+02:00.", "at <timestamp>.", "at <timestamp>.")]
    #[case("2026-03-01 12:00:03.12 +0000 UTC m=+0.5", "<timestamp>", "<timestamp>")]
    #[case("2026-03-01T21:00:03.123456", "<timestamp>", "<timestamp>")]
    #[case("2026-03-01 04:00:03,120", "<timestamp>", "<timestamp>")]
    #[case("2026-03-01T12:05:03Z", "<timestamp>", "<timestamp>")]
    #[case("2026-03-01T12:10:03Z", "<in minutes>", "<in minutes>")]
    #[case("2026-03-01T11:00:03Z", "<1h ago>", "<1h ago>")]
    #[case("2026-03-01T14:00:03Z", "<in 2h>", "")]
    #[case("2026-03-02T12:00:03Z", "<in 24h>", "")]
    #[case("2026-05-30T12:00:03Z", "<in 90d>", "")]
    #[case("0001-01-01T00:00:00Z", "", "")]
    #[case("1970-01-01T00:00:00Z", "", "")]
    #[case("2024-01-15T10:30:00Z", "", "")]
    #[case("2030-01-01T00:00:00Z", "", "")]
    #[case("2031-05-04T12:30:00Z", "", "")]
    #[case("9999-12-31T23:59:59Z", "", "")]
    #[case("2026-13-45T99:00:00Z", "", "")]
    fn what_a_time_becomes(#[case] text: &str, #[case] reported: &str, #[case] as_data: &str) {
        let given = times_in("until: 2031-05-04T14:30:00+02:00").collect();
        let [start, end] = ["2026-03-01T12:00:00Z", "2026-03-01T12:00:40Z"].map(|time| time.parse().unwrap());
        let replaced = [true, false].map(|reports| Times { start, end, given: &given }.replace(text, reports));
        assert_eq!(replaced, [reported, as_data].map(|expected| if expected.is_empty() { text } else { expected }));
    }
}
