//! Gives each expected list item an actual item of its own: a maximum bipartite matching.

use std::collections::VecDeque;

/// `candidates[e]` lists the actual items that satisfy expected item `e`. Returns the one that each gets.
pub(super) fn assign(candidates: &[Vec<usize>], actual_count: usize) -> Vec<Option<usize>> {
    let mut assigned = vec![None; candidates.len()];
    let mut holder: Vec<Option<usize>> = vec![None; actual_count];
    for start in 0..candidates.len() {
        // Search for a free item, passing through the holders of taken ones.
        let mut wanted_by = vec![None; actual_count];
        let mut queue = VecDeque::from([start]);
        let mut free = None;
        'search: while let Some(expected) = queue.pop_front() {
            for &actual in &candidates[expected] {
                if wanted_by[actual].is_some() {
                    continue;
                }
                wanted_by[actual] = Some(expected);
                match holder[actual] {
                    Some(other) => queue.push_back(other),
                    None => {
                        free = Some(actual);
                        break 'search;
                    }
                }
            }
        }
        // Each holder on the way moves on to the item that it wanted, and frees its old one.
        while let Some((actual, expected)) = free.and_then(|actual| Some((actual, wanted_by[actual]?))) {
            holder[actual] = Some(expected);
            free = assigned[expected].replace(actual);
        }
    }
    assigned
}
