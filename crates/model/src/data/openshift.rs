//! What OpenShift ships: its default SCCs and their grants, and the namespaces that it treats specially.
//!
//! The facts are those of the release branches of openshift/cluster-kube-apiserver-operator,
//! openshift/apiserver-library-go and openshift/cluster-policy-controller.

use std::sync::OnceLock;

use crate::{
    Object, Text,
    level::PolicyVersion,
    rbac::Principal,
    security_context::SeLinuxOptions,
    security_policy::{IdRange, Ids, SeccompProfiles, SecurityPolicy, SubjectList},
    user::AUTHENTICATED,
    version::{KubeVersion, OpenShiftVersion},
};

/// The namespaces in which no SCC applies.
pub const RUN_LEVEL_NAMESPACES: [&str; 6] =
    ["default", "kube-system", "kube-public", "openshift", "openshift-infra", "openshift-node"];

/// The namespaces of the platform, less their `openshift-`, whose labels are not synchronised even if they ask for it.
const NEVER_SYNCHRONISED: &str = "\
    apiserver apiserver-operator authentication authentication-operator cloud-controller-manager \
    cloud-controller-manager-operator cloud-credential-operator cloud-network-config-controller cluster-csi-drivers \
    cluster-machine-approver cluster-node-tuning-operator cluster-samples-operator cluster-storage-operator \
    cluster-version config config-managed config-operator console console-operator console-user-settings \
    controller-manager controller-manager-operator dns dns-operator etcd etcd-operator host-network image-registry infra \
    ingress ingress-canary ingress-operator insights kni-infra kube-apiserver kube-apiserver-operator \
    kube-controller-manager kube-controller-manager-operator kube-scheduler kube-scheduler-operator \
    kube-storage-version-migrator kube-storage-version-migrator-operator machine-api machine-config-operator marketplace \
    monitoring multus network-diagnostics network-operator node nutanix-infra oauth-apiserver openstack-infra \
    operator-lifecycle-manager ovirt-infra sdn service-ca service-ca-operator user-workload-monitoring vsphere-infra";

/// Whether OpenShift derives no Pod Security labels for this namespace, whatever it asks for.
pub fn is_never_synchronised(namespace: &str) -> bool {
    match namespace.strip_prefix("openshift-") {
        Some(rest) => NEVER_SYNCHRONISED.split(' ').any(|name| name == rest),
        None => namespace == "kube-node-lease" || RUN_LEVEL_NAMESPACES.contains(&namespace),
    }
}

/// Something that only some releases do: the first and the last minor release with it.
#[derive(Clone, Copy, Debug)]
pub struct Behaviour(u32, u32);

impl Behaviour {
    const fn since(minor: u32) -> Self {
        Self(minor, u32::MAX)
    }
}

impl OpenShiftVersion {
    /// Whether this release behaves in this way.
    pub fn has(self, Behaviour(first, last): Behaviour) -> bool {
        (first..=last).contains(&self.0)
    }
}

/// An SCC sees seccomp annotations only, and tells `docker/default` from `runtime/default`.
pub const IGNORES_SECCOMP_FIELDS: Behaviour = Behaviour(9, 10);
/// An SCC that allows the runtime's default seccomp profile allows every other too.
pub const TAKES_ANY_SECCOMP_FOR_DEFAULT: Behaviour = Behaviour(11, 11);
/// An SCC sets `runAsNonRoot` for every user but root.
pub const MARKS_NON_ROOT: Behaviour = Behaviour::since(11);
/// No SCC applies to a Windows pod.
pub const SKIPS_WINDOWS: Behaviour = Behaviour::since(11);
/// An SCC copies seccomp annotations over their fields.
pub const WRITES_SECCOMP_FIELDS: Behaviour = Behaviour::since(13);
/// `openshift.io/required-scc` limits the choice to one SCC.
pub const REQUIRED_SCC: Behaviour = Behaviour::since(14);
/// An SCC's `userNamespaceLevel` counts.
pub const USER_NAMESPACE_LEVEL: Behaviour = Behaviour::since(18);

/// Pod Security warns and audits at `restricted`, and labels are synchronised.
pub const POD_SECURITY: Behaviour = Behaviour::since(11);
/// It enforces them too, unless a feature gate says otherwise.
pub const ENFORCES_POD_SECURITY: Behaviour = Behaviour::since(FIRST_ENFORCING.0);
pub const FIRST_ENFORCING: OpenShiftVersion = OpenShiftVersion(23);
/// A CSIDriver's label limits who may mount its inline volumes.
pub const INLINE_VOLUME_SECURITY: Behaviour = Behaviour::since(13);
/// Synchronisation replaces the labels that someone else has set.
pub const OVERWRITES_LABELS: Behaviour = Behaviour(11, 13);
/// A controller keeps `default`, `kube-system` and `kube-public` at `privileged`.
pub const FORCES_PRIVILEGED: Behaviour = Behaviour::since(14);

/// The revision of the Pod Security Standards that synchronised labels name.
pub fn synchronised_version(release: OpenShiftVersion) -> PolicyVersion {
    if release.0 < 17 { PolicyVersion::Pinned(KubeVersion(24)) } else { PolicyVersion::Latest }
}

/// The sysctls that SCCs came to count as safe, and from which minor release.
const LATER_SAFE_SYSCTLS: [(&str, u32); 7] = [
    ("net.ipv4.tcp_keepalive_time", 16),
    ("net.ipv4.tcp_fin_timeout", 16),
    ("net.ipv4.tcp_keepalive_intvl", 16),
    ("net.ipv4.tcp_keepalive_probes", 16),
    ("net.ipv4.ip_local_reserved_ports", 21),
    ("net.ipv4.tcp_rmem", 21),
    ("net.ipv4.tcp_wmem", 21),
];

/// Whether `release` allows a sysctl that the first ones did not.
pub fn is_later_safe_sysctl(name: &str, release: OpenShiftVersion) -> bool {
    LATER_SAFE_SYSCTLS.iter().any(|(safe, since)| *safe == name && release.0 >= *since)
}

/// The volume types that every default SCC allows, and from which minor release.
const VOLUMES: [(&str, u32); 9] = [
    ("configMap", 9),
    ("downwardAPI", 9),
    ("emptyDir", 9),
    ("persistentVolumeClaim", 9),
    ("projected", 9),
    ("secret", 9),
    ("ephemeral", 12),
    ("csi", 13),
    ("image", 20),
];

/// The SCCs that a ClusterRoleBinding gives to everyone who has signed in.
pub const BOUND_TO_ALL: [&str; 2] = ["restricted-v2", "restricted-v3"];

fn texts<const N: usize>(names: [&str; N]) -> Vec<Text> {
    names.map(Text::from).into()
}

/// The default SCCs of a release, by name.
pub fn default_sccs(release: OpenShiftVersion) -> &'static [(&'static str, SecurityPolicy)] {
    const NEWEST: u32 = OpenShiftVersion::NEWEST.0;
    static BY_MINOR: [OnceLock<Vec<(&str, SecurityPolicy)>>; NEWEST as usize + 1] = [const { OnceLock::new() }; _];
    let minor = release.0.min(NEWEST);
    BY_MINOR[minor as usize].get_or_init(|| shipped_in(minor))
}

fn shipped_in(minor: u32) -> Vec<(&'static str, SecurityPolicy)> {
    let volumes = |extra: &[&str]| {
        let common = VOLUMES.iter().filter(|(_, since)| minor >= *since).map(|(name, _)| name);
        itertools::sorted(common.chain(extra).copied().map(Text::from)).collect()
    };
    let restricted = || SecurityPolicy {
        escalation: true,
        run_as_user: Ids::Allocated,
        fs_group: Ids::Allocated,
        selinux: Some(SeLinuxOptions::default()),
        dropped_capabilities: texts(["KILL", "MKNOD", "SETUID", "SETGID"]),
        volumes: volumes(&[]),
        ..SecurityPolicy::default()
    };
    let v2 = |v1: SecurityPolicy| SecurityPolicy {
        escalation: false,
        dropped_capabilities: texts(["ALL"]),
        allowed_capabilities: texts(["NET_BIND_SERVICE"]),
        seccomp: SeccompProfiles { allowed: texts(["runtime/default"]), default: Some("runtime/default".into()) },
        ..v1
    };
    let nonroot = || SecurityPolicy { run_as_user: Ids::NonRoot, fs_group: Ids::Any, ..restricted() };
    let anyuid = || SecurityPolicy { run_as_user: Ids::Any, dropped_capabilities: texts(["MKNOD"]), ..nonroot() };
    let hostmount = || SecurityPolicy { volumes: volumes(&["hostPath", "nfs"]), ..anyuid() };
    let on_network = || SecurityPolicy { host_network: true, host_ports: vec![IdRange::ALL_PORTS], ..restricted() };
    let hostnetwork = || SecurityPolicy { supplemental_groups: Ids::Allocated, ..on_network() };
    let hostaccess =
        || SecurityPolicy { host_pid: true, host_ipc: true, volumes: volumes(&["hostPath"]), ..on_network() };
    let any_seccomp = || SeccompProfiles { allowed: texts(["*"]), default: None };
    let in_user_namespace = |min: i64, base: SecurityPolicy| {
        let ids = || Ids::Must(vec![IdRange { min, max: 65534 }]);
        SecurityPolicy {
            requires_user_namespace: true,
            run_as_user: ids(),
            fs_group: ids(),
            supplemental_groups: ids(),
            ..base
        }
    };
    let nested = SecurityPolicy {
        dropped_capabilities: Vec::new(),
        allowed_capabilities: texts(["SETUID", "SETGID"]),
        selinux: Some(SeLinuxOptions { r#type: "container_engine_t".into(), ..SeLinuxOptions::default() }),
        seccomp: any_seccomp(),
        ..restricted()
    };
    let privileged = SecurityPolicy {
        users: texts(["system:admin", "system:serviceaccount:openshift-infra:build-controller"]),
        groups: texts(["system:cluster-admins", "system:nodes", "system:masters"]),
        privileged: true,
        run_as_user: Ids::Any,
        fs_group: Ids::Any,
        selinux: None,
        dropped_capabilities: Vec::new(),
        allowed_capabilities: texts(["*"]),
        unsafe_sysctls: texts(["*"]),
        seccomp: any_seccomp(),
        volumes: texts(["*", "hostPath"]),
        ..hostaccess()
    };
    let table = [
        (
            "restricted",
            9,
            SecurityPolicy { groups: if minor < 11 { texts([AUTHENTICATED]) } else { Vec::new() }, ..restricted() },
        ),
        ("restricted-v2", 11, v2(restricted())),
        ("restricted-v3", 20, in_user_namespace(1000, v2(restricted()))),
        ("nested-container", 20, in_user_namespace(0, nested)),
        ("nonroot", 9, nonroot()),
        ("nonroot-v2", 11, v2(nonroot())),
        ("anyuid", 9, SecurityPolicy { priority: 10, groups: texts(["system:cluster-admins"]), ..anyuid() }),
        (
            "hostmount-anyuid",
            9,
            SecurityPolicy {
                users: texts(["system:serviceaccount:openshift-infra:pv-recycler-controller"]),
                ..hostmount()
            },
        ),
        ("hostmount-anyuid-v2", 17, SecurityPolicy { selinux: None, ..hostmount() }),
        ("hostnetwork", 9, hostnetwork()),
        ("hostnetwork-v2", 11, v2(hostnetwork())),
        ("hostaccess", 9, hostaccess()),
        ("privileged", 9, privileged),
    ];
    table.into_iter().filter(|(_, since, _)| minor >= *since).map(|(name, _, policy)| (name, policy)).collect()
}

/// The SCC with this name that a release ships.
pub fn default_scc(release: OpenShiftVersion, name: &str) -> Option<&'static SecurityPolicy> {
    default_sccs(release).iter().find_map(|(shipped, policy)| (*shipped == name).then_some(policy))
}

/// The entries of an SCC's `users` and `groups` that `release` does not ship in the SCC of that name.
pub fn added_entries(
    release: OpenShiftVersion,
    scc: &Object<SecurityPolicy>,
) -> impl Iterator<Item = (SubjectList, usize, Principal<'_>)> {
    let shipped = default_scc(release, scc.name());
    scc.listed()
        .filter(move |(.., principal)| shipped.is_none_or(|own| own.listed().all(|entry| entry.2 != *principal)))
}
