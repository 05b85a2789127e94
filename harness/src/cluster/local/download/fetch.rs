//! Gets a URL, and checks what comes against a checksum.

use std::{
    io::{self, Read, Write},
    ops::ControlFlow,
    sync::Arc,
    time::Duration,
};

use ring::digest;
use ureq::tls::{RootCerts, TlsConfig};

use crate::{
    cluster::{
        certificates::provider,
        error::{Cause, with_causes},
        ports::is_loopback,
    },
    digest::hex,
};

/// Several times the largest package.
const SIZE_LIMIT: u64 = 512 << 20;

/// In hexadecimal.
pub(super) enum Checksum {
    /// A SHA-256 that is built in.
    Pinned(&'static str),
    Sha256(String),
    Sha512(String),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error("{}", with_causes(.0))]
    Request(#[source] ureq::Error),
    #[error("http status: 404")]
    NotFound,
    #[error("cut off after {done} bytes: {source}")]
    CutOff { done: u64, source: io::Error },
    #[error("cannot save it: {0}")]
    Save(#[source] io::Error),
    #[error("its {algorithm} is {found}, not the {origin} {expected}")]
    Checksum { algorithm: &'static str, found: String, origin: &'static str, expected: String },
    #[error("it is not the index that belongs there: {0}")]
    Unreadable(#[source] Cause),
    #[error("it does not hold the version or checksum that belongs there")]
    Unexpected,
}

/// The body, and its length if that is known.
pub(super) fn open(url: &str) -> Result<(impl Read + use<>, Option<u64>), FetchError> {
    let response = agent(url).get(url).call().map_err(|error| match error {
        ureq::Error::StatusCode(404) => FetchError::NotFound,
        error => FetchError::Request(error),
    })?;
    let total = response.body().content_length();
    Ok((response.into_body().into_with_config().limit(SIZE_LIMIT).reader(), total))
}

pub(super) fn text(url: &str) -> Result<String, FetchError> {
    let mut bytes = Vec::new();
    let read = open(url)?.0.read_to_end(&mut bytes);
    read.map_err(|source| FetchError::CutOff { done: bytes.len() as u64, source })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Copies the body to `file`. `progress` is told the bytes so far and in all, and can give up.
pub(super) fn save(
    url: &str,
    checksum: &Checksum,
    mut file: impl Write,
    progress: impl Fn(u64, Option<u64>) -> ControlFlow<()>,
) -> Result<(), FetchError> {
    let (hash, algorithm, origin, expected) = match checksum {
        Checksum::Pinned(sum) => (&digest::SHA256, "SHA-256", "pinned", *sum),
        Checksum::Sha256(sum) => (&digest::SHA256, "SHA-256", "published", sum.as_str()),
        Checksum::Sha512(sum) => (&digest::SHA512, "SHA-512", "published", sum.as_str()),
    };
    let (mut body, total) = open(url)?;
    let (mut digest, mut chunk, mut done) = (digest::Context::new(hash), vec![0; 256 * 1024], 0);
    while let read @ 1.. = body.read(&mut chunk).map_err(|source| FetchError::CutOff { done, source })? {
        digest.update(&chunk[..read]);
        file.write_all(&chunk[..read]).map_err(FetchError::Save)?;
        done += read as u64;
        if progress(done, total).is_break() {
            break;
        }
    }
    match hex(digest.finish().as_ref()) {
        found if found.eq_ignore_ascii_case(expected) => Ok(()),
        found => Err(FetchError::Checksum { algorithm, found, origin, expected: expected.to_owned() }),
    }
}

fn agent(url: &str) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(provider()));
    let mut config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(30 * 60)));
    if url.parse::<http::Uri>().is_ok_and(|url| url.host().is_some_and(is_loopback)) {
        config = config.proxy(None);
    }
    config.build().into()
}

/// A mirror's address may carry credentials, which do not belong in a CI log.
pub(super) fn without_password(url: &str) -> String {
    match url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
        Some((scheme, rest)) => format!("{scheme}://{rest}"),
        None => url.to_owned(),
    }
}
