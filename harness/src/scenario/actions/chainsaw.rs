//! `chainsaw`.

use super::Parsed;
use crate::api::Object;
use crate::chainsaw::{Operation, Task, When};
use crate::scenario::{Action, keys};
use crate::yaml::{Field, Node, Record};

pub(super) fn parse(step: Record) -> Parsed {
    let main = step.required("chainsaw")?;
    let mut task: Task = serde_json::from_value(main.node.to_json()).map_err(|error| main.wrap(error))?;
    let reads_cluster = task.compile().map_err(|error| main.wrap(error))?;
    match &mut task {
        Task::Command(program) if program.entrypoint.is_empty() => return Err(main.error("it needs an `entrypoint`")),
        Task::Command(program) => program.work_dir = main.location.folder().join(&program.work_dir),
        Task::Sleep(length) => drop(Field::new("sleep", &Node::string(length.clone(), main.location)).duration()?),
        Task::Assert(check) | Task::Error(check) if check.resource.as_object().is_none_or(|tree| tree.is_empty()) => {
            return Err(main.error("it needs a `resource` that is not empty"));
        }
        task if task
            .change()
            .is_some_and(|(_, one)| one.resource.kind().is_empty() || one.resource.api_version().is_empty()) =>
        {
            return Err(main.error("it needs a `resource` with `apiVersion` and `kind`"));
        }
        _ => {}
    }
    let when = match step.optional("when", |when| when.choice(keys::WHEN))? {
        Some("catch") => When::Catch,
        Some("finally") => When::Finally,
        Some("cleanup") => When::Cleanup,
        _ => When::Try,
    };
    let subject = format!("{} {}", main.named()?.first().map_or("", |verb| verb.name), task.subject());
    Ok((Action::Chainsaw(Operation { task, when, reads_cluster }.into()), subject))
}
