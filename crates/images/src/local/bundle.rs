//! The files of a layout, in a folder or in a tar archive.

use std::{
    cell::Cell,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Component, Path, PathBuf},
    sync::Mutex,
};

use clearance_manifest::Bounds;
use foldhash::HashMap;

use crate::{
    bytes::{Digest, LimitedReader, Packing, decompressed},
    limits::{HEADER_BYTES, STREAM_BYTES, Tally, invalid},
    oci::Store,
};

pub(crate) enum Bundle {
    Folder(PathBuf, Bounds),
    /// With the offset and the size of each member.
    Archive(Mutex<File>, HashMap<PathBuf, (u64, u64)>),
}

/// A name from inside a bundle, which cannot lead out of it.
fn inside(name: &Path) -> PathBuf {
    name.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::Normal(part) => path.push(part),
            Component::ParentDir => _ = path.pop(),
            _ => {}
        }
        path
    })
}

impl Bundle {
    /// An archive's members come in any order, so a compressed one is first copied to a temporary file.
    pub(crate) fn of_archive(path: &Path) -> io::Result<Self> {
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        Read::take(&file, 4).read_to_end(&mut start)?;
        if !matches!(Packing::of(&start), Packing::Plain) || file.rewind().is_err() {
            let (mut plain, source) = (tempfile::tempfile()?, decompressed(start.chain(&file))?);
            io::copy(&mut LimitedReader { source, left: &Cell::new(STREAM_BYTES) }, &mut plain)?;
            plain.rewind()?;
            file = plain;
        }
        let (left, mut tally) = (Cell::new(HEADER_BYTES), Tally::default());
        let (mut members, mut links) = (HashMap::default(), Vec::new());
        for member in tar::Archive::new(LimitedReader { source: &file, left: &left }).entries_with_seek()? {
            let member = member.map_err(|_| invalid("it is no tar archive, or is cut short"))?;
            let name = inside(&member.path()?);
            tally.add(name.as_os_str().len())?;
            match member.link_name()? {
                // `docker save` writes a layer once, and links to it.
                Some(target) if member.header().entry_type().is_symlink() => {
                    links.push((inside(&name.join("..").join(target)), name))
                }
                Some(target) => links.push((inside(&target), name)),
                None => _ = members.insert(name, (member.raw_file_position(), member.size())),
            }
            left.set(HEADER_BYTES);
        }
        for (target, name) in links {
            members.extend(members.get(&target).map(|place| (name, *place)));
        }
        Ok(Self::Archive(file.into(), members))
    }

    pub fn holds(&self, name: &str) -> bool {
        match self {
            Self::Folder(folder, _) => folder.join(inside(name.as_ref())).is_file(),
            Self::Archive(_, members) => members.contains_key(&inside(name.as_ref())),
        }
    }

    pub fn open(&self, name: &str) -> io::Result<Box<dyn Read + '_>> {
        let path = inside(name.as_ref());
        match self {
            _ if !self.holds(name) => Err(invalid(format!("it lacks `{name}`"))),
            Self::Folder(folder, bounds) => Ok(Box::new(File::open(bounds.resolve(&folder.join(path))?)?)),
            Self::Archive(file, members) => Ok(Box::new(Section { file, at: members[&path].0 }.take(members[&path].1))),
        }
    }
}

impl Store for Bundle {
    fn blob(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        self.open(&format!("blobs/{}", digest.to_path()))
    }

    fn has(&self, digest: &Digest) -> bool {
        self.holds(&format!("blobs/{}", digest.to_path()))
    }
}

/// A reader with a position of its own in a file that others read too.
struct Section<'f> {
    file: &'f Mutex<File>,
    at: u64,
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        file.read(buffer).inspect(|count| self.at += *count as u64)
    }
}
