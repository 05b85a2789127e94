//! A Kubernetes version, as a target names it or as a server reports it.

use std::fmt;

use super::check::SpecError;

/// The first version that serves the discovery document which the client reads.
pub(super) const OLDEST: u64 = 30;

/// `1.34`, or one release of it such as `1.34.3`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Version {
    pub(super) minor: u64,
    pub(super) exact: Option<semver::Version>,
}

impl Version {
    pub(super) const DEFAULT: Self = Self::any_patch(34);

    pub(super) const fn any_patch(minor: u64) -> Self {
        Self { minor, exact: None }
    }

    /// Strict, because the text becomes part of a URL and of a folder's name.
    pub(super) fn parse(text: &str) -> Result<Self, SpecError> {
        let (minor, bare) = (minor(text)?, text.trim_start_matches('v'));
        if bare == format!("1.{minor}") {
            return Ok(Self::any_patch(minor));
        }
        let exact = bare.parse().map_err(|_| SpecError::InvalidVersion(text.to_owned()))?;
        Ok(Self { minor, exact: Some(exact) })
    }

    /// The version to start when towtank supplies the API server.
    pub(super) fn asked(text: Option<&str>) -> Result<Self, SpecError> {
        match text.map_or(Ok(Self::DEFAULT), Self::parse)? {
            version if version.minor < OLDEST => Err(SpecError::TooOld(version.to_string())),
            version => Ok(version),
        }
    }

    /// Whether `release` is one that was asked for. A pre-release has to be asked for by name.
    pub(super) fn admits(&self, release: &semver::Version) -> bool {
        match &self.exact {
            Some(exact) => exact.cmp_precedence(release).is_eq(),
            None => (release.major, release.minor) == (1, self.minor) && release.pre.is_empty(),
        }
    }
}

/// Without a distribution's suffix, such as `+k3s1`.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.exact {
            Some(exact) => semver::Version { build: semver::BuildMetadata::EMPTY, ..exact.clone() }.fmt(f),
            None => write!(f, "1.{}", self.minor),
        }
    }
}

/// The `34` of `1.34`, `v1.34.3` or `v1.34.3+k3s1`.
pub(super) fn minor(version: &str) -> Result<u64, SpecError> {
    let rest = version.trim_start_matches('v').strip_prefix("1.");
    rest.and_then(|rest| rest.split('.').next()?.parse().ok())
        .ok_or_else(|| SpecError::InvalidVersion(version.to_owned()))
}

/// What to ask for to repeat a run on a server that reported `found`: the patch that was asked for, if that is what
/// ran, and otherwise the minor version, which every backend and platform has.
pub(crate) fn version_to_repeat(asked: Option<&str>, found: &str) -> String {
    let name = |text| Version::parse(text).ok().map(|version| version.to_string());
    match asked {
        Some(asked) if name(asked).is_some() && name(asked) == name(found) => asked.to_owned(),
        _ => found.trim_start_matches('v').split('.').take(2).collect::<Vec<_>>().join("."),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(None, Some("1.34"))]
    #[case(Some("v1.30"), Some("1.30"))]
    #[case(Some("1.99.1"), Some("1.99.1"))]
    #[case(Some("1.38.0-rc.0"), Some("1.38.0-rc.0"))]
    #[case(Some("v1.35.0+k3s3"), Some("1.35.0"))]
    #[case(Some("1.29"), None)]
    #[case(Some("1.034"), None)]
    #[case(Some("1.34.x"), None)]
    #[case(Some("1.34./../x"), None)]
    #[case(Some("2.34.0"), None)]
    #[case(Some("latest"), None)]
    fn reads_what_is_asked_for(#[case] text: Option<&str>, #[case] read: Option<&str>) {
        assert_eq!(Version::asked(text).ok().map(|version| version.to_string()).as_deref(), read);
    }

    #[rstest]
    #[case(None, "v1.34.3", "1.34")]
    #[case(Some("1.36"), "v1.36.2", "1.36")]
    #[case(Some("1.36.2"), "v1.36.2+k3s1", "1.36.2")]
    #[case(Some("1.36.1"), "v1.36.2", "1.36")]
    fn a_repeat_keeps_a_patch_that_was_asked_for(#[case] asked: Option<&str>, #[case] ran: &str, #[case] again: &str) {
        assert_eq!(version_to_repeat(asked, ran), again);
    }
}
