//! The HTTP server of the webhook and of the controller's probes.

mod connection_limit;
mod tls;

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use connection_limit::{ConnectionLimit, LastRequest};
use http::{HeaderValue, StatusCode, header};
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
};
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};
pub use tls::KeyFiles;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than the 90 seconds for which the API server keeps an idle connection, so that it closes first.
const IDLE: Duration = Duration::from_secs(120);
/// The longest time-out that a webhook can be given.
const DRAIN: Duration = Duration::from_secs(30);

/// What a connection reads ahead, and so the limit of a request's head.
const BUFFER_BYTES: usize = 16 << 10;

pub(crate) type Request = http::Request<Incoming>;
pub(crate) type Response = http::Response<Full<Bytes>>;
/// Counters by the value of one label.
pub(crate) type ByLabel = Family<[(&'static str, &'static str); 1], Counter>;

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("{0}")]
    Certificate(String),
}

/// What answers requests.
pub(crate) trait Handler: Send + Sync + 'static {
    fn answer(&self, request: Request) -> impl Future<Output = Response> + Send;
}

/// A socket that is not served yet.
pub(crate) struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
}

impl Server {
    pub async fn bind(address: SocketAddr, keys: Option<KeyFiles>) -> Result<Self, StartError> {
        let tls = keys.map(tls::acceptor).transpose().map_err(StartError::Certificate)?;
        let listener = TcpListener::bind(address).await.map_err(|error| StartError::Listen(address, error))?;
        tracing::info!(address = %listener.local_addr().unwrap_or(address), "listening");
        Ok(Self { listener, tls })
    }

    /// Serves until `stop` ends, and then finishes the requests that are under way.
    pub async fn serve(self, handler: Arc<impl Handler>, stop: impl Future<Output = ()>) {
        let (connections, mut connection_limit) = (GracefulShutdown::new(), ConnectionLimit::new());
        let mut stop = std::pin::pin!(stop);
        loop {
            let accepted = tokio::select! {
                accepted = self.listener.accept() => accepted,
                () = &mut stop => break,
            };
            let stream = match accepted.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
                Ok(stream) => stream,
                Err(error) => {
                    // Most likely out of file descriptors, which only waiting cures.
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let (tls, handler, watcher) = (self.tls.clone(), handler.clone(), connections.watcher());
            let serve = |activity| async move {
                let Some(tls) = tls else { return converse(stream, handler, watcher, activity).await };
                match timeout(HANDSHAKE, tls.accept(stream)).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                    Ok(stream) => converse(stream, handler, watcher, activity).await,
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                    Err(error) => tracing::warn!(%error, "a TLS handshake failed"),
                }
            };
            connection_limit.admit(serve).await;
        }
        drop(self.listener);
        if timeout(DRAIN, connections.shutdown()).await.is_err() {
            tracing::warn!("stopping with requests under way");
        }
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    handler: Arc<impl Handler>,
    watcher: Watcher,
    activity: Arc<LastRequest>,
) {
    let service = service_fn(|request| {
        activity.note();
        let handler = handler.clone();
        async move { Ok::<_, Infallible>(handler.answer(request).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER_BYTES);
    if let Err(error) = watcher.watch(builder.serve_connection(TokioIo::new(stream), service)).await {
        tracing::debug!(%error, "a connection ended");
    }
}

pub(crate) fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response {
    respond(status, "text/plain; charset=utf-8", text)
}

/// Answers `/healthz`, `/readyz` and `/metrics`.
pub(crate) fn probe(path: &str, is_ready: impl FnOnce() -> bool, metrics: &Registry) -> Response {
    match path {
        "/healthz" => plain(StatusCode::OK, "ok\n"),
        "/readyz" if is_ready() => plain(StatusCode::OK, "ok\n"),
        "/readyz" => plain(StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
        "/metrics" => {
            let mut text = String::new();
            match prometheus_client::encoding::text::encode(&mut text, metrics) {
                Ok(()) => respond(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", text),
                Err(error) => plain(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
            }
        }
        _ => plain(StatusCode::NOT_FOUND, "not found\n"),
    }
}
