//! How much memory the built-in functions may make in one evaluation.

use std::cell::Cell;

use regorus::Value;

/// In bytes.
const ALLOWANCE: usize = 64 << 20;

thread_local! {
    /// Nothing, once it is overdrawn.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs `work`. Nothing, if it wanted more than the allowance.
pub(super) fn within<T>(work: impl FnOnce() -> T) -> Option<T> {
    LEFT.set(Some(ALLOWANCE));
    let result = work();
    LEFT.get().map(|_| result)
}

/// Whether that many bytes were left.
pub(super) fn spend(bytes: usize) -> bool {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(bytes)));
    LEFT.get().is_some()
}

/// The size of `value` written out. Its parts may be shared, so counting stops at the allowance.
pub(super) fn size(value: &Value) -> usize {
    let (mut size, mut waiting) = (0, vec![value]);
    while let Some(value) = waiting.pop().filter(|_| size <= ALLOWANCE) {
        let before = waiting.len();
        match value {
            Value::String(text) => size += text.len(),
            Value::Array(items) => waiting.extend(items.iter()),
            Value::Set(items) => waiting.extend(items.iter()),
            Value::Object(map) => waiting.extend(map.iter().flat_map(<[_; 2]>::from)),
            _ => {}
        }
        size += 1 + (waiting.len() - before) * 8;
    }
    size
}
