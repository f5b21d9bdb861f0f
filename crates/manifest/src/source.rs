//! The inputs of a run, by name.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clearance_model::route::{Origin, SourceId};

use crate::{
    Bounds, Location, Originals,
    content::Content,
    deployed::{Origins, RenderOutcome, WrittenIn, real_path},
    text::to_text,
};

/// One input.
#[derive(Clone, Debug)]
pub struct Source {
    /// The name shown to the user.
    pub name: String,
    /// `None` where the input is no file.
    pub path: Option<PathBuf>,
    /// Found in a directory, where not every file is meant for a cluster.
    pub(crate) discovered: bool,
    pub(crate) content: Arc<Content>,
    /// Of rendered manifests.
    pub(crate) origins: Option<Arc<Origins>>,
    /// What became of the releases and applications in it.
    pub(crate) outcomes: Vec<RenderOutcome>,
    /// A list from a live cluster, whose lines nobody can look at.
    pub(crate) is_live: bool,
    /// Where the paths that it names may lead.
    pub bounds: Bounds,
}

impl Source {
    pub(crate) fn new(name: String, path: Option<PathBuf>, content: Content) -> Self {
        Self {
            name,
            path,
            discovered: false,
            content: content.into(),
            origins: None,
            outcomes: Vec::new(),
            is_live: false,
            bounds: Bounds::default(),
        }
    }

    /// Whether its objects have no lines of their own: they are rendered, or come from a live cluster.
    pub fn is_derived(&self) -> bool {
        self.origins.is_some() || self.is_live
    }

    /// Whether it is what a chart, an overlay or a release makes.
    pub fn is_rendered(&self) -> bool {
        self.origins.is_some()
    }

    /// Whether the rendered document at `line` comes from elsewhere than a chart's `templates`, such as its `crds`.
    pub(crate) fn is_untemplated(&self, line: u32) -> bool {
        let is_template =
            |own: &WrittenIn| matches!(own, WrittenIn::Template { name, .. } if name.contains("templates/"));
        self.written_at(line).is_some_and(|own| !is_template(own))
    }

    /// Where the rendered document at `line` comes from.
    pub fn written_at(&self, line: u32) -> Option<&WrittenIn> {
        Some(self.origins.as_ref()?.written_at(line))
    }
}

/// No test hook is longer, and a longer piece may have a finding on every line.
const HOOK_BYTES: u32 = 64 << 10;

/// All inputs of a run.
#[derive(Debug, Default)]
pub struct Sources {
    pub(crate) all: Vec<Source>,
    pub(crate) originals: Originals,
}

impl Sources {
    /// The input behind an origin. A built-in object has none.
    pub fn iter(&self) -> impl Iterator<Item = (SourceId, &Source)> {
        (1..).map(SourceId).map_while(|id| Some((id, self.get(id)?)))
    }

    pub fn get(&self, id: SourceId) -> Option<&Source> {
        self.all.get((id.0 as usize).checked_sub(1)?)
    }

    /// Whether the object at `origin` is created only by `helm test`.
    pub fn is_test_hook(&self, origin: Origin) -> bool {
        let Some(source) = self.get(origin.source).filter(|_| origin.length <= HOOK_BYTES) else { return false };
        let mut input = source.content.window();
        let bytes = input.read(origin.offset..origin.offset + u64::from(origin.length)).unwrap_or_default();
        memchr::memmem::find(bytes, b"helm.sh/hook").is_some()
            && crate::objects_in(&to_text(bytes)).iter().all(crate::is_test_hook)
    }

    /// The overlay or release that deploys what is at `location`, unless the file shows that.
    pub fn deployer(&self, location: &Location) -> Option<&str> {
        let source = self.get(location.source)?;
        let (anchor, file) = (source.origins.as_ref()?.provenance.anchor.as_ref()?, Path::new(self.file(location)));
        let has_alternatives = !source.origins.as_ref()?.provenance.scope.choices.is_empty();
        let is_within = anchor.file.parent().is_some_and(|folder| real_path(file).starts_with(folder));
        (has_alternatives || !is_within).then(|| source.name.trim_start_matches("./").trim_end_matches(" (rendered)"))
    }

    /// The name of the file to show for a location.
    pub fn file<'s>(&'s self, location: &'s Location) -> &'s str {
        location.template.as_deref().unwrap_or_else(|| self.name(location.source))
    }

    /// The name of the input behind an origin, or `built in`.
    pub fn name(&self, id: SourceId) -> &str {
        self.get(id).map_or("built in", |source| &source.name)
    }
}
