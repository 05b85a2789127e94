//! The operator's webhooks: which there are, and how their verdicts are answered.

mod server;

use kube::{
    Client,
    api::ApiResource,
    core::{
        Status,
        admission::{AdmissionRequest, AdmissionResponse},
    },
};
pub(crate) use server::{serve, tls_provider};

use crate::{
    cluster_templates::{self, Cluster, ClusterClass},
    error::Result,
    generated_config::{self, ConfigBundle},
    mnnvl::{self, PodCliqueSet},
    runtime::{Object, resource},
};

pub(crate) type Request = AdmissionRequest<Object>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hook {
    DefaultSet,
    ValidateSet,
    ValidateCluster,
    ValidateClass,
    ValidateBundle,
}

impl Hook {
    pub(crate) const ALL: [Self; 5] =
        [Self::DefaultSet, Self::ValidateSet, Self::ValidateCluster, Self::ValidateClass, Self::ValidateBundle];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::DefaultSet => "default-podcliqueset",
            Self::ValidateSet => "validate-podcliqueset",
            Self::ValidateCluster => "validate-cluster",
            Self::ValidateClass => "validate-clusterclass",
            Self::ValidateBundle => "validate-configbundle",
        }
    }

    pub(crate) fn resource(self) -> ApiResource {
        match self {
            Self::DefaultSet | Self::ValidateSet => resource::<PodCliqueSet>(),
            Self::ValidateCluster => resource::<Cluster>(),
            Self::ValidateClass => resource::<ClusterClass>(),
            Self::ValidateBundle => resource::<ConfigBundle>(),
        }
    }
}

/// A request is allowed if there is no fault.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

impl Verdict {
    pub(crate) fn fault(&mut self, path: &str, message: impl std::fmt::Display) {
        self.faults.push(format!("{path}: {message}"));
    }

    fn answer(self, mut response: AdmissionResponse, (code, reason): (u16, &str)) -> AdmissionResponse {
        response.warnings = Some(self.warnings);
        if !self.faults.is_empty() {
            response.allowed = false;
            response.result = Status::failure(&self.faults.join("; "), reason).with_code(code);
        }
        response
    }
}

const FORBIDDEN: (u16, &str) = (403, "Forbidden");
const INVALID: (u16, &str) = (422, "Invalid");
const INTERNAL_ERROR: (u16, &str) = (500, "InternalError");

/// Webhooks read from the server, never from a cache: their answer is final, and a cache can lag.
pub(crate) struct Webhooks {
    pub client: Client,
    pub mnnvl: mnnvl::Settings,
}

impl Webhooks {
    async fn review(&self, hook: Hook, request: &Request) -> AdmissionResponse {
        self.decide(hook, request).await.unwrap_or_else(|error| {
            Verdict { faults: vec![error.to_string()], ..Verdict::default() }.answer(request.into(), INTERNAL_ERROR)
        })
    }

    async fn decide(&self, hook: Hook, request: &Request) -> Result<AdmissionResponse> {
        let mut response = AdmissionResponse::from(request);
        let (client, old) = (&self.client, request.old_object.as_ref());
        let (verdict, refusal) = match (hook, &request.object, old) {
            (Hook::DefaultSet, Some(set), _) => {
                let patch = json_patch::diff(&set.data, &mnnvl::with_defaults(set.data.clone()));
                if !patch.is_empty() {
                    response = response.with_patch(patch)?;
                }
                return Ok(response);
            }
            (Hook::ValidateSet, Some(scale), _) if request.sub_resource.as_deref() == Some("scale") => {
                (mnnvl::admit_scale(client, scale, self.mnnvl).await?, FORBIDDEN)
            }
            (Hook::ValidateSet, Some(set), _) => (mnnvl::admit(set, old, self.mnnvl)?, FORBIDDEN),
            (Hook::ValidateCluster, Some(cluster), _) => {
                (cluster_templates::admit_cluster(client, cluster, old).await?, INVALID)
            }
            (Hook::ValidateClass, Some(class), _) => {
                (cluster_templates::admit_class(client, class, old).await?, INVALID)
            }
            (Hook::ValidateClass, None, Some(class)) => {
                (cluster_templates::admit_class_deletion(client, class).await?, FORBIDDEN)
            }
            (Hook::ValidateBundle, Some(bundle), _) => (generated_config::admit(bundle)?, INVALID),
            (_, None, _) => return Ok(response),
        };
        Ok(verdict.answer(response, refusal))
    }
}
