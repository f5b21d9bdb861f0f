//! A PodSecurityPolicy's demands in CEL. What it would have filled in to meet one, the pod must now say itself.

use clearance_admission::pod_security::safe_sysctls;
use clearance_model::{
    Text,
    pod::{APPARMOR_CONTAINER_PREFIX, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION},
    security_context::SeLinuxOptions,
    security_policy::{HostPathPrefix, IdRange, Ids, SecurityPolicy, volume_types},
    version::KubeVersion,
};
use itertools::Itertools;
use serde_json::json;

/// Whether the projected volume `v` holds only what the API server injects for a service account's token.
const IS_TOKEN: &str = "has(v.projected) && v.projected.?sources.orValue([]).all(s, \
    has(s.serviceAccountToken) ? s.serviceAccountToken.path == 'token' && s.serviceAccountToken.?audience.orValue('') == '' : \
    has(s.configMap) ? s.configMap.?name.orValue('') == 'kube-root-ca.crt' : \
    has(s.downwardAPI) && s.downwardAPI.?items.orValue([]).all(f, \
    f.path == 'namespace' && f.?fieldRef.?fieldPath.orValue('') == 'metadata.namespace'))";

/// `text` as a CEL string, which takes JSON's escapes.
pub(super) fn literal(text: &str) -> String {
    json!(text).to_string()
}

fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", names.into_iter().map(|name| literal(name.as_ref())).join(", "))
}

fn any_of(conditions: impl IntoIterator<Item = String>) -> String {
    let all = conditions.into_iter().join(" || ");
    if all.is_empty() { "false".into() } else { format!("({all})") }
}

/// An optional field of the pod's security context.
fn of_pod(field: &str) -> String {
    format!("object.spec.?securityContext.?{field}")
}

/// An optional field of the security context of container `c`, or else of the pod's.
fn inherited(field: &str) -> String {
    format!("c.?securityContext.?{field}.or({})", of_pod(field))
}

/// An optional profile as an annotation spells it, or the empty string.
fn profile_name(optional: &str) -> String {
    format!(
        "{optional}.optMap(p, p.type == 'Localhost' ? 'localhost/' + p.localhostProfile : \
         p.type == 'RuntimeDefault' ? 'runtime/default' : 'unconfined').orValue('')"
    )
}

/// `own` after the shared variables that they use.
pub(super) fn with_shared(mut own: Vec<(String, String)>) -> Vec<(String, String)> {
    let shared = [
        ("containers", "object.spec.containers + object.spec.?initContainers.orValue([])"),
        ("volumes", "object.spec.?volumes.orValue([])"),
        ("annotations", "object.metadata.?annotations.orValue({})"),
        ("accountPrefix", "'system:serviceaccount:' + request.namespace + ':'"),
        (
            "users",
            "[request.userInfo.username, variables.accountPrefix + string(object.spec.?serviceAccountName.orValue('default'))]",
        ),
        ("groups", "request.userInfo.?groups.orValue([]) + ['system:serviceaccounts:' + request.namespace]"),
    ];
    for (name, expression) in shared.into_iter().rev() {
        if own.iter().any(|(_, user)| user.contains(&format!("variables.{name}"))) {
            own.insert(0, (name.into(), expression.into()));
        }
    }
    own
}

/// One thing that a policy asks of a pod.
pub(super) struct CelRequirement {
    /// What it is about, as a part of a variable's name.
    pub subject: String,
    pub condition: String,
    pub objection: String,
}

/// All that a policy asks. Nothing, for one that allows all that a policy can.
pub(super) fn demands(policy: &SecurityPolicy) -> Vec<CelRequirement> {
    let mut demands = CelRequirements { policy, entries: Vec::new() };
    demands.privileges();
    demands.host();
    demands.identities();
    demands.profiles();
    demands.volumes();
    // No release with these policies keeps their `allowedProcMountTypes`.
    if !demands.entries.is_empty() {
        demands.of_containers(
            "c.?securityContext.?procMount.orValue('Default') == 'Default'",
            "procMount must be Default",
        );
    }
    demands.entries
}

struct CelRequirements<'p> {
    policy: &'p SecurityPolicy,
    entries: Vec<CelRequirement>,
}

fn within(ranges: &[IdRange], id: &str) -> String {
    any_of(ranges.iter().map(|range| format!("{id} >= {} && {id} <= {}", range.min, range.max)))
}

fn matches_pattern(patterns: &[Text]) -> String {
    any_of(patterns.iter().map(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => format!("s.name.startsWith({})", literal(prefix)),
        None => format!("s.name == {}", literal(pattern)),
    }))
}

fn allows_all(names: &[Text]) -> bool {
    names.iter().any(|name| name == "*")
}

impl CelRequirements<'_> {
    /// The objection reads `SUBJECT must …`.
    fn require(&mut self, condition: &str, objection: &str) {
        let subject = objection.split(" must ").next().unwrap_or_default().replace(' ', "_");
        self.entries.push(CelRequirement { subject, condition: condition.into(), objection: objection.into() });
    }

    fn of_containers(&mut self, condition: &str, objection: &str) {
        self.require(&format!("variables.containers.all(c, {condition})"), objection);
    }

    fn of_volumes(&mut self, condition: &str, objection: &str) {
        self.require(&format!("variables.volumes.all(v, {condition})"), objection);
    }

    fn privileges(&mut self) {
        let policy = self.policy;
        let switches = [
            (!policy.privileged, "privileged", false, false),
            (!policy.escalation, "allowPrivilegeEscalation", true, false),
            (policy.read_only_root, "readOnlyRootFilesystem", false, true),
        ];
        for (_, field, if_unset, wanted) in switches.into_iter().filter(|(is_demanded, ..)| *is_demanded) {
            let condition = format!("c.?securityContext.?{field}.orValue({if_unset}) == {wanted}");
            self.of_containers(&condition, &format!("{field} must be {wanted}"));
        }
        let capabilities = |which: &str| format!("c.?securityContext.?capabilities.?{which}.orValue([])");
        if !allows_all(&policy.allowed_capabilities) {
            let allowed = list(policy.allowed_capabilities.iter().chain(&policy.added_capabilities));
            let condition = format!("{}.all(n, n in {allowed})", capabilities("add"));
            self.of_containers(&condition, &format!("added capabilities must be among {allowed}"));
        }
        if !policy.dropped_capabilities.is_empty() {
            let (required, dropped) = (list(&policy.dropped_capabilities), capabilities("drop"));
            let condition = format!("{required}.all(n, {dropped}.exists(d, d == n || d == 'ALL'))");
            self.of_containers(&condition, &format!("dropped capabilities must include {required}"));
        }
    }

    fn host(&mut self) {
        let policy = self.policy;
        let namespaces =
            [("hostNetwork", policy.host_network), ("hostPID", policy.host_pid), ("hostIPC", policy.host_ipc)];
        for (field, _) in namespaces.into_iter().filter(|(_, is_allowed)| !is_allowed) {
            self.require(&format!("!object.spec.?{field}.orValue(false)"), &format!("{field} must be false"));
        }
        if !policy.host_ports.iter().any(|range| range.min <= 1 && range.max >= IdRange::ALL_PORTS.max) {
            let allowed = within(&policy.host_ports, "p.hostPort");
            let condition = format!("c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0 || {allowed})");
            self.of_containers(
                &condition,
                &format!("host ports must be among [{}]", policy.host_ports.iter().join(", ")),
            );
        }
        if !allows_all(&policy.unsafe_sysctls) || !policy.forbidden_sysctls.is_empty() {
            let (forbidden, allowed) =
                (matches_pattern(&policy.forbidden_sysctls), matches_pattern(&policy.unsafe_sysctls));
            let (sysctls, safe) = (of_pod("sysctls"), list(safe_sysctls(KubeVersion(0))));
            let condition = format!("{sysctls}.orValue([]).all(s, !{forbidden} && (s.name in {safe} || {allowed}))");
            self.require(&condition, "sysctls must be safe or allowed, and not forbidden");
        }
        let classes = policy.runtime_classes.as_ref().map(|classes| &classes.allowed_runtime_class_names);
        if let Some(allowed) = classes.filter(|names| !allows_all(names)).map(list) {
            let condition = format!("!has(object.spec.runtimeClassName) || object.spec.runtimeClassName in {allowed}");
            self.require(&condition, &format!("runtimeClassName must be among {allowed}"));
        }
    }

    fn identities(&mut self) {
        let policy = self.policy;
        let each = |field: &str| format!("variables.containers.map(c, {}.orValue(-1))", inherited(field));
        let groups = format!("{}.orValue([-1])", of_pod("supplementalGroups"));
        let fields = [
            ("runAsUser", &policy.run_as_user, each("runAsUser")),
            ("runAsGroup", &policy.run_as_group, each("runAsGroup")),
            ("fsGroup", &policy.fs_group, format!("[{}.orValue(-1)]", of_pod("fsGroup"))),
            ("supplementalGroups", &policy.supplemental_groups, groups),
        ];
        for (field, ids, values) in fields {
            let (ranges, if_unset) = match ids {
                Ids::Must(ranges) => (ranges, ""),
                Ids::May(ranges) => (ranges, "id == -1 || "),
                _ => continue,
            };
            let objection = format!("{field} must be in {}", ranges.iter().join(" or "));
            self.require(&format!("{values}.all(id, {if_unset}{})", within(ranges, "id")), &objection);
        }
        if policy.run_as_user == Ids::NonRoot {
            let (user, non_root) = (inherited("runAsUser"), inherited("runAsNonRoot"));
            let condition = format!("{user}.orValue(-1) != 0 && {non_root}.orValue({user}.hasValue())");
            self.of_containers(&condition, "runAsNonRoot must be true, or runAsUser above 0");
        }
        if let Some(label) = &policy.selinux {
            let (own, pod, matches) = (inherited("seLinuxOptions"), of_pod("seLinuxOptions"), is_label(label));
            let condition =
                format!("{own}.optMap(l, {matches}).orValue(false) && {pod}.optMap(l, {matches}).orValue(true)");
            self.of_containers(&condition, &format!("seLinuxOptions must be {}", json!(label)));
        }
    }

    fn profiles(&mut self) {
        let seccomp = &self.policy.seccomp.allowed;
        if !allows_all(seccomp) {
            let defaults = ["runtime/default", "docker/default"];
            let synonyms =
                defaults.into_iter().filter(|_| seccomp.iter().any(|name| defaults.contains(&name.as_str())));
            let names = seccomp.iter().map(Text::as_str).chain(synonyms).chain(seccomp.is_empty().then_some(""));
            let allowed = list(names.unique());
            let [pod, own] = [of_pod("seccompProfile"), inherited("seccompProfile")].map(|field| profile_name(&field));
            let condition = format!(
                "{pod} in {allowed} && variables.containers.all(c, {own} in {allowed}) && variables.annotations.all(k, \
                 !(k == '{SECCOMP_POD_ANNOTATION}' || k.startsWith('{SECCOMP_CONTAINER_PREFIX}')) || variables.annotations[k] in {allowed})"
            );
            let wanted = if seccomp.is_empty() { "unset".into() } else { format!("among {}", list(seccomp)) };
            self.require(&condition, &format!("seccompProfile must be {wanted}"));
        }
        if let Some(allowed) = self.policy.allowed_app_armor.as_ref().map(list) {
            let field = profile_name(&inherited("appArmorProfile"));
            let name = format!("variables.annotations[?('{APPARMOR_CONTAINER_PREFIX}' + c.name)].orValue({field})");
            self.of_containers(&format!("{name} in {allowed}"), &format!("appArmorProfile must be among {allowed}"));
        }
    }

    fn volumes(&mut self) {
        let policy = self.policy;
        if !allows_all(&policy.volumes) {
            let types = volume_types().filter(|key| policy.allows_volume(key));
            let token = (policy.allows_volume("secret") && !policy.allows_volume("projected")).then(|| IS_TOKEN.into());
            let condition = any_of(types.map(|key| format!("has(v.{key})")).chain(token));
            self.of_volumes(&condition, &format!("volume types must be among {}", list(&policy.volumes)));
        }
        for (key, drivers) in [("flexVolume", &policy.flex_drivers), ("csi", &policy.csi_drivers)] {
            if !drivers.is_empty() {
                let condition = format!("!has(v.{key}) || v.{key}.driver in {}", list(drivers));
                self.of_volumes(&condition, &format!("{key} drivers must be among {}", list(drivers)));
            }
        }
        if !policy.host_paths.is_empty() {
            let condition = format!("!has(v.hostPath) || {}", any_of(policy.host_paths.iter().map(is_under)));
            let shown = |path: &HostPathPrefix| {
                format!("{}{}", path.path_prefix, if path.read_only { " (read-only)" } else { "" })
            };
            self.of_volumes(
                &condition,
                &format!("host paths must be under {}", policy.host_paths.iter().map(shown).join(" or ")),
            );
        }
    }
}

/// Whether the host path of volume `v` is allowed by this entry.
fn is_under(allowed: &HostPathPrefix) -> String {
    let folder = format!("{}/", allowed.path_prefix.strip_suffix('/').unwrap_or(&allowed.path_prefix));
    let read_only = " && variables.containers.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.?readOnly.orValue(false)))";
    format!(
        "(v.hostPath.path + '/').startsWith({}){}",
        literal(&folder),
        if allowed.read_only { read_only } else { "" }
    )
}

/// Whether the options `l` are this label. The order of a level's categories means nothing.
fn is_label(label: &SeLinuxOptions) -> String {
    let equal = |part: &str, wanted: &str| format!("l.?{part}.orValue('') == {}", literal(wanted));
    let level = label.level.split_once(':').map_or(equal("level", &label.level), |(sensitivity, categories)| {
        let start = literal(&format!("{sensitivity}:"));
        format!(
            "l.?level.orValue('').startsWith({start}) && sets.equivalent(l.level.substring(size({start})).split(','), {})",
            list(categories.split(','))
        )
    });
    [equal("user", &label.user), equal("role", &label.role), equal("type", &label.r#type), level].join(" && ")
}
