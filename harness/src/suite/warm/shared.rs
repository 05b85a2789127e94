//! Serves the processes of one nextest run: their tests join one executor as they come.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::listener::Incoming;
use super::load;
use super::wire::Reply;
use crate::suite::{DEFAULT_JOBS, Executor, Interrupt, Limits};

pub(super) async fn serve(mut requests: mpsc::UnboundedReceiver<Incoming>, closed: Interrupt) {
    let (first, blueprint) = loop {
        let Some(incoming) = requests.recv().await else { return };
        match load::blueprint(&incoming) {
            Ok(blueprint) => break (incoming, blueprint),
            Err(error) => incoming.refuse(&error),
        }
    };
    let ((queue, inbox), target) = (mpsc::unbounded_channel(), blueprint.target.clone());
    let bundles = first.request.bundles();
    tokio::task::spawn_blocking(move || {
        for incoming in std::iter::once(first).chain(std::iter::from_fn(|| requests.blocking_recv())) {
            match load::jobs(&incoming.request, &target) {
                Ok(jobs) => {
                    for (position, job) in jobs.into_iter().enumerate() {
                        drop(queue.send(((incoming.replies.clone(), position), job)));
                    }
                }
                Err(error) => incoming.refuse(&error),
            }
        }
    });
    let mut executor =
        Executor::new(blueprint, Limits::jobs(DEFAULT_JOBS), Arc::new(|_| {}), closed).with_bundles(bundles);
    executor.serve(inbox, |(replies, position), result| drop(replies.send(Reply::finished(position, result)))).await;
    executor.stop().await;
}
