mod fields;
mod files;
mod formats;
mod names;
mod properties;
mod volatile;

use std::collections::HashSet;

use regex::Regex;
use serde_json::Value;

use super::{Fields, Format, Group, Normaliser, Request};

fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap()
}

fn list(text: &str) -> Vec<Value> {
    serde_yaml::from_str(text).unwrap()
}

/// A scenario in the namespaces `t-x9z2k` and `t-x9z2k-lib`, where only the owner with the uid `live` exists.
struct Scenario {
    format: Format,
    normaliser: Normaliser,
    context: Vec<Value>,
    generated: Vec<Regex>,
    any_order: bool,
    fields: Fields,
    live_owners: HashSet<String>,
}

impl Scenario {
    fn new() -> Self {
        let aliases =
            [("t-x9z2k", "main"), ("t-x9z2k-lib", "library")].map(|(real, alias)| (real.into(), alias.into()));
        Self {
            format: Format::One,
            normaliser: Normaliser::new(aliases.into()),
            context: Vec::new(),
            generated: Vec::new(),
            any_order: false,
            fields: Fields::default(),
            live_owners: ["live".to_owned()].into(),
        }
    }

    fn generating(pattern: &str) -> Self {
        Self { generated: vec![Regex::new(&format!("(?:{pattern})$")).unwrap()], ..Self::new() }
    }

    fn take<T>(&mut self, groups: &[(&str, &[Value])], how: fn(&mut Normaliser, &Request) -> T) -> T {
        let group = |&(title, objects): &(&str, &[Value])| Group {
            title: title.into(),
            objects: objects.into(),
            fields: self.fields.clone(),
        };
        let groups = groups.iter().map(group).collect();
        let request = Request {
            format: self.format,
            now: "2026-03-01T12:00:40Z".parse().unwrap(),
            groups,
            context: &self.context,
            live_owners: &self.live_owners,
            generated: &self.generated,
            any_order: self.any_order,
        };
        how(&mut self.normaliser, &request)
    }

    fn render(&mut self, objects: &[Value]) -> String {
        self.take(&[("all", objects)], Normaliser::render)
    }

    fn objects(&mut self, objects: &[Value]) -> Vec<Value> {
        self.take(&[("all", objects)], Normaliser::objects)
    }

    fn one(&mut self, object: &str) -> Value {
        self.objects(&[yaml(object)]).remove(0)
    }

    fn names(&mut self, objects: &[Value]) -> Vec<String> {
        self.objects(objects).iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }
}

/// A distinct suffix of the server's kind for each number, in an order that has nothing to do with the number's.
fn suffix(number: usize) -> String {
    let alphabet = b"bcdfghjklmnpqrstvwxz2456789";
    let scattered = (number + 1) * 7_368_787 % 27_usize.pow(5);
    (0..5).map(|place| char::from(alphabet[scattered / 27_usize.pow(place) % 27])).collect()
}
