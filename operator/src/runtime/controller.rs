//! The reconcile loop: driven by events alone, with a quick retry after an error.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures::{FutureExt, StreamExt, future, stream};
use kube::runtime::{Config, applier, controller::Action, reflector::ObjectRef};

use super::{Cache, Change, Object, ObjectExt};
use crate::error::Result;

pub(crate) trait Reconciler: Send + Sync + 'static {
    /// The kind that is reconciled.
    fn subjects(&self) -> &Cache;

    /// The other kinds that a pass reads.
    fn inputs(&self) -> Vec<&Cache>;

    /// A pass with nothing to do sends no request, so it is enough to know the namespace of a change.
    fn is_affected(&self, subject: &Object, change: &Change) -> bool {
        change.touches(subject.ns())
    }

    fn reconcile(&self, subject: Arc<Object>) -> impl Future<Output = Result<()>> + Send;
}

pub(super) fn backoff(failures: u32) -> Duration {
    Duration::from_millis(10 << failures.min(10))
}

pub(crate) fn spawn<R: Reconciler>(reconciler: R) {
    let worker = Arc::new(Worker { reconciler, failures: Mutex::default() });
    let subjects = worker.reconciler.subjects();
    let changes = stream::select_all(worker.reconciler.inputs().into_iter().chain([subjects]).map(Cache::changes));
    let queue = stream::iter([Change::Anywhere]).chain(changes).flat_map({
        let worker = Arc::clone(&worker);
        move |change| stream::iter(worker.affected(&change)).map(Ok::<_, Infallible>)
    });
    let passes = applier(
        |subject, worker: Arc<Worker<R>>| async move { Ok::<_, Infallible>(worker.pass(&subject).await) }.boxed(),
        |_, never, _| match *never {},
        Arc::clone(&worker),
        subjects.store.clone(),
        queue,
        Config::default(),
    );
    tokio::spawn(passes.for_each(|_| future::ready(())));
}

struct Worker<R> {
    reconciler: R,
    failures: Mutex<HashMap<String, u32>>,
}

impl<R: Reconciler> Worker<R> {
    fn affected(&self, change: &Change) -> Vec<ObjectRef<Object>> {
        let subjects = self.reconciler.subjects();
        let affected = subjects.store.state_filter(|subject| self.reconciler.is_affected(subject, change));
        affected.iter().map(|subject| ObjectRef::from_obj_with(&**subject, subjects.resource.clone())).collect()
    }

    async fn pass(&self, watched: &Object) -> Action {
        let subjects = self.reconciler.subjects();
        let outcome = match subjects.get(watched.ns(), watched.name()) {
            Some(newest) => self.reconciler.reconcile(newest).await,
            None => Ok(()),
        };
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let failed_before = failures.remove(&watched.key()).unwrap_or_default();
        match outcome {
            Ok(()) => Action::await_change(),
            Err(error) => {
                tracing::warn!("retrying {} {}: {error}", subjects.resource.kind, watched.key());
                failures.insert(watched.key(), failed_before + 1);
                Action::requeue(backoff(failed_before))
            }
        }
    }
}
