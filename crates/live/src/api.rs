//! Requests to the API server, with the retries that its clients owe it.

use std::{io, time::Duration};

use bytes::Bytes;
use clearance_model::{
    json::items,
    user::{AUTHENTICATED, SERVICE_ACCOUNTS, User},
};
use http::{Method, StatusCode, header, response::Parts};
use kube::core::Status;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode};
use serde_json::Value;

use crate::connection::Connection;

/// The API server ends a request after a minute itself, so this catches only a dead connection.
const TIMEOUT: Duration = Duration::from_secs(75);
/// As many as client-go makes.
const RETRIES: u32 = 10;
const USUAL_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// How many requests of one kind of work are under way at once.
pub(crate) const CONCURRENCY: usize = 8;
pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";

const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

/// Why a request, or the connection before it, failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot connect to a cluster: {0}")]
    Credentials(String),
    #[error("{request}: {cause}")]
    Failed { request: String, cause: String },
    #[error("{}", .0.message)]
    Refused(Box<Status>),
}

impl Error {
    /// Whether the API server answered with this status.
    pub fn is(&self, code: StatusCode) -> bool {
        matches!(self, Self::Refused(status) if status.code == code.as_u16())
    }

    pub(crate) fn failed(request: impl Into<String>, cause: &dyn std::error::Error) -> Self {
        Self::Failed { request: request.into(), cause: root_cause(cause) }
    }
}

/// The layers of an HTTP client each wrap an error in words of their own, and only the innermost helps.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// NotFound as `None`. Every other failure stays one.
pub(crate) fn found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
        result => result.map(Some),
    }
}

/// `text` as one segment of a path, or one value of a query.
pub(crate) fn encoded(text: &str) -> PercentEncode<'_> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    percent_encoding::utf8_percent_encode(text, RESERVED)
}

/// A connection to one API server.
#[derive(Clone)]
pub struct Api {
    pub(crate) client: kube::Client,
    server: String,
    impersonated: Option<User>,
}

impl Api {
    /// Finds the credentials. Nothing is sent yet.
    pub async fn connect(connection: &Connection) -> Result<Self, Error> {
        let mut config = connection.config().map_err(Error::Credentials)?;
        // kube's own policy waits for minutes on an aggregated API that is down.
        config.default_retry = false;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = kube::Client::try_from(config).map_err(|error| Error::Credentials(root_cause(&error)))?;
        Ok(Self { client, server, impersonated: None })
    }

    pub(crate) fn impersonating(&self, user: &User) -> Self {
        Self { impersonated: Some(user.clone()), ..self.clone() }
    }

    /// The namespace of the context, or of the pod.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value, Error> {
        self.json(Method::GET, path, &Value::Null).await
    }

    /// The cells of each row that `kubectl get` would show. The answer holds nothing else of the objects.
    pub(crate) async fn table(&self, path: &str) -> Result<Vec<Value>, Error> {
        let path = format!("{path}{}includeObject=None", if path.contains('?') { '&' } else { '?' });
        let (_, bytes) = self.exchange(Method::GET, &path, TABLE, &Value::Null).await?;
        let table: Value =
            serde_json::from_slice(&bytes).map_err(|error| Error::failed(format!("the answer to {path}"), &error))?;
        Ok(items(&table["rows"]).iter().map(|row| row["cells"].clone()).collect())
    }

    /// Sends `body`, unless it is null. A PATCH is a JSON merge patch.
    pub(crate) async fn json(&self, method: Method, path: &str, body: &Value) -> Result<Value, Error> {
        let bytes = self.bytes(method, path, body).await?;
        serde_json::from_slice(&bytes).map_err(|error| Error::failed(format!("the answer to {path}"), &error))
    }

    pub(crate) async fn bytes(&self, method: Method, path: &str, body: &Value) -> Result<Bytes, Error> {
        let content = if method == Method::PATCH { MERGE_PATCH } else { "application/json" };
        self.exchange(method, path, content, body).await.map(|(_, bytes)| bytes)
    }

    /// Sends a body of the type `content`, and returns the head and the body of a successful answer.
    pub(crate) async fn exchange(
        &self,
        method: Method,
        path: &str,
        content: &str,
        body: &Value,
    ) -> Result<(Parts, Bytes), Error> {
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let request = || format!("{method} {}{}", self.server, path.split('?').next().unwrap_or(path));
        let mut retries = 0..RETRIES;
        loop {
            let sent = tokio::time::timeout(TIMEOUT, self.send(&method, path, content, body.clone())).await;
            let sent = sent.map_err(|elapsed| Error::failed(request(), &elapsed))?;
            // A write may have been made all the same.
            if method == Method::GET && sent.as_ref().is_err_and(|error| is_cut_off(error)) && retries.next().is_some()
            {
                tokio::time::sleep(USUAL_PAUSE).await;
                continue;
            }
            let (head, answer) = sent.map_err(|error| Error::failed(request(), &error))?;
            if head.status.is_success() {
                return Ok((head, answer));
            }
            match pause(&head).filter(|_| retries.next().is_some()) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(Error::Refused(refusal(head.status, &answer, &request()).boxed())),
            }
        }
    }

    async fn send(&self, method: &Method, path: &str, content: &str, body: Bytes) -> kube::Result<(Parts, Bytes)> {
        let mut request = http::Request::builder().method(method).uri(path);
        if let Some(user) = &self.impersonated {
            // The server adds the implied groups itself, and naming one would take a permission more.
            let named = user.groups.iter().filter(|name| *name != AUTHENTICATED && !name.starts_with(SERVICE_ACCOUNTS));
            request = named.fold(request.header("Impersonate-User", user.name.as_str()), |request, group| {
                request.header("Impersonate-Group", group.as_str())
            });
        }
        let request = request
            .header(if content == TABLE { header::ACCEPT } else { header::CONTENT_TYPE }, content)
            .header(header::USER_AGENT, concat!("clearance/", env!("CARGO_PKG_VERSION")))
            .body(body.into());
        let (head, body) = self.client.send(request.map_err(kube::Error::HttpError)?).await?.into_parts();
        Ok((head, body.collect_bytes().await?))
    }
}

/// How long to wait before asking again, if the answer invites that.
fn pause(head: &Parts) -> Option<Duration> {
    let asked = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    let asked = asked.map(|seconds| Duration::from_secs(seconds).min(LONGEST_PAUSE));
    match head.status {
        StatusCode::TOO_MANY_REQUESTS => asked.or(Some(USUAL_PAUSE)),
        status => asked.filter(|_| status.is_server_error()),
    }
}

/// Whether the connection ended in the middle of an exchange, as when an API server behind a balancer restarts.
fn is_cut_off(error: &(dyn std::error::Error + 'static)) -> bool {
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(kind, Some(io::ErrorKind::ConnectionReset | io::ErrorKind::UnexpectedEof))
        || error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_incomplete_message)
        || error.source().is_some_and(is_cut_off)
}

/// A proxy on the way answers with no `Status` object.
fn refusal(code: StatusCode, body: &[u8], request: &str) -> Status {
    let stated = serde_json::from_slice::<Status>(body).ok().filter(|status| !status.message.is_empty());
    let stated = stated.filter(|_| code != StatusCode::UNAUTHORIZED);
    stated.unwrap_or_else(|| Status::failure(&format!("{request}: {code}"), "")).with_code(code.as_u16())
}
