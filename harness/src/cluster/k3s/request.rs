//! What we ask Docker to run.

use std::{collections::HashMap, time::Duration};

use testcontainers::{
    ContainerRequest, GenericImage, ImageExt,
    bollard::models::PortBinding,
    core::{CgroupnsMode, ContainerPort, Mount},
};

use crate::{
    cluster::{ClusterError, components},
    target::ClusterSpec,
};

pub(super) const API_PORT: u16 = 6443;

/// metrics-server must be off: its API would never be available, which stalls the deletion of namespaces.
const WITHOUT_AGENT: [&str; 8] = [
    "--disable-agent",
    "--disable=traefik,servicelb,metrics-server,local-storage,coredns,runtimes,gateway-api-crd",
    "--disable-cloud-controller",
    "--disable-helm-controller",
    "--disable-network-policy",
    "--disable-scheduler",
    "--flannel-backend=none",
    "--egress-selector-mode=disabled",
];
const WITH_AGENT: [&str; 2] =
    ["--disable=traefik,servicelb,metrics-server,gateway-api-crd", "--disable-helm-controller"];

pub(super) fn image(spec: &ClusterSpec) -> Result<String, ClusterError> {
    match &spec.image {
        Some(image) => Ok(image.clone()),
        None => Ok(format!("rancher/k3s:{}", super::tag(spec.version.as_deref())?)),
    }
}

/// `tunnel` is a port of ours for testcontainers to carry into the container.
pub(super) fn build(
    spec: &ClusterSpec,
    image: &str,
    name: &str,
    tunnel: Option<u16>,
) -> ContainerRequest<GenericImage> {
    let (repository, tag) = split(image);
    let mut request = GenericImage::new(repository, tag)
        .with_exposed_port(ContainerPort::Tcp(API_PORT))
        .with_cmd(command(spec))
        .with_container_name(name)
        .with_label("towtank", "k3s")
        .with_startup_timeout(Duration::from_secs(120))
        .with_exposed_host_ports(tunnel)
        .with_host_config_modifier(|config| {
            let loopback = PortBinding { host_ip: Some("127.0.0.1".to_owned()), host_port: None };
            config.publish_all_ports = Some(false);
            config.port_bindings = Some(HashMap::from([(format!("{API_PORT}/tcp"), Some(vec![loopback]))]));
        });
    if spec.agent {
        request = request
            .with_privileged(true)
            .with_mount(Mount::tmpfs_mount("/run"))
            .with_mount(Mount::tmpfs_mount("/var/run"));
    }
    if spec.host_cgroups {
        request = request
            .with_cgroupns_mode(CgroupnsMode::Host)
            .with_mount(Mount::bind_mount("/sys/fs/cgroup", "/sys/fs/cgroup"));
    }
    request
}

/// testcontainers wants a name and a tag, and joins them with a colon again. That also holds for `name@sha256:…`.
fn split(image: &str) -> (&str, &str) {
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"))
}

fn command(spec: &ClusterSpec) -> Vec<String> {
    let pass_to = |component: &str, flags: Vec<String>| -> Vec<String> {
        flags.iter().map(|flag| format!("--{component}-arg={}", flag.trim_start_matches('-'))).collect()
    };
    let own = if spec.agent { WITH_AGENT.as_slice() } else { WITHOUT_AGENT.as_slice() };
    let mut command: Vec<_> = ["server"].iter().chain(own).map(|&word| word.to_owned()).collect();
    command.extend(pass_to("kube-apiserver", components::api_server(spec)));
    command.extend(pass_to("kube-controller-manager", components::controller_manager(spec)));
    command
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("rancher/k3s:v1.34.2-k3s1", "rancher/k3s:v1.34.2-k3s1")]
    #[case("mine", "mine:latest")]
    #[case("127.0.0.1:5000/k3s", "127.0.0.1:5000/k3s:latest")]
    #[case("127.0.0.1:5000/k3s:v1", "127.0.0.1:5000/k3s:v1")]
    #[case("k3s:v1@sha256:abc", "k3s:v1@sha256:abc")]
    fn asks_docker_for_the_image_as_named(#[case] image: &str, #[case] asked: &str) {
        assert_eq!(build(&ClusterSpec::default(), image, "c", None).descriptor(), asked);
    }

    #[test]
    fn the_version_picks_the_tag_unless_an_image_is_named() {
        let spec = ClusterSpec { version: Some("1.32".into()), ..ClusterSpec::default() };
        assert_eq!(image(&spec).unwrap(), "rancher/k3s:v1.32.11-k3s3");
        assert_eq!(image(&ClusterSpec { image: Some("mine".into()), ..spec }).unwrap(), "mine");
    }

    #[test]
    fn only_the_agent_is_privileged_and_keeps_all_of_kubernetes() {
        let has = |request: &ContainerRequest<GenericImage>, text| request.cmd().any(|word| word.contains(text));
        let plain = build(&ClusterSpec::default(), "k3s", "c", None);
        assert!(!plain.privileged() && plain.mounts().count() == 0 && plain.cgroupns_mode().is_none());
        let agent = build(&ClusterSpec { agent: true, ..ClusterSpec::default() }, "k3s", "c", None);
        assert!(agent.privileged() && agent.cgroupns_mode().is_none());
        for cut in ["--disable-agent", "--disable-scheduler", "-arg=controllers=", "plugins=ServiceAccount"] {
            assert!(has(&plain, cut) && !has(&agent, cut), "{cut}");
        }
        let on_host =
            build(&ClusterSpec { agent: true, host_cgroups: true, ..ClusterSpec::default() }, "k3s", "c", None);
        assert!(matches!(on_host.cgroupns_mode(), Some(CgroupnsMode::Host)));
    }
}
