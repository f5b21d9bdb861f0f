//! The objects of an install, each with its resource and with whether the cluster has it.

use clearance_cluster::Cluster;
use clearance_model::{
    Text,
    access_request::AccessRequest,
    api_resource::{ApiResource, group_of, usual_plural},
    data::api_resources,
    json::{items, text},
    route::{Origin, SourceId},
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{
    installer::{Install, InstallPhase, Presence},
    server::{ServerAnswer, ServerAnswers, ServerQuestion},
};
use crate::install::Right;

/// Every cluster has these.
const NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// The API groups of files that configure a program, and that no server takes.
const LOCAL_GROUPS: [&str; 3] = [".config.k8s.io", "kubeadm.k8s.io", "apiserver.k8s.io"];

/// How much is known of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum KindKnowledge {
    Known,
    /// A CustomResourceDefinition under review brings it, and the cluster is not known to have that.
    Installed(Origin, Presence),
    /// Its plural and scope are guessed.
    Guessed,
    /// The cluster does not serve it.
    Unserved,
}

#[derive(Clone, Debug)]
struct InstalledResource {
    plural: Text,
    is_namespaced: bool,
    definition: KindKnowledge,
}

/// One object to install.
#[derive(Clone, Debug)]
pub(super) struct InstallItem {
    pub group: Text,
    pub kind: Text,
    pub plural: Text,
    pub namespace: Text,
    /// Its `generateName`, if it has no name.
    pub name: Text,
    pub origin: Origin,
    pub part: InstallPhase,
    pub presence: Presence,
    pub definition: KindKnowledge,
    pub whole: Value,
    /// Whoever writes an admission policy or its binding must be able to read its parameters.
    pub parameters: Option<Right>,
}

impl InstallItem {
    pub(crate) fn is_nameless(&self) -> bool {
        self.part != InstallPhase::Record && text(&self.whole["metadata"]["name"]).is_empty()
    }

    pub fn request<'r>(&'r self, verb: &'r str, is_named: bool) -> AccessRequest<'r> {
        let name = if is_named && !self.is_nameless() { &self.name } else { "" };
        // A namespace lies inside itself.
        let namespace = if self.kind == "Namespace" { name } else { &self.namespace };
        AccessRequest::new(verb, &self.group, &self.plural).in_namespace(namespace).named(name)
    }
}

/// The items of one install, in the order in which they are sent.
pub(super) struct InstallOrder<'i> {
    pub install: &'i Install,
    pub items: Vec<InstallItem>,
    /// Some of its objects exist, so Helm has a release of them.
    pub(crate) is_upgrade: bool,
}

/// A resource, with the origin and name of its CustomResourceDefinition if that is under review.
type Defined<'c> = (ApiResource<'c>, Option<(Origin, &'c str)>);

/// What is in the cluster before anything is installed.
pub(super) struct ExistingObjects<'c> {
    pub cluster: &'c Cluster,
    pub server: Option<&'c ServerAnswers>,
    /// Kind, namespace and name.
    objects: HashSet<(&'c str, &'c str, &'c str)>,
    namespaces: HashSet<&'c str>,
    reviewed: HashMap<SourceId, Vec<(Origin, &'c str, &'c str, &'c str)>>,
    /// By API group.
    resources: HashMap<&'c str, Vec<Defined<'c>>>,
}

impl<'c> ExistingObjects<'c> {
    pub fn new(cluster: &'c Cluster, server: Option<&'c ServerAnswers>) -> Self {
        let listed =
            (cluster.others.iter()).map(|one| (one.origin, &*one.api_version, &*one.kind, &*one.namespace, &*one.name));
        // A workload without an API version is a part of an operator's bundle.
        let workloads = (cluster.workloads.iter().filter(|one| !one.api_version.is_empty()))
            .map(|one| (one.origin, one.body.api_version.as_str(), one.kind, one.namespace(), one.name()));
        let (mut objects, mut namespaces) = (HashSet::default(), HashSet::from_iter(NAMESPACES));
        let mut reviewed = HashMap::<_, Vec<_>>::default();
        for (origin, api_version, kind, namespace, name) in listed.chain(workloads) {
            if cluster.is_reported(origin) {
                reviewed.entry(origin.source).or_default().push((origin, api_version, kind, namespace));
            } else {
                objects.insert((kind, namespace, name));
                namespaces.insert(if kind == "Namespace" { name } else { namespace });
            }
        }
        let built_in = api_resources::built_in(cluster.kube_version).map(|resource| (resource, None));
        let custom = cluster
            .facts
            .custom_resources
            .definitions()
            .iter()
            .map(|one| (one.body.resource(), cluster.is_reported(one.origin).then(|| (one.origin, one.name()))));
        let resources = built_in.chain(custom).into_group_map_by(|(resource, _)| resource.group).into_iter().collect();
        Self { cluster, server, objects, namespaces, reviewed, resources }
    }

    /// What the live cluster says of one object.
    pub fn fetch(&self, api_version: &str, plural: &str, namespace: &str, name: &str) -> Option<&'c ServerAnswer> {
        let [api_version, plural, namespace, name] = [api_version, plural, namespace, name].map(Text::from);
        self.server?.ask(ServerQuestion::Object { api_version, plural, namespace, name })
    }

    /// Whether the cluster has this Namespace. One exists if the facts hold anything in it.
    pub fn namespace(&self, name: &str) -> Presence {
        if self.namespaces.contains(name) {
            return Presence::Present;
        }
        match self.fetch("v1", "namespaces", "", name) {
            Some(ServerAnswer::Found(_)) => Presence::Present,
            Some(ServerAnswer::NotFound) => Presence::Absent,
            _ => self.by_facts("Namespace", "", name),
        }
    }

    fn by_facts(&self, kind: &str, namespace: &str, name: &str) -> Presence {
        let is_unplaced =
            namespace == self.cluster.settings.default_namespace() && self.objects.contains(&(kind, "", name));
        let is_implied = kind == "Namespace" && self.namespaces.contains(name);
        if self.objects.contains(&(kind, namespace, name)) || is_unplaced || is_implied {
            Presence::Present
        } else if self.cluster.has_listed(kind, if kind == "Namespace" { name } else { namespace }) {
            Presence::Absent
        } else {
            Presence::Unseen
        }
    }

    fn resource(&self, api_version: &str, kind: &str) -> InstalledResource {
        let of_group = self.resources.get(group_of(api_version)).into_iter().flatten();
        let known = of_group.filter(|(one, _)| one.aliases.last() == Some(&kind)).min_by_key(|(_, own)| own.is_some());
        let defined = |resource: &ApiResource<'_>, definition| InstalledResource {
            plural: resource.plural.into(),
            is_namespaced: resource.namespaced,
            definition,
        };
        if let Some((resource, None)) = known {
            return defined(resource, KindKnowledge::Known);
        }
        let question = ServerQuestion::Kind { api_version: api_version.into(), kind: kind.into() };
        match (self.server.and_then(|server| server.ask(question)), known) {
            (Some(ServerAnswer::Found(entry)), _) => InstalledResource {
                plural: text(&entry["name"]).into(),
                is_namespaced: entry["namespaced"] == true,
                definition: KindKnowledge::Known,
            },
            (answer, Some((resource, Some((origin, name))))) => {
                let is_unserved = matches!(answer, Some(ServerAnswer::NotFound));
                let presence =
                    if is_unserved { Presence::Absent } else { self.by_facts("CustomResourceDefinition", "", name) };
                defined(resource, KindKnowledge::Installed(*origin, presence))
            }
            (answer, _) => InstalledResource {
                plural: usual_plural(kind),
                is_namespaced: !kind.starts_with("Cluster"),
                definition: if matches!(answer, Some(ServerAnswer::NotFound)) {
                    KindKnowledge::Unserved
                } else {
                    KindKnowledge::Guessed
                },
            },
        }
    }

    fn item(&self, (origin, api_version, kind, namespace): (Origin, &str, &str, &str), whole: Value) -> InstallItem {
        let InstalledResource { plural, is_namespaced, definition } = self.resource(api_version, kind);
        let namespace = match namespace {
            _ if !is_namespaced => "",
            "" => self.cluster.settings.default_namespace(),
            named => named,
        };
        let (name, stem) = (text(&whole["metadata"]["name"]), text(&whole["metadata"]["generateName"]));
        let is_served = definition == KindKnowledge::Known && !name.is_empty();
        let presence = match is_served.then(|| self.fetch(api_version, &plural, namespace, name)).flatten() {
            Some(ServerAnswer::Found(stored)) if is_applied(&whole, stored) => Presence::Unchanged,
            Some(ServerAnswer::Found(_)) => Presence::Present,
            Some(ServerAnswer::NotFound) => Presence::Absent,
            Some(ServerAnswer::Forbidden) if self.by_facts(kind, namespace, name) == Presence::Unseen => {
                Presence::Hidden
            }
            _ => self.by_facts(kind, namespace, name),
        };
        let (group, name) = (group_of(api_version).into(), if name.is_empty() { stem } else { name }.into());
        let (kind, namespace) = (kind.into(), namespace.into());
        InstallItem {
            group,
            kind,
            plural,
            namespace,
            name,
            origin,
            part: InstallPhase::Manifest,
            presence,
            definition,
            parameters: self.parameters(&whole),
            whole,
        }
    }

    fn parameters(&self, object: &Value) -> Option<Right> {
        let kind = text(&object["kind"]);
        let (policy, verb, namespace, name) = match kind.strip_suffix("Binding") {
            _ if group_of(text(&object["apiVersion"])) != "admissionregistration.k8s.io" => return None,
            None => (object.get("spec")?.get("paramKind").map(|_| object.clone())?, "get", "*", "*"),
            Some(kind) => {
                let (reference, wanted) = (object["spec"].get("paramRef")?, text(&object["spec"]["policyName"]));
                let policy = self.cluster.others.iter().rfind(|one| one.kind == kind && one.name == wanted);
                let (policy, name) =
                    (policy.and_then(|one| self.cluster.original(one.origin)), text(&reference["name"]));
                (
                    policy.unwrap_or_default(),
                    if name.is_empty() { "list" } else { "get" },
                    text(&reference["namespace"]),
                    name,
                )
            }
        };
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| text(&policy["spec"]["paramKind"][key]));
        let resource = Some(self.resource(api_version, kind))
            .filter(|one| one.definition != KindKnowledge::Unserved && !kind.is_empty());
        let (group, plural) =
            (if kind.is_empty() { "*" } else { group_of(api_version) }, resource.map_or("*".into(), |one| one.plural));
        // The server asks about the namespace and the name `*`, which only a cluster-wide rule for all names has.
        let [namespace, name] = [namespace, name].map(|part| if part == "*" { "" } else { part });
        Some(Right::of(&AccessRequest::new(verb, group, &plural).in_namespace(namespace).named(name)))
    }

    pub(crate) fn install_order<'i>(&self, install: &'i Install) -> InstallOrder<'i> {
        let (cluster, installer) = (self.cluster, install.installer);
        let is_local = |api_version: &str, kind: &str| {
            kind == "Config" && api_version == "v1"
                || LOCAL_GROUPS.iter().any(|end| group_of(api_version).ends_with(end))
        };
        let written = install.sources.iter().flat_map(|source| self.reviewed.get(source)).flatten().copied();
        let written: Vec<_> =
            written.filter(|(_, api_version, kind, _)| !is_local(api_version, kind)).sorted().collect();
        let wholes: Vec<_> =
            written.par_iter().map(|(origin, ..)| cluster.original(*origin).unwrap_or_default()).collect();
        let mut items: Vec<_> = written.into_iter().zip(wholes).map(|(one, whole)| self.item(one, whole)).collect();

        let is_definition = |item: &InstallItem| install.definitions.binary_search(&item.origin).is_ok();
        let is_of_release = |item: &&InstallItem| {
            let is_manifest = installer.part(&item.whole["metadata"], false) == Some(InstallPhase::Manifest);
            is_manifest && !is_definition(item) && item.kind != "Namespace"
        };
        let is_upgrade = installer.is_helm() && items.iter().filter(is_of_release).any(|item| item.presence.exists());
        items.retain_mut(|item| {
            let part = match installer.is_helm() && is_definition(item) {
                true => (!is_upgrade).then_some(InstallPhase::Definition),
                false => installer.part(&item.whole["metadata"], is_upgrade),
            };
            part.map(|part| item.part = part).is_some()
        });
        if installer.is_helm() && !items.is_empty() {
            let (namespace, name) = &install.release;
            let name = format!("sh.helm.release.v1.{name}.v{}", if is_upgrade { "N" } else { "1" });
            let origin = Origin { source: items[0].origin.source, ..Origin::default() };
            let record = self.item((origin, "v1", "Secret", namespace), json!({"metadata": {"generateName": name}}));
            items.push(InstallItem { part: InstallPhase::Record, ..record });
        }
        items.sort_by_cached_key(|item| (item.part.clone(), installer.rank(&item.kind, &item.whole["metadata"])));
        InstallOrder { install, items, is_upgrade }
    }
}

/// Whether `kubectl apply` has sent this very manifest, and nobody has changed what it sets.
fn is_applied(manifest: &Value, stored: &Value) -> bool {
    let annotation = &stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"];
    let Ok(Value::Object(mut last)) = serde_json::from_str(text(annotation)) else { return false };
    // kubectl adds these itself.
    if let Some(Value::Object(metadata)) = last.get_mut("metadata") {
        let is_added = |key: &str, value: &Value| key == "namespace" || (key == "annotations" && *value == json!({}));
        metadata.retain(|key, value| !is_added(key, value) || manifest["metadata"].get(key).is_some());
    }
    Value::Object(last) == *manifest && is_within(manifest, stored)
}

fn is_within(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, field)| is_within(field, &whole[key])),
        Value::Array(list) => {
            list.len() == items(whole).len() && list.iter().zip(items(whole)).all(|(one, other)| is_within(one, other))
        }
        _ => part == whole,
    }
}
