//! Lowers Chainsaw's tests and steps to a flat list of operations.

mod config;
mod kubectl;
mod operations;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

pub(super) use config::Config;
use regex::Regex;
use serde_json::{Value, json};

use self::config::WITHOUT_EFFECT;
use self::operations::Lowering;
use super::draft::Draft;
use super::fields::Fields;
use super::files::entries_of;
use crate::chainsaw::{Binding, Evaluator, Scope};
use crate::yaml::{Field, InputError, Location, Node, read_document, read_documents};

const SHARED: &str = "description timeouts template compiler deletionPropagationPolicy bindings catch";
const OTHER_CLUSTERS: &str = "cluster clusters";

static STEP_FILE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\d+)-(.*)\.ya?ml$").expect("a valid expression"));

/// A folder has one test for each document of its test file, and each scenario of that.
pub(super) fn tests_in(folder: &Path, config: &Config) -> Vec<Draft> {
    let documents = match config.test_file(folder) {
        Some(file) => read_documents(&file)
            .and_then(|all| if all.is_empty() { Err(InputError::in_file(&file, "it is empty")) } else { Ok(all) })
            .map_err(|why| (file, why)),
        None => Ok(Vec::from_iter(by_convention(folder))),
    };
    let documents = match documents {
        Ok(documents) => documents,
        Err((file, why)) => {
            return vec![Draft::of(folder, None, &Location::start_of(&file, String::new()), |_| Err(why))];
        }
    };
    let mut drafts = Vec::new();
    for (document, number) in documents.iter().zip(1..) {
        let scenarios = document.get("spec").and_then(|spec| spec.get("scenarios")?.items()).unwrap_or_default();
        for id in usize::from(!scenarios.is_empty())..=scenarios.len() {
            let parts =
                [(documents.len() > 1).then(|| format!("test-{number}")), (id > 0).then(|| format!("scenario-{id}"))];
            let case = Some(Vec::from_iter(parts.into_iter().flatten()).join("-")).filter(|case| !case.is_empty());
            drafts
                .push(Draft::of(folder, case, &document.location, |draft| test(draft, (folder, config), document, id)));
        }
    }
    drafts
}

/// The test of a folder that has numbered files and no test file.
fn by_convention(folder: &Path) -> Option<Node> {
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    let mut first = None;
    for file in entries_of(folder).into_iter().filter(|file| file.is_file()) {
        let Some(parts) = file.file_name().and_then(|name| STEP_FILE.captures(name.to_str()?)) else { continue };
        let verb = match &parts[2] {
            "assert" => "assert",
            "errors" => "error",
            _ => "apply",
        };
        steps.entry(parts[1].to_owned()).or_default().push((verb, parts[0].to_owned()));
        first.get_or_insert(file.clone());
    }
    let step = |mut files: Vec<(&str, String)>| {
        files.sort();
        json!({"try": Vec::from_iter(files.iter().map(|(verb, file)| json!({*verb: {"file": file}})))})
    };
    let test = json!({"kind": "Test", "spec": {"steps": Vec::from_iter(steps.into_values().map(step))}});
    Some(Node::from_json(&test, &Location::start_of(&first?, String::new())))
}

/// A binding whose value is no template.
fn constant(name: &str, value: &Value) -> Value {
    json!({"name": name, "value": format!("(jp;`{}`)", value.to_string().replace('`', r"\`"))})
}

fn bindings(fields: Fields) -> Result<Vec<Value>, InputError> {
    Ok(fields.list("bindings")?.iter().map(|binding| binding.node.to_json()).collect())
}

/// Adds those whose values are known before the test runs, as a file's name may use them.
fn bind_known(bindings: &[Value], known: &mut Scope) {
    for binding in bindings.iter().filter_map(|binding| serde_json::from_value::<Binding>(binding.clone()).ok()) {
        let evaluator = Evaluator::new(Default::default());
        match evaluator
            .compile_all(&binding.value, false)
            .and_then(|_| evaluator.bind(std::slice::from_ref(&binding), &Value::Null, known))
        {
            Ok(bound) => known.extend(bound),
            Err(_) => drop(known.remove(&binding.name)),
        }
    }
}

fn test(
    draft: &mut Draft,
    (folder, config): (&Path, &Config),
    document: &Node,
    scenario_id: usize,
) -> Result<bool, InputError> {
    let test = Fields::of(Field::new("Test", document), "apiVersion kind metadata spec", "")?;
    test.required("kind")?.choice(&["Test"])?;
    if document.get("spec").and_then(|spec| spec.get("skip")).is_some_and(|skip| skip.to_json() == true) {
        return Ok(false);
    }
    let known = format!(
        "{SHARED} skip concurrent namespace namespaceTemplate namespaceTemplateCompiler scenarios steps {WITHOUT_EFFECT}"
    );
    let spec = Fields::of(test.required("spec")?, &known, OTHER_CLUSTERS)?;
    let options = config.options.with(spec)?;
    if spec.flag("concurrent")? == Some(false) {
        draft.header["serial"] = true.into();
    }
    spec.text("description")?.into_iter().for_each(|text| draft.header["description"] = text.into());

    let mut all =
        vec![constant("test", &json!({"id": 1, "scenarioId": scenario_id, "metadata": test.json("metadata")}))];
    all.extend(config.values.iter().map(|values| constant("values", values)));
    if let Some(scenario) = scenario_id.checked_sub(1).and_then(|at| spec.list("scenarios").ok()?.get(at).copied()) {
        all.extend(bindings(Fields::of(scenario, "name bindings", "")?)?);
    }
    let mut start = json!({"bindings": all});
    if options.namespace.is_some() || options.namespace_template.is_some() {
        let (mut template, compiler) = options.namespace_template.clone().unwrap_or((json!({}), None));
        if let Some(name) = options.namespace.as_ref().filter(|_| template["metadata"]["name"].is_null()) {
            set_name(&mut template, name);
        }
        start["namespace"] = template;
        compiler.or(options.compiler.clone()).into_iter().for_each(|compiler| start["compiler"] = compiler.into());
    }
    let mut lowering = Lowering { draft, folder, options: options.clone(), known: Scope::new() };
    bind_known(&all, &mut lowering.known);
    lowering.draft.push(&json!({"chainsaw": {"test": start}}), spec.0.location, None);
    if let Some(own) = spec.get("bindings") {
        lowering.begin("test", &bindings(spec)?, own.location);
    }
    let known = lowering.known.clone();
    for step in spec.required("steps").and_then(|steps| steps.non_empty(steps.list()?))? {
        (lowering.options, lowering.known) = (options.clone(), known.clone());
        lower_step(&mut lowering, step)?;
    }
    Ok(true)
}

fn set_name(namespace: &mut Value, name: &str) {
    let mut metadata = namespace["metadata"].as_object().cloned().unwrap_or_default();
    metadata.insert("name".to_owned(), name.into());
    *namespace = json!({"metadata": metadata});
}

fn lower_step(lowering: &mut Lowering, step: Field) -> Result<(), InputError> {
    let own = Fields::of(step, &format!("{SHARED} name use skipDelete try finally cleanup"), OTHER_CLUSTERS)?;
    let used = own.get("use").map(|used| Fields::of(used, "template with", "")).transpose()?;
    let file = used.map(|used| used.required("template")?.path()).transpose()?;
    let document = file.map(|file| read_document(&file)).transpose()?;
    let mut parts = vec![own];
    if let Some(document) = &document {
        let template = Fields::of(Field::new("StepTemplate", document), "apiVersion kind metadata spec", "")?;
        parts.push(Fields::of(template.required("spec")?, "bindings try catch finally cleanup", "")?);
    }
    parts.extend(used.and_then(|used| used.get("with")).map(|with| Fields::of(with, "bindings", "")).transpose()?);

    let (mut all, mut lists) = (Vec::new(), [const { Vec::new() }; 3]);
    for part in &parts {
        lowering.options = lowering.options.with(*part)?;
        all.extend(bindings(*part)?);
        for (list, name) in lists.iter_mut().zip(["try", "finally", "cleanup"]) {
            list.extend(part.list(name)?);
        }
    }
    let ([tried, finally, cleanup], catch) = (lists, lowering.options.catch.clone());
    if tried.is_empty() {
        return Err(step.error("a step needs `try` or `use`"));
    }
    lowering.begin("step", &all, step.location);
    let catch = Vec::from_iter(catch.iter().map(|node| Field::new("catch", node)));
    for (when, list) in [("try", tried), ("catch", catch), ("finally", finally), ("cleanup", cleanup)] {
        list.into_iter().zip(1..).try_for_each(|(operation, id)| lowering.operation(operation, (when, id)))?;
    }
    Ok(())
}
