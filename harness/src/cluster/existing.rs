//! A cluster that is already running, reached through a named context of the user's kubeconfig.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{self, BoxFuture},
};
use kube::config::{Kubeconfig, KubeconfigError};

use super::{
    Callback, Cluster, ClusterError, Started,
    error::{Cause, TimedOut, with_causes},
    kubeconfig, write_private,
};
use crate::target::Backend;

const ANSWER_WITHIN: Duration = Duration::from_secs(30);

struct Existing {
    config: kube::Config,
    kubeconfig: PathBuf,
}

#[derive(Debug, thiserror::Error)]
enum ContextError {
    #[error("{}; set KUBECONFIG to the file that has it", with_causes(.0))]
    Unreadable(#[source] KubeconfigError),
    #[error("the kubeconfig has no such context; it has {}", quoted_or_none(known))]
    Unknown { known: Vec<String> },
    #[error("its cluster has a `proxy-url`, and towtank only connects directly")]
    Proxied,
    #[error("{0}")]
    Unwritable(#[source] serde_yaml::Error),
    #[error("{source}; check that the cluster at {url} is up and that you are logged in")]
    Unreachable { url: String, source: Cause },
}

fn quoted_or_none(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { format!("`{}`", names.join("`, `")) }
}

pub(super) async fn connect(context: &str, dir: &Path) -> Result<Started, ClusterError> {
    let failed = |error: ContextError| ClusterError::Context { context: context.to_owned(), source: error.into() };
    let all = Kubeconfig::read().map_err(ContextError::Unreadable).map_err(failed)?;
    let one = only(all, context).map_err(failed)?;
    let text = serde_yaml::to_string(&one).map_err(ContextError::Unwritable).map_err(failed)?;
    let path = dir.join("admin.kubeconfig");
    write_private(&path, text).map_err(ClusterError::io(format!("write {}", path.display())))?;

    let config = kubeconfig::load_config(&path).await?;
    let client = kubeconfig::client(&config)?;
    // Unlike `/version`, this is refused to anonymous users.
    let answer = tokio::time::timeout(ANSWER_WITHIN, kubeconfig::get(&client, "/api")).await;
    let unreachable = |source: Cause| failed(ContextError::Unreachable { url: config.cluster_url.to_string(), source });
    answer.map_err(|_| unreachable(TimedOut(ANSWER_WITHIN).into()))?.map_err(|error| unreachable(error.into()))?;

    let callback = Callback::chosen_host().map_or_else(Callback::loopback, |host| Callback::chosen(&host))?;
    Ok(Started { cluster: Box::new(Existing { config, kubeconfig: path }), callback })
}

/// `all`, cut down to one context, so that no program given the file can reach another cluster with it.
fn only(mut all: Kubeconfig, name: &str) -> Result<Kubeconfig, ContextError> {
    let Some(context) = all.contexts.iter().find(|named| named.name == name).and_then(|named| named.context.clone())
    else {
        return Err(ContextError::Unknown { known: all.contexts.into_iter().map(|named| named.name).collect() });
    };
    all.current_context = Some(name.to_owned());
    all.contexts.retain(|named| named.name == name);
    all.clusters.retain(|named| named.name == context.cluster);
    all.auth_infos.retain(|named| Some(&named.name) == context.user.as_ref());
    if all.clusters.iter().filter_map(|named| named.cluster.as_ref()).any(|cluster| cluster.proxy_url.is_some()) {
        return Err(ContextError::Proxied);
    }
    Ok(all)
}

impl Cluster for Existing {
    fn config(&self) -> kube::Config {
        self.config.clone()
    }

    fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    fn backend(&self) -> Backend {
        Backend::Existing
    }

    fn kinds_changed(&self) -> BoxFuture<'_, Result<(), ClusterError>> {
        future::ok(()).boxed()
    }

    fn died(&self) -> BoxFuture<'_, ClusterError> {
        future::pending().boxed()
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        future::ready(()).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO: &str = "
current-context: production
contexts:
  - {name: production, context: {cluster: big, user: boss}}
  - {name: test, context: {cluster: small, user: tester}}
clusters:
  - {name: big, cluster: {server: 'https://127.0.0.1:1', proxy-url: 'http://127.0.0.1:3'}}
  - {name: small, cluster: {server: 'https://127.0.0.1:2'}}
users:
  - {name: boss, user: {token: boss-token}}
  - {name: tester, user: {token: tester-token}}
";

    fn cut_to(name: &str) -> Result<String, ContextError> {
        only(Kubeconfig::from_yaml(TWO).unwrap(), name).map(|one| serde_yaml::to_string(&one).unwrap())
    }

    #[test]
    fn keeps_the_named_context_and_nothing_of_the_current_one() {
        let text = cut_to("test").unwrap();
        assert!(text.contains("current-context: test") && text.contains("tester-token"), "{text}");
        assert!(!text.contains("production") && !text.contains("boss") && !text.contains("big"), "{text}");
    }

    #[test]
    fn refuses_an_unknown_context_and_a_proxy() {
        assert_eq!(
            cut_to("tset").unwrap_err().to_string(),
            "the kubeconfig has no such context; it has `production`, `test`"
        );
        assert_eq!(
            cut_to("production").unwrap_err().to_string(),
            "its cluster has a `proxy-url`, and towtank only connects directly"
        );
    }
}
