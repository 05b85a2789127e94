//! `apply`, `create`, `patch` and `delete`.

use serde_json::Value;

use super::{Parsed, text_pattern};
use crate::scenario::{Action, Operation, Patch, Rejected, Selector, User, Write, keys};
use crate::yaml::{self, Field, InputError, Manifest, Record, Status};

const MAX_IN_TITLE: usize = 3;

pub(super) fn parse(step: Record, main: Field, files: &[String]) -> Parsed {
    let manager = || step.optional("manager", Field::text);
    let subresource = || step.optional("subresource", Field::text);
    let operation = match main.name {
        "apply" => {
            let (manager, subresource) = (manager()?, subresource()?);
            let objects = objects(
                step,
                main,
                if subresource.as_deref() == Some("status") { Status::Keep } else { Status::Drop },
            )?;
            if let Some(unnamed) = objects.iter().find(|manifest| manifest.object["metadata"]["name"].is_null()) {
                let error = InputError::at(&unnamed.location, "`apply` needs `metadata.name`");
                return Err(error.hint("use `create` for an object with `generateName`"));
            }
            let force = step.optional("force", Field::boolean)?.unwrap_or(manager.is_none());
            Operation::Apply { objects, manager, force, subresource }
        }
        "create" => Operation::Create { objects: objects(step, main, Status::Drop)?, subresource: subresource()? },
        "patch" => Operation::Patch {
            selector: Selector::parse_in_one_namespace(main)?,
            patch: patch(step)?,
            subresource: subresource()?,
            manager: manager()?,
        },
        _ => Operation::Delete {
            selector: Selector::parse_in_one_namespace(main)?,
            propagation: step
                .optional("propagation", |field| field.choice(&keys::PROPAGATIONS[..3]).map(str::to_owned))?,
            wait: step.optional("wait", Field::boolean)?.unwrap_or(true),
        },
    };
    let subject = match &operation {
        Operation::Patch { selector, .. } | Operation::Delete { selector, .. } => selector.to_string(),
        _ if !files.is_empty() => abridged(files),
        Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
            abridged(&Vec::from_iter(objects.iter().map(label)))
        }
    };
    if let (Some(answer), Some(_)) = (step.get("answer"), step.get("rejected")) {
        return Err(answer.error("`answer` is about a write that is accepted, so it does not go with `rejected`"));
    }
    let write = Write {
        answer: step.optional("answer", super::check::pattern)?,
        operation,
        rejected: step.optional("rejected", rejected)?,
        warns: step.optional("warns", text_pattern)?,
        user: step.optional("as", user)?,
    };
    Ok((Action::Write(write), subject))
}

fn objects(step: Record, main: Field, status: Status) -> Result<Vec<Manifest>, InputError> {
    if main.node.is_null() {
        return Err(main.expected("a file, an object or a list of them"));
    }
    let documents = main.node.items().unwrap_or(std::slice::from_ref(main.node));
    let objects = main.non_empty(yaml::manifests_in(documents, status)?)?;
    match step.get("rejected").or(step.get("warns")).or(step.get("answer")) {
        Some(outcome) if objects.len() > 1 => {
            let error = outcome.error(format!(
                "`{}` is ambiguous in a step that writes {} objects",
                outcome.name,
                objects.len()
            ));
            Err(error.hint("write the object that it is about in a step of its own"))
        }
        _ => Ok(objects),
    }
}

fn label(manifest: &Manifest) -> String {
    let metadata = &manifest.object["metadata"];
    let name = metadata["name"].as_str().or(metadata["generateName"].as_str());
    format!("{}/{}", manifest.object["kind"].as_str().unwrap_or_default(), name.unwrap_or_default())
}

fn abridged(names: &[String]) -> String {
    match names.split_at_checked(MAX_IN_TITLE) {
        Some((shown, others @ [_, ..])) => format!("{} and {} more", shown.join(", "), others.len()),
        _ => names.join(", "),
    }
}

fn patch(step: Record) -> Result<Patch, InputError> {
    match (step.get("merge"), step.get("json")) {
        (Some(merge), None) if merge.node.entries().is_some() || merge.node.is_pending() => {
            Ok(Patch::Merge(merge.node.to_json()))
        }
        (Some(merge), None) => Err(merge.expected("a map")),
        (None, Some(json)) => {
            json.non_empty(json.list()?)?.into_iter().map(json_operation).collect::<Result<_, _>>().map(Patch::Json)
        }
        _ => Err(step.field.error("`patch` needs exactly one of `merge` and `json`")),
    }
}

fn json_operation(field: Field) -> Result<Value, InputError> {
    let mut value = field.node.to_json();
    if field.node.is_pending() {
        return Ok(value);
    }
    let operation = field.record(keys::OPERATION)?;
    let name = operation.required("op")?.choice(keys::OPERATIONS)?;
    value["op"] = name.into();
    let operand = match name {
        "remove" => "path",
        "move" | "copy" => "from",
        _ => "value",
    };
    operation.get(operand).ok_or_else(|| field.error(format!("`op: {name}` needs `{operand}`")))?;
    for pointer in [Some(operation.required("path")?), operation.get("from")].into_iter().flatten() {
        if !pointer.node.is_pending()
            && !pointer.node.as_str().is_some_and(|text| text.is_empty() || text.starts_with('/'))
        {
            return Err(pointer.expected("a JSON pointer, such as `/spec/replicas`"));
        }
    }
    Ok(value)
}

fn rejected(field: Field) -> Result<Rejected, InputError> {
    let rejected = field.record(keys::REJECTION)?;
    Ok(Rejected {
        code: rejected.optional("code", |code| code.integer(400..=599))?,
        message: rejected.optional("message", text_pattern)?,
    })
}

fn user(field: Field) -> Result<User, InputError> {
    if field.node.written().is_some() {
        return Ok(User { name: field.text()?, groups: Vec::new() });
    }
    let user = field.record(keys::USER)?;
    Ok(User {
        name: user.required("user")?.text()?,
        groups: user.optional("groups", Field::texts)?.unwrap_or_default(),
    })
}
