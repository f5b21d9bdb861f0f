//! The objects that bring a module to the nodes, and let a pod use its type.
//!
//! Only checked identifiers reach the YAML, and those that YAML could take for something else are quoted.

use clearance_model::selinux::SELF;
use itertools::Itertools;

use super::{Module, ModuleName};

/// A MachineConfig that installs the module on a pool's nodes before their kubelets start.
pub fn machine_config(module: &Module, pool: &ModuleName) -> String {
    let (name, cil) = (&module.name, module.to_string());
    let (path, data) = (format!("/etc/selinux/clearance/{name}.cil"), data_encoding::BASE64.encode(cil.as_bytes()));
    let readable = cil.lines().map(|line| format!("#   {line}")).join("\n");
    format!(
        r#"# Applying this reboots the pool's nodes in turn. It installs:
{readable}
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-{pool}-selinux-{name}
  labels:
    machineconfiguration.openshift.io/role: "{pool}"
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: {path}
          mode: 420
          overwrite: true
          contents:
            source: data:text/plain;base64,{data}
    systemd:
      units:
        - name: selinux-{name}.service
          enabled: true
          contents: |
            [Unit]
            Description=Install the SELinux module {name}
            Before=kubelet.service

            [Service]
            Type=oneshot
            RemainAfterExit=yes
            ExecStart=/usr/sbin/semodule -i {path}

            [Install]
            WantedBy=multi-user.target
"#
    )
}

/// A SelinuxProfile for the Security Profiles Operator.
pub fn profile(module: &Module) -> String {
    let allow = module.rules.iter().flat_map(|(target, classes)| {
        let target = if target == SELF { "@self" } else { target };
        let classes = classes
            .iter()
            .map(|(class, permissions)| format!("      {class:?}: {:?}", permissions.iter().collect_vec()));
        [format!("    {target:?}:")].into_iter().chain(classes)
    });
    format!(
        r#"# Check the type against the profile's `status.usage`, which differs between releases of the operator.
# For network access inherit `net_container` too, which the operator's `allowedSystemProfiles` must list.
apiVersion: security-profiles-operator.x-k8s.io/v1alpha2
kind: SelinuxProfile
metadata:
  name: "{}"
spec:
  inherit:
    - kind: System
      name: container
  allow:
{}
"#,
        module.name,
        allow.format("\n")
    )
}

/// An SCC that gives pods the module's type and allows them host paths, and a role to grant it with.
pub fn scc(module: &Module) -> String {
    let (name, domain) = (&module.name, module.domain());
    format!(
        r#"# On OpenShift, grant this SCC to the pod's service account:
#   oc -n NAMESPACE create rolebinding selinux-{name} --clusterrole selinux-{name} --serviceaccount NAMESPACE:ACCOUNT
# and annotate the pod with `openshift.io/required-scc: selinux-{name}`. Leave `seLinuxOptions` out: the SCC fills in
# the type and the project's level, and refuses a pod that names only the type.
# Elsewhere, set `securityContext.seLinuxOptions.type: {domain}`.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: selinux-{name}
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: false
requiredDropCapabilities: [MKNOD]
runAsUser:
  type: RunAsAny
fsGroup:
  type: RunAsAny
supplementalGroups:
  type: RunAsAny
seLinuxContext:
  type: MustRunAs
  seLinuxOptions:
    type: {domain}
seccompProfiles: [runtime/default]
volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, hostPath, persistentVolumeClaim, projected, secret]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: selinux-{name}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [selinux-{name}]
    verbs: [use]
"#
    )
}
