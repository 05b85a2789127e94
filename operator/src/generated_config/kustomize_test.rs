//! Builds seeded random layers both here and with the real kustomize.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use serde_json::{Value, json};

use super::{
    Layer,
    build::{BEHAVIOR, BuildError, LOCAL_CONFIG, NEEDS_HASH, build},
};
use crate::runtime::{Child, Strings};

const SEEDS: u64 = 150;

#[test]
#[ignore = "needs kustomize on PATH"]
fn builds_what_kustomize_builds() {
    let (mut built, mut hashed, mut refused) = (0, 0, 0);
    for seed in 0..SEEDS {
        let layers = Random(seed).layers();
        let context = format!("seed {seed}: {}", json!(layers));
        match (build(layers.clone()), kustomize(&layers)) {
            (Ok(ours), Ok(theirs)) => {
                built += 1;
                hashed += ours.iter().filter(|layer| layer.name.contains('-')).count();
                assert_eq!(sorted(ours.into_iter().map(manifest).collect()), sorted(theirs), "{context}");
            }
            (Err(ours), Err(theirs)) => {
                refused += 1;
                let causes: &[&str] = match ours {
                    BuildError::NoBase(_) => &["cannot merge or replace"],
                    BuildError::Duplicate(_) => &["must be merge or replace", "already registered"],
                    _ => &[],
                };
                assert!(causes.iter().any(|cause| theirs.contains(cause)), "{context}: {ours}, but {theirs}");
            }
            (ours, theirs) => panic!("{context}: ours {ours:?}, theirs {theirs:?}"),
        }
    }
    assert!(
        built > 75 && hashed > 30 && refused > 10,
        "weak inputs: {built} built, {hashed} hashed, {refused} refused"
    );
}

fn sorted(mut manifests: Vec<Value>) -> Vec<Value> {
    manifests.sort_by_key(|manifest| manifest["metadata"]["name"].to_string());
    manifests
}

fn manifest(layer: Layer) -> Value {
    let Child { name, labels, annotations, mut body, .. } = layer.into();
    json_patch::merge(&mut body, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    for (field, entries) in [("labels", labels), ("annotations", annotations)] {
        if !entries.is_empty() {
            body["metadata"][field] = json!(entries);
        }
    }
    body
}

/// Each layer is a kustomization over the one before; a generated layer is the output of an exec plugin.
fn kustomize(layers: &[Layer]) -> Result<Vec<Value>, String> {
    let root = tempfile::tempdir().unwrap();
    for (index, layer) in layers.iter().enumerate() {
        write_kustomization(&root.path().join(index.to_string()), index.checked_sub(1), layer);
    }
    let output = Command::new("kustomize")
        .args(["build", "--enable-alpha-plugins", "--enable-exec"])
        .arg(root.path().join((layers.len() - 1).to_string()))
        .output()
        .expect("kustomize is on PATH");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(serde_saphyr::from_multiple(&String::from_utf8(output.stdout).unwrap()).unwrap())
}

fn write_kustomization(folder: &Path, base: Option<usize>, layer: &Layer) {
    let write = |name: &str, text: String| fs::write(folder.join(name), text).unwrap();
    fs::create_dir(folder).unwrap();
    write("layer.json", manifest(layer.clone()).to_string());
    let mut resources: Vec<_> = base.iter().map(|base| format!("../{base}")).collect();
    let mut generators = Vec::new();
    if layer.generated {
        write("generate", "#!/bin/sh\ncat >/dev/null\ncat layer.json\n".to_owned());
        fs::set_permissions(folder.join("generate"), fs::Permissions::from_mode(0o755)).unwrap();
        let metadata =
            json!({"name": "g", "annotations": {"config.kubernetes.io/function": "exec: {path: ./generate}"}});
        write(
            "generator.json",
            json!({"apiVersion": "example.test/v1", "kind": "G", "metadata": metadata}).to_string(),
        );
        generators.push("generator.json");
    } else {
        resources.push("layer.json".to_owned());
    }
    write("kustomization.yaml", json!({"resources": resources, "generators": generators}).to_string());
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.below(choices.len())].to_owned()
    }

    fn strings(&mut self, most: usize, keys: &[&str], values: &[&str]) -> Strings {
        (0..self.below(most + 1)).map(|_| (self.pick(keys), self.pick(values))).collect()
    }

    fn layers(mut self) -> Vec<Layer> {
        let mut layers: Vec<Layer> = Vec::new();
        for _ in 0..=self.below(4) {
            let name = self.pick(&["app", "app", "db"]);
            // Mostly the behaviour that fits, so that most inputs build.
            let overlays = layers.iter().any(|base| base.name == name) != (self.below(12) == 0);
            layers.push(self.layer(name, overlays));
        }
        layers
    }

    fn layer(&mut self, name: String, overlays: bool) -> Layer {
        let mut annotations = self.strings(2, &["note", "team"], &["a", "b"]);
        if overlays {
            annotations.insert(BEHAVIOR.to_owned(), self.pick(&["merge", "merge", "replace"]));
        } else if self.below(3) == 0 {
            annotations.insert(BEHAVIOR.to_owned(), "create".to_owned());
        }
        if self.below(6) > 0 {
            annotations.insert(NEEDS_HASH.to_owned(), self.pick(&["true", "true", "1", "T", "TRUE", "false", "0"]));
        }
        if self.below(12) == 0 {
            annotations.insert(LOCAL_CONFIG.to_owned(), self.pick(&["true", "false"]));
        }
        let texts = ["blue", "2", "true", "", "<a&b>é", "two\nlines\n", "a \"quote\" and \\", "tab\there"];
        Layer {
            name,
            generated: overlays || self.below(3) > 0,
            labels: self.strings(2, &["tier", "keep"], &["base", "overlay"]),
            annotations,
            data: self.strings(3, &["color", "size", "Shape", "app.conf"], &texts),
            binary_data: self.strings(1, &["blob", "key"], &["AAEC", "/w=="]),
            immutable: self.below(5) == 0,
        }
    }
}
