//! Serves a warm cluster: one run at a time, each on an environment that is as good as new.

mod refresh;

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc;

use self::refresh::{Unfit, refresh};
use super::Place;
use super::door::Visit;
use super::load::{self, Origin};
use super::wire::Reply;
use crate::cluster::write_private;
use crate::controller::Settings;
use crate::environment::{Blueprint, Progress, Rig, StartError, Update};
use crate::report::{Emit, Event};
use crate::suite::{Executor, Interrupt, Limits};

struct Keeper<'a> {
    place: &'a Place,
    kept: Option<(Arc<Rig>, Origin)>,
}

pub(super) async fn serve(mut visits: mpsc::UnboundedReceiver<Visit>, closed: Interrupt, place: &Place) {
    let mut keeper = Keeper { place, kept: None };
    while let Some(visit) = visits.recv().await {
        if visit.left.has_come() {
            continue;
        }
        let spoiled = keeper.take_turn(&visit).await.map_err(|why| visit.replies.send(Reply::Refused(why)));
        drop(visit);
        if let Ok(Some(blueprint)) = spoiled {
            // Now, so that the next run finds it warm. If this fails, that run tries again and hears why.
            let silent: Progress = Arc::new(drop);
            let _ = keeper.rebuild(&blueprint, &blueprint.target.settings, &silent, &closed).await;
        }
    }
    keeper.discard().await;
}

impl Keeper<'_> {
    /// Gives the blueprint back if the run has spoiled the environment.
    async fn take_turn(&mut self, visit: &Visit) -> Result<Option<Arc<Blueprint>>, String> {
        let (start, emit) = (Instant::now(), emitter(visit));
        let blueprint = load::blueprint(visit).map_err(|error| error.to_string())?;
        if visit.request.borrows {
            return self.lend(visit, blueprint).await;
        }
        let jobs = load::jobs(&visit.request, &blueprint.target).map_err(|error| error.to_string())?;
        let defaults = &blueprint.target.settings;
        let first = jobs.first().filter(|_| jobs.iter().all(|job| job.settings != *defaults));
        let rig = self.ready_rig(&blueprint, first.map_or(defaults, |job| &job.settings), &emit, &visit.left).await?;
        emit(Event::Ready { backend: rig.cluster.backend(), version: &rig.version, took: start.elapsed() });

        let (queue, inbox) = mpsc::unbounded_channel();
        jobs.into_iter().enumerate().for_each(|queued| drop(queue.send(queued)));
        drop(queue);
        let limits = Limits::jobs(visit.request.at_once);
        let mut executor = Executor::new(Arc::clone(&blueprint), limits, emit, visit.left.clone())
            .on(Arc::clone(&rig))
            .with_bundles(visit.request.bundles());
        executor.serve(inbox, |position, result| drop(visit.replies.send(Reply::finished(position, result)))).await;
        // An interrupted scenario has not cleaned up, and an executor replaces an environment that has died.
        let intact = !visit.left.has_come()
            && executor.rig().is_some_and(|last| Arc::ptr_eq(last, &rig))
            && rig.death(std::time::Duration::ZERO).await.is_none();
        if intact {
            return Ok(None);
        }
        self.kept = None;
        executor.stop().await;
        Ok(Some(blueprint))
    }

    /// Leaves the cluster to the client until that goes. Nothing can tell what it did, so the environment is spoiled.
    async fn lend(&mut self, visit: &Visit, blueprint: Arc<Blueprint>) -> Result<Option<Arc<Blueprint>>, String> {
        let (start, (rig, origin)) = (Instant::now(), self.kept.as_ref().ok_or("the warm one is not up")?);
        if let Some(change) = origin.difference(&Origin::of(&blueprint)) {
            return Err(change.to_owned());
        }
        if let Some(controller) = rig.controller() {
            controller.stop().await;
        }
        let lend = async {
            rig.return_to_census().await.map_err(|error| error.to_string())?;
            rig.vacate().await.map_err(|error| error.to_string())?;
            emitter(visit)(Event::Ready {
                backend: rig.cluster.backend(),
                version: &rig.version,
                took: start.elapsed(),
            });
            Err::<(), _>(rig.serve_guest().await)
        };
        tokio::select! {
            Err(why) = lend => drop(visit.replies.send(Reply::Refused(why))),
            () = visit.left.wait() => {}
        }
        Ok(Some(blueprint))
    }

    async fn ready_rig(
        &mut self,
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        emit: &Emit,
        left: &Interrupt,
    ) -> Result<Arc<Rig>, String> {
        let updates = Arc::clone(emit);
        let progress: Progress = Arc::new(move |update| updates(Event::Update(update)));
        if let Some((rig, origin)) = &self.kept {
            let refreshed = match origin.difference(&Origin::of(blueprint)) {
                Some(change) => Err(Unfit::Stale(change.to_owned())),
                None => tokio::select! {
                    refreshed = refresh(rig, settings, &progress) => refreshed,
                    () = left.wait() => Err(StartError::Interrupted.into()),
                },
            };
            match refreshed {
                Ok(()) => return Ok(Arc::clone(rig)),
                Err(Unfit::Stale(why)) => progress(Update::Note(format!("starting the warm cluster afresh: {why}"))),
                Err(Unfit::Failed(mut why)) => {
                    rig.ledger.hide_secrets([&mut why]);
                    return Err(why);
                }
            }
        }
        self.rebuild(blueprint, settings, &progress, left).await.map_err(|error| error.to_string())
    }

    async fn rebuild(
        &mut self,
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: &Interrupt,
    ) -> Result<Arc<Rig>, StartError> {
        let origin = Origin::of(blueprint);
        self.discard().await;
        let rig = Rig::start_to_keep(blueprint, settings, progress, interrupt.wait()).await?;
        let (rig, _) = self.kept.insert((rig, origin));
        write_private(self.place.kubeconfig(), std::fs::read(rig.cluster.kubeconfig())?)?;
        Ok(Arc::clone(rig))
    }

    async fn discard(&mut self) {
        if let Some((rig, _)) = self.kept.take() {
            rig.stop().await;
        }
    }
}

/// Passes events on to the client, without keeping its connection open.
fn emitter(visit: &Visit) -> Emit {
    let replies = visit.replies.downgrade();
    Arc::new(move |event| {
        let reply = match event {
            Event::Update(update) => Reply::Update(update),
            Event::Ready { backend, version, took } => Reply::Ready { backend, version: version.to_owned(), took },
            Event::Started(name) => Reply::Started(name.to_owned()),
            Event::Finished(_) => return,
        };
        replies.upgrade().map(|replies| replies.send(reply));
    })
}
