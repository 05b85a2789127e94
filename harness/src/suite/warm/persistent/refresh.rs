//! Makes a used environment as good as a new one, or finds that it cannot be.
//!
//! The controller is always started again: it may read any file, so nothing shows that it is unchanged.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::maybe_done;

use crate::cluster::REPLACES_RUNNING_PROGRAMS;
use crate::controller::{ControllerError, Settings};
use crate::environment::{Progress, Rig, StartError, Update, Worn};
use crate::ledger::{Budget, ScopeOptions, Trouble};

const LAST_REQUESTS: Duration = Duration::from_secs(10);

pub(super) enum Unfit {
    /// A new environment is needed, for this reason.
    Stale(Stale),
    /// A new environment would fail too.
    Failed(StartError),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Stale {
    #[error("{0}")]
    Changed(&'static str),
    #[error("its controller or one of its servers has exited")]
    Exited,
    #[error("the build makes another program")]
    OtherProgram,
    #[error("its controller was not started")]
    NotStarted,
    #[error(transparent)]
    Survivor(ControllerError),
    #[error(transparent)]
    Worn(#[from] Worn),
    #[error(transparent)]
    WorkDir(#[from] std::io::Error),
    #[error(transparent)]
    Unsettled(#[from] Trouble),
}

impl From<StartError> for Unfit {
    fn from(error: StartError) -> Self {
        match error {
            // A new environment has another port, and no earlier run's controller.
            StartError::Controller(error) if error.is_survivor() => stale(Stale::Survivor(error)),
            error => Self::Failed(error),
        }
    }
}

fn stale(why: impl Into<Stale>) -> Unfit {
    Unfit::Stale(why.into())
}

pub(super) async fn refresh(rig: &Rig, settings: &Settings, progress: &Progress) -> Result<(), Unfit> {
    if rig.death(Duration::ZERO).await.is_some() {
        return Err(stale(Stale::Exited));
    }
    let target = &rig.blueprint.target;
    let Some(controllers) = rig.controllers() else {
        rig.return_to_census().await.map_err(stale)?;
        rig.ledger.baseline.controllers_ready().await;
        return Ok(());
    };
    controllers.stop().await;
    rig.forget_other_builds().await;
    let restart = || async {
        controllers.clear_work_dirs().map_err(stale)?;
        rig.return_to_census().await.map_err(stale)?;
        rig.ledger.return_to_real_time();
        Ok(rig.start_controllers(controllers, settings).await?)
    };
    if target.controllers.iter().all(|spec| spec.build.is_none()) {
        return restart().await;
    }
    progress(Update::Phase("building the controller".into()));
    let build = async {
        let built = Arc::clone(&rig.blueprint).build().await?;
        if built.iter().map(Option::as_deref).eq(controllers.executables()) {
            Ok(())
        } else {
            Err(stale(Stale::OtherProgram))
        }
    };
    let stamps = || {
        let built = controllers.executables().zip(&target.controllers).filter(|(_, spec)| spec.build.is_some());
        built.map(|(executable, _)| stamp(executable?)).collect::<Option<Vec<_>>>()
    };
    let Some(before) = stamps().filter(|_| REPLACES_RUNNING_PROGRAMS) else {
        build.await?;
        return restart().await;
    };

    // Most builds change nothing, so the program starts while cargo finds that out.
    let mut early = Box::pin(maybe_done(restart()));
    let built = tokio::select! {
        built = build => built,
        never = async { early.as_mut().await; std::future::pending().await } => never,
    };
    if built.is_ok() && stamps() == Some(before) {
        early.as_mut().await;
        return early.as_mut().take_output().unwrap_or(Err(stale(Stale::NotStarted)));
    }
    drop(early);
    controllers.stop().await;
    built?;
    await_last_requests(rig).await?;
    restart().await
}

fn stamp(file: &Path) -> Option<(SystemTime, u64)> {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// A controller that was killed at work may have a write on its way.
async fn await_last_requests(rig: &Rig) -> Result<(), Unfit> {
    let scope = rig.ledger.open(ScopeOptions { namespaces: Vec::new(), alone: true, patience: LAST_REQUESTS });
    scope.caused();
    scope.settle(&mut Budget::new(LAST_REQUESTS)).await.map_err(stale)
}
