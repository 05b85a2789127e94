//! Duplicate keys and merge keys.

use std::collections::HashMap;

use super::{Entry, InputError, Node};

pub(super) fn check_unique(entries: &[Entry]) -> Result<(), InputError> {
    let mut keys: Vec<_> = entries.iter().map(|entry| (entry.json_key(), entry)).collect();
    keys.sort_by(|a, b| a.0.cmp(&b.0));
    let Some([(key, first), (_, second)]) = keys.windows(2).find(|pair| pair[0].0 == pair[1].0) else { return Ok(()) };
    let error = second.key.error(format!("duplicate key `{}`", second.name()));
    let line = first.key.location.line();
    Err(error.hint(if first.name() == second.name() {
        format!("it is also on line {line}")
    } else {
        format!("YAML reads both it and `{}` on line {line} as `{key}`; put them in quotes", first.name())
    }))
}

/// Applies a `<<` that was written after the first `position` entries.
pub(super) fn merge_into(entries: &mut Vec<Entry>, position: usize, sources: &Node) -> Result<(), InputError> {
    let mut index: HashMap<String, usize> =
        entries.iter().enumerate().map(|(index, entry)| (entry.json_key().into(), index)).collect();
    for source in sources.items().unwrap_or(std::slice::from_ref(sources)) {
        let merged = source.entries().ok_or_else(|| source.error("`<<` takes a map or a list of maps"))?;
        for entry in merged {
            let own = *index.entry(entry.json_key().into()).or_insert(entries.len());
            match entries.get(own) {
                None => entries.push(entry.clone()),
                Some(earlier) if own < position && earlier.value.to_json() != entry.value.to_json() => {
                    let error = earlier.key.error(format!("`{}` is set again by the `<<` after it", entry.name()));
                    return Err(
                        error.hint("kubectl would use the merged value, and other tools this one; put `<<` first")
                    );
                }
                Some(_) => {}
            }
        }
    }
    Ok(())
}
