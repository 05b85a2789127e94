//! Shows how a snapshot differs from the stored one.

use std::fmt::Write;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::layout::HEADING;

const CONTEXT_LINES: usize = 3;
/// After this long the diff is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_secs(2);

/// A unified diff from `stored` to `rendered`. Each hunk is headed by the object that its first change is in.
pub(crate) fn diff(stored: &str, rendered: &str) -> String {
    let old: Vec<_> = stored.trim_end().lines().collect();
    let new: Vec<_> = rendered.trim_end().lines().collect();
    let diff = TextDiff::configure().algorithm(similar::Algorithm::Patience).timeout(EFFORT).diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        let first = hunk.iter_changes().find(|change| change.tag() != ChangeTag::Equal);
        let above = match first.map(|change| (change.old_index(), change.new_index())) {
            Some((Some(index), _)) => &old[..=index],
            Some((_, Some(index))) => &new[..=index],
            _ => &[],
        };
        // The nearest line that is not part of an object is its heading, or a group's title.
        let heading = above.iter().rfind(|line| !line.is_empty() && !line.starts_with([' ', '-'])).unwrap_or(&"");
        let _ = writeln!(text, "{} {}", hunk.header(), heading.trim_start_matches(HEADING));
        for change in hunk.iter_changes() {
            let _ = writeln!(text, "{}{}", change.tag(), change.value());
        }
    }
    text
}
