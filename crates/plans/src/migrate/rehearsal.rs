//! A copy of a cluster on which a plan's actions are carried out.

use clearance_cluster::{Cluster, Settings, control_plane::Authorizer};
use clearance_manifest::Objects;
use clearance_model::{
    Namespace, Object,
    json::text,
    route::{Origin, SourceId},
    version::KubeVersion,
    workload::Workload,
};
use clearance_rules::survey::Survey;
use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;

use super::{PlanAction, PlanTarget};

/// The objects of a cluster in the middle of a plan. Workloads keep their positions throughout.
#[derive(Clone)]
pub(super) struct Rehearsal {
    pub settings: Settings,
    pub objects: Objects,
    pub authorizers: Vec<Authorizer>,
    /// The admission plugins that are on, whatever the input says.
    pub plugins: Vec<&'static str>,
}

impl Rehearsal {
    /// `cluster` as it is, with these of its workloads.
    pub fn new(cluster: &Cluster, workloads: Vec<Object<Workload>>) -> Self {
        let settings = Settings {
            kube_version: Some(cluster.kube_version),
            // The copy of the facts has them already, and a plan may take them away.
            no_builtin_sccs: true,
            // To a plan, a level is a goal and not a fact.
            level: None,
            ..cluster.settings.clone()
        };
        let objects = Objects { workloads, ..cluster.to_objects() };
        let authorizers = cluster.control_plane.authorizers.clone();
        // With Pod Security off, a proof about labels would say nothing.

        Self { settings, objects, authorizers, plugins: vec!["PodSecurity"] }
    }

    /// `cluster` with one of each set of replicas, and without the revisions that controllers keep for a rollback.
    pub(crate) fn of_templates(cluster: &Cluster) -> Self {
        let distinct = Survey::new(cluster, None).judged.into_iter().map(|judged| judged.workload);
        Self::new(cluster, distinct.filter(|workload| !is_old_revision(workload)).cloned().collect())
    }

    /// The cluster that the gates would see now.
    pub fn cluster(&self) -> Cluster {
        let mut cluster = Cluster::new(self.settings.clone(), self.objects.clone());
        cluster.control_plane.authorizers.clone_from(&self.authorizers);
        for server in &mut cluster.control_plane.servers {
            self.plugins.iter().for_each(|plugin| server.body.enable(plugin));
        }
        cluster
    }

    /// Moves the cluster to another release.
    pub fn run(&mut self, version: KubeVersion) {
        (self.settings.kube_version, self.settings.kube_release) = (Some(version), None);
    }

    /// Carries out the actions on facts. Those on workloads and on the control plane are their planner's to rehearse.
    pub(crate) fn perform(&mut self, actions: &[PlanAction]) {
        let replaced: HashSet<_> = actions
            .iter()
            .filter_map(|action| match action {
                PlanAction::Apply { target, .. } | PlanAction::Delete { target } => Some(key(target)),
                PlanAction::Patch { .. } | PlanAction::Manual { .. } => None,
            })
            .collect();
        self.objects.retain(|kind, namespace, name| !replaced.contains(&(kind, namespace, name)));
        let mut patches = HashMap::default();
        for action in actions {
            match action {
                PlanAction::Apply { target, object } => self.add(target, object),
                PlanAction::Patch { target, patch, .. } => patches.extend([(key(target), patch)]),
                PlanAction::Delete { .. } | PlanAction::Manual { .. } => {}
            }
        }
        self.patch(&patches);
    }

    fn add(&mut self, target: &PlanTarget, object: &Value) {
        let added = self.objects.add_planned(object);
        // An object that is left out grants nothing, so the proof would show it.
        debug_assert!(added.is_ok(), "{target}: {added:?}");
    }

    fn patch(&mut self, patches: &Patches<'_>) {
        let objects = &mut self.objects;
        let known: HashSet<_> = objects.namespaces.iter().map(|namespace| namespace.meta.name.clone()).collect();
        for (kind, _, name) in patches.keys() {
            if *kind == "Namespace" && !known.contains(*name) {
                objects
                    .namespaces
                    .push(Object { origin: PLANNED, ..Object::built_in("Namespace", "", name, Namespace::default()) });
            }
        }
        each_patched(&mut objects.namespaces, patches, |namespace, patch| {
            for (key, value) in patch["metadata"]["labels"].as_object().into_iter().flatten() {
                namespace.meta.labels.insert(key, text(value));
            }
        });
        each_patched(&mut objects.sccs, patches, |scc, patch| {
            replace(&mut scc.body.users, &patch["users"]);
            replace(&mut scc.body.groups, &patch["groups"]);
        });
        for bindings in [&mut objects.cluster_role_bindings, &mut objects.role_bindings] {
            each_patched(bindings, patches, |binding, patch| replace(&mut binding.body.subjects, &patch["subjects"]));
        }
        for roles in [&mut objects.cluster_roles, &mut objects.roles] {
            each_patched(roles, patches, |role, patch| replace(&mut role.body.rules, &patch["rules"]));
        }
    }
}

/// Where a plan's objects come from that have only a typed form: after every input.
pub(super) const PLANNED: Origin = Origin { source: SourceId::PLANNED, line: 0, offset: u64::MAX, length: 0, node: 0 };

type Patches<'a> = HashMap<(&'a str, &'a str, &'a str), &'a Value>;

fn key(target: &PlanTarget) -> (&str, &str, &str) {
    (&target.kind, &target.namespace, &target.name)
}

fn each_patched<T>(objects: &mut [Object<T>], patches: &Patches<'_>, change: impl Fn(&mut Object<T>, &Value)) {
    for object in objects {
        if let Some(patch) = patches.get(&(object.kind, object.namespace(), object.name())).copied() {
            change(object, patch);
        }
    }
}

/// Replaces a list, if the patch has one for it.
fn replace<'p, T: Deserialize<'p>>(list: &mut Vec<T>, patch: &'p Value) {
    if let Ok(new) = Vec::deserialize(patch) {
        *list = new;
    }
}

/// Whether this is a ReplicaSet or ReplicationController that its owner has scaled to zero.
pub(super) fn is_old_revision(workload: &Object<Workload>) -> bool {
    ["ReplicaSet", "ReplicationController"].contains(&workload.kind)
        && workload.replicas == Some(0)
        && workload.meta.controller().is_some()
}

/// What a plan says about the workloads that its proofs run on.
pub(super) fn scope_notes(cluster: &Cluster) -> Vec<String> {
    let mut notes = vec!["the proof covers the workloads in the input, and no others".to_owned()];
    notes.extend(clearance_rules::partial_pods(cluster).into_iter().map(|finding| finding.message.clone()));
    if cluster.workloads.iter().any(is_old_revision) {
        notes.push("old revisions that a Deployment keeps for a rollback do not count".into());
    }
    notes
}
