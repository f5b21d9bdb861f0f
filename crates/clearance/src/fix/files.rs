//! A changed input as new text, as a diff, and on disk.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use clearance_manifest::{Source, secret_lines, to_yaml};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_json::Value;
use similar::TextDiff;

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
}

/// A file that is written: its path, its text before unless it is new, and its text after.
struct Target {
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
        Some(Self { name: source.name.clone(), path: source.path.clone(), before, edited, grants })
    }

    fn is_json(&self) -> bool {
        serde_json::Deserializer::from_str(&self.edited).into_iter::<serde::de::IgnoredAny>().all(|value| value.is_ok())
    }

    /// The edited text, followed by the grants in the same syntax.
    pub fn stream(&self) -> String {
        let line_end = if self.edited.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = if self.grants.is_empty() || self.edited.ends_with('\n') { "" } else { line_end };
        let as_json = || self.grants.iter().map(|object| format!("{object:#}\n")).collect();
        format!("{}{gap}{}", self.edited, if self.is_json() { as_json() } else { documents(&self.grants, line_end) })
    }

    /// A JSON file holds one value, so its grants go into a file beside it.
    fn targets(&self) -> io::Result<Vec<Target>> {
        let path = self.path.clone().unwrap_or_else(|| self.name.clone().into());
        if self.grants.is_empty() || !self.is_json() {
            return Ok(vec![Target { path, before: Some(self.before.clone()), after: self.stream() }]);
        }
        let beside = path.with_extension("grants.yaml");
        let existing = beside.exists().then(|| fs::read_to_string(&beside)).transpose()?;
        let known = existing.clone().unwrap_or_default();
        let new = self.grants.iter().filter(|object| !known.contains(&to_yaml(object)));
        let grants = Target { path: beside, after: format!("{known}{}", documents(new, "\n")), before: existing };
        let all = [Target { path, before: Some(self.before.clone()), after: self.edited.clone() }, grants];
        Ok(all.into_iter().filter(|target| target.before.as_ref() != Some(&target.after)).collect())
    }

    /// The change as a unified diff that `git apply` accepts in the working directory.
    pub fn diff(&self) -> io::Result<String> {
        self.targets()?.iter().map(Target::diff).collect()
    }

    /// Replaces each file in one step, keeping its mode and encoding.
    pub fn write(&self) -> io::Result<()> {
        self.targets()?.iter().try_for_each(Target::write)
    }
}

impl Target {
    /// The encoding that the file's byte order mark names.
    fn marked_encoding(&self) -> Option<&'static Encoding> {
        Encoding::for_bom(&fs::read(&self.path).ok()?).map(|(encoding, _)| encoding)
    }

    fn diff(&self) -> io::Result<String> {
        let before = self.before.as_deref().unwrap_or_default();
        let mark = match self.marked_encoding() {
            Some(encoding) if encoding != UTF_8 => {
                return Err(io::Error::other("a diff cannot show UTF-16: use --write"));
            }
            marked => marked.map_or("", |_| "\u{feff}"),
        };
        let (old, new) = (format!("{mark}{before}"), format!("{mark}{}", self.after));
        let (lines, secrets) = (TextDiff::from_lines(&old, &new), secret_lines(before));
        let shows_secret = |radius: &usize| {
            let shown = lines.grouped_ops(*radius).into_iter().flatten().flat_map(|operation| operation.old_range());
            shown.into_iter().any(|index| secrets.iter().any(|secret| secret.contains(&(index as u32 + 1))))
        };
        let radius = (1..=3).rev().find(|radius| !shows_secret(radius));
        let radius = radius.ok_or_else(|| io::Error::other("the diff would show a line of a Secret: use --write"))?;
        let old_name = if self.before.is_some() { header("a", &self.path) } else { "/dev/null".into() };
        Ok(lines.unified_diff().context_radius(radius).header(&old_name, &header("b", &self.path)).to_string())
    }

    fn write(&self) -> io::Result<()> {
        let Some(before) = &self.before else { return fs::write(&self.path, &self.after) };
        let encode = |text: &str| match self.marked_encoding() {
            Some(encoding) if encoding == UTF_16LE => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(encoding) if encoding == UTF_16BE => {
                format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Some(_) => format!("\u{feff}{text}").into_bytes(),
            None => text.as_bytes().to_vec(),
        };
        // A link keeps pointing at the file.
        let real = self.path.canonicalize()?;
        match fs::read(&real)? {
            current if current == encode(&self.after) => return Ok(()),
            current if current != encode(before) => return Err(io::Error::other("it has changed since it was read")),
            _ => {}
        }
        let mut replacement = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(Path::new(".")))?;
        replacement.write_all(&encode(&self.after))?;
        let metadata = fs::metadata(&real)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away. For anyone else it becomes theirs, as with any editor.
            let _ = fchown(replacement.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        replacement.as_file().set_permissions(metadata.permissions())?;
        replacement.as_file().sync_all()?;
        Ok(replacement.persist(&real).map(drop)?)
    }
}

/// A file's name in a diff: relative, and in quotes with C's escapes where git would write it so.
fn header(side: &str, path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = path.strip_prefix(&here).or_else(|_| path.strip_prefix(".")).unwrap_or(path);
    let name = format!(
        "{side}/{}",
        relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").trim_start_matches('/')
    );
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    if name.bytes().all(is_plain) {
        return name;
    }
    let escaped = name
        .bytes()
        .map(|byte| if is_plain(byte) || byte == b' ' { char::from(byte).into() } else { format!("\\{byte:03o}") });
    format!("\"{}\"", escaped.collect::<String>())
}
