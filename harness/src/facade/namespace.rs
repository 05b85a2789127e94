//! One test's share of the environment.

use std::panic::Location;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::state::{Caller, NamespaceState, place, scenario_of};
use super::turns::Claim;
use super::{Environment, Error, Result, Snapshot, client};
use crate::api::Object;
use crate::run::Failure;
use crate::scenario::Selector;
use crate::{matcher, report, yaml};

/// A fresh namespace, and the checks of the test that uses it.
///
/// Every check first waits until the controller has [settled](Self::settle), and fails if the controller has died,
/// is in a hot loop, was refused by RBAC, or left a webhook call unanswered.
///
/// # Panics
///
/// Dropping it does what [`finish`](Self::finish) does, and panics on a failure that the test has not yet been
/// given. So such trouble fails even a test that never asks.
pub struct Namespace {
    pub(super) state: Arc<NamespaceState>,
    client: Client,
    /// Where it was opened; `None` once it has ended.
    opened_at: Option<Caller>,
    /// Last, as the cluster ends with it.
    _environment: Environment,
}

impl Namespace {
    pub(super) async fn open(environment: &Environment, alone: bool, caller: Caller) -> Result<Self> {
        let alone = alone || environment.host.shared.rig.blueprint.target.namespace.is_some();
        let (shared, claim) = (&environment.host.shared, Claim { alone, thread: thread::current().id(), held: true });
        let state = shared
            .in_runtime(async { NamespaceState::open(shared, shared.turns.take(claim).await?, alone).await })
            .await?;
        let client = client::new(&state, Vec::new());
        Ok(Self { state, client, opened_at: Some(caller), _environment: environment.clone() })
    }

    /// Its name, which differs in every run. Snapshots show an alias in its place.
    pub fn name(&self) -> &str {
        &self.state.name
    }

    /// An administrator's client, with this as its default namespace. It works on any runtime.
    ///
    /// It reads anything, and writes in any open `Namespace`. A write elsewhere fails the test, unless this is an
    /// [exclusive namespace](Environment::exclusive_namespace). A write of a role, a policy or a CRD returns once that
    /// is in force.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Like [`client`](Self::client), as another user. A service account is `system:serviceaccount:NAMESPACE:NAME`.
    pub fn client_as(&self, user: &str, groups: &[&str]) -> Client {
        let groups = groups.iter().map(|group| ("impersonate-group", (*group).to_owned()));
        client::new(&self.state, groups.chain([("impersonate-user", user.to_owned())]).collect())
    }

    /// The objects of one kind in this namespace, through [`client`](Self::client).
    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        Api::default_namespaced(self.client())
    }

    /// Waits until the controller has been told of every write so far, has done its work and has gone quiet.
    ///
    /// After that, what has not happened can be asserted too. Without a [virtual clock](super::Builder::virtual_clock),
    /// a timer inside the controller is invisible: use [`wait_for`](Self::wait_for) for what it brings about.
    #[track_caller]
    pub fn settle(&self) -> impl Future<Output = Result> + Send {
        let (state, caller) = (&self.state, Location::caller());
        state.shared.in_runtime(async move {
            let mut session = state.begin_check().await;
            let outcome = state.settle(&mut session).await;
            state.verdict(&session, caller, outcome).await
        })
    }

    /// Moves the controller's [virtual clock](super::Builder::virtual_clock), as the step `advance` does.
    ///
    /// It needs an [exclusive namespace](Environment::exclusive_namespace). The next test gets a controller at real time.
    #[track_caller]
    pub fn advance(&self, time: Duration) -> impl Future<Output = Result> + Send {
        let (state, caller) = (&self.state, Location::caller());
        state.shared.in_runtime(async move {
            let misuse = |why: &str| Error::new(format!("{}: `advance` needs {why}", place(caller)));
            state.shared.rig.blueprint.target.skipping().ok_or_else(|| misuse("a virtual clock"))?;
            if !state.alone {
                return Err(misuse("an exclusive namespace, as all tests share the controller"));
            }
            let call = scenario_of(&json!({"advance": humantime::format_duration(time).to_string()}));
            let call = call.map_err(|error| Error::in_call(place(caller), &error))?;
            let mut session = state.begin_check().await;
            let outcome = state.perform(&mut session, &call).await;
            state.verdict(&session, caller, outcome).await
        })
    }

    /// Waits for a settled moment at which the object exists and meets the condition, and gives it.
    ///
    /// A state that the controller only passes through does not count.
    #[track_caller]
    pub fn wait_for<K>(
        &self,
        name: &str,
        condition: impl Fn(&K) -> bool + Send + Sync,
    ) -> impl Future<Output = Result<K>> + Send
    where
        K: Resource<DynamicType = ()> + DeserializeOwned + Send,
    {
        self.wait::<K, K>(name, Location::caller(), false, move |title, object| {
            let object = object.ok_or_else(|| Failure::check(format!("{title} does not exist")))?;
            let unreadable = |error| Failure::step(format!("{title} does not fit its Rust type: {error}"));
            let typed = K::deserialize(object).map_err(unreadable)?;
            if condition(&typed) {
                Ok(typed)
            } else {
                Err(last_seen(&format!("{title} does not meet the condition"), object))
            }
        })
    }

    /// Waits for a settled moment at which there is no such object.
    ///
    /// It fails if the controller has seen none of the writes since the last check. Where it is not meant to, call
    /// [`settle`](Self::settle) and read the object.
    #[track_caller]
    pub fn wait_absent<K: Resource<DynamicType = ()>>(&self, name: &str) -> impl Future<Output = Result> + Send {
        self.wait::<K, ()>(name, Location::caller(), true, |title, object| {
            object.map_or(Ok(()), |object| Err(last_seen(&format!("{title} exists"), object)))
        })
    }

    fn wait<K: Resource<DynamicType = ()>, T: Send>(
        &self,
        name: &str,
        caller: Caller,
        is_negative: bool,
        judge: impl Fn(&str, Option<&Value>) -> Result<T, Failure> + Send + Sync,
    ) -> impl Future<Output = Result<T>> + Send {
        let kind = format!("{}.{}.{}", K::plural(&()), K::version(&()), K::group(&()));
        let selector = Selector { kind, name: Some(name.to_owned()), labels: None, namespace: None };
        let (state, title) = (&self.state, format!("{}/{name}", K::kind(&())));
        state.shared.in_runtime(async move {
            // The condition is asked once about each state, as it need not give the same answer twice.
            let passed = Mutex::new(None);
            let check = |objects: &[Value]| {
                let value = judge(&title, objects.first())?;
                *passed.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
                Ok(())
            };
            let mut session = state.begin_check().await;
            let outcome = session.wait_until(&selector, (state.timeout, is_negative), check).await;
            let value = passed.into_inner().ok().flatten().ok_or_else(|| Failure::check("the check never passed"));
            state.verdict(&session, caller, outcome.and(value)).await
        })
    }

    /// Compares objects with a stored snapshot, when awaited. See [`Snapshot`].
    ///
    /// Each of `of` is a kind as kubectl takes it, or `kind/name`.
    #[track_caller]
    pub fn snapshot(&self, name: &str, of: &[&str]) -> Snapshot<'_> {
        Snapshot::new(self, name, of, Location::caller())
    }

    /// Lets the controller settle, then deletes the test's objects while the controller is there to release them.
    ///
    /// It fails on any trouble since the last check, and on an object that a finalizer never lets go of.
    #[track_caller]
    pub fn finish(mut self) -> impl Future<Output = Result> + Send {
        let caller = Location::caller();
        async move {
            self.opened_at = None;
            self.state.shared.complete(Arc::clone(&self.state).end(caller, false)).await
        }
    }
}

fn last_seen(what: &str, object: &Value) -> Failure {
    let mut object = matcher::redacted(object);
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| {
            !matches!(key.as_str(), "managedFields" | "uid" | "resourceVersion" | "creationTimestamp")
        });
    }
    let state = if object.is_terminating() { ", and is being deleted" } else { "" };
    Failure { diff: Some(yaml::to_yaml(&object)), ..Failure::check(format!("{what}{state}")) }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let Some(caller) = self.opened_at else { return };
        let (state, earlier) = (&self.state, std::mem::take(&mut self.state.notes().reported));
        let unexplained_panic = thread::panicking() && earlier.is_empty();
        let Err(error) = state.shared.block_on(Arc::clone(state).end(caller, unexplained_panic)) else { return };
        let cause = state.notes().reported.last().map(|(cause, _)| *cause);
        if earlier.iter().any(|(known, _)| Some(*known) == cause) {
            return;
        }
        if thread::panicking() {
            return report::add_to_test_output(error.to_string());
        }
        // The test may be returning one of them, which the panic would hide.
        let earlier: String = earlier.iter().map(|(_, error)| format!("\nearlier: {error}")).collect();
        panic!("{error}{earlier}");
    }
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Namespace").field(&self.name()).finish()
    }
}
