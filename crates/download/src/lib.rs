//! HTTP requests that always end, and the user's cache. This crate serves `clearance`, and its items may change in any
//! release.

pub mod cache;

use std::{
    io::{self, Cursor, Read},
    net::IpAddr,
    sync::{Arc, mpsc},
    time::Duration,
};

pub use ureq::http::{self, Method, StatusCode};
use ureq::{
    Agent,
    tls::{RootCerts, TlsConfig},
};
pub use url::Url;

/// How long a server may be silent, before its answer or within it.
pub const SILENCE: Duration = Duration::from_secs(30);
/// How long one download may take in all.
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(1800);
pub const MOST_REDIRECTS: usize = 10;
const CHUNK_BYTES: usize = 256 << 10;

/// Whether `host` is this machine.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub type Response = http::Response<Body>;

/// It follows no redirect by itself, so that its caller decides which host gets a login.
pub struct Client {
    direct: Agent,
    by_proxy: Agent,
    silence: Duration,
}

impl Client {
    pub fn new(silence: Duration) -> Self {
        #[allow(deprecated, reason = "the API client uses ring too")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let agent = |proxy| {
            let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
            let config = Agent::config_builder()
                .tls_config(tls.unversioned_rustls_crypto_provider(provider.clone()).build())
                .proxy(proxy)
                .http_status_as_error(false)
                .max_redirects(0)
                .user_agent(concat!("clearance/", env!("CARGO_PKG_VERSION")))
                .timeout_global(Some(LONGEST_DOWNLOAD));
            Agent::from(config.build())
        };
        Self { direct: agent(None), by_proxy: agent(ureq::Proxy::try_from_env()), silence }
    }

    /// ureq limits only a whole transfer, so a thread of its own makes the request, and this one times each part.
    pub fn send(&self, request: http::Request<Vec<u8>>) -> io::Result<Response> {
        let is_local = request.uri().host().is_some_and(is_loopback);
        let agent = if is_local { &self.direct } else { &self.by_proxy }.clone();
        let ((head_sender, head), (sender, chunks)) = (mpsc::channel(), mpsc::sync_channel(4));
        std::thread::Builder::new().spawn(move || {
            let answer = if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) };
            let (parts, body) = match answer {
                Ok(answer) => answer.into_parts(),
                Err(error) => return drop(head_sender.send(Err(error.into_io()))),
            };
            let (mut body, mut is_wanted) = (body.into_reader(), head_sender.send(Ok(parts)).is_ok());
            let mut buffer = vec![0; CHUNK_BYTES];
            while is_wanted {
                let chunk = body.read(&mut buffer).map(|count| buffer[..count].to_vec());
                is_wanted = chunk.as_ref().is_ok_and(|bytes| !bytes.is_empty());
                is_wanted &= sender.send(chunk).is_ok();
            }
        })?;
        let parts = head.recv_timeout(self.silence).map_err(|_| silent(self.silence))??;
        Ok(Response::from_parts(
            parts,
            Body { chunks, held: Cursor::default(), silence: self.silence, has_ended: false },
        ))
    }

    /// The bytes at a public address, if they are no more than `most`.
    pub fn get(&self, address: &str, most: u64) -> io::Result<Vec<u8>> {
        let mut url = Url::parse(address).map_err(io::Error::other)?;
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.send(http::Request::get(url.as_str()).body(Vec::new()).map_err(io::Error::other)?)?;
            if let Some(next) = redirect(&url, &answer) {
                url = next;
                continue;
            }
            if !answer.status().is_success() {
                return Err(io::Error::other(format!("the server answers {}", answer.status())));
            }
            let mut bytes = Vec::new();
            return match answer.into_body().take(most + 1).read_to_end(&mut bytes)? as u64 <= most {
                true => Ok(bytes),
                false => Err(io::Error::other(format!("it is larger than the limit of {} MiB", most >> 20))),
            };
        }
        Err(io::Error::other(format!("more than {MOST_REDIRECTS} redirects")))
    }
}

/// Where the `answer` from `url` sends its client.
pub fn redirect(url: &Url, answer: &Response) -> Option<Url> {
    let location = answer.headers().get("location").filter(|_| answer.status().is_redirection())?;
    url.join(location.to_str().ok()?).ok()
}

fn silent(time: Duration) -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("the server sent nothing for {} s", time.as_secs()))
}

pub struct Body {
    /// An empty one is the last.
    chunks: mpsc::Receiver<io::Result<Vec<u8>>>,
    held: Cursor<Vec<u8>>,
    silence: Duration,
    has_ended: bool,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.position() == self.held.get_ref().len() as u64 && !self.has_ended {
            self.held = Cursor::new(self.chunks.recv_timeout(self.silence).map_err(|_| silent(self.silence))??);
            self.has_ended = self.held.get_ref().is_empty();
        }
        self.held.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, net::TcpListener};

    use super::*;

    #[test]
    fn a_silent_server_is_given_up() {
        for said in ["", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"] {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let address = format!("http://{}/", listener.local_addr().unwrap());
            let server = std::thread::spawn(move || {
                let (mut stream, _) = listener.accept().unwrap();
                assert!(stream.read(&mut [0; 1024]).unwrap() > 0);
                stream.write_all(said.as_bytes()).unwrap();
                stream
            });
            let error = Client::new(Duration::from_secs(1)).get(&address, 100).unwrap_err();
            assert_eq!(error.to_string(), "the server sent nothing for 1 s");
            drop(server.join());
        }
    }
}
