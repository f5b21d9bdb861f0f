//! `migrate`, run as users run it.

mod grants;
mod labels;
mod nodes;
mod psp;

use crate::{clearance, support::plans::*};
