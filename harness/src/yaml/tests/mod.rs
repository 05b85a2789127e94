mod limits;
mod manifests;
mod syntax;

use std::path::Path;

use serde_json::Value;

use super::{InputError, Node, parse_one, read_documents};

fn read(text: &str) -> Result<Value, InputError> {
    parse_one(Path::new("a.yaml"), text.to_owned()).map(|node| node.to_json())
}

fn read_file(path: &Path) -> Result<Vec<Value>, InputError> {
    Ok(read_documents(path)?.iter().map(Node::to_json).collect())
}

fn errors(inputs: &[&str]) -> String {
    inputs.iter().map(|input| read(input).unwrap_err().to_string()).collect::<Vec<_>>().join("\n")
}
