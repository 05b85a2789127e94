//! The `cargo test` entry for the suite in the current folder, so that tests can call it as cargo and nextest do.

fn main() -> std::process::ExitCode {
    towtank::Suite::new(".").run()
}
