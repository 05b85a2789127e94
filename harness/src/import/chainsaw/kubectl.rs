//! The operations that Chainsaw carries out with kubectl: `wait`, `get`, `describe`, `events` and `podLogs`.

use serde_json::{Value, json};

use super::OTHER_CLUSTERS;
use crate::chainsaw::is_expression;
use crate::import::fields::Fields;
use crate::yaml::{Field, InputError};

#[derive(Default)]
struct Line {
    args: Vec<String>,
    env: Vec<Value>,
}

impl Line {
    /// An expression gets there through a variable.
    fn value(&mut self, fields: Fields, name: &str) -> Result<Option<String>, InputError> {
        let Some(text) = fields.text(name)? else { return Ok(None) };
        if !is_expression(&text) {
            return Ok(Some(text));
        }
        let variable = format!("ARGUMENT_{}", self.env.len());
        self.env.push(json!({"name": variable, "value": text}));
        Ok(Some(format!("${{{variable}}}")))
    }

    fn flag(&mut self, flag: &str, fields: Fields, name: &str) -> Result<(), InputError> {
        let value = self.value(fields, name)?;
        self.args.extend(value.map(|value| format!("--{flag}={value}")));
        Ok(())
    }

    fn condition(&mut self, wanted: Field) -> Result<String, InputError> {
        let wanted = Fields::of(wanted, "creation deletion condition jsonPath", "")?;
        let (what, field, key) =
            match ["deletion", "creation", "condition", "jsonPath"].iter().find_map(|name| wanted.get(name)) {
                Some(one) if one.name == "deletion" => return Ok("delete".to_owned()),
                Some(one) if one.name == "creation" => return Ok("create".to_owned()),
                Some(one) if one.name == "condition" => ("condition", one, "name"),
                Some(one) => ("jsonpath", one, "path"),
                None => return Err(wanted.0.error("`for` is empty")),
            };
        let fields = Fields::of(field, &format!("{key} value"), "")?;
        let parts =
            [Some(what.to_owned()), fields.required(key).and(self.value(fields, key))?, self.value(fields, "value")?];
        Ok(Vec::from_iter(parts.into_iter().flatten()).join("="))
    }
}

/// The `command` operation. Outside of `try`, a log that cannot be had fails nothing.
pub(super) fn command(main: Field, is_tried: bool) -> Result<Value, InputError> {
    let (subcommand, own): (&[&str], _) = match main.name {
        "wait" => (&["wait", "--timeout=-1s"], "apiVersion kind format for"),
        "get" => (&["get"], "apiVersion kind format"),
        "describe" => (&["describe"], "apiVersion kind showEvents"),
        "events" => (&["get", "events"], "format"),
        _ => (&["logs", "--prefix"], "container tail"),
    };
    let fields = Fields::of(main, &format!("name namespace selector timeout {own}"), OTHER_CLUSTERS)?;
    let mut line = Line { args: subcommand.iter().map(|word| word.to_string()).collect(), ..Line::default() };
    if own.contains("kind") {
        let (version, kind) = (
            fields.required("apiVersion")?,
            fields.required("kind").and(line.value(fields, "kind"))?.unwrap_or_default(),
        );
        if is_expression(&version.text()?) {
            return Err(
                version.error(format!("an expression for the `apiVersion` of `{}` is not supported", main.name))
            );
        }
        line.args.push(
            version
                .text()?
                .split_once('/')
                .map_or(kind.clone(), |(group, version)| format!("{kind}.{version}.{group}")),
        );
    }
    let name = line.value(fields, "name")?;
    line.args.extend(name);
    line.flag("selector", fields, "selector")?;
    match line.value(fields, "namespace")?.as_deref() {
        Some("*") => line.args.push("--all-namespaces".to_owned()),
        namespace => line.args.push(format!("--namespace={}", namespace.unwrap_or("$NAMESPACE"))),
    }
    for (flag, name) in
        [("output", "format"), ("show-events", "showEvents"), ("container", "container"), ("tail", "tail")]
    {
        line.flag(flag, fields, name)?;
    }
    if main.name == "wait" {
        let condition = line.condition(fields.required("for")?)?;
        line.args.push(format!("--for={condition}"));
        line.args.extend(fields.present("name selector").is_empty().then(|| "--all".to_owned()));
    }
    let mut body = json!({"entrypoint": "kubectl", "args": line.args, "env": line.env});
    if main.name == "podLogs" && !is_tried {
        body["check"] = json!({"(jp;`true`)": true});
    }
    Ok(body)
}
