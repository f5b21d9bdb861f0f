//! What the pod shares with its node: namespaces, ports and the runtime class.

use clearance_model::{
    cause::Cause,
    data::openshift::USER_NAMESPACE_LEVEL,
    pod::Pod,
    route,
    security_policy::{IdRange, PolicyKind},
};

use super::{Objections, Trial};

pub(super) fn generate(trial: &Trial<'_>, pod: &mut Pod) {
    let default = trial.policy.runtime_classes.as_ref().and_then(|classes| classes.default_runtime_class_name.clone());
    pod.spec.runtime_class_name = pod.spec.runtime_class_name.take().or(default);
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let (policy, pod) = (trial.policy, trial.pod);
    let namespaces = [
        ("hostNetwork", "network", pod.spec.host_network && !policy.host_network),
        ("hostPID", "PID", pod.spec.host_pid && !policy.host_pid),
        ("hostIPC", "IPC", pod.spec.host_ipc && !policy.host_ipc),
    ];
    for (field, name, _) in namespaces.into_iter().filter(|(.., refused)| *refused) {
        objections.add(
            Cause::needed(route!["spec", field]),
            format!("Invalid value: true: Host {name} is not allowed to be used"),
        );
    }
    if policy.requires_user_namespace && trial.submitted.meets(USER_NAMESPACE_LEVEL) && !pod.has_user_namespace() {
        objections.add(Cause::needed(route!["spec", "hostUsers"]), "Host Users must be set to false");
    }
    for (port, route) in pod.containers().flat_map(|(slot, container)| pod.host_ports(slot, container)) {
        if port > 0 && !IdRange::any_holds(&policy.host_ports, port.into()) {
            let reason = match policy.policy_kind {
                PolicyKind::Scc => "Host ports are not allowed to be used".into(),
                PolicyKind::Psp => format!(
                    "Host port {port} is not allowed to be used. Allowed ports: [{}]",
                    itertools::join(&policy.host_ports, ", ")
                ),
            };
            objections.add(Cause::needed(route), format!("Invalid value: hostPort {port}: {reason}"));
        }
    }
    if let Some((classes, name)) = policy.runtime_classes.as_ref().zip(pod.spec.runtime_class_name.as_ref())
        && !classes.allowed_runtime_class_names.iter().any(|allowed| allowed == "*" || allowed == name)
    {
        objections.add(
            Cause::needed(route!["spec", "runtimeClassName"]),
            format!("Invalid value: {name:?}: the runtime class is not allowed"),
        );
    }
}
