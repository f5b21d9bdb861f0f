//! `migrate … --apply`.

use clearance_testkit::{ControlPlane, test, wait_until};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn labels_are_applied_once_and_never_against_their_proof() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    admin.create_namespace("shop", &json!({}));
    admin.create(&pod("shop", "web", &pod_spec("data", json!({})))).expect_success();
    let shop = || admin.get("/api/v1/namespaces/shop").body["metadata"].clone();
    let label = |mode: &str| shop()["labels"][format!("pod-security.kubernetes.io/{mode}")].clone();

    let reads = json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list", "patch"]}]);
    allow(&admin, "", "half-blind", account("shop", "default"), reads);
    let half_blind = kubeconfig_of(&cluster, "shop", "default");
    let unproved = clearance(&half_blind, "migrate labels --cluster");
    assert!(unproved.status == 1 && unproved.stderr.contains("the plan is not proved"), "{}", unproved.stderr);
    let blind = clearance(&half_blind, "migrate labels --cluster --apply");
    assert!(blind.status == 2 && blind.stderr.contains("a proof needs the whole cluster"), "{}", blind.stderr);
    assert_eq!(clearance(&kubeconfig, "migrate labels . --apply").status, 2);
    assert_eq!(label("warn"), Value::Null);

    let refused = clearance(&kubeconfig, "migrate labels --cluster -n shop --level restricted --apply");
    assert!(refused.status == 1 && refused.stderr.contains("step `enforce` is refused"), "{}", refused.stderr);
    assert_eq!([label("warn"), label("enforce")], [json!("restricted"), Value::Null]);

    clearance(&kubeconfig, "migrate labels --cluster -n shop --apply").expect_success();
    assert_eq!(label("enforce"), "baseline");
    let before = shop();
    clearance(&kubeconfig, "migrate labels --cluster -n shop --apply").expect_success();
    assert_eq!(shop(), before);
}

#[test]
fn a_permissive_binding_that_cannot_be_removed_fails_the_command() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    serve_sccs(&admin);
    admin.create(&scc("wide", "RunAsAny", &[])).expect_success();
    admin.create_namespace("shop", &json!({}));
    admin.create(&pod("shop", "web", &pod_spec("data", json!({})))).expect_success();
    allow(&admin, "", "everyone", json!({"kind": "Group", "name": "system:authenticated"}), json!([use_scc("wide")]));
    admin.create_namespace("tools", &json!({}));
    let all_but_delete = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "create", "patch", "bind", "escalate"]}]);
    allow(&admin, "", "migrator", account("tools", "default"), all_but_delete);
    let (migrator, everyone) =
        (kubeconfig_of(&cluster, "tools", "default"), format!("{RBAC}/clusterrolebindings/everyone"));

    let failed = clearance(&migrator, "migrate grants --cluster --apply");
    assert!(
        failed.status == 2 && failed.stderr.contains("cannot delete resource \"clusterrolebindings\""),
        "{}{}",
        failed.stdout,
        failed.stderr
    );
    assert_eq!(admin.get(&everyone).status, 200);

    clearance(&cluster.kubeconfig(), "migrate grants --cluster --apply").expect_success();
    assert_eq!(admin.get(&everyone).status, 404);
    let question = "auth can-i use securitycontextconstraints/wide -n shop --as system:serviceaccount:shop:default";
    wait_until("the workload keeps its SCC", || run_kubectl(&cluster, question).status == 0);
}

#[test]
fn psps_go_step_by_step_while_a_deployment_keeps_its_user() {
    let builder = ControlPlane::builder().version("1.24.3").flag("--enable-admission-plugins=PodSecurityPolicy");
    let mut cluster = builder.controllers(&["deployment", "replicaset"]).start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    let any = json!({"rule": "RunAsAny"});
    let spec = json!({"runAsUser": {"rule": "MustRunAs", "ranges": [{"min": 1000, "max": 1999}]},
        "seLinux": any, "fsGroup": any, "supplementalGroups": any, "volumes": ["*"]});
    admin.create(&object("policy/v1beta1", "PodSecurityPolicy", "", "apps", json!({"spec": spec}))).expect_success();
    admin.create_namespace("shop", &json!({}));
    let rule = json!({"apiGroups": ["policy"], "resources": ["podsecuritypolicies"], "resourceNames": ["apps"], "verbs": ["use"]});
    allow(&admin, "shop", "apps", account("shop", "default"), json!([rule]));
    let web = deployment("shop", "web", &pod_spec("data", json!({})));
    admin.create(&web).expect_success();
    wait_until("a pod runs", || !items(&admin.get("/api/v1/namespaces/shop/pods").body["items"]).is_empty());

    let apply_up_to = |step: &str, done: &[&str]| {
        let done: String = done.iter().map(|step| format!(" --done {step}")).collect();
        let run = clearance(&kubeconfig, &format!("migrate psp --cluster --apply{done}"));
        assert!(
            run.status == 1 && run.stderr.contains(&format!("add `--done {step}`")),
            "{}{}",
            run.stdout,
            run.stderr
        );
    };
    let policies = || items(&admin.get("/apis/policy/v1beta1/podsecuritypolicies").body["items"]).len();
    apply_up_to("admission-configuration", &[]);
    let template = admin.get(&admin.path(&web)).body["spec"]["template"].take();
    assert_eq!(template["spec"]["containers"][0]["securityContext"], json!({"runAsUser": 1000}));
    let labels = admin.get("/api/v1/namespaces/shop").body["metadata"]["labels"].take();
    assert_eq!((&labels["pod-security.kubernetes.io/enforce"], policies()), (&json!("baseline"), 2));

    apply_up_to("disable-plugin", &["admission-configuration"]);
    assert_eq!(policies(), 2);
    cluster.restart_with("--enable-admission-plugins=NodeRestriction");
    apply_up_to("upgrade", &["admission-configuration", "disable-plugin"]);
    assert_eq!(policies(), 0);
    assert_eq!(admin.get(&format!("{RBAC}/namespaces/shop/rolebindings")).body["items"], json!([]));
    admin.create(&pod("shop", "next", &template["spec"])).expect_success();
}

#[test]
fn the_kubelets_binding_is_tightened_only_after_every_manual_step() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    let binding = format!("{RBAC}/clusterrolebindings/system:node");
    admin.patch(&binding, &json!({"subjects": [{"kind": "Group", "name": "system:nodes"}]})).expect_success();
    let kubelet = admin.impersonating("system:node:a", &["system:nodes"]);
    let reads_any_secret = || kubelet.get("/api/v1/namespaces/default/secrets/other").status != 403;
    wait_until("the binding counts", reads_any_secret);

    let mut command = "migrate nodes --cluster --apply".to_owned();
    for step in ["node-authorizer", "node-restriction", "wait"] {
        let run = clearance(&kubeconfig, &command);
        assert!(run.status == 1 && run.stderr.contains(&format!("add `--done {step}`")), "{}", run.stderr);
        assert_eq!(items(&admin.get(&binding).body["subjects"]).len(), 1);
        command += &format!(" --done {step}");
    }
    clearance(&kubeconfig, &command).expect_success();
    wait_until("the kubelet is confined", || !reads_any_secret());
    assert_eq!(clearance(&kubeconfig, "migrate nodes --cluster -o json").json()["steps"], json!([]));
}
