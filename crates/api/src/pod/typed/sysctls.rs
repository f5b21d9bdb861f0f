//! The names of sysctls, and the namespaces that they belong to.

use clearance_cluster::Cluster;
use clearance_model::{
    data::pod_features::{OWN_SYSCTLS_ONLY, SYSCTL_SLASHES},
    names::is_lower_word,
    pod::{Pod, pod_context},
};
use foldhash::HashSet;

use super::Problems;

/// The sysctls of the IPC namespace, beside those under `fs.mqueue`.
const OF_IPC: [&str; 10] = [
    "kernel.sem",
    "kernel.shm",
    "kernel.shmall",
    "kernel.shmmax",
    "kernel.shmmni",
    "kernel.shm_rmid_forced",
    "kernel.msg",
    "kernel.msgmax",
    "kernel.msgmnb",
    "kernel.msgmni",
];

pub(super) fn validate(cluster: &Cluster, pod: &Pod, problems: &mut Problems) {
    let mut seen = HashSet::default();
    for (index, sysctl) in pod.spec.security_context.sysctls.iter().enumerate() {
        let (name, route) = (sysctl.name.as_str(), || pod_context("sysctls").to(index).to("name"));
        let dotted = if cluster.has(SYSCTL_SLASHES) { name.replace('/', ".") } else { name.into() };
        if name.len() > 253 || !dotted.split('.').all(|part| is_lower_word(part, b"-_")) {
            problems.invalid(
                route(),
                name,
                "must be at most 253 characters of lower-case words, with dots between them",
            );
        } else if !seen.insert(name) {
            problems.add(route(), format!("Duplicate value: {name:?}"));
        }
        let shared = [
            ("hostNetwork", pod.spec.host_network && dotted.starts_with("net.")),
            ("hostIPC", pod.spec.host_ipc && (OF_IPC.contains(&dotted.as_str()) || dotted.starts_with("fs.mqueue."))),
        ];
        for (field, _) in shared.into_iter().filter(|(_, is_the_nodes)| *is_the_nodes && cluster.has(OWN_SYSCTLS_ONLY))
        {
            problems.invalid(route(), name, &format!("may not be specified when '{field}' is true"));
        }
    }
}
