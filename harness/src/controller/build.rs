//! Runs the target's build command.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::ControllerError;
use crate::caller;
use crate::cluster::run_to_end;

/// Builds, and gives the executable if cargo made exactly one.
pub(crate) async fn build(arguments: &[String], dir: &Path) -> Result<Option<PathBuf>, ControllerError> {
    let Some((program, rest)) = arguments.split_first() else { return Ok(None) };
    let mut command = command(program, dir);
    command.args(rest);
    let is_cargo = Path::new(program).file_stem().is_some_and(|stem| stem == "cargo");
    if is_cargo && rest.iter().any(|argument| argument == "build" || argument == "b") {
        command.arg("--message-format=json-render-diagnostics");
    }
    let failed = |cause: String| ControllerError::Build { command: arguments.join(" "), cause };
    let output = run_to_end(command).await.map_err(|error| failed(error.to_string()))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if !output.status.success() {
        let said = if is_cargo { stderr } else { stdout + stderr };
        let lines: Vec<_> = said.lines().collect();
        return Err(failed(format!("{}\n{}", output.status, lines[lines.len().saturating_sub(60)..].join("\n"))));
    }
    let messages = stdout.lines().filter(|line| line.contains("\"executable\":\""));
    let mut executables = messages
        .filter_map(|line| Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?)));
    Ok(executables.next().filter(|_| executables.next().is_none()))
}

/// A command that runs in `dir`, as if typed there.
pub(crate) fn command(program: &str, dir: &Path) -> Command {
    let is_path = Path::new(program).components().count() > 1;
    let mut command = caller::command(if is_path { dir.join(program) } else { program.into() });
    command.current_dir(dir);
    // Cargo sets these for the program it runs. A nested cargo would see them change, and rebuild.
    let inherited = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_", "CARGO_PRIMARY_", "OUT_DIR"];
    for (name, _) in caller::variables() {
        if inherited.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}
