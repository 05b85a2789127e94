//! Rules for names that become parts of paths, namespaces and references.

use crate::yaml::{Field, InputError, Location};

/// The alias of a scenario's own namespace.
pub(crate) const OWN_ALIAS: &str = "main";

const MAX_FILE_NAME: usize = 100;
/// Leaves room in a namespace's 63 characters for what makes it unique.
const MAX_ALIAS: usize = 30;

fn is_made_of(text: &str, max: usize, punctuation: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= max
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || punctuation.contains(c))
}

pub(crate) fn is_dns_label(text: &str) -> bool {
    is_made_of(text, 63, "-") && !text.contains(char::is_uppercase)
}

pub(super) fn is_kind(text: &str) -> bool {
    is_made_of(text, usize::MAX, "-.")
}

/// Checks the name of a case or of a snapshot.
pub(super) fn check_file_name(what: &str, name: &str, location: &Location) -> Result<(), InputError> {
    if is_made_of(name, MAX_FILE_NAME, "-_.") {
        return Ok(());
    }
    Err(InputError::at(location, format!("`{name}` cannot name a {what}")).hint(format!(
        "it becomes part of a path: use up to {MAX_FILE_NAME} ASCII letters and digits, with `-`, `_` or `.` between"
    )))
}

pub(super) fn aliases(field: Field) -> Result<Vec<String>, InputError> {
    let mut aliases = Vec::new();
    for item in field.list()? {
        let alias = item.text()?;
        let refusal = |hint: &str| Err(item.error(format!("`{alias}` cannot be a namespace's alias")).hint(hint));
        if !is_dns_label(&alias) || alias.len() > MAX_ALIAS {
            return refusal(&format!("use up to {MAX_ALIAS} lowercase letters and digits, with `-` between"));
        } else if alias == OWN_ALIAS {
            return refusal("it already stands for the scenario's own namespace");
        } else if alias == "default" || alias.starts_with("kube-") {
            return refusal("it would hide a namespace that belongs to Kubernetes");
        } else if aliases.contains(&alias) {
            return refusal("it is already in the list");
        }
        aliases.push(alias);
    }
    Ok(aliases)
}

pub(super) fn variable(field: Field) -> Result<String, InputError> {
    let name = field.text()?;
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && is_made_of(&name, usize::MAX, "-_") {
        return Ok(name);
    }
    let error = field.error(format!("`{name}` cannot name a captured value"));
    Err(error.hint("start with a letter, and use letters, digits, `-` and `_`; later steps write `vars.` before it"))
}
