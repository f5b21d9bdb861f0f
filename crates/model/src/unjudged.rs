//! What became of an object from which something else makes workloads.

/// Why something is not judged, or not wholly, and what to do about that.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    pub reason: String,
    pub cure: String,
    /// It was rendered and judged, but without some of its values.
    pub is_partial: bool,
}

/// A release, an application or a template that a reader has tried to render.
#[derive(Clone, Debug)]
pub struct RenderOutcome {
    pub kind: String,
    /// As written.
    pub namespace: Option<String>,
    pub name: String,
    pub gap: Option<Gap>,
}
