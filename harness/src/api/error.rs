//! Why a call to the API server failed.

use std::error::Error;
use std::sync::Arc;

use crate::cluster::with_causes;

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("the API server answered {code}: {message}")]
    Refused { code: u16, message: String },
    #[error("the API server could not be reached: {}", with_causes(.0.as_ref()))]
    Unreachable(#[source] Arc<dyn Error + Send + Sync>),
    #[error("{0}")]
    Kind(#[source] KindError),
}

impl ApiError {
    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub(crate) fn unreachable(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Unreachable(error.into().into())
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum KindError {
    #[error("the cluster has no kind `{spelling}`; {}", advice(nearest.as_deref()))]
    Unknown { spelling: String, nearest: Option<String> },
    #[error("the cluster has no kind `{kind}` in `{api_version}`; {}", advice(nearest.as_deref()))]
    UnknownType { api_version: String, kind: String, nearest: Option<String> },
    #[error("the kind `{spelling}` is ambiguous: write `{}`", candidates.join("` or `"))]
    Ambiguous { spelling: String, candidates: Vec<String> },
    #[error("the cluster serves `{kind}` in {}, not in {api_version}", served.join(" and "))]
    NotServed { api_version: String, kind: String, served: Vec<String> },
    #[error("the cluster has no schema for {kind}")]
    NoSchema { kind: String },
}

fn advice(nearest: Option<&str>) -> String {
    match nearest {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "is its CRD among the target's `install` paths?".to_owned(),
    }
}
