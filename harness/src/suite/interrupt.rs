//! The user's request to stop.

use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    /// From now on Ctrl-C and SIGTERM ask for an orderly end. A second one ends the process at once.
    pub(crate) fn listen() -> Self {
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            crate::cluster::stop_requested().await;
            sender.send_replace(true);
            crate::cluster::stop_requested().await;
            std::process::exit(crate::report::Exit::Interrupted.code().into());
        });
        Self(receiver)
    }

    /// Comes when `event` resolves.
    pub(crate) fn at(event: impl Future + Send + 'static) -> Self {
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            event.await;
            sender.send_replace(true);
        });
        Self(receiver)
    }

    pub(crate) fn has_come(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn wait(&self) {
        if self.0.clone().wait_for(|come| *come).await.is_err() {
            std::future::pending().await
        }
    }
}
