//! The Kubernetes versions that towtank can start, and what is pinned for each.

use super::check::SpecError;

/// Whether the pinned packages run on this platform.
pub(super) const HAS_BINARIES: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// A conda-forge package for `linux-64`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Package {
    pub(super) file: &'static str,
    #[cfg_attr(not(feature = "download"), allow(dead_code))]
    pub(super) sha256: &'static str,
    /// The programs to take from its `bin` folder.
    pub(super) programs: &'static [&'static str],
}

pub(super) const ETCD: Package = Package {
    file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
    sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    programs: &["etcd"],
};

/// One minor version of Kubernetes.
#[derive(Debug)]
pub(super) struct Release {
    pub(super) minor: u32,
    pub(super) server: Package,
    pub(super) client: Package,
    /// A tag of `rancher/k3s`, from k3s's release notes.
    #[cfg_attr(not(feature = "k3s"), allow(dead_code))]
    pub(super) k3s_tag: &'static str,
}

/// A file's name and its SHA-256.
type Pinned = [&'static str; 2];

const fn release(minor: u32, k3s_tag: &'static str, server: Pinned, client: Pinned) -> Release {
    let server =
        Package { file: server[0], sha256: server[1], programs: &["kube-apiserver", "kube-controller-manager"] };
    Release { minor, server, client: Package { file: client[0], sha256: client[1], programs: &["kubectl"] }, k3s_tag }
}

/// Oldest first.
static RELEASES: [Release; 4] = [
    release(
        31,
        "v1.31.10-k3s1",
        [
            "kubernetes-server-1.31.4-h6d84b8b_0.conda",
            "ff4ff75dcfa1b8642d89129c31eca5b10898364553d1e4a8815766a5e8a636f8",
        ],
        [
            "kubernetes-client-1.31.4-h6d84b8b_0.conda",
            "88cc0f8eec6115f9139d5d30ebad3f3e1c67480bb327ace3e45e1853258b5a56",
        ],
    ),
    release(
        32,
        "v1.32.11-k3s3",
        [
            "kubernetes-server-1.32.3-h6d84b8b_0.conda",
            "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d",
        ],
        [
            "kubernetes-client-1.32.3-h6d84b8b_0.conda",
            "387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c",
        ],
    ),
    release(
        33,
        "v1.33.7-k3s1",
        [
            "kubernetes-server-1.33.4-hc050d84_0.conda",
            "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
        ],
        [
            "kubernetes-client-1.33.4-hc050d84_0.conda",
            "70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
        ],
    ),
    release(
        34,
        "v1.34.2-k3s1",
        [
            "kubernetes-server-1.34.3-h6950dcc_0.conda",
            "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        ],
        [
            "kubernetes-client-1.34.3-h6950dcc_0.conda",
            "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        ],
    ),
];

impl Release {
    /// The release for a version such as `1.34`; the newest when none is asked for.
    pub(super) fn find(version: Option<&str>) -> Result<&'static Self, SpecError> {
        let [.., newest] = &RELEASES;
        let Some(version) = version else { return Ok(newest) };
        let pinned = |release: &&Self| version.trim_start_matches('v') == format!("1.{}", release.minor);
        RELEASES.iter().find(pinned).ok_or_else(|| {
            let known = RELEASES.iter().map(|release| format!("1.{}", release.minor)).collect();
            SpecError::UnknownVersion { version: version.to_owned(), known }
        })
    }

    /// The newest release whose controller manager may talk to an API server of this minor version.
    pub(super) fn at_most(minor: u32) -> Option<&'static Self> {
        RELEASES.iter().rfind(|release| release.minor <= minor)
    }
}

/// The `1.34` of `v1.34.3`, which is how a target names a version.
pub(crate) fn minor_version(version: &str) -> String {
    version.trim_start_matches('v').split('.').take(2).collect::<Vec<_>>().join(".")
}

/// The `34` of `1.34`, `v1.34.3` or `v1.34.3+k3s1`.
pub(super) fn minor(version: &str) -> Result<u32, SpecError> {
    let rest = version.trim_start_matches('v').strip_prefix("1.");
    rest.and_then(|rest| rest.split('.').next()?.parse().ok())
        .ok_or_else(|| SpecError::InvalidVersion(version.to_owned()))
}
