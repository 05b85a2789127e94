//! Finds a package's address and checksum.

use std::path::PathBuf;

use rattler_conda_types::{Channel, ChannelConfig};

use super::{
    fetch::{self, Checksum, FetchError},
    index::{self, Listed},
};
use crate::cluster::{
    ClusterError,
    local::package::Package,
    platform::Platform,
    version::{OLDEST, Version},
};

const CONDA_MIRROR: &str = "TOWTANK_MIRROR";
const RELEASE_MIRROR: &str = "TOWTANK_RELEASE_MIRROR";
const KUBERNETES: &str = "https://dl.k8s.io";
const ENVTEST_INDEX: &str = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD";
const ENVTEST_ARCHIVES: &str = "https://github.com/kubernetes-sigs/controller-tools/releases/download";

/// Where a package is looked for.
pub(super) struct Site {
    /// The variable that names a mirror of it.
    pub(super) variable: &'static str,
    mirror: Option<String>,
}

pub(super) struct Located {
    pub(super) url: String,
    pub(super) checksum: Checksum,
}

impl Located {
    pub(super) fn file(&self) -> &str {
        self.url.rsplit('/').next().unwrap_or_default()
    }
}

impl Site {
    pub(super) fn of(package: &Package) -> Self {
        let is_conda = matches!(package, Package::Pinned(..) | Package::CondaManager(_));
        let variable = if is_conda { CONDA_MIRROR } else { RELEASE_MIRROR };
        Self { variable, mirror: crate::caller::text(variable) }
    }

    pub(super) fn is_mirrored(&self) -> bool {
        self.mirror.is_some()
    }

    #[cfg(test)]
    pub(super) fn mirrored_at(self, url: &str) -> Self {
        Self { mirror: Some(url.to_owned()), ..self }
    }

    pub(super) fn locate(&self, package: &Package, platform: Platform) -> Result<Located, ClusterError> {
        match package {
            Package::Pinned(pin, _) => {
                let url = self.conda(&format!("linux-64/{}", pin.file))?;
                Ok(Located { url, checksum: Checksum::Pinned(pin.sha256) })
            }
            Package::Official(program, version) => self.official(program, version, platform),
            Package::Envtest(version) => {
                self.envtest(version, platform, |listed| listed.iter().rfind(|one| version.admits(&one.version)))
            }
            Package::EnvtestEtcd(minor) => {
                self.envtest(&Version::any_patch(*minor), platform, |listed| index::up_to(listed, *minor))
            }
            Package::CondaManager(minor) => self.conda_manager(*minor, platform),
        }
    }

    pub(super) fn failure(&self, url: &str, error: FetchError) -> ClusterError {
        ClusterError::Download { url: fetch::without_password(url), mirror: self.variable, source: error.into() }
    }

    fn url(&self, origin: &str, path: &str) -> String {
        format!("{}/{path}", self.mirror.as_deref().unwrap_or(origin).trim_end_matches('/'))
    }

    fn conda(&self, path: &str) -> Result<String, ClusterError> {
        let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(PathBuf::new()));
        Ok(self.url(&channel.map_err(ClusterError::Channel)?.base_url.to_string(), path))
    }

    fn official(&self, program: &str, version: &Version, platform: Platform) -> Result<Located, ClusterError> {
        let read = |path: &str, parse: &dyn Fn(&str) -> Option<String>| {
            let url = self.url(KUBERNETES, path);
            match fetch::text(&url) {
                Err(FetchError::NotFound) => {
                    let detail = format!("there is no {}", fetch::without_password(&url));
                    Err(not_published(program, version, platform, detail))
                }
                answer => answer
                    .and_then(|text| parse(text.trim()).ok_or(FetchError::Unexpected))
                    .map_err(|error| self.failure(&url, error)),
            }
        };
        let release = match version.exact {
            Some(_) => version.to_string(),
            None => read(&format!("release/stable-{version}.txt"), &|text: &str| {
                Some(Version::parse(text).ok()?.exact.filter(|newest| version.admits(newest))?.to_string())
            })?,
        };
        let path = format!("release/v{release}/bin/{}/{}/{program}", platform.os, platform.arch);
        let sha256 = read(&format!("{path}.sha256"), &|text: &str| {
            let sum = text.split_whitespace().next()?;
            (sum.len() == 64 && sum.bytes().all(|digit| digit.is_ascii_hexdigit())).then(|| sum.to_owned())
        })?;
        Ok(Located { url: self.url(KUBERNETES, &path), checksum: Checksum::Sha256(sha256) })
    }

    fn envtest(
        &self,
        version: &Version,
        platform: Platform,
        pick: impl Fn(&[Listed]) -> Option<&Listed>,
    ) -> Result<Located, ClusterError> {
        let url = self.url(ENVTEST_INDEX, "envtest-releases.yaml");
        let listed = fetch::text(&url)
            .and_then(|yaml| index::envtest(&yaml, platform).map_err(FetchError::Unreadable))
            .map_err(|error| self.failure(&url, error))?;
        let unlisted = || not_published("envtest archive", version, platform, offered(&listed));
        let archive = pick(&listed).ok_or_else(unlisted)?;
        let url = self.url(ENVTEST_ARCHIVES, &format!("envtest-v{}/{}", archive.version, archive.file));
        Ok(Located { url, checksum: Checksum::Sha512(archive.checksum.clone()) })
    }

    fn conda_manager(&self, minor: u64, platform: Platform) -> Result<Located, ClusterError> {
        let url = self.conda("osx-arm64/repodata.json.zst")?;
        let listed = fetch::open(&url)
            .and_then(|(body, _)| zstd::Decoder::new(body).map_err(|error| FetchError::Unreadable(error.into())))
            .and_then(|json| index::conda_servers(json).map_err(FetchError::Unreadable))
            .map_err(|error| self.failure(&url, error))?;
        let unlisted =
            || not_published("kube-controller-manager", &Version::any_patch(minor), platform, offered(&listed));
        let package = index::up_to(&listed, minor).ok_or_else(unlisted)?;
        let url = self.conda(&format!("osx-arm64/{}", package.file))?;
        Ok(Located { url, checksum: Checksum::Sha256(package.checksum.clone()) })
    }
}

fn not_published(what: &str, version: &Version, platform: Platform, detail: String) -> ClusterError {
    ClusterError::NotPublished { what: format!("{what} of Kubernetes {version} for {platform}"), detail }
}

fn offered(listed: &[Listed]) -> String {
    let usable = listed.iter().filter(|one| one.version.pre.is_empty() && one.version.minor >= OLDEST);
    let mut versions: Vec<_> = usable.map(|one| one.version.to_string()).collect();
    versions.dedup();
    format!("the index lists {}", if versions.is_empty() { "none".to_owned() } else { versions.join(", ") })
}
