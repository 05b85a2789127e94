mod limits;
mod manifests;
mod syntax;

use std::path::Path;

use serde_json::Value;

use super::{InputError, parse_one};

fn read(text: &str) -> Result<Value, InputError> {
    parse_one(Path::new("a.yaml"), text.to_owned()).map(|node| node.to_json())
}

fn errors(inputs: &[&str]) -> String {
    inputs.iter().map(|input| read(input).unwrap_err().to_string()).collect::<Vec<_>>().join("\n")
}
