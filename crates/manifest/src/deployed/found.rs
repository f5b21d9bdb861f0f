//! The inputs of a run, opened and not yet read.

use std::{
    borrow::Cow,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Exclusions, RenderOutcome, Rendered, real_path};
use crate::{
    Bounds, Input, ReadError, Source, Unrendered, content::Content, discover, limits::OBJECT_BYTES, text::to_text,
};

/// A source, which is empty if there is a failure.
#[derive(Clone, Debug)]
pub struct Opened {
    /// Shared, since a run holds several lists of its files.
    pub(crate) source: Arc<Source>,
    pub(crate) failure: Option<String>,
}

impl Opened {
    pub fn path(&self) -> Option<&Path> {
        self.source.path.as_deref()
    }

    /// The text, unless it is as large as a cluster's dump.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        if let Content::Memory(bytes) = &*self.source.content { Some(to_text(bytes)) } else { None }
    }

    /// The text, if it holds one of `words`. A file past [`OBJECT_BYTES`] is taken for a dump, and has none.
    pub fn text_with(&self, words: &[&str]) -> Option<Cow<'_, str>> {
        let has_one = |bytes: &[u8]| words.iter().any(|word| memchr::memmem::find(bytes, word.as_bytes()).is_some());
        let (content, size) = (&self.source.content, self.source.content.size());
        if let Content::Memory(bytes) = &**content {
            return has_one(bytes).then(|| to_text(bytes));
        }
        // Parts overlap, so that none cuts a word.
        let (part, overlap, mut input) = (128 << 10, 64, content.window());
        let mut starts = (0..size).step_by(part as usize);
        let is_wanted =
            size <= OBJECT_BYTES && starts.any(|at| input.read(at..size.min(at + part + overlap)).is_ok_and(has_one));
        is_wanted.then(|| self.whole_text())
    }

    pub fn whole_text(&self) -> Cow<'_, str> {
        self.text().unwrap_or_else(|| self.source.text().unwrap_or_default().into())
    }

    pub fn set_outcomes(&mut self, outcomes: Vec<RenderOutcome>) {
        Arc::make_mut(&mut self.source).outcomes = outcomes;
    }
}

#[derive(Clone, Debug, Default)]
pub struct OpenedInputs {
    pub files: Vec<Opened>,
    /// The charts and kustomizations that are not rendered.
    pub folders: Vec<Unrendered>,
    pub rendered: Vec<Rendered>,
    pub errors: Vec<ReadError>,
    /// The folders that were named, and in which an ignore file hides every manifest.
    pub ignored: Vec<PathBuf>,
}

impl OpenedInputs {
    /// Opens both. What is in both is under review.
    pub fn open(facts: Vec<Input>, subjects: Vec<Input>, exclusions: &Exclusions, bounds: &Bounds) -> [Self; 2] {
        let mut seen = HashSet::default();
        let [subjects, mut facts] = [subjects, facts].map(|inputs| {
            let mut found = Self::default();
            found.files =
                expand(inputs, (exclusions, bounds), &mut seen, &mut found).into_par_iter().map(open).collect();
            found.files.iter_mut().for_each(|file| Arc::make_mut(&mut file.source).bounds = bounds.clone());
            found
        });
        facts.folders.retain(|folder| {
            !subjects.folders.iter().any(|other| real_path(&other.folder) == real_path(&folder.folder))
        });
        [facts, subjects]
    }

    /// Says that its first inputs are the lists of a live cluster.
    pub fn mark_live(&mut self, count: usize) {
        self.files.iter_mut().take(count).for_each(|file| Arc::make_mut(&mut file.source).is_live = true);
    }

    /// Names each file as the path that `alias` gives for its own.
    pub fn rename(&mut self, alias: impl Fn(&Path) -> PathBuf) {
        for Opened { source, .. } in &mut self.files {
            if let Some(path) = &source.path {
                Arc::make_mut(source).name = crate::input::display_name(&alias(path));
            }
        }
    }

    /// Gives each file the text that `revised` has for its real path.
    pub fn revise(&mut self, revised: impl Fn(&Path) -> Option<String>) {
        for Opened { source, .. } in &mut self.files {
            if let Some(text) = source.path.as_deref().and_then(|path| revised(&real_path(path))) {
                Arc::make_mut(source).content = Arc::new(Content::Memory(text.into()));
            }
        }
    }
}

/// The repositories of the paths that the user names. A file of a chart or a kustomization stands for its folder.
pub fn bounds_around<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Bounds {
    let paths = paths.into_iter().filter(|path| *path != Path::new("-"));
    paths.fold(Bounds::default(), |bounds, path| match discover::renderer_of(path) {
        Some(unrendered) => bounds.with_repository(&unrendered.folder),
        None => bounds.with_repository(path),
    })
}

/// An input that is not opened yet.
pub(crate) struct UnopenedInput {
    pub input: Input,
    /// Found in a directory, where not every file is meant for a cluster.
    pub(crate) discovered: bool,
}

pub(crate) fn open(entry: UnopenedInput) -> Opened {
    let (name, path, content) = entry.input.content();
    let failure = content.as_ref().err().map(io::Error::to_string);
    Opened {
        source: Source { discovered: entry.discovered, ..Source::new(name, path, content.unwrap_or_default()) }.into(),
        failure,
    }
}

/// The files behind `inputs` that are not in `seen`, by path, after the inputs that are no files. The rest goes to `found`.
fn expand(
    inputs: Vec<Input>,
    (exclusions, bounds): (&Exclusions, &Bounds),
    seen: &mut HashSet<Option<PathBuf>>,
    found: &mut OpenedInputs,
) -> Vec<UnopenedInput> {
    let (mut entries, mut files, folders) = (Vec::new(), Vec::new(), &mut found.folders);
    for input in inputs {
        match input {
            Input::Path(path) if exclusions.excludes(&path) => {}
            Input::Path(path) => {
                if let Some(unrendered) = discover::renderer_of(&path) {
                    folders.push(unrendered);
                } else if path.is_dir() {
                    let mut listing = discover::list(&path, exclusions, bounds);
                    found.ignored.extend(listing.is_ignored.then_some(path));
                    files.extend(listing.files.into_iter().map(|file| (file, true)));
                    folders.append(&mut listing.unrendered);
                    found.errors.append(&mut listing.errors);
                } else {
                    files.push((path, false));
                }
            }
            Input::Stdin if !seen.insert(None) => {}
            input => entries.push(UnopenedInput { input, discovered: false }),
        }
    }
    folders.sort();
    folders.dedup();
    files.par_sort();
    let here = std::env::current_dir().unwrap_or_default();
    files.retain(|(path, _)| seen.insert(Some(here.join(path))));
    entries.extend(files.into_iter().map(|(path, discovered)| UnopenedInput { input: Input::Path(path), discovered }));
    entries
}
