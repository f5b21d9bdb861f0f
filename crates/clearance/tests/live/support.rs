//! Runs the program, and builds the objects that several tests share.

use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::{Child, Command},
};

pub use clearance_testkit::Run;
use clearance_testkit::{Client, ControlPlane, conda_program, kubectl, wait_until};
use serde_json::{Value, json};

pub const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// `clearance`, with no way to a cluster but `kubeconfig`.
pub fn program(kubeconfig: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
    command
        .env("KUBECONFIG", kubeconfig)
        .env_remove("KUBERNETES_SERVICE_HOST")
        .current_dir(kubeconfig.parent().unwrap());
    command
}

pub fn clearance(kubeconfig: &Path, arguments: &str) -> Run {
    program(kubeconfig).args(arguments.split(' ')).output().unwrap().into()
}

pub fn chart() -> PathBuf {
    root().join("deploy/chart")
}

fn helm() -> Command {
    let mut helm = Command::new(conda_program("kubernetes-helm", "4.2.0", "helm"));
    helm.arg("--namespace=clearance");
    helm
}

/// The chart, rendered for the namespace `clearance` with these `--set` values.
pub fn render(values: &str) -> Run {
    helm().args(["template", "clearance", "--include-crds", "--set", values]).arg(chart()).output().unwrap().into()
}

pub fn run_helm(cluster: &ControlPlane, arguments: &[&str]) -> Run {
    let mut helm = helm();
    helm.env("KUBECONFIG", cluster.kubeconfig()).env("KUBECACHEDIR", cluster.folder().join("kubectl-cache"));
    helm.args(arguments).output().unwrap().into()
}

pub fn run_kubectl(cluster: &ControlPlane, arguments: &str) -> Run {
    let mut command = Command::new(kubectl());
    command.env("KUBECONFIG", cluster.kubeconfig()).current_dir(cluster.folder());
    command.arg("--cache-dir=kubectl-cache").args(arguments.split(' ')).output().unwrap().into()
}

/// Installs the chart. Its namespace enforces `restricted`, so a warning means that its pods would not start.
pub fn install(cluster: &ControlPlane, values: &str) {
    cluster.client().create_namespace("clearance", &json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    let installed = run_helm(cluster, &["install", "clearance", chart().to_str().unwrap(), "--set", values]);
    assert!(installed.status == 0 && !installed.stderr.contains("PodSecurity"), "{}", installed.stderr);
}

/// A kubeconfig for a service account.
pub fn kubeconfig_of(cluster: &ControlPlane, namespace: &str, account: &str) -> PathBuf {
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    let token = cluster.client().post(&path, &json!({"spec": {}})).expect_success();
    cluster.kubeconfig_with_token(account, token["status"]["token"].as_str().unwrap())
}

/// A running `clearance`, killed on drop. A failing test shows the end of its log.
pub struct Daemon {
    pub child: Child,
    pub port: u16,
    log: tempfile::NamedTempFile,
}

impl Daemon {
    pub fn start(kubeconfig: &Path, arguments: &str) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = program(kubeconfig);
        command.args(arguments.split(' ')).arg("--listen=127.0.0.1:0").stderr(log.reopen().unwrap());
        let mut daemon = Self { child: command.spawn().unwrap(), port: 0, log };
        daemon.await_log("listening");
        let first: Value = serde_json::from_str(daemon.log().lines().next().unwrap()).unwrap();
        daemon.port = first["address"].as_str().unwrap().parse::<SocketAddr>().unwrap().port();
        daemon
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn await_log(&mut self, words: &str) {
        wait_until(&format!("the log says {words}"), || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let is_said = self.log().contains(words);
            assert!(is_said || !has_ended, "it has ended");
            is_said
        });
    }

    pub fn terminate(&self) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -TERM {}", self.child.id())]).status().unwrap().success()
        );
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("{}", &log[log.floor_char_boundary(log.len().saturating_sub(3000))..]);
        }
    }
}

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    (fields["metadata"]["name"], fields["metadata"]["namespace"]) = (name.into(), namespace.into());
    fields
}

pub fn rbac(kind: &str, namespace: &str, name: &str, fields: Value) -> Value {
    object("rbac.authorization.k8s.io/v1", kind, namespace, name, fields)
}

/// Gives `subject` these rules in `namespace`, or everywhere if that is empty, and waits until the authorizer knows.
pub fn allow(client: &Client, namespace: &str, name: &str, subject: Value, rules: Value) {
    let (role, binding) =
        if namespace.is_empty() { ("ClusterRole", "ClusterRoleBinding") } else { ("Role", "RoleBinding") };
    client.create(&rbac(role, namespace, name, json!({"rules": rules}))).expect_success();
    let fields = json!({"roleRef": {"kind": role, "name": name}, "subjects": [subject]});
    client.create(&rbac(binding, namespace, name, fields)).expect_success();
    let first = |key: &str| &rules[0][key][0];
    let attributes = json!({"namespace": namespace, "verb": first("verbs"), "group": first("apiGroups"),
        "resource": first("resources"), "name": first("resourceNames")});
    let (home, who) = (subject["namespace"].as_str().unwrap_or(namespace), subject["name"].as_str().unwrap());
    let spec = match subject["kind"].as_str() {
        Some("Group") => json!({"resourceAttributes": attributes, "groups": [who]}),
        Some("User") => json!({"resourceAttributes": attributes, "user": who}),
        _ => json!({"resourceAttributes": attributes, "user": format!("system:serviceaccount:{home}:{who}")}),
    };
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
    wait_until("the binding counts", || client.create(&review).expect_success()["status"]["allowed"] == true);
}

pub fn account(namespace: &str, name: &str) -> Value {
    json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
}

pub fn use_scc(name: &str) -> Value {
    json!({"apiGroups": ["security.openshift.io"], "resources": ["securitycontextconstraints"], "resourceNames": [name], "verbs": ["use"]})
}

/// Serves SCCs as OpenShift does, as a custom resource.
pub fn serve_sccs(client: &Client) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({"spec": {
        "group": "security.openshift.io", "scope": "Cluster",
        "names": {"kind": "SecurityContextConstraints", "plural": "securitycontextconstraints"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }});
    let name = "securitycontextconstraints.security.openshift.io";
    client.create(&object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name, spec)).expect_success();
}

/// An SCC that limits nothing but `fsGroup`.
pub fn scc(name: &str, fs_group: &str, users: &[&str]) -> Value {
    let any = json!({"type": "RunAsAny"});
    let fields = json!({
        "runAsUser": any, "seLinuxContext": any, "supplementalGroups": any, "fsGroup": {"type": fs_group},
        "volumes": ["*"], "users": users, "priority": null,
    });
    object("security.openshift.io/v1", "SecurityContextConstraints", "", name, fields)
}

/// A pod's `spec` that mounts `claim`.
pub fn pod_spec(claim: &str, context: Value) -> Value {
    json!({
        "securityContext": context,
        "containers": [{"name": "app", "image": "app", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
    })
}

pub fn pod(namespace: &str, name: &str, spec: &Value) -> Value {
    object("v1", "Pod", namespace, name, json!({"spec": spec}))
}

pub fn deployment(namespace: &str, name: &str, spec: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    let fields = json!({"spec": {"selector": {"matchLabels": {"app": name}}, "template": template}});
    object("apps/v1", "Deployment", namespace, name, fields)
}

/// The class `shared`, whose driver lets the kubelet rewrite any volume.
pub fn create_storage(client: &Client) {
    let storage =
        |kind, name, fields| client.create(&object("storage.k8s.io/v1", kind, "", name, fields)).expect_success();
    storage("CSIDriver", "share.example", json!({"spec": {"fsGroupPolicy": "File"}}));
    storage("StorageClass", "shared", json!({"provisioner": "share.example"}));
}

/// An unbound ReadWriteMany claim of the class `shared`.
pub fn claim(namespace: &str, name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteMany"], "storageClassName": "shared", "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", namespace, name, json!({"spec": spec}))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
