//! Work on strings that may be large, and so is metered.

pub mod edit;
pub mod regexes;
pub mod yaml;
