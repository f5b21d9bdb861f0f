//! From a claim to the PersistentVolume or StorageClass behind it.

use std::{cmp::Reverse, sync::OnceLock};

use clearance_cluster::{Facts, View};
use clearance_model::{
    Object, StringMap, Text,
    byte_size::ByteSize,
    storage::{Claim, ClaimSpec, ClaimTemplate, PersistentVolume, StorageClass},
};
use foldhash::HashMap;

use super::{MissingStorage, available::AvailableVolumes};

const LEGACY_CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

/// The names of the objects that a claim can get without naming them.
#[derive(Debug, Default)]
pub(crate) struct StorageIndex {
    /// By the namespace and name of the claim that the volume is reserved for.
    reserved: HashMap<(Text, Text), Text>,
    /// By class.
    available: HashMap<Text, AvailableVolumes>,
    default_class: Option<Text>,
}

impl StorageIndex {
    fn new(facts: &Facts) -> Self {
        let mut index = Self::default();
        let named: foldhash::HashSet<_> = facts.claims.iter(None).map(|claim| &claim.spec.volume_name).collect();
        let (volumes, mut unclaimed) = (facts.persistent_volumes.definitions(), HashMap::<_, Vec<_>>::default());
        for (position, volume) in volumes.iter().enumerate() {
            let name = volume.meta.name.clone();
            if let Some(claim) = &volume.spec.claim_ref {
                index.reserved.insert((claim.namespace.clone(), claim.name.clone()), name);
            } else if !named.contains(&name) {
                unclaimed.entry(class_of(volume)).or_default().push(position);
            }
        }
        index
            .available
            .extend(unclaimed.into_iter().map(|(class, at)| (class.into(), AvailableVolumes::new(volumes, at))));
        let defaults = facts.storage_classes.iter(None).filter(|class| {
            DEFAULT_CLASS_ANNOTATIONS.iter().any(|key| class.meta.annotations.get(key) == Some("true"))
        });
        // A class with no timestamp is yet to be created, and so the newest.
        let newest = defaults.max_by_key(|class| {
            let created = &class.metadata.creation_timestamp;
            (created.is_none(), created, Reverse(class.name()))
        });
        index.default_class = newest.map(|class| class.meta.name.clone());
        index
    }
}

fn class_of(volume: &Object<PersistentVolume>) -> &str {
    volume.meta.annotations.get(LEGACY_CLASS_ANNOTATION).unwrap_or(&volume.spec.storage_class_name)
}

/// The objects between a pod and its storage, as far as the input holds them.
#[derive(Clone, Copy, Debug, Default)]
pub struct StorageBinding<'c> {
    /// The name of the claim that the pod refers to.
    pub claim_name: Option<&'c str>,
    pub claim: Option<&'c Object<Claim>>,
    /// What each pod's own claim is made from.
    pub template: Option<&'c ClaimTemplate>,
    pub volume: Option<&'c Object<PersistentVolume>>,
    /// The claim is not bound yet, and `volume` is the one that fits it best.
    pub(crate) volume_is_assumed: bool,
    pub class: Option<&'c Object<StorageClass>>,
    /// The object at which the chain breaks.
    pub missing: Option<MissingStorage<'c>>,
}

impl<'c> StorageBinding<'c> {
    /// Follows a pod's reference to a claim.
    pub(super) fn of_claim(view: View<'c>, namespace: &str, name: &'c str) -> Self {
        let start = Self { claim_name: Some(name), ..Self::default() };
        match view.cluster.facts.claims.get(view.source, namespace, name) {
            Some(claim) => Self { claim: Some(claim), ..start }.follow(view, &claim.spec, &claim.meta.annotations),
            None => Self { missing: Some(MissingStorage::Claim(name)), ..start },
        }
    }

    /// Follows a template, or the claim called `created` if that was already made from it.
    pub(super) fn of_template(
        view: View<'c>,
        namespace: &str,
        created: Option<&str>,
        template: &'c ClaimTemplate,
    ) -> Self {
        let claim = created.and_then(|name| view.cluster.facts.claims.get(view.source, namespace, name));
        let start = Self { claim, template: Some(template), ..Self::default() };
        match claim {
            Some(claim) => start.follow(view, &claim.spec, &claim.meta.annotations),
            None => start.follow(view, &template.spec, &template.metadata.annotations),
        }
    }

    fn follow(mut self, view: View<'c>, spec: &'c ClaimSpec, annotations: &'c StringMap) -> Self {
        let facts = &view.cluster.facts;
        let index = view.cluster.derived::<OnceLock<StorageIndex>>().get_or_init(|| StorageIndex::new(facts));
        let volume = |name: &str| facts.persistent_volumes.get(view.source, "", name);
        let named_class = annotations.get(LEGACY_CLASS_ANNOTATION).or(spec.storage_class_name.as_deref());
        let class_name = named_class.or(index.default_class.as_deref());

        if spec.volume_name.is_empty() {
            let key = self.claim.map(|claim| (claim.meta.namespace.clone(), claim.meta.name.clone()));
            self.volume = key.and_then(|key| volume(index.reserved.get(&key)?)).or_else(|| {
                let found = index.available.get(class_name.unwrap_or_default())?.best_for(view, spec);
                self.volume_is_assumed = found.is_some();
                found
            });
        } else {
            self.volume = volume(&spec.volume_name);
        }
        let class_name = self.volume.map(class_of).or(class_name);
        self.class = class_name.and_then(|name| facts.storage_classes.get(view.source, "", name));
        self.missing = match (self.volume, class_name, self.class) {
            (Some(_), ..) => None,
            _ if !spec.volume_name.is_empty() => Some(MissingStorage::Volume(&spec.volume_name)),
            (_, None, _) => Some(MissingStorage::DefaultClass),
            (_, Some(""), _) => Some(MissingStorage::FittingVolume),
            (_, Some(name), None) => Some(MissingStorage::Class(name)),
            (.., Some(class)) => {
                (class.provisioner == "kubernetes.io/no-provisioner").then_some(MissingStorage::FittingVolume)
            }
        };
        self
    }

    /// What the claim asks for.
    pub fn request(&self) -> Option<&'c ClaimSpec> {
        self.claim.map(|claim| &claim.body.spec).or(self.template.map(|template| &template.spec))
    }

    /// The volume's access modes. One that is yet to be provisioned gets its claim's.
    pub fn access_modes(&self) -> &'c [Text] {
        let of_volume = self.volume.map(|volume| &volume.body.spec.access_modes);
        of_volume.or(self.request().map(|spec| &spec.access_modes)).map_or(&[], Vec::as_slice)
    }

    /// Whether the volume has any of these access modes.
    pub(crate) fn has_mode(&self, modes: &[&str]) -> bool {
        self.access_modes().iter().any(|mode| modes.contains(&mode.as_str()))
    }

    /// The volume's capacity, or else the size that the claim asks for.
    pub fn size(&self) -> ByteSize {
        let requested = self.request().map(|spec| spec.resources.requests.storage);
        self.volume.map(|volume| volume.spec.capacity.storage).or(requested).unwrap_or_default()
    }

    /// The options that the volume is mounted with.
    pub fn mount_options(&self) -> &'c [Text] {
        let of_volume = self.volume.map(|volume| &volume.body.spec.mount_options);
        of_volume.or(self.class.map(|class| &class.body.mount_options)).map_or(&[], Vec::as_slice)
    }
}
