//! `unchanged`.

use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::api::{Call, Object};
use crate::ledger::Budget;
use crate::matcher::{FieldPath, Mismatch, Pattern};
use crate::run::Failure;
use crate::run::reader::Reader;
use crate::run::source::Source;
use crate::scenario::Unchanged;
use crate::snapshot::Fields;

/// The objects that the step is about, at the start of the step that it looks back to.
pub(in crate::run) async fn read(reader: &Reader, step: &Unchanged) -> Result<Vec<Value>, Failure> {
    let mut objects = Vec::new();
    for subject in &step.of {
        let source = Source::of(reader, subject).await?;
        let (found, _) = source.read(reader).await?;
        if found.is_empty() {
            return Err(Failure::step(format!(
                "a later `unchanged` step compares {source} with this moment, but none exist yet; give its `since` a later step"
            )));
        }
        objects.extend(found);
    }
    if step.of.is_empty() {
        let known = reader.scope.objects().into_values().filter(|object| object.kind() != "Lease").collect::<Vec<_>>();
        objects.extend(try_join_all(known.iter().map(|object| again(reader, object))).await?.into_iter().flatten());
    }
    Ok(objects)
}

async fn again(reader: &Reader, object: &Value) -> Result<Option<Value>, Failure> {
    Ok(reader.api().call_if_found(Call::get(reader.api().path_of(object).await?)).await?)
}

pub(in crate::run) async fn check(
    reader: &mut Reader,
    step: &Unchanged,
    before: &[Value],
    budget: &mut Budget,
) -> Result<(), Failure> {
    let is_unmatched = |path: &&FieldPath| {
        !step.fields.optional.contains(path) && before.iter().all(|one| path.select(one).is_empty())
    };
    if before.is_empty() {
        return Err(Failure::step(format!("the scenario had no objects at `{}`", step.since)));
    } else if let Some(path) = step.fields.paths().find(is_unmatched) {
        return Err(Failure::step(format!("no object had `{path}`; if it may be missing, write `{path}?`")));
    }
    let now = loop {
        let (_, mut mark) = reader.read_settled(&[], budget).await?;
        let now = try_join_all(before.iter().map(|object| again(reader, object))).await?;
        if reader.has_had_its_turn(None, &mut mark, budget).await? {
            break now;
        }
    };
    let changes: Vec<_> =
        before.iter().zip(&now).filter_map(|(before, now)| change(before, now.as_ref(), &step.fields)).collect();
    if changes.is_empty() {
        return Ok(());
    }
    let (what, mismatches): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
    Err(Failure::check(format!("since `{}`, {}", step.since, what.join("; "))).with(mismatches.concat()))
}

/// What has happened to an object, and its fields that differ.
fn change(before: &Value, now: Option<&Value>, fields: &Fields) -> Option<(String, Vec<Mismatch>)> {
    let title = before.title();
    let compared = |object: &Value| {
        let mut object = object.clone();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.retain(|name, _| !matches!(name.as_str(), "resourceVersion" | "managedFields"));
        }
        fields.apply(object)
    };
    let now = match now {
        None => return Some((format!("{title} was deleted"), Vec::new())),
        Some(now) if now.uid() != before.uid() => return Some((format!("{title} was recreated"), Vec::new())),
        // A new default shows on every read, and is no write.
        Some(now) if now.revision() == before.revision() => return None,
        Some(now) => now,
    };
    let mismatches = Pattern::parse(&json!({"$exact": compared(before)})).ok()?.mismatches(&compared(now));
    let named = mismatches.into_iter().map(|one| Mismatch { path: format!("{title}: {}", one.path), ..one });
    Some((format!("{title} was rewritten"), Vec::from_iter(named))).filter(|(_, mismatches)| !mismatches.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("{uid: a, resourceVersion: '1'}, spec: 2", None)]
    #[case("{uid: a, resourceVersion: '2'}, spec: 1, status: 2", None)]
    #[case("{uid: a, resourceVersion: '2'}, spec: 2", Some("Box/ was rewritten"))]
    #[case("{uid: a, resourceVersion: '3', generation: 3}, spec: 1", Some("Box/ was rewritten"))]
    #[case("{uid: b, resourceVersion: '2'}, spec: 1", Some("Box/ was recreated"))]
    fn what_is_a_change(#[case] now: &str, #[case] what: Option<&str>) {
        let object = |rest: &str| serde_yaml::from_str::<Value>(&format!("{{kind: Box, metadata: {rest}}}")).unwrap();
        let fields = Fields { drop: vec![FieldPath::parse("status").unwrap()], ..Fields::default() };
        let found = change(&object("{uid: a, resourceVersion: '1'}, spec: 1"), Some(&object(now)), &fields);
        assert_eq!(found.as_ref().map(|(what, _)| what.as_str()), what);
    }
}
