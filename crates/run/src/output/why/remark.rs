//! Words, and the line that they are about.

use clearance_manifest::Sources;
use clearance_model::route::Place;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Remark {
    pub text: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Remark {
    pub fn new(text: impl ToString, place: Option<Place>, sources: &Sources) -> Self {
        let location =
            place.filter(|place| !place.origin.is_built_in()).and_then(|place| sources.locate(&[&place]).pop());
        Self {
            text: text.to_string(),
            file: location.as_ref().map(|location| sources.file(location).into()),
            line: location.map(|location| location.line),
        }
    }
}
