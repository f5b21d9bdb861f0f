//! Pulls by the OCI distribution specification.

mod login;

use std::{
    io::{self, Cursor, Read},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use clearance_engine::model::image::Image;
use foldhash::HashMap;
use ureq::{
    Agent, Body,
    http::{Method, Request, Response, StatusCode, Uri},
    tls::{RootCerts, TlsConfig},
};

use crate::{
    bytes::{self, Digest},
    cache::Cache,
    image,
    limits::invalid,
    oci::Store,
    reference::{DOCKER_HUB, Reference, is_loopback},
    wanted::Uses,
};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
const RETRIES: u32 = 4;
/// A registry that asks for a longer pause is not asked again in this run.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(1800);

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What all pulls of a run share.
pub struct Registries {
    /// For this machine, which no proxy serves, and for the rest.
    agents: [Agent; 2],
    cache: Cache,
    /// When each registry may be asked again.
    pauses: Mutex<HashMap<String, Instant>>,
}

impl Registries {
    pub fn new() -> Self {
        #[allow(deprecated, reason = "the API client uses ring too")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let agent = |proxy| {
            let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
            let config = Agent::config_builder()
                .tls_config(tls.unversioned_rustls_crypto_provider(provider.clone()).build())
                .proxy(proxy)
                .http_status_as_error(false)
                .user_agent(concat!("clearance/", env!("CARGO_PKG_VERSION")))
                .timeout_connect(Some(PATIENCE))
                .timeout_recv_body(Some(LONGEST_DOWNLOAD))
                .timeout_global(Some(LONGEST_DOWNLOAD));
            Agent::from(config.build())
        };
        Self {
            agents: [None, ureq::Proxy::try_from_env()].map(agent),
            cache: Cache::of_user(),
            pauses: Mutex::default(),
        }
    }

    pub fn pull(&self, name: &Reference, architecture: &str, uses: &Uses<'_>) -> io::Result<Image> {
        let is_local = name.registry.parse::<Uri>().is_ok_and(|address| address.host().is_some_and(is_loopback));
        let origin = match name.registry.as_str() {
            DOCKER_HUB => "https://registry-1.docker.io".into(),
            host => format!("{}://{host}", if is_local { "http" } else { "https" }),
        };
        let (agent, base) = (&self.agents[usize::from(!is_local)], format!("{origin}/v2/{}", name.repository));
        let repository = Repository { shared: self, agent, name, base, authorization: Mutex::default() };
        image::of_store(&repository, &repository.resolve()?, architecture, uses, &self.cache)
    }
}

struct Repository<'r> {
    shared: &'r Registries,
    agent: &'r Agent,
    name: &'r Reference,
    base: String,
    authorization: Mutex<Option<String>>,
}

fn header<'a>(answer: &'a Response<Body>, name: &str) -> Option<&'a str> {
    answer.headers().get(name)?.to_str().ok()
}

/// `Retry-After` is a number of seconds or a date.
fn asked_pause(answer: &Response<Body>) -> Option<Duration> {
    let text = header(answer, "retry-after")?;
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(until)
}

impl Repository<'_> {
    /// Docker Hub does not count a `HEAD` as a pull.
    fn resolve(&self) -> io::Result<Digest> {
        if let Some(digest) = &self.name.digest {
            return Ok(digest.clone());
        }
        let path = format!("manifests/{}", self.name.tag);
        let stated = header(&self.ask(Method::HEAD, &path)?, "docker-content-digest").map(String::from);
        if let Some(digest) = stated.and_then(|text| Digest::try_from(text).ok()) {
            return Ok(digest);
        }
        let bytes = bytes::document(self.get(&path)?)?;
        let digest = Digest::of(&bytes);
        self.shared.cache.document(&digest, || Ok(bytes)).map(|_| digest)
    }

    fn get(&self, path: &str) -> io::Result<impl Read + use<>> {
        Ok(self.ask(Method::GET, path)?.into_body().into_reader())
    }

    /// A redirect, as to a content network, is followed without the credentials.
    fn ask(&self, method: Method, path: &str) -> io::Result<Response<Body>> {
        let (registry, mut retries, mut has_logged_in) = (&self.name.registry, 0..RETRIES, false);
        loop {
            let pause =
                locked(&self.shared.pauses).get(registry).map(|until| until.saturating_duration_since(Instant::now()));
            match pause.unwrap_or_default() {
                pause if pause > LONGEST_PAUSE => {
                    return Err(invalid(format!("{registry} limits the rate, and asks to wait {} s", pause.as_secs())));
                }
                pause => std::thread::sleep(pause),
            }
            let request = Request::builder()
                .method(&method)
                .uri(format!("{}/{path}", self.base))
                .header("Accept", MANIFEST_TYPES);
            let request = locked(&self.authorization)
                .iter()
                .fold(request, |request, value| request.header("Authorization", value));
            let answer = self.agent.run(request.body(()).map_err(io::Error::other)?);
            let answer = answer.map_err(|error| io::Error::other(format!("{registry}: {error}")))?;
            match (answer.status(), header(&answer, "www-authenticate")) {
                (status, _) if status.is_success() => return Ok(answer),
                (StatusCode::UNAUTHORIZED, Some(challenge)) if !has_logged_in => {
                    *locked(&self.authorization) = Some(login::authorization(self.agent, self.name, challenge)?);
                    has_logged_in = true;
                }
                (status, _) => {
                    let is_passing = status == StatusCode::TOO_MANY_REQUESTS || (502..=504).contains(&status.as_u16());
                    let retry = retries
                        .next()
                        .filter(|_| is_passing)
                        .ok_or_else(|| invalid(format!("{registry} answers {status}")))?;
                    let pause = asked_pause(&answer).unwrap_or(Duration::from_secs(1 << retry));
                    locked(&self.shared.pauses).insert(registry.clone(), Instant::now() + pause);
                }
            }
        }
    }

    fn document(&self, folder: &str, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        let fetch = || bytes::document(self.get(&format!("{folder}/{digest}"))?);
        Ok(Box::new(Cursor::new(self.shared.cache.document(digest, fetch)?)))
    }
}

impl Store for Repository<'_> {
    fn manifest(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        self.document("manifests", digest)
    }

    fn configuration(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        self.document("blobs", digest)
    }

    fn blob(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.get(&format!("blobs/{digest}"))?))
    }
}
