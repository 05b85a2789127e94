//! A row of `cases`, which remembers what is read of it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::{Action, Scenario};
use crate::matcher::{Cel, FieldPath, Segment};
use crate::yaml::{Entry, InputError, Node};

#[derive(Clone)]
pub(super) struct Row {
    /// A map that holds `case`, and for included steps `params`.
    pub(super) values: Node,
    read: Rc<RefCell<BTreeSet<String>>>,
}

impl Row {
    pub(super) fn new(row: Node) -> Self {
        let key = Node::string("case".into(), &row.location);
        Self { values: row.with_entries(vec![Entry { key, value: row.clone() }]), read: Rc::default() }
    }

    pub(super) fn with_params(&self, params: Node) -> Self {
        let case = self.values.entries().unwrap_or_default().iter().take(1).cloned();
        let params = Entry { key: Node::string("params".into(), &params.location), value: params };
        Self { values: self.values.with_entries(case.chain([params]).collect()), read: Rc::clone(&self.read) }
    }

    pub(super) fn entries(&self) -> &[Entry] {
        self.values.get("case").and_then(Node::entries).unwrap_or_default()
    }

    /// `None` reads every value.
    pub(super) fn note_read(&self, name: Option<&str>) {
        let is_named = |entry: &&Entry| name.is_none_or(|name| entry.name() == name || entry.json_key() == name);
        self.read.borrow_mut().extend(self.entries().iter().filter(is_named).map(|entry| entry.name().to_owned()));
    }
}

/// A case's values without those that are `{$absent: true}`.
pub(crate) fn case_for_cel(case: &Map<String, Value>) -> Value {
    fn present(value: &Value) -> Option<Value> {
        Some(match value {
            _ if *value == json!({"$absent": true}) => return None,
            Value::Object(map) => case_for_cel(map),
            Value::Array(items) => items.iter().filter_map(present).collect(),
            scalar => scalar.clone(),
        })
    }
    case.iter().filter_map(|(name, value)| Some((name.clone(), present(value)?))).collect()
}

/// A note for each value that no case reads: the table seems to test something that it does not.
pub(super) fn unread(rows: &[Row]) -> Vec<String> {
    // A bundle or a shrunk scenario keeps its one row, although the values are already in the steps.
    if rows.len() < 2 {
        return Vec::new();
    }
    let mut known: BTreeSet<_> = rows.iter().flat_map(|row| row.read.borrow().clone()).collect();
    let unread = rows.iter().flat_map(Row::entries).filter(|entry| known.insert(entry.name().to_owned()));
    unread.map(|entry| format!("{}: nothing reads `case.{}`", entry.key.location, entry.name())).collect()
}

/// The first name under `case` that an expression reads and no row has: `has(...)` of it would be false in every row.
pub(super) fn in_no_row(cases: &[Scenario]) -> Option<InputError> {
    let rows: Vec<_> = cases.iter().map(|scenario| json!({"case": scenario.case})).collect();
    let is_missing = |path: &FieldPath| {
        let Some((Segment::Key(_), parent)) = path.segments().split_last() else { return false };
        let parent: FieldPath = parent.iter().cloned().collect();
        rows.iter().any(|row| parent.select(row).iter().any(|value| value.is_object()))
            && rows.iter().all(|row| path.select(row).is_empty())
    };
    cases.iter().flat_map(|scenario| &scenario.steps).find_map(|step| {
        let Action::Expect(expect) = &step.outline().action else { return None };
        let path = expect.cel.iter().flat_map(Cel::given_paths).find(|path| is_missing(path))?;
        let error = InputError::at(&step.outline().location, format!("no row of `cases` has `{path}`"));
        Some(error.hint("if it is not misspelt, give it to a row as `{$absent: true}`"))
    })
}

/// The scenario's row, which says of each name that only other rows have that it is absent.
pub(super) fn with_absent_names(scenario: &Scenario) -> Map<String, Value> {
    let mut row = scenario.case.clone();
    for step in &scenario.steps {
        let Action::Expect(expect) = &step.outline().action else { continue };
        let given = expect.cel.iter().flat_map(Cel::given).filter(|given| given.variable == "case");
        for name in given.filter_map(|given| given.name.clone()) {
            row.entry(name).or_insert_with(|| json!({"$absent": true}));
        }
    }
    row
}
