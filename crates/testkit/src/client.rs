//! A small blocking client for the Kubernetes API.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde_json::{Value, json};
use ureq::{
    http::Request,
    tls::{Certificate, RootCerts, TlsConfig},
};

use crate::wait_until;

/// A connection to one API server, as one identity.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    token: String,
    impersonation: Vec<(&'static str, String)>,
    dry_run: bool,
    /// Discovery's entry for each API version and kind seen so far.
    resources: Arc<Mutex<HashMap<String, Value>>>,
}

/// What the API server answered.
#[derive(Clone, Debug)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The JSON body, or a string if it was not JSON.
    pub body: Value,
    /// The text of each `Warning` header.
    pub warnings: Vec<String>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// The message of a failure, or an empty string.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }

    /// The body. Panics unless the request succeeded.
    #[track_caller]
    pub fn expect_success(self) -> Value {
        assert!(self.is_success(), "the API server answered {}: {}", self.status, self.body);
        self.body
    }
}

impl Client {
    /// A client of the server at `url` that trusts only `certificate`, which is in DER.
    pub fn new(url: String, certificate: &[u8], token: String) -> Self {
        #[allow(deprecated, reason = "ring builds far faster than aws-lc, and loopback needs no post-quantum keys")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&[Certificate::from_der(certificate).to_owned()]))
            .unversioned_rustls_crypto_provider(Arc::new(provider))
            .build();
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(120)))
            .build();
        Self { agent: config.into(), url, token, impersonation: Vec::new(), dry_run: false, resources: Arc::default() }
    }

    /// The server's address, as `https://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn token(&self) -> &str {
        &self.token
    }

    /// A client that acts as `user`, like `kubectl --as` and `--as-group`.
    pub fn impersonating(&self, user: &str, groups: &[&str]) -> Self {
        let groups = groups.iter().map(|group| ("Impersonate-Group", group.to_string()));
        Self { impersonation: groups.chain([("Impersonate-User", user.into())]).collect(), ..self.clone() }
    }

    /// A client that signs in with another token.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// A client that also sends this header of impersonation, such as `Impersonate-Uid`.
    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.impersonation.push((name, value.into()));
        self
    }

    /// A client whose writes go through admission and change nothing.
    pub fn dry_run(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    /// Reads a path such as `/api/v1/pods`.
    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, None)
    }

    /// Posts to a path, such as a subresource's.
    pub fn post(&self, path: &str, body: &Value) -> Response {
        self.send("POST", path, Some(body))
    }

    /// Replaces what is at a path.
    pub fn put(&self, path: &str, body: &Value) -> Response {
        self.send("PUT", path, Some(body))
    }

    /// Sends a JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Response {
        self.send("PATCH", path, Some(patch))
    }

    /// Deletes what is at a path, with no grace period.
    pub fn delete(&self, path: &str) -> Response {
        self.send("DELETE", &with_query(path, "gracePeriodSeconds=0"), None)
    }

    /// Creates an object of any kind. A namespaced one with no namespace goes to `default`.
    pub fn create(&self, object: &Value) -> Response {
        self.post(&self.collection_path(object), object)
    }

    /// Creates a namespace with these labels and its `default` service account, so that pods can be created in it.
    pub fn create_namespace(&self, name: &str, labels: &Value) {
        self.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}))
            .expect_success();
        let metadata = json!({"name": "default", "namespace": name});
        let created = self.create(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
        assert!(created.is_success() || created.status == 409, "{}", created.message());
    }

    /// The path of an object.
    pub fn path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection_path(object), object["metadata"]["name"].as_str().expect("a name"))
    }

    /// The path of the collection that an object belongs to. Waits for a new custom resource to be served.
    pub fn collection_path(&self, object: &Value) -> String {
        let version = object["apiVersion"].as_str().expect("an apiVersion");
        let root = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
        let resource = self.discover(&root, object["kind"].as_str().expect("a kind"));
        let plural = resource["name"].as_str().unwrap_or_default();
        if resource["namespaced"] == true {
            format!("{root}/namespaces/{}/{plural}", object["metadata"]["namespace"].as_str().unwrap_or("default"))
        } else {
            format!("{root}/{plural}")
        }
    }

    fn discover(&self, root: &str, kind: &str) -> Value {
        let mut known = self.resources.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{root} {kind}");
        let administrator = Self { impersonation: Vec::new(), ..self.clone() };
        wait_until(&format!("{key} is served"), || {
            if !known.contains_key(&key) {
                for resource in administrator.get(root).body["resources"].as_array().into_iter().flatten() {
                    if resource["kind"] == kind && resource["name"].as_str().is_some_and(|name| !name.contains('/')) {
                        known.insert(key.clone(), resource.clone());
                    }
                }
            }
            known.contains_key(&key)
        });
        known[&key].clone()
    }

    /// Whether the server is up and a read of `path` succeeds.
    pub fn answers(&self, path: &str) -> bool {
        self.try_send("GET", path, None).is_ok_and(|response| response.is_success())
    }

    fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Response {
        self.try_send(method, path, body).unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    fn try_send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response, ureq::Error> {
        let path = if self.dry_run && method != "GET" { with_query(path, "dryRun=All") } else { path.into() };
        let content = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content);
        for (name, value) in &self.impersonation {
            request = request.header(*name, value);
        }
        let mut response = match body {
            Some(body) => self.agent.run(request.body(body.to_string())?)?,
            None => self.agent.run(request.body(())?)?,
        };
        let warnings = response.headers().get_all("Warning").iter().map(|header| warning_text(header.as_bytes()));
        let warnings = warnings.collect();
        let text = response.body_mut().with_config().read_to_string()?;
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Ok(Response { status: response.status().as_u16(), body, warnings })
    }
}

fn with_query(path: &str, query: &str) -> String {
    format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' })
}

/// A header reads `299 - "text"`, with the escapes of a JSON string.
fn warning_text(header: &[u8]) -> String {
    let quoted = header.strip_prefix(b"299 - ").unwrap_or(header);
    serde_json::from_slice(quoted).unwrap_or_else(|_| String::from_utf8_lossy(quoted).into())
}
