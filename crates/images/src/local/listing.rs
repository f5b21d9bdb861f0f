//! The images in an OCI layout or a `docker save` archive, with their names.

use std::io::{self, Read};

use clearance_model::image::Image;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;

use super::bundle::Bundle;
use crate::{
    bytes::{self, Digest, decompressed},
    cache::Cache,
    image,
    limits::invalid,
    oci::{self, Build, Configuration, Descriptor, Manifest},
    reference::Reference,
    wanted::Uses,
};

const INDEX: &str = "index.json";
const DOCKER_LIST: &str = "manifest.json";

/// Docker and containerd put only the tag into the second.
const NAME_ANNOTATIONS: [&str; 2] = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

#[derive(Clone)]
pub enum Listed {
    /// One manifest or index, or a manifest for each platform.
    Oci(Vec<Descriptor>),
    Docker(DockerImage),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct DockerImage {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

pub(crate) fn is_bundle(bundle: &Bundle) -> bool {
    bundle.holds(INDEX) || bundle.holds(DOCKER_LIST)
}

/// Each image with a [`Reference::key`] that names it. Where `name` is given, the bundle must hold one image.
pub fn list(bundle: &Bundle, name: Option<&Reference>) -> io::Result<Vec<(String, Listed)>> {
    if !is_bundle(bundle) {
        return Err(invalid(format!("it has neither `{INDEX}` nor `{DOCKER_LIST}`, so it is no image")));
    }
    let key = |name: &String| Reference::parse(name).map(|name| name.key());
    let (mut named, mut whole) = (Vec::new(), Vec::new());
    if bundle.holds(DOCKER_LIST) {
        for image in oci::parse::<Vec<DockerImage>>(DOCKER_LIST, bundle.open(DOCKER_LIST)?)? {
            named.extend(
                image.repo_tags.iter().flatten().filter_map(key).map(|key| (key, Listed::Docker(image.clone()))),
            );
            whole.push(Listed::Docker(image));
        }
    }
    if bundle.holds(INDEX) {
        let all = oci::parse::<Manifest>(INDEX, bundle.open(INDEX)?)?.manifests.unwrap_or_default();
        let name_of = |one: &Descriptor| {
            NAME_ANNOTATIONS.iter().find_map(|annotation| one.annotations.get(*annotation)).and_then(key)
        };
        named.extend(all.iter().map(|one| (one.digest.to_string(), Listed::Oci(vec![one.clone()]))));
        let groups = all.into_iter().into_group_map_by(name_of);
        whole = groups.values().cloned().map(Listed::Oci).collect();
        named.extend(groups.into_iter().filter_map(|(key, group)| Some((key?, Listed::Oci(group)))));
    }
    match (name, whole.len()) {
        (None, _) => Ok(named),
        (Some(name), 1) => Ok(whole.into_iter().map(|image| (name.key(), image)).collect()),
        (Some(_), count) => Err(invalid(format!("it holds {count} images, and cannot take one name"))),
    }
}

impl Listed {
    pub fn read(&self, bundle: &Bundle, architecture: &str, uses: &Uses<'_>) -> io::Result<Image> {
        let no_cache = Cache::default();
        let saved = match self {
            Self::Oci(all) => {
                return image::of_store(
                    bundle,
                    &oci::choose(bundle, all.clone(), architecture)?,
                    architecture,
                    uses,
                    &no_cache,
                );
            }
            Self::Docker(saved) => saved,
        };
        let bytes = bytes::document(bundle.open(&saved.config)?)?;
        // The file is named after its digest.
        let stem = saved.config.trim_end_matches(".json").rsplit(['/', ':']).next().unwrap_or_default();
        let digest = Digest::try_from(format!("sha256:{stem}")).unwrap_or_else(|_| Digest::of(&bytes));
        let configuration: Configuration = oci::parse(&saved.config, digest.check(&bytes[..]))?;
        let layers = configuration.rootfs.diff_ids.clone().unwrap_or_default();
        if layers.len() != saved.layers.len() {
            return Err(invalid(format!("`{DOCKER_LIST}` and the configuration count different layers")));
        }
        let files: HashMap<_, _> = layers.iter().cloned().zip(&saved.layers).collect();
        let open =
            |layer: &Digest| Ok(Box::new(layer.check(decompressed(bundle.open(files[layer])?)?)) as Box<dyn Read>);
        image::read(Build { digest, configuration, layers }, uses, &no_cache, open)
    }
}
