//! Questions that people ask about authorization, beyond the yes or no of [`crate::gates::authorization`].

mod ascent;
mod blast_radius;
mod chain;
mod gifts;
mod lever;
mod means;
mod near_miss;
mod paths_to_admin;
pub(crate) mod platform;
pub(crate) mod power;
#[doc(hidden)]
pub mod review;
mod spelling;
mod tokens;

pub use blast_radius::{Account, BlastRadius, Strength};
pub use chain::{Link, grant_chain, node_chain, reason_chain};
pub use lever::Lever;
pub use near_miss::near_misses;
pub use paths_to_admin::{PathsToAdmin, Step};
pub use spelling::Target;
