//! What decides how a container of an image starts: its configuration, and an index of its files.

mod entry;
mod files;
mod reference;

use std::collections::BTreeMap;

pub use entry::{EntryKind, ImageEntry};
pub use files::{End, GroupEntry, ImageFiles, PasswdEntry, PathWalk};
pub use reference::ImageReference;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{
    Text,
    pod::{Container, Pod},
    variables::Expanded,
};

/// What runtimes search where an image sets no `PATH`.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What is taken for a pod that may run anywhere.
pub const USUAL_ARCHITECTURE: &str = "amd64";

/// The files that the kubelet and the runtime mount into every container.
pub const NETWORK_FILES: [&str; 3] = ["/etc/hostname", "/etc/resolv.conf", "/etc/hosts"];

/// The stored form of images, by their names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageFacts {
    #[serde(deserialize_with = "known_version")]
    pub version: u32,
    pub images: BTreeMap<Text, Vec<Image>>,
}

impl ImageFacts {
    pub const VERSION: u32 = 1;
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        ImageFacts::VERSION => Ok(ImageFacts::VERSION),
        other => Err(D::Error::custom(format!(
            "this release of clearance reads version {}, not {other}",
            ImageFacts::VERSION
        ))),
    }
}

/// An image for one architecture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Image {
    pub digest: Text,
    pub architecture: Text,
    /// Another architecture that was asked for, and that the image has no build for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<Text>,
    /// It came from its registry. A copy may have left out some builds.
    pub pulled: bool,
    pub user: Text,
    pub entrypoint: Vec<Text>,
    pub cmd: Vec<Text>,
    /// The variable `PATH`. No other is kept.
    pub path: Text,
    pub working_dir: Text,
    pub volumes: Vec<Text>,
    /// `None` where only the user is known, as from a Dockerfile.
    pub files: Option<ImageFiles>,
}

impl Image {
    /// Whether this is what was found for nodes of `architecture`.
    pub fn is_for(&self, architecture: &str) -> bool {
        self.stands_for.as_ref().unwrap_or(&self.architecture) == architecture
    }

    /// `ENTRYPOINT [""]`, which containerd passes over.
    pub fn has_blank_entrypoint(&self) -> bool {
        self.entrypoint == [""]
    }

    /// The name or number in `USER`. The kubelet passes on no group.
    pub fn user_word(&self) -> &str {
        self.user.split(':').next().filter(|word| !word.is_empty()).unwrap_or("0")
    }

    /// The UID of the image's own user, if it has one.
    pub fn uid(&self) -> Option<i64> {
        let word = self.user_word();
        word.parse().ok().or_else(|| match &self.files {
            Some(files) => files.accounts.iter().find(|account| account.name == word).map(|account| account.uid),
            None => (word == "root").then_some(0),
        })
    }
}

/// What a container asks of its image, with the pod's settings in place of the image's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Program {
    /// The command, and the first few arguments, of which one may be the program that it starts.
    pub words: Vec<Text>,
    pub search_path: Text,
    pub working_dir: Text,
}

impl Program {
    /// As in `tini -g -- server`.
    const WORDS: usize = 4;

    /// `command` replaces both of the image's lists, and `args` only its `Cmd`.
    pub fn new(image: &Image, command: &[Text], args: &[Text], search_path: &str, working_dir: &str) -> Self {
        let entrypoint = if image.has_blank_entrypoint() { &[] } else { &image.entrypoint[..] };
        let (head, tail) = match (command, args) {
            ([], []) => (entrypoint, &image.cmd[..]),
            ([], _) => (entrypoint, args),
            _ => (command, args),
        };
        let first = |all: [&str; 3]| all.into_iter().find(|text| !text.is_empty()).unwrap_or_default().into();
        Self {
            words: head.iter().chain(tail).take(Self::WORDS).cloned().collect(),
            search_path: first([search_path, &image.path, USUAL_PATH]),
            working_dir: first([working_dir, &image.working_dir, "/"]),
        }
    }

    /// What a container of `pod` asks of `image`.
    pub fn of(pod: &Pod, container: &Container, image: &Image) -> Self {
        let launch = pod.launches.of(&container.name);
        let search_path = launch.search_path.as_ref().and_then(Expanded::text).unwrap_or_default();
        let mut program = Self::new(image, &container.command, &container.args, search_path, &launch.working_dir);
        if let Some(word) = Self::expanded_word(pod, container, image).and_then(Expanded::text) {
            program.words[0] = word.into();
        }
        program
    }

    /// The name of the program, if it is the manifest's and the kubelet puts a variable into it.
    pub fn expanded_word<'p>(pod: &'p Pod, container: &Container, image: &Image) -> Option<&'p Expanded> {
        let takes_args = !container.args.is_empty() && (image.entrypoint.is_empty() || image.has_blank_entrypoint());
        pod.launches.of(&container.name).first_word.as_ref().filter(|_| !container.command.is_empty() || takes_args)
    }

    /// Where a server that is named like one of the words keeps what it writes, by the file system's conventions.
    pub fn state_folders(&self) -> impl Iterator<Item = String> {
        let names = self.words.iter().filter_map(|word| word.rsplit('/').next());
        let names = names.filter(|name| crate::names::is_lower_word(name, b"-_"));
        names.flat_map(|name| ["/var/cache", "/var/lib", "/var/log", "/var/run"].map(|up| format!("{up}/{name}")))
    }

    /// `path`, from the root.
    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') { path.into() } else { format!("{}/{path}", self.working_dir) }
    }

    /// The paths at which the program `word` is looked for, in order.
    pub fn candidates(&self, word: &str) -> Vec<String> {
        if word.contains('/') {
            return vec![self.absolute(word)];
        }
        self.search_path.split(':').map(|folder| format!("{}/{word}", self.absolute(folder))).collect()
    }
}

/// By the names that pods use: each architecture that was read, or why reading failed.
#[derive(Debug, Default)]
pub struct Images(pub BTreeMap<Text, Result<Vec<Image>, String>>);

impl Images {
    /// The image that a node of `architecture` runs. Where the image has no such build, it is another.
    pub fn get(&self, name: &str, architecture: Option<&str>) -> Option<&Image> {
        self.0.get(name)?.as_ref().ok()?.iter().find(|image| image.is_for(architecture.unwrap_or(USUAL_ARCHITECTURE)))
    }
}
