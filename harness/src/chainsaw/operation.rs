//! One of Chainsaw's operations, on one object that is written in place.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::{Dialect, Evaluator, ExpressionError};
use crate::api::Object;

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) task: Task,
    pub(crate) when: When,
    /// One of its expressions looks up objects or resources.
    pub(crate) reads_cluster: bool,
}

/// The list of Chainsaw's step that an operation is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum When {
    #[default]
    Try,
    Catch,
    Finally,
    Cleanup,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Task {
    /// Its bindings last until the end.
    Test(Start),
    /// Its bindings, and the outputs of operations, last until the next one.
    Step(Start),
    Apply(Change),
    Create(Change),
    Patch(Change),
    Update(Change),
    Delete(Change),
    Assert(Check),
    Error(Check),
    Command(Program),
    Sleep(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Apply,
    Create,
    Patch,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Compiler {
    #[default]
    Jp,
    Cel,
}

/// Also an output, and a variable of a program.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Binding {
    pub(crate) name: String,
    pub(crate) value: Value,
    pub(crate) compiler: Option<Compiler>,
    #[serde(rename = "match")]
    pub(crate) condition: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Start {
    pub(crate) compiler: Compiler,
    pub(crate) bindings: Vec<Binding>,
    /// A template for the Namespace that the test works in.
    pub(crate) namespace: Option<Value>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expectation {
    #[serde(rename = "match")]
    pub(crate) condition: Option<Value>,
    pub(crate) check: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Change {
    pub(crate) compiler: Compiler,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) resource: Value,
    pub(crate) template: Option<bool>,
    pub(crate) dialect: Dialect,
    pub(crate) expect: Vec<Expectation>,
    pub(crate) outputs: Vec<Binding>,
    pub(crate) dry_run: bool,
    pub(crate) subresource: Option<String>,
    pub(crate) deletion_propagation_policy: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Check {
    pub(crate) compiler: Compiler,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) resource: Value,
    pub(crate) template: Option<bool>,
    pub(crate) dialect: Dialect,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Program {
    pub(crate) compiler: Compiler,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) entrypoint: String,
    /// `$NAME` in them stands for a variable.
    pub(crate) args: Vec<String>,
    /// The last argument, as it is.
    pub(crate) content: Option<String>,
    pub(crate) env: Vec<Binding>,
    pub(crate) work_dir: PathBuf,
    pub(crate) check: Option<Value>,
    pub(crate) outputs: Vec<Binding>,
    /// It is run again until it passes.
    pub(crate) retry: bool,
}

impl Operation {
    /// Whether it runs a program that could disturb another test, or let one decide its verdict.
    /// Suites give every test a `catch` that only shows objects and logs, once the test has failed.
    pub(crate) fn needs_cluster_to_itself(&self) -> bool {
        let Task::Command(program) = &self.task else { return false };
        let only_reads = program.entrypoint == "kubectl"
            && program.args.first().is_some_and(|verb| matches!(&**verb, "get" | "describe" | "logs"));
        !(only_reads && self.when == When::Catch)
    }
}

impl Change {
    pub(crate) fn is_templated(&self) -> bool {
        self.dialect == Dialect::Chainsaw && self.template != Some(false)
    }
}

impl Check {
    /// Whether it is about objects of the cluster, and not about bindings alone.
    pub(crate) fn has_kind(&self) -> bool {
        !self.resource.api_version().is_empty() && !self.resource.kind().is_empty()
    }
}

impl Task {
    pub(crate) fn change(&self) -> Option<(Verb, &Change)> {
        Some(match self {
            Self::Apply(change) => (Verb::Apply, change),
            Self::Create(change) => (Verb::Create, change),
            Self::Patch(change) => (Verb::Patch, change),
            Self::Update(change) => (Verb::Update, change),
            Self::Delete(change) => (Verb::Delete, change),
            _ => return None,
        })
    }

    pub(crate) fn check(&self) -> Option<&Check> {
        if let Self::Assert(check) | Self::Error(check) = self { Some(check) } else { None }
    }

    /// The object that it writes or checks.
    pub(crate) fn resource(&self) -> Option<&Value> {
        let checked = self.check().filter(|check| check.has_kind()).map(|check| &check.resource);
        self.change().map(|(_, change)| &change.resource).or(checked)
    }

    /// What it is about, for a step's title.
    pub(crate) fn subject(&self) -> String {
        match self {
            Self::Command(Program { content: Some(script), .. }) => {
                format!("{:.60}", script.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            Self::Command(program) => format!("{:.60}", format!("{} {}", program.entrypoint, program.args.join(" "))),
            Self::Sleep(length) => length.clone(),
            _ => self.resource().map(|object| object.title().trim_end_matches('/').to_owned()).unwrap_or_default(),
        }
    }

    /// Fails on an expression that could never be evaluated. Tells whether one reads the cluster.
    pub(crate) fn compile(&self) -> Result<bool, ExpressionError> {
        let (mut bindings, mut templates, mut trees) = (Vec::new(), Vec::new(), Vec::new());
        let compiler = match self {
            Self::Test(start) | Self::Step(start) => {
                bindings.extend(&start.bindings);
                templates.extend(&start.namespace);
                start.compiler
            }
            Self::Assert(check) | Self::Error(check) => {
                bindings.extend(&check.bindings);
                trees.extend(Some(&check.resource).filter(|_| check.dialect == Dialect::Chainsaw));
                check.compiler
            }
            Self::Command(program) => {
                bindings.extend(program.bindings.iter().chain(&program.env).chain(&program.outputs));
                trees.extend(&program.check);
                program.compiler
            }
            Self::Apply(one) | Self::Create(one) | Self::Patch(one) | Self::Update(one) | Self::Delete(one) => {
                bindings.extend(one.bindings.iter().chain(&one.outputs));
                templates.extend(Some(&one.resource).filter(|_| one.is_templated()));
                trees.extend(one.expect.iter().flat_map(|expect| expect.condition.iter().chain([&expect.check])));
                one.compiler
            }
            Self::Sleep(_) => return Ok(false),
        };
        let (evaluator, mut reads) = (Evaluator::new(compiler), false);
        for binding in bindings {
            let own = Evaluator::new(binding.compiler.unwrap_or(compiler));
            reads |= own.compile_all(&binding.value, false)? | own.compile_all(&binding.name.as_str().into(), false)?;
            trees.extend(&binding.condition);
        }
        for (value, is_tree) in
            templates.into_iter().map(|one| (one, false)).chain(trees.into_iter().map(|one| (one, true)))
        {
            reads |= evaluator.compile_all(value, is_tree)?;
        }
        Ok(reads)
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("kubectl, args: [describe, pods]", ", when: catch", false)]
    #[case("kubectl, args: [describe, pods]", "", true)]
    #[case("kubectl, args: [get, pods]", ", when: finally", true)]
    #[case("kubectl, args: [delete, nodes]", ", when: catch", true)]
    #[case("./collect, args: [get]", ", when: catch", true)]
    fn only_a_look_after_a_failure_can_share_the_cluster(#[case] line: &str, #[case] when: &str, #[case] serial: bool) {
        let text = format!("steps: [{{chainsaw: {{command: {{entrypoint: {line}}}}}{when}}}]");
        assert_eq!(crate::scenario::load_text("a.yaml".as_ref(), "a", text).unwrap()[0].serial, serial);
    }
}
