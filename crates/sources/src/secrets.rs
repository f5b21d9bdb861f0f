//! The values of Secrets that go into a rendering, which no output may show.

use clearance_manifest::{kustomization::PathRole, objects_in};
use clearance_model::json::{entries, items, text};
use serde_json::Value;

use crate::{
    encrypted,
    json::{mapping_in, names_kind, scalar},
};

/// The strings and numbers in `value`. Its keys are the chart's own.
pub fn scalars(value: &Value) -> Vec<String> {
    let inner = items(value).iter().chain(entries(value).map(|(_, inner)| inner)).flat_map(scalars);
    (value.is_string() || value.is_number()).then(|| scalar(value)).into_iter().chain(inner).collect()
}

fn value_of(pair: &str) -> String {
    pair.split_once('=').map_or(pair, |(_, value)| value).trim_matches(['"', '\'']).into()
}

pub(crate) fn of_literals(generator: &Value) -> impl Iterator<Item = String> {
    items(&generator["literals"]).iter().map(|pair| value_of(text(pair)))
}

/// A file of values is secret for its scalars, and any other as a whole.
pub(crate) fn of_content(content: &str) -> Vec<String> {
    Some(scalars(&mapping_in(content))).filter(|found| !found.is_empty()).unwrap_or_else(|| vec![content.into()])
}

pub(crate) fn of_generator_file(role: PathRole, bytes: &[u8]) -> Vec<String> {
    let content = || String::from_utf8_lossy(bytes);
    match role {
        PathRole::Content { is_secret: true } => of_content(&content()),
        PathRole::Variables { is_secret: true } => {
            content().lines().filter(|line| !line.starts_with('#')).map(value_of).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a Secret among `manifests` has a value that is not encrypted.
pub(crate) fn has_plain_secret(manifests: &str) -> bool {
    let is_plain = |secret: Value| {
        let values = entries(&secret["data"]).chain(entries(&secret["stringData"])).map(|(_, value)| scalar(value));
        secret["kind"] == "Secret" && values.into_iter().any(|value| !value.is_empty() && !encrypted::is_in(&value))
    };
    // A Template holds objects of its own.
    let with_inner = |object: Value| items(&object["objects"]).to_vec().into_iter().chain([object]);
    let documents = manifests.split("\n---\n").filter(|document| names_kind(document, &["Secret"]));
    documents.flat_map(objects_in).flat_map(with_inner).any(is_plain)
}

/// The data of the Secrets among `manifests`, as it is written and decoded.
pub(crate) fn of_manifests(manifests: &str) -> Vec<String> {
    let objects = if manifests.contains("Secret") { objects_in(manifests) } else { Vec::new() };
    let written = objects.iter().filter(|one| one["kind"] == "Secret").flat_map(|secret| {
        let encoded = scalars(&secret["data"]);
        let decoded = encoded.iter().filter_map(|text| data_encoding::BASE64_MIME.decode(text.as_bytes()).ok());
        let decoded: Vec<_> = decoded.filter_map(|bytes| String::from_utf8(bytes).ok()).collect();
        [encoded, decoded, scalars(&secret["stringData"])].concat()
    });
    written.collect()
}
