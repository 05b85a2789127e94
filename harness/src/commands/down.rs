use std::process::ExitCode;

use super::{Setup, block_on};
use crate::report::{Exit, say, warn};
use crate::suite::warm::{Client, ServerFiles};
use crate::yaml::InputError;

/// Ends the target's warm cluster, even if the target file has since been broken or removed.
pub fn down(setup: &Setup) -> ExitCode {
    block_on(async {
        let file = setup.target_file()?;
        let files = ServerFiles::of_target_file(&file).map_err(|error| InputError::wrap_in_file(&file, error))?;
        if let Some(client) = Client::connect(&files).await {
            client.down().await;
            say("ended the warm cluster");
        } else if Client::is_listening(&files).await {
            warn("error: the warm cluster's process does not answer; if it is suspended, resume it and try again");
            return Ok(Exit::Environment);
        } else {
            files.clear();
            say("this target has no warm cluster");
        }
        Ok(Exit::Passed)
    })
}
