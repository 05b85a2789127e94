//! Serves the processes of one nextest run: their tests join one executor as they come.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::door::Visit;
use super::load;
use super::wire::Reply;
use crate::suite::{DEFAULT_JOBS, Executor, Interrupt, Limits};

pub(super) async fn serve(mut visits: mpsc::UnboundedReceiver<Visit>, closed: Interrupt) {
    let (first, blueprint) = loop {
        let Some(visit) = visits.recv().await else { return };
        match load::blueprint(&visit) {
            Ok(blueprint) => break (visit, blueprint),
            Err(error) => drop(visit.replies.send(Reply::Refused(error.to_string()))),
        }
    };
    let ((queue, inbox), target) = (mpsc::unbounded_channel(), blueprint.target.clone());
    let bundles = first.request.bundles();
    tokio::task::spawn_blocking(move || {
        for visit in std::iter::once(first).chain(std::iter::from_fn(|| visits.blocking_recv())) {
            match load::jobs(&visit.request, &target) {
                Ok(jobs) => {
                    for (position, job) in jobs.into_iter().enumerate() {
                        drop(queue.send(((visit.replies.clone(), position), job)));
                    }
                }
                Err(error) => drop(visit.replies.send(Reply::Refused(error.to_string()))),
            }
        }
    });
    let mut executor =
        Executor::new(blueprint, Limits::jobs(DEFAULT_JOBS), Arc::new(|_| {}), closed).with_bundles(bundles);
    executor.serve(inbox, |(replies, position), result| drop(replies.send(Reply::finished(position, result)))).await;
    executor.stop().await;
}
