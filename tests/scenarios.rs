//! The shipped suite against the reference operator.

fn main() -> std::process::ExitCode {
    towtank::suite!().run()
}
