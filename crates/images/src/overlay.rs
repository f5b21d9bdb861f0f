//! Layers, one over the other, as one index.

use std::io;

use clearance_model::{
    Text,
    image::{End, EntryKind, GroupEntry, ImageEntry, ImageFiles, PasswdEntry},
};
use foldhash::HashMap;

use crate::{
    layer::{Addition, Layer},
    limits::Tally,
};

struct Overlay {
    files: ImageFiles,
    tables: HashMap<Text, String>,
    tally: Tally,
}

/// The files of an image with these layers, from the lowest.
pub fn files(layers: Vec<Layer>) -> io::Result<ImageFiles> {
    let mut overlay = Overlay {
        files: ImageFiles { is_whole: true, ..ImageFiles::default() },
        tables: HashMap::default(),
        tally: Tally::default(),
    };
    overlay.files.entries.insert("/".into(), ImageEntry::IMPLIED_FOLDER);
    for layer in layers {
        overlay.apply(layer)?;
    }
    Ok(overlay.finish())
}

fn parent(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(parent, _)| parent).filter(|parent| !parent.is_empty())
}

impl Overlay {
    fn apply(&mut self, layer: Layer) -> io::Result<()> {
        layer.emptied.iter().for_each(|folder| self.empty(folder));
        for path in layer.removed {
            let path = self.landing(path);
            self.empty(&path);
            self.files.entries.remove(&path);
        }
        for (path, addition) in layer.added {
            let (entry, text) = match addition {
                Addition::Entry(entry) => (entry, None),
                Addition::Table(table) => (table.0, Some(table.1)),
                Addition::HardLink(target) => {
                    let target = self.landing(target);
                    let Some(entry) = self.files.entries.get(&target) else { continue };
                    (entry.clone(), self.tables.get(&target).cloned())
                }
            };
            let path = self.landing(path);
            self.tally.add(path.len() + entry.target.len() + text.as_ref().map_or(0, String::len))?;
            self.make_parents(&path)?;
            match text {
                Some(text) => self.tables.insert(path.clone(), text),
                None => self.tables.remove(&path),
            };
            if entry.kind != EntryKind::Folder && self.is_folder(&path) {
                if path == "/" {
                    continue;
                }
                self.empty(&path);
            }
            self.files.entries.insert(path, entry);
        }
        Ok(())
    }

    fn is_folder(&self, path: &str) -> bool {
        self.files.entries.get(path).is_some_and(|entry| entry.kind == EntryKind::Folder)
    }

    /// A member whose folder is a link lands where that leads.
    fn landing(&self, path: Text) -> Text {
        match parent(&path).filter(|folder| !self.is_folder(folder)) {
            Some(folder) => {
                format!("{}{}", self.files.walk(folder).path.trim_end_matches('/'), &path[folder.len()..]).into()
            }
            None => path,
        }
    }

    fn make_parents(&mut self, path: &str) -> io::Result<()> {
        for folder in std::iter::successors(parent(path), |path| parent(path)) {
            if self.is_folder(folder) {
                break;
            }
            self.tally.add(folder.len())?;
            self.files.entries.insert(folder.into(), ImageEntry::IMPLIED_FOLDER);
        }
        Ok(())
    }

    fn empty(&mut self, folder: &str) {
        let inside: Vec<_> = self.inside(folder).cloned().collect();
        inside.iter().for_each(|path| _ = self.files.entries.remove(path));
    }

    fn inside(&self, folder: &str) -> impl Iterator<Item = &Text> {
        // `0` is the character after the slash.
        let [first, end] = ["/\0", "0"].map(|ending| Text::from(format!("{}{ending}", folder.trim_end_matches('/'))));
        self.files.entries.range(first..end).map(|(path, _)| path)
    }

    /// The fields of each line of the table at `path`.
    fn rows(&self, path: &str) -> impl Iterator<Item = Vec<&str>> {
        let walk = self.files.walk(path);
        let text = self.tables.get(walk.path.as_str()).filter(|_| matches!(walk.end, End::Found(_)));
        text.into_iter().flat_map(|text| text.lines()).map(|line| line.trim().split(':').collect())
    }

    fn finish(self) -> ImageFiles {
        let account = |row: Vec<&str>| {
            Some(PasswdEntry { name: row[0].into(), uid: row.get(2)?.parse().ok()?, gid: row.get(3)?.parse().ok()? })
        };
        let group = |row: Vec<&str>| {
            let members = row.get(3).filter(|members| !members.is_empty())?.split(',').map(Text::from).collect();
            Some(GroupEntry { gid: row[2].parse().ok()?, members })
        };
        let (accounts, groups) = (
            self.rows("/etc/passwd").filter_map(account).collect(),
            self.rows("/etc/group").filter_map(group).collect(),
        );
        let entries = &self.files.entries;
        let is_owned =
            |path: &str| entries.get(path).is_some_and(|entry| entry.kind == EntryKind::Folder && entry.uid != 0);
        let is_topmost = |path: &str| !std::iter::successors(parent(path), |path| parent(path)).any(is_owned);
        let folders = || entries.iter().filter(|(_, entry)| entry.kind == EntryKind::Folder);
        let owned = folders().filter(|(path, entry)| entry.uid != 0 && *path != "/" && is_topmost(path));
        let owned = owned.map(|(path, _)| path.clone()).collect();
        let emptiness: Vec<_> = folders().map(|(path, _)| self.inside(path).next().is_none()).collect();
        let capabilities = entries.values().map(|entry| entry.capabilities).collect();
        let has_set_id = entries.values().any(ImageEntry::sets_id);

        let mut files = ImageFiles { accounts, groups, owned, capabilities, has_set_id, ..self.files };
        let folders = files.entries.values_mut().filter(|entry| entry.kind == EntryKind::Folder);
        folders.zip(emptiness).for_each(|(folder, empty)| folder.empty = empty);
        files
    }
}
