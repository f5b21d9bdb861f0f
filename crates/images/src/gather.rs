//! Finds each image that a cluster's pods name: among the paths, in its registry, or from its Dockerfile.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use clearance_manifest::{Bounds, Input, ReadError};
use clearance_model::image::{Image, Images};
use rayon::prelude::*;

use crate::{
    dockerfile,
    dockerfile::User,
    local::LocalImages,
    reference::Reference,
    registry::Registries,
    wanted,
    wanted::{ImageUser, Uses},
};

/// How many layers are read at once. containerd downloads three.
const THREADS: usize = 4;

/// Where images come from.
#[derive(Clone, Debug, Default)]
pub struct ImageSources {
    pub paths: Vec<PathBuf>,
    pub pull: bool,
    pub bounds: Bounds,
    /// By the name of the image, whatever its tag.
    pub dockerfiles: BTreeMap<String, PathBuf>,
}

#[derive(Debug, Default)]
pub struct Progress([AtomicUsize; 2]);

impl Progress {
    /// How many images are read, and of how many.
    pub fn counts(&self) -> [usize; 2] {
        self.0.each_ref().map(|count| count.load(Ordering::Relaxed))
    }
}

struct Gatherer {
    local_images: LocalImages,
    registries: Option<Registries>,
    /// By the full name of the repository.
    users: BTreeMap<String, User>,
}

enum Lack {
    /// No source has it.
    Absent,
    Unpulled(String),
    Unreadable(ReadError),
}

impl ImageSources {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.pull && self.dockerfiles.is_empty()
    }

    /// The images of `pods`, and the files that could not be read.
    pub fn gather(&self, pods: &[ImageUser<'_>], progress: &Progress) -> (Images, Vec<ReadError>) {
        let (mut errors, mut local_images, mut users) =
            (Vec::new(), LocalImages::new(self.bounds.clone()), BTreeMap::new());
        self.paths.iter().for_each(|path| local_images.add(path, &mut errors));
        for (name, path) in &self.dockerfiles {
            match read_dockerfile(name, path, &self.bounds) {
                Ok(entry) => users.extend([entry]),
                Err(error) => errors.push(error),
            }
        }
        let gatherer = Gatherer { local_images, registries: self.pull.then(Registries::new), users };
        let wanted = wanted::all(pods);
        progress.0[1].store(wanted.len(), Ordering::Relaxed);
        let read = |(name, architectures): (&&str, &BTreeMap<&str, Uses<'_>>)| {
            let builds = architectures.iter().map(|(architecture, uses)| gatherer.read(name, architecture, uses));
            let builds: Result<Vec<_>, _> = builds.collect();
            progress.0[0].fetch_add(1, Ordering::Relaxed);
            ((*name).into(), builds)
        };
        // The shared pool may have one thread, and waiting for a registry takes no core.
        let pool = (self.pull || gatherer.local_images.has_layers())
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(THREADS).build().ok());
        let all: Vec<_> = match pool.flatten() {
            Some(pool) => pool.install(|| wanted.par_iter().map(read).collect()),
            None => wanted.iter().map(read).collect(),
        };
        let known = all.into_iter().filter_map(|(name, builds)| match builds {
            Ok(builds) => Some((name, Ok(builds))),
            Err(Lack::Absent) => None,
            Err(Lack::Unpulled(reason)) => Some((name, Err(reason))),
            Err(Lack::Unreadable(error)) => Some((name, Err(errors.push_mut(error).message.clone()))),
        });
        (Images(known.collect()), errors)
    }
}

fn read_dockerfile(name: &str, path: &Path, bounds: &Bounds) -> Result<(String, User), ReadError> {
    let failure = |line, message| ReadError { file: path.display().to_string(), line, message };
    let name = Reference::parse(name).ok_or_else(|| failure(None, format!("`{name}` is no name of an image")))?;
    let text = bounds.resolve(path).and_then(|path| Input::Path(path).text());
    let text = text.map_err(|error| failure(None, error.to_string()))?;
    let user = dockerfile::user(&text).map_err(|(line, message)| failure(line.try_into().ok(), message))?;
    Ok((name.full_repository(), user))
}

impl Gatherer {
    fn read(&self, name: &str, architecture: &str, uses: &Uses<'_>) -> Result<Image, Lack> {
        let name = Reference::parse(name).ok_or(Lack::Absent)?;
        let user = match (self.built(&name, architecture, uses), self.users.get(&name.full_repository())) {
            (Err(Lack::Absent | Lack::Unpulled(_)), Some(User::Set(user))) => user.into(),
            (Err(Lack::Absent | Lack::Unpulled(_)), Some(User::OfBase(base))) => {
                let base =
                    Reference::parse(base).and_then(|base| self.built(&base, architecture, &Uses::default()).ok());
                base.ok_or_else(|| {
                    Lack::Unpulled("its Dockerfile has no `USER`, and its base is not among the images".into())
                })?
                .user
            }
            (Err(Lack::Absent), Some(User::Unknown)) => {
                return Err(Lack::Unpulled("the `USER` of its Dockerfile depends on the build".into()));
            }
            (built, _) => return built,
        };
        Ok(Image { user, architecture: architecture.into(), ..Image::default() })
    }

    fn built(&self, name: &Reference, architecture: &str, uses: &Uses<'_>) -> Result<Image, Lack> {
        let image = match (self.local_images.read(name, architecture, uses), &self.registries) {
            (Some(image), _) => image.map_err(Lack::Unreadable)?,
            (None, Some(registries)) => {
                let pulled =
                    registries.pull(name, architecture, uses).map_err(|error| Lack::Unpulled(error.to_string()))?;
                Image { pulled: true, ..pulled }
            }
            (None, None) => return Err(Lack::Absent),
        };
        Ok(Image { stands_for: (image.architecture != architecture).then(|| architecture.into()), ..image })
    }
}
