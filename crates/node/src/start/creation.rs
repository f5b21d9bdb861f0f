//! What the kubelet and the runtime have against a container's own settings, whatever files it has.

use clearance_cluster::Runtime;
use clearance_model::{
    amount::Amount,
    data::{node_features::TEXT_VARIABLES, selinux::is_file_type},
    image::ImageReference,
    pod::{Container, ContainerSlot},
    route,
    variables::Unpassable,
};

use super::{
    problem::{Halt, StartFailure},
    site::PodOnNode,
};
use crate::{
    data::{self, Key},
    selinux::{self, Categories, ProcessLabel},
};

/// With a memory limit up to the first, the runtime's own process is killed. From the second on it is not.
const WITH_RUNC: [i128; 2] = [2 << 20, 6 << 20];
/// CRI-O's own minimum, which is the first with crun and the second with runc.
const WITH_CRI_O: [i128; 2] = [(500 << 10) - 1, 12 << 20];

pub(super) fn create(site: PodOnNode<'_>, slot: ContainerSlot, container: &Container) -> Result<(), Halt> {
    let launch = site.pod.launches.of(&container.name);
    if has_capitals(&container.image, site.view.settings.images.is_some()) {
        return StartFailure::ImageName(container.image.clone()).stop();
    }
    if let Some((route, fault)) = &launch.unpassable {
        return StartFailure::Unpassable { route: slot.route().join(route), fault: *fault }.stop();
    }
    pass_variables(site, slot, container)?;
    if !launch.working_dir.is_empty() {
        enter(site, &launch.working_dir)?;
    }
    name_capabilities(site, container)?;
    label(site, container)?;
    limit_memory(site, slot)
}

/// A word all in capitals is a placeholder that some tool replaces, unless the images themselves are asked for.
fn has_capitals(name: &str, is_meant: bool) -> bool {
    if !name.bytes().any(|byte| byte.is_ascii_uppercase()) || !ImageReference::parse(&name.to_lowercase()).is_valid() {
        return false;
    }
    let ImageReference { registry, path, .. } = ImageReference::parse(name);
    let has_upper = |part: &str| part.contains(|letter: char| letter.is_ascii_uppercase());
    // A first part with capitals is taken for a host.
    let is_host = registry.is_empty() && path.split_once('/').is_some_and(|(first, _)| has_upper(first));
    let is_mixed = |part: &str| {
        path.len() < name.len() && part.contains(|letter: char| letter.is_ascii_lowercase()) && !part.contains('_')
    };
    path.split('/').skip(is_host.into()).any(|part| has_upper(part) && (is_meant || is_mixed(part)))
}

/// The same for the values that come from a ConfigMap or a Secret.
fn pass_variables(site: PodOnNode<'_>, slot: ContainerSlot, container: &Container) -> Result<(), Halt> {
    for variable in &site.pod.launches.of(&container.name).variables {
        let source = &variable.source;
        let [keys] = data::definitions(site.view, &site.workload.meta, source.kind.name(), &source.name)[..] else {
            continue;
        };
        let fault = |name: &str, key: &Key| {
            let binary = (key.is_not_text && site.view.has(TEXT_VARIABLES)).then_some(Unpassable::NotText);
            binary
                .or(Unpassable::of(key.has_nul, variable.name_length + name.len() + 1 + key.length))
                .filter(|_| !key.is_binary_data)
        };
        let fault = match &variable.key {
            Some(name) => keys.all.get(name).and_then(|key| fault("", key)),
            None => keys.all.iter().find_map(|(name, key)| fault(name, key)),
        };
        if let Some(fault) = fault {
            return StartFailure::Unpassable { route: slot.route().join(&variable.route()), fault }.stop();
        }
    }
    Ok(())
}

pub(super) fn enter(site: PodOnNode<'_>, working_dir: &str) -> Result<(), Halt> {
    match site.runtime {
        // Another tool may still fill a placeholder in.
        _ if working_dir.starts_with('/') || working_dir.starts_with("${") => Ok(()),
        Runtime::CriO => {
            Err(Halt::Risk("whether the nodes run crun, since runc refuses a relative `workingDir`".into()))
        }
        _ => StartFailure::RelativeWorkingDirectory(working_dir.into()).stop(),
    }
}

/// CRI-O does not look at the lists of a privileged container.
fn name_capabilities(site: PodOnNode<'_>, container: &Container) -> Result<(), Halt> {
    let context = &container.security_context;
    if !site.runs_on(&[Runtime::CriO]) || context.is_privileged() {
        return Ok(());
    }
    for (list, names) in [("add", &context.capabilities.add), ("drop", &context.capabilities.drop)] {
        if let Some(name) =
            names.iter().find(|name| !name.eq_ignore_ascii_case("ALL") && site.runtime.capability(name).is_none())
        {
            return StartFailure::UnknownCapability { list, name: name.clone() }.stop();
        }
    }
    Ok(())
}

fn label(site: PodOnNode<'_>, container: &Container) -> Result<(), Halt> {
    if !selinux::is_enforced(site.view, site.pod) {
        return Ok(());
    }
    let ProcessLabel { domain, level, unconfined_by } = ProcessLabel::on(site.view, site.pod, container);
    match level.filter(|level| !Categories::is_well_formed(level) && !level.contains("${")) {
        _ if unconfined_by.is_some() => Ok(()),
        Some(value) => StartFailure::SelinuxLabel { field: "level", value }.stop(),
        None if is_file_type(&domain) => StartFailure::SelinuxLabel { field: "type", value: domain }.stop(),
        None => Ok(()),
    }
}

fn limit_memory(site: PodOnNode<'_>, slot: ContainerSlot) -> Result<(), Halt> {
    let demands = &site.pod.demands;
    let set = |limit: Option<Amount>| limit.filter(|limit| limit.nanos() > 0);
    let own = set(demands.of(slot).and_then(|own| own.limits.get("memory")));
    let Some(limit) = own.or_else(|| set(demands.resources.limits.get("memory"))) else { return Ok(()) };
    let [deadly, enough] = if site.runtime == Runtime::CriO { WITH_CRI_O } else { WITH_RUNC };
    match limit.units() {
        bytes if bytes <= deadly => {
            let holder = if own.is_some() { slot.route() } else { route!["spec"] };
            StartFailure::LittleMemory { route: holder.join(&route!["resources", "limits", "memory"]), limit }.stop()
        }
        bytes if bytes < enough => {
            Err(Halt::Risk(format!("whether the runtime itself gets by with {limit} of memory")))
        }
        _ => Ok(()),
    }
}
