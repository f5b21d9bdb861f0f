//! The values that expressions compute. They borrow from the JSON of the request, so reading an object copies nothing.

mod collections;
mod fault;
pub mod json;
mod meter;
mod opaque;
mod trail;
mod val;

pub use collections::{List, Map};
pub use fault::{Fallible, Fault, fail};
pub use meter::Meter;
pub use opaque::{AuthorizerCheck, Opaque};
pub use trail::Trail;
pub use val::{Str, Val};
