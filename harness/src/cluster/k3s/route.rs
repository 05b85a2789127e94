//! How we and the container reach each other, which depends on where the Docker daemon is.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::Path,
};

use testcontainers::{
    ContainerAsync, GenericImage, TestcontainersError,
    bollard::{Docker, models::SystemInfo},
};

use super::request::API_PORT;
use crate::cluster::{Callback, ClusterError, ports::is_loopback};

const TUNNEL_HOST: &str = "host.testcontainers.internal";
const DESKTOP_HOST: &str = "host.docker.internal";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// The container dials an address of ours.
    Direct,
    /// testcontainers carries our port in over SSH, through a second container.
    Tunnel,
}

impl Route {
    pub(super) async fn choose(docker: &Docker) -> Result<(Self, Callback), ClusterError> {
        let on_loopback = |host| Callback::on(Ipv4Addr::LOCALHOST.into(), host);
        match Callback::chosen_host().as_deref() {
            Some(TUNNEL_HOST) => return Ok((Self::Tunnel, on_loopback(TUNNEL_HOST)?)),
            Some(host) => return Ok((Self::Direct, Callback::chosen(host)?)),
            None => {}
        }
        let info = docker.info().await.map_err(ClusterError::no_docker)?;
        if forwards_to_loopback(&info) && !in_container() {
            return Ok((Self::Direct, on_loopback(DESKTOP_HOST)?));
        }
        // If the bridge's gateway is an address of ours, then we are the containers' host.
        if !is_rootless(&info)
            && let Some(gateway) = bridge_gateway(docker).await
            && let Ok(callback) = Callback::on(gateway, &gateway.to_string())
        {
            return Ok((Self::Direct, callback));
        }
        Ok((Self::Tunnel, on_loopback(TUNNEL_HOST)?))
    }

    /// Where we reach the container's API.
    pub(super) async fn api_address(
        self,
        container: &ContainerAsync<GenericImage>,
    ) -> Result<SocketAddr, TestcontainersError> {
        // From a sibling container, the daemon's loopback is out of reach.
        if self == Self::Tunnel && in_container() {
            return Ok((container.get_bridge_ip_address().await?, API_PORT).into());
        }
        Ok((Ipv4Addr::LOCALHOST, container.get_host_port_ipv4(API_PORT).await?).into())
    }
}

/// Refuses a `DOCKER_HOST` on another machine.
pub(super) fn check_daemon_is_here(docker_host: Option<&str>) -> Result<(), ClusterError> {
    let url = docker_host.filter(|url| !url.starts_with("unix:") && !url.starts_with("npipe:"));
    match url.and_then(|url| url.parse::<http::Uri>().ok()).as_ref().and_then(http::Uri::host) {
        Some(host) if !is_loopback(host) => Err(ClusterError::RemoteDocker(host.to_owned())),
        _ => Ok(()),
    }
}

/// The id of the container that carries `name`'s tunnel. testcontainers tells only its address.
pub(super) async fn tunnel_sidecar(docker: &Docker, name: &str) -> Option<String> {
    let hosts = docker.inspect_container(name, None).await.ok()?.host_config?.extra_hosts?;
    let address = hosts.iter().find_map(|entry| entry.strip_prefix(TUNNEL_HOST)?.strip_prefix(':'))?;
    docker.list_containers(None).await.ok()?.into_iter().find_map(|container| {
        let is_sidecar = container.image?.starts_with("testcontainers/sshd");
        let bridge = container.network_settings?.networks?.remove("bridge")?;
        container.id.filter(|_| is_sidecar && bridge.ip_address.as_deref() == Some(address))
    })
}

fn forwards_to_loopback(info: &SystemInfo) -> bool {
    info.operating_system.as_deref().is_some_and(|system| system.contains("Docker Desktop") || system == "OrbStack")
}

fn is_rootless(info: &SystemInfo) -> bool {
    info.security_options.iter().flatten().any(|option| option.contains("rootless"))
}

fn in_container() -> bool {
    Path::new("/.dockerenv").exists()
}

async fn bridge_gateway(docker: &Docker) -> Option<IpAddr> {
    let ranges = docker.inspect_network("bridge", None).await.ok()?.ipam?.config?;
    ranges.iter().find_map(|range| gateway(range.gateway.as_deref(), range.subnet.as_deref())).map(IpAddr::V4)
}

/// A daemon names no gateway until its first restart. It is then the subnet's first address.
fn gateway(named: Option<&str>, subnet: Option<&str>) -> Option<Ipv4Addr> {
    named.and_then(|named| named.parse().ok()).or_else(|| {
        let base: Ipv4Addr = subnet?.split('/').next()?.parse().ok()?;
        Some(Ipv4Addr::from_bits(base.to_bits() | 1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_gateway_whether_or_not_docker_names_it() {
        assert_eq!(gateway(Some("172.17.0.9"), Some("172.17.0.0/16")), Some(Ipv4Addr::new(172, 17, 0, 9)));
        assert_eq!(gateway(None, Some("172.17.0.0/16")), Some(Ipv4Addr::new(172, 17, 0, 1)));
        assert_eq!(gateway(Some("fd00::1"), Some("fd00::/64")), None);
    }

    #[test]
    fn refuses_a_daemon_on_another_machine() {
        for here in [None, Some("unix:///run/docker.sock"), Some("npipe:////./pipe/x"), Some("tcp://127.0.0.1:2375")] {
            assert!(check_daemon_is_here(here).is_ok(), "{here:?}");
        }
        insta::assert_snapshot!(
            check_daemon_is_here(Some("tcp://far.invalid:2375")).unwrap_err(),
            @"DOCKER_HOST names another machine, far.invalid, and k3s's API is published only on the daemon's loopback: use a daemon on this machine, or `--backend local`"
        );
    }
}
