//! Plans carried out on real API servers, by the scripts that `--out` writes.

use std::{env, fs, path::Path, process::Command};

use clearance_testkit::{Client, ControlPlane, Response, kubectl, seed, test, wait_until};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    admission::random_psp,
    support::{Dice, assert_balanced, plans::*, random::random_pod},
};

const CONTROLLER: &str = "system:serviceaccount:kube-system:replicaset-controller";

fn run_script(cluster: &ControlPlane, out: &Path, plan: &Value, step: &str) {
    let number = step_names(plan).iter().position(|name| *name == step).unwrap() + 1;
    let path = format!("{}:{}", kubectl().parent().unwrap().display(), env::var("PATH").unwrap());
    let mut script = Command::new("sh");
    script.arg(out.join(format!("{number:02}-{step}.sh"))).arg("--kubeconfig").arg(cluster.kubeconfig());
    let output = script.arg("--cache-dir").arg(cluster.folder().join("cache")).env("PATH", path).output().unwrap();
    assert!(output.status.success(), "{step}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A pod without the fields that 1.24 does not have.
fn pod_of_1_24(dice: &mut Dice, namespace: &str) -> Value {
    let mut pod = with(
        random_pod(dice, namespace),
        json!({"spec": {"hostUsers": null, "securityContext": {"appArmorProfile": null}}}),
    );
    for containers in ["initContainers", "containers"] {
        for container in pod["spec"][containers].as_array_mut().unwrap() {
            json_patch::merge(container, &json!({"securityContext": {"appArmorProfile": null}}));
        }
    }
    pod
}

/// Asks for a pod as a Deployment's controller does.
fn try_pod(client: &Client, pod: &Value) -> Response {
    client.impersonating(CONTROLLER, &[]).dry_run().create(pod)
}

/// The pod that a stored Deployment makes now.
fn pod_of(client: &Client, deployment: &Value) -> Value {
    let template = client.get(&client.path(deployment)).expect_success()["spec"]["template"].take();
    with(template, json!({"apiVersion": "v1", "kind": "Pod", "metadata": deployment["metadata"]}))
}

fn security_settings(answer: Response) -> Value {
    let pod = answer.expect_success();
    let containers = ["initContainers", "containers"].iter().flat_map(|key| list(&pod["spec"][key]));
    let app_armor =
        pod["metadata"]["annotations"].as_object().into_iter().flatten().filter(|(key, _)| key.contains("apparmor"));
    json!([
        pod["spec"]["securityContext"],
        containers.map(|one| &one["securityContext"]).collect_vec(),
        app_armor.collect_vec()
    ])
}

#[test]
fn a_psp_plan_keeps_every_pod_as_it_was_and_its_policies_refuse_what_the_psps_did() {
    let mut old =
        ControlPlane::builder().version("1.24.3").flag("--enable-admission-plugins=PodSecurityPolicy").start();
    let (client, dice) = (old.client(), &mut Dice::new(seed(7)));
    let teams = (0..10).map(|index| format!("team-{index}")).collect_vec();
    let mut objects = Vec::new();
    for team in &teams {
        client.create_namespace(team, &json!({}));
        let (names, metadata) =
            (["a", "b"].map(|suffix| format!("{team}-{suffix}")), json!({"name": "use", "namespace": team}));
        let rule = json!({"apiGroups": ["policy"], "resources": ["podsecuritypolicies"], "verbs": ["use"], "resourceNames": names});
        let subject = dice.one(&[
            json!({"kind": "ServiceAccount", "name": "default", "namespace": team}),
            json!({"kind": "Group", "name": format!("system:serviceaccounts:{team}")}),
            json!({"kind": "Group", "name": "system:authenticated"}),
            json!({"kind": "User", "name": CONTROLLER}),
        ]);
        objects.extend(names.iter().map(|name| random_psp(dice, name)));
        objects.push(json!({"apiVersion": RBAC, "kind": "Role", "metadata": metadata, "rules": [rule]}));
        objects.push(json!({"apiVersion": RBAC, "kind": "RoleBinding", "metadata": metadata,
            "roleRef": {"kind": "Role", "name": "use"}, "subjects": [subject]}));
    }
    // Some random policies contradict themselves.
    objects.retain(|object| client.create(object).is_success());
    let pods = itertools::iproduct!(&teams, 0..60).map(|(team, _)| pod_of_1_24(dice, team)).collect_vec();
    wait_until("the last binding counts", || !try_pod(&client, pods.last().unwrap()).message().ends_with("[]"));
    let answers = pods.iter().map(|pod| (pod, try_pod(&client, pod))).collect_vec();
    let admitted = answers.iter().filter(|(_, answer)| answer.is_success()).collect_vec();
    let refused =
        answers.iter().filter(|(_, answer)| answer.message().contains("PodSecurityPolicy: unable")).collect_vec();
    assert_balanced(admitted.len() + refused.len(), admitted.len());

    let mut workloads = Vec::new();
    for (number, (pod, answer)) in admitted.iter().enumerate().step_by(admitted.len().div_ceil(30)) {
        let (labels, annotations) = (json!({"app": "web"}), &pod["metadata"]["annotations"]);
        let template = json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": pod["spec"]});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"name": format!("web-{number}"), "namespace": pod["metadata"]["namespace"]},
            "spec": {"selector": {"matchLabels": labels}, "template": template}});
        objects.push(client.create(&deployment).expect_success());
        workloads.push((deployment, security_settings(answer.clone())));
    }

    let out = tempfile::tempdir().unwrap();
    let plan = migrate(&format!("psp --kube-version 1.24 --out {}", out.path().display()), &objects);
    let listed = breaks(&plan);
    workloads
        .retain(|(one, _)| !listed.iter().any(|line| line.contains(&format!("/{}:", text(&one["metadata"]["name"])))));
    assert!(workloads.len() > 20 && actions(&plan, "write-defaults").len() > 10, "{listed:#?}");
    for step in step_names(&plan).into_iter().take_while(|step| *step != "upgrade") {
        match step {
            "admission-configuration" => old.restart_with(&format!(
                "--admission-control-config-file={}",
                out.path().join("admission-configuration.yaml").display()
            )),
            "disable-plugin" => old.restart_with("--enable-admission-plugins=NodeRestriction"),
            _ => run_script(&old, out.path(), &plan, step),
        }
        for (deployment, before) in &workloads {
            assert_eq!(
                security_settings(try_pod(&client, &pod_of(&client, deployment))),
                *before,
                "{step}: {deployment}"
            );
        }
    }
    assert_eq!(client.get("/apis/policy/v1beta1/podsecuritypolicies").body["items"], json!([]));
    assert_eq!(client.get(&format!("/apis/{RBAC}/namespaces/team-0/rolebindings")).body["items"], json!([]));
    client.create_namespace("unlabelled", &json!({}));
    let spy = with(crate::pod(json!({"hostPID": true})), json!({"metadata": {"namespace": "unlabelled"}}));
    assert!(try_pod(&client, &spy).message().contains(r#"violates PodSecurity "baseline:v1.24""#));

    // Without labels, so that the policies alone decide.
    let new = ControlPlane::builder().start();
    let modern = new.client();
    teams.iter().map(String::as_str).chain(["unlabelled"]).for_each(|team| modern.create_namespace(team, &json!({})));
    run_script(&new, out.path(), &plan, "admission-policies");
    let is_denied =
        |answer: &Response| answer.message().contains("no former PodSecurityPolicy admits the pod as it is:");
    for team in teams.iter().map(String::as_str).chain(["unlabelled"]) {
        let probe = with(crate::pod(json!({"hostIPC": true})), json!({"metadata": {"namespace": team}}));
        wait_until("the policies are in force", || is_denied(&try_pod(&modern, &probe)));
    }
    let mut denied = 0;
    for (pod, before) in &refused {
        let answer = try_pod(&modern, pod);
        assert!(is_denied(&answer) || answer.status == 422, "{pod}\n{}\n{}", before.message(), answer.message());
        denied += usize::from(is_denied(&answer));
    }
    assert!(denied * 2 > refused.len());
    let as_admitted = admitted.iter().map(|(pod, answer)| {
        with(
            Value::clone(pod),
            json!({"metadata": {"annotations": answer.body["metadata"]["annotations"]}, "spec": answer.body["spec"]}),
        )
    });
    for pod in as_admitted.chain(workloads.iter().map(|(deployment, _)| pod_of(&client, deployment))) {
        let answer = try_pod(&modern, &pod);
        assert!(answer.is_success(), "{pod}\n{}", answer.message());
    }
}

#[test]
fn the_requests_listed_from_a_real_audit_log_are_those_refused_after_the_plan() {
    let folder = tempfile::tempdir().unwrap();
    let [policy, log, out] = ["policy.json", "audit.log", "plan"].map(|name| folder.path().join(name));
    fs::write(
        &policy,
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}).to_string(),
    )
    .unwrap();
    let mut cluster = ControlPlane::builder()
        .flag("--authorization-mode=RBAC")
        .flag(format!("--audit-policy-file={}", policy.display()))
        .flag(format!("--audit-log-path={}", log.display()))
        .start();
    let (client, binding, pod) = (cluster.client(), permissive(), scheduled("a"));
    client.create_namespace("shop", &json!({}));
    client.create(&pod).expect_success();
    client.patch(&client.path(&binding), &json!({"subjects": binding["subjects"]})).expect_success();
    let kubelet = client.impersonating("system:node:a", &["system:nodes"]);
    let reads = [
        ("namespaces/shop/secrets/keys", r#"get secrets "keys""#),
        ("namespaces/shop/secrets/other", r#"get secrets "other""#),
        ("namespaces/shop/configmaps", "list configmaps"),
        ("pods?fieldSelector=spec.nodeName%3Da", "list pods ("),
        ("namespaces/shop/pods", "list pods in namespace"),
        ("services", "list services"),
        ("nodes/b", r#"get nodes "b""#),
    ];
    let is_refused = |path: &str| kubelet.get(&format!("/api/v1/{path}")).status == 403;
    wait_until("the binding counts", || reads.iter().all(|(path, _)| !is_refused(path)));
    wait_until("the log has the last request", || {
        fs::read_to_string(&log).unwrap().matches("/api/v1/nodes/b").count() >= 2
    });

    // A copy, which ends with a whole line while the server writes on.
    let written = fs::read_to_string(&log).unwrap();
    let copy = folder.path().join("copy.log");
    fs::write(&copy, written.rsplit_once('\n').unwrap().0).unwrap();
    let arguments = format!("nodes --audit-log {} --out {}", copy.display(), out.display());
    let plan = migrate(&arguments, &[kubeadm("v1.34.3", json!({"authorization-mode": "RBAC"})), binding, pod]);
    assert_eq!(step_names(&plan), ["node-authorizer", "wait", "tighten"]);
    cluster.restart_with("--authorization-mode=Node,RBAC");
    run_script(&cluster, &out, &plan, "tighten");
    wait_until("the binding is gone", || is_refused(reads[1].0) && !is_refused(reads[0].0));
    let listed = breaks(&plan);
    for (path, words) in reads {
        assert_eq!(listed.iter().any(|line| line.contains(words)), is_refused(path), "{path}: {listed:#?}");
    }
}

#[test]
fn a_server_takes_the_policies_of_thousands_of_holders_and_namespaces() {
    let account = |namespace: &str, name: &str| json!({"kind": "ServiceAccount", "namespace": namespace, "name": name});
    let mut objects = policy("host", json!({"hostPID": true}));
    objects[2]["subjects"] = (0..2500).map(|number| account("shop", &format!("agent-{number}"))).collect();
    objects.extend(policy("plain", json!({})));
    objects.extend((0..3100).map(|number| {
        let team = format!("team-{number}");
        let binding = cluster_binding("host", "host", json!([account(&team, "agent-0")]));
        with(binding, json!({"kind": "RoleBinding", "metadata": {"namespace": team}}))
    }));
    let out = tempfile::tempdir().unwrap();
    let plan = migrate(&format!("psp --kube-version 1.24 --out {}", out.path().display()), &objects);
    assert_breaks(&plan, &[]);

    let cluster = ControlPlane::builder().start();
    let client = cluster.client();
    ["shop", "team-999", "zoo"].iter().for_each(|name| client.create_namespace(name, &json!({})));
    run_script(&cluster, out.path(), &plan, "admission-policies");
    let answer = |namespace: &str, account: &str| {
        let own = with(account_object(account), json!({"metadata": {"namespace": namespace}}));
        client.create(&own);
        let pod = crate::pod(json!({"hostPID": true, "serviceAccountName": account}));
        try_pod(&client, &with(pod, json!({"metadata": {"namespace": namespace}})))
    };
    for namespace in ["shop", "team-999", "zoo"] {
        wait_until("others are refused", || answer(namespace, "web").message().contains("hostPID must be false"));
    }
    wait_until("holders pass", || {
        answer("shop", "agent-2499").is_success() && answer("team-999", "agent-0").is_success()
    });
}

fn account_object(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
}
