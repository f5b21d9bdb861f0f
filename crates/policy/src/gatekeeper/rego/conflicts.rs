//! A rule or function with two results is an error in OPA. The machine takes one of them, or none.

use std::{cell::RefCell, collections::BTreeMap};

use itertools::Itertools;
use regorus::Value;

#[derive(Default)]
struct Results {
    /// By the rule, and the key of an object.
    seen: BTreeMap<Value, BTreeMap<Value, Value>>,
    conflict: Option<String>,
}

thread_local! {
    static RESULTS: RefCell<Results> = RefCell::default();
}

/// Notes a `[key, value]` that `rule` has given, and returns the value. Anything else ends the rule's call.
/// The rule is named by its complaint, a colon, and what tells it from others.
pub(super) fn record(rule: &Value, result: &Value) -> Value {
    RESULTS.with_borrow_mut(|results| {
        // `as_array` would make an error, with a backtrace if the environment asks for those.
        let pair = if let Value::Array(pair) = result { pair.iter().collect_tuple() } else { None };
        let Some((key, value)) = pair else {
            results.seen.remove(rule);
            return false.into();
        };
        if results.seen.entry(rule.clone()).or_default().entry(key.clone()).or_insert_with(|| value.clone()) != value {
            let complaint = rule.as_string().ok().and_then(|name| Some(name.split_once(':')?.0)).unwrap_or_default();
            results.conflict.get_or_insert_with(|| format!("eval_conflict_error: {complaint}"));
        }
        value.clone()
    })
}

/// OPA's words for the first conflict since [`forget`].
pub(super) fn first() -> Option<String> {
    RESULTS.with_borrow(|results| results.conflict.clone())
}

pub(super) fn forget() {
    RESULTS.take();
}
