//! What a walk changes, and who notices.

use std::collections::{BTreeMap, BTreeSet};

use clearance_node::ownership::entry::{GroupAndMode, OwnershipWalk, WalkedKind};

use super::{FileTree, TreeEntry};

const READ: u32 = 0o4;
const WRITE: u32 = 0o2;

/// An entry that the walk changes.
#[derive(Clone, Copy, Debug)]
pub struct ChangedEntry<'t> {
    pub entry: TreeEntry<'t>,
    pub from: GroupAndMode,
    pub to: GroupAndMode,
}

/// Each change that `walk` would make.
pub fn changes(tree: &FileTree, walk: OwnershipWalk) -> impl Iterator<Item = ChangedEntry<'_>> {
    let walks = !walk.is_skipped(tree.root_status.group_and_mode());
    tree.entries().take_while(move |_| walks).filter_map(move |entry| {
        let from = entry.status.group_and_mode();
        let to = walk.apply(entry.status.kind(), from);
        (from != to).then_some(ChangedEntry { entry, from, to })
    })
}

/// A file that a program accepts today, and refuses after the walk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefusedFile {
    pub path: String,
    pub reason: &'static str,
}

/// The sum of a walk's changes.
#[derive(Clone, Debug, Default)]
pub struct Impact {
    /// The entries that the kubelet must visit before the pod starts.
    pub visited: usize,
    pub changed: usize,
    /// Entries that the new group can read only after the walk.
    pub gain_read: usize,
    /// Entries that it can write only after the walk.
    pub gain_write: usize,
    /// For each old group, the entries on which it loses some access.
    pub losses: BTreeMap<u32, usize>,
    pub refusals: Vec<RefusedFile>,
}

impl Impact {
    /// Sums up what `walk` would do.
    pub fn of(tree: &FileTree, walk: OwnershipWalk) -> Self {
        let is_skipped = walk.is_skipped(tree.root_status.group_and_mode());
        let mut impact = Self { visited: if is_skipped { 1 } else { tree.size() }, ..Self::default() };
        let databases = postgres_directories(tree);
        for ChangedEntry { entry, from, to } in changes(tree, walk) {
            impact.changed += 1;
            if entry.status.kind() == WalkedKind::Symlink {
                continue;
            }
            let gained = access(to, to.gid) & !access(from, to.gid);
            impact.gain_read += usize::from(gained & READ != 0);
            impact.gain_write += usize::from(gained & WRITE != 0);
            if access(from, from.gid) & !access(to, from.gid) != 0 {
                *impact.losses.entry(from.gid).or_default() += 1;
            }
            if let Some((forbidden, reason)) = forbidden_bits(entry, &databases)
                && from.mode & forbidden == 0
                && to.mode & forbidden != 0
            {
                impact.refusals.push(RefusedFile { path: entry.path(), reason });
            }
        }
        impact
    }
}

/// The permission bits that apply to a member of `group` who does not own the entry.
fn access(entry: GroupAndMode, group: u32) -> u32 {
    (if entry.gid == group { entry.mode >> 3 } else { entry.mode }) & 0o7
}

/// The folders that hold a database cluster. Each database under `base` has a `PG_VERSION` too.
fn postgres_directories(tree: &FileTree) -> BTreeSet<&[u8]> {
    let is_marker = |entry: &TreeEntry<'_>| {
        entry.name == b"PG_VERSION" && !entry.folder.split(|b| *b == b'/').rev().skip(2).take(1).eq([b"base"])
    };
    tree.entries().filter(is_marker).map(|entry| entry.folder).collect()
}

/// The mode bits that some program forbids on this entry.
fn forbidden_bits(entry: TreeEntry<'_>, databases: &BTreeSet<&[u8]>) -> Option<(u32, &'static str)> {
    let name = entry.name;
    if entry.status.kind() == WalkedKind::Directory {
        let is_database =
            || databases.contains(&*if name == b"." { Vec::new() } else { [entry.folder, name, b"/"].concat() });
        return match name {
            b".ssh" => Some((0o022, "sshd ignores the keys in a folder that the group can write")),
            b".gnupg" => Some((0o077, "GnuPG reports a home folder that the group can use as unsafe")),
            _ if is_database() => Some((0o027, "PostgreSQL refuses a data directory that the group can write")),
            _ => None,
        };
    }
    let is_ssh_key = [&b"id_rsa"[..], b"id_dsa", b"id_ecdsa", b"id_ed25519"].iter().any(|kind| name.starts_with(kind))
        || (name.starts_with(b"ssh_host_") && name.ends_with(b"_key"));
    match name {
        b"authorized_keys" | b"authorized_keys2" => Some((0o022, "sshd ignores this file if the group can write it")),
        b"config" if entry.folder.ends_with(b".ssh/") => {
            Some((0o022, "ssh refuses a configuration that the group can write"))
        }
        b".pgpass" | b".netrc" => Some((0o077, "clients refuse a password file that the group can read")),
        _ if is_ssh_key && !name.ends_with(b".pub") => {
            Some((0o077, "OpenSSH refuses a private key that the group can read"))
        }
        _ if name.ends_with(b".key") => {
            Some((0o077, "PostgreSQL and others refuse a private key that the group can use"))
        }
        _ => None,
    }
}
