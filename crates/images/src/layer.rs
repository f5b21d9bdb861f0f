//! One layer, as the list of what it removes and adds.

use std::{
    cell::{Cell, RefCell},
    io::{self, Read},
    sync::Mutex,
};

use clearance_model::{
    Text,
    capability::CapabilitySet,
    image::{EntryKind, ImageEntry},
};
use serde::{Deserialize, Serialize};
use tar::EntryType;

use crate::{
    bytes::LimitedReader,
    limits::{HEADER_BYTES, PATH_BYTES, STREAM_BYTES, TABLE_BYTES, Tally, invalid},
    program,
    program::START_BYTES,
};

const WHITEOUT: &str = ".wh.";
/// Enough for the first line of a table of users.
const ROW_BYTES: u64 = 256;
const OPAQUE: &str = ".wh..wh..opq";
const CAPABILITY_RECORD: &[u8] = b" SCHILY.xattr.security.capability=";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layer {
    /// Paths of the layers below that go.
    pub removed: Vec<Text>,
    /// Folders of the layers below that stay, without their contents.
    pub emptied: Vec<Text>,
    pub added: Vec<(Text, Addition)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Addition {
    Entry(ImageEntry),
    /// A file that may be the table of users or groups, with its text.
    Table(Box<(ImageEntry, String)>),
    HardLink(Text),
}

impl Layer {
    /// Reads an uncompressed tar stream to its end. `tally` is shared by the layers of an image.
    pub fn read(source: impl Read, tally: &Mutex<Tally>) -> io::Result<Self> {
        let (left, mut total, mut layer) = (Cell::new(HEADER_BYTES), 0, Self::default());
        let headers = RefCell::new(Some(Vec::new()));
        let mut archive =
            tar::Archive::new(LimitedReader { source: Recorded { source, bytes: &headers }, left: &left });
        for member in archive.entries()? {
            let (mut member, mut header) = (member?, headers.take().unwrap_or_default());
            total = member.size().saturating_add(total + HEADER_BYTES - left.get());
            if total > STREAM_BYTES {
                return Err(invalid(format!("a layer is larger than the limit of {} GiB", STREAM_BYTES >> 30)));
            }
            left.set(member.size());
            let kept = layer.add(&mut member, &header)?;
            tally.lock().map_or(Ok(()), |mut tally| tally.add(kept))?;
            io::copy(&mut member, &mut io::sink())?;
            left.set(HEADER_BYTES);
            header.clear();
            headers.replace(Some(header));
        }
        headers.take();
        // A digest is checked only at the end of the stream.
        left.set(STREAM_BYTES.saturating_sub(total));
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
        Ok(layer)
    }

    /// Returns how many bytes of text are kept.
    fn add(&mut self, member: &mut tar::Entry<'_, impl Read>, raw_headers: &[u8]) -> io::Result<usize> {
        let path = clean(&member.path_bytes())?;
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let (header, link) = (member.header(), member.link_name_bytes().unwrap_or_default().into_owned());
        if name == OPAQUE {
            self.emptied.push(folder.into());
            return Ok(path.len());
        }
        if let Some(hidden) = name.strip_prefix(WHITEOUT) {
            self.removed.push(format!("{folder}/{hidden}").into());
            return Ok(path.len());
        }
        // Go's reader, which runtimes use, takes a blank number for 0.
        let id = |number: io::Result<u64>| {
            u32::try_from(number.unwrap_or(0)).map_err(|_| invalid("an owner is out of range"))
        };
        let mode = (header.mode().unwrap_or(0) & 0o7777) as u16;
        let mut entry = ImageEntry { mode, uid: id(header.uid())?, gid: id(header.gid())?, ..ImageEntry::default() };
        let (mut kept, mut text) = (path.len() + link.len(), None);
        match header.entry_type() {
            EntryType::XGlobalHeader => return Ok(0),
            EntryType::Link => {
                self.added.push((path, Addition::HardLink(clean(&link)?)));
                return Ok(kept);
            }
            EntryType::Directory => {}
            EntryType::Symlink if link.len() > PATH_BYTES => return Err(invalid("a link is longer than Linux allows")),
            EntryType::Symlink => (entry.kind, entry.target) = (EntryKind::Link, Text::from_utf8_lossy(&link)),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mut start = Vec::new();
                member
                    .by_ref()
                    .take(if mode & 0o111 == 0 { ROW_BYTES } else { START_BYTES })
                    .read_to_end(&mut start)?;
                // `/etc/passwd` may be a link to a file of any name.
                let is_named = name.ends_with("passwd") || name.ends_with("group");
                let is_table = (is_named || starts_table(&start)) && member.size() <= TABLE_BYTES;
                if is_table {
                    member.read_to_end(&mut start)?;
                }
                (entry.kind, entry.target, entry.machine) =
                    program::recognise(if mode & 0o111 == 0 { &[] } else { &start });
                (entry.capabilities, entry.effective) = capabilities(raw_headers).unwrap_or_default();
                text =
                    (is_table && entry.kind == EntryKind::File).then(|| String::from_utf8_lossy(&start).into_owned());
                kept += entry.target.len() + text.as_ref().map_or(0, String::len);
            }
            _ => entry.kind = EntryKind::Special,
        }
        let addition = match text {
            Some(text) => Addition::Table(Box::new((entry, text))),
            None => Addition::Entry(entry),
        };
        self.added.push((path, addition));
        Ok(kept)
    }
}

/// Whether a file starts with a line of `/etc/passwd` or `/etc/group`. One of `/etc/shadow` has other fields.
fn starts_table(start: &[u8]) -> bool {
    let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let fields = || line.split(|byte| *byte == b':');
    let is_number = |at| fields().nth(at).is_some_and(|id: &[u8]| !id.is_empty() && id.iter().all(u8::is_ascii_digit));
    let has_no_password = fields().nth(1).is_some_and(|password| password.len() <= 1);
    has_no_password && is_number(2) && (fields().count() == 4 || (fields().count() == 7 && is_number(3)))
}

/// Keeps what is read while `bytes` is set. `tar` splits extended headers at line feeds, and so would lose
/// a set of capabilities that has that byte.
struct Recorded<'b, R> {
    source: R,
    bytes: &'b RefCell<Option<Vec<u8>>>,
}

impl<R: Read> Read for Recorded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.bytes.borrow_mut().iter_mut().for_each(|bytes| bytes.extend_from_slice(&buffer[..count]));
        Ok(count)
    }
}

/// A member's name as a path from the root, which `..` does not leave.
fn clean(name: &[u8]) -> io::Result<Text> {
    if name.len() > PATH_BYTES {
        return Err(invalid("a name is longer than Linux allows"));
    }
    let mut path = Text::with_capacity(name.len() + 1);
    for part in String::from_utf8_lossy(name).split('/') {
        match part {
            "" | "." => {}
            ".." => path.truncate(path.rfind('/').unwrap_or(0)),
            _ => path.extend(["/", part]),
        }
    }
    Ok(if path.is_empty() { "/".into() } else { path })
}

/// The permitted set and the effective bit of a `vfs_cap_data`. One for the root of another user namespace has no effect.
fn capabilities(headers: &[u8]) -> Option<(CapabilitySet, bool)> {
    let attribute = &headers[memchr::memmem::find(headers, CAPABILITY_RECORD)? + CAPABILITY_RECORD.len()..];
    let words: Vec<_> =
        attribute.as_chunks().0.iter().take(6).map(|word| u64::from(u32::from_le_bytes(*word))).collect();
    let (head, permitted) = match (words.first()? >> 24, &words[..]) {
        (1, &[head, low, ..]) => (head, low),
        (2, &[head, low, _, high, ..]) | (3, &[head, low, _, high, _, 0]) => (head, low | high << 32),
        _ => return None,
    };
    Some((CapabilitySet::from_bits(permitted), head & 1 == 1))
}
