//! The admission chain: its order, what it shares, and what it does not know.

use clearance_admission::{Chain, Draft, Purpose, Reads, Request, Ruling, Stage, StageName, Trace, stages};
use clearance_cluster::{Cluster, View};
use clearance_model::{Object, workload::Workload};
use clearance_rules as rules;
use clearance_rules::{
    Edits,
    finding::{Check, Severity},
    survey::{Judged, Survey},
};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{describe, load, pod, stream, with};

const OPENSHIFT: &[&str] = &["--platform", "openshift"];

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}}), rest)
}

fn snapshot(rest: Value) -> Value {
    let head = json!({"apiVersion": "clearance.dev/v1alpha1", "kind": "Snapshot", "version": 1, "release": "v1.34.3"});
    with(with(head, json!({"openshift": false})), rest)
}

/// For each workload: `admitted`, `unknown`, or the stage that refuses.
fn verdicts(flags: &[&str], objects: &[Value]) -> Vec<String> {
    let cluster = load(flags, &stream(objects)).0;
    let survey = Survey::new(&cluster, None);
    let word = |trace: &Trace<'_>| match trace.refusal() {
        Some((stage, _)) => stage.to_string(),
        None => trace.admitted().map_or("unknown", |_| "admitted").into(),
    };
    survey.each().map(|(_, judged)| word(&judged.trace)).collect()
}

fn replica(name: &str, rest: Value) -> Value {
    let owner = json!({"kind": "ReplicaSet", "name": "web", "controller": true});
    with(with(pod(json!({})), json!({"metadata": {"name": name, "uid": name, "ownerReferences": [owner]}})), rest)
}

fn with_memory(limit: &str) -> Value {
    json!({"spec": {"containers": [{"name": "web", "image": "web", "resources": {"limits": {"memory": limit}}}]}})
}

#[test]
fn replicas_that_differ_in_resources_have_verdicts_of_their_own() {
    let range = object(
        "v1",
        "LimitRange",
        "sizes",
        json!({"spec": {"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}}),
    );
    let pods = [("a", "1Gi"), ("b", "2Gi"), ("c", "1Gi")].map(|(name, limit)| replica(name, with_memory(limit)));
    assert_eq!(verdicts(&[], &[&[range], &pods[..]].concat()), ["admitted", "LimitRanger", "admitted"]);
}

#[test]
fn replicas_are_told_apart_by_a_label_only_where_a_stage_reads_it() {
    let rule = json!({"operations": ["*"], "apiGroups": [""], "resources": ["pods"]});
    let webhook = json!({"name": "mesh.example", "rules": [rule], "objectSelector": {"matchLabels": {"mesh": "yes"}}});
    let webhooks = object(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "mesh",
        json!({"webhooks": [webhook]}),
    );
    let pods = [("a", "yes"), ("b", "no"), ("c", "yes")]
        .map(|(name, mesh)| replica(name, json!({"metadata": {"labels": {"mesh": mesh}}})));
    let groups = |objects: &[Value]| {
        let cluster = load(&[], &stream(objects)).0;
        Survey::new(&cluster, None)
            .reported()
            .map(|judged| (judged.replicas, judged.trace.unmodelled.join("")))
            .collect_vec()
    };
    assert_eq!(groups(&pods), [(3, String::new())]);
    assert_eq!(groups(&[&[webhooks], &pods[..]].concat()), [(2, "mesh.example".into()), (1, String::new())]);
}

/// Puts a privileged container before the user's own.
struct Injector;

impl Stage for Injector {
    fn name(&self) -> StageName {
        stages::MUTATING_POLICY
    }

    fn reads(&self, _: View<'_>, _: &Object<Workload>) -> Reads {
        Reads::JSON
    }

    fn mutate<'c>(&self, _: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let mut pod = draft.object().unwrap().clone();
        if !draft.is_reinvoked {
            let sidecar =
                json!({"name": "proxy", "image": "proxy", "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}});
            pod["spec"]["containers"].as_array_mut().unwrap().insert(0, sidecar);
        }
        draft.replace(pod, "mesh").unwrap();
        Ruling::Pass
    }
}

const INJECTED: &str = "\
apiVersion: v1
kind: LimitRange
metadata: {name: sizes}
spec: {limits: [{type: Container, default: {cpu: 0.25}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: web
      securityContext: {privileged: true}
";

fn injected(cluster: &Cluster, purpose: Purpose) -> Trace<'_> {
    Chain::new(cluster, &[&Injector])
        .admit(Request { purpose, ..Request::of_workload(cluster.view(), &cluster.workloads[0]) })
}

#[test]
fn an_inserted_container_gets_the_defaults_of_earlier_stages() {
    let cluster = load(&[], INJECTED).0;
    let sidecar = &injected(&cluster, Purpose::Explanation).object.unwrap()["spec"]["containers"][0];
    assert_eq!(sidecar["name"], "proxy");
    assert_eq!(sidecar["resources"], json!({"limits": {"cpu": "250m"}, "requests": {"cpu": "250m"}}));
    assert_eq!(sidecar["volumeMounts"][0]["mountPath"], "/var/run/secrets/kubernetes.io/serviceaccount");
}

#[test]
fn places_lead_to_the_user_s_own_lines_past_an_inserted_container() {
    let (cluster, sources) = load(&["--level", "baseline"], INJECTED);
    let Check::Workload(check) = rules::named("pod-security").unwrap().check else { panic!("it judges one workload") };
    let findings = check(&Judged::after(injected(&cluster, Purpose::Verdict).into(), &cluster.workloads[0], 1));
    let said = describe(&findings, &sources);
    let places =
        said.lines().filter(|line| line.starts_with("  at")).map(|line| line.split(' ').skip(3).take(2).join(" "));
    assert_eq!(places.collect_vec(), ["10:3 spec.containers", "13:25 spec.containers[0].securityContext.privileged"]);
}

#[test]
fn what_is_missing_refuses_only_where_the_facts_are_complete() {
    let pods = ["serviceAccountName", "priorityClassName", "runtimeClassName"].map(|field| pod(json!({field: "own"})));
    let among = |head: &[Value]| verdicts(&[], &[head, &pods].concat());
    assert_eq!(among(&[]), ["admitted"; 3]);
    let listed = json!({"metadata": {"annotations": {"clearance.dev/listed": "PriorityClass,RuntimeClass"}}});
    assert_eq!(among(&[snapshot(listed)]), ["ServiceAccount", "Priority", "RuntimeClass"]);
    // The first release's snapshots hold accounts, and no classes.
    assert_eq!(among(&[snapshot(json!({}))]), ["ServiceAccount", "admitted", "admitted"]);

    let cluster = load(&[], &stream(&pods[..1])).0;
    let assumed = Survey::new(&cluster, None).reported().flat_map(|judged| judged.trace.assumptions()).collect_vec();
    assert!(assumed.contains(&"a ServiceAccount that is not in the input exists"), "{assumed:?}");
}

#[test]
fn what_could_not_be_listed_is_unknown() {
    for (kind, resource) in
        [("Namespace", "namespaces"), ("ResourceQuota", "resourcequotas"), ("LimitRange", "limitranges")]
    {
        let objects = [snapshot(json!({"forbidden": [{"kind": kind, "resource": resource}]})), pod(json!({}))];
        assert_eq!(verdicts(&[], &objects), ["unknown"], "{kind}");
        let cluster = load(&[], &stream(&objects)).0;
        let obstacle = Survey::new(&cluster, None).judged[0].trace.obstacle();
        assert_eq!(obstacle.unwrap(), format!("the verdict depends on the permission `list` on `{resource}`"));
    }
}

#[test]
fn a_mirror_pod_may_name_no_account() {
    let mirror = with(
        pod(json!({"serviceAccountName": "web"})),
        json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "1"}}}),
    );
    assert_eq!(verdicts(&[], &[mirror]), ["ServiceAccount"]);
}

#[test]
fn a_running_bare_pod_was_admitted_under_the_scc_that_it_names() {
    let written = pod(json!({"hostPID": true}));
    let running =
        with(written.clone(), json!({"metadata": {"uid": "1", "annotations": {"openshift.io/scc": "hostaccess"}}}));
    assert_eq!(verdicts(OPENSHIFT, &[written, running.clone()]), ["SecurityContextConstraints", "admitted"]);
    assert_eq!(verdicts(&["--level", "baseline"], std::slice::from_ref(&running)), ["PodSecurity"]);

    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    let cluster = load(OPENSHIFT, &stream(&[object("v1", "Namespace", "shop", labels), running])).0;
    let survey = Survey::new(&cluster, None);
    assert_eq!(survey.judged[0].trace.policy_name(), Some("hostaccess"));
    assert!(
        rules::run(&survey, &rules::all().collect_vec(), Edits::Kept)
            .iter()
            .all(|finding| finding.severity < Severity::Error)
    );
}

#[test]
fn a_full_quota_counts_a_replaced_workload_once() {
    let deployment = |replicas: i32, metadata: Value| {
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": with_memory("1Gi")["spec"]});
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template});
        object("apps/v1", "Deployment", "web", json!({"metadata": metadata, "spec": spec}))
    };
    let amounts = json!({"spec": {"hard": {"limits.memory": "2Gi"}}, "status": {"used": {"limits.memory": "2Gi"}}});
    let live = [object("v1", "ResourceQuota", "team", amounts), deployment(2, json!({"uid": "1"}))];
    let rules_for = |new: Value| {
        let cluster = load(&[], &stream(&[&live[..], &[new]].concat())).0;
        let findings = rules::run(&Survey::new(&cluster, None), &rules::all().collect_vec(), Edits::Kept);
        findings.iter().map(|finding| finding.rule.name).collect_vec()
    };
    assert_eq!(rules_for(deployment(2, json!({}))), [""; 0]);
    assert_eq!(rules_for(deployment(3, json!({}))), ["quota-too-small"]);
    assert_eq!(rules_for(deployment(1, json!({"name": "other"}))), ["quota-refused"]);
}

#[test]
fn openshift_enforces_by_default_from_4_23() {
    // Synchronisation leaves this namespace alone, so the default level holds.
    let labels = json!({"metadata": {"labels": {"security.openshift.io/scc.podSecurityLabelSync": "false"}}});
    let grant = json!({
        "roleRef": {"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    });
    let objects = [
        object("v1", "Namespace", "shop", labels),
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "root", grant),
        pod(json!({})),
    ];
    let on = |release| verdicts(&["--openshift-version", release], &objects).remove(0);
    assert_eq!(["4.22", "4.23", "5.0"].map(on), ["admitted", "PodSecurity", "PodSecurity"]);
}

#[test]
fn an_inline_volume_of_an_unknown_driver_is_undecided_unless_the_namespace_is_open() {
    let inline = pod(json!({"volumes": [{"name": "keys", "csi": {"driver": "keys.example"}}]}));
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
    assert_eq!(verdicts(OPENSHIFT, &[object("v1", "Namespace", "shop", labels), inline.clone()]), ["admitted"]);
    assert_eq!(verdicts(OPENSHIFT, &[inline]), ["unknown"]);
}
