//! All of a target's controllers, started and stopped together.

use std::io;
use std::path::Path;
use std::sync::Arc;

use futures::future::{join_all, select_all, try_join_all};

use super::{Controller, ControllerError, Settings};

/// Never empty.
#[derive(Clone)]
pub(crate) struct Controllers(Vec<Arc<Controller>>);

impl Controllers {
    pub(crate) fn new(controllers: Vec<Arc<Controller>>) -> Option<Self> {
        (!controllers.is_empty()).then_some(Self(controllers))
    }

    /// The one of this name, or all without a name.
    pub(crate) fn named(&self, name: Option<&str>) -> Option<Self> {
        self.only(|controller| controller.is_named(name))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Controller> {
        self.0.iter().map(Arc::as_ref)
    }

    pub(crate) fn stopped(&self) -> Option<Self> {
        self.only(|controller| !controller.is_running())
    }

    pub(crate) fn running(&self) -> Option<Self> {
        self.only(Controller::is_running)
    }

    fn only(&self, is_wanted: impl Fn(&Controller) -> bool) -> Option<Self> {
        Self::new(self.0.iter().filter(|controller| is_wanted(controller)).cloned().collect())
    }

    pub(crate) fn sole(&self) -> Option<&Controller> {
        if let [only] = &self.0[..] { Some(only) } else { None }
    }

    pub(crate) fn settings(&self) -> Settings {
        self.0[0].settings()
    }

    /// At once, as one may need another's webhooks to become ready.
    pub(crate) async fn start(&self, settings: &Settings) -> Result<(), ControllerError> {
        let started = try_join_all(self.0.iter().map(|controller| controller.start(settings))).await;
        started.map(drop)
    }

    pub(crate) async fn stop(&self) {
        join_all(self.0.iter().map(|controller| controller.stop())).await;
    }

    /// Makes `died` resolve if one has ended by itself.
    pub(crate) fn check_alive(&self) {
        self.0.iter().for_each(|controller| controller.check_alive());
    }

    pub(crate) async fn died(&self) -> ControllerError {
        select_all(self.0.iter().map(|controller| Box::pin(controller.died()))).await.0
    }

    /// The end of each one's log, as `cut` leaves it. Where there are names, each line starts with one.
    pub(crate) fn log_tail(&self, lines: usize, cut: impl Fn(String) -> String) -> String {
        let tail = |controller: &Arc<Controller>| {
            let log = cut(controller.log_tail(lines));
            let Some(name) = &controller.own.spec.name else { return log };
            log.lines().map(|line| format!("{name}: {line}")).collect::<Vec<_>>().join("\n")
        };
        self.0.iter().map(tail).filter(|log| !log.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// What `${{ build.executable }}` stands for in each.
    pub(crate) fn executables(&self) -> impl Iterator<Item = Option<&Path>> {
        self.0.iter().map(|controller| controller.executable())
    }

    pub(crate) fn clear_work_dirs(&self) -> io::Result<()> {
        self.0.iter().try_for_each(|controller| controller.clear_work_dir())
    }
}
