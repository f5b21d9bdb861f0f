//! `input.review`.

use serde_json::json;

use crate::{
    inventory::{Input, convert, object},
    request::Review,
};

pub(crate) fn input_for(review: &Review<'_>) -> Input {
    let unstable = json!({"namespace": review.namespace()});
    let own =
        [("object", review.request.subject()), ("oldObject", review.request.old_object), ("_unstable", &unstable)];
    let attributes = review.attributes().as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    let mut hidden = Vec::new();
    let entries = attributes.chain(own).map(|(key, value)| {
        let mut within = Vec::new();
        let value = convert(value, key, &mut within);
        // Whoever reads the namespace's labels names the way there.
        hidden.extend(
            within.into_iter().map(|(inner, fault)| (if key == "_unstable" { key.into() } else { inner }, fault)),
        );
        (key.into(), value)
    });
    Input { value: object(entries.collect::<Vec<_>>()), hidden }
}
