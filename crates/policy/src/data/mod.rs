//! The values that expressions compute. They borrow from the JSON of the request, so reading an object copies nothing.

mod collections;
mod fault;
pub(crate) mod json;
mod meter;
mod opaque;
mod trail;
mod val;

pub(crate) use collections::{List, Map};
pub(crate) use fault::{Fallible, Fault, fail};
pub(crate) use meter::Meter;
pub(crate) use opaque::{AuthorizerCheck, Opaque};
pub(crate) use trail::Trail;
pub(crate) use val::Val;
