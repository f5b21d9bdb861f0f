//! What became of an object from which something else makes workloads.

/// Why something is not judged, or not wholly, and what to do about that.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub reason: String,
    pub cure: String,
    /// It was rendered and judged, but without some of its values.
    pub is_partial: bool,
}

/// Something to tell of one rendering.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shortfall {
    pub kind: ShortfallKind,
    pub gap: Gap,
    /// A digest of what went into the rendering, by which a change to it is noticed.
    pub inputs: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ShortfallKind {
    /// It is rendered in part, or nothing says that it is deployed in this way.
    Incomplete,
    /// It is deployed, and nothing of it was rendered.
    Unrendered,
    /// It fails in the cluster too.
    Failed,
    /// The chart ignores a value. These keys lead to it in the release or the file that sets it.
    UnreadValue(Vec<String>),
}

/// A release, an application or a template that a reader has tried to render.
#[derive(Clone, Debug)]
pub struct RenderOutcome {
    pub kind: String,
    /// As written.
    pub namespace: Option<String>,
    pub name: String,
    pub shortfall: Option<Shortfall>,
}
