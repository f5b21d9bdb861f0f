//! Whether the ConfigMaps, Secrets and claims that a pod names exist, with the keys that it takes.

mod index;
mod keys;
mod mentions;

use std::fmt;

use clearance_cluster::View;
use clearance_model::{
    Object, Text,
    fields::Fields,
    names,
    pod::{ContainerSlot, Pod},
    references::{self, CLAIM, Reference, ReferencePurpose},
    route::{Place, Route},
    workload::Workload,
};
pub(crate) use index::definitions;
pub(crate) use keys::{Key, KeyContent};

/// An object or a key that a pod cannot start without, and that is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingReference {
    pub kind: &'static str,
    pub namespace: Text,
    pub name: Text,
    /// From the pod to the name or the key.
    pub route: Route,
    /// `None` for a volume, which holds up the whole pod.
    pub container: Option<ContainerSlot>,
    /// `None` where the object itself is absent.
    pub key: Option<MissingKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MissingKey {
    pub name: Text,
    /// Where the object's keys are listed.
    pub listed_at: Place,
    pub nearest: Option<Text>,
    /// It is there, but where no variable can take it from.
    pub is_binary_data: bool,
}

/// In the words of the kubelet, or for a claim of the scheduler.
impl fmt::Display for MissingReference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name, .. } = self;
        match (self.key.as_ref().map(|key| &key.name), self.container) {
            (None, _) => write!(f, "{} {name:?} not found", kind.to_lowercase()),
            (Some(key), Some(_)) => write!(f, "couldn't find key {key} in {kind} {namespace}/{name}"),
            (Some(key), None) if *kind == "Secret" => write!(f, "references non-existent secret key: {key}"),
            (Some(key), None) => write!(f, "configmap references non-existent config key: {key}"),
        }
    }
}

/// The references of `pod`, which is the workload's. A StatefulSet's claim template replaces the volume of its name.
pub fn references<'p>(workload: &Object<Workload>, pod: &'p Pod) -> Vec<Reference<'p>> {
    let mut all = references::required(pod);
    if !workload.claim_templates.is_empty() {
        let replaced: foldhash::HashSet<_> = workload.claim_templates.iter().map(|one| &one.metadata.name).collect();
        all.retain(|reference| match reference.purpose {
            ReferencePurpose::Variable(..) => true,
            ReferencePurpose::Files(volume, _) => !replaced.contains(&pod.spec.volumes[volume.index].name),
            ReferencePurpose::Claim(index) => !replaced.contains(&pod.spec.volumes[index].name),
        });
    }
    all
}

/// Where the input defines the object, or one that it is made from.
pub fn definition(view: View<'_>, workload: &Object<Workload>, reference: &Reference<'_>) -> Option<Place> {
    if reference.kind == CLAIM {
        let claim = view.facts.claims.get(view.source, workload.namespace(), reference.name)?;
        return Some(claim.place(Route::default()));
    }
    definitions(view, &workload.meta, reference.kind, reference.name).first().map(|keys| keys.place.clone())
}

/// Whether the definition at `place` is what a cluster has stored, and no manifest.
pub fn is_of_cluster(view: View<'_>, place: &Place) -> bool {
    place.origin.is_built_in() || view.listed_at(place.origin).is_some_and(|listed| listed.is_stored)
}

/// Whether a change leaves it to something else to create the object with this name.
pub fn is_handed_over(before: View<'_>, after: View<'_>, name: &str) -> bool {
    may_be_created(after, name) && !may_be_created(before, name)
}

/// Whether something under review may create an object of this name when it runs.
fn may_be_created(view: View<'_>, name: &str) -> bool {
    names::dns_subdomain(name).is_some() || mentions::may_be_created(view.cluster, name)
}

/// `None` where the facts are not complete.
pub fn exists(view: View<'_>, workload: &Object<Workload>, reference: &Reference<'_>) -> Option<bool> {
    if definition(view, workload, reference).is_some() {
        return Some(true);
    }
    let is_stored = match reference.kind {
        CLAIM => view.has_listed(CLAIM, workload.namespace()).then_some(false),
        kind => view.settings.stored_data.as_ref()?.has(kind, workload.namespace(), reference.name),
    }?;
    let is_excused =
        || workload.built().is_some() || may_be_created(view, reference.name) || has_started(view, workload);
    (is_stored || !is_excused()).then_some(is_stored)
}

/// A pod that runs or has run needs nothing more. A stored Job's own pods tell whether it has, and a controller
/// that is scaled to nothing makes none.
fn has_started(view: View<'_>, workload: &Object<Workload>) -> bool {
    let is_pending = || {
        let phase =
            |pod: clearance_manifest::Node<'_>| pod.field("status").is_some_and(|own| own.text("phase") == "Pending");
        view.originals.with_tree(workload.origin, phase) == Some(true)
    };
    workload.is_stored()
        && (workload.kind == "Job" || workload.replicas == Some(0) || (workload.is_pod() && !is_pending()))
}

/// All that `pod` is known to lack.
pub fn missing(view: View<'_>, workload: &Object<Workload>, pod: &Pod) -> Vec<MissingReference> {
    let mut all = Vec::new();
    if !index::knows_any(view.cluster) && view.snapshot().is_none() {
        return all;
    }
    for reference in references(workload, pod) {
        let lack = |route, key| MissingReference {
            kind: reference.kind,
            namespace: workload.meta.namespace.clone(),
            name: reference.name.into(),
            route,
            container: reference.container(),
            key,
        };
        let defined = definitions(view, &workload.meta, reference.kind, reference.name);
        let Some(last) = defined.last() else {
            all.extend((exists(view, workload, &reference) == Some(false)).then(|| lack(reference.route(), None)));
            continue;
        };
        let is_usable = |key: &Key| !key.is_binary_data || reference.container().is_none();
        let is_lacking = |name: &str| {
            names::data_key(name).is_none()
                && !defined.iter().any(|one| one.is_open || one.all.get(name).is_some_and(is_usable))
        };
        let lacking = reference.keys().enumerate().filter(|(_, name)| is_lacking(name));
        for (position, name) in lacking.take_while(|_| !has_started(view, workload)) {
            let is_binary_data = last.all.contains_key(name);
            let nearest = (!is_binary_data).then(|| nearest(name, last.all.keys().map(Text::as_str))).flatten();
            let key = MissingKey { name: name.into(), listed_at: last.place.clone(), nearest, is_binary_data };
            all.push(lack(reference.key_route(position), Some(key)));
        }
    }
    all
}

/// A slip of a letter or two, or else the key that is most alike, if one is at all.
fn nearest<'k>(name: &str, keys: impl Iterator<Item = &'k str> + Clone) -> Option<Text> {
    let keys = keys.filter(|key| names::data_key(key).is_none()).take(256);
    let alike = keys.clone().map(|key| (strsim::sorensen_dice(&name.to_lowercase(), &key.to_lowercase()), key));
    let best = || alike.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, key)| key);
    names::nearest(name, keys).or_else(best).map(Text::from)
}

/// What is taken for granted about a reference that is not [`missing`].
pub(crate) fn assumption(view: View<'_>, workload: &Object<Workload>, reference: &Reference<'_>) -> Option<String> {
    let defined = definitions(view, &workload.meta, reference.kind, reference.name);
    let unseen: Vec<_> = reference.keys().filter(|key| !defined.iter().any(|one| one.all.contains_key(*key))).collect();
    let (subject, keys) =
        (format!("{} `{}`", reference.kind, reference.name), clearance_model::wording::ticked(&unseen));
    match (exists(view, workload, reference), unseen.is_empty()) {
        (Some(false), _) | (Some(true), true) => None,
        (Some(true), false) if !defined.is_empty() && !defined.iter().any(|one| one.is_open) => None,
        (Some(true), false) => Some(format!("assumed: {subject} has {keys}")),
        (None, true) => Some(format!("assumed: {subject}, which is not in the input, exists")),
        (None, false) => Some(format!("assumed: {subject}, which is not in the input, exists and has {keys}")),
    }
}
