//! Lowers one of Chainsaw's operations to a step for each object in its files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::config::Options;
use super::{OTHER_CLUSTERS, bind_known, bindings, constant, kubectl};
use crate::chainsaw::{Evaluator, Scope};
use crate::import::draft::Draft;
use crate::import::fields::{Fields, referenced_object};
use crate::import::files::{objects, refuse_url};
use crate::yaml::{Field, InputError, Location, Node};

const VERBS: &str =
    "apply assert command create delete describe error events get patch podLogs script sleep update wait";
const OF_PROGRAMS: &str = "bindings check env outputs skipLogOutput skipCommandOutput timeout workDir";

pub(super) struct Lowering<'a> {
    pub(super) draft: &'a mut Draft,
    pub(super) folder: &'a Path,
    pub(super) options: Options,
    /// The bindings whose values are known before the test runs.
    pub(super) known: Scope,
}

/// An operation as the scenario has it, but for its verb.
struct Lowered {
    body: Value,
    /// That of its object, if it comes from a file.
    location: Option<Location>,
}

impl Lowering<'_> {
    /// `what` is `test` or `step`.
    pub(super) fn begin(&mut self, what: &str, bindings: &[Value], location: &Location) {
        let mut start = if bindings.is_empty() { json!({}) } else { json!({"bindings": bindings}) };
        self.options.compiler.iter().for_each(|compiler| start["compiler"] = compiler.as_str().into());
        bind_known(bindings, &mut self.known);
        self.draft.push(&json!({"chainsaw": {what: start}}), location, None);
    }

    /// `when` is the name of its list, and `id` its place there.
    pub(super) fn operation(&mut self, field: Field, (when, id): (&str, usize)) -> Result<(), InputError> {
        let outer = Fields::of(field, &format!("description continueOnError compiler {VERBS}"), "proxy")?;
        let [main] = Vec::from_iter(VERBS.split(' ').filter_map(|verb| outer.get(verb)))[..] else {
            return Err(field.error("an operation has exactly one action"));
        };
        let own = Fields(main);
        let (verb, timeout, all) = match main.name {
            "apply" | "create" | "patch" | "update" => (main.name, "apply", self.change(main)?),
            "delete" => (main.name, "delete", self.delete(main)?),
            "assert" | "error" => (main.name, main.name, self.check(main)?),
            "sleep" => (
                main.name,
                "",
                vec![Fields::of(main, "duration", "")?.required("duration")?.text().map(Value::from)?.into()],
            ),
            "command" | "script" => ("command", "exec", vec![self.program(main)?.into()]),
            _ => ("command", "exec", vec![kubectl::command(main, when == "try")?.into()]),
        };
        let timeout = own.text("timeout")?.unwrap_or_else(|| self.options.timeout(timeout).to_owned());
        let compiler = outer.text("compiler")?.or(self.options.compiler.clone());
        for (Lowered { mut body, location }, resource_id) in all.into_iter().zip(1..) {
            if body.is_object() {
                compiler.iter().for_each(|compiler| body["compiler"] = compiler.as_str().into());
                if body.to_string().contains("$operation") {
                    let first = constant("operation", &json!({"id": id, "resourceId": resource_id}));
                    body["bindings"] = [first].into_iter().chain(bindings(own)?).collect();
                }
            }
            let mut step = json!({"chainsaw": {verb: body}});
            if !timeout.is_empty() {
                step["timeout"] = timeout.as_str().into();
            }
            if when != "try" {
                step["when"] = when.into();
            }
            self.draft.push(&step, location.as_ref().unwrap_or(field.location), Some(field.location));
        }
        Ok(())
    }

    fn change(&self, main: Field) -> Result<Vec<Lowered>, InputError> {
        let copied =
            format!("bindings dryRun expect outputs{}", if main.name == "patch" { " subresource" } else { "" });
        let fields = Fields::of(main, &format!("{copied} file resource template timeout"), OTHER_CLUSTERS)?;
        self.for_each_object(fields, fields.copy(&copied), fields.get("resource").map(|inline| inline.node.clone()))
    }

    fn check(&self, main: Field) -> Result<Vec<Lowered>, InputError> {
        let fields = Fields::of(main, "bindings file resource template timeout", OTHER_CLUSTERS)?;
        self.for_each_object(fields, fields.copy("bindings"), fields.get("resource").map(|inline| inline.node.clone()))
    }

    fn delete(&self, main: Field) -> Result<Vec<Lowered>, InputError> {
        let fields =
            Fields::of(main, "bindings expect deletionPropagationPolicy file ref template timeout", OTHER_CLUSTERS)?;
        let mut body = fields.copy("bindings expect");
        let policy = fields.text("deletionPropagationPolicy")?.or(self.options.propagation.clone());
        policy.into_iter().for_each(|policy| body["deletionPropagationPolicy"] = policy.into());
        let object = fields.get("ref").map(referenced_object).transpose()?;
        self.for_each_object(fields, body, object.map(|object| Node::from_json(&object, main.location)))
    }

    fn for_each_object(
        &self,
        fields: Fields,
        mut body: Value,
        inline: Option<Node>,
    ) -> Result<Vec<Lowered>, InputError> {
        if fields.flag("template")?.or(self.options.template) == Some(false) {
            body["template"] = false.into();
        }
        let with = |object: &Node, location| {
            let mut body = body.clone();
            body["resource"] = object.to_json();
            Lowered { body, location }
        };
        match (fields.get("file"), inline) {
            (None, Some(object)) => Ok(vec![with(&object, None)]),
            (Some(file), None) => {
                let found = objects(&self.files(file, &bindings(fields)?)?)?;
                file.non_empty(found.iter().map(|object| with(object, Some(object.location.clone()))).collect())
            }
            _ => Err(fields.0.error(format!("`{}` takes a file, or an object in its place", fields.0.name))),
        }
    }

    fn files(&self, file: Field, bindings: &[Value]) -> Result<Vec<PathBuf>, InputError> {
        let (mut known, evaluator) = (self.known.clone(), Evaluator::new(Default::default()));
        bind_known(bindings, &mut known);
        let name = evaluator
            .compile_all(&file.node.to_json(), false)
            .and_then(|_| evaluator.text(&file.any_text().unwrap_or_default(), &known));
        let name = name.map_err(|why| {
            file.error(format!("a file's name that is not known before the test runs is not supported: {why}"))
        })?;
        refuse_url(file, &name)?;
        let pattern = Path::new(&glob::Pattern::escape(&self.folder.to_string_lossy())).join(&name);
        let found = glob::glob(&pattern.to_string_lossy()).map_err(|error| file.wrap(error))?;
        let found = found.collect::<Result<Vec<_>, _>>().map_err(|error| file.wrap(error))?;
        if found.is_empty() { Err(file.error(format!("there is no file `{name}`"))) } else { Ok(found) }
    }

    fn program(&self, main: Field) -> Result<Value, InputError> {
        let own = if main.name == "script" { "content shell shellArgs" } else { "entrypoint args" };
        let fields = Fields::of(main, &format!("{OF_PROGRAMS} {own}"), OTHER_CLUSTERS)?;
        let texts = |name| fields.list(name)?.into_iter().map(Field::any_text).collect::<Result<Vec<_>, _>>();
        let mut body = fields.copy("bindings check env outputs");
        body["workDir"] = self.folder.join(fields.text("workDir")?.unwrap_or_default()).to_string_lossy().into();
        if main.name == "script" {
            let arguments = Some(texts("shellArgs")?).filter(|all| !all.is_empty()).unwrap_or(vec!["-c".to_owned()]);
            body["entrypoint"] = fields.text("shell")?.unwrap_or("sh".to_owned()).into();
            body["args"] = arguments.iter().map(|argument| argument.replace('$', "$$")).collect();
            body["content"] = fields.required("content")?.any_text()?.into();
        } else {
            (body["entrypoint"], body["args"]) = (fields.required("entrypoint")?.text()?.into(), texts("args")?.into());
        }
        Ok(body)
    }
}

impl From<Value> for Lowered {
    fn from(body: Value) -> Self {
        Self { body, location: None }
    }
}
