//! Keys, certificates and tokens that last for one run.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyUsagePurpose,
};
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::{ClusterError, error::Cause};
use crate::digest::hex;

/// Makes ring the process's TLS provider, unless it has one: rustls panics when it has to choose.
pub(crate) fn install_crypto_provider() {
    let _already_installed = provider().install_default();
}

#[allow(deprecated, reason = "ring lacks post-quantum algorithms, but builds far sooner than the alternative")]
pub(super) fn provider() -> CryptoProvider {
    let mut provider = rustls::crypto::ring::default_provider();
    // It is first by default, and costs milliseconds for each connection.
    provider.kx_groups.sort_by_key(|group| group.name() == rustls::NamedGroup::secp384r1);
    provider
}

/// 256 random bits, in hexadecimal.
pub(crate) fn random_token() -> String {
    hex(&random::<32>())
}

pub(super) fn random<const N: usize>() -> [u8; N] {
    ring::rand::generate(&ring::rand::SystemRandom::new()).expect("the system has a random number generator").expose()
}

/// A certificate authority with a P-256 key.
pub(crate) struct Authority {
    issuer: CertifiedIssuer<'static, rcgen::KeyPair>,
    ca_pem: String,
}

impl Authority {
    pub(crate) fn new() -> Result<Self, ClusterError> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, format!("towtank authority {}", hex(&random::<4>())));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = new_key().map_err(failed)?;
        let issuer = CertifiedIssuer::self_signed(params, key).map_err(failed)?;

        Ok(Self { ca_pem: issuer.pem(), issuer })
    }

    pub(crate) fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// A serving certificate for these host names and IP addresses.
    pub(crate) fn server(&self, names: &[&str]) -> Result<KeyPair, ClusterError> {
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        self.issue(
            CertificateParams::new(names).map_err(failed)?,
            "towtank server",
            ExtendedKeyUsagePurpose::ServerAuth,
        )
    }

    pub(super) fn client(&self, name: &str) -> Result<KeyPair, ClusterError> {
        self.issue(CertificateParams::default(), name, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(
        &self,
        mut params: CertificateParams,
        name: &str,
        usage: ExtendedKeyUsagePurpose,
    ) -> Result<KeyPair, ClusterError> {
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![usage];
        let key = new_key().map_err(failed)?;
        let certificate = params.signed_by(&key, &self.issuer).map_err(failed)?;
        Ok(KeyPair { cert_pem: certificate.pem(), key_pem: key.serialize_pem() })
    }
}

/// A certificate and its private key.
#[derive(Clone)]
pub(crate) struct KeyPair {
    pub(crate) cert_pem: String,
    pub(crate) key_pem: String,
}

impl KeyPair {
    /// A TLS server for HTTP/1.1.
    pub(crate) fn server_config(&self) -> Result<Arc<ServerConfig>, ClusterError> {
        let certificate = CertificateDer::from_pem_slice(self.cert_pem.as_bytes()).map_err(failed)?;
        let key = PrivateKeyDer::from_pem_slice(self.key_pem.as_bytes()).map_err(failed)?;
        let mut provider = provider();
        // A server picks it whenever the client has it, even at the cost of another round trip.
        provider.kx_groups.retain(|group| group.name() != rustls::NamedGroup::secp384r1);
        let builder = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let mut config =
            builder.map_err(failed)?.with_no_client_auth().with_single_cert(vec![certificate], key).map_err(failed)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config))
    }
}

fn failed(error: impl Into<Cause>) -> ClusterError {
    ClusterError::Certificate(error.into())
}

/// rcgen's default, P-384, makes every TLS handshake several times dearer on both sides.
fn new_key() -> Result<rcgen::KeyPair, rcgen::Error> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

#[cfg(test)]
mod tests {
    use tokio_rustls::{TlsAcceptor, TlsConnector};

    use super::*;

    fn trusting(authority: &Authority) -> Arc<rustls::ClientConfig> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(authority.issuer.der().clone()).unwrap();
        let builder =
            rustls::ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
        Arc::new(builder.unwrap().with_root_certificates(roots).with_no_client_auth())
    }

    async fn is_trusted(server: &KeyPair, by: &Authority, name: &'static str) -> bool {
        let (near, far) = tokio::io::duplex(1 << 16);
        let accept = TlsAcceptor::from(server.server_config().unwrap()).accept(far);
        let connect = TlsConnector::from(trusting(by)).connect(name.try_into().unwrap(), near);
        tokio::join!(connect, accept).0.is_ok()
    }

    #[tokio::test]
    async fn a_server_is_trusted_only_by_its_own_authority_and_under_its_own_names() {
        let (ours, another) = (Authority::new().unwrap(), Authority::new().unwrap());
        let server = ours.server(&["127.0.0.1", "localhost"]).unwrap();
        assert!(is_trusted(&server, &ours, "127.0.0.1").await && is_trusted(&server, &ours, "localhost").await);
        assert!(!is_trusted(&server, &ours, "127.0.0.2").await && !is_trusted(&server, &another, "localhost").await);
    }

    /// The checks that Python's `ssl` makes by default from 3.13.
    #[test]
    #[ignore = "needs the openssl command"]
    fn passes_strict_verification() {
        let (dir, authority) = (tempfile::tempdir().unwrap(), Authority::new().unwrap());
        std::fs::write(dir.path().join("ca"), authority.ca_pem()).unwrap();
        std::fs::write(dir.path().join("server"), authority.server(&["127.0.0.1"]).unwrap().cert_pem).unwrap();
        let arguments = "verify -x509_strict -purpose sslserver -verify_ip 127.0.0.1 -CAfile ca server".split(' ');
        let output = std::process::Command::new("openssl").args(arguments).current_dir(&dir).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
