//! A changed input as new text, as a diff, and on disk.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use clearance_host::write::{PendingFile, Replacing};
use clearance_manifest::{Bounds, Input, Source, objects_in, secret_lines, to_yaml};
use clearance_model::wording::is_active;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use foldhash::HashSet;
use serde_json::Value;

use super::diff::LineDiff;

use crate::output::mask::Mask;

/// One input, before and after.
#[derive(Debug)]
pub struct Revision {
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub before: String,
    /// Without the grants.
    pub edited: String,
    pub grants: Vec<Value>,
    /// Where it and the file of its grants may lie.
    pub bounds: Bounds,
}

/// A file that is written: its path, its text before unless it is new, and its text after.
struct WrittenFile {
    path: PathBuf,
    before: Option<String>,
    after: String,
}

/// `objects` as YAML documents, each after a separator.
pub(super) fn documents<'v>(objects: impl IntoIterator<Item = &'v Value>, line_end: &str) -> String {
    objects.into_iter().map(|object| format!("---\n{}", to_yaml(object)).replace('\n', line_end)).collect()
}

impl Revision {
    /// `None` if nothing changes.
    pub(super) fn new(source: &Source, edited: String, grants: Vec<Value>) -> Option<Self> {
        let before = source.text().ok().filter(|before| *before != edited || !grants.is_empty())?;
        Some(Self {
            name: source.name.clone(),
            path: source.path.clone(),
            before,
            edited,
            grants,
            bounds: source.bounds.clone(),
        })
    }

    fn is_json(&self) -> bool {
        serde_json::Deserializer::from_str(&self.edited).into_iter::<serde::de::IgnoredAny>().all(|value| value.is_ok())
    }

    /// The edited text, followed by the grants in the same syntax.
    pub fn stream(&self) -> String {
        followed_by(&self.edited, &self.grants.iter().collect::<Vec<_>>(), !self.grants.is_empty() && self.is_json())
    }

    /// A JSON file holds one value, so its grants go into a file beside it.
    fn targets(&self) -> io::Result<Vec<WrittenFile>> {
        let path = self.path.clone().unwrap_or_else(|| self.name.clone().into());
        if self.grants.is_empty() || !self.is_json() {
            let is_new = self.before.is_empty() && !path.exists();
            return Ok(vec![WrittenFile {
                path,
                before: (!is_new).then(|| self.before.clone()),
                after: self.stream(),
            }]);
        }
        self.path.iter().try_for_each(|path| self.bounds.resolve(&path.with_extension("grants.yaml")).map(drop))?;
        let all = [
            WrittenFile::of_grants(path.with_extension("grants.yaml"), &self.grants)?,
            WrittenFile { path, before: Some(self.before.clone()), after: self.edited.clone() },
        ];
        Ok(all.into_iter().filter(|target| target.before.as_ref() != Some(&target.after)).collect())
    }

    /// The change as a unified diff that `git apply` accepts in the working directory.
    pub fn diff(&self, mask: &Mask) -> io::Result<String> {
        self.targets()?.iter().map(|target| target.diff(mask)).collect()
    }

    /// Its files, complete on disk and not yet in their places. Each keeps its owner, mode and encoding.
    pub fn drafts(&self) -> io::Result<Vec<PendingFile>> {
        self.path.iter().try_for_each(|path| self.bounds.resolve(path).map(drop))?;
        let draft = |target: &WrittenFile| match target.draft() {
            Err(error) if Some(&target.path) != self.path.as_ref() => Err(about(&target.path, &error)),
            draft => draft,
        };
        self.targets()?.iter().map(draft).collect()
    }
}

fn about(path: &Path, reason: &dyn std::fmt::Display) -> io::Error {
    io::Error::other(format!("{}: {reason}", path.display()))
}

/// `text`, and `objects` from a line of their own.
pub(super) fn followed_by(text: &str, objects: &[&Value], as_json: bool) -> String {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = if objects.is_empty() || text.is_empty() || text.ends_with('\n') { "" } else { line_end };
    let added = match as_json {
        true => objects.iter().map(|object| format!("{object:#}\n")).collect(),
        false => documents(objects.iter().copied(), line_end),
    };
    format!("{text}{gap}{added}")
}

impl WrittenFile {
    /// The file at `path` with those of `grants` that it lacks.
    fn of_grants(path: PathBuf, grants: &[Value]) -> io::Result<Self> {
        let before = path.is_file().then(|| Input::Path(path.clone()).text()).transpose();
        let before = before.map_err(|error| about(&path, &error))?;
        let text = before.as_deref().unwrap_or_default();
        let mut objects = objects_in(text);
        let known: HashSet<_> = objects.iter().collect();
        let new: Vec<_> = grants.iter().filter(|object| !known.contains(object)).collect();
        let after = followed_by(text, &new, false);
        let is_blank = text.lines().all(|line| matches!(line.trim(), "" | "---") || line.trim().starts_with('#'));
        let holds_manifests = is_blank || (!objects.is_empty() && objects.iter().all(|one| one["kind"].is_string()));
        objects.extend(new.into_iter().cloned());
        if !holds_manifests || objects_in(&after) != objects {
            return Err(about(&path, &"the grants cannot be added to its content"));
        }
        Ok(Self { path, before, after })
    }

    /// The encoding that the file's byte order mark names.
    fn marked_encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_bom(&fs::read(&self.path).ok()?).map(|(encoding, _)| encoding)
    }

    /// Its text has stand-ins for such bytes, and writing that back would lose them.
    fn refuse_other_encoding(&self) -> io::Result<()> {
        let is_other = |bytes: Vec<u8>| {
            Encoding::for_bom(&bytes).is_none_or(|(own, _)| own == UTF_8) && str::from_utf8(&bytes).is_err()
        };
        let is_lossy = self.before.as_ref().is_some_and(|text| text.contains(char::REPLACEMENT_CHARACTER));
        match is_lossy && fs::read(&self.path).is_ok_and(is_other) {
            true => Err(io::Error::other("it is not UTF-8; save it as UTF-8, and run `fix` again")),
            false => Ok(()),
        }
    }

    fn diff(&self, mask: &Mask) -> io::Result<String> {
        self.refuse_other_encoding()?;
        let before = self.before.as_deref().unwrap_or_default();
        let mark = match self.marked_encoding() {
            Some(encoding) if encoding != UTF_8 => {
                return Err(io::Error::other("a diff cannot show UTF-16: use --write"));
            }
            marked => marked.map_or("", |_| "\u{feff}"),
        };
        let (old, new) = (format!("{mark}{before}"), format!("{mark}{}", self.after));
        let (lines, secrets) = (LineDiff::new(&old, &new), secret_lines(before));
        let texts: Vec<_> = old.split_inclusive('\n').collect();
        let shows = |radius, is_unwanted: &dyn Fn(usize) -> bool| lines.shown(radius).any(is_unwanted);
        let is_secret = |index: usize| {
            let line = index as u32 + 1;
            let next = secrets.get(secrets.partition_point(|secret| *secret.end() < line));
            next.is_some_and(|next| next.contains(&line)) || texts.get(index).is_some_and(|text| mask.hides(text))
        };
        // Such a line is printed with an escape, and then no longer applies.
        let reorders =
            |index: usize| texts.get(index).is_some_and(|text| text.contains(|c| c > '\u{ff}' && is_active(c)));
        let radius =
            (1..=3).filter(|radius| !shows(*radius, &is_secret)).max_by_key(|radius| !shows(*radius, &reorders));
        let radius = radius.ok_or_else(|| io::Error::other("the diff would show a line of a Secret: use --write"))?;
        let old_name = if self.before.is_some() { header("a", &self.path) } else { "/dev/null".into() };
        Ok(lines.unified(radius, &old_name, &header("b", &self.path)))
    }

    fn draft(&self) -> io::Result<PendingFile> {
        self.refuse_other_encoding()?;
        let encoding = self.marked_encoding();
        let encode = |text: &str| match encoding {
            Some(encoding) if encoding == UTF_16LE => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == UTF_16BE => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Some(_) => format!("\u{feff}{text}").into_bytes(),
            None => text.as_bytes().to_vec(),
        };
        let before = self.before.as_deref().map(encode);
        PendingFile::of_bytes(
            &self.path,
            before.as_deref().map_or(Replacing::Nothing, Replacing::Content),
            &encode(&self.after),
        )
    }
}

/// A file's name in a diff: relative, and in quotes with C's escapes where git would write it so.
fn header(side: &str, path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    // Git patches no file through a link.
    let real = path.canonicalize().ok().filter(|real| real.starts_with(&here));
    let path = real.as_deref().unwrap_or(path);
    let relative = path.strip_prefix(&here).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
    let mut name = side.as_bytes().to_vec();
    for part in relative.iter().filter(|part| *part != std::path::MAIN_SEPARATOR_STR) {
        name.push(b'/');
        name.extend(part.as_encoded_bytes());
    }
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    let escape =
        |byte: &u8| if is_plain(byte) || *byte == b' ' { char::from(*byte).into() } else { format!("\\{byte:03o}") };
    let escaped: String = name.iter().map(escape).collect();
    if name.iter().all(is_plain) { escaped } else { format!("\"{escaped}\"") }
}
