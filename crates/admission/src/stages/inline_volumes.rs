//! OpenShift's CSIInlineVolumeSecurity: a driver's label says which namespaces may mount its inline volumes.

use clearance_cluster::Cluster;
use clearance_model::{
    cause::Cause, data::openshift::INLINE_VOLUME_SECURITY, level::Level, route, volume::VolumeSource,
};

use crate::{Draft, Request, Ruling, Stage, StageName, pod_security::Basis, scc::label_sync};

pub const NAME: StageName = StageName("CSIInlineVolumeSecurity");
/// The label of a CSIDriver that names the strictest level at which it may be used.
pub const PROFILE_LABEL: &str = "security.openshift.io/csi-ephemeral-volume-profile";

pub(crate) struct InlineVolumes;

impl Stage for InlineVolumes {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        cluster.settings.openshift().is_some_and(|release| release.has(INLINE_VOLUME_SECURITY))
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.workload.is_some()
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let has_ruled = draft.trace.rulings.iter().any(|step| step.stage == NAME);
        if has_ruled { Ruling::Pass } else { judge(request, draft) }
    }
}

fn judge(request: &Request<'_, '_>, draft: &Draft<'_>) -> Ruling {
    let (view, mut ruling) = (request.view, Ruling::Pass);
    for (index, volume) in draft.pod().spec.volumes.iter().enumerate() {
        let VolumeSource::Csi(csi) = &volume.source else { continue };
        let (name, enforced) = (csi.driver.as_str(), labelled_level(request));
        let driver = view.cluster.facts.csi_drivers.get(view.source, "", name);
        let label = driver.and_then(|driver| driver.meta.labels.get(PROFILE_LABEL));
        let text = match label.map_or(Ok(Level::Privileged), str::parse) {
            Ok(profile) if enforced <= profile => continue,
            Ok(_) if driver.is_none() && !view.has_listed("CSIDriver", "") => {
                ruling = Ruling::Unknown(format!("the labels of CSIDriver `{name}`"));
                continue;
            }
            Ok(profile) => format!(
                "the pod uses an inline volume provided by CSIDriver {name} and namespace {} has a pod security enforce \
                 level that is lower than {profile}",
                request.namespace
            ),
            Err(error) => format!("invalid label {PROFILE_LABEL} for CSIDriver {name}: {error}"),
        };
        let set_by = driver.map(|driver| driver.place(route!["metadata", "labels", PROFILE_LABEL]));
        return Ruling::refuse(Some(name), Cause::needed(route!["spec", "volumes", index, "csi"]), text, set_by);
    }
    ruling
}

/// The plugin reads the label alone, whatever Pod Security's own default is.
fn labelled_level(request: &Request<'_, '_>) -> Level {
    let Some(workload) = request.workload else { return Level::Privileged };
    let standards = label_sync::policy(request.view, workload, request.namespace_object);
    match standards.basis {
        Basis::Requested | Basis::Label | Basis::Synchronised => standards.modes.enforce.level,
        _ if label_sync::is_forced_open(request.view, workload) => Level::Privileged,
        Basis::Configuration(_) | Basis::Default => Level::Restricted,
    }
}
