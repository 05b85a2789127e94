use std::process::ExitCode;
use std::time::Duration;

use super::{Outcome, Setup, block_on, environment_error, show_notes};
use crate::install::Bundle;
use crate::report::{Exit, Terminal, say, shell_word, warn};
use crate::suite::warm::{Client, ClientError, Request, ServerConfig, ServerFiles, SpawnError};
use crate::suite::{DEFAULT_JOBS, Interrupt};
use crate::target::{Backend, Target};
use crate::yaml::InputError;

/// Keeps a cluster for the target until it has been unused for `idle`, and prints its kubeconfig.
pub fn up(setup: &Setup, idle: Duration) -> ExitCode {
    block_on(bring_up(setup, idle))
}

async fn bring_up(setup: &Setup, idle: Duration) -> Outcome {
    let mut notes = Vec::new();
    let target = setup.load_target(&mut notes)?;
    Bundle::load(&target)?;
    if target.cluster.backend == Backend::Existing {
        return Err(vec![InputError::plain("an existing cluster is up already; `towtank run` uses it as it is")]);
    }
    if idle.is_zero() || idle > Duration::from_secs(30 * 24 * 60 * 60) {
        return Err(vec![InputError::plain("--idle must be longer than zero and at most 30 days")]);
    }
    show_notes(&notes);
    let interrupt = Interrupt::listen();
    let (mut client, files, started) = match connect_or_start(&target, idle).await {
        Ok(found) => found,
        Err(error) => return Ok(environment_error(format!("the warm cluster could not be started: {error}"))),
    };
    let (terminal, mut request) = (Terminal::new(0, None), Request::new(setup, Vec::new(), DEFAULT_JOBS));
    request.idle = Some(idle);
    let emit = terminal.emit();
    let ready = tokio::select! {
        ready = client.run(request, &emit, |_, _| {}) => ready,
        () = interrupt.wait() => Err(ClientError::Interrupted),
    };
    terminal.close();
    if let Err(error) = ready {
        if started && let Some(client) = Client::connect(&files).await {
            client.down().await;
        }
        return Ok(match error {
            ClientError::Interrupted => Exit::Interrupted,
            error => environment_error(error),
        });
    }
    let idle = humantime::format_duration(idle);
    warn(format!("Runs on this target use it until `towtank down`, or until none has for {idle}."));
    say(format!("export KUBECONFIG={}", shell_word(&files.kubeconfig().to_string_lossy())));
    Ok(Exit::Passed)
}

/// Connects to the target's server, and tells whether that had to be started.
pub(super) async fn connect_or_start(
    target: &Target,
    idle: Duration,
) -> Result<(Client, ServerFiles, bool), SpawnError> {
    let config = ServerConfig { files: ServerFiles::of_target(target)?, idle, shared: false };
    if let Some(other) = Client::connect(&config.files).await.filter(|client| !client.is_same_build()) {
        warn("note: ending the warm cluster that another build of towtank keeps");
        other.down().await;
    }
    let (client, started) = Client::start(&config).await?;
    Ok((client, config.files, started))
}
