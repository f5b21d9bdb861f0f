//! The notations that policies find in strings, read as Go's libraries read them.

pub mod duration;
pub mod number;
pub mod quantity;
pub mod url;
pub mod wildcard;
