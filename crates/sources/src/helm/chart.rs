//! A chart's files, from a folder or a package, with its subcharts unpacked.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::{Component, Path},
};

use clearance_manifest::settings_in;
use flate2::read::GzDecoder;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{schema, version};
use crate::{
    Files, files,
    json::{mapping_in, overlay},
    scratch::Scratch,
};

/// As much as Helm unpacks.
pub(super) const CHART_BYTES: u64 = 100 << 20;
/// What a file costs on disk beside its bytes.
const FILE_BYTES: u64 = 4096;
/// A package in a package in a package…
const MOST_NESTED: usize = 16;

/// What `Chart.yaml` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
    pub version: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
    pub alias: Option<String>,
}

impl Metadata {
    /// Reads no more of the chart at `path` than that.
    pub fn at(path: &Path, disk: &Files) -> Option<Self> {
        if path.is_dir() {
            return settings_in(&disk.text(&path.join("Chart.yaml")).ok()?).ok();
        }
        Self::of_package(std::fs::File::open(disk.bounds.resolve(path).ok()?).ok()?)
    }

    pub fn of_package(package: impl Read) -> Option<Self> {
        let mut archive = tar::Archive::new(GzDecoder::new(package).take(CHART_BYTES));
        let entry = archive
            .entries()
            .ok()?
            .map_while(Result::ok)
            .find(|entry| inner_name(entry).as_deref() == Some("Chart.yaml"))?;
        settings_in(&io::read_to_string(entry).ok()?).ok()
    }

    pub fn is_library(&self) -> bool {
        self.kind == "library"
    }
}

#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub metadata: Metadata,
    /// By their paths in the chart, without those of subcharts.
    pub files: BTreeMap<String, Vec<u8>>,
    pub(crate) subcharts: Vec<Chart>,
}

/// An entry's path without the package's one folder. `None` for what is no file, or would leave that folder.
fn inner_name(entry: &tar::Entry<'_, impl Read>) -> Option<String> {
    let path = entry.path().ok().filter(|_| entry.header().entry_type().is_file())?;
    let parts = path.components().filter(|part| *part != Component::CurDir).skip(1);
    let parts: Option<Vec<_>> =
        parts.map(|part| if let Component::Normal(name) = part { name.to_str() } else { None }).collect();
    Some(parts?.join("/")).filter(|name| !name.is_empty())
}

fn unpack(package: &[u8], room: &mut u64) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let (mut archive, mut files) = (tar::Archive::new(GzDecoder::new(package)), BTreeMap::new());
    for entry in archive.entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        *room = room.checked_sub(entry.size().saturating_add(FILE_BYTES)).ok_or_else(too_large)?;
        entry.read_to_end(&mut bytes)?;
        files.extend(inner_name(&entry).map(|name| (name, bytes)));
    }
    Ok(files)
}

fn too_large() -> io::Error {
    io::Error::other(format!("the chart is larger than the limit of {} MiB", CHART_BYTES >> 20))
}

/// The rest is in its files.
impl std::hash::Hash for Chart {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (&self.files, &self.subcharts).hash(hasher);
    }
}

impl Chart {
    /// `room` is how many bytes it may have, and is left with the rest.
    pub fn read(path: &Path, disk: &Files, room: &mut u64) -> io::Result<Self> {
        if !path.is_dir() {
            return Self::of_package(&disk.bytes(path)?, room);
        }
        let revised = disk.revised.keys().filter(|file| file.starts_with(path)).cloned();
        let mut own = BTreeMap::new();
        for file in disk.under(path, ".helmignore", |_| true)?.into_iter().chain(revised) {
            let bytes = disk.bytes(&file)?;
            *room = room.checked_sub(bytes.len() as u64 + FILE_BYTES).ok_or_else(too_large)?;
            own.insert(files::relative(&file, path), bytes);
        }
        Self::of_files(own, room, 0)
    }

    pub fn of_package(package: &[u8], room: &mut u64) -> io::Result<Self> {
        Self::of_files(unpack(package, room)?, room, 0)
    }

    /// Counts a chart that is read already.
    pub fn take_room(&self, room: &mut u64) -> io::Result<()> {
        let size = self.files.values().map(|bytes| bytes.len() as u64 + FILE_BYTES).sum();
        *room = room.checked_sub(size).ok_or_else(too_large)?;
        self.subcharts.iter().try_for_each(|one| one.take_room(room))
    }

    fn of_files(all: BTreeMap<String, Vec<u8>>, room: &mut u64, depth: usize) -> io::Result<Self> {
        let (mut chart, mut nested) = (Self::default(), BTreeMap::<_, BTreeMap<_, _>>::new());
        for (name, bytes) in all {
            match name.strip_prefix("charts/").map(|inner| (inner, inner.split_once('/'))) {
                // Helm passes over these.
                Some((inner, _)) if inner.starts_with(['_', '.']) => {}
                Some((_, Some((folder, rest)))) => {
                    drop(nested.entry(folder.to_owned()).or_default().insert(rest.into(), bytes))
                }
                Some((package, None)) if package.ends_with(".tgz") => drop(nested.insert(name, unpack(&bytes, room)?)),
                _ => drop(chart.files.insert(name, bytes)),
            }
        }
        let read = |name| {
            settings_in::<Metadata>(&chart.text(name))
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, format!("{name}: {error}")))
        };
        let (mut metadata, older) = (read("Chart.yaml")?, read("requirements.yaml").unwrap_or_default());
        metadata.dependencies.extend(older.dependencies);
        chart.metadata = metadata;
        for files in nested.into_values().filter(|files| files.contains_key("Chart.yaml") && depth < MOST_NESTED) {
            chart.subcharts.push(Self::of_files(files, room, depth + 1)?);
        }
        Ok(chart)
    }

    pub fn text(&self, name: &str) -> String {
        self.files.get(name).map(|bytes| String::from_utf8_lossy(bytes).into()).unwrap_or_default()
    }

    /// Writes the copy that Helm reads. `.helmignore` has had its say.
    pub(crate) fn write_to(&self, scratch: &Scratch, folder: &Path) -> io::Result<()> {
        for (name, bytes) in self.files.iter().filter(|(name, _)| *name != ".helmignore") {
            // Helm drops a byte order mark, and takes an empty schema for none.
            let schema = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            if name.eq_ignore_ascii_case("values.schema.json") && !schema.is_empty() {
                let invalid = |error| io::Error::new(io::ErrorKind::InvalidData, format!("{name}: {error}"));
                scratch.write(folder.join(name), &schema::self_contained(schema).map_err(invalid)?)?;
            } else {
                scratch.write(folder.join(name), bytes)?;
            }
        }
        let mut numbered = self.subcharts.iter().enumerate();
        numbered.try_for_each(|(number, one)| one.write_to(scratch, &folder.join(format!("charts/{number}"))))
    }

    /// The subchart whose values stand under `key`.
    pub fn subchart(&self, key: &str) -> Option<&Self> {
        let aliased = self.metadata.dependencies.iter().find(|one| one.alias.as_deref() == Some(key));
        let wanted = aliased.or(self.metadata.dependencies.iter().find(|one| one.name == key && one.alias.is_none()));
        let mut namesakes =
            self.subcharts.iter().filter(|one| one.metadata.name == wanted.map_or(key, |one| &one.name));
        let fits =
            |one: &&Self| wanted.is_some_and(|wanted| version::satisfies(&one.metadata.version, &wanted.version));
        namesakes.clone().find(fits).or(namesakes.next())
    }

    /// This chart and each below it, with the keys under which its values stand.
    pub fn all(&self) -> Vec<(Vec<&str>, &Self)> {
        let aliases = self.metadata.dependencies.iter().filter_map(|one| one.alias.as_deref());
        let keys = self.subcharts.iter().map(|one| one.metadata.name.as_str()).chain(aliases);
        let below = keys.unique().filter_map(|key| Some((key, self.subchart(key)?))).flat_map(|(key, subchart)| {
            subchart.all().into_iter().map(move |(keys, chart)| ([vec![key], keys].concat(), chart))
        });
        [(Vec::new(), self)].into_iter().chain(below).collect()
    }

    /// The values that it has when nobody gives any.
    pub fn defaults(&self) -> Value {
        let mut values = json!({});
        for (keys, chart) in self.all().into_iter().rev() {
            overlay(&mut values, &crate::json::nested(keys, mapping_in(&chart.text("values.yaml"))));
        }
        values
    }

    /// The names and texts of its templates, and of those of each chart below it.
    pub fn all_templates(&self) -> impl Iterator<Item = (&Self, &str, &str)> {
        self.all().into_iter().unique_by(|(_, chart)| std::ptr::from_ref(*chart)).flat_map(|(_, chart)| {
            let own = chart.files.iter().filter(|(name, _)| name.starts_with("templates/"));
            own.filter_map(move |(name, bytes)| Some((chart, name.as_str(), str::from_utf8(bytes).ok()?)))
        })
    }

    pub fn templates(&self) -> impl Iterator<Item = &[u8]> {
        self.files.iter().filter(|(name, _)| name.starts_with("templates/")).map(|(_, bytes)| bytes.as_slice())
    }
}
