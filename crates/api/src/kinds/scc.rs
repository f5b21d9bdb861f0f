//! OpenShift's SecurityContextConstraints.

use clearance_model::names;

use super::KindRules;
use crate::field::Field;

pub(super) const RULES: KindRules = KindRules { validate, ..KindRules::USUAL };

fn validate(scc: &Field<'_, '_>) {
    scc.at("priority").at_least(0);
    scc.at("runAsUser.type").required().one_of(&["MustRunAs", "MustRunAsNonRoot", "MustRunAsRange", "RunAsAny"]);
    scc.at("runAsUser.uid").at_least(0);
    scc.at("seLinuxContext.type").required().one_of(&["MustRunAs", "RunAsAny"]);
    for strategy in ["fsGroup", "supplementalGroups"].map(|key| scc.at(key)) {
        strategy.at("type").one_of(&["MustRunAs", "RunAsAny"]);
        for range in strategy.items("ranges") {
            let least = range.at("min");
            least.at_least(0).invalid_if(
                least.number().unwrap_or(0) > range.at("max").number().unwrap_or(0),
                "min cannot be greater than max",
            );
        }
    }
    let lists = |key, name: &str| scc.items(key).any(|item| item.text() == name);
    for added in scc.items("defaultAddCapabilities").chain(scc.items("allowedCapabilities")) {
        added.invalid_if(
            lists("requiredDropCapabilities", added.text()),
            "capability is listed here and in requiredDropCapabilities",
        );
    }
    let why = "required capabilities must be empty when all capabilities are allowed by a wildcard";
    scc.at("requiredDropCapabilities").forbidden_if(lists("allowedCapabilities", "*"), why);
    let (default, allowed) = (scc.at("defaultAllowPrivilegeEscalation"), scc.at("allowPrivilegeEscalation"));
    let why =
        "Cannot set DefaultAllowPrivilegeEscalation to true without also setting AllowPrivilegeEscalation to true";
    default.invalid_if(default.is_true() && allowed.is_set() && !allowed.is_true(), why);
    let volumes = scc.at("volumes");
    let has_others = scc.items("volumes").any(|kind| !matches!(kind.text(), "none" | "hostPath"))
        || scc.at("allowHostDirVolumePlugin").is_true();
    volumes.invalid_if(lists("volumes", "none") && has_others, "if 'none' is specified, no other values are allowed");
    let takes_flex = volumes.node.is_none() || lists("volumes", "flexVolume") || lists("volumes", "*");
    scc.at("allowedFlexVolumes")
        .forbidden_if(!takes_flex, "volumes does not include 'flexVolume' or '*', so no flex volumes are allowed");
    scc.each("allowedFlexVolumes", |volume| _ = volume.at("driver").required());
    sysctls(scc);
}

fn sysctls(scc: &Field<'_, '_>) {
    for key in ["allowedUnsafeSysctls", "forbiddenSysctls"] {
        for sysctl in scc.items(key) {
            let name = sysctl.text().strip_suffix('*').map_or(sysctl.text().into(), |prefix| format!("{prefix}a"));
            sysctl.invalid_if(
                !name.split('.').all(|part| names::is_lower_word(part, b"-_")),
                "must be the name of a sysctl, or its start and `*`",
            );
            sysctl.forbidden_if(
                sysctl.text() == "*" && scc.at(key).count() > 1,
                "if '*' is present, must not specify other sysctls",
            );
        }
    }
    let covers =
        |wide: &str, name: &str| wide.strip_suffix('*').map_or(wide == name, |prefix| name.starts_with(prefix));
    for allowed in scc.items("allowedUnsafeSysctls") {
        let overlaps =
            |other: Field<'_, '_>| covers(allowed.text(), other.text()) || covers(other.text(), allowed.text());
        allowed.invalid_if(scc.items("forbiddenSysctls").any(overlaps), "sysctl overlaps with one in forbiddenSysctls");
    }
}
