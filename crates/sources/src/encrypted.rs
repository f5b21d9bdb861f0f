//! Values that SOPS has encrypted. Only the cluster can read them.

use clearance_model::unjudged::Gap;
use serde_json::Value;

const SIGN: &str = "ENC[AES256_GCM,";

pub(crate) fn is_in(text: &str) -> bool {
    text.contains(SIGN)
}

/// Takes them out of `values`, with what SOPS itself has added. A list goes as a whole, since its order may matter.
pub(crate) fn remove(values: &mut Value) {
    if let Value::Object(fields) = values {
        fields.retain(|key, value| {
            let is_of_sops = key == "sops" && value.get("mac").is_some();
            remove(value);
            !is_of_sops && (value.is_object() || !is_in(&value.to_string()))
        });
    }
}

/// `place` is where they are, such as ``Secret `web` ``.
pub(crate) fn gap(place: impl std::fmt::Display) -> Gap {
    Gap {
        is_partial: true,
        reason: format!("it was rendered without the encrypted values in {place}"),
        cure: "pass a plain copy with `--with`, with stand-in values, or waive this".into(),
    }
}
