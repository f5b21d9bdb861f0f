//! `can-i`, `who-can` and `review`, as a user meets them.

use std::fs;

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::support::{Run, clearance};

const POLICY: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web, namespace: shop}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - {apiGroups: [''], resources: [pods/exec], verbs: [create]}
  - {apiGroups: [''], resources: [secrets], resourceNames: [tls], verbs: [get]}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], verbs: [use]}
  - {apiGroups: [shop.example], resources: [stores, stores/open], verbs: [update]}
  - {apiGroups: [''], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
roleRef: {kind: Role, name: web}
subjects:
  - {kind: ServiceAccount, name: web}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: stores.shop.example}
spec: {group: shop.example, scope: Namespaced, names: {plural: stores, kind: Store, shortNames: [st]}}
";

/// Runs a command line with `facts` on standard input.
fn ask(command: &str, facts: &str) -> Run {
    clearance(&command.split(' ').chain(["--with", "-"]).collect::<Vec<_>>(), facts)
}

fn as_web(request: &str) -> Run {
    ask(&format!("can-i {request} --as system:serviceaccount:shop:web"), POLICY)
}

#[track_caller]
fn assert_says(run: &Run, status: i32, words: &str) {
    let said = format!("{}{}", run.stdout, run.stderr);
    assert!(run.status == status && said.contains(words), "status {}: {said}", run.status);
}

#[test]
fn a_yes_shows_the_binding_and_the_rule_at_their_lines() {
    let run = as_web("list deploy -n shop");
    assert_says(&run, 0, "yes\n  RoleBinding shop/web gives Role web to ServiceAccount shop/web (<stdin>:17)\n");
    assert_says(&run, 0, r#"{apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "list"]} (<stdin>:5)"#);
}

#[test]
fn resources_are_spelt_as_people_type_them() {
    let spellings = [
        "get deployment",
        "get Deployments.apps",
        "get deployments.v1.apps/web",
        "create pods/exec",
        "create po/exec web",
        "create pods/web --subresource exec",
        "get secret/tls",
        "get secrets tls",
        "use scc/anyuid",
        "update st",
        "update store/open",
        "get /healthz",
    ];
    for request in spellings {
        assert_eq!(as_web(&format!("{request} -n shop")).status, 0, "{request}");
    }
    assert_says(&as_web("get deploymnts -n shop"), 1, "did you mean `deployments`?");
}

#[test]
fn a_no_shows_the_nearest_miss() {
    assert_says(&as_web("delete deploy -n shop"), 1, "Role shop/web allows only `get`, `list` on it (<stdin>:5)");
    assert_says(&as_web("get secret/db -n shop"), 1, "only for the names `tls`");
    assert_says(&as_web("get deploy -n ops"), 1, "but only in namespace shop");
    assert_says(&as_web("get nodes -n shop"), 1, "only a ClusterRoleBinding allows a cluster-wide request");
    let namesake = ask("can-i get deploy -n shop --as system:serviceaccount:ops:web", POLICY);
    assert_says(&namesake, 1, "to ServiceAccount shop/web, but not to ServiceAccount ops/web");
    assert_says(&namesake, 1, "ServiceAccount ops/web is not among the facts");
    assert_says(&ask("can-i get deploy -n shop --as ana", POLICY), 1, "no binding that applies gives it to User ana");
    let dangling = POLICY.replace("{kind: Role, name: web}", "{kind: Role, name: gone}");
    let run = ask("can-i get deploy -n shop --as system:serviceaccount:shop:web", &dangling);
    assert_says(&run, 1, "names Role gone, which is not among the facts");
}

#[test]
fn the_list_and_who_can_agree_with_can_i() {
    let rules = as_web("--list -n shop -o json").json()["rules"].take();
    assert_eq!(
        rules[0],
        json!({"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "list"],
        "via": {"text": "RoleBinding shop/web", "file": "<stdin>", "line": 17}})
    );
    let subjects = ask("who-can create pods/exec -n shop -o json", POLICY).json()["subjects"].take();
    let names: Vec<_> = subjects.as_array().unwrap().iter().map(|subject| &subject["name"]).collect();
    assert_eq!(names, ["system:masters", "web"]);
}

#[test]
fn who_can_finds_the_node_whose_pod_leads_to_a_secret() {
    let run = clearance(
        &["who-can", "get", "secret/share-login", "-n", "storage", "--with", "examples/kubeadm/pods.yaml"],
        "",
    );
    assert_says(&run, 0, "User system:node:worker-1\n  Node worker-1 runs Pod shop/web");
    assert_says(&run, 0, "the claim is bound to PersistentVolume uploads");
    assert!(!run.stdout.contains("worker-2"));
}

#[test]
fn of_two_definitions_of_a_pod_the_last_counts() {
    let pod = |node| {
        let spec =
            json!({"nodeName": node, "containers": [{"name": "web"}], "imagePullSecrets": [{"name": "registry"}]});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})
    };
    let facts = format!("{}\n{}", pod("old"), pod("new"));
    for object in ["pod/web", "secret/registry"] {
        let statuses =
            ["old", "new"].map(|node| ask(&format!("can-i get {object} --as system:node:{node}"), &facts).status);
        assert_eq!(statuses, [1, 0], "{object}");
    }
}

#[test]
fn answers_follow_the_configured_authorizers() {
    let with = |mode: &str| {
        let server = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n";
        let facts = format!("{POLICY}---\n{server}apiServer: {{extraArgs: {{authorization-mode: '{mode}'}}}}\n");
        let allowed =
            |request| ask(&format!("can-i {request} -n shop --as system:serviceaccount:shop:web -o json"), &facts);
        json!(["get deploy", "delete deploy"].map(|request| allowed(request).json()["allowed"].take()))
    };
    assert_eq!(with("Node,RBAC"), json!([true, false]));
    assert_eq!(with("Node"), json!([false, false]));
    assert_eq!(with("RBAC,AlwaysAllow"), json!([true, true]));
    assert_eq!(with("RBAC,Webhook"), json!([true, null]));
    assert_eq!(with("ABAC,RBAC"), json!([true, null]));
    assert_eq!(with("Webhook,RBAC"), json!([null, null]));
}

#[test]
fn the_built_in_policy_is_the_release_s() {
    let ask = |version| {
        let request =
            ["can-i", "create", "selfsubjectreviews.authentication.k8s.io", "--as", "ana", "--kube-version", version];
        clearance(&request, "")
    };
    assert_eq!([ask("1.24").status, ask("1.34").status], [1, 0]);
    assert_says(&ask("1.27"), 1, "Kubernetes 1.27 is assumed to have the built-in roles of 1.25");
}

#[test]
fn names_stay_text() {
    let facts = POLICY.replace(
        "metadata: {name: web, namespace: shop}\nroleRef",
        "metadata: {name: \"\\e[2J\", namespace: shop}\nroleRef",
    );
    for command in ["can-i get deploy", "can-i --list", "who-can get deploy"] {
        let run = ask(&format!("{command} -n shop --as system:serviceaccount:shop:web"), &facts);
        assert_says(&run, 0, r"shop/\u{1b}[2J");
    }
}

#[test]
fn review_answers_what_it_can_and_names_the_line_of_the_rest() {
    let spec =
        json!({"user": "ana", "groups": ["system:masters"], "nonResourceAttributes": {"verb": "get", "path": "/"}});
    let good = json!({"kind": "SubjectAccessReview", "spec": spec, "status": {"allowed": false}});
    let run = clearance(&["review"], &format!("{good}\n{{\"kind\": \"Pod\"}}\n{{oops\n{good:#}\n[]"));
    let answers: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers, vec![json!({"kind": "SubjectAccessReview", "spec": spec, "status": {"allowed": true}}); 2]);
    assert_says(&run, 2, "<stdin>:2: expected a SubjectAccessReview");
    assert_says(&run, 2, "<stdin>:3: invalid JSON");
    assert_says(&clearance(&["review"], ""), 2, "found no SubjectAccessReview");
}

#[test]
fn review_takes_null_for_absent() {
    let attributes = json!({"verb": "get", "resource": "pods", "name": null});
    let spec = json!({"user": "system:kube-scheduler", "groups": null, "resourceAttributes": attributes});
    let run = clearance(&["review"], &json!({"kind": "SubjectAccessReview", "spec": spec}).to_string());
    assert_eq!(run.json()["status"]["allowed"], true);
}

#[test]
fn a_subject_that_names_nobody_is_reported() {
    let run = clearance(&["check", "-"], &POLICY.replace("{kind: ServiceAccount,", "{kind: serviceaccount,"));
    assert_says(&run, 1, "subjects[0].kind: Unsupported value: \"serviceaccount\"");
}

#[test]
fn review_reads_yaml_and_leaves_out_a_secret_s_data() {
    let review = "
kind: AdmissionReview
request:
  operation: CREATE
  resource: {resource: secrets}
  userInfo: {username: ana}
  object: {kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}
";
    let run = clearance(&["review"], review);
    assert_eq!(run.json()["response"]["allowed"], true);
    assert!(!run.stdout.contains("hunter2"));
}

#[test]
fn a_reviewed_pod_meets_the_plugins_that_the_control_plane_has_on() {
    let pod = json!({"metadata": {"name": "web"}, "spec": {"hostPID": true, "containers": [{"name": "web", "image": "web"}]}});
    let request = json!({"operation": "CREATE", "resource": {"resource": "pods"}, "namespace": "shop", "object": pod,
        "userInfo": {"username": "ana"}});
    let message = |arguments: &str| {
        let folder = tempfile::tempdir().unwrap();
        let facts = format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: shop, labels: {{pod-security.kubernetes.io/enforce: baseline}}}}\n\
             ---\napiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\napiServer: {{extraArgs: {{{arguments}}}}}\n"
        );
        fs::write(folder.path().join("facts.yaml"), facts).unwrap();
        let review = json!({"kind": "AdmissionReview", "request": request}).to_string();
        clearance(&["review", "--with", folder.path().to_str().unwrap()], &review).json()["response"]["status"]["message"].take()
    };
    let refusal = r#"pods "web" is forbidden: violates PodSecurity "baseline:latest": host namespaces (hostPID=true)"#;
    assert_eq!(message(""), refusal);
    assert_eq!(message("disable-admission-plugins: PodSecurity"), Value::Null);
}

#[test]
fn a_path_to_cluster_admin_is_followed_through_other_accounts() {
    let grant = |namespace: &str, name: &str, rule: &str| {
        let (head, prefix) =
            ("---\napiVersion: rbac.authorization.k8s.io/v1\nkind:", if namespace.is_empty() { "Cluster" } else { "" });
        let metadata = format!("metadata: {{name: {name}, namespace: '{namespace}'}}");
        format!(
            "{head} {prefix}Role\n{metadata}\nrules: [{rule}]\n{head} {prefix}RoleBinding\n{metadata}\n\
             roleRef: {{kind: {prefix}Role, name: {name}}}\nsubjects: [{{kind: ServiceAccount, namespace: {name}, name: {name}}}]\n"
        )
    };
    let tokens = |name| {
        format!("{{apiGroups: [''], resources: [serviceaccounts/token], resourceNames: [{name}], verbs: [create]}}")
    };
    let facts = [
        grant("", "root", "{apiGroups: ['*'], resources: ['*'], verbs: ['*']}"),
        grant("root", "minter", &tokens("root")),
        grant("root", "harmless", &tokens("other")),
        grant("minter", "ci", "{apiGroups: [batch], resources: [jobs], verbs: [create]}"),
    ];
    let run = clearance(&["check", "-"], &facts.concat());
    assert_eq!(run.stdout.matches("[path-to-cluster-admin]").count(), 2, "{}", run.stdout);
    assert_says(&run, 0, "ServiceAccount ci/ci may create a workload that runs as ServiceAccount minter/minter");
    assert_says(&run, 0, "then ServiceAccount minter/minter may create a token for ServiceAccount root/root");
}

#[test]
fn the_stories_end_with_no_finding() {
    for end in ["examples/kubeadm/after.yaml", "examples/shoot/after.yaml"] {
        assert_eq!(
            clearance(&["check", end, "--kube-version", "1.25", "-o", "json"], "").json()["findings"],
            json!([])
        );
    }
}
