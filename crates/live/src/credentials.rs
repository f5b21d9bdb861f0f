//! Takes keys, tokens and passwords out of an object of any kind. A policy that reads one is then `unknown`.

use serde_json::{Map, Value};

/// A name with one of these in it holds a credential.
const WORDS: [&str; 8] =
    ["password", "passwd", "passphrase", "secret", "token", "credential", "authorization", "cookie"];
/// So does one that ends in one of these.
const ENDINGS: [&str; 5] = ["key", "keys", "pwd", "pass", "auth"];
/// Unless it ends in one of these, and so only says where the credential is.
const REFERENCES: [&str; 9] = ["name", "names", "namespace", "ref", "refs", "path", "file", "type", "topologykey"];

fn is_credential(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_named = WORDS.iter().any(|word| name.contains(word)) || ENDINGS.iter().any(|end| name.ends_with(end));
    is_named && !REFERENCES.iter().any(|end| name.ends_with(end))
}

/// A private key, an address with a password, or a file with a line such as `password: …`.
fn holds_credential(text: &str) -> bool {
    let has_login = |rest: &str| {
        rest.split(['/', ' ', '\n'])
            .next()
            .and_then(|host| host.rsplit_once('@'))
            .is_some_and(|(user, _)| user.contains(':'))
    };
    let is_assignment = |(at, _): (usize, &str)| {
        let before = text[..at].trim_end_matches([' ', '"', '\'']);
        is_credential(
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next().unwrap_or_default(),
        )
    };
    text.contains("PRIVATE KEY")
        || text.split("://").skip(1).any(has_login)
        || text.match_indices([':', '=']).any(is_assignment)
}

pub(crate) fn hide(object: &mut Map<String, Value>) {
    // Of the metadata, only names and labels are left.
    object.iter_mut().filter(|(key, _)| *key != "metadata").for_each(|(key, value)| hide_in(value, is_credential(key)));
}

fn hide_in(value: &mut Value, is_under_credential: bool) {
    match value {
        Value::String(text) if is_under_credential || holds_credential(text) => {
            *value =
                clearance_cel::value::json::hidden("a key, token or password, which is not read from a live cluster");
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hide_in(item, is_under_credential)),
        Value::Object(fields) => {
            // As in a selector, a toleration, or a reference to one entry of a Secret.
            let has_public_key = ["operator", "effect", "name", "path"].iter().any(|key| fields.contains_key(*key));
            let is_variable = fields.get("name").and_then(Value::as_str).is_some_and(is_credential);
            for (key, inner) in fields {
                let is_reference = REFERENCES.contains(&key.as_str()) || (key == "key" && has_public_key);
                hide_in(
                    inner,
                    !is_reference && (is_under_credential || is_credential(key) || (is_variable && key == "value")),
                );
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_credentials_are_hidden() {
        let public =
            json!({"host": "shop.test", "secretName": "tls", "tolerations": [{"key": "gpu", "operator": "Exists"}]});
        let private = json!({
            "tls": {"key": "marked"}, "adminPassword": "marked", "env": [{"name": "API_TOKEN", "value": "marked"}],
            "url": "postgres://app:marked@db/shop", "app.ini": "user = a\ndb_password = marked\n", "credentials": {"id": "marked"},
        });
        let mut object = json!({"spec": public, "data": private});
        super::hide(object.as_object_mut().unwrap());
        assert_eq!(object["spec"], public);
        assert!(!object.to_string().contains("marked"), "{object}");
    }
}
