//! The control-plane rules, on what a real kubeadm writes and on each way of writing a flag.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use clearance_model::{data::admission_plugins::PLUGINS, version::KubeVersion};
use clearance_testkit::{DEFAULT_VERSION, conda_program, kubeadm, skip, test};
use itertools::Itertools;
use rcgen::{CertificateParams, DnType, KeyPair, date_time_ymd};
use serde_json::json;

use crate::support::{clearance, releases};

/// The rules that fire.
fn fired(arguments: &[&str], input: &str) -> Vec<String> {
    let run = clearance(&[&["check", "-o", "json"], arguments].concat(), input);
    assert_ne!(run.status, 2, "{}", run.stderr);
    let findings = run.json()["findings"].take();
    findings.as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap().into()).sorted().collect()
}

/// Has kubeadm write a CA, the kubelet's kubeconfig and the API server's manifest into `folder`, with no network.
fn run_kubeadm(folder: &Path) {
    let configuration = format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlocalAPIEndpoint: {{advertiseAddress: 192.0.2.10}}\n\
         nodeRegistration: {{name: worker-1, criSocket: 'unix:///run/none.sock'}}\n---\n\
         apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v{DEFAULT_VERSION}\n\
         certificatesDir: {}\n",
        folder.join("pki").display()
    );
    fs::write(folder.join("kubeadm.yaml"), configuration).unwrap();
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user"]);
        command
    };
    if !unshare().arg("true").output().is_ok_and(|output| output.status.success()) {
        skip("kubeadm needs `unshare --net --map-root-user`");
    }
    for phase in ["certs ca", "kubeconfig kubelet --kubeconfig-dir .", "control-plane apiserver --dry-run"] {
        let mut command = unshare();
        command.arg(kubeadm()).args(["init", "phase"]).args(phase.split(' '));
        command.args(["--config", "kubeadm.yaml"]).current_dir(folder).env("KUBEADM_INIT_DRYRUN_DIR", folder);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{phase}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

/// A certificate and its key in one file, as a kubelet that rotates them keeps it.
fn credential(common_name: &str, organization: &str, last_year: i32) -> String {
    let (mut parameters, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters.distinguished_name.push(DnType::OrganizationName, organization);
    (parameters.not_before, parameters.not_after) = (date_time_ymd(2020, 1, 1), date_time_ymd(last_year, 1, 1));
    key.serialize_pem() + &parameters.self_signed(&key).unwrap().pem()
}

#[test]
fn what_kubeadm_writes_is_sound_and_each_broken_copy_is_not() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    run_kubeadm(folder);
    let check = || fired(&[folder.to_str().unwrap()], "");
    assert_eq!(check(), [""; 0]);
    let broken = |file: &str, from: &str, to: &str| {
        let sound = fs::read_to_string(folder.join(file)).unwrap();
        assert!(sound.contains(from), "{file} has no `{from}`");
        fs::write(folder.join(file), sound.replace(from, to)).unwrap();
        let (rules, text) = (check(), clearance(&["check", folder.to_str().unwrap()], ""));
        assert!(!format!("{}{}", text.stdout, text.stderr).contains("client-key-data"));
        fs::write(folder.join(file), sound).unwrap();
        rules.join(" ")
    };
    let (mode, plugins) = ("--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction");
    let flags = [
        (mode, "--authorization-mode=RBAC", "node-authorizer-missing"),
        (mode, "--authorization-mode=RBAC,Node", "node-authorizer-order"),
        (mode, "--profiling=false", "authorizer-always-allow"),
        (mode, "--authorization-config=/etc/kubernetes/authorization.yaml", "control-plane-unknown"),
        (plugins, "--profiling=false", "node-restriction-off"),
        ("=NodeRestriction", "=NodeRestriction,PodPreset", "admission-plugin-unavailable"),
        ("=NodeRestriction", "=NodeRestriction,PodSecurityPolicy", "psp-plugin-enabled"),
        (plugins, "--admission-control=ResourceQuota,NodeRestriction", "resource-quota-order"),
        ("=NodeRestriction", "=ResourceQuota,NodeRestriction", ""),
    ];
    for (from, to, rule) in flags {
        assert_eq!(broken("kube-apiserver.yaml", from, to), rule, "{to}");
    }
    assert_eq!(broken("kubeadm.yaml", "name: worker-1", "name: worker-2"), "kubelet-node-name");

    let by_path = || broken("kubelet.conf", "client-certificate-data:", "client-certificate: current.pem\n    #");
    assert_eq!(by_path(), "control-plane-unknown");
    let credentials = [
        (credential("system:node:worker-1", "system:nodes", 2200), ""),
        (credential("system:node:Worker-1", "system:nodes", 2200), "kubelet-certificate-identity"),
        (credential("system:node:worker-1", "system:node", 2200), "kubelet-certificate-identity"),
        (credential("kubelet", "system:nodes", 2200), "kubelet-certificate-identity"),
        (credential("system:node:worker-1", "system:nodes", 2021), "kubelet-certificate-expiry"),
    ];
    for (pem, rule) in credentials {
        fs::write(folder.join("current.pem"), pem).unwrap();
        assert_eq!(by_path(), rule);
    }
}

#[test]
fn the_table_of_plugins_is_what_real_servers_list() {
    for release in releases("1.34.3,1.24.3") {
        let help = Command::new(conda_program("kubernetes-server", &release, "kube-apiserver")).arg("--help").output();
        let help = String::from_utf8(help.unwrap().stdout).unwrap();
        let (_, flag) = help.split_once("in addition to default enabled ones (").unwrap();
        let (defaults, rest) = flag.split_once(')').unwrap();
        let (all, _) = rest.split_once("plugins: ").unwrap().1.split_once('.').unwrap();
        let version: KubeVersion = release.parse().unwrap();
        let known = || PLUGINS.iter().filter(|plugin| plugin.is_in(version.into()));
        let listed = |names| str::split(names, ", ").collect::<BTreeSet<_>>();
        assert_eq!(known().map(|plugin| plugin.name).collect::<BTreeSet<_>>(), listed(all), "{release}");
        let on = known().filter(|plugin| plugin.is_default_in(version)).map(|plugin| plugin.name);
        assert_eq!(on.collect::<BTreeSet<_>>(), listed(defaults), "{release}");
    }
}

#[test]
fn a_flag_is_read_however_it_is_written() {
    let pod = |image: &str, command: serde_json::Value, args: serde_json::Value| {
        let containers = json!([{"name": "server", "image": image, "command": command, "args": args}]);
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "server"}, "spec": {"containers": containers}})
            .to_string()
    };
    let kubeadm =
        |version: &str, kind: &str, body: &str| format!("apiVersion: kubeadm.k8s.io/{version}\nkind: {kind}\n{body}\n");
    let (plugins, mode) = ("--enable-admission-plugins=NodeRestriction", "--authorization-mode=RBAC");
    let script = format!("exec /usr/bin/kube-apiserver \\\n  --etcd-servers=x {plugins} \\\n  '{mode}'");
    let mapping = kubeadm("v1beta3", "ClusterConfiguration", "apiServer: {extraArgs: {authorization-mode: RBAC}}");
    let descriptions = [
        pod("registry.k8s.io/kube-apiserver:v1.34.1", json!([]), json!([plugins, mode])),
        pod("own", json!(["kube-apiserver"]), json!([plugins, "--authorization_mode", "RBAC"])),
        pod("hyperkube:v1.12.0", json!(["/hyperkube", "apiserver", plugins, mode]), json!([])),
        pod("own", json!(["/bin/sh", "-ec"]), json!([script])),
        kubeadm("v1alpha1", "MasterConfiguration", "authorizationModes: [RBAC]"),
        kubeadm("v1alpha3", "ClusterConfiguration", "apiServerExtraArgs: {authorization-mode: RBAC}"),
        kubeadm("v1beta4", "ClusterConfiguration", "apiServer: {extraArgs: [{name: authorization-mode, value: RBAC}]}"),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kubeadm-config"},
            "data": {"ClusterConfiguration": mapping}})
        .to_string(),
        mapping,
        "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthorizationConfiguration\nauthorizers: [{type: RBAC}]".into(),
    ];
    for description in descriptions {
        assert_eq!(fired(&["-"], &description), ["node-authorizer-missing"], "{description}");
    }
    let bystander = pod("kubectl", json!(["kubectl", "logs", "kube-apiserver", "--follow"]), json!([]));
    assert_eq!(fired(&["-"], &bystander), [""; 0]);
}

#[test]
fn pre_releases_are_told_apart() {
    let configuration = |release: &str| {
        let arguments = "apiServerExtraArgs: {admission-control: NodeRestriction}";
        format!(
            "apiVersion: kubeadm.k8s.io/v1alpha1\nkind: MasterConfiguration\nkubernetesVersion: {release}\n{arguments}\n"
        )
    };
    for (release, lacks_it) in [("v1.6.9", true), ("v1.7.0-alpha.4", true), ("v1.7.0-beta.1", false), ("v1.7.0", false)]
    {
        let expected = if lacks_it { &["admission-plugin-unavailable"][..] } else { &[] };
        assert_eq!(fired(&["-"], &configuration(release)), expected, "{release}");
        assert_eq!(fired(&["-", "--kube-version", release], &configuration("v1.8.0")), expected, "{release}");
    }
}

#[test]
fn a_plugin_of_one_release_is_missing_from_the_next() {
    let configuration = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n\
        apiServer: {extraArgs: {disable-admission-plugins: 'JobValidation,PodGroupWorkloadExists'}}\n";
    let count = |version| fired(&["-", "--kube-version", version], configuration).len();
    assert_eq!(["1.35", "1.36", "1.37"].map(count), [2, 0, 2]);
}

fn shoot(version: &str, server: serde_json::Value) -> String {
    let spec = json!({"kubernetes": {"version": version, "kubeAPIServer": server}});
    json!({"apiVersion": "core.gardener.cloud/v1beta1", "kind": "Shoot", "metadata": {"name": "shop"}, "spec": spec})
        .to_string()
}

#[test]
fn a_shoot_may_not_even_disable_a_plugin_that_its_release_lacks() {
    for (plugin, version, is_refused) in [
        ("PodSecurityPolicy", "1.25.4", false),
        ("PodSecurityPolicy", "1.30.1", true),
        ("PersistentVolumeLabel", "1.30.1", false),
        ("PersistentVolumeLabel", "1.31.1", true),
    ] {
        let shoot = shoot(version, json!({"admissionPlugins": [{"name": plugin, "disabled": true}]}));
        let expected = if is_refused { &["admission-plugin-unavailable"][..] } else { &[] };
        assert_eq!(fired(&["-"], &shoot), expected, "{plugin} on {version}");
    }
}

#[test]
fn a_shoot_s_webhooks_may_allow_what_rbac_does_not() {
    let allowed = [json!({}), json!({"structuredAuthorization": {"configMapName": "webhooks"}})].map(|server| {
        let question = ["can-i", "get", "pods", "--as", "ana", "--with", "-", "-o", "json"];
        clearance(&question, &shoot("1.33.2", server)).json()["allowed"].take()
    });
    assert_eq!(json!(allowed), json!([false, null]));
}

#[test]
fn gates_and_an_emulated_release_are_read_as_the_server_reads_them() {
    for (flag, value, lists_all_pods) in [
        ("feature-gates", "A=true", false),
        ("feature-gates", "A=true, AuthorizeNodeWithSelectors=0", true),
        ("feature-gates", "kube:AuthorizeNodeWithSelectors=False", true),
        ("emulated-version", "1.31", true),
        ("emulated-version", "kube=1.32", false),
    ] {
        let configuration = json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration",
            "kubernetesVersion": "v1.33.4", "apiServer": {"extraArgs": {flag: value}}});
        let question = ["can-i", "list", "pods", "-A", "--as", "system:node:a", "--with", "-"];
        assert_eq!(clearance(&question, &configuration.to_string()).status, i32::from(!lists_all_pods), "{value}");
    }
}

#[test]
fn an_old_kubeadm_keeps_its_own_authorizers() {
    let counts = ["v1.16.15", "v1.17.0"].map(|release| {
        let configuration = json!({"apiVersion": "kubeadm.k8s.io/v1beta2", "kind": "ClusterConfiguration",
            "kubernetesVersion": release, "apiServer": {"extraArgs": {"authorization-mode": "Webhook"}}});
        fired(&["-"], &configuration.to_string()).len()
    });
    assert_eq!(counts, [0, 1]);
}

#[test]
fn putting_node_before_a_webhook_is_a_risk() {
    let is_risky = |mode: &str| {
        let arguments = format!("apiServer: {{extraArgs: {{authorization-mode: {mode}}}}}");
        let run = clearance(
            &["fix", "-"],
            &format!("apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n{arguments}\n"),
        );
        assert!(run.stdout.contains("Node,"), "{}", run.stdout);
        run.stderr.contains("may change behaviour")
    };
    assert_eq!(["RBAC", "Webhook"].map(is_risky), [false, true]);
}

#[test]
fn a_shoot_that_is_fixed_for_its_upgrade_still_passes_on_its_own_release() {
    let before = "apiVersion: core.gardener.cloud/v1beta1\nkind: Shoot\nmetadata: {name: shop}\nspec:\n  \
        kubernetes:\n    version: 1.24.8\n    allowPrivilegedContainers: false\n";
    let after = clearance(&["fix", "-", "--kube-version", "1.25"], before).stdout;
    assert!(after.contains("enforce: baseline"), "{after}");
    assert_eq!(fired(&["-"], &after), [""; 0], "{after}");
}
