//! The file of image facts that a team commits.

use std::path::Path;

use clearance_manifest::{ReadError, read_settings_file};
use clearance_model::image::{ImageFacts, Images};

pub fn read(path: &Path) -> Result<ImageFacts, ReadError> {
    read_settings_file(path)
}

pub fn is_facts_file(path: &Path) -> bool {
    read(path).is_ok()
}

/// The images whose files are known. A Dockerfile is read anew on each run.
pub fn to_facts(images: &Images) -> ImageFacts {
    let whole = images.0.iter().filter_map(|(name, builds)| {
        let builds = builds.as_ref().ok().filter(|builds| builds.iter().all(|image| image.files.is_some()))?;
        Some((name.clone(), builds.clone()))
    });
    ImageFacts { version: ImageFacts::VERSION, images: whole.collect() }
}
