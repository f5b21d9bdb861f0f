//! A pod, without what differs between the replicas of one template.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    NameRef, StringMap,
    security_context::{PodSecurityContext, SecurityContext},
    volume::Volume,
};
pub use crate::container_slot::ContainerSlot;
use crate::{Text, demands::Demands, launch::Launches, route, route::Route};

/// The annotation that names a pod's seccomp profile before the field existed.
pub const SECCOMP_POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// The same for a container, whose name follows.
pub const SECCOMP_CONTAINER_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
/// The annotation that names a container's AppArmor profile, followed by its name.
pub const APPARMOR_CONTAINER_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
/// The annotation that pins a pod to one SCC.
pub const REQUIRED_SCC_ANNOTATION: &str = "openshift.io/required-scc";
/// The annotation that names the PodSecurityPolicy that admitted a pod.
pub const PSP_ANNOTATION: &str = "kubernetes.io/psp";
/// The annotation that marks the API server's copy of a kubelet's static pod.
pub const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";
/// The name of the injected token volume, less the random suffix that each pod's has.
pub const TOKEN_VOLUME: &str = "kube-api-access";

/// The annotation that names the SCC that admitted a pod.
pub const SCC_ANNOTATION: &str = "openshift.io/scc";
/// Where containers find their account's token.
pub const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Whether this is [`TOKEN_VOLUME`] with a suffix.
pub fn is_token_name(name: &str) -> bool {
    name.strip_prefix(TOKEN_VOLUME).is_some_and(|suffix| suffix.starts_with('-'))
}

/// A pod or pod template. Routes into it start at `metadata` or `spec`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pod {
    /// Only the annotations for which [`Pod::reads_annotation`] holds.
    pub annotations: StringMap,
    pub spec: PodSpec,
    /// These two are shared, since admission copies a pod for each SCC that it tries.
    pub demands: Arc<Demands>,
    pub launches: Arc<Launches>,
}

impl Pod {
    /// Whether any gate or plan reads this annotation.
    pub fn reads_annotation(key: &str) -> bool {
        [SECCOMP_POD_ANNOTATION, REQUIRED_SCC_ANNOTATION, SCC_ANNOTATION, PSP_ANNOTATION, MIRROR_ANNOTATION]
            .contains(&key)
            || key.starts_with(SECCOMP_CONTAINER_PREFIX)
            || key.starts_with(APPARMOR_CONTAINER_PREFIX)
    }

    /// Init, ordinary and ephemeral containers, in the order that admission visits them.
    pub fn containers(&self) -> impl Iterator<Item = (ContainerSlot, &Container)> {
        let spec = &self.spec;
        [
            ("initContainers", &spec.init_containers),
            ("containers", &spec.containers),
            ("ephemeralContainers", &spec.ephemeral_containers),
        ]
        .into_iter()
        .flat_map(|(list, all)| all.iter().enumerate().map(move |(index, one)| (ContainerSlot { list, index }, one)))
    }

    /// The same containers in the same order, to be changed.
    pub fn containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.spec.containers_mut()
    }

    /// The container in `slot`.
    pub fn container(&self, slot: ContainerSlot) -> Option<&Container> {
        match slot.list {
            "initContainers" => self.spec.init_containers.get(slot.index),
            "containers" => self.spec.containers.get(slot.index),
            _ => self.spec.ephemeral_containers.get(slot.index),
        }
    }

    /// Whether this is the API server's copy of a kubelet's static pod.
    pub fn is_mirror(&self) -> bool {
        self.annotations.get(MIRROR_ANNOTATION).is_some()
    }

    /// The account that the pod runs as.
    pub fn service_account(&self) -> &str {
        let named = [&self.spec.service_account_name, &self.spec.service_account];
        named.into_iter().find(|name| !name.is_empty()).map_or("default", Text::as_str)
    }

    /// Whether the pod declares Windows as its operating system.
    pub fn is_windows(&self) -> bool {
        self.spec.os.as_ref().is_some_and(|os| os.name == "windows")
    }

    /// Whether the pod runs in a user namespace of its own.
    pub fn has_user_namespace(&self) -> bool {
        self.spec.host_users == Some(false)
    }

    /// Each host port of a container, with its field. On the host's network the API server makes every port one.
    pub fn host_ports(&self, slot: ContainerSlot, container: &Container) -> impl Iterator<Item = (i32, Route)> {
        container.ports.iter().enumerate().filter_map(move |(index, port)| {
            let (number, field) = match port.host_port {
                0 if self.spec.host_network => (port.container_port, "containerPort"),
                number => (number, "hostPort"),
            };
            (number != 0).then(|| (number, slot.route().to("ports").to(index).to(field)))
        })
    }
}

/// The route from a pod to a field of its own security context.
pub fn pod_context(field: &str) -> Route {
    route!["spec", "securityContext", field]
}

/// A pod's `spec`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub init_containers: Box<[Container]>,
    pub containers: Box<[Container]>,
    pub ephemeral_containers: Box<[Container]>,
    pub volumes: Box<[Volume]>,
    pub security_context: PodSecurityContext,
    pub host_network: bool,
    #[serde(rename = "hostPID")]
    pub host_pid: bool,
    #[serde(rename = "hostIPC")]
    pub host_ipc: bool,
    pub host_users: Option<bool>,
    pub os: Option<Box<NameRef>>,
    pub runtime_class_name: Option<Text>,
    pub service_account_name: Text,
    /// The older spelling of `serviceAccountName`.
    pub service_account: Text,
    pub automount_service_account_token: Option<bool>,
    pub image_pull_secrets: Box<[NameRef]>,
    pub resource_claims: Box<[PodResourceClaim]>,
}

impl PodSpec {
    /// Init, ordinary and ephemeral containers, to be changed.
    pub fn containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        self.init_containers.iter_mut().chain(&mut self.containers).chain(&mut self.ephemeral_containers)
    }
}

/// A device claim that a pod refers to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodResourceClaim {
    pub name: Text,
    pub resource_claim_name: Option<Text>,
    pub(crate) resource_claim_template_name: Option<Text>,
}

/// A container of any of the three lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Text,
    pub image: Text,
    pub command: Box<[Text]>,
    pub args: Box<[Text]>,
    pub ports: Box<[Port]>,
    pub security_context: SecurityContext,
    pub volume_mounts: Box<[VolumeMount]>,
    pub volume_devices: Box<[VolumeDevice]>,
    /// The Secrets and ConfigMaps that variables come from. Literal values are never read.
    #[serde(deserialize_with = "referenced_values")]
    pub env: Box<[EnvSource]>,
    pub env_from: Box<[EnvSource]>,
    pub liveness_probe: Handler,
    pub readiness_probe: Handler,
    pub startup_probe: Handler,
    pub lifecycle: Option<Box<Lifecycle>>,
}

/// An entry of a container's `ports`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub container_port: i32,
    pub host_port: i32,
}

/// An entry of a container's `volumeMounts`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeMount {
    pub name: Text,
    pub mount_path: Text,
    pub sub_path: Text,
    pub sub_path_expr: Text,
    pub mount_propagation: Text,
    pub read_only: bool,
}

/// An entry of a container's `volumeDevices`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct VolumeDevice {
    pub name: Text,
}

/// A Secret or ConfigMap that a container's environment draws on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EnvSource {
    #[serde(alias = "secretKeyRef")]
    pub secret_ref: Option<NameRef>,
    #[serde(alias = "configMapKeyRef")]
    pub config_map_ref: Option<NameRef>,
}

fn referenced_values<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Box<[EnvSource]>, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Variable {
        value_from: Option<Box<EnvSource>>,
    }
    let sources = Vec::<Variable>::deserialize(deserializer)?.into_iter().filter_map(|variable| variable.value_from);
    Ok(sources.map(|source| *source).filter(|source| *source != EnvSource::default()).collect())
}

/// A container's `lifecycle`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lifecycle {
    pub post_start: Handler,
    pub pre_stop: Handler,
}

/// A probe or lifecycle hook.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Handler {
    pub http_get: ProbeTarget,
    pub tcp_socket: ProbeTarget,
}

/// Where a handler connects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct ProbeTarget {
    /// Empty for the pod itself.
    pub host: Box<str>,
}
