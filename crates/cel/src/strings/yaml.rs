//! YAML and JSON inside a string.

use clearance_manifest::Tree;
use serde::Deserialize;
use serde_json::Value;

use crate::value::{Fallible, Fault, Meter};

pub fn parse(text: &str, meter: &Meter) -> Fallible<Value> {
    meter.spend(text.len())?;
    let tree = Tree::parse(text).map_err(|error| Fault::error(error).within("invalid YAML"))?;
    tree.roots().next().map_or(Ok(Value::Null), |root| Value::deserialize(root).map_err(Fault::error))
}

pub fn parse_json(text: &str, meter: &Meter) -> Fallible<Value> {
    meter.spend(text.len())?;
    serde_json::from_str(text).map_err(|error| Fault::error(error).within("invalid JSON"))
}
