//! Reads the lists in which envtest and conda-forge publish their files and checksums.

use std::{collections::BTreeMap, fmt, io::Read};

use serde::{Deserialize, Deserializer, de};

use crate::cluster::{error::Cause, platform::Platform};

/// A file that an index lists.
#[derive(Debug, Clone)]
pub(super) struct Listed {
    pub(super) version: semver::Version,
    pub(super) file: String,
    pub(super) checksum: String,
}

/// The archives for a platform in `envtest-releases.yaml`, oldest first.
pub(super) fn envtest(yaml: &str, platform: Platform) -> Result<Vec<Listed>, Cause> {
    #[derive(Deserialize)]
    struct Index {
        releases: BTreeMap<String, BTreeMap<String, Archive>>,
    }
    #[derive(Deserialize)]
    struct Archive {
        hash: String,
    }
    let releases = serde_yaml::from_str::<Index>(yaml)?.releases.into_iter();
    let listed = releases.filter_map(|(name, mut archives)| {
        let (file, archive) = archives.remove_entry(&format!("envtest-{name}-{platform}.tar.gz"))?;
        Some(Listed { version: name.strip_prefix('v')?.parse().ok()?, file, checksum: archive.hash })
    });
    let mut listed: Vec<_> = listed.collect();
    listed.sort_by(|one, other| one.version.cmp(&other.version));
    Ok(listed)
}

/// The `kubernetes-server` packages in a `repodata.json`, oldest first.
pub(super) fn conda_servers(json: impl Read) -> Result<Vec<Listed>, Cause> {
    #[derive(Deserialize)]
    struct Index {
        #[serde(default, deserialize_with = "servers")]
        packages: Vec<(Listed, u64)>,
        #[serde(default, deserialize_with = "servers", rename = "packages.conda")]
        newer_packages: Vec<(Listed, u64)>,
    }
    let index: Index = serde_json::from_reader(std::io::BufReader::new(json))?;
    let mut builds = [index.packages, index.newer_packages].concat();
    builds.sort_by_key(|(listed, build)| (listed.version.clone(), *build));
    Ok(builds.into_iter().map(|(listed, _)| listed).collect())
}

/// Keeps only those few, with their build numbers, of hundreds of megabytes.
fn servers<'de, D: Deserializer<'de>>(packages: D) -> Result<Vec<(Listed, u64)>, D::Error> {
    #[derive(Deserialize)]
    struct Record {
        version: String,
        build_number: u64,
        sha256: Option<String>,
    }
    struct Servers;
    impl<'de> de::Visitor<'de> for Servers {
        type Value = Vec<(Listed, u64)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("packages by file name")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut packages: A) -> Result<Self::Value, A::Error> {
            let mut found = Vec::new();
            while let Some(file) = packages.next_key::<String>()? {
                if !file.starts_with("kubernetes-server-1.") {
                    packages.next_value::<de::IgnoredAny>()?;
                    continue;
                }
                let record: Record = packages.next_value()?;
                let is_archive = file.ends_with(".conda") || file.ends_with(".tar.bz2");
                if let (true, Ok(version), Some(checksum)) = (is_archive, record.version.parse(), record.sha256) {
                    found.push((Listed { version, file, checksum }, record.build_number));
                }
            }
            Ok(found)
        }
    }
    packages.deserialize_map(Servers)
}

/// The newest stable release whose minor version is `minor` or less.
pub(super) fn up_to(listed: &[Listed], minor: u64) -> Option<&Listed> {
    listed.iter().rfind(|one| one.version.pre.is_empty() && (one.version.major, one.version.minor) <= (1, minor))
}
