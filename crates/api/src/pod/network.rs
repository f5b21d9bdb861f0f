//! A pod's host name and name resolution.

use clearance_model::{
    data::validation_features::{FREE_SEARCH_DOMAINS, HOSTNAME_OVERRIDE},
    names,
};

use crate::{common, field::Field};

pub(super) fn validate(spec: &Field<'_, '_>) {
    spec.at("hostname").is(names::dns_label);
    spec.at("subdomain").is(names::dns_label);
    if let Some(name) = spec.get("hostnameOverride").filter(|name| name.cluster_has(HOSTNAME_OVERRIDE)) {
        name.is(names::dns_subdomain).at_most_bytes(name.text().len(), 64);
        name.forbidden_if(spec.at("hostNetwork").is_true(), "may not be specified when hostNetwork is true");
        name.forbidden_if(
            spec.at("setHostnameAsFQDN").is_true(),
            "may not be specified when setHostnameAsFQDN is true",
        );
    }
    for alias in spec.items("hostAliases") {
        common::address(&alias.at("ip"));
        alias.each("hostnames", |name| _ = name.is(names::dns_subdomain));
    }
    let policy = spec.at("dnsPolicy").one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]).text();
    let config = spec.at("dnsConfig");
    config
        .at("nameservers")
        .required_if(policy == "None", "must provide at least one DNS nameserver when `dnsPolicy` is None")
        .at_most_items(3);
    config.each("nameservers", |server| _ = common::address(server));
    config.each("options", |option| _ = option.at("name").required());
    config
        .at("searches")
        .at_most_items(32)
        .at_most_bytes(config.items("searches").map(|one| one.text().len() + 1).sum(), 2049);
    for search in config.items("searches") {
        let (text, is_free) = (search.text(), search.cluster_has(FREE_SEARCH_DOMAINS));
        let domain = text.strip_suffix('.').unwrap_or(text);
        let has_underscores = |part: &str| names::is_lower_word(part.strip_prefix('_').unwrap_or(part), b"-_");
        if !(is_free && (text == "." || (domain.len() <= 253 && domain.split('.').all(has_underscores)))) {
            search.is(|_| names::dns_subdomain(domain));
        }
    }
}
