use std::process::ExitCode;

use crate::report::{Exit, say};

/// Prints the JSON Schema of a scenario file.
pub fn scenario_schema() -> ExitCode {
    print(&crate::scenario::json_schema())
}

/// Prints the JSON Schema of a target file.
pub fn target_schema() -> ExitCode {
    print(&crate::target::json_schema())
}

fn print(schema: &serde_json::Value) -> ExitCode {
    say(format!("{schema:#}"));
    Exit::Passed.into()
}
