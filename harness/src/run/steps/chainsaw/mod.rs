//! `chainsaw`: an operation of a test that was written for Chainsaw or kuttl.

mod change;
mod check;
mod program;

use serde_json::{Value, json};

use super::write::Writer;
use crate::api::{Call, Object};
use crate::chainsaw::{Binding, Change, Compiler, Evaluator, ExpressionError, Lookup, Scope, Start, Task, Verb};
use crate::ledger::Budget;
use crate::run::Failure;
use crate::run::query::Query;
use crate::run::reader::Reader;

#[derive(Clone)]
pub(in crate::run) struct State {
    /// Where objects go that name no namespace.
    namespace: String,
    test: Scope,
    step: Scope,
    /// The checks of kuttl's that have passed in this step.
    passed: Vec<check::Passed>,
    pub(in crate::run) steps_begun: usize,
    /// The end of what the last program wrote.
    pub(in crate::run) printed: String,
}

impl State {
    pub(in crate::run) fn new(namespace: String) -> Self {
        Self {
            namespace,
            test: Scope::new(),
            step: Scope::new(),
            passed: Vec::new(),
            steps_begun: 0,
            printed: String::new(),
        }
    }

    /// All that an operation's expressions can name, with its own bindings.
    async fn scope(&self, reader: &Reader, compiler: Compiler, own: &[Binding]) -> Result<Scope, Failure> {
        let given = json!({"namespace": self.namespace, "client": null, "config": null, "values": {}, "step": {"id": self.steps_begun}});
        let given = given.as_object().into_iter().flatten();
        let mut scope =
            Scope::from_iter(given.chain(&self.test).chain(&self.step).map(|(a, b)| (a.clone(), b.clone())));
        scope.extend(evaluate(reader, compiler, |evaluator| evaluator.bind(own, &Value::Null, &scope)).await?);
        Ok(scope)
    }

    /// The objects that have the name of this one, or else its labels.
    async fn query(&self, reader: &Reader, object: &Value) -> Result<Query, Failure> {
        let resource = reader.api().resource_of(object).await?;
        let namespace = resource.namespaced.then(|| self.namespace_of(object).to_owned());
        let name = Some(object.name().to_owned()).filter(|name| !name.is_empty());
        let labels = object["metadata"]["labels"].as_object().filter(|labels| name.is_none() && !labels.is_empty());
        let pairs =
            labels.and_then(|all| all.iter().map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect());
        let query = reader.followed(resource, namespace).await?;
        Ok(Query { name, labels: pairs.map(|pairs: Vec<_>| pairs.join(",")), ..query })
    }

    fn namespace_of<'a>(&'a self, object: &'a Value) -> &'a str {
        object.namespace().filter(|namespace| !namespace.is_empty()).unwrap_or(&self.namespace)
    }
}

pub(in crate::run) async fn run(
    writer: &mut Writer<'_>,
    state: &mut State,
    task: &Task,
    budget: &mut Budget,
) -> Result<(), Failure> {
    if task.check().is_none() && !matches!(task, Task::Step(_)) {
        // It may change what they saw.
        state.passed.clear();
    }
    match task {
        Task::Test(start) => {
            enter_namespace(writer, state, start, budget).await?;
            state.test = state.scope(writer.reader, start.compiler, &start.bindings).await?;
            state.test.remove("step");
        }
        Task::Step(start) => {
            check::all_at_once(writer.reader, &std::mem::take(&mut state.passed), budget).await?;
            (state.step, state.steps_begun) = (Scope::new(), state.steps_begun + 1);
            state.step = state.scope(writer.reader, start.compiler, &start.bindings).await?;
        }
        Task::Assert(check) => check::run(writer.reader, state, (check, true), budget).await?,
        Task::Error(check) => check::run(writer.reader, state, (check, false), budget).await?,
        Task::Command(program) => program::run(writer.reader, state, program, budget).await?,
        Task::Sleep(length) => tokio::time::sleep(humantime::parse_duration(length).map_err(Failure::step)?).await,
        Task::Apply(_) | Task::Create(_) | Task::Patch(_) | Task::Update(_) | Task::Delete(_) => {
            if let Some(change) = task.change() {
                change::run(writer, state, change, budget).await?;
            }
        }
    }
    Ok(())
}

async fn enter_namespace(
    writer: &mut Writer<'_>,
    state: &mut State,
    start: &Start,
    budget: &mut Budget,
) -> Result<(), Failure> {
    let Some(template) = &start.namespace else { return Ok(()) };
    let scope = state.scope(writer.reader, start.compiler, &[]).await?;
    let mut resource = evaluate(writer.reader, start.compiler, |one| one.fill(template, &Value::Null, &scope)).await?;
    if !resource.name().is_empty() {
        resource.name().clone_into(&mut state.namespace);
    }
    let metadata = resource["metadata"].take();
    resource = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": if metadata.is_object() { metadata } else { json!({}) }});
    resource["metadata"]["name"] = state.namespace.as_str().into();
    let is_own = state.namespace == writer.reader.namespaces.own();
    writer.reader.api().await_ready().await?;
    let path = writer.reader.api().path_of(&resource).await?;
    if is_own || writer.reader.api().call_if_found(Call::get(path)).await?.is_none() {
        let change = Change { resource, template: Some(false), ..Change::default() };
        change::run(writer, state, (Verb::Apply, &change), budget).await?;
    }
    Ok(())
}

/// Does the work again until it asks the cluster nothing new.
async fn evaluate<T>(
    reader: &Reader,
    compiler: Compiler,
    work: impl Fn(&Evaluator) -> Result<T, ExpressionError>,
) -> Result<T, Failure> {
    let evaluator = Evaluator::new(compiler);
    loop {
        let (outcome, questions) = (work(&evaluator).map_err(Failure::check), evaluator.open_questions());
        if questions.is_empty() {
            return outcome;
        }
        for lookup in questions {
            let answer = look_up(reader, &lookup).await?;
            evaluator.answer(lookup, answer);
        }
    }
}

async fn look_up(reader: &Reader, lookup: &Lookup) -> Result<Value, Failure> {
    Ok(match lookup {
        Lookup::Version => reader.api().call(Call::get("/version")).await?,
        Lookup::Resource { api_version, kind } => {
            reader.api().discover().await?.typed(api_version, kind).is_ok().into()
        }
        Lookup::Objects { api_version, kind, namespace, name } => {
            let resource = reader.api().resource_of(&json!({"apiVersion": api_version, "kind": kind})).await?;
            let namespace = namespace.clone().filter(|_| resource.namespaced);
            let query = Query { name: name.clone(), has_defaults: true, ..reader.followed(resource, namespace).await? };
            let mut objects = query.read(reader.api()).await?.0;
            if name.is_some() { objects.pop().into() } else { json!({"items": objects}) }
        }
    })
}
