//! Reads the objects of a bug report, and takes out what belongs to the cluster that they came from.

use std::path::Path;

use serde_json::Value;

use crate::api::Object;
use crate::yaml::{self, InputError, LAST_APPLIED, Node, Status};

const JOB_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

pub(super) struct Reported {
    /// Ready to be written to another cluster.
    pub(super) object: Value,
    /// As it is in the file.
    pub(super) original: Value,
}

pub(super) fn read(file: &Path) -> Result<Vec<Reported>, InputError> {
    let mut objects = Vec::new();
    collect(&yaml::parse(file, yaml::read_text(file)?)?, &mut objects)?;
    Ok(objects)
}

fn collect(documents: &[Node], objects: &mut Vec<Reported>) -> Result<(), InputError> {
    for document in documents {
        let is_list = document.get("kind").and_then(Node::as_str).is_some_and(|kind| kind.ends_with("List"));
        if let Some(items) = document.get("items").and_then(Node::items).filter(|_| is_list) {
            collect(items, objects)?;
            continue;
        }
        for manifest in yaml::manifests_in(std::slice::from_ref(document), Status::Drop)? {
            let mut reported = Reported { object: manifest.object, original: document.to_json() };
            reported.clean();
            objects.push(reported);
        }
    }
    Ok(())
}

impl Reported {
    /// Reporters often cut a dump down, so any one of the server's marks will do.
    fn is_dump(&self) -> bool {
        let marks = ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"];
        marks.iter().any(|mark| !self.original["metadata"][mark].is_null())
    }

    fn clean(&mut self) {
        let (is_dump, object) = (self.is_dump(), &mut self.object);
        remove(object, "", &["status"]);
        remove(
            object,
            "/metadata",
            &["ownerReferences", "creationTimestamp", "generation", "managedFields", "selfLink"],
        );
        remove(object, "/metadata", &["deletionTimestamp", "deletionGracePeriodSeconds"]);
        remove(object, "/metadata/annotations", &[LAST_APPLIED]);
        if !is_dump {
            return;
        }
        // The controller adds its own again, and nobody would remove the others.
        remove(object, "/metadata", &["finalizers"]);
        match (self.original.group(), self.original.kind()) {
            ("", "Namespace") => {
                remove(object, "", &["spec"]);
                remove(object, "/metadata/labels", &["kubernetes.io/metadata.name"]);
            }
            ("", "Service") => {
                if object["spec"]["clusterIP"] != "None" {
                    remove(object, "/spec", &["clusterIP", "clusterIPs"]);
                }
                remove(object, "/spec", &["ipFamilies", "healthCheckNodePort"]);
                let ports = object.pointer_mut("/spec/ports").and_then(Value::as_array_mut);
                ports.into_iter().flatten().for_each(|port| remove(port, "", &["nodePort"]));
            }
            ("batch", "Job") if object["spec"]["manualSelector"] != true => {
                remove(object, "/spec", &["selector"]);
                remove(object, "/metadata/labels", &JOB_LABELS);
                remove(object, "/spec/template/metadata/labels", &JOB_LABELS);
            }
            _ => {}
        }
    }

    /// Kubernetes makes it, whatever the operator does.
    pub(super) fn is_noise(&self) -> bool {
        let object = &self.object;
        object.is_namespace_default()
            || matches!((object.group(), object.kind()), ("" | "events.k8s.io", "Event"))
            || (object.title() == "Service/kubernetes" && object.namespace() == Some("default"))
            || (object.kind() == "Secret" && object["type"] == "kubernetes.io/service-account-token")
    }

    /// The owner among `all` whose controller makes this object. Some operators adopt what users applied.
    pub(super) fn maker<'a>(&self, all: &[&'a Self]) -> Option<&'a Self> {
        let was_applied = !self.original["metadata"]["annotations"][LAST_APPLIED].is_null();
        let mut owners = self.original.owners().iter().filter(|owner| owner["controller"] == true || !was_applied);
        owners.find_map(|owner| {
            all.iter().copied().find(|Self { object, .. }| {
                object.kind() == owner.kind()
                    && owner["name"] == object.name()
                    && object
                        .namespace()
                        .is_none_or(|namespace| self.object.namespace().is_none_or(|own| own == namespace))
            })
        })
    }
}

fn remove(object: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(map) = object.pointer_mut(pointer).and_then(Value::as_object_mut) {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
