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
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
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

    pub fn pull(&self, name: &Reference, architecture: &str, uses: &Uses<'_>) -> io::Result<Image> {
        let host = if name.registry == DOCKER_HUB { DOCKER_HUB_HOST } else { &name.registry };
        let at = |scheme| Url::parse(&format!("{scheme}://{host}/v2/{}/", name.repository)).map_err(io::Error::other);
        // Docker and containerd reach this machine without TLS.
        let base = if at("https")?.host_str().is_some_and(is_loopback) { at("http") } else { at("https") }?;
        let repository = Repository { shared: self, name, base, authorizations: Mutex::default() };
        image::of_store(&repository, &repository.resolve()?, architecture, uses, &self.cache)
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
            let answer = answer.map_err(|error| io::Error::other(format!("{host}: {error}")))?;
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
        let head = self.ask(&Method::HEAD, &path)?;
        let stated = header(&head, "docker-content-digest").filter(|_| head.status().is_success());
        if let Some(digest) = stated.and_then(|text| Digest::try_from(text.to_owned()).ok()) {
            return Ok(digest);
        }
        let bytes = bytes::document(self.get(&path)?)?;
        let digest = Digest::of(&bytes);
        self.shared.cache.document(&digest, || Ok(bytes)).map(|_| digest)
    }

    fn get(&self, path: &str) -> io::Result<impl Read + use<>> {
        let answer = self.ask(&Method::GET, path)?;
        match answer.status() {
            status if status.is_success() => Ok(answer.into_body()),
            status => Err(invalid(format!("{} answers {status}", self.name.registry))),
        }
    }

    /// The last answer, after redirects and logins.
    fn ask(&self, method: &Method, path: &str) -> io::Result<Response> {
        let (mut url, mut has_logged_in) = (self.base.join(path).map_err(io::Error::other)?, false);
        for _ in 0..=2 * MOST_REDIRECTS {
            let origin = url.origin().ascii_serialization();
            let authorization = locked(&self.authorizations).get(&origin).cloned();
            let answer = self.shared.send(&url, || {
                let request = Request::builder().method(method).uri(url.as_str()).header("Accept", MANIFEST_TYPES);
                authorization
                    .iter()
                    .fold(request, |request, value| request.header("Authorization", value))
                    .body(Vec::new())
            })?;
            match (redirect(&url, &answer), header(&answer, "www-authenticate")) {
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
