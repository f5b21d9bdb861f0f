//! Containers' ports, variables, probes and hooks.

use clearance_model::{
    data::pod_features::{CONTAINER_RESTART, FREE_VARIABLE_NAMES, SIDECARS, WITHOUT_POD_OS},
    fields::{Fields, Held},
};
use foldhash::HashSet;

use super::{field::Field, names};

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const VALUE_SOURCES: [&str; 5] = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];
const NOT_NEGATIVE: std::ops::RangeInclusive<i64> = 0..=i64::MAX;

/// A protocol, an address and a port of the node.
type HostPorts<'t> = HashSet<(&'t str, &'t str, i64)>;

pub(super) fn validate<'t, N: Fields<'t>>(spec: &Field<'_, N>) {
    let is_on_host = spec.node.field("hostNetwork").is_some_and(|flag| flag.held() == Held::Bool(true));
    let mut taken = HostPorts::default();
    spec.each("containers", |container| {
        common(container, is_on_host, &mut taken);
        if container.has("restartPolicy") {
            container.flaw_unless(
                CONTAINER_RESTART,
                "restartPolicy",
                "Forbidden: may not be set for non-init containers",
            );
        }
    });
    spec.each("initContainers", |container| {
        common(container, is_on_host, &mut HostPorts::default());
        let policy = container.node.text("restartPolicy");
        if ["Never", "OnFailure"].contains(&policy) {
            let reason = format!("Unsupported value: {policy:?}: supported values: \"Always\"");
            container.flaw_unless(CONTAINER_RESTART, "restartPolicy", reason);
        }
        for key in ["lifecycle"].into_iter().chain(PROBES).filter(|key| container.has(key)) {
            let reason = "Forbidden: may not be set for init containers without restartPolicy=Always";
            container.flaw_unless((policy == "Always").then_some(SIDECARS), key, reason);
        }
    });
    resources(spec);
    if spec.node.field("os").is_some_and(|os| os.text("name") == "windows") {
        on_windows(spec);
    }
}

/// The fields that a Windows pod may not have and that the typed pod does not show.
fn on_windows<'t, N: Fields<'t>>(spec: &Field<'_, N>) {
    let forbid = |holder: &Field<'_, N>, key| {
        holder.flaw_unless(WITHOUT_POD_OS, key, "Forbidden: cannot be set for a windows pod")
    };
    if spec.has("shareProcessNamespace") {
        forbid(spec, "shareProcessNamespace");
    }
    let is_empty = |capabilities: N| ["add", "drop"].iter().all(|key| capabilities.each(key).next().is_none());
    for list in ["initContainers", "containers"] {
        spec.each(list, |container| {
            container.with("securityContext", |context| {
                if context.node.field("capabilities").is_some_and(is_empty) {
                    forbid(context, "capabilities");
                }
            });
        });
    }
}

fn common<'t, N: Fields<'t>>(container: &Field<'_, N>, is_on_host: bool, taken: &mut HostPorts<'t>) {
    container.one_of("imagePullPolicy", &["Always", "IfNotPresent", "Never"]);
    container.one_of("terminationMessagePolicy", &["File", "FallbackToLogsOnError"]);
    container.one_of("restartPolicy", &["Always", "Never", "OnFailure"]);
    let mut port_names = HashSet::default();
    container.each("ports", |port| {
        let name = port.formed("name", names::port_name);
        if !name.is_empty() && !port_names.insert(name) {
            port.flaw("name", format!("Duplicate value: {name:?}"));
        }
        let protocol =
            Some(port.one_of("protocol", &["SCTP", "TCP", "UDP"])).filter(|name| !name.is_empty()).unwrap_or("TCP");
        let own = port.node.number("hostPort").filter(|number| *number != 0);
        let (number, address) = (own.or(port.node.number("containerPort").filter(|_| is_on_host)), port.text("hostIP"));
        if let Some(number) = number.filter(|number| !taken.insert((protocol, address, *number))) {
            port.flaw("hostPort", format!("Duplicate value: \"{protocol}/{address}/{number}\""));
        }
    });
    container.each("env", variable);
    container.each("envFrom", |source| source.exactly_one(&["configMapRef", "secretRef"], "source"));
    PROBES.into_iter().for_each(|key| container.with(key, |field| probe(field, key == "readinessProbe")));
    container.with("lifecycle", |lifecycle| {
        for hook in ["postStart", "preStop"] {
            lifecycle.with(hook, |hook| handler(hook, "sleep"));
        }
    });
    resources(container);
}

fn resources<'t, N: Fields<'t>>(holder: &Field<'_, N>) {
    holder.with("resources", |resources| {
        for side in ["limits", "requests"] {
            resources.with(side, |list| list.node.fields().for_each(|(name, _)| list.quantity(name)));
        }
    });
}

fn variable<'t, N: Fields<'t>>(variable: &Field<'_, N>) {
    let (name, value) = (variable.required("name"), variable.text("value"));
    let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    if !name.chars().all(|c| c != '=' && (' '..='~').contains(&c)) {
        variable.invalid("name", name, "must consist only of printable ASCII characters other than '='");
    } else if !is_plain {
        let reason =
            format!("Invalid value: {name:?}: must be letters, digits, '_', '-' or '.', and not start with a digit");
        variable.flaw_unless(FREE_VARIABLE_NAMES, "name", reason);
    }
    variable.with("valueFrom", |source| {
        if !value.is_empty() {
            source.flaw("", "Invalid value: \"\": may not be specified when `value` is not empty");
        }
        source.exactly_one(&VALUE_SOURCES, "source");
        for reference in ["configMapKeyRef", "secretKeyRef"] {
            source.with(reference, |reference| {
                reference.required("name");
                reference.formed("name", names::dns_subdomain);
                reference.required("key");
            });
        }
    });
}

fn probe<'t, N: Fields<'t>>(probe: &Field<'_, N>, is_of_readiness: bool) {
    handler(probe, "grpc");
    for key in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold"] {
        probe.within(key, NOT_NEGATIVE);
    }
    if let Some(threshold) =
        probe.within("successThreshold", NOT_NEGATIVE).filter(|times| *times > 1 && !is_of_readiness)
    {
        probe.invalid("successThreshold", threshold, "must be 1");
    }
    if probe.within("terminationGracePeriodSeconds", 1..=i64::MAX).is_some() && is_of_readiness {
        probe.flaw("terminationGracePeriodSeconds", "Invalid value: must not be set for readinessProbes");
    }
}

/// `own_type` is the one that only probes, or only hooks, have.
fn handler<'t, N: Fields<'t>>(handler: &Field<'_, N>, own_type: &str) {
    handler.exactly_one(&["exec", "httpGet", "tcpSocket", own_type], "handler type");
    handler.with("exec", |exec| {
        if exec.node.each("command").next().is_none() {
            exec.flaw("command", "Required value");
        }
    });
    for key in ["httpGet", "tcpSocket", "grpc"] {
        handler.with(key, |target| {
            target.one_of("scheme", &["HTTP", "HTTPS"]);
            match target.node.field("port").map(N::held) {
                Some(Held::Text(_)) if key != "grpc" => _ = target.formed("port", names::port_name),
                Some(_) => _ = target.within("port", 1..=65535),
                None => target.invalid("port", 0, "must be between 1 and 65535, inclusive"),
            }
        });
    }
}
