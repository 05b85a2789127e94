//! Chainsaw's `assert` and `error`, at a moment when the controller has settled.

use serde_json::{Value, json};

use super::{State, evaluate};
use crate::api::Object;
use crate::chainsaw::{Check, Dialect, Evaluator, ExpressionError, Scope};
use crate::ledger::Budget;
use crate::matcher::{Mismatch, is_secret};
use crate::run::Failure;
use crate::run::query::Query;
use crate::run::reader::Reader;
use crate::run::source::Source;

/// One of kuttl's checks, which has no expressions.
#[derive(Clone)]
pub(super) struct Passed {
    query: Query,
    tree: Value,
    is_wanted: bool,
}

impl Passed {
    fn judge(&self, objects: &[Value]) -> Result<(), Failure> {
        let evaluator = Evaluator::new(Default::default());
        let outcomes = objects.iter().map(|one| evaluator.mismatches(Dialect::Kuttl, &self.tree, one, &Scope::new()));
        verdict(&self.query.to_string(), self.is_wanted, objects, outcomes.collect())
    }
}

/// For kuttl, it is not enough that the checks of a step hold one after the other.
pub(super) async fn all_at_once(reader: &mut Reader, passed: &[Passed], budget: &mut Budget) -> Result<(), Failure> {
    if passed.len() < 2 {
        return Ok(());
    }
    let sources = Vec::from_iter(passed.iter().map(|one| Source::Cluster(one.query.clone())));
    loop {
        let (read, mut mark) = reader.read_settled(&sources, budget).await?;
        let Err(mut miss) = passed.iter().zip(&read).try_for_each(|(one, objects)| one.judge(objects)) else {
            return Ok(());
        };
        if !reader.next_chance(false, &mut mark, budget).await {
            miss.message.insert_str(0, "the step's checks never held at the same time: ");
            return Err(miss.after(budget.total));
        }
    }
}

/// `is_wanted` is false for an `error`.
pub(super) async fn run(
    reader: &mut Reader,
    state: &mut State,
    (check, is_wanted): (&Check, bool),
    budget: &mut Budget,
) -> Result<(), Failure> {
    let (scope, anchor) = (state.scope(reader, check.compiler, &check.bindings).await?, reader.anchor());
    let tree = evaluate(reader, check.compiler, |evaluator| with_identity(evaluator, check, &scope)).await?;
    let mut sources = Vec::new();
    if check.has_kind() {
        reader.api().await_ready().await?;
        sources.push(Source::Cluster(Query { has_defaults: true, ..state.query(reader, &tree).await? }));
    }
    let subject = sources.first().map_or("the expression".to_owned(), Source::to_string);
    let judged = async |reader: &Reader, objects: &[Value]| {
        let each = |evaluator: &Evaluator| {
            Ok(Vec::from_iter(objects.iter().map(|one| evaluator.mismatches(check.dialect, &tree, one, &scope))))
        };
        verdict(&subject, is_wanted, objects, evaluate(reader, check.compiler, each).await?)
    };
    let mut miss = loop {
        let (mut read, mut mark) = reader.read_settled(&sources, budget).await?;
        let Err(miss) = judged(reader, &read.pop().unwrap_or(vec![Value::Null])).await else {
            let query = sources.first().and_then(Source::query).filter(|_| check.dialect == Dialect::Kuttl);
            state.passed.extend(query.map(|query| Passed { query: query.clone(), tree: tree.clone(), is_wanted }));
            return Ok(());
        };
        let can_change = check.has_kind() || tree.to_string().contains("x_k8s_");
        if !can_change {
            return Err(miss);
        } else if !reader.next_chance(false, &mut mark, budget).await {
            break miss.after(budget.total);
        }
    };
    if let Some(query) = sources.first().and_then(Source::query)
        && let Ok((earlier, _)) = query.read_at(reader.api(), anchor).await
        && judged(reader, &earlier).await.is_ok()
    {
        let tool = if check.dialect == Dialect::Kuttl { "kuttl" } else { "Chainsaw" };
        miss.message += &format!("\nit held before the controller had its turn, so {tool} may pass it");
    }
    Err(miss)
}

/// The tree with the expressions filled in that say which objects it is about.
fn with_identity(evaluator: &Evaluator, check: &Check, scope: &Scope) -> Result<Value, ExpressionError> {
    let mut tree = check.resource.clone();
    if !check.has_kind() || check.dialect == Dialect::Kuttl || check.template == Some(false) {
        return Ok(tree);
    }
    let labels = tree["metadata"]["labels"].as_object().into_iter().flat_map(|labels| labels.keys());
    let labels =
        Vec::from_iter(labels.map(|key| format!("/metadata/labels/{}", key.replace('~', "~0").replace('/', "~1"))));
    for place in ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"]
        .into_iter()
        .chain(labels.iter().map(|one| &**one))
    {
        if let Some(text) = tree.pointer_mut(place).filter(|value| value.is_string()) {
            *text = evaluator.fill(text, text, scope)?;
        }
    }
    // An empty namespace is the test's.
    if tree["metadata"]["namespace"] == json!("") {
        tree["metadata"].as_object_mut().into_iter().for_each(|metadata| drop(metadata.remove("namespace")));
    }
    Ok(tree)
}

type Outcome = Result<Vec<Mismatch>, ExpressionError>;

fn verdict(subject: &str, is_wanted: bool, objects: &[Value], outcomes: Vec<Outcome>) -> Result<(), Failure> {
    let matching = objects.iter().zip(&outcomes).find(|(_, outcome)| outcome.as_ref().is_ok_and(Vec::is_empty));
    let closest = objects.iter().zip(&outcomes).min_by_key(|(_, outcome)| outcome.as_ref().map_or(0, Vec::len));
    match (matching, closest) {
        (Some(_), _) if is_wanted => Ok(()),
        (Some((Value::Null, _)), _) => Err(Failure::check(format!("{subject} matches, and should not"))),
        (Some((object, _)), _) => Err(Failure::check(format!("{} matches, and should not", object.title()))),
        (None, Some((_, Err(error)))) => Err(Failure::check(format!("{subject}: {error}"))),
        (None, _) if !is_wanted => Ok(()),
        (None, None) => Err(Failure::check(format!("{subject}: found none"))),
        (None, Some((object, Ok(mismatches)))) => {
            let hidden =
                |one: &Mismatch| Mismatch { expected: "[secret]".into(), seen: "something else".into(), ..one.clone() };
            let shown = |one: &Mismatch| {
                if is_secret(object) && !one.path.starts_with("metadata") { hidden(one) } else { one.clone() }
            };
            let what = match objects.len() {
                1 => format!("{subject} does not match"),
                count => format!("{subject}: none of {count} matches; the closest is {}", object.name()),
            };
            Err(Failure::check(what).with(mismatches.iter().map(shown).collect()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("", false, true)]
    #[case("match", true, false)]
    #[case("differ", false, true)]
    #[case("differ match", true, false)]
    #[case("differ error", false, false)]
    #[case("error match", true, false)]
    fn one_match_decides_and_an_error_proves_nothing(
        #[case] outcomes: &str,
        #[case] assert: bool,
        #[case] error: bool,
    ) {
        let outcome = |word| match word {
            "match" => Ok(Vec::new()),
            "differ" => Ok(vec![Mismatch { path: "a".into(), expected: "1".into(), seen: "2".into(), hint: None }]),
            _ => Err(ExpressionError::TooLarge),
        };
        let objects = vec![json!({}); outcomes.split_whitespace().count()];
        let passes =
            |is_wanted| verdict("a", is_wanted, &objects, outcomes.split_whitespace().map(outcome).collect()).is_ok();
        assert_eq!([passes(true), passes(false)], [assert, error]);
    }
}
