//! Serves a warm cluster: one run at a time, each on an environment that is as good as new.

mod refresh;

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc;

use self::refresh::{Stale, Unfit, refresh};
use super::ServerFiles;
use super::error::RequestError;
use super::listener::Incoming;
use super::load::{self, Fingerprint};
use super::wire::Reply;
use crate::cluster::write_private;
use crate::controller::Settings;
use crate::environment::{Blueprint, Progress, Rig, StartError, Update};
use crate::report::{self, Emit, Event};
use crate::suite::{Executor, Interrupt, Limits};

struct Server<'a> {
    files: &'a ServerFiles,
    current: Option<(Arc<Rig>, Fingerprint)>,
}

pub(super) async fn serve(mut requests: mpsc::UnboundedReceiver<Incoming>, closed: Interrupt, files: &ServerFiles) {
    let mut server = Server { files, current: None };
    while let Some(incoming) = requests.recv().await {
        if incoming.disconnected.has_come() {
            continue;
        }
        let dirty = server.handle(&incoming).await.inspect_err(|error| incoming.refuse(error));
        drop(incoming);
        if let Ok(Some(blueprint)) = dirty {
            // Now, so that the next run finds it warm. If this fails, that run tries again and hears why.
            let silent: Progress = Arc::new(drop);
            let _ = server.rebuild(&blueprint, &blueprint.target.settings, &silent, &closed).await;
        }
    }
    server.discard().await;
}

impl Server<'_> {
    /// Gives the blueprint back if the environment has to be rebuilt after the run.
    async fn handle(&mut self, incoming: &Incoming) -> Result<Option<Arc<Blueprint>>, RequestError> {
        let (start, emit) = (Instant::now(), emitter(incoming));
        let blueprint = load::blueprint(incoming)?;
        if incoming.request.borrows {
            return self.lend(incoming, blueprint).await;
        }
        let jobs = load::jobs(&incoming.request, &blueprint.target)?;
        let defaults = &blueprint.target.settings;
        let first = jobs.first().filter(|_| jobs.iter().all(|job| job.settings != *defaults));
        let rig = self
            .ready_rig(&blueprint, first.map_or(defaults, |job| &job.settings), &emit, &incoming.disconnected)
            .await?;
        emit(Event::Ready { backend: rig.cluster.backend(), version: &rig.version, took: start.elapsed() });

        let (queue, inbox) = mpsc::unbounded_channel();
        jobs.into_iter().enumerate().for_each(|queued| drop(queue.send(queued)));
        drop(queue);
        let limits = Limits::jobs(incoming.request.at_once);
        let mut executor = Executor::new(Arc::clone(&blueprint), limits, emit, incoming.disconnected.clone())
            .on(Arc::clone(&rig))
            .with_bundles(incoming.request.bundles());
        executor.serve(inbox, |position, result| drop(incoming.replies.send(Reply::finished(position, result)))).await;
        // An interrupted scenario has not cleaned up, and an executor replaces an environment that has died.
        let intact = !incoming.disconnected.has_come()
            && executor.rig().is_some_and(|last| Arc::ptr_eq(last, &rig))
            && rig.death(std::time::Duration::ZERO).await.is_none();
        if intact {
            return Ok(None);
        }
        self.current = None;
        executor.stop().await;
        Ok(Some(blueprint))
    }

    /// Leaves the cluster to the client until that goes. Nothing can tell what it did, so a rebuild follows.
    async fn lend(
        &mut self,
        incoming: &Incoming,
        blueprint: Arc<Blueprint>,
    ) -> Result<Option<Arc<Blueprint>>, RequestError> {
        let (start, (rig, fingerprint)) = (Instant::now(), self.current.as_ref().ok_or(RequestError::NotUp)?);
        if let Some(change) = fingerprint.difference(&Fingerprint::of(&blueprint)) {
            return Err(RequestError::Outdated(change));
        }
        if let Some(controllers) = rig.controllers() {
            controllers.stop().await;
        }
        let lend = async {
            rig.return_to_census().await.map_err(|error| RequestError::Reset(error.into()))?;
            rig.vacate().await?;
            emitter(incoming)(Event::Ready {
                backend: rig.cluster.backend(),
                version: &rig.version,
                took: start.elapsed(),
            });
            Err::<(), _>(RequestError::ClusterFailed(rig.serve_guest().await))
        };
        tokio::select! {
            Err(error) = lend => incoming.refuse(&error),
            () = incoming.disconnected.wait() => {}
        }
        Ok(Some(blueprint))
    }

    async fn ready_rig(
        &mut self,
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        emit: &Emit,
        disconnected: &Interrupt,
    ) -> Result<Arc<Rig>, RequestError> {
        let progress = report::progress(Arc::clone(emit));
        if let Some((rig, fingerprint)) = &self.current {
            let refreshed = match fingerprint.difference(&Fingerprint::of(blueprint)) {
                Some(change) => Err(Unfit::Stale(Stale::Changed(change))),
                None => tokio::select! {
                    refreshed = refresh(rig, settings, &progress) => refreshed,
                    () = disconnected.wait() => Err(StartError::Interrupted.into()),
                },
            };
            match refreshed {
                Ok(()) => return Ok(Arc::clone(rig)),
                Err(Unfit::Stale(why)) => {
                    let note = format!("starting the warm cluster afresh: {why}");
                    progress(Update::Note(note.lines().next().unwrap_or_default().to_owned()));
                }
                Err(Unfit::Failed(error)) => return Err(error.into()),
            }
        }
        Ok(self.rebuild(blueprint, settings, &progress, disconnected).await?)
    }

    async fn rebuild(
        &mut self,
        blueprint: &Arc<Blueprint>,
        settings: &Settings,
        progress: &Progress,
        interrupt: &Interrupt,
    ) -> Result<Arc<Rig>, StartError> {
        let fingerprint = Fingerprint::of(blueprint);
        self.discard().await;
        let rig = Rig::start_to_keep(blueprint, settings, progress, interrupt.wait()).await?;
        let (rig, _) = self.current.insert((rig, fingerprint));
        write_private(self.files.kubeconfig(), std::fs::read(rig.cluster.kubeconfig())?)?;
        Ok(Arc::clone(rig))
    }

    async fn discard(&mut self) {
        if let Some((rig, _)) = self.current.take() {
            rig.stop().await;
        }
    }
}

/// Passes events on to the client, without keeping its connection open.
fn emitter(incoming: &Incoming) -> Emit {
    let replies = incoming.replies.downgrade();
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
