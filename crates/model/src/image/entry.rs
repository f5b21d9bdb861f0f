//! One name in an image.

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{Text, capability::CapabilitySet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    #[default]
    Folder,
    Link,
    /// An ELF file that someone may execute.
    Program,
    /// The same with `#!`.
    Script,
    File,
    /// A device or a pipe.
    Special,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageEntry {
    pub kind: EntryKind,
    #[serde(serialize_with = "to_octal", deserialize_with = "from_octal")]
    pub mode: u16,
    #[serde(skip_serializing_if = "is_default")]
    pub uid: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub gid: u32,
    /// Where a link leads, a program's loader, or the line after a script's `#!` up to its second word.
    #[serde(skip_serializing_if = "is_default")]
    pub target: Text,
    /// A folder has nothing in it.
    #[serde(skip_serializing_if = "is_default")]
    pub empty: bool,
    /// What the file permits, and whether that is effective from the start.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities: CapabilitySet,
    #[serde(skip_serializing_if = "is_default")]
    pub effective: bool,
    /// The ELF number of a program's processor. Once an image is read, it is kept only if that is not the image's.
    #[serde(skip_serializing_if = "is_default")]
    pub machine: u16,
}

/// ELF's numbers for processors, each with the architectures of the nodes that run it, its own first.
const MACHINES: [(u16, &[&str]); 7] = [
    (3, &["386", "amd64"]),
    (21, &["ppc64le", "ppc64"]),
    (22, &["s390x"]),
    (40, &["arm", "arm64"]),
    (62, &["amd64"]),
    (183, &["arm64"]),
    (243, &["riscv64"]),
];

/// Linux reads no more of a `#!` line.
const SCRIPT_LINE_BYTES: usize = 256;

impl ImageEntry {
    /// A folder that no layer describes, as runtimes make it.
    pub const IMPLIED_FOLDER: Self = Self {
        kind: EntryKind::Folder,
        mode: 0o755,
        uid: 0,
        gid: 0,
        target: Text::const_new(""),
        empty: false,
        capabilities: CapabilitySet::NONE,
        effective: false,
        machine: 0,
    };

    /// The [`Self::target`] of a script that has these first bytes. `None` if they are no script's.
    pub fn script_line(start: &[u8]) -> Option<Text> {
        let rest = start[..start.len().min(SCRIPT_LINE_BYTES)].strip_prefix(b"#!")?;
        let line = String::from_utf8_lossy(rest.split(|byte| *byte == b'\n').next().unwrap_or(rest));
        // A carriage return is part of the word before it.
        Some(line.split([' ', '\t']).filter(|word| !word.is_empty()).take(2).join(" ").into())
    }

    /// The architecture that a program is built for, if nodes of `architecture` cannot run it.
    pub fn other_architecture(&self, architecture: &str) -> Option<&'static str> {
        let (_, runners) = MACHINES.iter().find(|(number, _)| *number == self.machine)?;
        (!runners.contains(&architecture) && !architecture.is_empty()).then_some(runners[0])
    }

    /// The file that the kernel opens to run this one.
    pub fn interpreter(&self) -> Option<&str> {
        let has_one = matches!(self.kind, EntryKind::Program | EntryKind::Script);
        self.target.split(' ').next().filter(|path| has_one && !path.is_empty())
    }

    /// The program that a script has `env` look for.
    pub fn program_of_env(&self) -> Option<&str> {
        let (interpreter, word) = self.target.split_once(' ').filter(|_| self.kind == EntryKind::Script)?;
        (interpreter.ends_with("/env") && !word.starts_with('-') && !word.contains('=')).then_some(word)
    }

    /// What a container must have in its bounding set for the kernel to run the file.
    pub fn required_capabilities(&self) -> CapabilitySet {
        if self.effective { self.capabilities } else { CapabilitySet::NONE }
    }

    pub fn sets_user(&self) -> bool {
        self.kind == EntryKind::Program && self.mode & 0o4000 != 0
    }

    pub fn sets_id(&self) -> bool {
        self.kind == EntryKind::Program && self.mode & 0o6000 != 0
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn to_octal<S: Serializer>(mode: &u16, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{mode:o}"))
}

fn from_octal<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    u16::from_str_radix(&Text::deserialize(deserializer)?, 8)
        .map_err(|_| D::Error::custom("a mode is octal, as \"755\""))
}
