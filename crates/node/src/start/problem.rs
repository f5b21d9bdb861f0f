//! What can go wrong with a container, in the words that its user would see.

use std::fmt;

use clearance_model::{Text, capability::CapabilitySet};

use super::folder::Folder;

/// Why a container does not start.
#[derive(Clone, Debug, PartialEq)]
pub enum StartFailure {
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
    /// It is a key of a ConfigMap or a Secret, with no execute bit.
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

impl fmt::Display for StartFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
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
            Self::NoProgram(program) => write!(f, "exec {program}: exec format error"),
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
            Self::Port { number, .. } => write!(f, "be unable to listen on port {number}"),
        }
    }
}
