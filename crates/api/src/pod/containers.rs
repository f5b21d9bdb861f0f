//! Containers' ports, probes, hooks and policies.

use clearance_model::{
    data::{
        pod_features::{CONTAINER_RESTART, SIDECARS, WITHOUT_POD_OS},
        validation_features::{IN_PLACE_RESIZE, RESOURCE_CLAIMS, RESTART_RULES, ZERO_SLEEP},
    },
    names,
    resources::is_huge_pages,
};
use foldhash::HashSet;

use super::variables;
use crate::{FlawKind, common, field::Field};

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// A protocol, an address and a port of the node.
type HostPorts<'t> = HashSet<(&'t str, &'t str, i64)>;

pub(super) fn validate(spec: &Field<'_, '_>) {
    let mut taken = HostPorts::default();
    for container in spec.items("containers") {
        validate_one(spec, &container, &mut taken);
        container
            .at("restartPolicy")
            .forbidden_if(!container.cluster_has(CONTAINER_RESTART), "may not be set for non-init containers");
    }
    for container in spec.items("initContainers") {
        validate_one(spec, &container, &mut HostPorts::default());
        let policy = container.at("restartPolicy");
        if !policy.cluster_has(CONTAINER_RESTART) {
            policy.one_of(&["Always"]);
        }
        let is_sidecar = policy.text() == "Always" && policy.cluster_has(SIDECARS);
        for key in ["lifecycle"].into_iter().chain(PROBES) {
            container
                .at(key)
                .forbidden_if(!is_sidecar, "may not be set for init containers without restartPolicy=Always");
        }
    }
    if spec.at("os.name").text() == "windows" && !spec.cluster_has(WITHOUT_POD_OS) {
        let why = "cannot be set for a windows pod";
        spec.at("shareProcessNamespace").forbidden_if(true, why);
        // The typed pod tells of those that are not empty.
        for container in spec.items("initContainers").chain(spec.items("containers")) {
            let own = container.at("securityContext.capabilities");
            own.forbidden_if(!own.has("add") && !own.has("drop"), why);
        }
    }
}

fn validate_one<'t>(spec: &Field<'_, 't>, container: &Field<'_, 't>, taken: &mut HostPorts<'t>) {
    container.at("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
    container.at("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
    let mut port_names = HashSet::default();
    for port in container.items("ports") {
        port.with("name", |name| _ = name.is(names::port_name).unique(&mut port_names, name.text()));
        let protocol = port.at("protocol").one_of(common::PROTOCOLS).text_or("TCP");
        let own =
            port.get("hostPort").or_else(|| port.get("containerPort").filter(|_| spec.at("hostNetwork").is_true()));
        if let Some(number) = own.and_then(|own| own.number()) {
            port.at("hostPort").unique(taken, (protocol, port.at("hostIP").text(), number));
        }
    }
    variables::validate(spec, container);
    mounts(container);
    resources(spec, container);
    PROBES.into_iter().for_each(|key| container.with(key, |field| probe(field, key == "readinessProbe")));
    for hook in ["lifecycle.postStart", "lifecycle.preStop"].into_iter().filter_map(|path| container.get(path)) {
        handler(&hook, "sleep");
        let (seconds, most) =
            (hook.at("sleep.seconds"), spec.at("terminationGracePeriodSeconds").number().unwrap_or(30));
        seconds.required_if(hook.has("sleep") && !hook.cluster_has(ZERO_SLEEP), "").at_least(0);
        seconds.invalid_if(seconds.number() > Some(most), "must be less than terminationGracePeriodSeconds");
    }
    if container.cluster_has(RESTART_RULES) {
        let has_rules = container.at("restartPolicyRules").at_most_items(20).is_set();
        container
            .at("restartPolicy")
            .required_if(has_rules, "must specify restartPolicy when restart rules are used")
            .one_of(&["Always", "Never", "OnFailure"]);
        for rule in container.items("restartPolicyRules") {
            rule.at("action").required().one_of(&["Restart", "RestartAllContainers"]);
            rule.at("exitCodes.operator").required().one_of(&["In", "NotIn"]);
        }
    } else if container.cluster_has(CONTAINER_RESTART) {
        container.at("restartPolicy").one_of(&["Always", "Never", "OnFailure"]);
    }
}

fn mounts(container: &Field<'_, '_>) {
    for mount in container.items("volumeMounts") {
        // The typed pod tells of any other.
        mount.at("mountPropagation").not_empty();
        let recursive = mount.at("recursiveReadOnly");
        if recursive.one_of(&["Disabled", "Enabled", "IfPossible"]).text_or("Disabled") != "Disabled" {
            recursive.forbidden_if(!mount.at("readOnly").is_true(), "may only be specified when readOnly is true");
            recursive.forbidden_if(
                mount.at("mountPropagation").text_or("None") != "None",
                "may only be specified when mountPropagation is None or not specified",
            );
        }
    }
    let (mut names, mut paths) = (HashSet::default(), HashSet::default());
    for device in container.items("volumeDevices") {
        let (name, path) = (device.at("name"), device.at("devicePath"));
        name.unique(&mut names, name.text());
        path.required().is(common::no_backsteps).unique(&mut paths, path.text());
    }
    for mount in container.items("volumeMounts").filter(|_| !paths.is_empty()) {
        let path = mount.at("mountPath");
        path.invalid_if(paths.contains(path.text()), "must not already exist as a path in volumeDevices");
    }
}

/// The typed pod has the amounts, and the names without a prefix.
fn resources(spec: &Field<'_, '_>, container: &Field<'_, '_>) {
    for (name, amount) in container.entries("resources.limits").chain(container.entries("resources.requests")) {
        common::container_resource(name).filter(|_| name.contains('/')).inspect(|why| amount.invalid_value(name, why));
        if is_huge_pages(name) {
            let page =
                name["hugepages-".len()..].parse::<clearance_model::amount::Amount>().map_or(0, |size| size.nanos());
            let is_whole = page > 0 && amount.amount().is_some_and(|amount| amount.nanos() % page == 0);
            amount.invalid_if(!is_whole, "is not a positive integer multiple of the page size");
        }
    }
    let mut seen = HashSet::default();
    for claim in container.items("resources.claims").filter(|claim| claim.cluster_has(RESOURCE_CLAIMS)) {
        let name = claim.at("name").required().text();
        claim.unique(&mut seen, (name, claim.at("request").is(names::dns_label).text()));
        if !spec.items("resourceClaims").any(|known| known.at("name").text() == name) {
            claim.flaw(
                FlawKind::Invalid,
                format!("Not found: {name:?}: must be one of the names in pod.spec.resourceClaims"),
            );
        }
    }
    let mut seen = HashSet::default();
    for policy in container.items("resizePolicy").filter(|policy| policy.cluster_has(IN_PLACE_RESIZE)) {
        let (name, restart) = (policy.at("resourceName"), policy.at("restartPolicy"));
        name.required().one_of(&["cpu", "memory"]).unique(&mut seen, name.text());
        restart.required().one_of(&["NotRequired", "RestartContainer"]);
        let cannot = spec.at("restartPolicy").text() == "Never" && restart.text() != "NotRequired";
        restart.invalid_if(cannot, "must be 'NotRequired' when `restartPolicy` is 'Never'");
    }
}

fn probe(probe: &Field<'_, '_>, is_of_readiness: bool) {
    handler(probe, "grpc");
    for key in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"] {
        probe.at(key).at_least(0);
    }
    let threshold = probe.at("successThreshold");
    threshold.invalid_if(!is_of_readiness && threshold.number() > Some(1), "must be 1");
    probe
        .at("terminationGracePeriodSeconds")
        .at_least(1)
        .forbidden_if(is_of_readiness, "must not be set for readinessProbes");
}

/// `own_type` is the one that only probes, or only hooks, have.
fn handler(handler: &Field<'_, '_>, own_type: &str) {
    handler.exactly_one(&["exec", "httpGet", "tcpSocket", own_type], "handler type");
    handler.with("exec", |exec| _ = exec.at("command").required());
    for target in ["httpGet", "tcpSocket", "grpc"].into_iter().filter_map(|key| handler.get(key)) {
        common::port_number_or_name(target.at("port").required());
        target.at("scheme").one_of(&["HTTP", "HTTPS"]);
        for header in target.items("httpHeaders") {
            let is_sound = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            let why = "a valid HTTP header must consist of alphanumeric characters or '-'";
            header.at("name").required().is(|name| (!is_sound(name)).then_some(why));
        }
    }
}
