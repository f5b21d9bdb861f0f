//! The nodes' SELinux policy: the labels of paths, what a domain may do to them, and the least remedy for a denial.

mod host_path;
mod policy;
mod remedy;
mod settings;

pub use host_path::{Labelled, RUNTIME, Socket, is_of_node};
pub use policy::{CONTAINER, SELF, SelinuxAccess, UNCONFINED};
pub use remedy::{CONFINED_TYPES, NeededAccess, Obstacle, Remedy, is_generic, stand_in};
pub use settings::SelinuxSettings;
