//! What can go wrong with a container, in the words that its user would see.

use std::fmt;

use clearance_model::{
    Text, amount::Amount, capability::CapabilitySet, route::Route, variables::Unpassable, wording::ticked,
};

use super::folder::Folder;
use crate::data::MissingReference;

/// Why a container does not start.
#[derive(Clone, Debug, PartialEq)]
pub enum StartFailure {
    Missing(Box<MissingReference>),
    /// `index` is a position in `sysctls`.
    SysctlValue {
        index: usize,
        name: Text,
        value: Text,
    },
    NoStrictGroups,
    NoUserNamespaces,
    GroupWithoutUser(i64),
    /// Each `route` is from the pod.
    UnmappedId {
        route: Route,
        id: i64,
    },
    LongHostName(String),
    ImageName(Text),
    Unpassable {
        route: Route,
        fault: Unpassable,
    },
    RelativeWorkingDirectory(Text),
    /// `list` is `add` or `drop`.
    UnknownCapability {
        list: &'static str,
        name: Text,
    },
    SelinuxLabel {
        field: &'static str,
        value: Text,
    },
    LittleMemory {
        route: Route,
        limit: Amount,
    },
    UndefinedInSubPath {
        mount: usize,
        name: Text,
    },
    /// `name` is the volume's.
    SubPathBelowFile {
        mount: usize,
        name: Text,
    },
    Mount {
        purpose: MountPurpose,
        path: Text,
        fault: MountFault,
    },
    OtherProcessor {
        program: Text,
        built: &'static str,
    },
    Sysctl {
        index: usize,
        name: Text,
        is_of_host: bool,
    },
    RootByNumber,
    RootImage,
    NamedUser(Text),
    NoSuchUser(Text),
    Architecture {
        wanted: Text,
        built: Text,
    },
    NoCommand,
    NotFound(Text),
    /// `mount` is a position in `volumeMounts`.
    Hidden {
        program: Text,
        mount: usize,
    },
    /// It is a key of a ConfigMap or a Secret, with no execute bit for the user.
    InData {
        program: Text,
        mount: usize,
    },
    /// `by` is the file or folder whose mode is in the way.
    Denied {
        program: Text,
        by: Text,
    },
    NoProgram(Text),
    /// `interpreter` is empty where a Secret names it.
    NoInterpreter {
        program: Text,
        interpreter: Text,
    },
    NotFoundByEnv {
        script: Text,
        word: Text,
    },
    LostCapabilities {
        program: Text,
        lost: CapabilitySet,
    },
}

/// Why the runtime needs a file or a folder at some path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MountPurpose {
    /// With its position in `volumeMounts`.
    Volume(usize),
    Token,
    /// One of those that every container gets, such as `/etc/hosts`.
    NetworkFile,
    ImageVolume,
    TerminationMessage,
    WorkingDirectory,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MountFault {
    FolderOverFile,
    FileOverFolder,
    BelowFile(Text),
    /// It would have to be made in the volume at this position of `volumeMounts`, or in one of the runtime's.
    ReadOnly {
        mount: Option<usize>,
    },
    InProc,
    AtRoot,
    /// The runtime needs `/dev/null` to mask the node's secrets in `/proc`.
    HidesDevices,
}

/// Why a container is not known to start.
#[derive(Clone, Debug)]
pub(super) enum Halt {
    Stop(StartFailure),
    /// What it depends on.
    Doubt(String),
    /// The same, where the usual node would stop it.
    Risk(String),
}

impl StartFailure {
    pub(super) fn stop<T>(self) -> Result<T, Halt> {
        Err(Halt::Stop(self))
    }

    /// Whether another runtime would start the container.
    pub fn is_of_runtime(&self) -> bool {
        matches!(
            self,
            Self::NoStrictGroups | Self::NoUserNamespaces | Self::GroupWithoutUser(_) | Self::UnknownCapability { .. }
        )
    }
}

impl fmt::Display for MountFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FolderOverFile | Self::FileOverFolder | Self::BelowFile(_) => "not a directory",
            Self::ReadOnly { .. } => "read-only file system",
            Self::InProc => "cannot be mounted because it is inside /proc",
            Self::HidesDevices => "open /dev/null: no such file or directory",
            Self::AtRoot => "mountpoint is on the top of rootfs",
        })
    }
}

impl fmt::Display for StartFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(missing) => missing.fmt(f),
            Self::SysctlValue { name, value, .. } => {
                write!(f, "failed to write sysctl {name} = {value:?}: invalid argument")
            }
            Self::NoStrictGroups => f.write_str("SupplementalGroupsPolicy=Strict is not supported in this node"),
            Self::NoUserNamespaces => {
                f.write_str("can't set `spec.hostUsers: false`, runtime does not support user namespaces")
            }
            Self::GroupWithoutUser(group) => write!(f, "user group \"{group}\" is specified without user"),
            Self::UnmappedId { id, .. } => write!(f, "container ID {id} cannot be mapped to a host ID"),
            Self::LongHostName(name) => write!(f, "FQDN {name} is too long (64 characters is the max)"),
            Self::ImageName(name) => write!(f, "couldn't parse image name {name:?}: repository name must be lowercase"),
            Self::Unpassable { fault: Unpassable::TooLong, .. } => f.write_str("argument list too long"),
            Self::Unpassable { fault: Unpassable::NotText, .. } => {
                f.write_str("grpc: error while marshaling: string field contains invalid UTF-8")
            }
            Self::Unpassable { .. } => f.write_str("an argument or environment variable contains nul byte"),
            Self::RelativeWorkingDirectory(_) => f.write_str("Cwd must be an absolute path"),
            Self::UnknownCapability { list, name } => {
                let name = name.to_uppercase();
                write!(f, "unknown capability \"CAP_{}\" to {list}", name.strip_prefix("CAP_").unwrap_or(&name))
            }
            Self::SelinuxLabel { .. } => f.write_str("write /proc/self/attr/keycreate: invalid argument"),
            Self::LittleMemory { .. } => f.write_str("container init was OOM-killed (memory limit too low?)"),
            Self::UndefinedInSubPath { name, .. } => write!(f, "missing value for {name}"),
            Self::SubPathBelowFile { name, .. } => write!(f, "failed to prepare subPath for volumeMount {name:?}"),
            Self::Mount { purpose: MountPurpose::WorkingDirectory, path, fault } => {
                write!(f, "error during container init: mkdir {path}: {fault}")
            }
            Self::Mount { path, fault, .. } => write!(f, "error mounting to rootfs at {path:?}: {fault}"),
            Self::Sysctl { name, is_of_host: false, .. } => write!(f, "forbidden sysctl: {name:?} not allowlisted"),
            Self::Sysctl { name, .. } => {
                let namespace = if name.starts_with("net") { "net" } else { "ipc" };
                write!(f, "forbidden sysctl: {name:?} not allowed with host {namespace} enabled")
            }
            Self::RootByNumber => f.write_str("container's runAsUser breaks non-root policy"),
            Self::RootImage => f.write_str("container has runAsNonRoot and image will run as root"),
            Self::NamedUser(name) => write!(
                f,
                "container has runAsNonRoot and image has non-numeric user ({name}), cannot verify user is non-root"
            ),
            Self::NoSuchUser(name) => write!(f, "unable to find user {name}: no matching entries in passwd file"),
            Self::Architecture { .. } => f.write_str("exec format error"),
            Self::NoCommand => f.write_str("no command specified"),
            Self::NotFound(word) if !word.contains('/') => {
                write!(f, "exec: {word:?}: executable file not found in $PATH")
            }
            Self::NotFound(program) | Self::Hidden { program, .. } => {
                write!(f, "exec: {program:?}: stat {program}: no such file or directory")
            }
            Self::Denied { program, .. } | Self::InData { program, .. } => {
                write!(f, "exec: {program:?}: permission denied")
            }
            Self::NoProgram(program) | Self::OtherProcessor { program, .. } => {
                write!(f, "exec {program}: exec format error")
            }
            Self::NoInterpreter { program, .. } => write!(f, "exec {program}: no such file or directory"),
            Self::NotFoundByEnv { word, .. } => write!(f, "env: '{}': No such file or directory", word.escape_debug()),
            Self::LostCapabilities { program, .. } => write!(f, "exec {program}: operation not permitted"),
        }
    }
}

/// Something that keeps a container from its work.
#[derive(Clone, Debug, PartialEq)]
pub enum StartProblem {
    Stop(StartFailure),
    /// The interpreter starts, and may not open its script.
    UnreadableScript {
        script: Text,
        by: Text,
    },
    /// The first program starts, and cannot run the one that its arguments name.
    WrappedProgram {
        program: Text,
        lost: CapabilitySet,
    },
    Folder(Folder),
    /// `mount` and `volume` are positions in the container's and the pod's lists.
    UnreadableKey {
        path: Text,
        mode: u16,
        mount: usize,
        volume: usize,
    },
    /// A mount, or else the working directory, lies in the folder `by`, which the process may not enter.
    ClosedFolder {
        path: Text,
        by: Text,
        mount: Option<usize>,
    },
    /// The folders that an image for root has made for its program, and that another user cannot write to.
    StateOfRoot(Vec<Text>),
    /// `index` is a position in `ports`.
    Port {
        index: usize,
        number: i32,
    },
}

impl StartProblem {
    /// Whether both are about the same thing, whatever the cause.
    pub fn is_like(&self, other: &Self) -> bool {
        if let (Self::Folder(one), Self::Folder(other)) = (self, other) {
            one.path == other.path
        } else {
            self == other
        }
    }
}

/// It follows the name of the container, with `would` or `will` between them.
impl fmt::Display for StartProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stop(stop) => write!(f, "not start: {stop}"),
            Self::UnreadableScript { script, .. } => write!(f, "exit at once: cannot open {script}: Permission denied"),
            Self::WrappedProgram { program, .. } => write!(f, "fail to run `{program}`: operation not permitted"),
            Self::Folder(folder) => write!(f, "be unable to write to `{}`", folder.path),
            Self::UnreadableKey { path, .. } => write!(f, "be unable to read `{path}`"),
            Self::ClosedFolder { path, mount: Some(_), .. } => write!(f, "be unable to reach its volume at `{path}`"),
            Self::ClosedFolder { path, .. } => write!(f, "be unable to use its working directory `{path}`"),
            Self::StateOfRoot(folders) => write!(f, "be unable to write to {}", ticked(folders)),
            Self::Port { number, .. } => write!(f, "be unable to listen on port {number}"),
        }
    }
}
