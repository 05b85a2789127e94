//! Whether the API server may keep its watch cache, as it does in a real cluster.
//!
//! The cache answers towtank's reads, which name no resource version, only once it has caught up with etcd. An old
//! etcd cannot tell it when that is, and the API server then refuses streaming lists.

use std::{path::Path, process::Command, time::Duration};

use super::pins;
use crate::cluster::run_to_end;

/// Only a wrapper that drops its arguments takes this long.
const PATIENCE: Duration = Duration::from_secs(30);

/// `etcd` is a command without arguments.
pub(super) async fn works_with(mut etcd: Command) -> bool {
    let folder = Path::new(etcd.get_program()).parent();
    if folder.is_some_and(|folder| folder.ends_with(pins::ETCD.stem())) {
        return false;
    }
    etcd.arg("--version");
    let Ok(Ok(output)) = tokio::time::timeout(PATIENCE, run_to_end(etcd)).await else { return false };
    reports_progress(&String::from_utf8_lossy(&output.stdout))
}

fn reports_progress(version_output: &str) -> bool {
    let version = version_output.lines().find_map(|line| line.strip_prefix("etcd Version:"));
    let version = version.and_then(|version| semver::Version::parse(version.trim()).ok());
    version.is_some_and(|v| (v.major, v.minor, v.patch) >= if v.minor == 4 { (3, 4, 31) } else { (3, 5, 13) })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("3.4.30", false)]
    #[case("3.4.31", true)]
    #[case("3.5.12", false)]
    #[case("3.5.13", true)]
    #[case("3.7.0-rc.0", true)]
    #[case("unknown", false)]
    fn it_takes_an_etcd_that_reports_its_progress(#[case] version: &str, #[case] works: bool) {
        assert_eq!(reports_progress(&format!("etcd Version: {version}\r\nGo Version: go1.26.8\n")), works);
    }
}
