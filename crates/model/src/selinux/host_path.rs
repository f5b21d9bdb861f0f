//! The label of a path on the node, and the accesses that using it takes.

use itertools::Itertools;

use super::{SelinuxSettings, policy::SelinuxAccess, remedy::is_generic};
use crate::{Text, data::selinux as tables};

/// Well-known sockets, and the domains that listen on them.
const LISTENERS: &[(&str, &str)] = &[
    ("/run/containerd/containerd.sock", "container_runtime_t"),
    ("/run/crio/crio.sock", "container_runtime_t"),
    ("/run/dbus/system_bus_socket", "system_dbusd_t"),
    ("/run/docker.sock", "container_runtime_t"),
    ("/run/podman/podman.sock", "container_runtime_t"),
    ("/var/lib/kubelet/device-plugins/kubelet.sock", "kubelet_t"),
    ("/var/lib/kubelet/pod-resources/kubelet.sock", "kubelet_t"),
];

/// Folders in which a name that the policy does not know is somebody's own data.
const DATA_PARENTS: &[&str] = &["/", "/opt", "/srv", "/tmp", "/var", "/var/lib", "/var/opt", "/var/tmp"];

/// The names in those folders that belong to the system or to the cluster's own parts, though the tables lack them.
const NODE_FOLDERS: &[&str] = &[
    "bin",
    "boot",
    "calico",
    "cilium",
    "cni",
    "containerd",
    "containers",
    "crio",
    "docker",
    "etcd",
    "home",
    "k0s",
    "kubelet",
    "kubernetes",
    "lib",
    "lib64",
    "lost+found",
    "nix",
    "openvswitch",
    "ostree",
    "ovn",
    "rancher",
    "roothome",
    "sbin",
    "snap",
    "sysroot",
    "systemd",
    "usrlocal",
];

/// The domain of the container runtime.
pub const RUNTIME: &str = "container_runtime_t";
/// The names of its sockets, wherever a distribution keeps them.
const RUNTIME_SOCKETS: [&str; 6] =
    ["containerd.sock", "cri-dockerd.sock", "crio.sock", "docker.sock", "dockershim.sock", "podman.sock"];

/// Whether a path, or the bare name that a log gives, is a folder of the node itself or lies in one.
pub fn is_of_node(path: &str) -> bool {
    let path = normalized(path);
    let below = |parent: &&str| path.strip_prefix(parent.trim_end_matches('/'))?.strip_prefix('/')?.split('/').next();
    DATA_PARENTS.iter().chain(&["/mnt", "/media"]).any(|folder| *folder == path)
        || DATA_PARENTS.iter().filter_map(below).any(|name| NODE_FOLDERS.contains(&name))
}

/// A path on the node, as SELinux sees it.
#[derive(Clone, Debug)]
pub struct Labelled {
    /// Without `.`, `..` and doubled or trailing slashes.
    pub path: String,
    /// `dir`, `file`, `sock_file`, `chr_file` or `blk_file`.
    pub class: &'static str,
    pub label: Text,
    /// The listed parent whose type the path is assumed to have.
    pub assumed_from: Option<Text>,
    /// The known socket that the path is, or is the folder of.
    pub socket: Option<Socket>,
}

/// A socket that a process listens on.
#[derive(Clone, Debug)]
pub struct Socket {
    pub path: Text,
    pub label: Text,
    pub listener: Text,
}

fn normalized(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    // `/var/run` is a link to `/run`.
    let skipped = usize::from(parts.starts_with(&["var", "run"]));
    format!("/{}", parts[skipped..].iter().format("/"))
}

fn parent(path: &str) -> Option<&str> {
    (path != "/").then(|| &path[..path.rfind('/').unwrap_or(0).max(1)])
}

impl SelinuxSettings {
    /// Looks a path up. `declared` is the `type` of its `hostPath`.
    pub fn label(&self, path: &str, declared: &str) -> Labelled {
        let path = normalized(path);
        let (label, assumed_from) = self.nearest_label(&path);
        let class = match (declared, tables::listed_path(&path)) {
            ("Directory" | "DirectoryOrCreate", _) => "dir",
            ("File" | "FileOrCreate", _) => "file",
            ("Socket", _) => "sock_file",
            ("CharDevice", _) => "chr_file",
            ("BlockDevice", _) => "blk_file",
            (_, Some((class, _))) => class,
            _ if path.ends_with(".sock") => "sock_file",
            _ => "dir",
        };
        Labelled { socket: self.socket_at(&path), path, class, label, assumed_from }
    }

    /// The domain that listens on the socket of type `label` that a log calls `name`, if it is a well-known one.
    pub fn listener_of(&self, name: &str, label: &str) -> Option<Text> {
        let last = |path: &str| path.rsplit('/').next().map(Text::from);
        let known = self.listeners.keys().map(Text::as_str).chain(LISTENERS.iter().map(|(socket, _)| *socket));
        let mut namesakes =
            known.filter(|socket| last(socket) == last(name)).filter_map(|socket| self.socket_at(&normalized(socket)));
        let socket = namesakes.find(|socket| socket.label == label).or_else(|| self.socket_at(&normalized(name)));
        socket.map(|socket| socket.listener)
    }

    /// The configuration speaks for a whole tree, and the tables only for the path that they list.
    fn nearest_label(&self, path: &str) -> (Text, Option<Text>) {
        let found = std::iter::successors(Some(path), |path| parent(path)).find_map(|ancestor| {
            let configured = self.paths.iter().find(|(known, _)| normalized(known) == ancestor);
            configured.map(|(_, label)| (label.clone(), None)).or_else(|| {
                let is_home = matches!(parent(ancestor), Some("/home" | "/var/home"));
                let of_user = is_home.then_some(if ancestor == path { "user_home_dir_t" } else { "user_home_t" });
                let label = of_user.or_else(|| Some(tables::listed_path(ancestor)?.1))?;
                Some((label.into(), (ancestor != path).then(|| ancestor.into())))
            })
        });
        found.unwrap_or_default()
    }

    fn socket_at(&self, path: &str) -> Option<Socket> {
        let configured = self.listeners.iter().map(|(socket, listener)| (normalized(socket).into(), listener.as_str()));
        let built_in = LISTENERS.iter().map(|(socket, listener)| (Text::const_new(socket), *listener));
        // `/run` is mounted for many reasons besides the sockets in it.
        let is_meant = |socket: &str| socket == path || (parent(socket) == Some(path) && path != "/run");
        let of_runtime =
            path.rsplit('/').next().filter(|name| RUNTIME_SOCKETS.contains(name)).map(|_| (path.into(), RUNTIME));
        let (path, listener) =
            configured.chain(built_in).chain(of_runtime).find(|(socket, _): &(Text, _)| is_meant(socket))?;
        Some(Socket { label: self.nearest_label(&path).0, path, listener: listener.into() })
    }
}

impl Labelled {
    /// What listing a directory takes.
    pub fn listing(&self) -> SelinuxAccess {
        SelinuxAccess::new(&self.label, "dir", "open read search")
    }

    /// What reading takes: for a directory, listing it and reading its files.
    pub fn reading(&self) -> Vec<SelinuxAccess> {
        let on = |class, permissions| SelinuxAccess::new(&self.label, class, permissions);
        match self.class {
            "dir" => vec![self.listing(), on("file", "open read")],
            "sock_file" => vec![on("sock_file", "write")],
            class => vec![on(class, "open read")],
        }
    }

    /// What writing takes: for a directory, creating files in it.
    pub fn writing(&self) -> Vec<SelinuxAccess> {
        let on = |class, permissions| SelinuxAccess::new(&self.label, class, permissions);
        match self.class {
            "dir" => vec![on("dir", "add_name write"), on("file", "create open write")],
            "sock_file" => vec![on("sock_file", "write")],
            class => vec![on(class, "open write")],
        }
    }

    /// Whether this is a device node.
    pub fn is_device(&self) -> bool {
        matches!(self.class, "chr_file" | "blk_file")
    }

    /// Whether this is a folder of device nodes, which have types of their own, and not of files.
    pub fn is_device_folder(&self) -> bool {
        self.class == "dir" && self.label == "device_t"
    }

    /// Whether this looks like a workload's own data, which may be relabelled, and not like a part of the system.
    pub fn is_own_data(&self) -> bool {
        let unknown_to_policy =
            self.assumed_from.as_ref().is_some_and(|parent| DATA_PARENTS.contains(&parent.as_str()));
        matches!(self.class, "dir" | "file")
            && (unknown_to_policy || is_generic(&self.label))
            && !is_of_node(&self.path)
    }
}

impl Socket {
    /// What connecting takes: one permission on the file, and one on the listening process.
    pub fn connecting(&self) -> Vec<SelinuxAccess> {
        vec![
            SelinuxAccess::new(&self.label, "sock_file", "write"),
            SelinuxAccess::new(&self.listener, "unix_stream_socket", "connectto"),
        ]
    }
}
