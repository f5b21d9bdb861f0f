//! Rendered manifests, and where each of their fields may be written.

use std::{path::PathBuf, sync::Arc};

use clearance_model::{overlay_scope::OverlayScope, unjudged::Shortfall};

use super::{Opened, RenderOutcome};
use crate::{Source, content::Content, text::count_lines};

/// One document of a renderer's output.
#[derive(Clone, Debug)]
pub struct RenderedDocument {
    pub text: String,
    pub written: WrittenIn,
}

/// Where a document comes from.
#[derive(Clone, Debug)]
pub enum WrittenIn {
    /// A manifest, or the kustomization that generates it.
    File(PathBuf),
    Template {
        /// `None` in a package or a remote chart.
        file: Option<PathBuf>,
        name: String,
        text: Arc<str>,
        /// What stands before the keys of its chart's values: `redis.` in a subchart.
        keys: String,
        /// All the values that it was rendered with.
        values: Arc<serde_json::Value>,
    },
    Unknown,
}

/// Where to point when no file in the repository has the field.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub file: PathBuf,
    /// The kind and the name of the release or application in it.
    pub object: Option<(String, String)>,
    /// In a file of values, the keys that lead to one.
    pub keys: Vec<String>,
}

/// How some manifests were made.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The files of patches and values. The last wins.
    pub layers: Vec<PathBuf>,
    /// The values files of the charts that deploy it, which may hand a value on. The last wins.
    pub outer_values: Vec<PathBuf>,
    pub anchor: Option<Anchor>,
    pub scope: OverlayScope,
    /// Of the objects that name none.
    pub namespace: Option<String>,
    /// Nobody has said where it is installed, so its `default` stands for an ordinary project.
    pub is_chart_without_namespace: bool,
    /// Some of its values come from Secrets.
    pub holds_secrets: bool,
    /// Some of its values are missing, which is told already.
    pub is_incomplete: bool,
}

/// What a chart, a kustomization, a release or an application gives.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    pub name: String,
    pub documents: Arc<[RenderedDocument]>,
    pub provenance: Provenance,
    /// What became of the releases and applications among the documents.
    pub outcomes: Vec<RenderOutcome>,
    /// Why it is broken.
    pub error: Option<String>,
    /// What is to be told of a folder or a file that no object stands for, with a kind and a name for it.
    pub shortfalls: Vec<(&'static str, String, Shortfall)>,
}

/// What a source keeps of that.
#[derive(Debug)]
pub(crate) struct Origins {
    /// The first line of each document.
    documents: Vec<(u32, WrittenIn)>,
    pub provenance: Provenance,
    pub shortfalls: Vec<(&'static str, String, Shortfall)>,
}

impl Origins {
    pub fn written_at(&self, line: u32) -> &WrittenIn {
        let before = &self.documents[..self.documents.partition_point(|(first, _)| *first <= line)];
        before.last().map_or(&WrittenIn::Unknown, |(_, written)| written)
    }
}

impl Rendered {
    pub(crate) fn open(self) -> Opened {
        let (mut text, mut documents, mut line) = (String::new(), Vec::new(), 1);
        for RenderedDocument { text: own, written } in self.documents.iter() {
            let end = if own.ends_with('\n') { "" } else { "\n" };
            text.extend(["---\n", own, end]);
            documents.push((line, written.clone()));
            line += 1 + count_lines(own.as_bytes()) + end.len() as u32;
        }
        let origins = Origins { documents, provenance: self.provenance, shortfalls: self.shortfalls };
        let source = Source::new(self.name, None, Content::Memory(text.into()));
        Opened {
            source: Source { origins: Some(origins.into()), outcomes: self.outcomes, ..source }.into(),
            failure: self.error,
        }
    }
}
