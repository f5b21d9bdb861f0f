//! What the kubelet's walk does to one file or directory.

/// The bits of a mode that `chmod` sets.
pub const PERMISSION_BITS: u32 = 0o7777;
const SET_GROUP_ID: u32 = 0o2000;

/// The kinds of entry that the walk tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WalkedKind {
    Directory,
    Symlink,
    /// A regular file, a socket, a pipe or a device.
    File,
}

/// The part of an entry that the walk changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupAndMode {
    pub gid: u32,
    /// Only the [`PERMISSION_BITS`].
    pub mode: u32,
}

/// A pod's `fsGroupChangePolicy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChangePolicy {
    #[default]
    Always,
    OnRootMismatch,
}

/// One application of an `fsGroup` to a tree.
#[derive(Clone, Copy, Debug)]
pub struct OwnershipWalk {
    pub fs_group: u32,
    pub policy: ChangePolicy,
    pub read_only: bool,
}

impl OwnershipWalk {
    /// An entry as the walk leaves it. `chown` clears the set-ID bits, but the `chmod` after it puts them back.
    pub fn apply(self, kind: WalkedKind, before: GroupAndMode) -> GroupAndMode {
        let access = if self.read_only { 0o440 } else { 0o660 };
        let added = match kind {
            WalkedKind::Directory => access | 0o110 | SET_GROUP_ID,
            WalkedKind::File => access,
            WalkedKind::Symlink => 0,
        };
        GroupAndMode { gid: self.fs_group, mode: before.mode | added }
    }

    /// Whether the kubelet looks at this root and goes no further.
    pub fn is_skipped(self, root: GroupAndMode) -> bool {
        self.policy == ChangePolicy::OnRootMismatch && self.apply(WalkedKind::Directory, root) == root
    }
}
