//! The API server's validation of a pod, as far as it concerns the fields that gates read.

use foldhash::HashSet;

use crate::{
    model::{
        pod::{
            APPARMOR_CONTAINER_PREFIX, Container, ContainerSlot, Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION,
            pod_context,
        },
        security_context::Profile,
        workload::Workload,
    },
    route,
    route::Route,
};

/// A field that makes a pod invalid.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    /// From the pod.
    pub route: Route,
    /// In the API server's words.
    pub reason: String,
}

#[derive(Default)]
struct Problems(Vec<Invalid>);

impl Problems {
    fn add(&mut self, route: Route, reason: impl Into<String>) {
        self.0.push(Invalid { route, reason: reason.into() });
    }

    fn id(&mut self, id: Option<i64>, route: impl Fn() -> Route) {
        if let Some(id) = id.filter(|id| !(0..=i64::from(i32::MAX)).contains(id)) {
            self.add(route(), format!("Invalid value: {id}: must be between 0 and 2147483647, inclusive"));
        }
    }

    fn profile(&mut self, profile: Option<&Profile>, route: impl Fn() -> Route) {
        let Some(profile) = profile else { return };
        let local_profile = || route().to("localhostProfile");
        match (profile.r#type.as_str(), &profile.localhost_profile) {
            ("Localhost", Some(_)) | ("RuntimeDefault" | "Unconfined", None) => {}
            ("Localhost", None) => self.add(local_profile(), "Required value: must be set when the type is Localhost"),
            ("RuntimeDefault" | "Unconfined", Some(_)) => {
                self.add(local_profile(), "Invalid value: can only be set when the type is Localhost")
            }
            (other, _) => self.add(
                route().to("type"),
                format!(
                    r#"Unsupported value: {other:?}: supported values: "Localhost", "RuntimeDefault", "Unconfined""#
                ),
            ),
        }
    }

    /// A profile that is given twice must be the same both times.
    fn twin(&mut self, kind: &str, annotation: Option<&str>, field: Option<&Profile>, route: impl Fn() -> Route) {
        if annotation.zip(field).is_some_and(|(name, field)| Profile::from_annotation(name).as_ref() != Some(field)) {
            self.add(route().to("type"), format!("Forbidden: {kind} type in annotation and field must match"));
        }
    }

    fn container(&mut self, pod: &Pod, slot: ContainerSlot, container: &Container) {
        let context = &container.security_context;
        self.id(context.run_as_user, || slot.context("runAsUser"));
        self.id(context.run_as_group, || slot.context("runAsGroup"));
        self.profile(context.seccomp_profile.as_ref(), || slot.context("seccompProfile"));
        self.profile(context.app_armor_profile.as_ref(), || slot.context("appArmorProfile"));
        if !pod.annotations.is_empty() {
            let annotation = |prefix: &str| pod.annotations.get(&format!("{prefix}{}", container.name));
            self.twin("seccomp", annotation(SECCOMP_CONTAINER_PREFIX), context.seccomp_profile.as_ref(), || {
                slot.context("seccompProfile")
            });
            let app_armor = annotation(APPARMOR_CONTAINER_PREFIX).filter(|_| !pod.is_windows());
            self.twin("apparmor", app_armor, context.app_armor_profile.as_ref(), || slot.context("appArmorProfile"));
        }
        if context.allow_privilege_escalation == Some(false) && context.always_escalates() {
            let other =
                if context.is_privileged() { "`privileged` to true" } else { "`capabilities.Add` CAP_SYS_ADMIN" };
            let reason = format!("Invalid value: cannot set `allowPrivilegeEscalation` to false and {other}");
            self.add(slot.context("allowPrivilegeEscalation"), reason);
        }
        if context.proc_mount.as_deref() == Some("Unmasked") && !pod.has_user_namespace() {
            self.add(
                slot.context("procMount"),
                r#"Invalid value: "Unmasked": `hostUsers` must be false to use `Unmasked`"#,
            );
        }
        for (index, port) in container.ports.iter().enumerate() {
            if pod.spec.host_network && slot.list == "containers" && ![0, port.container_port].contains(&port.host_port)
            {
                let reason =
                    format!("Invalid value: {}: must match `containerPort` when `hostNetwork` is true", port.host_port);
                self.add(slot.route().to("ports").to(index).to("hostPort"), reason);
            }
        }
    }
}

/// Why the API server refuses `pod`, which admission made of `workload`'s.
pub fn validate(workload: &Workload, pod: &Pod) -> Vec<Invalid> {
    let mut problems = Problems::default();
    let (spec, context) = (&pod.spec, &pod.spec.security_context);
    problems.id(context.run_as_user, || pod_context("runAsUser"));
    problems.id(context.run_as_group, || pod_context("runAsGroup"));
    problems.id(context.fs_group, || pod_context("fsGroup"));
    for (index, group) in context.supplemental_groups.iter().enumerate() {
        problems.id(Some(*group), || pod_context("supplementalGroups").to(index));
    }
    problems.profile(context.seccomp_profile.as_ref(), || pod_context("seccompProfile"));
    problems.profile(context.app_armor_profile.as_ref(), || pod_context("appArmorProfile"));
    problems.twin("seccomp", pod.annotations.get(SECCOMP_POD_ANNOTATION), context.seccomp_profile.as_ref(), || {
        pod_context("seccompProfile")
    });
    for (field, shared) in [("hostNetwork", spec.host_network), ("hostPID", spec.host_pid), ("hostIPC", spec.host_ipc)]
    {
        if shared && pod.has_user_namespace() {
            problems.add(route!["spec", field], "Forbidden: when `hostUsers` is false");
        }
    }

    let claimed = workload.claim_templates.iter().map(|claim| &claim.metadata.name);
    let volumes: HashSet<_> = spec.volumes.iter().map(|volume| &volume.name).chain(claimed).collect();
    let mut names = HashSet::default();
    for (slot, container) in pod.containers() {
        if container.name.is_empty() {
            problems.add(slot.route().to("name"), "Required value");
        } else if !names.insert(&container.name) {
            problems.add(slot.route().to("name"), format!("Duplicate value: {:?}", container.name));
        }
        // A DeploymentConfig's trigger fills the image in.
        if container.image.is_empty() && workload.shape.name != "DeploymentConfig" {
            problems.add(slot.route().to("image"), "Required value");
        }
        for (index, mount) in
            container.volume_mounts.iter().enumerate().filter(|(_, mount)| !volumes.contains(&mount.name))
        {
            problems.add(slot.route().to("volumeMounts").to(index).to("name"), format!("Not found: {:?}", mount.name));
        }
        problems.container(pod, slot, container);
    }
    problems.0
}
