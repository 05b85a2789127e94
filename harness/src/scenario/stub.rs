//! Scripted answers to the controller's calls.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, header};

use super::calls::{Calls, POD_EXEC, POD_LOG};
use super::keys;
use crate::yaml::{Field, InputError, Record};

#[derive(Clone, Debug)]
pub(crate) struct Stub {
    pub(crate) calls: Calls,
    /// It answers only once one of these has succeeded.
    pub(crate) after: Option<Calls>,
    /// In turn. The last one repeats.
    pub(crate) replies: Vec<Reply>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    /// `None` cuts the connection.
    pub(crate) status: Option<u16>,
    pub(crate) headers: HeaderMap,
    /// For a Pod, its standard output.
    pub(crate) body: String,
    pub(crate) stderr: String,
    pub(crate) exit_code: u8,
    pub(crate) delay: Duration,
}

impl Reply {
    pub(crate) fn of_status(status: u16) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    pub(crate) fn is_success(&self) -> bool {
        self.status.is_some_and(|status| status < 300) && self.exit_code == 0
    }

    /// Whether a client would try the same call again.
    pub(crate) fn is_passing_failure(&self) -> bool {
        self.status.is_none_or(|status| status >= 500 || matches!(status, 408 | 429)) || self.exit_code != 0
    }

    fn parse(field: Field, to: &str) -> Result<Self, InputError> {
        if field.node.as_str() == Some("lost") {
            return Ok(Self::default());
        } else if field.node.entries().is_none() {
            let expected = |_| field.expected("a status code from 200 to 599, `lost`, or a map such as `{body: ...}`");
            return field.integer(200..=599).map(Self::of_status).map_err(expected);
        }
        let reply = field.record(keys::REPLY)?;
        let own: &[&str] = match to {
            POD_EXEC => &["stdout", "stderr", "exitCode", "delay"],
            POD_LOG => &["stdout", "delay"],
            _ => &["status", "headers", "body", "delay"],
        };
        if let Some(other) = field.named()?.into_iter().find(|one| !own.contains(&one.name)) {
            let error = other.error(format!("an answer from {to} has no `{}`", other.name));
            return Err(error.hint(format!("it can have {}", crate::yaml::listed(own.iter().copied()))));
        }
        let (mut headers, body) = (HeaderMap::new(), reply.get("body").or(reply.get("stdout")));
        if body.is_some_and(|body| body.node.written().is_none()) {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        for one in reply.optional("headers", Field::named)?.unwrap_or_default() {
            let name = HeaderName::try_from(one.name).map_err(|error| one.wrap(error))?;
            if [header::CONTENT_LENGTH, header::TRANSFER_ENCODING].contains(&name) {
                return Err(one.error(format!("`{}` follows from the body", one.name)));
            }
            headers.insert(name, HeaderValue::try_from(one.any_text()?).map_err(|error| one.wrap(error))?);
        }
        let text = |field: Field| match field.node.written() {
            _ if field.node.is_blank() => Err(field.error(format!("`{}` has no value", field.name))),
            Some(text) => Ok(text.to_owned()),
            None => Ok(field.node.to_json().to_string()),
        };
        Ok(Self {
            status: Some(reply.optional("status", |status| status.integer(200..=599))?.unwrap_or(200)),
            headers,
            body: body.map(text).transpose()?.unwrap_or_default(),
            stderr: reply.optional("stderr", text)?.unwrap_or_default(),
            exit_code: reply.optional("exitCode", |code| code.integer(0..=255))?.unwrap_or(0),
            delay: reply.optional("delay", Field::duration)?.unwrap_or_default(),
        })
    }
}

impl Stub {
    pub(super) fn of_step(step: Record) -> Result<Self, InputError> {
        Self::parse(step, Calls::parse(step.required("stub")?)?)
    }

    /// One of the `answers` of a service in the target.
    pub(crate) fn of_service(field: Field, service: &str) -> Result<Self, InputError> {
        let answer = field.record(keys::SERVICE_ANSWER)?;
        Self::parse(answer, Calls::of(answer, service.to_owned())?)
    }

    fn parse(record: Record, calls: Calls) -> Result<Self, InputError> {
        let replies = record.required("respond")?.one_or_more()?.into_iter().map(|one| Reply::parse(one, &calls.to));
        Ok(Self { replies: replies.collect::<Result<_, _>>()?, after: record.optional("after", Calls::parse)?, calls })
    }
}
