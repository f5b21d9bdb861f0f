//! Work on strings that may be large, and so is metered.

pub(crate) mod edit;
pub(crate) mod regexes;
pub(crate) mod yaml;
