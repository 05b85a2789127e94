//! What the API server may proxy to, played on the specimen's webhook port: a kubelet, and a broken extension server.

use futures::StreamExt;
use http::{Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper_util::rt::TokioIo;

use crate::Result;

pub type Body = BoxBody<Bytes, std::convert::Infallible>;

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    http_body_util::Full::new(bytes.into()).boxed()
}

fn endless() -> Body {
    let line = futures::stream::iter([Ok(Frame::data("a line, and no end\n".into()))]);
    BodyExt::boxed(StreamBody::new(line.chain(futures::stream::pending())))
}

/// `None` for a webhook's path.
pub fn answer(request: &mut Request<Incoming>) -> Option<Result<Response<Body>>> {
    let response = Response::builder();
    let answer = match request.uri().path().split('/').nth(1)? {
        "exec" => {
            let upgrade = hyper::upgrade::on(&mut *request);
            tokio::spawn(async move {
                let (mut input, mut output) = tokio::io::split(TokioIo::new(upgrade.await.ok()?));
                tokio::io::copy(&mut input, &mut output).await.ok()
            });
            response.status(101).header("connection", "Upgrade").header("upgrade", "SPDY/3.1").body(whole(""))
        }
        "containerLogs" => response.body(endless()),
        // The API server passes on the head of an answer at once only if its length is unknown.
        "apis" if request.uri().path().ends_with("/unsized") => response.body(endless()),
        "apis" if request.uri().path().ends_with("/sized") => response.header("content-length", 99).body(endless()),
        "apis" if request.uri().path().ends_with("/broken") => {
            // The pause lets the head go out first.
            let too_short = futures::stream::once(tokio::task::yield_now()).map(|()| Ok(Frame::data("{".into())));
            response.header("content-length", 99).body(BodyExt::boxed(StreamBody::new(too_short)))
        }
        "apis" if request.method() == "POST" => {
            response.header("content-type", "application/json").body(whole("<html>"))
        }
        "apis" if request.uri().path() != "/apis" => {
            let kinds = r#"{"kind": "APIResourceList", "groupVersion": "odd.test/v1", "resources": []}"#;
            response.header("content-type", "application/json").body(whole(kinds))
        }
        _ => return None,
    };
    Some(answer.map_err(Into::into))
}
