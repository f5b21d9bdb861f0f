//! The least edit of a pod that ends a trouble.

use std::hash::BuildHasher;

use clearance_model::{
    capability::CapabilitySet,
    cause::{Cause, Cure, risk},
    edit::Change,
    pod::pod_context,
    route,
    route::Route,
    volume::VolumeSource,
};
use serde_json::json;

use super::{
    ContainerStart, PodOnNode, bounds,
    bounds::PORT_SYSCTL,
    edited::edited,
    identity,
    problem::{StartFailure, StartProblem},
};

const LONGEST_NAME: usize = 63;

fn harmless_append(route: Route, value: serde_json::Value) -> Cause {
    Cause { route, cure: Cure::Edit { change: Change::Append(value), risk: None } }
}

impl ContainerStart<'_> {
    /// Empty where no edit helps, or none that can be made unseen.
    pub fn cure(&self, problem: &StartProblem) -> Vec<Cause> {
        match problem {
            _ if !self.is_written() => Vec::new(),
            StartProblem::Stop(StartFailure::NamedUser(_)) => {
                let uid = self.image.and_then(|image| image.uid()).filter(|uid| *uid != 0);
                uid.map(|uid| Cause::set(self.slot.context("runAsUser"), uid, None)).into_iter().collect()
            }
            StartProblem::Stop(StartFailure::LostCapabilities { lost, .. })
            | StartProblem::WrappedProgram { lost, .. } => self.keeping(*lost),
            StartProblem::Stop(StartFailure::Denied { .. }) | StartProblem::UnreadableScript { .. } => {
                self.as_own_user().into_iter().collect()
            }
            StartProblem::Stop(StartFailure::InData { mount, .. }) => {
                self.made_executable(*mount).into_iter().collect()
            }
            StartProblem::Folder(folder) if folder.is_empty => self.scratch_at(&folder.path),
            StartProblem::Port { .. } => self.opening_ports().into_iter().collect(),
            StartProblem::Stop(_) | StartProblem::Folder(_) => Vec::new(),
        }
    }

    /// A single drop beats an addition, so it goes.
    pub fn keeping(&self, wanted: CapabilitySet) -> Vec<Cause> {
        let written = self.site.workload.pod.container(self.slot).map(|one| &one.security_context.capabilities);
        let (route, runtime) = (self.slot.context("capabilities"), self.site.runtime);
        let is_wanted = |name: &str| runtime.capability(name).is_some_and(|one| one.overlaps(wanted));
        let drops = written.into_iter().flat_map(|own| own.drop.iter().enumerate()).filter(|(_, name)| is_wanted(name));
        let undropped = drops.map(|(index, _)| Cause::remove(route.clone().to("drop").to(index), None));
        let added: CapabilitySet =
            written.into_iter().flat_map(|own| &own.add).filter_map(|name| runtime.capability(name)).collect();
        undropped
            .chain((wanted - added).names().map(|name| harmless_append(route.clone().to("add"), json!(name))))
            .collect()
    }

    /// The image's own user, if the container then runs. Root is never put in place of a user that the manifest names.
    fn as_own_user(&self) -> Option<Cause> {
        let PodOnNode { view, workload, .. } = self.site;
        let named = identity::run_as_user(&workload.pod, workload.pod.container(self.slot)?);
        let uid = self.image?.uid().filter(|uid| Some(*uid) != self.uid && (*uid != 0 || named.is_none()))?;
        let cause = Cause::set(self.slot.context("runAsUser"), uid, named.map(|_| risk::OTHER_USER));
        let pod = edited(&workload.pod, [&cause]);
        let start = super::containers(view, workload, &pod).find(|start| start.slot == self.slot)?;
        (start.stop.is_none() && start.aftermath.is_none()).then_some(cause)
    }

    /// Only for a ConfigMap: a wider mode would show a Secret to other users.
    fn made_executable(&self, mount: usize) -> Option<Cause> {
        let index = self.site.written_volume(&self.container.volume_mounts[mount].name)?;
        let is_public = matches!(self.site.workload.pod.spec.volumes[index].source, VolumeSource::ConfigMap(_));
        is_public.then(|| Cause::set(route!["spec", "volumes", index, "configMap", "defaultMode"], 0o755, None))
    }

    fn scratch_at(&self, path: &str) -> Vec<Cause> {
        let words = format!("{}{path}", self.container.name).to_lowercase();
        let mut name = words.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-").trim_matches('-').to_owned();
        // Different paths give the same words only where some letter was replaced.
        let is_plain =
            path.chars().all(|letter| letter == '/' || letter.is_ascii_lowercase() || letter.is_ascii_digit());
        if !is_plain || name.len() > LONGEST_NAME || self.site.pod.spec.volumes.iter().any(|volume| volume.name == name)
        {
            name.truncate(LONGEST_NAME - 5);
            let digest = foldhash::quality::FixedState::default().hash_one((&self.container.name, path));
            name = format!("{name}-{:04x}", digest & 0xffff);
        }
        vec![
            harmless_append(self.slot.route().to("volumeMounts"), json!({"name": name, "mountPath": path})),
            harmless_append(route!["spec", "volumes"], json!({"name": name, "emptyDir": {}})),
        ]
    }

    /// The sysctl, which grants less than the capability and works for any user. The host's network has no such setting.
    fn opening_ports(&self) -> Option<Cause> {
        let pod = self.site.pod;
        if pod.spec.host_network {
            return self.keeping(CapabilitySet::NET_BIND_SERVICE).pop().filter(|_| self.uid == Some(0));
        }
        let ports = pod.containers().flat_map(|(_, container)| &container.ports).map(|port| port.container_port);
        let lowest = ports.filter(|port| *port > 0).min()?.to_string();
        Some(match bounds::port_sysctl(&self.site.workload.pod) {
            Some(index) => Cause::set(pod_context("sysctls").to(index).to("value"), lowest, None),
            None => harmless_append(pod_context("sysctls"), json!({"name": PORT_SYSCTL, "value": lowest})),
        })
    }
}
