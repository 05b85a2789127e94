//! Discovery: from a kind as people spell it to the resource that the server has.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use super::{Api, ApiError, Call, KindError, Object, Resource, crd_path};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// Every served resource, with a group's preferred version first.
#[derive(Debug, Default)]
pub(crate) struct Kinds(Vec<Arc<Resource>>);

#[derive(Default)]
pub(super) struct Cache(Mutex<Arc<Kinds>>);

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Kinds {
    fn read(documents: &[Value]) -> Self {
        let mut resources = Vec::new();
        for group in documents.iter().flat_map(|document| document["items"].items()) {
            for version in group["versions"].items() {
                for found in version["resources"].items() {
                    let aliases = found["shortNames"].items().iter().chain([&found["singularResource"]]);
                    resources.push(Arc::new(Resource {
                        group: group.name().to_owned(),
                        version: text(&version["version"]),
                        kind: text(&found["responseKind"]["kind"]),
                        plural: text(&found["resource"]),
                        aliases: aliases.map(text).collect(),
                        namespaced: found["scope"] == "Namespaced",
                        watchable: found["verbs"].items().iter().any(|verb| verb == "watch"),
                        subresources: (found["subresources"].items().iter())
                            .map(|one| (text(&one["subresource"]), text(&one["responseKind"]["kind"])))
                            .collect(),
                    }));
                }
            }
        }
        Self(resources)
    }

    /// The kinds that a cluster would serve for these CRDs.
    pub(crate) fn of_crds<'a>(crds: impl Iterator<Item = &'a Value>) -> Self {
        let mut resources = Vec::new();
        for spec in crds.map(|crd| &crd["spec"]) {
            let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
            resources.extend(served.map(|version| {
                Arc::new(Resource {
                    group: text(&spec["group"]),
                    version: text(&version["name"]),
                    kind: text(&spec["names"]["kind"]),
                    plural: text(&spec["names"]["plural"]),
                    aliases: spec["names"]["shortNames"]
                        .items()
                        .iter()
                        .chain([&spec["names"]["singular"]])
                        .map(text)
                        .collect(),
                    namespaced: spec["scope"] == "Namespaced",
                    ..Resource::default()
                })
            }));
        }
        resources
            .sort_by_cached_key(|resource| std::cmp::Reverse(kube::core::Version::parse(&resource.version).priority()));
        Self(resources)
    }

    pub(crate) fn all(&self) -> &[Arc<Resource>] {
        &self.0
    }

    /// Takes `Kind`, `plural`, a short name, and any of them with `.group` or `.version.group`.
    pub(crate) fn named(&self, spelling: &str) -> Result<Arc<Resource>, KindError> {
        let lower = spelling.to_lowercase();
        let (name, qualifier) = lower.split_once('.').map_or((&*lower, None), |(name, rest)| (name, Some(rest)));
        let mut found: Vec<&Arc<Resource>> = Vec::new();
        for resource in &self.0 {
            let called = resource.plural == name
                || resource.kind.eq_ignore_ascii_case(name)
                || resource.aliases.iter().any(|alias| alias == name);
            let qualified = || match qualifier {
                // Both groups of Events serve the same objects.
                None => resource.group != "events.k8s.io",
                Some(rest) => rest == resource.group || rest == format!("{}.{}", resource.version, resource.group),
            };
            if called && qualified() && !found.iter().any(|other| other.id() == resource.id()) {
                found.push(resource);
            }
        }
        match found[..] {
            [only] => Ok(Arc::clone(only)),
            [] => Err(KindError::Unknown { spelling: spelling.to_owned(), nearest: self.nearest(name) }),
            _ => {
                let candidates = found.iter().map(|one| format!("{}.{}", one.plural, one.group)).collect();
                Err(KindError::Ambiguous { spelling: spelling.to_owned(), candidates })
            }
        }
    }

    pub(crate) fn typed(&self, api_version: &str, kind: &str) -> Result<Arc<Resource>, KindError> {
        let of_kind = || self.0.iter().filter(|resource| resource.kind == kind);
        of_kind().find(|resource| resource.api_version() == api_version).cloned().ok_or_else(|| {
            let served: Vec<_> = of_kind().map(|resource| resource.api_version()).collect();
            let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
            if served.is_empty() {
                KindError::UnknownType { nearest: self.nearest(&kind.to_lowercase()), api_version, kind }
            } else {
                KindError::NotServed { api_version, kind, served }
            }
        })
    }

    /// Where to post an object: its own resource, or the subresource that takes it, as a Pod's does an Eviction.
    pub(crate) fn receiving(
        &self,
        object: &Value,
        subresource: Option<&str>,
    ) -> Result<(Arc<Resource>, Option<String>), KindError> {
        let takers = self.0.iter().flat_map(|resource| resource.subresources.iter().map(move |one| (resource, one)));
        let takers: Vec<_> = takers
            .filter(|(resource, (_, kind))| kind == object.kind() && resource.kind != *kind)
            .filter(|(_, (name, _))| subresource.is_none_or(|wanted| wanted == name))
            .collect();
        match (self.typed(object.api_version(), object.kind()), &takers[..]) {
            (own, [(resource, (name, _))]) if own.is_err() || subresource.is_some() => {
                Ok((Arc::clone(resource), Some(name.clone())))
            }
            (own, _) => Ok((own?, subresource.map(str::to_owned))),
        }
    }

    /// The kind that `name` is most likely a misspelling of.
    fn nearest(&self, name: &str) -> Option<String> {
        let distance = |resource: &&Arc<Resource>| {
            let to = |candidate: &str| strsim::damerau_levenshtein(name, candidate);
            to(&resource.plural).min(to(&resource.kind.to_lowercase()))
        };
        self.0.iter().min_by_key(distance).filter(|nearest| distance(nearest) <= 2).map(|nearest| nearest.kind.clone())
    }
}

impl Api {
    pub(crate) fn known_kinds(&self) -> Arc<Kinds> {
        Arc::clone(&self.kinds.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) async fn discover(&self) -> Result<Arc<Kinds>, ApiError> {
        let read = |root| self.call(Call::get(root).header("accept", AGGREGATED));
        let (core, groups) = tokio::try_join!(read("/api"), read("/apis"))?;
        let kinds = Arc::new(Kinds::read(&[core, groups]));
        *self.kinds.0.lock().unwrap_or_else(PoisonError::into_inner) = Arc::clone(&kinds);
        Ok(kinds)
    }

    /// Whether discovery has read this version from its server. One may have no kinds.
    pub(crate) async fn has_discovered(&self, group: &str, version: &str) -> Result<bool, ApiError> {
        let groups = self.call(Call::get("/apis").header("accept", AGGREGATED)).await?;
        let mut versions =
            groups["items"].items().iter().filter(|one| one.name() == group).flat_map(|one| one["versions"].items());
        Ok(versions.any(|one| one["version"] == version && one["freshness"] == "Current"))
    }

    pub(crate) async fn resource_named(&self, spelling: &str) -> Result<Arc<Resource>, ApiError> {
        self.find(|kinds| kinds.named(spelling)).await
    }

    pub(crate) async fn resource_of(&self, object: &Value) -> Result<Arc<Resource>, ApiError> {
        self.find(|kinds| kinds.typed(object.api_version(), object.kind())).await
    }

    /// The version that needs no conversion webhook, and so can be read without the controller.
    pub(crate) async fn stored_version(&self, resource: &Arc<Resource>) -> Result<Arc<Resource>, ApiError> {
        let kinds = self.known_kinds();
        let versions: Vec<_> = kinds.all().iter().filter(|other| other.id() == resource.id()).collect();
        if versions.len() > 1 {
            let crd = self.call_if_found(Call::get(crd_path(&resource.id()))).await?.unwrap_or_default();
            let stored = crd["spec"]["versions"].items().iter().find(|version| version["storage"] == true);
            if let Some(found) = versions.iter().find(|one| stored.is_some_and(|stored| stored["name"] == *one.version))
            {
                return Ok(Arc::clone(found));
            }
        }
        Ok(Arc::clone(resource))
    }

    pub(crate) async fn find<T>(&self, look: impl Fn(&Kinds) -> Result<T, KindError>) -> Result<T, ApiError> {
        match look(&self.known_kinds()) {
            Ok(resource) => Ok(resource),
            Err(_) => look(&*self.discover().await?).map_err(ApiError::Kind),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds() -> Kinds {
        let widget = |group: &str, version: &str, alias: &str| {
            Arc::new(Resource {
                group: group.into(),
                version: version.into(),
                kind: "Widget".into(),
                plural: "widgets".into(),
                aliases: vec![alias.into()],
                ..Resource::default()
            })
        };
        Kinds(vec![widget("a.test", "v2", "wa"), widget("a.test", "v1", "wa"), widget("b.test", "v1", "wb")])
    }

    #[rstest::rstest]
    #[case("wa", "a.test/v2")]
    #[case("Widget.b.test", "b.test/v1")]
    #[case("widgets.v1.a.test", "a.test/v1")]
    fn spellings(#[case] spelling: &str, #[case] api_version: &str) {
        assert_eq!(kinds().named(spelling).unwrap().api_version(), api_version);
    }

    #[test]
    fn ambiguous_and_unknown_kinds_are_errors() {
        insta::assert_snapshot!(kinds().named("widget").unwrap_err(),
            @"the kind `widget` is ambiguous: write `widgets.a.test` or `widgets.b.test`");
        insta::assert_snapshot!(kinds().named("wdigets").unwrap_err(),
            @"the cluster has no kind `wdigets`; did you mean `Widget`?");
        insta::assert_snapshot!(kinds().typed("a.test/v3", "Widget").unwrap_err(),
            @"the cluster serves `Widget` in a.test/v2 and a.test/v1 and b.test/v1, not in a.test/v3");
    }
}
