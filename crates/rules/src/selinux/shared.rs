//! The lookups and edits that several SELinux rules share.

use clearance_model::{
    edit::{Change, Edit, Fix},
    pod::pod_context,
    route::Route,
};
use clearance_node::{
    ownership::{PodVolume, mounts},
    selinux,
    selinux::{HostAccess, Labelling, ProcessLabel},
};
use foldhash::HashMap;
use serde_json::json;

use crate::survey::Judged;

/// The host paths of each container that has any.
pub(crate) fn by_container<'j, 'c>(judged: &'j Judged<'c>) -> impl Iterator<Item = &'j [HostAccess<'c>]> {
    judged.selinux.as_deref().unwrap_or_default().chunk_by(|a, b| a.mount.slot == b.mount.slot)
}

/// Gives the container of `access` a type, in place of `privileged` if it has that.
pub(crate) fn set_type(judged: &Judged<'_>, access: &HostAccess<'_>, name: &str, risk: Option<&'static str>) -> Fix {
    let slot = access.mount.slot;
    let edit = |route, change| Edit { place: judged.workload.pod_place(&route), change };
    let mut edits = vec![edit(slot.context("seLinuxOptions").to("type"), Change::Set(json!(name)))];
    if access.mount.container.security_context.is_privileged() {
        edits.push(edit(slot.context("privileged"), Change::Remove));
    }
    let is_offline = clearance_model::data::selinux::has_network(name) == Some(false);
    Fix { edits, risk: risk.or(is_offline.then_some("the type has no network access")) }
}

/// The route from the workload to its level.
pub(crate) fn level_route(judged: &Judged<'_>) -> Route {
    judged.workload.pod_route(&pod_context("seLinuxOptions").to("level"))
}

/// A claim that gets the label of the first container that mounts it.
pub(crate) struct LabelledVolume<'j, 'c> {
    pub volume: &'j PodVolume<'c>,
    pub process: ProcessLabel,
    pub labelling: Labelling,
    /// The folders of it that get the label. The empty path is all of it, and `subPathExpr` gives none that is known.
    pub parts: Vec<&'j str>,
}

impl LabelledVolume<'_, '_> {
    /// Whether another level on the volume keeps this pod from it.
    pub(crate) fn minds_level(&self) -> bool {
        self.process.is_confined() || self.labelling == Labelling::MountOption
    }
}

/// The workload's claims that get its label.
pub(crate) fn labelled_volumes<'j, 'c>(judged: &'j Judged<'c>) -> Vec<LabelledVolume<'j, 'c>> {
    // A refused pod lacks the level that its SCC would give it.
    if judged.selinux.is_none() || !judged.trace.passes_scc() {
        return Vec::new();
    }
    let pod = &judged.pod;
    let claims = judged.volumes.iter().filter(|volume| volume.binding.is_some());
    let mut unseen: HashMap<_, _> = claims.map(|volume| (volume.name, volume)).collect();
    let mut parts = HashMap::<_, Vec<_>>::default();
    for entry in mounts(pod).filter(|entry| entry.mount.sub_path_expr.is_empty()) {
        parts.entry(entry.mount.name.as_str()).or_default().push(entry.mount.sub_path.trim_matches('/'));
    }
    let labelled = mounts(pod).filter_map(|entry| {
        let volume = unseen.remove(entry.mount.name.as_str())?;
        let process = ProcessLabel::on(judged.view, pod, entry.container);
        let labelling = selinux::labelling(judged.view, pod, entry.container, volume)?;
        let parts =
            if labelling == Labelling::MountOption { vec![""] } else { parts.remove(volume.name).unwrap_or_default() };
        Some(LabelledVolume { volume, labelling, process, parts })
    });
    labelled.collect()
}
