//! Names, labels and annotations. Each function that takes a name returns what is wrong with it.

use clearance_model::fields::Fields;

use super::field::Field;
use crate::validation::problems::is_word;

pub(super) fn dns_label(name: &str) -> Option<&'static str> {
    (name.len() > 63 || !is_word(name, &['-']))
        .then_some("must be an RFC 1123 label: up to 63 lower-case letters, digits and inner dashes")
}

pub(super) fn dns_subdomain(name: &str) -> Option<&'static str> {
    (name.len() > 253 || !name.split('.').all(|part| is_word(part, &['-'])))
        .then_some("must be an RFC 1123 subdomain: up to 253 lower-case letters, digits, inner dashes and dots")
}

pub(super) fn port_name(name: &str) -> Option<&'static str> {
    let is_sound = is_word(name, &['-']) && !name.contains("--") && name.contains(|c: char| c.is_ascii_lowercase());
    match name.len() {
        16.. => Some("must be no more than 15 characters"),
        _ => (!is_sound)
            .then_some("must be lower-case letters, digits and single inner dashes, with a letter among them"),
    }
}

pub(super) fn label_value(value: &str) -> Option<&'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let is_sound = value.starts_with(is_plain)
        && value.ends_with(is_plain)
        && value.chars().all(|c| is_plain(c) || "-_.".contains(c));
    match value.len() {
        0 => None,
        64.. => Some("must be no more than 63 characters"),
        _ => (!is_sound).then_some("must be letters and digits, with only '-', '_' and '.' between them"),
    }
}

/// The key of a label, an annotation or a taint.
pub(super) fn qualified(key: &str) -> Option<&'static str> {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.and_then(dns_subdomain).or(name.is_empty().then_some("name part must be non-empty")).or(label_value(name))
}

pub(super) fn labels<'t, N: Fields<'t>>(labels: &Field<'_, N>) {
    for (key, _) in labels.node.fields() {
        if let Some(why) = qualified(key) {
            labels.invalid(key, key, why);
        }
        labels.formed(key, label_value);
    }
}

/// A template's name is not used.
pub(super) fn metadata<'t, N: Fields<'t>>(metadata: &Field<'_, N>, is_named: bool) {
    if is_named {
        metadata.formed("name", dns_subdomain);
    }
    metadata.with("labels", labels);
    metadata.with("annotations", |annotations| {
        for (key, _) in annotations.node.fields() {
            if let Some(why) = qualified(key).and_then(|_| qualified(&key.to_ascii_lowercase())) {
                annotations.invalid(key, key, why);
            }
        }
    });
}
