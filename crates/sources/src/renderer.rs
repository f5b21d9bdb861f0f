//! Renders all that an input deploys.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use clearance_manifest::deployed::{Opened, OpenedInputs};
use serde_json::Value;

use crate::{Deployment, Options, RenderContext, RenderProgress, reach, unrendered_values, walk::Walk};

#[derive(Clone)]
pub struct Renderer {
    pub context: RenderContext,
    /// Values to add to those of the units with these names.
    pub more_values: BTreeMap<String, Value>,
    pub progress: Arc<RenderProgress>,
    /// A repository's root, and that of a copy of an earlier commit. In `is_earlier`, this renders the copy.
    pub(crate) copy: Option<(PathBuf, PathBuf)>,
    pub(crate) is_earlier: bool,
    /// Each path that the user names, and its place in that copy.
    pub named: Vec<(PathBuf, PathBuf)>,
    /// It renders only what may name more to fetch.
    pub only_finds_needs: bool,
    /// Files that are not rendered, and may hold what a release refers to.
    pub(crate) facts: Arc<[Opened]>,
}

impl Renderer {
    pub fn new(context: RenderContext) -> Self {
        Self {
            context,
            more_values: BTreeMap::new(),
            progress: Arc::default(),
            copy: None,
            is_earlier: false,
            named: Vec::new(),
            only_finds_needs: false,
            facts: Arc::default(),
        }
    }

    /// One whose releases may refer to the objects in `facts`.
    #[must_use]
    pub fn beside(&self, facts: &OpenedInputs) -> Self {
        Self { facts: facts.files.as_slice().into(), ..self.clone() }
    }

    /// This one, and one with `options` for a copy of an earlier commit. `roots` are those of the repository and the copy.
    pub fn with_earlier(&self, roots: (PathBuf, PathBuf), options: Options) -> [Self; 2] {
        let current = Self { copy: Some(roots), ..self.clone() };
        let earlier = Self { context: self.context.with(options), is_earlier: true, ..current.clone() };
        [current, earlier]
    }

    pub fn render(&self, found: &OpenedInputs) -> Deployment {
        Walk::run(self, found, &|_| self.only_finds_needs)
    }

    /// Renders an input as it is and as it was, less the units that the change between the two cannot reach.
    pub fn render_change(sides: [(&Self, &OpenedInputs); 2], have_facts_changed: bool) -> [Deployment; 2] {
        let [(renderer, found), (earlier, _)] = sides;
        let [mut now, then] = reach::render(sides.map(|(_, found)| found), have_facts_changed, |is_spared| {
            sides.map(|(renderer, found)| Walk::run(renderer, found, is_spared))
        });
        if let Some(roots) = &renderer.copy {
            now.unrendered_values =
                unrendered_values::changed(found, &now, roots, [&renderer.context, &earlier.context]);
        }
        [now, then]
    }

    /// A path of the copy as the user would name it, so that a source has one name at both commits.
    pub fn as_named(&self, path: &Path) -> PathBuf {
        let found = self.named.iter().find_map(|(named, copy)| Some((named, path.strip_prefix(copy).ok()?)));
        found.map_or(path.into(), |(named, inner)| named.iter().chain(inner).collect())
    }

    /// The same for a real path, as it is shown.
    pub(crate) fn shown(&self, real: &Path) -> String {
        let original = self
            .copy
            .as_ref()
            .and_then(|(root, copy)| Some(root.iter().chain(real.strip_prefix(copy).ok()?).collect::<PathBuf>()));
        clearance_manifest::deployed::shown(original.as_deref().unwrap_or(real))
    }

    /// Where the repository that is rendered starts, if two copies are compared.
    pub(crate) fn root(&self) -> Option<&std::path::Path> {
        self.copy.as_ref().map(|(root, copy)| if self.is_earlier { copy.as_path() } else { root })
    }
}
