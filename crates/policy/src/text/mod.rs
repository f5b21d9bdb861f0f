//! The notations that policies find in strings, read as Go's libraries read them.

pub(crate) mod duration;
pub(crate) mod image;
pub(crate) mod number;
pub(crate) mod quantity;
pub(crate) mod url;
pub(crate) mod wildcard;
