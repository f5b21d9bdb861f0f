//! The pods that operators make of custom resources.

use std::fs;

use clearance_manifest::objects_in;
use clearance_testkit::test;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{clearance, fix, namespace, report, rule_names, stream};

const OPENSHIFT: &str = "--platform openshift";

fn resource(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "main", "namespace": "shop"}, "spec": spec})
}

fn enforcing(level: &str) -> Value {
    namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": level}}))
}

fn verdicts(report: &Value) -> Vec<Value> {
    report["workloads"].as_array().unwrap().iter().map(|one| one["admitted"].clone()).collect()
}

/// What `why` says of the first object.
fn why(flags: &str, objects: &[Value]) -> Value {
    let name = format!("{}/main", objects[0]["kind"].as_str().unwrap());
    let arguments = ["why", &name, "-", "-o", "json"].into_iter().chain(flags.split_whitespace()).collect_vec();
    let run = clearance(&arguments, &stream(objects));
    assert!(run.status < 2, "{}", run.stderr);
    run.json()["workloads"][0].take()
}

fn names(list: &Value) -> Vec<&str> {
    let all = list.as_array().unwrap().iter().map(|one| one["name"].as_str().unwrap());
    all.filter(|name| !name.starts_with("kube-api-access")).collect()
}

/// An operator that runs as `ops/NAME`, reconciles a kind, and has these further rules.
fn operator(name: &str, (group, plural): (&str, &str), more: Value) -> Vec<Value> {
    let resources = [plural.to_owned(), format!("{plural}/status"), format!("{plural}/finalizers")];
    let own = json!({"apiGroups": [group], "resources": resources, "verbs": ["watch", "update"]});
    let rules: Vec<_> = [own].into_iter().chain(more.as_array().unwrap().clone()).collect();
    let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": "operator"}));
    vec![
        json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
        json!({"apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
               "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "operator"},
               "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": "ops"}]}),
    ]
}

fn creating(group: &str, plural: &str) -> Value {
    json!({"apiGroups": [group], "resources": [plural], "verbs": ["create"]})
}

fn using(names: &[&str]) -> Value {
    json!({"apiGroups": ["security.openshift.io"], "resources": ["securitycontextconstraints"], "resourceNames": names, "verbs": ["use"]})
}

/// A resource of each kind that holds a template, around one container, with whether its operator adds to the pod.
fn holders(container: &Value) -> Vec<(Value, bool)> {
    let template = json!({"spec": {"containers": [container]}});
    let workflow = json!({"templates": [{"name": "dag", "dag": {}}, {"name": "run", "container": container}]});
    let group = json!({"headGroupSpec": {"template": template}});
    let all = [
        ("argoproj.io/v1alpha1", "Workflow", workflow.clone(), true),
        ("argoproj.io/v1alpha1", "CronWorkflow", json!({"workflowSpec": workflow}), true),
        ("tekton.dev/v1", "Task", json!({"steps": [container]}), true),
        (
            "tekton.dev/v1",
            "PipelineRun",
            json!({"pipelineSpec": {"tasks": [{"name": "a", "taskSpec": {"steps": [container]}}]}}),
            true,
        ),
        ("serving.knative.dev/v1", "Service", json!({"template": template}), true),
        ("keda.sh/v1alpha1", "ScaledJob", json!({"jobTargetRef": {"template": template}}), false),
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            json!({"replicatedJobs": [{"name": "a", "template": {"spec": {"template": template}}}]}),
            false,
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            json!({"leaderWorkerTemplate": {"workerTemplate": template}}),
            false,
        ),
        ("apps.kruise.io/v1beta1", "StatefulSet", json!({"template": template}), false),
        ("ray.io/v1", "RayJob", json!({"rayClusterSpec": group}), true),
        ("kubeflow.org/v1", "PyTorchJob", json!({"pytorchReplicaSpecs": {"Worker": {"template": template}}}), true),
        ("kubeflow.org/v1", "Notebook", json!({"template": template}), true),
        ("actions.github.com/v1alpha1", "AutoscalingRunnerSet", json!({"template": template}), true),
        ("fleet.example/v1", "Runner", json!({"pools": [{"name": "small", "template": template}]}), true),
    ];
    all.into_iter().map(|(version, kind, spec, adds)| (resource(version, kind, spec), adds)).collect()
}

#[test]
fn a_template_is_refused_at_its_own_line() {
    for (holder, _) in holders(&json!({"name": "run", "image": "run", "securityContext": {"privileged": true}})) {
        let objects = [enforcing("baseline"), holder];
        let (report, text) = (report("", &objects), stream(&objects));
        assert_eq!(verdicts(&report), [false], "{text}");
        assert_eq!((&report["workloads"][0]["kind"], &report["refused"]), (&objects[1]["kind"], &json!([])));
        assert_eq!(rule_names(&report), ["pod-security"], "{text}");
        let line = text.lines().nth(report["findings"][0]["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert_eq!(line.trim(), "\"privileged\": true");
    }
}

#[test]
fn fix_edits_a_template_where_it_stands_and_a_pass_is_unknown_if_the_operator_adds() {
    for (holder, adds) in holders(&json!({"name": "run", "image": "run"})) {
        let fixed = fix("", &stream(&[enforcing("restricted"), holder]));
        assert_eq!(fixed.status, 0, "{}", fixed.stderr);
        let report = report("", &objects_in(&fixed.stdout));
        assert_eq!(report["workloads"][0]["podSecurity"]["enforce"], "restricted:latest");
        assert_eq!(report["workloads"][0]["podSecurity"]["leastLevel"], "restricted", "{}", fixed.stdout);
        assert_eq!(verdicts(&report), [if adds { Value::Null } else { true.into() }]);
        assert_eq!(rule_names(&report), if adds { vec!["stage-unknown"] } else { vec![] });
    }
}

#[test]
fn a_field_that_an_unknown_operator_may_fill_in_is_no_error() {
    let (runner, _) = holders(&json!({"name": "run", "image": "run"})).pop().unwrap();
    let report = report("", &[enforcing("restricted"), runner]);
    assert_eq!(verdicts(&report), [Value::Null]);
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["severity"] == "warning"));
    assert!(rule_names(&report).contains(&"pod-security"));
}

#[test]
fn a_policy_refuses_a_template_only_for_what_is_written() {
    let refusal = |expression: &str| {
        let version = "admissionregistration.k8s.io/v1";
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
        let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
        let binding = json!({"policyName": "own", "validationActions": ["Deny"]});
        verdicts(&report(
            "",
            &[
                json!({"apiVersion": version, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": "own"}, "spec": spec}),
                json!({"apiVersion": version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": "own"}, "spec": binding}),
                holders(&json!({"image": "run:latest"})).remove(0).0,
            ],
        ))
    };
    assert_eq!(refusal("object.spec.containers.all(one, !one.image.endsWith(':latest'))"), [false]);
    assert_eq!(refusal("has(object.metadata.labels)"), [Value::Null]);
}

#[test]
fn a_workflow_s_pod_has_only_the_volumes_that_it_mounts() {
    let step = |name, mounts| json!({"name": name, "container": {"image": "run", "volumeMounts": mounts}});
    let templates = [step("plain", json!([])), step("host", json!([{"name": "logs", "mountPath": "/logs"}]))];
    let volumes = json!([{"name": "other", "emptyDir": {}}, {"name": "logs", "hostPath": {"path": "/var/log"}}]);
    let objects = [
        enforcing("baseline"),
        resource("argoproj.io/v1alpha1", "Workflow", json!({"volumes": volumes, "templates": templates})),
    ];
    let report = report("", &objects);
    assert_eq!(verdicts(&report), [Value::Null, false.into()]);
    let finding = report["findings"].as_array().unwrap().iter().find(|one| one["rule"] == "pod-security").unwrap();
    assert!(stream(&objects).lines().nth(finding["line"].as_u64().unwrap() as usize - 1).unwrap().contains("hostPath"));
}

#[test]
fn on_openshift_a_task_s_scc_depends_on_its_run() {
    let steps = json!([{"name": "build", "image": "run", "securityContext": {"runAsUser": 0}}]);
    assert_eq!(
        verdicts(&report(OPENSHIFT, &[resource("tekton.dev/v1", "Task", json!({"steps": steps}))])),
        [Value::Null]
    );
    let run = resource("tekton.dev/v1", "TaskRun", json!({"serviceAccountName": "ci", "taskSpec": {"steps": steps}}));
    assert_eq!(verdicts(&report(OPENSHIFT, &[run])), [false]);
}

#[test]
fn a_pattern_a_patch_or_a_whole_manifest_is_no_template() {
    let pod = json!({"spec": {"containers": [{"name": "a", "image": "a", "securityContext": {"privileged": true}}]}});
    let wild =
        json!({"spec": {"containers": [{"name": "*", "image": "?*", "=(securityContext)": {"privileged": true}}]}});
    for (kind, spec) in [
        ("Guard", json!({"rules": [{"pattern": pod}]})),
        ("Tweak", json!({"patchStrategicMerge": {"spec": {"template": pod}}})),
        ("Guard", json!({"template": wild})),
        ("PodPolicy", json!({"template": pod})),
    ] {
        let report = report("--level baseline", &[resource("fleet.example/v1", kind, spec)]);
        assert_eq!((verdicts(&report), rule_names(&report)), (vec![], vec![]), "{kind}");
    }
    let manifest = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": pod}});
    let report = report("--level baseline", &[resource("fleet.example/v1", "Work", json!({"manifests": [manifest]}))]);
    assert_eq!((verdicts(&report), rule_names(&report)), (vec![], vec!["not-judged"]));
}

#[test]
fn the_definition_s_schema_tells_a_pod_that_has_no_containers() {
    let any = json!({"x-kubernetes-preserve-unknown-fields": true});
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let pod = object(json!({"containers": any, "volumes": any, "hostNetwork": any, "securityContext": any}));
    let schema = object(json!({"spec": object(json!({"agent": pod}))}));
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "probes.fleet.example"},
        "spec": {"group": "fleet.example", "scope": "Namespaced", "names": {"kind": "Probe", "plural": "probes"},
                 "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]},
    });
    let probe = resource("fleet.example/v1", "Probe", json!({"agent": {"hostNetwork": true}}));
    assert_eq!(verdicts(&report("--level baseline", &[definition, probe])), [false]);
}

#[test]
fn a_resource_whose_operator_may_create_workloads_is_not_passed_in_silence() {
    let said = |rules| {
        let objects = [
            operator("stores", ("shop.example", "stores"), rules),
            vec![resource("shop.example/v1", "Store", json!({}))],
        ];
        rule_names(&report("", &objects.concat())).contains(&"not-judged")
    };
    assert!(said(json!([creating("apps", "deployments")])));
    assert!(!said(json!([creating("", "configmaps")])));
}

#[test]
fn a_device_plugin_runs_as_default_beside_its_operator() {
    let plugin = resource(
        "deviceplugin.intel.com/v1",
        "QatDevicePlugin",
        json!({"initImage": "init", "provisioningConfig": "qat"}),
    );
    let own = operator(
        "devices",
        ("deviceplugin.intel.com", "qatdeviceplugins"),
        json!([creating("apps", "daemonsets"), using(&[])]),
    );
    let objects = [vec![plugin], own].concat();
    let path = why(OPENSHIFT, &objects);
    assert_eq!(
        (&path["namespace"], &path["serviceAccount"], &path["admitted"]),
        (&json!("ops"), &json!("default"), &json!(false))
    );
    assert_eq!(path["operated"]["operator"], "system:serviceaccount:ops:devices");
    assert_eq!(path["operatorRights"][0]["allowed"], true);
    assert_eq!(
        names(&path["pod"]["spec"]["volumes"]),
        ["devdir", "debugfsdir", "pcidir", "kubeletsockets", "sysfs", "intel-qat-config-volume"]
    );
    assert_eq!(path["securityContexts"]["containers"]["intel-qat-initcontainer"]["privileged"], true);

    let fixed = objects_in(&fix(OPENSHIFT, &stream(&objects)).stdout);
    assert_eq!(fixed[..objects.len()], objects, "the operator's own fields cannot be edited");
    assert_eq!(why(OPENSHIFT, &fixed)["scc"]["policy"], "privileged");
}

#[test]
fn a_workspace_gets_the_scc_of_its_attribute_if_its_operator_may_hand_that_on() {
    let overrides = json!({"container-overrides": {"securityContext": {"runAsUser": 1001}}});
    let workspace = |attributes| {
        let components = json!([{"name": "tools", "attributes": overrides, "container": {"image": "tools"}}]);
        resource(
            "workspace.devfile.io/v1alpha2",
            "DevWorkspace",
            json!({"template": {"attributes": attributes, "components": components}}),
        )
    };
    assert_eq!(why(OPENSHIFT, &[workspace(json!({}))])["admitted"], false);
    let granted = workspace(json!({"controller.devfile.io/scc": "nonroot-v2"}));
    let path = why(OPENSHIFT, std::slice::from_ref(&granted));
    assert_eq!((&path["admitted"], &path["scc"]["policy"]), (&json!(true), &json!("nonroot-v2")));
    assert_eq!(names(&path["pod"]["spec"]["volumes"]), ["claim-devworkspace", "workspace-metadata", "ssh-askpass"]);

    let with_operator = |scc| {
        let rbac = "rbac.authorization.k8s.io";
        let rules = json!([
            creating("apps", "deployments"),
            creating("", "serviceaccounts"),
            creating(rbac, "roles"),
            creating(rbac, "rolebindings"),
            using(&[scc])
        ]);
        report(
            OPENSHIFT,
            &[vec![granted.clone()], operator("workspaces", ("workspace.devfile.io", "devworkspaces"), rules)].concat(),
        )
    };
    assert_eq!(verdicts(&with_operator("nonroot-v2")), [true]);
    let lacking = with_operator("anyuid");
    assert!(rule_names(&lacking).contains(&"operator-cannot-create") && verdicts(&lacking) == [Value::Null]);
}

#[test]
fn postgres_leaves_its_ids_to_the_sccs_and_its_own_context_replaces_a_part_of_the_default() {
    let cluster = |spec| resource("postgresql.cnpg.io/v1", "Cluster", spec);
    let path = why("--level restricted", &[cluster(json!({"instances": 3, "walStorage": {"size": "1Gi"}}))]);
    assert_eq!((&path["admitted"], &path["serviceAccount"]), (&json!(true), &json!("main")));
    assert_eq!(path["pod"]["spec"]["securityContext"]["fsGroup"], 26);
    assert_eq!(names(&path["pod"]["spec"]["volumes"]), ["pgdata", "scratch-data", "shm", "pg-wal"]);
    assert_eq!(
        why(OPENSHIFT, &[cluster(json!({"podSecurityContext": {"runAsUser": 26}}))])["scc"]["policy"],
        "restricted-v2"
    );

    let path = why(
        "",
        &[cluster(
            json!({"podSecurityContext": {"runAsUser": 7}, "securityContext": {"capabilities": {"add": ["CHOWN"]}}}),
        )],
    );
    assert_eq!(
        path["pod"]["spec"]["securityContext"],
        json!({"runAsUser": 7, "runAsGroup": 26, "seccompProfile": {"type": "RuntimeDefault"}})
    );
    assert_eq!(path["securityContexts"]["containers"]["postgres"]["capabilities"], json!({"add": ["CHOWN"]}));

    let template = json!({"spec": {"securityContext": {"runAsUser": 0}, "containers": [{"name": "pgbouncer", "securityContext": {"privileged": true}}]}});
    let pooler =
        resource("postgresql.cnpg.io/v1", "Pooler", json!({"cluster": {"name": "main"}, "template": template}));
    assert_eq!(why("--level restricted", &[pooler.clone(), cluster(json!({}))])["admitted"], true);
    assert_eq!(why("--level restricted", &[pooler])["admitted"], Value::Null);
}

#[test]
fn each_kind_of_the_prometheus_operator_is_fixed_by_its_own_fields() {
    let storage = json!({"volumeClaimTemplate": {"spec": {"resources": {"requests": {"storage": "1Gi"}}}}});
    let sidecar = json!([{"name": "proxy", "image": "proxy"}]);
    for (kind, containers) in [
        ("Prometheus", &["prometheus", "config-reloader", "proxy"]),
        ("PrometheusAgent", &["prometheus", "config-reloader", "proxy"]),
        ("Alertmanager", &["alertmanager", "config-reloader", "proxy"]),
        ("ThanosRuler", &["thanos-ruler", "config-reloader", "proxy"]),
    ] {
        let own = resource(
            "monitoring.coreos.com/v1",
            kind,
            json!({"storage": storage, "secrets": ["a.b"], "containers": sidecar}),
        );
        let objects = [own, enforcing("restricted")];
        assert_eq!(why("", &objects)["admitted"], false);
        let fixed = objects_in(&fix("", &stream(&objects)).stdout);
        assert_eq!(fixed[0]["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"], false);
        let path = why("", &fixed);
        assert_eq!(
            (&path["admitted"], &path["podSecurity"]["leastLevel"]),
            (&json!(true), &json!("restricted")),
            "{kind}"
        );
        assert_eq!(names(&path["pod"]["spec"]["containers"]), containers);
    }
}

#[test]
fn what_the_cluster_shows_is_reported_under_the_resource_and_wins_over_the_recipe() {
    let owner =
        |kind, name| json!([{"apiVersion": "x/v1", "kind": kind, "name": name, "uid": "1", "controller": true}]);
    let spec = json!({"hostPID": true, "containers": [{"name": "prometheus", "image": "prometheus"}]});
    let set = json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet",
        "metadata": {"name": "prometheus-main", "namespace": "shop", "uid": "2", "ownerReferences": owner("Prometheus", "main")},
        "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": spec}},
    });
    let metadata = json!({"name": "prometheus-main-0", "namespace": "shop", "uid": "3", "ownerReferences": owner("StatefulSet", "prometheus-main")});
    let stored = [set, json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})];
    let listed = report("", &stored);
    let entries = listed["workloads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| [&one["kind"], &one["name"], &one["operated"]["kind"]]);
    assert_eq!(
        json!(entries.collect_vec()),
        json!([["Prometheus", "main", "StatefulSet"], ["Prometheus", "main", "Pod"]])
    );

    let facts = tempfile::NamedTempFile::new().unwrap();
    fs::write(&facts, stream(&stored)).unwrap();
    let flags = format!("--level baseline --with {}", facts.path().display());
    let changed = report(&flags, &[resource("monitoring.coreos.com/v1", "Prometheus", json!({"hostNetwork": true}))]);
    assert_eq!(
        (verdicts(&changed), &changed["workloads"][0]["operated"]["knownFrom"]),
        (vec![false.into()], &json!("cluster"))
    );
    assert!(
        changed["workloads"][0]["podSecurity"]["violations"].to_string().contains("hostNetwork=true, hostPID=true")
    );
}

#[test]
fn a_wide_grant_is_told_with_the_rule_that_the_operator_s_pods_need() {
    let prometheus =
        resource("monitoring.coreos.com/v1", "Prometheus", json!({"securityContext": {"runAsUser": 1001}}));
    let helps = |account, names: &[&str]| {
        let own = operator(
            account,
            ("monitoring.coreos.com", "prometheuses"),
            json!([creating("apps", "statefulsets"), using(names)]),
        );
        let report = report(OPENSHIFT, &[vec![prometheus.clone()], own].concat());
        let of_sccs = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["severity"] == "warning" && one["rule"].as_str().unwrap().starts_with("scc-"));
        of_sccs
            .map(|one| format!("{} {}", one["rule"], one["help"].as_str().unwrap().contains("[\"nonroot-v2\"]")))
            .collect_vec()
    };
    assert_eq!(helps("own", &[]), ["\"scc-use-too-wide\" true"]);
    assert_eq!(helps("own", &["privileged"]), ["\"scc-use-too-wide\" true"]);
    assert_eq!(helps("default", &[]), ["\"scc-use-too-wide\" true", "\"scc-for-default-account\" false"]);
    assert_eq!(helps("own", &["nonroot-v2"]), [""; 0]);
}

#[test]
fn an_operator_that_creates_any_object_needs_its_finalizers() {
    let lacks = |group, plural| {
        let mut objects = operator("stores", ("shop.example", "stores"), json!([creating(group, plural)]));
        objects[0]["rules"][0]["resources"] = json!(["stores", "stores/status"]);
        rule_names(&report(OPENSHIFT, &objects)).contains(&"operator-missing-finalizers")
    };
    assert!(lacks("", "secrets") && lacks("other.example", "widgets"));
    assert!(!lacks("", "events"));
    let log =
        "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>";
    assert!(crate::advice(log).contains("RESOURCE/finalizers"));
}

#[test]
fn a_recipe_that_is_wrong_or_fails_is_told() {
    let run = |field: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let makes = format!("[{{controller: Pod, fields: [{field}]}}]");
        fs::write(
            &file,
            format!("version: 1\nrecipes:\n  - {{group: shop.example, kinds: [Store], makes: {makes}}}\n"),
        )
        .unwrap();
        let store = resource("shop.example/v1", "Store", json!({"list": (0..300).collect_vec()}));
        clearance(&["check", "-", "--config", file.path().to_str().unwrap()], &stream(&[store]))
    };
    for (field, words) in [
        ("{merge: '${object.}'}", "does not compile"),
        ("{from: spec.a}", "must start with `object`"),
        ("{to: spec}", "give one of"),
    ] {
        let run = run(field);
        assert!(run.status == 2 && run.stderr.contains(":3") && run.stderr.contains(words), "{}", run.stderr);
    }
    let endless = "{merge: '${object.spec.list.map(a, object.spec.list.map(b, object.spec.list.map(c, c)))}'}";
    for field in [
        "{merge: '${object.spec.absent}'}",
        "{merge: [1]}",
        "{container: a, merge: {ports: 1}}",
        "{to: spec, merge: 1}",
        endless,
    ] {
        let run = run(field);
        assert!(run.status == 0 && run.stdout.contains("not-judged"), "{field}: {}{}", run.stdout, run.stderr);
    }
}

#[test]
fn plans_reviews_and_pages_know_the_pods_of_a_resource() {
    let plugin = resource("deviceplugin.intel.com/v1", "GpuDevicePlugin", json!({}));
    let own = operator(
        "default",
        ("deviceplugin.intel.com", "gpudeviceplugins"),
        json!([creating("apps", "daemonsets"), creating("", "secrets")]),
    );
    let input = stream(&[vec![plugin], own].concat());
    let labels = clearance(&["migrate", "labels", "-", "-o", "json"], &input).json();
    let ops = labels["namespaces"].as_array().unwrap().iter().find(|one| one["name"] == "ops").unwrap();
    assert_eq!(ops["recommended"], "privileged");
    for arguments in [["access", "-", "-o", "json"], ["check", "-", "-o", "html"]] {
        assert!(clearance(&arguments, &input).stdout.contains("GpuDevicePlugin"), "{arguments:?}");
    }
}
