//! What SELinux lets each container do with the node's own files.

mod labelling;
mod level;
mod machine_config;

use clearance_cluster::{Runtime, View};
use clearance_model::{
    Text,
    data::selinux as tables,
    pod::{Container, Pod},
    security_context::SeLinuxOptions,
    selinux::{CONTAINER, Labelled, NeededAccess, Obstacle, SelinuxAccess, SelinuxSettings, Socket, UNCONFINED},
};
use foldhash::HashMap;
pub use labelling::{Labelling, labelling};
pub use level::Categories;
pub use machine_config::policy;

use super::ownership::{Mount, PodVolume, Storage, mounts};

/// How much of a command is searched for each mount.
const MOST_WORDS: usize = 64;

/// The label that a container runs with.
#[derive(Clone, Debug)]
pub struct ProcessLabel {
    pub domain: Text,
    /// `None` when the runtime picks one at random for each pod.
    pub level: Option<Text>,
    /// The field that makes the runtime drop confinement, whatever type the pod names.
    pub unconfined_by: Option<&'static str>,
}

impl ProcessLabel {
    /// What CRI-O gives a container: the pod's options, each replaced by the container's own.
    pub fn of(policy: &SelinuxSettings, pod: &Pod, container: &Container) -> Self {
        let spec = &pod.spec;
        let escapes = [
            ("privileged", container.security_context.is_privileged()),
            ("hostPID", spec.host_pid),
            ("hostIPC", spec.host_ipc),
            ("hostNetwork", spec.host_network && policy.host_network_unconfined),
        ];
        let unconfined_by = escapes.into_iter().find(|(_, is_set)| *is_set).map(|(field, _)| field);
        let domain = match unconfined_by {
            Some(_) => UNCONFINED.into(),
            None => Self::named_type(pod, container).unwrap_or(CONTAINER.into()),
        };
        Self { domain, level: option(pod, container, |options| &options.level), unconfined_by }
    }

    /// What the cluster's runtime gives it. To containerd, a container's options replace all of the pod's.
    pub fn on(view: View<'_>, pod: &Pod, container: &Container) -> Self {
        if view.runtime() == Runtime::CriO {
            return Self::of(policy(view), pod, container);
        }
        let options = container.security_context.se_linux_options.as_ref();
        let options = options.or(pod.spec.security_context.se_linux_options.as_ref());
        let part =
            |part: fn(&SeLinuxOptions) -> &Text| options.map(|all| part(all).clone()).filter(|one| !one.is_empty());
        let unconfined_by = container.security_context.is_privileged().then_some("privileged");
        let domain = unconfined_by.map(|_| UNCONFINED.into()).or(part(|options| &options.r#type));
        Self { domain: domain.unwrap_or(CONTAINER.into()), level: part(|options| &options.level), unconfined_by }
    }

    fn named_type(pod: &Pod, container: &Container) -> Option<Text> {
        option(pod, container, |options| &options.r#type)
    }

    /// Whether SELinux limits the process at all.
    pub fn is_confined(&self) -> bool {
        self.domain != UNCONFINED
    }
}

fn option(pod: &Pod, container: &Container, part: fn(&SeLinuxOptions) -> &Text) -> Option<Text> {
    let options = [&container.security_context.se_linux_options, &pod.spec.security_context.se_linux_options];
    options.into_iter().flatten().map(|options| part(options)).find(|value| !value.is_empty()).cloned()
}

/// One container's mount of a host path. An answer is `None` when the tables lack the domain or the type.
#[derive(Clone, Debug)]
pub struct HostAccess<'c> {
    /// In the pod as it was written.
    pub mount: Mount<'c>,
    pub process: ProcessLabel,
    pub target: Labelled,
    /// The mount or the volume is read-only.
    pub read_only: bool,
    pub read: Option<bool>,
    pub write: Option<bool>,
    /// Also `None` when the path has no known socket.
    pub connect: Option<bool>,
    /// A command of the pod names a socket in the folder.
    holds_socket: bool,
}

/// Whether the nodes that run `pod` enforce SELinux.
pub fn is_enforced(view: View<'_>, pod: &Pod) -> bool {
    (view.settings.selinux || view.settings.openshift().is_some()) && !pod.is_windows()
}

/// Each mount of a host path, direct or behind a claim, by container. `None` where SELinux is not enforced.
pub fn host_accesses<'c>(
    view: View<'c>,
    written: &'c Pod,
    admitted: &Pod,
    volumes: &[PodVolume<'c>],
) -> Option<Vec<HostAccess<'c>>> {
    if !is_enforced(view, written) {
        return None;
    }
    let policy = policy(view);
    let host_paths: HashMap<_, _> = (volumes.iter())
        .filter_map(|volume| match volume.storage {
            // Any other path, such as `C:\data`, is for a Windows node.
            Storage::HostPath(host) if host.path.starts_with('/') => Some((volume.name, (host, volume.read_only))),
            _ => None,
        })
        .collect();
    let names_socket = |entry: &Mount<'_>| {
        let mut words = entry.container.command.iter().chain(&entry.container.args).take(MOST_WORDS);
        host_paths.contains_key(entry.mount.name.as_str())
            && words.any(|word| {
                word.ends_with(".sock") && word.contains(&format!("{}/", entry.mount.mount_path.trim_end_matches('/')))
            })
    };
    let with_sockets: foldhash::HashSet<_> =
        mounts(written).filter(names_socket).map(|entry| &entry.mount.name).collect();
    let accesses = mounts(written).zip(mounts(admitted)).filter_map(|(mount, mutated)| {
        let (host, read_only) = host_paths.get(mount.mount.name.as_str())?;
        let target = match mount.mount.sub_path.as_str() {
            "" => policy.label(&host.path, &host.r#type),
            below => policy.label(&format!("{}/{below}", host.path), ""),
        };
        let process = ProcessLabel::on(view, admitted, mutated.container);
        let allows = |accesses: Vec<SelinuxAccess>| policy.allows(&process.domain, &accesses);
        let (read, write) = (allows(target.reading()), allows(target.writing()));
        let connect = target.socket.as_ref().and_then(|socket| allows(socket.connecting()));
        let read_only = *read_only || mount.mount.read_only;
        let holds_socket = with_sockets.contains(&mount.mount.name);
        Some(HostAccess { mount, process, target, read_only, read, write, connect, holds_socket })
    });
    Some(accesses.collect())
}

impl HostAccess<'_> {
    /// Whether the mount is a folder that is there for the sake of its socket.
    pub fn is_for_socket(&self) -> bool {
        self.target.class == "dir" && self.target.socket.is_some()
    }

    /// What the container needs if it uses the mount as declared.
    pub fn accesses(&self) -> Vec<SelinuxAccess> {
        let mut accesses = self.target.socket.as_ref().map(Socket::connecting).unwrap_or_default();
        if self.target.is_device_folder() {
            accesses.push(self.target.listing());
        } else if !self.is_for_socket() {
            accesses.extend(self.target.reading());
            accesses.extend(self.target.writing().into_iter().filter(|_| !self.read_only));
            accesses.extend(self.using_sockets().filter(|_| self.holds_socket));
        }
        accesses
    }

    /// What the sockets take that the pod's own containers make in the folder.
    pub fn using_sockets(&self) -> Option<SelinuxAccess> {
        let permissions = if self.read_only { "write" } else { "create setattr unlink write" };
        let is_plain_folder = self.target.class == "dir" && !self.target.is_device_folder();
        is_plain_folder.then(|| SelinuxAccess::new(&self.target.label, "sock_file", permissions))
    }

    /// The same, each with what stands in its way.
    pub fn needs(&self, policy: &SelinuxSettings) -> impl Iterator<Item = NeededAccess<'_>> {
        self.accesses().into_iter().map(|access| {
            let obstacle = match policy.allows(&self.process.domain, [&access]) {
                Some(false) if self.target.is_own_data() && access.target == self.target.label => Obstacle::Label,
                Some(false) => Obstacle::Policy,
                _ => Obstacle::None,
            };
            NeededAccess { domain: &self.process.domain, access, obstacle }
        })
    }

    /// What the answers take for granted, or lack, a sentence each.
    pub fn assumptions(&self) -> Vec<String> {
        let Labelled { path, label, assumed_from, .. } = &self.target;
        let domain = &self.process.domain;
        let inherited = assumed_from.as_ref().map(|parent| format!("assumed: `{path}` has the type of `{parent}`"));
        let process = match (self.process.unconfined_by, self.read) {
            (Some("hostNetwork"), _) => Some("assumed: CRI-O's `hostnetwork_disable_selinux` is on".into()),
            (_, None) if tables::has_network(domain).is_none() => Some(format!("the tables lack domain `{domain}`")),
            (_, None) => Some(format!("the tables lack type `{label}`")),
            _ => None,
        };
        let is_listed = self.target.is_device_folder() && self.process.is_confined();
        let devices =
            is_listed.then(|| format!("`{path}` can be listed, and its device nodes have types of their own"));
        inherited.into_iter().chain(process).chain(devices).collect()
    }
}

/// The sentence that names the policy behind the answers.
pub fn basis() -> String {
    format!("assumed: the nodes run {}", tables::basis())
}
