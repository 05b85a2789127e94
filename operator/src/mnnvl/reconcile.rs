//! Brings a PodCliqueSet's objects in line with its plan.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::OptionFuture;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Client, ResourceExt, api::ListParams};

use super::{
    ComputeDomain, GROUP_KEY, PodClique, PodCliqueScalingGroup, PodCliqueSet, Set, Settings,
    plan::{DOMAIN_FINALIZER, PART_OF, Replica},
    types::PodCliqueScalingGroupSpec,
};
use crate::{
    defect::Defect,
    error::Result,
    runtime::{self, Cache, Child, Condition, Object, ObjectExt, Reconciler, resource},
};

const SET_FINALIZER: &str = "grove.io/podcliqueset.grove.io";
const NAME_CONFLICT: &str = "NameConflict";

pub(crate) async fn start(client: &Client, settings: Settings) -> Result<()> {
    let domains = OptionFuture::from(settings.enabled.then(|| Cache::start(client, resource::<ComputeDomain>())));
    let (sets, scaling_groups, cliques, domains) = tokio::try_join!(
        Cache::start(client, resource::<PodCliqueSet>()),
        Cache::start(client, resource::<PodCliqueScalingGroup>()),
        Cache::start(client, resource::<PodClique>()),
        async { domains.await.transpose() },
    )?;
    runtime::spawn(Sets { sets, scaling_groups, cliques, domains });
    Ok(())
}

struct Sets {
    sets: Arc<Cache>,
    scaling_groups: Arc<Cache>,
    cliques: Arc<Cache>,
    /// Absent while the feature is off, when the CRD need not exist.
    domains: Option<Arc<Cache>>,
}

impl Reconciler for Sets {
    fn subjects(&self) -> &Cache {
        &self.sets
    }

    fn inputs(&self) -> Vec<&Cache> {
        [&*self.scaling_groups, &self.cliques].into_iter().chain(self.domains.as_deref()).collect()
    }

    async fn reconcile(&self, set: Arc<Object>) -> Result<()> {
        if set.is_deleting() {
            return self.finalize(&set).await;
        }
        let set = &*self.sets.add_finalizer(set, SET_FINALIZER).await?;
        let mut pass = Pass { caches: self, set, wanted: BTreeSet::new(), conflicts: Vec::new() };
        let plan = Set::read(set)?;
        for index in 0..plan.spec.replicas {
            pass.make(Replica { set: &plan, index, mnnvl: self.domains.is_some() }).await?;
        }
        pass.prune().await?;
        pass.report().await
    }
}

impl Sets {
    /// Only domains need help to go: the garbage collector takes the rest.
    async fn finalize(&self, set: &Object) -> Result<()> {
        if !set.has_finalizer(SET_FINALIZER) {
            return Ok(());
        }
        if let Some(domains) = &self.domains {
            // From the server: a domain that the cache has not seen yet would be held for ever.
            let live = domains.api(set.ns()).list(&ListParams::default()).await?;
            for domain in live.iter().filter(|domain| domain.is_owned_by(set)) {
                remove_domain(domains, domain).await?;
            }
        }
        self.sets.remove_finalizer(set, SET_FINALIZER).await
    }
}

async fn remove_domain(domains: &Cache, domain: &Object) -> Result<()> {
    domains.remove_finalizer(domain, DOMAIN_FINALIZER).await?;
    domains.delete(domain).await
}

struct Pass<'a> {
    caches: &'a Sets,
    set: &'a Object,
    /// Kinds and names.
    wanted: BTreeSet<(String, String)>,
    conflicts: Vec<String>,
}

impl Pass<'_> {
    async fn make(&mut self, replica: Replica<'_>) -> Result<()> {
        let Sets { sets, scaling_groups, cliques, domains } = self.caches;
        let owner = sets.controller_owner(self.set);
        if let Some(domains) = domains {
            for domain in replica.domains() {
                // Never updated: the spec is immutable, and stripping the finalizer is how a user lets one go.
                if let Claim::Free = self.claim(domains, &domain) {
                    domains.apply(domain.into_object(self.set.ns(), owner.clone()), None).await?;
                }
            }
        }
        for clique in replica.standalone_cliques() {
            self.ensure(cliques, clique, &owner).await?;
        }
        for entry in &replica.set.spec.template.pod_clique_scaling_groups {
            let group = self.ensure(scaling_groups, replica.scaling_group(entry), &owner).await?;
            let Some(group) = group.filter(|group| !group.is_deleting()) else { continue };
            for member in replica.members(entry, group.spec::<PodCliqueScalingGroupSpec>()?.replicas) {
                self.ensure(cliques, member, &scaling_groups.controller_owner(&group)).await?;
            }
        }
        Ok(())
    }

    /// Gives nothing if the object is not ours to make.
    async fn ensure(&mut self, cache: &Cache, mut child: Child, owner: &OwnerReference) -> Result<Option<Arc<Object>>> {
        let live = match self.claim(cache, &child) {
            Claim::Taken => return Ok(None),
            // After a conflict, a new clique could end up claiming another set's domain.
            Claim::Free if !self.conflicts.is_empty() => return Ok(None),
            Claim::Free => None,
            Claim::Ours(live) => {
                // The template only gives the first count; from then on the object is scaled by itself.
                child.body["spec"]["replicas"] = live.data["spec"]["replicas"].clone();
                Some(live)
            }
        };
        cache.apply(child.into_object(self.set.ns(), owner.clone()), live).await.map(Some)
    }

    fn claim(&mut self, cache: &Cache, child: &Child) -> Claim {
        let is_first = self.wanted.insert((cache.resource.kind.clone(), child.name.clone()));
        match cache.get(self.set.ns(), &child.name) {
            None if is_first => Claim::Free,
            Some(live) if is_first && self.is_ours(&live) => Claim::Ours(live),
            _ => {
                self.conflicts.push(format!("{} {}", cache.resource.kind, child.name));
                Claim::Taken
            }
        }
    }

    /// A scaling group's clique is known by its label, so that it is still ours once that group is gone.
    fn is_ours(&self, object: &Object) -> bool {
        let is_member = object.owner_references().iter().any(|it| it.kind == self.caches.scaling_groups.resource.kind);
        object.is_owned_by(self.set) || (is_member && object.label(PART_OF) == Some(self.set.name()))
    }

    fn surplus(&self, cache: &Cache) -> Vec<Arc<Object>> {
        let is_wanted = |object: &Object| self.wanted.contains(&(cache.resource.kind.clone(), object.name_any()));
        cache.list(self.set.ns()).into_iter().filter(|object| self.is_ours(object) && !is_wanted(object)).collect()
    }

    async fn prune(&self) -> Result<()> {
        for cache in [&self.caches.cliques, &self.caches.scaling_groups] {
            for object in self.surplus(cache) {
                cache.delete(&object).await?;
            }
        }
        let Some(domains) = &self.caches.domains else { return Ok(()) };
        let mut surplus = self.surplus(domains);
        if Defect::ScaleToZeroLeaks.is_on() && self.wanted.is_empty() {
            surplus.clear();
        }
        if Defect::ScaleInFirstGroupOnly.is_on()
            && let Some(first) = domains.owned_by(self.set).first()
        {
            surplus.retain(|domain| domain.label(GROUP_KEY) == first.label(GROUP_KEY));
        }
        for domain in surplus {
            remove_domain(domains, &domain).await?;
        }
        Ok(())
    }

    async fn report(&self) -> Result<()> {
        let condition = if !self.conflicts.is_empty() {
            let message = format!("already in use: {}", self.conflicts.join(", "));
            Condition::new(NAME_CONFLICT, "True", "NameInUse", message)
        } else if Condition::find(self.set, NAME_CONFLICT).is_some() {
            Condition::new(NAME_CONFLICT, "False", "NamesAvailable", "")
        } else {
            return Ok(());
        };
        self.caches.sets.set_condition(self.set, condition).await
    }
}

enum Claim {
    Free,
    Ours(Arc<Object>),
    Taken,
}
