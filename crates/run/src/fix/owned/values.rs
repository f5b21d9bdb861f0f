//! New values, merged into those that a user has written.

use clearance_manifest::{Unsafe, rewritten};
use serde_json::{Value, json};

/// Puts `new` into `own`. A null stays only where it must take away one of the `defaults`.
pub fn merge(own: &mut Value, new: &Value, defaults: &Value) {
    let Some(fields) = new.as_object() else { return *own = new.clone() };
    if !own.is_object() {
        *own = json!({});
    }
    for (key, value) in fields {
        if value.is_null() && defaults[key].is_null() && own.get(key).is_some() {
            own.as_object_mut().map(|own| own.shift_remove(key));
        } else {
            merge(&mut own[key], value, &defaults[key]);
        }
    }
}

/// The same in the documents of a values file, which may have none.
pub(crate) fn merge_into_documents(documents: &mut Vec<Value>, new: &Value, defaults: &Value) {
    documents.resize(documents.len().max(1), json!({}));
    documents.last_mut().into_iter().for_each(|own| merge(own, new, defaults));
}

/// The same where the values may be a string of YAML, as in an Application.
pub(crate) fn merge_into_field(field: &mut Value, new: &Value, defaults: &Value) -> Result<(), Unsafe> {
    match field.as_str() {
        Some(text) => *field = rewritten(text, |documents| merge_into_documents(documents, new, defaults))?.into(),
        None => merge(field, new, defaults),
    }
    Ok(())
}
