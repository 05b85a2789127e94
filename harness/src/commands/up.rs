use std::io;
use std::process::ExitCode;
use std::time::Duration;

use super::{Outcome, Setup, block_on, show_notes};
use crate::install::Bundle;
use crate::report::{Exit, Terminal, say, shell_word, warn};
use crate::suite::warm::{Charter, Client, Place, Request};
use crate::suite::{DEFAULT_JOBS, Interrupt};
use crate::target::{Backend, Target};
use crate::yaml::InputError;

/// Keeps a cluster for the target until it has been unused for `idle`, and prints its kubeconfig.
pub fn up(setup: &Setup, idle: Duration) -> ExitCode {
    block_on(bring_up(setup, idle))
}

async fn bring_up(setup: &Setup, idle: Duration) -> Outcome {
    let mut notes = Vec::new();
    let target = setup.load_target(&mut notes).map_err(|error| vec![error])?;
    Bundle::load(&target).map_err(|error| vec![error])?;
    if target.cluster.backend == Backend::Existing {
        return Err(vec![InputError::plain("an existing cluster is up already; `towtank run` uses it as it is")]);
    }
    if idle.is_zero() || idle > Duration::from_secs(30 * 24 * 60 * 60) {
        return Err(vec![InputError::plain("--idle must be longer than zero and at most 30 days")]);
    }
    show_notes(&notes);
    let interrupt = Interrupt::listen();
    let (mut client, place, started) = match keeper_of(&target, idle).await {
        Ok(found) => found,
        Err(error) => return Ok(failed(&format!("the warm cluster could not be started: {error}"))),
    };
    let (terminal, mut request) = (Terminal::new(0, None), Request::new(setup, Vec::new(), DEFAULT_JOBS));
    request.idle = Some(idle);
    let emit = terminal.emit();
    let ready = tokio::select! {
        ready = client.run(request, &emit, |_, _| {}) => ready.map_err(Some),
        () = interrupt.wait() => Err(None),
    };
    terminal.close();
    if let Err(why) = ready {
        if started && let Some(client) = Client::connect(&place).await {
            client.down().await;
        }
        return Ok(why.map_or(Exit::Interrupted, |why| failed(&why)));
    }
    let idle = humantime::format_duration(idle);
    warn(format!("Runs on this target use it until `towtank down`, or until none has for {idle}."));
    say(format!("export KUBECONFIG={}", shell_word(&place.kubeconfig().to_string_lossy())));
    Ok(Exit::Passed)
}

/// Connects to the process that keeps the target's cluster, and tells whether that is new.
pub(super) async fn keeper_of(target: &Target, idle: Duration) -> io::Result<(Client, Place, bool)> {
    let charter = Charter { place: Place::of_target(target)?, idle, shared: false };
    if let Some(other) = Client::connect(&charter.place).await.filter(|client| !client.is_same_build()) {
        warn("note: ending the warm cluster that another build of towtank keeps");
        other.down().await;
    }
    let (client, started) = Client::start(&charter).await?;
    Ok((client, charter.place, started))
}

fn failed(why: &str) -> Exit {
    warn(format!("error: {why}"));
    Exit::Environment
}
