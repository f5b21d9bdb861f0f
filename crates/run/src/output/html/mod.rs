//! A report as one self-contained page.
//!
//! A page holds its rows as data and shows them a part at a time, so it stays quick however many there are. Users' text
//! reaches it only as JSON, and the document only as text nodes.

pub(super) mod access;
pub(super) mod check;
mod gates;
mod page;
mod tables;
mod unjudged;
