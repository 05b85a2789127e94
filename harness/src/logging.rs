//! The harness's own log, which `TOWTANK_LOG` turns on.

use tracing_subscriber::EnvFilter;

/// A bare level is meant for towtank, and not for the libraries under it.
fn directives(wanted: &str) -> String {
    if wanted.parse::<tracing::Level>().is_ok() { format!("towtank={wanted}") } else { wanted.to_owned() }
}

pub(crate) fn start() {
    if let Some(wanted) = crate::caller::text("TOWTANK_LOG") {
        let subscriber = tracing_subscriber::fmt().with_env_filter(EnvFilter::new(directives(&wanted)));
        // A test's own subscriber stays, and gets the same events.
        let _already_set = subscriber.log_internal_errors(false).with_writer(std::io::stderr).try_init();
    }
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("debug", "towtank=debug")]
    #[case("kube=trace,towtank=warn", "kube=trace,towtank=warn")]
    fn a_bare_level_is_for_towtank(#[case] wanted: &str, #[case] directives: &str) {
        assert_eq!(super::directives(wanted), directives);
    }
}
