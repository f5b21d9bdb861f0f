//! Pulls by the OCI distribution specification.

mod login;

use std::{
    io::{self, Cursor, Read},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use clearance_download::{
    Client, MOST_REDIRECTS, Method, Response, SILENCE, StatusCode, Url,
    http::{self, Request},
    is_loopback, redirect,
};
use clearance_model::image::Image;
use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    bytes::{self, Digest},
    cache::Cache,
    image,
    limits::invalid,
    oci::{self, Configuration, Store},
    reference::{DOCKER_HUB, Reference},
    wanted::Uses,
};

const DOCKER_HUB_HOST: &str = "registry-1.docker.io";
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json, */*";
const RETRIES: u32 = 4;
/// A registry that asks for a longer pause is not asked again in this run.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// With its port, as logins are filed.
fn host_of(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}

/// What all pulls of a run share.
pub(crate) struct Registries {
    client: Client,
    cache: Cache,
    /// When each host may be asked again.
    pauses: Mutex<HashMap<String, Instant>>,
}

impl Registries {
    pub fn new() -> Self {
        Self { client: Client::new(SILENCE), cache: Cache::of_user(), pauses: Mutex::default() }
    }

    pub fn pull<'r>(&'r self, name: &'r Reference, architecture: &str, uses: &Uses<'_>) -> io::Result<Image> {
        let host = if name.registry == DOCKER_HUB { DOCKER_HUB_HOST } else { &name.registry };
        let at = |scheme| Url::parse(&format!("{scheme}://{host}/v2/{}/", name.repository)).map_err(io::Error::other);
        // Docker and containerd reach this machine without TLS too.
        let repository = |base| Repository { shared: self, name, base, authorizations: Mutex::default() };
        let resolved = |repository: Repository<'r>| repository.resolve().map(|digest| (repository, digest));
        let (repository, digest) = match at("https")?.host_str().is_some_and(is_loopback) {
            true => {
                resolved(repository(at("http")?)).or_else(|plain| resolved(repository(at("https")?)).map_err(|_| plain))
            }
            false => resolved(repository(at("https")?)),
        }?;
        image::of_store(&repository, &digest, architecture, uses, &self.cache)
    }

    /// Sends a request to `url`, and again while the host is busy or out of order.
    fn send(&self, url: &Url, request: impl Fn() -> http::Result<Request<Vec<u8>>>) -> io::Result<Response> {
        let (host, mut retries) = (host_of(url), 0..RETRIES);
        loop {
            let pause = locked(&self.pauses).get(&host).map(|until| until.saturating_duration_since(Instant::now()));
            match pause.unwrap_or_default() {
                pause if pause > LONGEST_PAUSE => {
                    return Err(invalid(format!("{host} limits the rate, and asks to wait {} s", pause.as_secs())));
                }
                pause => std::thread::sleep(pause),
            }
            let answer = self.client.send(request().map_err(io::Error::other)?);
            let answer = match answer {
                Err(error) if is_cut_off(&error) && retries.next().is_some() => continue,
                answer => answer.map_err(|error| io::Error::other(format!("{host}: {error}")))?,
            };
            let is_passing = matches!(answer.status().as_u16(), 408 | 429 | 500 | 502..=504);
            let Some(retry) = retries.next().filter(|_| is_passing) else { return Ok(answer) };
            let pause = asked_pause(&answer).unwrap_or(Duration::from_secs(1 << retry));
            locked(&self.pauses).insert(host.clone(), Instant::now() + pause);
        }
    }
}

struct Repository<'r> {
    shared: &'r Registries,
    name: &'r Reference,
    base: Url,
    /// By the scheme, host and port that asked for each. No other gets it.
    authorizations: Mutex<HashMap<String, String>>,
}

fn header<'a>(answer: &'a Response, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

fn is_cut_off(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

/// The body of an answer, which is asked for again from where a connection broke.
struct Download<'r> {
    repository: &'r Repository<'r>,
    path: String,
    body: Box<dyn Read>,
    position: u64,
    retries: std::ops::Range<u32>,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.body.read(buffer) {
                Err(error) if is_cut_off(&error) && self.retries.next().is_some() => {
                    self.body = self.repository.body(&self.path, self.position)?;
                }
                read => return read.inspect(|count| self.position += *count as u64),
            }
        }
    }
}

/// `Retry-After` is a number of seconds or a date.
fn asked_pause(answer: &Response) -> Option<Duration> {
    let text = header(answer, "retry-after")?;
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(until)
}

impl Repository<'_> {
    /// Docker Hub does not count a `HEAD` as a pull. Some registries take none.
    fn resolve(&self) -> io::Result<Digest> {
        if let Some(digest) = &self.name.digest {
            return Ok(digest.clone());
        }
        let path = format!("manifests/{}", self.name.tag);
        let head = self.ask(&Method::HEAD, &path, 0)?;
        let stated = header(&head, "docker-content-digest").filter(|_| head.status().is_success());
        if let Some(digest) = stated.and_then(|text| Digest::try_from(text.to_owned()).ok()) {
            return Ok(digest);
        }
        let bytes = bytes::document(self.get(&path)?)?;
        let digest = Digest::of(&bytes);
        self.shared.cache.document(&digest, || Ok(bytes)).map(|_| digest)
    }

    fn get(&self, path: &str) -> io::Result<Download<'_>> {
        Ok(Download {
            repository: self,
            path: path.into(),
            body: self.body(path, 0)?,
            position: 0,
            retries: 0..RETRIES,
        })
    }

    /// The bytes from `start` on. A registry may pass over the range, and send all.
    fn body(&self, path: &str, start: u64) -> io::Result<Box<dyn Read>> {
        let answer = self.ask(&Method::GET, path, start)?;
        let (status, mut body) = (answer.status(), answer.into_body());
        if !status.is_success() {
            return Err(invalid(format!("{} answers {status}", self.name.registry)));
        } else if status != StatusCode::PARTIAL_CONTENT {
            io::copy(&mut body.by_ref().take(start), &mut io::sink())?;
        }
        Ok(Box::new(body))
    }

    /// The last answer, after redirects and logins.
    fn ask(&self, method: &Method, path: &str, start: u64) -> io::Result<Response> {
        let (mut url, mut has_logged_in) = (self.base.join(path).map_err(io::Error::other)?, false);
        for _ in 0..=2 * MOST_REDIRECTS {
            let origin = url.origin().ascii_serialization();
            let authorization = locked(&self.authorizations).get(&origin).cloned();
            let answer = self.shared.send(&url, || {
                let request = Request::builder().method(method).uri(url.as_str()).header("Accept", MANIFEST_TYPES);
                let request = if start > 0 { request.header("Range", format!("bytes={start}-")) } else { request };
                authorization
                    .iter()
                    .fold(request, |request, value| request.header("Authorization", value))
                    .body(Vec::new())
            })?;
            let challenges =
                answer.headers().get_all("www-authenticate").iter().filter_map(|one| one.to_str().ok()).join(", ");
            match (redirect(&url, &answer), Some(&challenges).filter(|all| !all.is_empty())) {
                (Some(next), _) => (url, has_logged_in) = (next, false),
                (_, Some(challenge)) if answer.status() == StatusCode::UNAUTHORIZED && !has_logged_in => {
                    let value = login::authorization(self.shared, &url, &self.name.repository, challenge)?;
                    locked(&self.authorizations).insert(origin, value);
                    has_logged_in = true;
                }
                _ => return Ok(answer),
            }
        }
        Err(invalid(format!("{} redirects without end", self.name.registry)))
    }
}

impl Store for Repository<'_> {
    fn manifest(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        let fetch = || bytes::document(self.get(&format!("manifests/{digest}"))?);
        Ok(Box::new(Cursor::new(self.shared.cache.document(digest, fetch)?)))
    }

    /// The cache gets what is parsed, which lacks the image's variables and history.
    fn configuration(&self, digest: &Digest) -> io::Result<Configuration> {
        self.shared.cache.value("configurations", digest, || oci::parse(digest, digest.check(self.blob(digest)?)))
    }

    fn blob(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.get(&format!("blobs/{digest}"))?))
    }
}
