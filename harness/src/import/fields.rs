//! Reads the maps in another tool's files.

use serde_json::{Value, json};

use crate::yaml::{Field, InputError, unknown};

/// A map of another tool's, in which null is as good as no value.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) Field<'a>);

impl<'a> Fields<'a> {
    /// Each list of names is separated by spaces.
    pub(super) fn of(field: Field<'a>, known: &str, unsupported: &str) -> Result<Self, InputError> {
        for one in field.named()? {
            let is_empty = matches!(&one.node.to_json(), value if [json!(null), json!(false), json!(""), json!([]), json!({})].contains(value));
            if !unsupported.split(' ').any(|name| name == one.name) {
                if !known.split(' ').any(|name| name == one.name) {
                    return Err(unknown(one.location, "key", one.name, known.split(' ')));
                }
            } else if !is_empty {
                return Err(one.error(format!("`{}` is not supported", one.name)));
            }
        }
        Ok(Self(field))
    }

    pub(super) fn get(self, name: &str) -> Option<Field<'a>> {
        self.0.node.entries()?.iter().find(|entry| entry.name() == name && !entry.value.is_null()).map(Field::of)
    }

    pub(super) fn required(self, name: &str) -> Result<Field<'a>, InputError> {
        self.get(name).ok_or_else(|| self.0.error(format!("`{}` needs `{name}`", self.0.name)))
    }

    pub(super) fn json(self, name: &str) -> Value {
        self.get(name).map(|field| field.node.to_json()).into()
    }

    pub(super) fn text(self, name: &str) -> Result<Option<String>, InputError> {
        Ok(self.get(name).map(Field::any_text).transpose()?.filter(|text| !text.is_empty()))
    }

    pub(super) fn flag(self, name: &str) -> Result<Option<bool>, InputError> {
        self.get(name).map(Field::boolean).transpose()
    }

    pub(super) fn list(self, name: &str) -> Result<Vec<Field<'a>>, InputError> {
        self.get(name).map_or(Ok(Vec::new()), Field::list)
    }

    /// A map of those that it has, as they are.
    pub(super) fn copy(self, names: &str) -> Value {
        names.split(' ').filter_map(|name| Some((name.to_owned(), self.get(name)?.node.to_json()))).collect()
    }

    /// Names those that it has, for a note.
    pub(super) fn present(self, names: &str) -> Vec<String> {
        names.split(' ').filter(|name| self.get(name).is_some()).map(|name| format!("`{name}`")).collect()
    }
}

/// What a deletion's reference names, in the form of an object.
pub(super) fn referenced_object(reference: Field) -> Result<Value, InputError> {
    let fields = Fields::of(reference, "apiVersion kind name namespace labels", "")?;
    let mut object = fields.copy("apiVersion kind");
    object["metadata"] = fields.copy("name namespace labels");
    Ok(object)
}
