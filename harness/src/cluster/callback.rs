//! The way back from an API server to us, for webhook calls.

use std::net::{IpAddr, Ipv4Addr, TcpListener};

use super::ClusterError;

/// A listener that the API server reaches at `host` and the listener's port.
pub(crate) struct Callback {
    pub(crate) listener: TcpListener,
    /// A host name or an IPv4 address.
    pub(crate) host: String,
}

impl Callback {
    pub(super) fn loopback() -> Result<Self, ClusterError> {
        Self::on(Ipv4Addr::LOCALHOST.into(), "127.0.0.1")
    }

    pub(super) fn on(address: IpAddr, host: &str) -> Result<Self, ClusterError> {
        let listener = TcpListener::bind((address, 0)).map_err(ClusterError::io(format!("listen on {address}")))?;
        Ok(Self { listener, host: host.to_owned() })
    }

    /// The host that the user says this machine has, as the API server sees it.
    pub(super) fn chosen_host() -> Option<String> {
        crate::caller::text("TOWTANK_CALLBACK_HOST")
    }

    /// Listens on `host` alone if it is an address of ours. A name or a forwarded address may arrive on any interface.
    pub(super) fn chosen(host: &str) -> Result<Self, ClusterError> {
        if !host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-')) {
            return Err(ClusterError::CallbackHost(host.to_owned()));
        }
        let own = host.parse().ok().and_then(|address| Self::on(address, host).ok());
        own.map_or_else(|| Self::on(Ipv4Addr::UNSPECIFIED.into(), host), Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_of_ours_is_the_only_one_listened_on() {
        let callback = Callback::chosen("127.0.0.1").unwrap();
        assert_eq!(callback.listener.local_addr().unwrap().ip(), Ipv4Addr::LOCALHOST);
    }

    #[test]
    fn a_url_is_not_a_host() {
        insta::assert_snapshot!(
            Callback::chosen("https://localhost:8443").err().unwrap(),
            @"TOWTANK_CALLBACK_HOST is `https://localhost:8443`: give a host name or an IPv4 address, without a scheme or a port"
        );
    }
}
