//! Secret. No flaw shows a value.

use clearance_cluster::Cluster;
use clearance_model::{
    json::{entries, text},
    json_edit::{entry, fill},
    names,
};
use serde_json::{Value, json};

use super::{KindRules, config_map};
use crate::{FlawKind, decoding::from_base64, field::Field, update::change::Changes};

pub(super) const RULES: KindRules = KindRules { defaults, validate, update, ..KindRules::USUAL };

fn defaults(_: &Cluster, secret: &mut Value) {
    fill(secret, json!({"type": "Opaque"}));
    let plain = secret.as_object_mut().and_then(|fields| fields.shift_remove("stringData")).unwrap_or_default();
    for (key, value) in entries(&plain) {
        *entry(entry(secret, "data"), key) = data_encoding::BASE64.encode(text(value).as_bytes()).into();
    }
}

fn validate(secret: &Field<'_, '_>) {
    let value = |key: &str| match (secret.entry("stringData", key), secret.entry("data", key)) {
        (plain, _) if plain.node.is_some() => Some(plain.text().as_bytes().to_vec()),
        (_, encoded) => encoded.node.and_then(|_| from_base64(encoded.text())),
    };
    let mut size = 0;
    for (key, field) in secret.entries("data").chain(secret.entries("stringData")) {
        names::data_key(key).inspect(|why| field.invalid_value(key, why));
    }
    size += secret.entries("data").map(|(_, field)| from_base64(field.text()).unwrap_or_default().len()).sum::<usize>();
    size += secret.entries("stringData").map(|(_, field)| field.text().len()).sum::<usize>();
    secret.at("data").at_most_bytes(size, config_map::MOST_BYTES);
    let require = |key: &str| {
        value(key).or_else(|| {
            secret.entry("data", key).missing("");
            None
        })
    };
    match secret.at("type").text().strip_prefix("kubernetes.io/").unwrap_or_default() {
        "service-account-token" => {
            _ = secret.entry("metadata.annotations", "kubernetes.io/service-account.name").required().not_empty()
        }
        "basic-auth" if value("password").is_none() => _ = require("username"),
        "ssh-auth" if value("ssh-privatekey").is_none_or(|key| key.is_empty()) => {
            secret.entry("data", "ssh-privatekey").missing("")
        }
        "tls" => _ = ["tls.crt", "tls.key"].map(require),
        kind @ ("dockercfg" | "dockerconfigjson") => {
            let key = format!(".{kind}");
            if require(&key)
                .is_some_and(|bytes| serde_json::from_slice::<Option<serde_json::Map<_, _>>>(&bytes).is_err())
            {
                let holder = if secret.entry("stringData", &key).node.is_some() { "stringData" } else { "data" };
                secret
                    .entry(holder, &key)
                    .flaw(FlawKind::Invalid, "Invalid value: \"<secret contents redacted>\": not a JSON object");
            }
        }
        _ => {}
    }
}

fn update(secret: &Changes<'_>) {
    secret.immutable(&["type"]);
    config_map::update(secret);
}
