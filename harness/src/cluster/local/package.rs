//! Which download holds a program, for a version and a platform.

use super::pins::{self, Pin, Release};
use crate::cluster::{platform::Platform, version::Version};

pub(super) const ETCD: &str = "etcd";
pub(super) const API_SERVER: &str = "kube-apiserver";
pub(super) const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub(super) const KUBECTL: &str = "kubectl";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Package {
    /// A pinned conda-forge package, and the programs to take from it.
    Pinned(Pin, &'static [&'static str]),
    /// One program, from the Kubernetes project's release site.
    Official(&'static str, Version),
    /// envtest's archive of this version.
    Envtest(Version),
    /// The etcd of envtest's newest archive up to this minor version, which need not have an archive of its own yet.
    EnvtestEtcd(u64),
    /// conda-forge's newest controller manager for macOS up to this minor version.
    CondaManager(u64),
}

impl Package {
    /// Its folder in the cache. The name says what was asked for and not what that came to, so that finding it needs
    /// no network and a new patch release does not change a run unasked.
    pub(super) fn folder(&self, platform: Platform) -> String {
        match self {
            Self::Pinned(pin, _) => pin.stem().to_owned(),
            Self::Official(program, version) => format!("{program}-{version}-{platform}"),
            Self::Envtest(version) => format!("envtest-{version}-{platform}"),
            Self::EnvtestEtcd(minor) => format!("envtest-etcd-1.{minor}-{platform}"),
            Self::CondaManager(minor) => format!("{CONTROLLER_MANAGER}-1.{minor}-{platform}"),
        }
    }

    /// The files that its folder holds.
    pub(super) fn files(&self, platform: Platform) -> Vec<String> {
        let programs: &[&str] = match self {
            Self::Pinned(_, programs) => programs,
            Self::Official(program, _) => std::slice::from_ref(program),
            Self::Envtest(_) => &[ETCD, API_SERVER, KUBECTL],
            Self::EnvtestEtcd(_) => &[ETCD],
            Self::CondaManager(_) => &[CONTROLLER_MANAGER],
        };
        programs.iter().map(|program| platform.file_name(program)).collect()
    }
}

/// The API server that the other programs have to go with.
#[derive(Debug)]
pub(super) enum Server {
    /// One that towtank downloads: what was asked for, and the release that this came to, as far as it is known.
    Ours { asked: Version, release: Version },
    /// One that the user supplies, or another backend's.
    Theirs { minor: u64 },
}

/// `None` where towtank has nothing to offer.
pub(super) fn choose(program: &'static str, server: &Server, platform: Platform) -> Option<Package> {
    let (minor, pinned) = match server {
        Server::Ours { asked, .. } => (asked.minor, Release::of(asked)),
        Server::Theirs { minor } => (*minor, Release::at_most(*minor)),
    };
    let pinned = pinned.filter(|_| platform == Platform::LINUX_AMD64);
    let is_official = platform.has_official_servers();
    Some(match (program, server, pinned) {
        (ETCD, Server::Ours { asked, .. }, _) if !is_official => Package::Envtest(asked.clone()),
        (ETCD, ..) => Package::EnvtestEtcd(minor),

        (KUBECTL, _, Some(release)) => Package::Pinned(release.client, &[KUBECTL]),
        (_, _, Some(release)) => Package::Pinned(release.server, &[API_SERVER, CONTROLLER_MANAGER]),

        (CONTROLLER_MANAGER, ..) if platform == Platform::MACOS_ARM64 => Package::CondaManager(minor),
        (CONTROLLER_MANAGER, ..) if !is_official => return None,
        (CONTROLLER_MANAGER, Server::Theirs { .. }, _) => Package::Official(program, Version::any_patch(minor)),

        (_, Server::Ours { release, .. }, _) if is_official => Package::Official(program, release.clone()),
        (_, Server::Ours { asked, .. }, _) => Package::Envtest(asked.clone()),
        (_, Server::Theirs { .. }, _) => return None,
    })
}

/// What takes the place of the chosen package on a machine that reaches only conda-forge.
pub(super) fn substitute(program: &str, server: &Server, platform: Platform) -> Option<Package> {
    let needs_no_other_site = match server {
        Server::Ours { asked, .. } => Release::of(asked).is_some(),
        Server::Theirs { .. } => true,
    };
    (program == ETCD && platform == Platform::LINUX_AMD64 && needs_no_other_site)
        .then_some(Package::Pinned(pins::ETCD, &[ETCD]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_program_has_a_source_or_none() {
        let ours = |asked, release| {
            let [asked, release] = [asked, release].map(|text| Version::parse(text).unwrap());
            (format!("{asked}"), Server::Ours { asked, release })
        };
        let theirs = |minor| (format!("their 1.{minor}"), Server::Theirs { minor });
        let cases = [
            ("linux", "amd64", ours("1.31", "1.31.4")),
            ("linux", "amd64", ours("1.34.3", "1.34.3")),
            ("linux", "amd64", ours("1.34.9", "1.34.9")),
            ("linux", "amd64", ours("1.36", "1.36.8")),
            ("linux", "amd64", theirs(36)),
            ("linux", "amd64", theirs(30)),
            ("linux", "arm64", ours("1.34", "1.34.9")),
            ("linux", "arm64", theirs(34)),
            ("darwin", "arm64", ours("1.36", "1.36.2")),
            ("darwin", "arm64", theirs(36)),
            ("darwin", "amd64", ours("1.34", "1.34.1")),
            ("windows", "amd64", ours("1.34.1", "1.34.1")),
        ];
        let mut table = String::new();
        for (os, arch, (name, server)) in cases {
            let platform = Platform { os, arch };
            table += &format!("{platform}, {name}\n");
            for program in [ETCD, API_SERVER, CONTROLLER_MANAGER, KUBECTL] {
                if (program, matches!(server, Server::Theirs { .. })) == (API_SERVER, true) {
                    continue;
                }
                let (file, package) = (platform.file_name(program), choose(program, &server, platform));
                assert!(package.as_ref().is_none_or(|package| package.files(platform).contains(&file)));
                assert!(program != CONTROLLER_MANAGER || package.is_some() == platform.has_controller_manager());
                table += &format!("  {}/{file}\n", package.map_or("(none)".into(), |package| package.folder(platform)));
                if let Some(package) = substitute(program, &server, platform) {
                    table += &format!("    or {}/{file}\n", package.folder(platform));
                }
            }
        }
        insta::assert_snapshot!(table);
    }
}
