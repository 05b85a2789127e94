//! The `towtank` command: arguments in, library calls out.

mod common;
mod conform;
mod convert;
mod exec;
mod explore;
mod fuzz;
mod init;
mod lint;
#[cfg(test)]
mod manual_tests;
mod repro;
mod run;
mod schema;
mod search;
mod up;
mod upgrade;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use towtank::commands;

use common::Tests;

/// Integration tests for Kubernetes operators against a real control plane.
#[derive(Parser)]
#[command(name = "towtank", version, after_help = EXIT_CODES)]
enum Command {
    /// Run scenarios
    Run(run::Arguments),
    /// Look for bugs by making each of the controller's writes go wrong in turn
    Explore(explore::Arguments),
    /// Look for bugs by changing the fields of the scenarios' custom resources
    Fuzz(fuzz::Arguments),
    /// Report what this build of the operator changes or refuses after an upgrade from an older one
    Upgrade(upgrade::Arguments),
    /// Print the names of the tests that would run
    List(Tests),
    /// Find mistakes in the scenarios and the target file, without starting a cluster
    Check(Tests),
    /// Rewrite kuttl or Chainsaw tests as scenarios
    Convert(convert::Arguments),
    /// Run a shared suite against a fork, and report which features conform
    Conform(conform::Arguments),
    /// Turn a bug report's manifests into a scenario, or shrink a failing one
    Repro(repro::Arguments),
    /// Check CRDs for missing list types and breaking changes
    Lint(lint::Arguments),
    /// Write towtank.yaml, which says how to run your operator, and a first scenario
    Init(init::Arguments),
    /// Print the JSON Schema of scenarios or of target files, for your editor
    Schema(schema::Arguments),
    /// Run a program, such as an envtest suite, with an empty cluster
    Exec(exec::Arguments),
    /// Start a cluster that later runs reuse, and print the command that exports its KUBECONFIG
    Up(up::Arguments),
    /// End the cluster that `up` keeps
    Down(common::SetupFlags),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

const EXIT_CODES: &str = "\
Exit codes:
  0  all passed
  1  a scenario failed
  2  a file or argument is wrong, or nothing was selected
  3  the cluster or the controller could not be built or started, or the cluster broke";

fn main() -> ExitCode {
    if let Some(code) = commands::serve_if_asked() {
        return code;
    }
    match Command::parse() {
        Command::Run(arguments) => arguments.run(),
        Command::Explore(arguments) => arguments.run(),
        Command::Fuzz(arguments) => arguments.run(),
        Command::Upgrade(arguments) => arguments.run(),
        Command::List(tests) => commands::list(&tests.setup(), &tests.selection()),
        Command::Check(tests) => commands::check(&tests.setup(), &tests.selection()),
        Command::Convert(arguments) => arguments.run(),
        Command::Conform(arguments) => arguments.run(),
        Command::Repro(arguments) => arguments.run(),
        Command::Lint(arguments) => arguments.run(),
        Command::Init(arguments) => arguments.run(),
        Command::Schema(arguments) => arguments.run(),
        Command::Exec(arguments) => arguments.run(),
        Command::Up(arguments) => arguments.run(),
        Command::Down(flags) => commands::down(&flags.setup()),
        Command::Completions { shell } => {
            // Into memory first: the generator panics if its reader goes away.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "towtank", &mut script);
            std::io::Write::write_all(&mut std::io::stdout(), &script).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
        }
    }
}
