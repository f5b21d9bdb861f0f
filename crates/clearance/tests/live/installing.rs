//! `can-apply` against real runs of `kubectl apply` and `helm install`, and `can-i` about the current user.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use clearance_testkit::{Client, ControlPlane, Dice, assert_balanced, conda_program, kubectl, seeds, test, wait_until};
use serde_json::{Value, json};

use crate::support::*;

const GROUP: &str = "rbac.authorization.k8s.io";

/// One user with a namespace of its own, and what it tries to install.
struct Trial<'c> {
    cluster: &'c ControlPlane,
    admin: Client,
    name: String,
    kubeconfig: PathBuf,
    objects: Vec<Value>,
    uses_helm: bool,
}

fn binding(kind: &str, namespace: &str, name: &str, (role_kind, role): (&str, &str), subject: Value) -> Value {
    rbac(
        kind,
        namespace,
        name,
        json!({"roleRef": {"apiGroup": GROUP, "kind": role_kind, "name": role}, "subjects": [subject]}),
    )
}

fn rules(verb: &str, resource: &str) -> Value {
    json!({"rules": [{"apiGroups": [""], "resources": [resource], "verbs": [verb]}]})
}

fn some_objects(dice: &mut Dice, name: &str, uses_helm: bool) -> Vec<Value> {
    let bind = |own: &str, role| binding("RoleBinding", name, own, role, account(name, "web"));
    let annotations = json!({"helm.sh/hook": dice.one(&["pre-install", "post-install", "test"])});
    let mut choices = vec![
        vec![object("v1", "ConfigMap", name, "plain", json!({}))],
        vec![deployment(name, "web", &json!({"containers": [{"name": "web", "image": "web"}]}))],
        vec![rbac("Role", name, "pods", rules("list", "pods")), bind("pods", ("Role", "pods"))],
        vec![rbac("Role", name, "quotas", rules("update", "resourcequotas")), bind("quotas", ("Role", "quotas"))],
        vec![bind("shared", ("ClusterRole", dice.one(&["view", "view", "cluster-admin"])))],
        vec![
            rbac("ClusterRole", "", name, rules("list", "nodes")),
            binding("ClusterRoleBinding", "", name, ("ClusterRole", name), account(name, "web")),
        ],
    ];
    let hook = object("v1", "ConfigMap", name, "hook", json!({"metadata": {"annotations": annotations}}));
    choices.push(vec![if uses_helm {
        hook
    } else {
        object("v1", "ConfigMap", name, "old", json!({"data": {"is": "new"}}))
    }]);
    let mut objects = dice.some(&choices, 3).concat();
    dice.0.shuffle(&mut objects);
    objects
}

impl<'c> Trial<'c> {
    fn new(cluster: &'c ControlPlane, seed: u64, uses_helm: bool) -> Self {
        let (dice, admin, name) = (&mut Dice::new(seed), cluster.client(), format!("team-{seed}"));
        admin.create_namespace(&name, &json!({}));
        admin.create(&object("v1", "ServiceAccount", &name, &name, json!({}))).expect_success();
        admin.create(&object("v1", "ConfigMap", &name, "old", json!({}))).expect_success();
        let mut own = vec![json!({"apiGroups": [""], "resources": ["endpoints"], "verbs": ["get"]})];
        match dice.one(&["admin", "admin", "edit", "", ""]) {
            "" => own.extend(
                [("", "configmaps"), ("", "secrets"), ("apps", "deployments"), (GROUP, "*"), ("", "pods")].map(
                    |(group, resource)| {
                        let verbs = ["get", "create", "patch", "update", "delete", "list watch", "bind", "escalate"];
                        let verbs: Vec<_> =
                            verbs.into_iter().filter(|_| !dice.one_in(5)).flat_map(|some| some.split(' ')).collect();
                        json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
                    },
                ),
            ),
            role => drop(
                admin
                    .create(&binding("RoleBinding", &name, "own", ("ClusterRole", role), account(&name, &name)))
                    .expect_success(),
            ),
        }
        allow(&admin, &name, "custom", account(&name, &name), own.into());
        let (kubeconfig, objects) = (kubeconfig_of(cluster, &name, &name), some_objects(dice, &name, uses_helm));
        let trial = Self { cluster, admin, name, kubeconfig, objects, uses_helm };
        let templates = trial.folder().join(if uses_helm { "templates" } else { "" });
        fs::create_dir_all(&templates).unwrap();
        fs::write(
            templates.join("all.yaml"),
            trial.objects.iter().map(|one| format!("---\n{one:#}\n")).collect::<String>(),
        )
        .unwrap();
        if uses_helm {
            fs::write(trial.folder().join("Chart.yaml"), "apiVersion: v2\nname: web\nversion: 1.0.0\n").unwrap();
        }
        trial
    }

    fn folder(&self) -> PathBuf {
        self.cluster.folder().join(&self.name)
    }

    fn predict(&self, kubeconfig: &Path, flags: &[&str]) -> Value {
        let helm = conda_program("kubernetes-helm", "4.2.0", "helm");
        let mut command = program(kubeconfig);
        command.env("PATH", helm.parent().unwrap()).arg("can-apply").arg(self.folder());
        Run::from(
            command.args(["--cluster", "-ojson", "--release-name=web", "-n", &self.name]).args(flags).output().unwrap(),
        )
        .json()
    }

    fn install(&self) -> Run {
        let mut command =
            Command::new(if self.uses_helm { conda_program("kubernetes-helm", "4.2.0", "helm") } else { kubectl() });
        command
            .args(if self.uses_helm { &["upgrade", "--install", "--timeout=20s", "web"][..] } else { &["apply", "-f"] })
            .arg(self.folder());
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.cluster.folder().join("kubectl-cache"));
        let mut run = Run::from(command.args(["-n", &self.name]).output().unwrap());
        // Helm only logs that it could not finish its record.
        run.status += i32::from(
            self.uses_helm && self.admin.get(&self.record()).body["metadata"]["labels"]["status"] != "deployed",
        );
        run
    }

    fn record(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets/sh.helm.release.v1.web.v1", self.name)
    }

    /// Returns whether the first run worked.
    fn compare(&self) -> bool {
        let own = self.predict(&self.kubeconfig, &[]);
        let by_admin =
            self.predict(&self.cluster.kubeconfig(), &[&format!("--as=system:serviceaccount:{0}:{0}", self.name)]);
        let run = self.install();
        let context = format!("{}: {}{}\n{own:#}", self.name, run.stdout, run.stderr);
        assert_eq!((&own["allowed"], &by_admin["allowed"]), (&json!(run.status == 0), &own["allowed"]), "{context}");
        for (object, predicted) in self.objects.iter().zip(items(&own["objects"])).filter(|_| !self.uses_helm) {
            let stored = self.admin.get(&self.admin.path(object));
            assert_eq!(
                predicted["allowed"],
                stored.is_success() && stored.body["data"] == object["data"],
                "{object}\n{context}"
            );
        }
        if run.status != 0 {
            let made =
                self.objects.iter().filter(|one| one["metadata"]["name"] != "old").map(|one| self.admin.path(one));
            made.chain([self.record()]).for_each(|path| drop(self.admin.delete(&path)));
            items(&own["grant"]).iter().for_each(|object| drop(self.admin.create(object).expect_success()));
            // The authorizer sees a new binding a moment later.
            let mut answers = (0..10).map(|_| self.predict(&self.kubeconfig, &[])).peekable();
            let first = answers.peek().cloned().unwrap();
            assert!(answers.any(|answer| answer["allowed"] == true), "{first:#}\n{context}");
            let again = self.install();
            assert_eq!(again.status, 0, "{}{}\n{context}", again.stdout, again.stderr);
        }
        run.status == 0
    }
}

fn with_aggregation() -> ControlPlane {
    let cluster = ControlPlane::builder().controllers(&["clusterrole-aggregation"]).start();
    let has_all = |name: &str| {
        let rules = cluster.client().get(&format!("{RBAC}/clusterroles/{name}")).body["rules"].to_string();
        rules.contains("pods/log") && (name == "view" || rules.contains("pods/exec"))
    };
    wait_until("the roles are aggregated", || ["view", "edit", "admin"].into_iter().all(has_all));
    cluster
}

#[test]
fn can_apply_predicts_kubectl_and_helm_and_its_grant_is_enough() {
    let cluster = with_aggregation();
    let trials = std::env::var("CLEARANCE_TEST_INSTALLS").map_or(24, |count| count.parse().unwrap());
    let worked = seeds(0..trials).filter(|seed| Trial::new(&cluster, *seed, seed % 2 == 1).compare()).count();
    assert_balanced(trials as usize, worked);
}

#[test]
fn can_i_asks_the_server_about_a_user_who_may_list_no_binding() {
    let cluster = ControlPlane::builder().start();
    cluster.client().create_namespace("shop", &json!({}));
    allow(&cluster.client(), "shop", "pods", account("shop", "default"), rules("delete", "pods")["rules"].take());
    let kubeconfig = kubeconfig_of(&cluster, "shop", "default");
    let ask = |question: &str| clearance(&kubeconfig, &format!("can-i {question} -n shop --cluster"));
    let yes = ask("delete pods");
    assert!(
        yes.status == 0 && yes.stdout.contains("allowed by RoleBinding \"pods/shop\""),
        "{}{}",
        yes.stdout,
        yes.stderr
    );
    assert_eq!(ask("delete secrets").stdout.lines().next(), Some("no"));
    assert!(ask("--list").stdout.lines().any(|row| row.starts_with("pods ") && row.contains("delete")));
}
