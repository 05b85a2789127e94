//! Gives each test binary of `go test` a cluster of its own, as envtest does.
//!
//! The packages of a module run side by side, and each installs webhooks that point at its own process. So `go test` is
//! told, through `GOFLAGS`, to start each binary with `towtank exec`.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::caller;
use crate::suite::Setup;

const VARIABLE: &str = "TOWTANK_EXEC";
/// The name of the variable that envtest reads, which is in every program that links it.
const SIGN_OF_ENVTEST: &str = "USE_EXISTING_CLUSTER";

/// What a `towtank exec` tells those that run under it.
#[derive(Serialize, Deserialize)]
pub(super) struct Outer {
    /// With absolute paths, as each test binary runs in its package's folder.
    pub(super) setup: Setup,
    /// Whoever makes this file has the outer cluster.
    pub(super) claim: PathBuf,
}

impl Outer {
    pub(super) fn find() -> Option<Self> {
        serde_json::from_str(&caller::text(VARIABLE)?).ok()
    }

    /// Whether the program can do with the cluster that it has inherited.
    pub(super) fn suffices_for(&self, program: &OsStr) -> bool {
        let bytes = std::fs::read(program).unwrap_or_default();
        memchr::memmem::find(&bytes, SIGN_OF_ENVTEST.as_bytes()).is_none() || File::create_new(&self.claim).is_ok()
    }

    pub(super) fn announce(&self, command: &mut Command) {
        command.envs(serde_json::to_string(self).map(|text| (VARIABLE, text)));
        // The variable replaces what `go env -w` has stored.
        let stored =
            caller::command("go").args(["env", "GOFLAGS"]).output().ok().filter(|output| output.status.success());
        let stored = stored.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
        let flags = stored.or_else(|| caller::text("GOFLAGS")).unwrap_or_default();
        let flags = std::env::current_exe().ok().and_then(|towtank| with_wrapper(&flags, &towtank));
        command.envs(flags.map(|flags| ("GOFLAGS", flags)));
    }
}

/// `None` if the user has a wrapper, or the path has a quote, for which Go has no escape.
fn with_wrapper(flags: &str, towtank: &Path) -> Option<String> {
    let towtank = towtank.to_str().filter(|path| !path.contains(['"', '\'']) && !flags.contains("-exec="))?;
    Some(format!("{flags} '-exec=\"{towtank}\" exec --'").trim_start().to_owned())
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("", "/a b/towtank", Some(r#"'-exec="/a b/towtank" exec --'"#))]
    #[case("-mod=mod", "/towtank", Some(r#"-mod=mod '-exec="/towtank" exec --'"#))]
    #[case("-exec=sudo", "/towtank", None)]
    #[case("", "/it's/towtank", None)]
    fn go_flags(#[case] flags: &str, #[case] towtank: &str, #[case] expected: Option<&str>) {
        assert_eq!(super::with_wrapper(flags, towtank.as_ref()).as_deref(), expected);
    }
}
