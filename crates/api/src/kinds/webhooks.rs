//! MutatingWebhookConfiguration and ValidatingWebhookConfiguration.

use clearance_cel::{Dialect, Environment, Expected, notation::url};
use clearance_cluster::Cluster;
use clearance_model::{
    json_edit::{each_mut, fill},
    names::{self, Fault},
    route::{Origin, Place, Route},
};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::KindRules;
use crate::{common, field::Field};

pub(super) const RULES: KindRules = KindRules { takes_any_finalizer: true, defaults, validate, ..KindRules::USUAL };

fn defaults(_: &Cluster, configuration: &mut Value) {
    let mutates = configuration["kind"] == "MutatingWebhookConfiguration";
    for webhook in each_mut(configuration, "webhooks") {
        fill(
            webhook,
            json!({"failurePolicy": "Fail", "matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}, "timeoutSeconds": 10}),
        );
        fill(webhook, if mutates { json!({"reinvocationPolicy": "Never"}) } else { Value::Null });
        each_mut(webhook, "rules").for_each(|rule| fill(rule, json!({"scope": "*"})));
        webhook
            .pointer_mut("/clientConfig/service")
            .into_iter()
            .for_each(|service| fill(service, json!({"port": 443})));
    }
}

fn validate(configuration: &Field<'_, '_>) {
    let mut seen = HashSet::default();
    for webhook in configuration.items("webhooks") {
        let (name, why) = (webhook.at("name"), "should be a domain with at least three segments separated by dots");
        name.required()
            .is(|name| names::dns_subdomain(name).or((name.split('.').count() < 3).then_some(why)))
            .unique(&mut seen, name.text());
        webhook.each("rules", rule);
        webhook.at("failurePolicy").one_of(&["Fail", "Ignore"]);
        webhook.at("matchPolicy").one_of(&["Equivalent", "Exact"]);
        webhook.at("reinvocationPolicy").one_of(&["IfNeeded", "Never"]);
        webhook.at("sideEffects").required().one_of(&["None", "NoneOnDryRun"]);
        webhook.at("timeoutSeconds").between(1, 30);
        common::label_selector(&webhook.at("namespaceSelector"));
        common::label_selector(&webhook.at("objectSelector"));
        client(&webhook.at("clientConfig"));
        review_versions(&webhook, "admissionReviewVersions");
        let mut conditions = HashSet::default();
        for condition in webhook.items("matchConditions") {
            let (name, expression) = (condition.at("name"), condition.at("expression"));
            name.required().is(names::qualified).unique(&mut conditions, name.text());
            let environment = Environment {
                dialect: Dialect::Kubernetes(webhook.cluster().kube_version),
                has_params: false,
                variables: Vec::new(),
            };
            let place = Place { origin: Origin::default(), route: Route::default() };
            if expression.required().is_set()
                && let Err(why) = environment.compile(expression.text(), &place, Expected::Bool)
            {
                expression.invalid(&why);
            }
        }
    }
}

fn rule(rule: &Field<'_, '_>) {
    for key in ["operations", "apiGroups", "apiVersions"] {
        let is_mixed = rule.at(key).count() > 1 && rule.items(key).any(|item| item.text() == "*");
        rule.at(key).required().invalid_if(is_mixed, "if '*' is present, must not specify others");
    }
    rule.each("operations", |operation| _ = operation.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]));
    rule.items("apiVersions").chain(rule.items("resources")).for_each(|item| _ = item.not_empty());
    rule.at("scope").one_of(&["*", "Cluster", "Namespaced"]);
    let (resources, mut earlier) = (rule.at("resources"), HashSet::<&str>::default());
    for item in rule.items("resources") {
        if let Some((resource, subresource)) = item.text().split_once('/') {
            let is_covered = [format!("{resource}/*"), format!("*/{subresource}")]
                .iter()
                .any(|wide| earlier.contains(wide.as_str()));
            item.invalid_if(is_covered, "must not follow a wildcard that covers it");
        }
        earlier.insert(item.text());
    }
    // The server looks only at the last resource without a subresource.
    let is_last_named =
        rule.items("resources").map(|item| item.text()).filter(|name| !name.contains('/')).last() != Some("*");
    resources.required().invalid_if(
        earlier.contains("*/*") && resources.count() > 1,
        "if '*/*' is present, must not specify other resources",
    );
    resources.invalid_if(
        earlier.contains("*") && is_last_named,
        "if '*' is present, must not specify other resources without subresources",
    );
}

pub(super) fn client(client: &Field<'_, '_>) {
    client.exactly_one(&["url", "service"], "url or service");
    // It is not shown, since it may hold a password.
    if let Some((field, why)) = client.get("url").and_then(|field| address(field.text()).map(|why| (field, why))) {
        field.flaw(crate::FlawKind::Invalid, format!("Invalid value: {why}"));
    }
    if let Some(service) = client.get("service") {
        service.all_required(&["name", "namespace"]);
        common::port_number(&service.at("port"));
        service.at("path").is(|path| match path.strip_prefix('/') {
            _ if matches!(path, "" | "/") => None,
            Some(steps) => steps.strip_suffix('/').unwrap_or(steps).split('/').find_map(names::dns_subdomain),
            None => Some("must start with a '/'"),
        });
    }
}

fn address(text: &str) -> Fault {
    let authority = text.split('/').nth(2).unwrap_or_default();
    match url::parse(text) {
        Some(url) if url.scheme != "https" || url.host.is_empty() => {
            Some("'https' is the only allowed URL scheme; desired format: https://host[/path]")
        }
        Some(url) if authority.contains('@') || text.trim_end_matches('#').contains('#') || !url.query.is_empty() => {
            Some("user information, fragments and query parameters are not permitted in the URL")
        }
        Some(_) => None,
        None => Some("url must be a valid URL; desired format: https://host[/path]"),
    }
}

pub(super) fn review_versions(holder: &Field<'_, '_>, key: &str) {
    let mut seen = HashSet::default();
    holder.each(key, |version| _ = version.is(names::dns_1035_label).unique(&mut seen, version.text()));
    holder
        .at(key)
        .invalid_if(!seen.contains("v1") && !seen.contains("v1beta1"), "must include at least one of v1, v1beta1");
}
