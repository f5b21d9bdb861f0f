//! The index of an image's files, and paths through it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{EntryKind, ImageEntry, Program};
use crate::{Text, capability::CapabilitySet};

/// Linux follows no more links in one path.
const MOST_LINKS: usize = 40;

/// A line of `/etc/passwd`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PasswdEntry {
    pub name: Text,
    pub uid: i64,
    pub gid: i64,
}

/// A line of `/etc/group` that has members.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupEntry {
    pub gid: i64,
    pub members: Vec<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ImageFiles {
    pub accounts: Vec<PasswdEntry>,
    pub groups: Vec<GroupEntry>,
    /// Each topmost folder that a user other than root owns.
    pub owned: Vec<Text>,
    /// What any file permits.
    pub capabilities: CapabilitySet,
    /// Some program is set-user-ID or set-group-ID.
    pub has_set_id: bool,
    /// By their paths from the root, with no link on the way.
    pub entries: BTreeMap<Text, ImageEntry>,
    /// Paths that do not exist.
    pub absent: BTreeSet<Text>,
    /// `entries` has every file. If not, a path in neither list is unknown.
    #[serde(skip)]
    pub is_whole: bool,
}

/// The way that the kernel takes along a path.
#[derive(Debug)]
pub struct PathWalk<'f> {
    /// The folders that are searched and the links that are followed.
    pub steps: Vec<(&'f str, &'f ImageEntry)>,
    /// Where the path leads, as far as it is known.
    pub path: String,
    pub end: End<'f>,
}

#[derive(Debug)]
pub enum End<'f> {
    Found(&'f ImageEntry),
    /// This part of the path does not exist, is no folder, or is one link too many.
    Absent(String),
    Unknown,
}

impl ImageFiles {
    pub fn walk(&self, path: &str) -> PathWalk<'_> {
        static ROOT: ImageEntry = ImageEntry::IMPLIED_FOLDER;
        let folder = |at: &str| self.entries.get_key_value(at).map_or(("/", &ROOT), |(at, entry)| (&**at, entry));
        let (mut rest, mut at, mut links) = (path.rsplit('/').collect::<Vec<_>>(), String::new(), 0);
        let (mut steps, mut entry) = (Vec::new(), folder("/").1);
        let end = loop {
            let Some(name) = rest.pop() else { break End::Found(entry) };
            if name.is_empty() || name == "." {
                continue;
            }
            let parent = at.len();
            if entry.kind != EntryKind::Folder {
                rest.push(name);
                break End::Absent(at.clone());
            }
            steps.push(folder(if parent == 0 { "/" } else { &at }));
            if name == ".." {
                at.truncate(at.rfind('/').unwrap_or(0));
            } else {
                at.extend(["/", name]);
                match self.entries.get_key_value(at.as_str()) {
                    Some((key, link)) if link.kind == EntryKind::Link && links < MOST_LINKS => {
                        links += 1;
                        steps.push((key, link));
                        rest.extend(link.target.rsplit('/'));
                        at.truncate(if link.target.starts_with('/') { 0 } else { parent });
                    }
                    Some((_, found)) if found.kind != EntryKind::Link => {
                        entry = found;
                        continue;
                    }
                    None if !self.is_whole && !self.absent.contains(at.as_str()) => break End::Unknown,
                    _ => break End::Absent(at.clone()),
                }
            }
            entry = folder(if at.is_empty() { "/" } else { &at }).1;
        };
        at.extend(rest.into_iter().rev().filter(|name| !["", "."].contains(name)).flat_map(|name| ["/", name]));
        PathWalk { steps, path: if at.is_empty() { "/".into() } else { at }, end }
    }

    /// The part that answers for `programs` and `folders`, and for the folders that users own.
    pub fn reduced_to<'a>(&self, programs: &[Program], folders: impl Iterator<Item = &'a str>) -> Self {
        let mut kept = Self {
            accounts: self.accounts.clone(),
            groups: self.groups.clone(),
            owned: self.owned.clone(),
            entries: BTreeMap::new(),
            absent: BTreeSet::new(),
            is_whole: false,
            ..*self
        };
        folders.for_each(|path| _ = kept.copy(self, path));
        self.owned.iter().for_each(|path| _ = kept.copy(self, path));
        for program in programs {
            kept.copy(self, &program.working_dir);
            for path in program.state_folders().filter(|path| matches!(self.walk(path).end, End::Found(_))) {
                kept.copy(self, &path);
            }
            // An argument may be anything, and is not to be stored. It counts only if it names a program.
            let is_program = |word: &&Text| self.find(program, word).is_some();
            let words = program.words.iter().take(1).chain(program.words.iter().skip(1).filter(is_program));
            let mut paths: Vec<_> = words.flat_map(|word| program.candidates(word)).collect();
            let mut seen = BTreeSet::new();
            while let Some(path) = paths.pop() {
                let Some(entry) = kept.copy(self, &path).filter(|_| seen.insert(path)) else { continue };
                paths.extend(entry.interpreter().map(|path| program.absolute(path)));
                paths.extend(entry.program_of_env().into_iter().flat_map(|word| program.candidates(word)));
            }
        }
        kept
    }

    /// The first ELF program that `word` names, with its path.
    pub fn find(&self, program: &Program, word: &str) -> Option<(String, &ImageEntry)> {
        program.candidates(word).iter().map(|path| self.walk(path)).find_map(|walk| match walk.end {
            End::Found(entry) if entry.kind == EntryKind::Program => Some((walk.path, entry)),
            _ => None,
        })
    }

    fn copy<'f>(&mut self, whole: &'f Self, path: &str) -> Option<&'f ImageEntry> {
        let PathWalk { steps, path, end } = whole.walk(path);
        self.entries.extend(steps.into_iter().map(|(path, entry)| (path.into(), entry.clone())));
        let (path, found) = match end {
            End::Found(entry) => (path, Some(entry)),
            End::Absent(part) => (part, None),
            End::Unknown => return None,
        };
        match found.or(whole.entries.get(path.as_str())) {
            Some(entry) => _ = self.entries.insert(path.into(), entry.clone()),
            None => _ = self.absent.insert(path.into()),
        }
        found
    }
}
