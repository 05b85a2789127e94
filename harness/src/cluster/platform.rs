//! The systems for which Kubernetes' servers are published.

use std::{env::consts, fmt};

/// By Go's names, which the published files use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Platform {
    pub(super) os: &'static str,
    pub(super) arch: &'static str,
}

impl Platform {
    pub(super) const LINUX_AMD64: Self = Self { os: "linux", arch: "amd64" };
    pub(super) const MACOS_ARM64: Self = Self { os: "darwin", arch: "arm64" };

    pub(super) fn here() -> Self {
        let arch = match consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "powerpc64" if cfg!(target_endian = "little") => "ppc64le",
            other => other,
        };
        Self { os: if consts::OS == "macos" { "darwin" } else { consts::OS }, arch }
    }

    /// Whether the Kubernetes project itself publishes the servers.
    pub(super) fn has_official_servers(self) -> bool {
        self.os == "linux" && ["amd64", "arm64", "ppc64le", "s390x"].contains(&self.arch)
    }

    pub(super) fn has_controller_manager(self) -> bool {
        self.has_official_servers() || self == Self::MACOS_ARM64
    }

    pub(super) fn file_name(self, program: &str) -> String {
        format!("{program}{}", if self.os == "windows" { ".exe" } else { "" })
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.os, self.arch)
    }
}
