//! The objects that policies look up, so that no others have to be fetched from a live cluster.

use std::collections::BTreeSet;

use clearance_cel::value::json;
use clearance_model::api_resource::group_and_version;
use serde_json::Value;

use crate::{facts::LookupKind, kyverno::addressed};

/// Objects of one kind. An empty namespace or name stands for any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub group: String,
    /// The kind, or its plural.
    pub called: String,
    pub namespace: String,
    pub name: String,
}

impl Need {
    /// A part with a variable in it might be anything. ConfigMaps must be named, and Secrets are never needed.
    fn of(sort: LookupKind<'_>, namespace: &str, name: &str) -> Option<Self> {
        let (LookupKind::Kind { group, .. } | LookupKind::Resource { group, .. }) = sort;
        let [namespace, name] = [namespace, name].map(|part| if part.contains("{{") { "" } else { part });
        let is_withheld = match sort.name() {
            "ConfigMap" | "configmaps" => name.is_empty(),
            called => ["Secret", "secrets", ""].contains(&called),
        };
        (!is_withheld).then(|| Self {
            group: group.into(),
            called: sort.name().into(),
            namespace: namespace.into(),
            name: name.into(),
        })
    }

    fn of_params(kind: &Value, reference: &Value) -> Option<Self> {
        let sort = LookupKind::Kind {
            group: group_and_version(json::text(kind, &["apiVersion"])).0,
            kind: json::text(kind, &["kind"]),
        };
        Self::of(sort, json::text(reference, &["namespace"]), json::text(reference, &["name"]))
    }
}

/// What `policies`, which are the documents of all engines, may look up.
pub fn needs(policies: &[Value]) -> BTreeSet<Need> {
    let mut needs = BTreeSet::new();
    for policy in policies {
        let (spec, kind) = (&policy["spec"], json::text(policy, &["kind"]));
        gather(spec, &mut needs);
        if let Some(bound) = kind.strip_suffix("Binding") {
            let policy =
                policies.iter().find(|one| one["kind"] == bound && one["metadata"]["name"] == spec["policyName"]);
            needs.extend(policy.and_then(|policy| Need::of_params(&policy["spec"]["paramKind"], &spec["paramRef"])));
        }
        needs.extend(synced(policy).filter_map(|sort| Need::of(sort, "", "")));
        if json::text(policy, &["apiVersion"]).contains("kyverno.io/") {
            needs.extend(Need::of(LookupKind::CONFIG_MAP, "kyverno", "kyverno"));
        }
    }
    needs
}

/// The kinds that a Config or a SyncSet puts into Gatekeeper's inventory.
pub(crate) fn synced(document: &Value) -> impl Iterator<Item = LookupKind<'_>> {
    let entries =
        json::items(document, &["spec", "sync", "syncOnly"]).iter().chain(json::items(document, &["spec", "gvks"]));
    entries.map(|one| LookupKind::Kind { group: json::text(one, &["group"]), kind: json::text(one, &["kind"]) })
}

fn gather(value: &Value, needs: &mut BTreeSet<Need>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather(item, needs)),
        Value::Object(map) => {
            for entry in json::items(value, &["context"]) {
                let namespace = entry["configMap"]["namespace"].as_str().unwrap_or("default");
                needs.extend(Need::of(LookupKind::CONFIG_MAP, namespace, json::text(entry, &["configMap", "name"])));
                let path = json::text(entry, &["apiCall", "urlPath"]).split('?').next().and_then(addressed);
                needs.extend(path.and_then(|(sort, namespace, name)| Need::of(sort, namespace, name)));
            }
            needs.extend(value.get("paramRef").and_then(|reference| Need::of_params(&value["paramKind"], reference)));
            map.values().for_each(|item| gather(item, needs));
        }
        Value::String(text) => needs.extend(
            ["resource.Get(", "resource.List("]
                .into_iter()
                .flat_map(|call| text.split(call).skip(1))
                .filter_map(of_call),
        ),
        _ => {}
    }
}

/// The look-up whose arguments in CEL `text` starts with.
fn of_call(text: &str) -> Option<Need> {
    let literal =
        |argument: &str| argument.trim().strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"']).map(str::to_owned);
    let mut arguments = text.split(')').next()?.split(',').map(literal);
    let (api_version, plural) = (arguments.next()??, arguments.next()??);
    let [namespace, name] = [(); 2].map(|()| arguments.next().flatten().unwrap_or_default());
    Need::of(LookupKind::Resource { group: group_and_version(&api_version).0, plural: &plural }, &namespace, &name)
}
