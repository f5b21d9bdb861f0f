//! CustomResourceDefinition.

use clearance_cluster::Cluster;
use clearance_model::{
    json::{items, text},
    json_edit::{entry, fill},
    names, route,
};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::{KindRules, webhooks};
use crate::{custom::structure, field::Field, update::change::Changes};

pub(super) const RULES: KindRules =
    KindRules { takes_any_finalizer: true, defaults, validate, update, ..KindRules::USUAL };

const APPROVAL: &str = "api-approved.kubernetes.io";

fn defaults(_: &Cluster, definition: &mut Value) {
    let spec = entry(definition, "spec");
    fill(spec, json!({"conversion": {"strategy": "None"}}));
    let kind = text(&spec["names"]["kind"]).to_owned();
    fill(entry(spec, "names"), json!({"singular": kind.to_lowercase(), "listKind": format!("{kind}List")}));
}

fn validate(definition: &Field<'_, '_>) {
    let (spec, name) = (definition.at("spec"), definition.at("metadata.name"));
    let why = "should be a domain with at least one dot";
    let group = spec
        .at("group")
        .required()
        .is(|group| names::dns_subdomain(group).or((!group.contains('.')).then_some(why)))
        .text();
    name.invalid_if(
        name.text() != format!("{}.{group}", spec.at("names.plural").text()),
        "must be spec.names.plural+\".\"+spec.group",
    );
    let is_protected = [".k8s.io", ".kubernetes.io"].iter().any(|domain| format!(".{group}").ends_with(domain));
    let is_approval = |text: &str| {
        text.starts_with("unapproved")
            || clearance_cel::notation::url::parse(text).is_some_and(|url| !url.host.is_empty())
    };
    (definition
        .entry("metadata.annotations", APPROVAL)
        .required_if(is_protected, "protected groups must have approval annotation"))
    .is(|text| (is_protected && !is_approval(text)).then_some("must be a URL, or start with \"unapproved\""));
    spec.at("scope").required().one_of(&["Cluster", "Namespaced"]);
    spec.with("preserveUnknownFields", |field| {
        field.invalid("cannot set to true, set x-kubernetes-preserve-unknown-fields in the schema instead")
    });
    own_names(&spec.at("names"));
    let mut seen = HashSet::default();
    for version in spec.items("versions") {
        version.at("name").required().is(names::dns_1035_label).unique(&mut seen, version.at("name").text());
        self::version(&version);
    }
    let stored = spec.items("versions").filter(|version| version.at("storage").is_true()).count();
    spec.at("versions").invalid_if(stored != 1, "must have exactly one version marked as storage version");
    if let Some(conversion) = spec.get("conversion") {
        let webhook = conversion.at("webhook");
        if conversion.at("strategy").required().one_of(&["None", "Webhook"]).text() == "Webhook" {
            webhooks::client(&webhook.at("clientConfig"));
            webhooks::review_versions(&webhook, "conversionReviewVersions");
        } else {
            webhook.forbidden_if(webhook.count() > 0, "should not be set when strategy is not set to Webhook");
        }
    }
}

fn own_names(own: &Field<'_, '_>) {
    own.all_required(&["plural", "kind"]);
    let listed = own.items("shortNames").chain(own.items("categories"));
    [own.at("plural"), own.at("singular")]
        .into_iter()
        .chain(listed)
        .for_each(|name| _ = name.is(names::dns_1035_label));
    let [kind, list] =
        ["kind", "listKind"].map(|key| own.at(key).is(|name| names::dns_1035_label(&name.to_lowercase())).text());
    own.at("listKind").invalid_if(kind == list && !kind.is_empty(), "kind and listKind may not be the same");
}

fn version(version: &Field<'_, '_>) {
    version
        .at("deprecationWarning")
        .forbidden_if(!version.at("deprecated").is_true(), "can only be set for deprecated versions");
    let schema = version.at("schema.openAPIV3Schema");
    if schema.required_if(true, "schemas are required").is_set() {
        structure::validate(&schema, version.has("subresources.status"));
    }
    let under = |field: &Field<'_, '_>, starts: &[&str], why| {
        _ = field.is(|path| (!starts.iter().any(|start| path.starts_with(start))).then_some(why))
    };
    if let Some(scale) = version.get("subresources.scale") {
        under(scale.at("specReplicasPath").required(), &[".spec."], "should be a json path under .spec");
        under(scale.at("statusReplicasPath").required(), &[".status."], "should be a json path under .status");
        if !scale.at("labelSelectorPath").text().is_empty() {
            under(
                &scale.at("labelSelectorPath"),
                &[".spec.", ".status."],
                "should be a json path under either .spec or .status",
            );
        }
    }
    for column in version.items("additionalPrinterColumns") {
        column.at("name").required();
        column.at("type").required().one_of(&["boolean", "date", "integer", "number", "string"]);
        column.at("format").one_of(&["byte", "date", "date-time", "double", "float", "int32", "int64", "password"]);
        under(column.at("jsonPath").required(), &["."], "must be a simple json path starting with .");
    }
    for selectable in version.items("selectableFields") {
        let path = selectable.at("jsonPath");
        let found = path.required().text().strip_prefix('.').and_then(|steps| {
            steps.split('.').try_fold(schema.node?, |schema, step| {
                schema.at(&["properties", step]).or(schema.get("additionalProperties"))
            })
        });
        let kind = found.and_then(|schema| schema.get("type")?.as_str());
        path.invalid_if(
            !matches!(kind, Some("string" | "boolean" | "integer")),
            "must point to a field of type string, boolean or integer",
        );
    }
}

fn update(definition: &Changes<'_>) {
    definition.immutable(&["spec.scope", "spec.names.kind"]);
    let (old, new) = definition.both("spec.versions");
    let written = items(old).iter().filter(|version| version["storage"] == true).map(|version| &version["name"]);
    if let Some(name) = written
        .chain(items(&definition.old["status"]["storedVersions"]))
        .find(|name| items(new).iter().all(|one| one["name"] != **name))
    {
        let reason = format!(
            "Invalid value: {name}: missing from spec.versions; it was a storage version, and must remain until a storage migration removes it from status.storedVersions"
        );
        definition.refuse(route!["spec", "versions"], &reason);
    }
}
