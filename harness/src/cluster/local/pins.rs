//! The conda-forge packages for Linux on x86-64 whose checksums are built in.

use crate::cluster::version::Version;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Pin {
    pub(super) file: &'static str,
    pub(super) sha256: &'static str,
}

impl Pin {
    pub(super) fn stem(&self) -> &'static str {
        self.file.trim_end_matches(".conda").trim_end_matches(".tar.bz2")
    }
}

pub(super) const ETCD: Pin = Pin {
    file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
    sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
};

pub(super) struct Release {
    version: semver::Version,
    pub(super) server: Pin,
    pub(super) client: Pin,
}

/// Oldest first.
static RELEASES: [Release; 4] = [
    Release {
        version: semver::Version::new(1, 31, 4),
        server: Pin {
            file: "kubernetes-server-1.31.4-h6d84b8b_0.conda",
            sha256: "ff4ff75dcfa1b8642d89129c31eca5b10898364553d1e4a8815766a5e8a636f8",
        },
        client: Pin {
            file: "kubernetes-client-1.31.4-h6d84b8b_0.conda",
            sha256: "88cc0f8eec6115f9139d5d30ebad3f3e1c67480bb327ace3e45e1853258b5a56",
        },
    },
    Release {
        version: semver::Version::new(1, 32, 3),
        server: Pin {
            file: "kubernetes-server-1.32.3-h6d84b8b_0.conda",
            sha256: "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d",
        },
        client: Pin {
            file: "kubernetes-client-1.32.3-h6d84b8b_0.conda",
            sha256: "387729132844fb0c71fce73adeb1502a05d52b1ec94299d3794b7d842e96cc0c",
        },
    },
    Release {
        version: semver::Version::new(1, 33, 4),
        server: Pin {
            file: "kubernetes-server-1.33.4-hc050d84_0.conda",
            sha256: "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9",
        },
        client: Pin {
            file: "kubernetes-client-1.33.4-hc050d84_0.conda",
            sha256: "70e226ee1a834aa3d9d7010cdeebc5f51f52b0c370fb34e62a8ff1c8b4af32a1",
        },
    },
    Release {
        version: semver::Version::new(1, 34, 3),
        server: Pin {
            file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
            sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        },
        client: Pin {
            file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
            sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        },
    },
];

impl Release {
    pub(super) fn of(version: &Version) -> Option<&'static Self> {
        RELEASES.iter().find(|release| version.admits(&release.version))
    }

    /// The newest release whose controller manager may talk to an API server of this minor version.
    pub(super) fn at_most(minor: u64) -> Option<&'static Self> {
        RELEASES.iter().rfind(|release| release.version.minor <= minor)
    }
}
