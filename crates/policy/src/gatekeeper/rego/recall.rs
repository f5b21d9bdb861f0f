//! Keeps the results of pure functions from one object to the next.

use std::{cell::RefCell, collections::BTreeMap};

use regorus::Value;

/// For each thread.
const MOST_KEPT: usize = 4096;
const LONGEST_TEXT: usize = 256;

thread_local! {
    static KEPT: RefCell<BTreeMap<Value, Value>> = const { RefCell::new(BTreeMap::new()) };
}

fn are_small_scalars(list: &Value) -> bool {
    let is_small = |item: &Value| match item {
        Value::String(text) => text.len() <= LONGEST_TEXT,
        Value::Number(number) => number.as_f64().is_some_and(f64::is_finite),
        other => matches!(other, Value::Null | Value::Bool(_)),
    };
    list.as_array().is_ok_and(|items| items.iter().all(is_small))
}

/// `(key, null)` tells whether a result is kept. `(key, results)` gives the kept one, or else keeps and gives `results`.
/// With `is_sound` off, the evaluation has been cut short and its results are not kept.
pub(super) fn call(arguments: &[Value], is_sound: bool) -> Value {
    let [key, results] = arguments else { return Value::Undefined };
    KEPT.with_borrow_mut(|kept| match (kept.get(key), results) {
        (known, Value::Null) => known.is_some().into(),
        (Some(known), _) => known.clone(),
        (None, _) => {
            if is_sound && kept.len() < MOST_KEPT && are_small_scalars(key) && are_small_scalars(results) {
                kept.insert(key.clone(), results.clone());
            }
            results.clone()
        }
    })
}
