//! Starts the controller with what a kubelet would give it: the service account folder and the API server's address.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::{Controller, ControllerError, command};
use crate::cluster::{pod_folder, write_private};
use crate::target::LaunchValues;

impl Controller {
    /// The namespace and account of the Pod that it takes itself to be in, if any.
    pub(super) fn pod(&self) -> Option<(&str, &str)> {
        let account = self.own.spec.service_account.as_ref().map(|(namespace, name)| (&**namespace, &**name));
        self.own.spec.in_cluster.then(|| account.unwrap_or(("default", "default")))
    }

    /// The command for `program`, without its arguments.
    pub(super) fn in_pod(
        &self,
        program: &str,
        dir: &Path,
        values: &LaunchValues,
        token: &str,
    ) -> Result<Command, ControllerError> {
        let mut plain = command(program, dir);
        let Some((namespace, _)) = self.pod() else {
            // These would lead it past the tap.
            plain.env_remove("KUBERNETES_SERVICE_HOST").env_remove("KUBERNETES_SERVICE_PORT");
            return Ok(plain);
        };
        let files = values.kubeconfig.with_file_name("service-account");
        for (name, text) in [("token", token), ("ca.crt", &self.ca_pem), ("namespace", namespace)] {
            write_private(files.join(name), text).map_err(ControllerError::launch)?;
        }
        let wrapped = |words: &[OsString]| {
            let mut wrapped = command(&words[0].to_string_lossy(), dir);
            wrapped.args(&words[1..]);
            wrapped
        };
        let words = match self.pod_wrapper.get() {
            Some(words) => words,
            None => {
                let words = pod_folder::wrapper(&files, |words| wrapped(words).output());
                let words = words.map_err(|error| ControllerError::NoPodFolder(error.into()))?;
                self.pod_wrapper.get_or_init(|| words)
            }
        };
        let (mut command, tap) = (wrapped(words), self.tap.credential.address);
        command.arg(plain.get_program()).env("KUBERNETES_SERVICE_HOST", tap.ip().to_string());
        for name in ["KUBERNETES_SERVICE_PORT", "KUBERNETES_SERVICE_PORT_HTTPS"] {
            command.env(name, tap.port().to_string());
        }
        Ok(command)
    }
}
