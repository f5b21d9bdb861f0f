//! The folders that a program is likely to write to, and whether it can.

use clearance_cluster::Runtime;
use clearance_model::{
    Text,
    image::{End, EntryKind, Image, ImageEntry, Program},
};
use itertools::Itertools;

use super::{
    ContainerStart,
    folder::Folder,
    identity::{Credentials, EXECUTE, WRITE},
    problem::StartProblem,
    tree::{Lookup, Tree},
};

pub(super) struct Writer<'w, 'a> {
    pub start: &'w ContainerStart<'a>,
    pub image: &'w Image,
    pub program: &'w Program,
    pub tree: &'w Tree<'w>,
    pub process: Credentials<'w>,
}

impl Writer<'_, '_> {
    pub fn folders(&self) -> Vec<Folder> {
        let owned = self.image.files.iter().flat_map(|files| &files.owned);
        let volumes: foldhash::HashSet<_> = self.image.volumes.iter().map(|path| self.tree.walk(path).path).collect();
        let paths = [&self.program.working_dir].into_iter().chain(&self.image.volumes).chain(owned);
        paths.unique().map(|path| self.folder(path, volumes.contains(&self.tree.walk(path).path))).collect()
    }

    /// An image for root marks no folder as its user's. An empty one that is named after its program, where servers
    /// keep their state, is there to be written to.
    pub fn state_of_root(&self) -> Option<StartProblem> {
        let files = self.image.files.as_ref().filter(|_| self.image.uid() == Some(0) && self.process.uid != 0)?;
        let is_empty =
            |path: &String| matches!(files.walk(path).end, End::Found(entry) if entry.empty && entry.uid == 0);
        let folders =
            self.program.state_folders().unique().filter(is_empty).map(|path| self.folder(&path.into(), false));
        let closed =
            folders.filter(|folder| folder.writable == Some(false) && !folder.is_in_volume).map(|folder| folder.path);
        Some(closed.collect_vec()).filter(|all| !all.is_empty()).map(StartProblem::StateOfRoot)
    }

    fn folder(&self, path: &Text, is_volume: bool) -> Folder {
        let (walk, uid) = (self.tree.walk(path), self.process.uid);
        // CRI-O gives a `VOLUME` that the image lacks to the user.
        let owner =
            if is_volume && self.start.site.runtime == Runtime::CriO { uid.try_into().unwrap_or_default() } else { 0 };
        let made = ImageEntry { uid: owner, empty: true, ..ImageEntry::IMPLIED_FOLDER };
        let entry = match walk.end {
            Lookup::Found(entry) => Some(entry).filter(|entry| entry.kind == EntryKind::Folder),
            Lookup::Absent => Some(&made),
            Lookup::Unknown => None,
        };
        let is_read_only =
            self.start.container.security_context.read_only_root_filesystem == Some(true) && walk.mount_length == 0;
        let (is_in_volume, blocked_by) =
            (walk.mount.index.is_some(), self.process.barrier(&walk.steps).map(Text::from));
        let writable = match () {
            () if blocked_by.is_some() || is_read_only => Some(false),
            () if is_in_volume => walk.mount.writable,
            () => entry.map(|entry| self.process.may(WRITE | EXECUTE, entry)),
        };
        let is_own = entry
            .is_some_and(|entry| entry.uid != 0 && [Some(uid), self.image.uid()].contains(&Some(entry.uid.into())));
        let (is_meant, is_empty) = (!is_in_volume && (is_volume || is_own), entry.is_some_and(|entry| entry.empty));
        Folder { path: path.clone(), writable, is_meant, is_empty, is_read_only, is_in_volume, blocked_by }
    }
}
