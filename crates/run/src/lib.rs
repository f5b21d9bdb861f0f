//! What one run does: from the configuration and the inputs to a report or a fix.

mod assumptions;
pub mod baseline;
pub mod config;
pub mod deployed;
pub mod fix;
mod load;
pub mod output;
mod removed;
mod report;
mod verdict;

pub use load::Loaded;
pub use report::{Located, Report};
pub use verdict::{Refusal, Verdict};
