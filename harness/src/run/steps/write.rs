//! What all writing steps share: the gate, the user, and the verdict on the server's answer.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{delete, patch, store};
use crate::api::{Call, Key, Object, Reply, Resource};
use crate::ledger::Budget;
use crate::run::journal::Journal;
use crate::run::query::Query;
use crate::run::reader::{Check, Expectation, Reader};
use crate::run::source::Source;
use crate::run::{Cause, Failure};
use crate::scenario::{Operation, Rejected, Write};

/// The object that a write is about.
pub(super) struct Subject {
    pub(super) resource: Arc<Resource>,
    /// The name is empty if the server is to choose it.
    pub(super) key: Key,
    /// `Kind/name`, for messages.
    pub(super) title: String,
    /// The write is posted to a subresource, so its answer is no version of the object.
    pub(super) is_indirect: bool,
}

impl Subject {
    pub(super) fn new(resource: &Arc<Resource>, namespace: Option<&str>, name: &str) -> Self {
        let key =
            Key { resource: resource.id(), namespace: namespace.unwrap_or_default().to_owned(), name: name.to_owned() };
        Self { resource: Arc::clone(resource), key, title: format!("{}/{name}", resource.kind), is_indirect: false }
    }

    pub(super) fn path(&self, subresource: Option<&str>) -> Result<String, Failure> {
        let path = self.resource.path(Some(&self.key.namespace), Some(&self.key.name));
        match subresource {
            None => Ok(path),
            Some(name) if self.resource.has_subresource(name) => Ok(format!("{path}/{name}")),
            Some(name) => Err(Failure::step(format!("{} has no `{name}` subresource", self.resource.kind))),
        }
    }

    /// The server takes a status only through the subresource, and says nothing when it drops one.
    pub(super) fn refuse_discarded_status(&self, has_status: bool, subresource: Option<&str>) -> Result<(), Failure> {
        if has_status && matches!(subresource, None | Some("scale")) && self.resource.has_subresource("status") {
            let fix = "write it in a step of its own with `subresource: status`";
            return Err(Failure::step(format!("the server would discard the `status` of {}; {fix}", self.title)));
        }
        Ok(())
    }
}

pub(in crate::run) struct Writer<'a> {
    pub(in crate::run) reader: &'a mut Reader,
    pub(in crate::run) journal: &'a mut Journal,
}

pub(in crate::run) async fn run(writer: &mut Writer<'_>, write: &Write, budget: &mut Budget) -> Result<(), Failure> {
    if write.user.is_some() {
        writer.reader.rig.api.await_ready().await?;
    }
    // A webhook that answers from a cache must have seen the writes before this one.
    if write.rejected.is_some() || write.warns.is_some() || write.answer.is_some() {
        writer.reader.settle_after_writes(budget).await?;
    }
    match &write.operation {
        Operation::Apply { objects, .. } | Operation::Create { objects, .. } => {
            store::store(writer, write, objects, budget).await
        }
        Operation::Patch { selector, patch, subresource, manager } => {
            patch::patch(writer, write, selector, patch, (subresource.as_deref(), manager.as_deref()), budget).await
        }
        Operation::Delete { selector, propagation, wait } => {
            delete::delete(writer, write, selector, (propagation.as_deref(), *wait), budget).await
        }
    }
}

impl Writer<'_> {
    /// Gives the object the subject's namespace, and leads its webhooks to the controller.
    pub(super) fn prepare(&self, subject: &Subject, object: &mut Value) -> Result<(), Failure> {
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.remove("namespace");
            if subject.resource.namespaced {
                metadata.insert("namespace".to_owned(), subject.key.namespace.as_str().into());
            }
        }
        let wired = self.reader.rig.installer.wire(object);
        wired.map(drop).map_err(|cause| Failure::step(format!("{}: {cause}", subject.title)))
    }

    /// Writes to each object that the query selects, and gives the accepted writes with their answers.
    ///
    /// A named object is tried at once. Otherwise, or if it is not there, the controller may yet make
    /// it: the step waits for a settled moment at which the selection is `ready`.
    pub(super) async fn write_selected(
        &mut self,
        write: &Write,
        query: &Query,
        budget: &mut Budget,
        ready: impl Check,
        attempt: impl Fn(&str) -> Result<(Subject, Call), Failure> + Sync,
    ) -> Result<Vec<(Subject, Value)>, Failure> {
        let mut replies = Vec::new();
        if let Some(name) = query.sole_name() {
            let (subject, call) = attempt(name)?;
            let reply = self.send(write, &subject, call).await?;
            if reply.code != 404 || write.rejected.as_ref().is_some_and(|rejected| rejected.code == Some(404)) {
                replies.push((subject, reply));
            }
        }
        if replies.is_empty() {
            for object in
                self.reader.wait_for(&Source::Cluster(query.clone()), Expectation::default(), budget, ready).await?
            {
                let (subject, call) = attempt(object.name())?;
                let reply = self.send(write, &subject, call).await?;
                // Deleting one of a collection may take others with it.
                if reply.code != 404 || replies.is_empty() {
                    replies.push((subject, reply));
                }
            }
        }
        replies.iter().try_for_each(|(subject, reply)| judge(write, subject, reply))?;
        Ok(replies
            .into_iter()
            .filter(|(_, reply)| reply.accepted())
            .map(|(subject, reply)| (subject, reply.body))
            .collect())
    }

    /// Sends a write when it is this scenario's turn, and records it if it is accepted.
    pub(super) async fn send(&mut self, write: &Write, subject: &Subject, mut call: Call) -> Result<Reply, Failure> {
        if let Some(user) = &write.user {
            call = user.groups.iter().fold(call.header("impersonate-user", &user.name), |call, group| {
                call.header("impersonate-group", group)
            });
        }
        if let Some(answer) = write.answer.as_ref().filter(|answer| answer.can_match_missing() && !subject.is_indirect)
        {
            self.reader.check_paths(&subject.resource, &answer.paths()).await?;
        }
        let reply = if subject.resource.is_review() {
            self.reader.api().await_ready().await?;
            self.reader.api().send(call).await?
        } else {
            self.reader.settle_before_update(&subject.key, &mut Budget::new(self.journal.patience)).await?;
            self.store(matches!(write.operation, Operation::Delete { .. }), subject, call).await?
        };
        if let ("TokenRequest", Some(token)) = (reply.body.kind(), reply.body["status"].get("token")) {
            self.reader.rig.ledger.learn_secret_fields(&json!({"stringData": {"token": token}}));
        }
        self.journal.answer = reply.body.clone();
        Ok(reply)
    }

    pub(super) async fn store(&mut self, deletes: bool, subject: &Subject, call: Call) -> Result<Reply, Failure> {
        let resource = &subject.resource;
        self.reader.rig.ledger.follow(resource).await?;
        let before = self.journal.before_write(self.reader, resource, &subject.key, deletes).await?;
        let (writing, reply) = self.reader.scope.write(&subject.key.resource, self.reader.api().send(call)).await;
        let (reply, is_aggregated) = (reply?, self.reader.rig.installer.is_aggregated(resource));
        if is_aggregated {
            self.reader.scope.served();
        }
        if !reply.accepted() {
            return Ok(reply);
        }
        let key =
            if subject.key.name.is_empty() { Key::of(&subject.key.resource, &reply.body) } else { subject.key.clone() };
        let (stored, deleted_uid) = if subject.is_indirect {
            let known = self.reader.scope.objects().get(&key).map(|object| object.uid().to_owned());
            let now = self.reader.api().call_if_found(Call::get(subject.path(None)?)).await?;
            (now.clone().unwrap_or_default(), known.filter(|_| now.is_none()))
        } else {
            (reply.body.clone(), deletes.then(|| reply.body.deleted_uid().to_owned()))
        };
        self.reader.scope.wrote(&key, &stored, deleted_uid.as_deref());
        drop(writing);
        self.reader.wrote((!is_aggregated).then(|| stored.revision()));
        self.journal.after_write(self.reader, resource, &key, before, deleted_uid.is_none().then_some(&stored)).await?;
        self.reader.just_stored.extend(deleted_uid.is_none().then(|| key.clone()));
        self.journal.written.push(key);
        Ok(reply)
    }
}

/// The failure of a step that wanted the write to be accepted.
pub(super) fn refusal(Subject { title, .. }: &Subject, reply: &Reply) -> Option<Failure> {
    let message = (!reply.accepted()).then(|| reply.message())?;
    Some(if message.contains("failed calling webhook") {
        Failure::new(Cause::Webhook, format!("a webhook call failed, so no webhook judged {title}: {message}"))
    } else {
        Failure {
            is_refusal: !message.contains(crate::tap::FAILED_CALL),
            ..Failure::check(format!("{title} was refused with {}: {}", reply.code, gist(&message)))
        }
    })
}

/// Compares the server's answer with what the step expects of it.
pub(super) fn judge(write: &Write, subject: &Subject, reply: &Reply) -> Result<(), Failure> {
    let (title, code, message) = (&subject.title, reply.code, || reply.message());
    if let Some(refusal) = refusal(subject, reply).filter(|one| write.rejected.is_none() || one.cause == Cause::Webhook)
    {
        return Err(refusal);
    }
    match &write.rejected {
        None => {}
        Some(_) if reply.accepted() => {
            return Err(Failure::check(format!("{title} was accepted, but should have been rejected")));
        }
        Some(rejected) => judge_rejection(rejected, title, code, &message())?,
    }
    if let Some(mismatches) =
        write.answer.as_ref().map(|wanted| wanted.mismatches(&reply.body)).filter(|all| !all.is_empty())
    {
        return Err(Failure::check(format!("the answer about {title} does not match")).with(mismatches));
    }
    match &write.warns {
        Some(wanted) if !reply.warnings.iter().any(|warning| wanted.matches(warning)) => {
            let drawn = if reply.warnings.is_empty() {
                "none".to_owned()
            } else {
                Value::from(reply.warnings.clone()).to_string()
            };
            Err(Failure::check(format!("{title} should have caused a warning that is {wanted}, but caused {drawn}")))
        }
        _ => Ok(()),
    }
}

/// How the server words a fault in the request itself, which no validation or webhook has looked at.
const SLIPS: [&str; 5] = [
    "unknown field",
    "not declared in schema",
    "cannot be handled as",
    "strict decoding error",
    "error in our request",
];

fn judge_rejection(rejected: &Rejected, title: &str, code: u16, message: &str) -> Result<(), Failure> {
    let wrong = |expected: String| {
        Err(Failure::check(format!(
            "{title} was rejected, but {expected}; the server answered {code}: {}",
            gist(message)
        )))
    };
    // Such a message can quote the whole object, so it counts only if the step asks for it in its own words.
    let names_a_slip = |text: &str| SLIPS.iter().any(|slip| text.contains(slip));
    let is_slip = names_a_slip(message) && !message.contains("denied the request");
    let asked = rejected.message.as_ref().is_some_and(|wanted| names_a_slip(&wanted.to_string()));
    let unspecific = rejected.code.is_none() && rejected.message.is_none();
    match (rejected.code, &rejected.message) {
        (Some(wanted), _) if wanted != code => wrong(format!("not with code {wanted}")),
        _ if (is_slip && !asked) || (unspecific && (code == 404 || code >= 500)) => {
            wrong("for what looks like a mistake in the step; if it is meant, give it as the `message`".to_owned())
        }
        (_, Some(wanted)) if !wanted.matches(message) => wrong(format!("its message is not {wanted}")),
        _ => Ok(()),
    }
}

/// The server's message without the copy of the object that comes before a decoding error.
fn gist(message: &str) -> &str {
    message.rfind("strict decoding error").map_or(message, |start| &message[start..])
}
