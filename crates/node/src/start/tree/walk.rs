//! File systems at their mount points, and paths through them.

use std::collections::BTreeMap;

use clearance_model::image::{EntryKind, ImageEntry};

use super::file_system::{FileSystem, Lookup};

/// Linux follows no more links in one path, and takes no longer one.
const MOST_LINKS: usize = 40;
pub(super) const PATH_BYTES: usize = 4096;

/// A part of a file system, at some path of the container.
#[derive(Clone, Debug, Default)]
pub(in crate::start) struct Mounted {
    /// In the tree's `systems`.
    pub system: usize,
    pub root: String,
    pub is_read_only: bool,
    /// In the container's `volumeMounts`.
    pub index: Option<usize>,
    /// Whether any user may write there.
    pub writable: Option<bool>,
}

/// A container's files.
#[derive(Debug)]
pub(in crate::start) struct Tree<'a> {
    pub(super) systems: Vec<FileSystem<'a>>,
    /// By their paths, with no link on the way. The empty one is always there.
    pub(super) mounts: BTreeMap<String, Mounted>,
}

/// The way that the kernel takes along a path.
#[derive(Debug)]
pub(in crate::start) struct Walk<'t> {
    /// The known folders that are searched.
    pub steps: Vec<(String, &'t ImageEntry)>,
    /// Where the path leads. The root is empty.
    pub path: String,
    pub end: Lookup<'t>,
    /// The file that stands where the path needs a folder.
    pub blocked_by: Option<String>,
    /// The mount that the path ends in, with the length of its path.
    pub mount: &'t Mounted,
    pub mount_length: usize,
    pub system: &'t FileSystem<'t>,
}

impl Walk<'_> {
    /// Where the path leads in its file system.
    pub fn inner_path(&self) -> String {
        format!("{}{}", self.mount.root, &self.path[self.mount_length..])
    }
}

impl<'a> Tree<'a> {
    pub(super) fn new(root: FileSystem<'a>) -> Self {
        Self { systems: vec![root], mounts: [(String::new(), Mounted::default())].into() }
    }

    pub(super) fn add(&mut self, system: FileSystem<'a>) -> usize {
        self.systems.push(system);
        self.systems.len() - 1
    }

    /// Hides what was mounted at `path` and below.
    pub(super) fn attach(&mut self, path: String, mounted: Mounted) {
        // `0` is the character after the slash.
        let hidden: Vec<_> =
            self.mounts.range(format!("{path}/")..format!("{path}0")).map(|(at, _)| at.clone()).collect();
        hidden.iter().for_each(|at| _ = self.mounts.remove(at));
        self.mounts.insert(path, mounted);
    }

    /// What is not known is taken for a folder, so that the mounts below it are found.
    pub fn walk(&self, path: &str) -> Walk<'_> {
        let (mut rest, mut at, mut links) = (path.rsplit('/').collect::<Vec<_>>(), String::new(), 0);
        let (mut steps, mut blocked_by, mut entered) = (Vec::new(), None, vec![(0, &self.mounts[""])]);
        let look = |at: &str, (length, mount): (usize, &Mounted)| {
            self.systems[mount.system].get(&format!("{}{}", mount.root, &at[length..]))
        };
        let mut end = look("", entered[0]);
        while let Some(name) = rest.pop() {
            let parent = at.len();
            match (name, end) {
                ("" | ".", _) => continue,
                _ if parent + name.len() >= PATH_BYTES => {
                    end = Lookup::Unknown;
                    break;
                }
                (_, Lookup::Found(folder)) if folder.kind == EntryKind::Folder => {
                    steps.push((if at.is_empty() { "/".into() } else { at.clone() }, folder));
                }
                (_, Lookup::Found(_)) => (blocked_by, end) = (Some(at.clone()), Lookup::Absent),
                _ => {}
            }
            if name == ".." {
                at.truncate(at.rfind('/').unwrap_or(0));
            } else {
                at.extend(["/", name]);
                if matches!(end, Lookup::Absent) {
                    continue;
                }
                entered.extend(self.mounts.get(&at).map(|mount| (at.len(), mount)));
            }
            entered.retain(|(length, _)| *length <= at.len());
            end = if blocked_by.is_some() { Lookup::Absent } else { look(&at, entered[entered.len() - 1]) };
            match end {
                Lookup::Found(link) if link.kind == EntryKind::Link && links < MOST_LINKS => {
                    links += 1;
                    rest.extend(link.target.rsplit('/'));
                    at.truncate(if link.target.starts_with('/') { 0 } else { parent });
                    entered.retain(|(length, _)| *length <= at.len());
                    end = look(&at, entered[entered.len() - 1]);
                }
                Lookup::Found(link) if link.kind == EntryKind::Link => {
                    (blocked_by, end) = (Some(at.clone()), Lookup::Absent)
                }
                _ => {}
            }
        }
        let (mount_length, mount) = entered[entered.len() - 1];
        Walk { steps, path: at, end, blocked_by, mount, mount_length, system: &self.systems[mount.system] }
    }
}
