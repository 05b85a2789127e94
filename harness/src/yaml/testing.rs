//! What the tests of the input modules share.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use tempfile::TempDir;

use super::InputError;

/// A temporary folder of files.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The error as a user who is in this folder sees it.
    pub(crate) fn error(&self, result: Result<impl Debug, InputError>) -> String {
        result.unwrap_err().to_string().replace(&format!("{}/", self.root().display()), "")
    }

    /// The error for each of `inputs`, one after another.
    pub(crate) fn errors<T: Debug>(&self, inputs: &[&str], read: impl Fn(&str) -> Result<T, InputError>) -> String {
        inputs.iter().map(|input| self.error(read(input))).collect::<Vec<_>>().join("\n")
    }
}

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// Text made of the pieces that YAML, references and patterns give a meaning to.
pub(crate) fn awkward_text() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "$",
        "${{",
        "$${{",
        "}}",
        "{",
        "}",
        "${{ namespace }}",
        "${{ case.a }}",
        "${{ vars.v }}",
        " ",
        "\n",
        "\r",
        "\t",
        ": ",
        "- ",
        "#",
        "'",
        "\"",
        "\\",
        "*",
        "&",
        ".",
        "(",
        "<<",
        "---",
        "~",
        "yes",
        "n",
        "0644",
        "1e3",
        "_",
        "é",
        "\u{a0}",
        "\u{feff}",
        "\u{85}",
        "a",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 0..5).prop_map(|pieces| pieces.concat())
}

pub(crate) fn awkward_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<i16>().prop_map(|number| Value::from(f64::from(number) + 0.25)),
        6 => awkward_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map(awkward_text(), inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}
