//! Which tag of `rancher/k3s` has a version of Kubernetes.

use crate::cluster::{check::SpecError, version::Version};

/// From k3s's release notes. The image has no tag for a minor version that is kept up to date.
const KNOWN: [&str; 7] =
    ["1.31.10+k3s1", "1.32.11+k3s3", "1.33.7+k3s1", "1.34.2+k3s1", "1.35.5+k3s1", "1.36.5+k3s1", "1.37.1+k3s1"];

pub(in crate::cluster) fn tag(version: Option<&str>) -> Result<String, SpecError> {
    let asked = Version::asked(version)?;
    let named = asked.exact.clone().filter(|exact| !exact.build.is_empty() || exact.pre.contains("k3s"));
    let known =
        || KNOWN.iter().filter_map(|known| semver::Version::parse(known).ok()).find(|known| asked.admits(known));
    match named.or_else(known) {
        Some(release) => Ok(format!("v{release}").replace('+', "-")),
        None if asked.exact.is_some() => Ok(format!("v{asked}-k3s1")),
        None => Err(SpecError::NoK3sTag(asked.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(None, Some("v1.34.2-k3s1"))]
    #[case(Some("1.37"), Some("v1.37.1-k3s1"))]
    #[case(Some("1.32.11"), Some("v1.32.11-k3s3"))]
    #[case(Some("1.32.11+k3s2"), Some("v1.32.11-k3s2"))]
    #[case(Some("v1.35.0-k3s3"), Some("v1.35.0-k3s3"))]
    #[case(Some("1.40.2"), Some("v1.40.2-k3s1"))]
    #[case(Some("1.40"), None)]
    fn a_patch_needs_no_entry_in_the_table(#[case] version: Option<&str>, #[case] expected: Option<&str>) {
        assert_eq!(tag(version).ok().as_deref(), expected);
    }
}
