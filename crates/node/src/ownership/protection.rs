//! Limits that an administrator puts on volumes, in the configuration or with labels.

use clearance_cluster::ProtectedVolumes;
use clearance_model::{Meta, Object, StringMap, Text, route, route::Place, workload::Workload};

use super::PodVolume;

const FORBID_FS_GROUP: &str = "protect.clearance.dev/forbid-fs-group";
const REQUIRE_READ_ONLY: &str = "protect.clearance.dev/require-read-only";
const REQUIRE_SUB_PATH: &str = "protect.clearance.dev/require-sub-path";
const EXEMPT: &str = "protect.clearance.dev/exempt";

/// One limit on the use of a volume.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VolumeRestriction {
    NoFsGroup,
    ReadOnly,
    SubPathUnder(String),
}

/// A limit that applies to a workload, and who set it.
#[derive(Clone, Debug)]
pub struct Protection {
    pub limit: VolumeRestriction,
    /// The entry or object that sets it, in words.
    pub set_by: String,
    /// The label, if it is one.
    pub place: Option<Place>,
}

/// Whether the entry selects a volume. `None` if that depends on an object that the input lacks.
pub fn selects(entry: &ProtectedVolumes, workload: &Object<Workload>, volume: &PodVolume<'_>) -> Option<bool> {
    let applies = volume.storage.is_persistent()
        && (entry.namespaces.is_empty() || entry.namespaces.contains(&workload.meta.namespace))
        && !is_exempt(entry.exempt.iter().map(Text::as_str), workload);
    if !applies {
        return Some(false);
    }
    let binding = volume.binding.as_deref().copied().unwrap_or_default();
    let absent = binding.missing.is_none().then_some(false);
    let listed = |names: &[Text], name: Option<&str>| match name {
        _ if names.is_empty() => Some(true),
        Some(name) => Some(names.iter().any(|listed| listed == name)),
        None => absent,
    };
    let class = (binding.volume.map(|volume| volume.spec.storage_class_name.as_str()))
        .filter(|name| !name.is_empty())
        .or(binding.class.map(Object::name))
        .or_else(|| binding.request()?.storage_class_name.as_deref());
    let labels: [Option<&StringMap>; 4] = [
        binding.claim.map(|claim| &claim.meta.labels),
        binding.template.map(|template| &template.metadata.labels),
        binding.volume.map(|volume| &volume.meta.labels),
        binding.class.map(|class| &class.meta.labels),
    ];
    let criteria = [
        listed(&entry.claims, binding.claim_name.or(binding.claim.map(Object::name)).or(Some(""))),
        listed(&entry.persistent_volumes, binding.volume.map(Object::name)),
        listed(&entry.storage_classes, class),
        listed(&entry.drivers, volume.storage.driver().map(|driver| driver.name)),
        match &entry.selector {
            Some(selector) if !labels.into_iter().flatten().any(|labels| selector.matches(labels)) => absent,
            _ => Some(true),
        },
    ];
    if criteria.contains(&Some(false)) { Some(false) } else { (!criteria.contains(&None)).then_some(true) }
}

/// The limits that the entry sets for a workload.
pub fn of_entry(entry: &ProtectedVolumes, workload: &Object<Workload>) -> impl Iterator<Item = Protection> {
    let limits = [
        entry.forbid_fs_group.then_some(VolumeRestriction::NoFsGroup),
        entry.require_read_only.then_some(VolumeRestriction::ReadOnly),
        entry.require_sub_path.as_ref().map(|prefix| sub_path_under(prefix, workload)),
    ];
    limits.into_iter().flatten().map(|limit| {
        let set_by = match entry.name.as_str() {
            "" => "the configuration".into(),
            name => format!("entry `{name}` of the configuration"),
        };
        Protection { limit, set_by, place: None }
    })
}

/// The limits that labels on the claim, the volume and the class set for a workload.
pub fn labelled(workload: &Object<Workload>, volume: &PodVolume<'_>) -> Vec<Protection> {
    let Some(binding) = &volume.binding else { return Vec::new() };
    let mut all = Vec::new();
    all.extend(binding.claim.iter().flat_map(|claim| on_object(claim, workload)));
    all.extend(binding.volume.iter().flat_map(|volume| on_object(volume, workload)));
    all.extend(binding.class.iter().flat_map(|class| on_object(class, workload)));
    all
}

/// A label's value cannot hold a slash or a comma, so an annotation with the same key counts too.
fn marking<'m>(meta: &'m Meta, key: &str) -> Option<(&'static str, &'m str)> {
    let annotation = meta.annotations.get(key).map(|value| ("annotations", value));
    annotation.or(meta.labels.get(key).map(|value| ("labels", value)))
}

fn on_object<T>(object: &Object<T>, workload: &Object<Workload>) -> impl Iterator<Item = Protection> {
    let exempt = marking(&object.meta, EXEMPT).is_some_and(|(_, list)| is_exempt(list.split(','), workload));
    [FORBID_FS_GROUP, REQUIRE_READ_ONLY, REQUIRE_SUB_PATH].into_iter().filter_map(move |key| {
        let (section, value) = marking(&object.meta, key).filter(|(_, value)| !exempt && *value != "false")?;
        let limit = match key {
            FORBID_FS_GROUP => VolumeRestriction::NoFsGroup,
            REQUIRE_READ_ONLY => VolumeRestriction::ReadOnly,
            _ => sub_path_under(value, workload),
        };
        let place = Some(object.place(route!["metadata", section, key]));
        Some(Protection { limit, set_by: object.full_name().to_string(), place })
    })
}

fn sub_path_under(prefix: &str, workload: &Object<Workload>) -> VolumeRestriction {
    VolumeRestriction::SubPathUnder(prefix.trim_matches('/').replace("{namespace}", workload.namespace()))
}

fn is_exempt<'e>(exemptions: impl IntoIterator<Item = &'e str>, workload: &Object<Workload>) -> bool {
    exemptions.into_iter().map(str::trim).any(|exemption| match exemption.split_once('/') {
        Some(account) => account == (workload.namespace(), workload.pod.service_account()),
        None => exemption == workload.namespace(),
    })
}
