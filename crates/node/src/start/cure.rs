//! The least edit of a pod that ends a trouble.

use std::hash::BuildHasher;

use clearance_model::{
    amount::Amount,
    capability::CapabilitySet,
    cause::{Cause, Cure, risk},
    edit::Change,
    names,
    pod::pod_context,
    route,
    route::Route,
    volume::VolumeSource,
};
use serde_json::json;

use super::{
    ContainerStart, PodOnNode,
    edited::edited,
    folder::Folder,
    identity,
    problem::{StartFailure, StartProblem},
    sysctls,
};
use crate::{
    ownership::{self, PodVolume, Storage},
    start::sysctls::PORT_SYSCTL,
};

const LONGEST_NAME: usize = 63;
const MORE_MEMORY: &str = "the number is taken to mean mebibytes";
const OTHER_CAPABILITIES: &str = "the name is taken for the nearest one, which changes what the program may do";
const ANY_READER: &str = "any user in the pod can read the files, and a program may refuse a key that is so open";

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
            StartProblem::Stop(StartFailure::GroupWithoutUser(group)) => self.group_on_containers(*group),
            StartProblem::Stop(StartFailure::LittleMemory { route, limit }) => self.in_mebibytes(route, *limit),
            StartProblem::Stop(StartFailure::UnknownCapability { list, name }) => {
                self.meant_capability(list, name).into_iter().collect()
            }
            StartProblem::UnreadableKey { volume, .. } => self.made_readable(*volume),
            StartProblem::Stop(StartFailure::Denied { .. })
            | StartProblem::UnreadableScript { .. }
            | StartProblem::ClosedFolder { .. }
            | StartProblem::Folder(Folder { blocked_by: Some(_), .. }) => self.as_own_user().into_iter().collect(),
            StartProblem::Stop(StartFailure::InData { mount, .. }) => self.made_executable(*mount),
            StartProblem::Folder(folder) if folder.is_empty => self.scratch_at(&folder.path),
            StartProblem::Port { .. } => self.opening_ports().into_iter().collect(),
            StartProblem::Stop(_) | StartProblem::Folder(_) | StartProblem::StateOfRoot(_) => Vec::new(),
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
        (start.stop.is_none() && start.aftermath.is_empty()).then_some(cause)
    }

    /// Every container keeps its group, and the sandbox gets none.
    fn group_on_containers(&self, group: i64) -> Vec<Cause> {
        let pod = &self.site.workload.pod;
        let lacking = pod.containers().filter(|(_, one)| one.security_context.run_as_group.is_none());
        let moved = lacking.map(|(slot, _)| Cause::set(slot.context("runAsGroup"), group, None));
        let all = moved.chain([Cause::remove(pod_context("runAsGroup"), None)]);
        all.filter(|_| pod.spec.security_context.run_as_group.is_some()).collect()
    }

    /// `128m` and `128` are slips for `128Mi`, in the request too.
    fn in_mebibytes(&self, route: &Route, limit: Amount) -> Vec<Cause> {
        let meant = |amount: Amount| {
            let number = amount.to_string().trim_end_matches('m').parse::<u32>().ok();
            // `1000m` is kept as `1`.
            number.filter(|number| (16..=65536).contains(number)).map(|number| format!("{number}Mi"))
        };
        let written =
            self.site.workload.pod.demands.of(self.slot).filter(|own| own.limits.get("memory") == Some(limit));
        let request = written.and_then(|own| meant(own.requests.get("memory")?));
        let request =
            request.map(|request| (self.slot.route().join(&route!["resources", "requests", "memory"]), request));
        let Some(limit) = written.and(meant(limit)) else { return Vec::new() };
        [(route.clone(), limit)]
            .into_iter()
            .chain(request)
            .map(|(route, value)| Cause::set(route, value, MORE_MEMORY))
            .collect()
    }

    fn meant_capability(&self, list: &str, name: &str) -> Option<Cause> {
        let written = &self.site.workload.pod.container(self.slot)?.security_context.capabilities;
        let index = if list == "add" { &written.add } else { &written.drop }.iter().position(|own| own == name)?;
        let plain = name.to_uppercase();
        let known = CapabilitySet::ALL.names().chain(["ALL"]);
        let meant = names::nearest(plain.strip_prefix("CAP_").unwrap_or(&plain), known)?;
        Some(Cause::set(self.slot.context("capabilities").to(list).to(index), meant, OTHER_CAPABILITIES))
    }

    /// An `fsGroup` keeps the files from other users, but would reach the volumes that outlive the pod too.
    fn made_readable(&self, volume: usize) -> Vec<Cause> {
        let PodOnNode { view, workload, pod, .. } = self.site;
        let is_lasting =
            |one: &PodVolume<'_>| one.storage.is_persistent() && !matches!(one.storage, Storage::HostPath(_));
        let has_lasting = || ownership::volumes(view, workload, pod).iter().any(is_lasting);
        match self.gid.filter(|gid| *gid != 0).or(self.uid) {
            Some(group) if !self.of_pod.has_lasting_volume.get_or_init(has_lasting) => {
                vec![Cause::set(pod_context("fsGroup"), group, None)]
            }
            _ => self.widened(volume, 0o444, Some(ANY_READER)),
        }
    }

    /// Only for a ConfigMap: a wider mode would show a Secret to other users.
    fn made_executable(&self, mount: usize) -> Vec<Cause> {
        let index = self.site.written_volume(&self.container.volume_mounts[mount].name);
        let is_public =
            |index: &usize| matches!(self.site.workload.pod.spec.volumes[*index].source, VolumeSource::ConfigMap(_));
        index.filter(is_public).map(|index| self.widened(index, 0o555, None)).unwrap_or_default()
    }

    /// Adds `bits` to each mode of a volume.
    fn widened(&self, index: usize, bits: u16, risk: Option<&'static str>) -> Vec<Cause> {
        let written = self.site.written_volume(&self.site.pod.spec.volumes[index].name);
        let Some(volume) = written.and_then(|index| self.site.workload.pod.launches.volume(index)) else {
            return Vec::new();
        };
        let own = volume.parts.iter().flat_map(|part| {
            let items = part.items.iter().enumerate();
            items.filter_map(|(at, item)| Some((volume.route_of(part).to("items").to(at).to("mode"), item.mode?)))
        });
        let narrow = own
            .chain([(volume.route().to("defaultMode"), volume.default_mode)])
            .filter(|(_, mode)| mode & bits != bits);
        narrow.map(|(route, mode)| Cause::set(route, mode | bits, risk)).collect()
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
        Some(match sysctls::port_sysctl(&self.site.workload.pod) {
            Some(index) => Cause::set(pod_context("sysctls").to(index).to("value"), lowest, None),
            None => harmless_append(pod_context("sysctls"), json!({"name": PORT_SYSCTL, "value": lowest})),
        })
    }
}
