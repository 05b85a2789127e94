//! A TLS proxy between the controller and the API server, in both directions.

mod credential;
mod deadline;
mod encoding;
mod forward;
mod grants;
mod impersonation;
mod parse;
mod pods;
mod relay;
mod remote_command;
mod review;
pub(crate) mod serve;
mod stream;
mod stub;
mod trust;
mod tunnel;
mod upstream;
mod webhook;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::sync::{mpsc, oneshot, watch};

pub(crate) use parse::request as parse_request;
pub(crate) use webhook::{CANARY_LABEL, FAILED_CALL, WebhookRoute, loopback_client};

use self::credential::Credential;
use crate::api::{Api, ApiError};
use crate::cluster::{self, Authority, Callback, ClusterError};
use crate::ledger::{TapWork, Tracker};

#[derive(Debug, thiserror::Error)]
pub(crate) enum TapError {
    #[error("towtank's proxy in front of the API server could not start: {0}")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Certificate(#[from] ClusterError),
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// Whether the controller is there to take webhook calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Calls are held until it answers.
    Starting,
    Serving,
    /// A step has stopped it, so a failed call is no surprise.
    Stopped,
}

/// A fault's demand that the controller be killed; answered once it is dead.
pub(crate) type Crash = oneshot::Sender<()>;

pub(crate) struct TapOptions<'a> {
    pub(crate) authority: &'a Arc<Authority>,
    pub(crate) callback: Callback,
    /// How to reach the API server.
    pub(crate) server: kube::Config,
    pub(crate) controllers: Vec<EndpointOptions>,
    pub(crate) work: TapWork,
    /// Each APIService's name, with the port on which a controller serves it.
    pub(crate) api_services: Vec<(String, u16)>,
    /// Each stubbed service's name, its address, and whether it speaks TLS.
    pub(crate) stubs: Vec<(&'a str, SocketAddr, bool)>,
}

pub(crate) struct EndpointOptions {
    pub(crate) tracker: Tracker,
    /// Where to write the controller's kubeconfigs.
    pub(crate) folder: PathBuf,
    pub(crate) webhook_port: u16,
    /// The user that the controller's requests are made as, if not the admin.
    pub(crate) user: Option<String>,
    pub(crate) crashes: mpsc::UnboundedSender<Crash>,
}

/// Serves until it is dropped.
pub(crate) struct Tap {
    pub(crate) route: WebhookRoute,
    /// One for each controller.
    pub(crate) endpoints: Vec<Arc<Endpoint>>,
    _inbound: Vec<serve::Server>,
}

/// One controller's side of the tap.
pub(crate) struct Endpoint {
    pub(crate) credential: Arc<Credential>,
    pub(crate) presence: watch::Sender<Presence>,
    /// A client for the controller's own webhook port.
    pub(crate) webhooks: Api,
    _outbound: serve::Server,
}

impl Tap {
    pub(crate) fn start(api: &Api, options: TapOptions<'_>) -> Result<Self, TapError> {
        let TapOptions { authority, callback, mut server, controllers, work, api_services, stubs } = options;
        let tls = authority.server(&["127.0.0.1", "localhost", &callback.host])?.server_config()?;

        // The API server has no credential for us, so the secret is part of the URL.
        let secret = format!("/{}", cluster::random_token());
        let (host, address) = (callback.host.clone(), callback.listener.local_addr()?);
        let (mut inbound, mut api_ports) = (Vec::new(), HashMap::new());
        for (name, server_port) in api_services {
            let (port, tunnel) = tunnel::open(address.ip(), server_port, work.clone())?;
            api_ports.insert(name, port);
            inbound.push(tunnel);
        }
        let route = WebhookRoute {
            base: format!("https://{host}:{}{secret}", address.port()),
            host,
            api_ports,
            ca_bundle: BASE64_STANDARD.encode(authority.ca_pem()),
        };
        for (name, address, has_tls) in stubs {
            let Some(first) = controllers.first() else { continue };
            let crashes = controllers.iter().map(|one| one.crashes.clone()).collect();
            let stub = Arc::new(stub::Service {
                name: name.to_owned(),
                tracker: first.tracker.clone(),
                authority: Arc::clone(authority),
                crashes,
            });
            let (listener, tls) = (TcpListener::bind(address)?, has_tls.then(|| Arc::clone(&tls)));
            inbound.push(serve::start(listener, tls, work.clone(), move |request| Arc::clone(&stub).handle(request))?);
        }
        server.auth_info = Default::default();
        let anonymous = Api::new(server)?;

        let (mut endpoints, mut backends) = (Vec::new(), Vec::new());
        for EndpointOptions { tracker, folder, webhook_port, user, crashes } in controllers {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let credential = Arc::new(Credential::new(listener.local_addr()?, authority.ca_pem(), &folder));
            let proxy = Arc::new(forward::Proxy {
                upstream: upstream::Upstream {
                    admin: api.clone(),
                    anonymous: anonymous.clone(),
                    user,
                    route: route.clone(),
                },
                tracker: tracker.clone(),
                credential: Arc::clone(&credential),
                crashes,
            });
            let outbound = serve::start(listener, Some(Arc::clone(&tls)), work.clone(), move |request| {
                Arc::clone(&proxy).handle(request)
            })?;
            let presence = watch::Sender::new(Presence::Starting);
            let webhooks = loopback_client(&format!("https://127.0.0.1:{webhook_port}"), authority.ca_pem())?;
            backends.push(webhook::Backend { controller: webhooks.clone(), presence: presence.subscribe(), tracker });
            endpoints.push(Arc::new(Endpoint { credential, presence, webhooks, _outbound: outbound }));
        }
        let relay = Arc::new(webhook::Relay { secret, backends });
        inbound
            .push(serve::start(callback.listener, Some(tls), work, move |request| Arc::clone(&relay).handle(request))?);
        Ok(Self { route, endpoints, _inbound: inbound })
    }
}
