//! An update: the object that a manifest makes of a stored one, and what may not differ between the two.

pub(crate) mod change;
mod merge;
mod ownership;

pub(crate) use merge::merged;
pub(crate) use ownership::Owned;
