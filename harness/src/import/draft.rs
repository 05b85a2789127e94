//! A scenario that is being made of another tool's files, each step with the place that it came from.

use std::path::Path;

use serde_json::{Value, json};

use crate::scenario::{self, Scenario, Standing};
use crate::yaml::{Entry, InputError, Location, Node, Template};

pub(super) struct Draft {
    name: String,
    case: Option<String>,
    location: Location,
    pub(super) header: Value,
    /// Each with the place that names its file, if that is another.
    steps: Vec<(Node, Option<Location>)>,
    standing: Standing,
}

impl Draft {
    /// `fill` adds the steps, and tells whether the test is to be run. Its error refuses this test alone.
    pub(super) fn of(
        folder: &Path,
        case: Option<String>,
        location: &Location,
        fill: impl FnOnce(&mut Self) -> Result<bool, InputError>,
    ) -> Self {
        // The tools' checks hold or not whether or not the controller has looked, and there is no key to say so.
        let (header, location, steps) = (json!({"unwatched": true}), location.clone(), Vec::new());
        let mut draft = Self { name: super::name_of(folder), case, location, header, steps, standing: Standing::Runs };
        draft.standing = match fill(&mut draft) {
            Ok(true) if draft.steps.is_empty() => {
                Standing::Refused(InputError::at(&draft.location, "the test has no steps"))
            }
            Ok(true) => Standing::Runs,
            Ok(false) => Standing::Skipped,
            Err(why) => Standing::Refused(why),
        };
        draft
    }

    pub(super) fn push(&mut self, step: &Value, location: &Location, named_at: Option<&Location>) {
        let named_at = named_at.filter(|other| other.file() != location.file());
        self.steps.push((Node::from_json(&literal(step), location), named_at.cloned()));
    }

    pub(super) fn into_scenario(mut self) -> Result<Scenario, InputError> {
        let mut scenario = match self.standing.clone() {
            Standing::Runs => self.load().or_else(|why| self.stand_in(Standing::Refused(why)))?,
            standing => self.stand_in(standing)?,
        };
        scenario.name = self.case.as_ref().map_or(self.name.clone(), |case| format!("{}::{case}", self.name));
        Ok(scenario)
    }

    fn load(&self) -> Result<Scenario, InputError> {
        let header = Node::from_json(&literal(&self.header), &self.location);
        let steps = header.with_items(self.steps.iter().map(|(step, _)| step.clone()).collect());
        let steps = Entry { key: Node::string("steps".to_owned(), &self.location), value: steps };
        let document =
            header.with_entries(header.entries().unwrap_or_default().iter().cloned().chain([steps]).collect());
        let mut scenario = scenario::load_node(&document, &path_name(&self.name, self.case.as_deref()))?;
        for (step, (_, named_at)) in scenario.steps.iter_mut().zip(&self.steps) {
            step.included_from.extend(named_at.clone());
        }
        Ok(scenario)
    }

    /// One that can be listed and selected, and never becomes a job.
    fn stand_in(&mut self, standing: Standing) -> Result<Scenario, InputError> {
        self.steps = vec![(Node::from_json(&json!({"settle": {}}), &self.location), None)];
        let mut scenario = self.load()?;
        scenario.standing = standing;
        Ok(scenario)
    }
}

/// What its files are called in a bundle, a finding or a converted suite.
fn path_name(name: &str, case: Option<&str>) -> String {
    let safe = |part: &str| part.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "-");
    let parts = name.split('/').chain(case).filter(|part| !matches!(*part, "" | "." | ".."));
    let parts = Vec::from_iter(parts.map(|part| if part == "fixtures" { "fixtures-".to_owned() } else { safe(part) }));
    if parts.is_empty() { "test".to_owned() } else { parts.join("/") }
}

/// With nothing in it that a scenario would take for a reference.
fn literal(value: &Value) -> Value {
    match value {
        Value::String(text) => Template::escape(text).into(),
        Value::Array(items) => items.iter().map(literal).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (Template::escape(key), literal(field))).collect(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("tests/e2e/a", None, "tests/e2e/a")]
    #[case("/tmp/../a b", Some("../x"), "tmp/a-b/..-x")]
    #[case(".", None, "test")]
    #[case("fixtures/a", None, "fixtures-/a")]
    fn a_name_stays_inside_the_folder_that_it_is_written_to(
        #[case] name: &str,
        #[case] case: Option<&str>,
        #[case] path: &str,
    ) {
        assert_eq!(super::path_name(name, case), path);
    }
}
