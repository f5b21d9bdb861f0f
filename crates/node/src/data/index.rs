//! The objects that are a ConfigMap or a Secret, or that a controller makes one from.

use std::sync::OnceLock;

use clearance_cluster::{Cluster, View};
use clearance_manifest::{Listed, Node, PatchSign};
use clearance_model::{Meta, Text, fields::Fields, route::Origin};
use foldhash::HashMap;

use super::keys::{Key, Keys};

/// The API group and the kind of each object from which a controller makes Secrets.
const MAKERS: [(&str, &str); 4] = [
    ("bitnami.com/", "SealedSecret"),
    ("external-secrets.io/", "ExternalSecret"),
    ("cert-manager.io/", "Certificate"),
    ("isindir.github.com/", "SopsSecret"),
];

struct Definition {
    /// In the cluster's `others`.
    position: usize,
    /// Which of the object's Secrets it is.
    part: usize,
    keys: OnceLock<Keys>,
}

/// By kind, namespace and name.
#[derive(Default)]
struct Index(HashMap<(&'static str, Text, Text), Vec<Definition>>);

/// The keys of a live cluster's ConfigMaps, by namespace and name.
#[derive(Default)]
struct StoredKeys(HashMap<(Text, Text), Keys>);

impl Index {
    fn new(cluster: &Cluster) -> Self {
        let mut index = Self::default();
        for (position, listed) in cluster.others.iter().enumerate() {
            let is_maker = |(group, kind): &(&str, &str)| listed.kind == *kind && listed.api_version.starts_with(group);
            let (kind, names) = match listed.kind.as_str() {
                "ConfigMap" if listed.api_version == "v1" => ("ConfigMap", vec![listed.name.clone()]),
                "Secret" if listed.api_version == "v1" => ("Secret", vec![listed.name.clone()]),
                _ if MAKERS.iter().any(is_maker) => {
                    let names = cluster.originals.with_tree(listed.origin, |object| made_names(listed, object));
                    ("Secret", names.unwrap_or_default())
                }
                _ => continue,
            };
            let namespace =
                if listed.namespace.is_empty() { cluster.settings.default_namespace() } else { &listed.namespace };
            for (part, name) in names.into_iter().enumerate() {
                let definition = Definition { position, part, keys: OnceLock::new() };
                index.0.entry((kind, namespace.into(), name)).or_default().push(definition);
            }
        }
        index
    }
}

fn made_names(listed: &Listed, object: Node<'_>) -> Vec<Text> {
    let spec = object.field("spec").unwrap_or(object);
    let target = spec.field("target").map(|target| target.text("name")).filter(|name| !name.is_empty());
    match listed.kind.as_str() {
        "Certificate" => vec![spec.text("secretName").into()],
        "SopsSecret" => spec.each("secretTemplates").map(|template| template.text("name").into()).collect(),
        "ExternalSecret" if spec.follow(&["target", "manifest"]).is_some() => Vec::new(),
        _ => vec![target.unwrap_or(&listed.name).into()],
    }
}

impl Definition {
    fn keys(&self, cluster: &Cluster) -> &Keys {
        self.keys.get_or_init(|| {
            let Listed { origin, kind, patch_sign, is_stored, .. } = &cluster.others[self.position];
            let read = cluster.originals.with_tree(*origin, |object| Keys::read(*origin, kind, object, self.part));
            let is_partial = read.is_none() || *patch_sign > PatchSign::Found;
            let mut keys = read.unwrap_or_else(|| Keys::none(*origin, Default::default()));
            // A snapshot has a mark in place of whatever looks like a credential.
            if *is_stored && cluster.snapshot().is_some() {
                keys.all
                    .values_mut()
                    .for_each(|key| *key = Key { is_binary_data: key.is_binary_data, ..Key::default() });
            }
            Keys { is_open: keys.is_open || is_partial, ..keys }
        })
    }
}

/// Whether any ConfigMap or Secret is known to exist, or not to.
pub(super) fn knows_any(cluster: &Cluster) -> bool {
    cluster.settings.stored_data.is_some() || !index(cluster).0.is_empty()
}

fn index(cluster: &Cluster) -> &Index {
    cluster.derived::<OnceLock<Index>>().get_or_init(|| Index::new(cluster))
}

/// Each definition that may be the one that the pod of `owner` gets.
pub(crate) fn definitions<'c>(view: View<'c>, owner: &Meta, kind: &'static str, name: &str) -> Vec<&'c Keys> {
    let cluster = view.cluster;
    let listed = |one: &Definition| &cluster.others[one.position];
    let is_seen = |one: &&Definition| {
        let Listed { origin, namespace, .. } = listed(one);
        // Two charts that name no namespace may well go into different ones.
        let is_elsewhere = namespace.is_empty() && view.is_foreign(*origin);
        view.scopes.shows(view.source, origin.source) && !is_elsewhere
    };
    let all = index(cluster).0.get(&(kind, owner.namespace.clone(), name.into()));
    let (made, mut plain): (Vec<_>, Vec<_>) =
        all.into_iter().flatten().filter(is_seen).partition(|one| listed(one).kind != kind);
    let preferences: [&dyn Fn(Origin) -> bool; 2] =
        [&|origin| Some(origin.source) == view.source, &|origin| view.is_reported(origin)];
    if let Some(prefers) = preferences.iter().find(|prefers| plain.iter().any(|one| prefers(listed(one).origin))) {
        plain.retain(|one| prefers(listed(one).origin));
    }
    // A Secret that is only a fact is what its maker made of an earlier manifest.
    if made.iter().any(|one| view.is_reported(listed(one).origin) && !one.keys(cluster).is_open) {
        plain.retain(|one| view.is_reported(listed(one).origin));
    }
    let written: Vec<_> = plain.into_iter().chain(made).map(|one| one.keys(cluster)).collect();
    if written.is_empty() && kind == "ConfigMap" { stored(cluster, owner, name).into_iter().collect() } else { written }
}

fn stored<'c>(cluster: &'c Cluster, owner: &Meta, name: &str) -> Option<&'c Keys> {
    let data = cluster.settings.stored_data.as_ref()?;
    let keys = |[plain, binary]: &[Vec<Text>; 2]| {
        let key = |is_binary_data| move |name: &Text| (name.clone(), Key { is_binary_data, ..Key::default() });
        let all = plain.iter().map(key(false)).chain(binary.iter().map(key(true))).collect();
        Keys { all, ..Keys::none(Origin::default(), Default::default()) }
    };
    let read = || StoredKeys(data.keys.iter().map(|(name, own)| (name.clone(), keys(own))).collect());
    cluster.derived::<OnceLock<StoredKeys>>().get_or_init(read).0.get(&(owner.namespace.clone(), name.into()))
}
