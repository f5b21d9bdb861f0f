//! Starts and stops the programs of a control plane.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    client::Client,
    process::{Process, free_port, wait_until},
    programs,
};

/// The release that a test gets unless it asks for another.
pub const DEFAULT_VERSION: &str = "1.34.3";

/// The choices for a [`ControlPlane`].
#[derive(Clone, Debug)]
pub struct Builder {
    version: String,
    flags: Vec<String>,
    controllers: Vec<String>,
    controller_flags: Vec<String>,
}

impl Builder {
    /// A release of conda-forge's `kubernetes-server`, such as `1.24.3`.
    pub fn version(mut self, version: &str) -> Self {
        self.version = version.into();
        self
    }

    /// One more API server flag, as `--name=value`. It replaces a default flag of that name.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Also runs kube-controller-manager with these controllers, such as `clusterrole-aggregation`.
    pub fn controllers(mut self, controllers: &[&str]) -> Self {
        self.controllers.extend(controllers.iter().map(|name| name.to_string()));
        self
    }

    /// One more flag of kube-controller-manager.
    pub fn controller_flag(mut self, flag: impl Into<String>) -> Self {
        self.controller_flags.push(flag.into());
        self
    }

    /// Starts the programs and waits until the API server is ready.
    pub fn start(self) -> ControlPlane {
        // Another process can take a port between its choice and its use.
        let mut failure = String::new();
        for _ in 0..3 {
            match ControlPlane::try_start(self.clone()) {
                Ok(control_plane) => return control_plane,
                Err(log) => failure = log,
            }
        }
        panic!("the control plane did not start: {failure}")
    }
}

/// A running etcd and kube-apiserver with the `Node,RBAC` authorizers. Dropping it stops them.
pub struct ControlPlane {
    controller_manager: Option<Process>,
    api_server: Process,
    etcd: Process,
    folder: TempDir,
    program: PathBuf,
    arguments: Vec<String>,
    client: Client,
}

impl ControlPlane {
    /// The default version, with no controllers and no extra flags.
    pub fn builder() -> Builder {
        Builder {
            version: DEFAULT_VERSION.into(),
            flags: Vec::new(),
            controllers: Vec::new(),
            controller_flags: Vec::new(),
        }
    }

    /// A client that is a member of `system:masters`.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// A kubeconfig file for a member of `system:masters`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    /// Writes a kubeconfig file that presents `token`, such as a service account's.
    pub fn kubeconfig_with_token(&self, name: &str, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": self.client.url(), "certificate-authority": self.folder().join("serving.crt")}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
        });
        write(self.folder(), &format!("{name}.kubeconfig"), &config.to_string()).into()
    }

    /// The temporary folder with the logs and credentials. Tests may put files in it.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Kills the API server and starts it again on the same port and data.
    pub fn restart(&mut self) {
        self.api_server.stop();
        self.api_server = Process::start(&self.program, &self.arguments, self.folder().join("kube-apiserver.log"));
        self.await_readiness().unwrap_or_else(|log| panic!("the API server did not restart: {log}"));
    }

    /// Restarts the API server with `flag` in place of any flag of that name.
    pub fn restart_with(&mut self, flag: &str) {
        set_flag(&mut self.arguments, flag);
        self.restart();
    }

    fn try_start(options: Builder) -> Result<Self, String> {
        let (etcd_program, program) = (programs::etcd(), programs::server_program(&options.version, "kube-apiserver"));
        let folder = tempfile::tempdir().expect("a temporary folder");
        let root = folder.path();
        let (etcd, etcd_url) = start_etcd(&etcd_program, root);
        let port = free_port();
        let (mut arguments, client) = credentials(root, port);
        arguments.extend([
            format!("--etcd-servers={etcd_url}"),
            format!("--secure-port={port}"),
            "--bind-address=127.0.0.1".into(),
            "--advertise-address=127.0.0.1".into(),
            "--endpoint-reconciler-type=none".into(),
            "--service-cluster-ip-range=10.0.0.0/24".into(),
            "--authorization-mode=Node,RBAC".into(),
            "--allow-privileged=true".into(),
        ]);
        arguments.extend(insecure_port_off(&options.version, 20, "--insecure-port=0"));
        options.flags.iter().for_each(|flag| set_flag(&mut arguments, flag));
        let api_server = Process::start(&program, &arguments, root.join("kube-apiserver.log"));
        let mut started = Self { controller_manager: None, api_server, etcd, folder, program, arguments, client };
        started.await_readiness()?;
        started.kubeconfig_with_token("admin", started.client.token());
        if !options.controllers.is_empty() {
            started.controller_manager = Some(started.start_controller_manager(&options));
        }
        Ok(started)
    }

    fn start_controller_manager(&self, options: &Builder) -> Process {
        let mut arguments = vec![
            format!("--kubeconfig={}", self.kubeconfig().display()),
            format!("--controllers={}", options.controllers.join(",")),
            format!("--service-account-private-key-file={}", self.folder().join("accounts.key").display()),
            "--secure-port=0".into(),
            "--leader-elect=false".into(),
            "--kube-api-qps=1000".into(),
        ];
        arguments.extend_from_slice(&options.controller_flags);
        arguments.extend(insecure_port_off(&options.version, 22, "--port=0"));
        let program = programs::server_program(&options.version, "kube-controller-manager");
        Process::start(&program, &arguments, self.folder().join("kube-controller-manager.log"))
    }

    fn await_readiness(&mut self) -> Result<(), String> {
        let mut failure = None;
        wait_until("the API server is ready", || {
            failure = self.etcd.failure().or_else(|| self.api_server.failure());
            failure.is_some() || ["/readyz", "/api/v1/namespaces/default"].iter().all(|path| self.client.answers(path))
        });
        failure.map_or(Ok(()), Err)
    }
}

fn start_etcd(program: &Path, folder: &Path) -> (Process, String) {
    let [clients, peers] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
    let arguments = [
        format!("--data-dir={}", folder.join("etcd").display()),
        format!("--listen-client-urls={clients}"),
        format!("--advertise-client-urls={clients}"),
        format!("--listen-peer-urls={peers}"),
        format!("--initial-advertise-peer-urls={peers}"),
        format!("--initial-cluster=default={peers}"),
        "--unsafe-no-fsync".into(),
    ];
    (Process::start(program, &arguments, folder.join("etcd.log")), clients)
}

/// Writes fresh keys and a token, and returns the flags that name them and a client that uses them.
fn credentials(folder: &Path, port: u16) -> (Vec<String>, Client) {
    let serving = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()]).expect("a serving certificate");
    let accounts = rcgen::KeyPair::generate().expect("a signing key");
    // A throwaway key is the source of randomness at hand.
    let secret = rcgen::KeyPair::generate().expect("a key");
    let token: String = secret.public_key_raw().iter().take(24).map(|byte| format!("{byte:02x}")).collect();
    let file = |flag: &str, name: &str, text: &str| format!("--{flag}={}", write(folder, name, text));
    let flags = vec![
        file("tls-cert-file", "serving.crt", &serving.cert.pem()),
        file("tls-private-key-file", "serving.key", &serving.signing_key.serialize_pem()),
        file("service-account-signing-key-file", "accounts.key", &accounts.serialize_pem()),
        file("service-account-key-file", "accounts.pub", &accounts.public_key_pem()),
        file("token-auth-file", "tokens.csv", &format!("{token},admin,admin,system:masters\n")),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
    ];
    (flags, Client::new(format!("https://127.0.0.1:{port}"), serving.cert.der(), token))
}

/// Old releases open a plain HTTP port unless told not to, and new ones refuse the flag.
fn insecure_port_off(version: &str, closed_since_minor: u32, flag: &str) -> Option<String> {
    let minor: u32 = version.split('.').nth(1)?.parse().ok()?;
    (minor < closed_since_minor).then(|| flag.into())
}

fn set_flag(arguments: &mut Vec<String>, flag: &str) {
    arguments.retain(|argument| argument.split('=').next() != flag.split('=').next());
    arguments.push(flag.into());
}

fn write(folder: &Path, name: &str, text: &str) -> String {
    let path = folder.join(name);
    fs::write(&path, text).expect("the temporary folder is writable");
    path.display().to_string()
}
