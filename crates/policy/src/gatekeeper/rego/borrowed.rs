//! Our own functions. The machine takes none, so they borrow the name of one that no template may use.

use clearance_cel::{strings::yaml, value::Meter};
use regorus::Value;

use super::{allowance, conflicts, recall};
use crate::inventory::converted;

/// Its first argument says which function is meant.
pub(super) const FUNCTION: &str = "rand.intn";

pub(super) fn call(arguments: &[Value]) -> Value {
    match arguments {
        [Value::String(name), argument] if name.starts_with("yaml.") => {
            of_yaml(name, argument).unwrap_or(Value::Undefined)
        }
        [name @ Value::String(_), result] => conflicts::record(name, result),
        _ => recall::call(arguments, allowance::spend(0) && conflicts::first().is_none()),
    }
}

/// OPA reads YAML as the API server does.
fn of_yaml(name: &str, argument: &Value) -> Option<Value> {
    allowance::spend(allowance::size(argument).saturating_mul(size_of::<Value>())).then_some(())?;
    if name == "yaml.marshal" {
        return Some(clearance_manifest::to_yaml(&serde_json::to_value(argument).ok()?).into());
    }
    let parsed = argument.as_string().ok().map(|text| yaml::parse(text, &Meter::default()));
    if parsed.as_ref().is_some_and(|own| own.as_ref().is_err_and(|fault| fault.is_unknown())) {
        allowance::spend(usize::MAX);
    }
    let parsed = parsed.and_then(Result::ok);
    if name == "yaml.is_valid" { Some(parsed.is_some().into()) } else { Some(converted(&parsed?).value) }
}
