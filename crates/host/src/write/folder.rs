//! Files that belong together.

use std::{fs, io, path::Path};

use super::{PendingFile, Replacing, refuse};

/// Writes all of `files`, by name and text, or none. No file with other content is replaced, and the folder may hold
/// none whose name `is_of_kind` and that is not among them: the two sets would pass for one.
pub fn write_folder(folder: &Path, files: &[(&str, &str)], is_of_kind: impl Fn(&str) -> bool) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)? {
        let (entry, cure) = (entry?, "remove it, or name another folder");
        let name = entry.file_name().to_string_lossy().into_owned();
        match files.iter().find(|(own, _)| *own == name) {
            None if is_of_kind(&name) => return refuse(&format!("it holds {name} from another run: {cure}")),
            Some((_, text)) if fs::read(entry.path()).is_ok_and(|old| !old.is_empty() && old != text.as_bytes()) => {
                return refuse(&format!("{name} exists already: {cure}"));
            }
            _ => {}
        }
    }
    let draft = |(name, text): &(&str, &str)| {
        let path = folder.join(name);
        let replacing = if path.exists() { Replacing::Content(b"") } else { Replacing::Nothing };
        PendingFile::of_bytes(&path, replacing, text.as_bytes()).or_else(|error| refuse(&format!("{name}: {error}")))
    };
    PendingFile::commit_all(files.iter().map(draft).collect::<io::Result<_>>()?)
}
