//! The documents of the OCI image specification, which Docker's equal in the fields that are read.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use clearance_model::{Text, image::Image};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    bytes::{self, Digest},
    limits::{INDEXES, invalid},
};

/// Where documents and layers come from. Callers check the digests.
pub trait Store: Sync {
    fn manifest(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>> {
        self.blob(digest)
    }

    fn configuration(&self, digest: &Digest) -> io::Result<Configuration> {
        parse(digest, digest.check(self.blob(digest)?))
    }

    fn blob(&self, digest: &Digest) -> io::Result<Box<dyn Read + '_>>;

    /// Whether it holds the manifest. An archive often has one platform of an index.
    fn has(&self, _: &Digest) -> bool {
        true
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Descriptor {
    pub digest: Digest,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    platform: Option<Platform>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
}

/// An index, or the manifest of one image.
#[derive(Debug, Deserialize)]
pub struct Manifest {
    pub manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

/// An image's configuration. Builders write `null` for what is not set.
#[derive(Debug, Serialize, Deserialize)]
pub struct Configuration {
    architecture: Option<Text>,
    os: Option<Text>,
    config: Option<Process>,
    pub rootfs: RootFs,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Process {
    user: Option<Text>,
    #[serde(deserialize_with = "only_path")]
    env: Vec<String>,
    entrypoint: Option<Vec<Text>>,
    cmd: Option<Vec<Text>>,
    working_dir: Option<Text>,
    volumes: Option<BTreeMap<Text, serde_json::Value>>,
}

/// Any other variable may be a password.
fn only_path<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let all = Option::<Vec<String>>::deserialize(deserializer)?.into_iter().flatten();
    Ok(all.filter(|variable| variable.starts_with("PATH=")).collect())
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RootFs {
    /// The digests of the layers once they are decompressed.
    pub diff_ids: Option<Vec<Digest>>,
}

impl Configuration {
    /// The image without its files.
    pub(crate) fn into_image(self, digest: &Digest) -> io::Result<Image> {
        if let Some(os) = self.os.filter(|os| !os.is_empty() && os != "linux") {
            return Err(invalid(format!("it is an image for {os}, and only those for Linux are read")));
        }
        let process = self.config.unwrap_or_default();
        let path = process.env.iter().rev().find_map(|variable| variable.strip_prefix("PATH="));
        Ok(Image {
            digest: digest.to_string().into(),
            architecture: self.architecture.unwrap_or_default(),
            path: path.unwrap_or_default().into(),
            user: process.user.unwrap_or_default(),
            entrypoint: process.entrypoint.unwrap_or_default(),
            cmd: process.cmd.unwrap_or_default(),
            working_dir: process.working_dir.unwrap_or_default(),
            volumes: process.volumes.unwrap_or_default().into_keys().collect(),
            ..Image::default()
        })
    }
}

pub fn parse<T: DeserializeOwned>(what: impl std::fmt::Display, source: impl Read) -> io::Result<T> {
    serde_json::from_slice(&bytes::document(source)?).map_err(|error| invalid(format!("{what}: {error}")))
}

/// One image of a store.
pub struct Build {
    pub digest: Digest,
    pub configuration: Configuration,
    pub layers: Vec<Digest>,
}

/// The image that `digest` names, or for an index its build for `architecture`, or failing that another.
pub fn build(store: &dyn Store, digest: &Digest, architecture: &str) -> io::Result<Build> {
    let mut digest = digest.clone();
    for _ in 0..=INDEXES {
        match parse(&digest, digest.check(store.manifest(&digest)?))? {
            Manifest { manifests: Some(all), .. } => digest = choose(store, all, architecture)?,
            Manifest { config: Some(Descriptor { digest: config, .. }), layers, .. } => {
                let configuration = store.configuration(&config)?;
                let layers = layers.into_iter().flatten().map(|layer| layer.digest).collect();
                return Ok(Build { digest, configuration, layers });
            }
            _ => return Err(invalid(format!("{digest} is no OCI or Docker schema 2 manifest"))),
        }
    }
    Err(invalid(format!("indexes are nested deeper than the limit of {INDEXES}")))
}

pub fn choose(store: &dyn Store, all: Vec<Descriptor>, architecture: &str) -> io::Result<Digest> {
    let is_usable = |one: &Descriptor| one.platform.as_ref().is_none_or(|platform| platform.os == "linux");
    let is_wanted =
        |one: &Descriptor| one.platform.as_ref().is_none_or(|platform| platform.architecture == architecture);
    let offered: Vec<_> = all.into_iter().filter(is_usable).collect();
    let wanted: Vec<_> = offered.iter().filter(|one| is_wanted(one)).collect();
    // Another build stands in only where the index has none for the architecture, not where a copy left it out.
    let candidates = if wanted.is_empty() { offered.iter().collect() } else { wanted };
    let held = candidates.into_iter().find(|one| store.has(&one.digest));
    held.map(|one| one.digest.clone()).ok_or_else(|| invalid(format!("it holds no build for linux/{architecture}")))
}
