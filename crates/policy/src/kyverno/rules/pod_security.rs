//! `validate.podSecurity`: our own Pod Security checks, less what the rule and its exceptions exclude.

use std::{rc::Rc, sync::Arc};

use clearance_admission::pod_security::{Violation, evaluate};
use clearance_cel::{
    notation::wildcard,
    value::{Fault, json},
};
use clearance_model::{
    Meta,
    json::at_route,
    level::{Level, Standard},
    pod::Pod,
    route::{Place, Route, Step},
    version::KubeVersion,
    workload::WorkloadKind,
    written,
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::status::Status;
use crate::{
    field::{Compiled, PolicyField},
    kyverno::scope::{containers, template_keys},
    request::Review,
    verdict::PolicyObjection,
};

/// What `latest` means to the library inside Kyverno.
const LATEST: KubeVersion = KubeVersion(34);

/// Each control, and words in the reasons of its checks.
const CONTROLS: [(&str, &str); 15] = [
    ("AppArmor", "AppArmor"),
    ("Capabilities", "capabilities"),
    ("Host Namespaces", "host namespaces"),
    ("Host Ports", "hostPort"),
    ("HostPath Volumes", "hostPath"),
    ("HostProcess", "hostProcess"),
    ("Privilege Escalation", "allowPrivilegeEscalation"),
    ("Privileged Containers", "privileged"),
    ("/proc Mount Type", "procMount"),
    ("Running as Non-root", "runAsNonRoot"),
    ("Running as Non-root user", "runAsUser"),
    ("Seccomp", "seccompProfile"),
    ("SELinux", "seLinuxOptions"),
    ("Sysctls", "sysctls"),
    ("Volume Types", "volume types"),
];

pub(super) struct PodSecurity {
    standard: Standard,
    exclusions: Vec<Exclusion>,
    place: Place,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exclusion {
    control_name: String,
    /// With none, it is about the pod's own fields.
    images: Vec<String>,
    restricted_field: String,
    values: Vec<String>,
}

fn typed(pod: &Value) -> Option<Arc<Pod>> {
    let meta = Meta::of(pod).unwrap_or_default();
    Some(written::decode(pod, WorkloadKind::POD, meta).ok()??.body.pod)
}

fn violations(review: &Review<'_>, pod: &Pod, standard: Standard) -> Rc<[Violation]> {
    let mut known = review.violations.borrow_mut();
    let position = known.iter().position(|(own, _)| *own == standard).unwrap_or_else(|| {
        known.push((standard, evaluate(pod, standard, LATEST).into()));
        known.len() - 1
    });
    known[position].1.clone()
}

impl Exclusion {
    fn covers(&self, reason: &str, route: &Route, pod: &Value) -> bool {
        let is_control = CONTROLS.iter().any(|(name, words)| *name == self.control_name && reason.contains(words));
        if !is_control {
            return false;
        }
        let is_holder = match &route.0[..] {
            [_, Step::Key(list), Step::Index(_), ..] if list.ends_with("ontainers") => {
                wildcard::matches_any(&self.images, json::text(at_route(pod, &route.0[..3]), &["image"]))
            }
            _ => self.images.is_empty(),
        };
        if !is_holder || self.restricted_field.is_empty() && self.values.is_empty() {
            return is_holder;
        }
        let general = route.0.iter().fold(String::new(), |path, step| match step {
            Step::Index(_) => path + "[*]",
            Step::Key(key) if key.contains('/') => format!("{path}[{key}]"),
            Step::Key(key) => format!("{path}.{key}"),
        });
        let (general, field) = (general.trim_start_matches('.'), self.restricted_field.as_str());
        let is_field = general.starts_with(field) || field.starts_with(general);
        let found = field.strip_prefix(general).map_or(Vec::new(), |rest| rest.split('.').skip(1).collect());
        let is_value = match json::at(at_route(pod, &route.0), &found) {
            Value::String(text) => wildcard::matches_any(&self.values, text),
            scalar @ (Value::Bool(_) | Value::Number(_)) => wildcard::matches_any(&self.values, &scalar.to_string()),
            _ => true,
        };
        is_field && (self.values.is_empty() || is_value)
    }
}

/// The fields that Kyverno blames. For a setting that nobody has, those are each container's, not the pod's.
fn blamed(route: &Route, pod: &Value) -> Vec<Route> {
    match &route.0[..] {
        [_, Step::Key(context), Step::Key(setting), ..]
            if context == "securityContext" && at_route(pod, &route.0).is_null() =>
        {
            let all = containers(pod, "Pod")
                .flat_map(|(list, all)| all.iter().enumerate().map(move |(index, one)| (list, index, one)));
            let lacking = all.filter(|(.., one)| json::at(one, &["securityContext", setting]).is_null());
            lacking
                .map(|(list, index, _)| clearance_model::route!["spec", list, index].join(&Route(route.0[1..].into())))
                .collect()
        }
        _ => vec![route.clone()],
    }
}

impl PodSecurity {
    pub fn compile(field: &PolicyField<'_>) -> Compiled<Self> {
        let written = format!("{}:{}", field.text("level"), field.value["version"].as_str().unwrap_or("latest"));
        let standard = written.parse().map_err(|error| field.invalid(format!("`{written}` {error}")))?;
        Ok(Self { standard, exclusions: field.get("exclude").read()?, place: field.place.clone() })
    }

    pub fn run(&self, review: &Review<'_>, rule: &str, excepted: &[&Exclusion]) -> Status {
        let keys = template_keys(review.request.kind);
        let written = json::at(review.request.object, keys.unwrap_or_default());
        let (Some(keys), Some(pod)) = (keys, review.pod.get_or_init(|| typed(written))) else {
            return Status::fault(Fault::error("could not find correct resource type"), &self.place);
        };
        let own = violations(review, pod, self.standard);
        // Kyverno keeps the checks of `baseline` that a stricter one replaces.
        let replaced = (self.standard.level == Level::Restricted)
            .then(|| violations(review, pod, Standard { level: Level::Baseline, ..self.standard }));
        let is_excluded = |reason, route: &Route| {
            self.exclusions.iter().chain(excepted.iter().copied()).any(|one| one.covers(reason, route, written))
        };
        let standing = own.iter().chain(replaced.as_deref().unwrap_or_default()).filter_map(|violation| {
            let mut causes = violation.causes.iter();
            let cause = causes.find(|cause| {
                !blamed(&cause.route, written).iter().all(|route| is_excluded(violation.reason, route))
            })?;
            Some((violation, &cause.route))
        });
        let standing: Vec<_> = standing.collect();
        let Some((_, route)) = standing.first() else { return Status::Pass };
        let reasons = standing.iter().map(|(one, _)| one).unique_by(|one| (one.reason, &one.detail)).format(", ");
        let message =
            format!("Validation rule '{rule}' failed. It violates PodSecurity \"{}\": {reasons}", self.standard);
        let route = Route(keys.iter().copied().map(Step::from).collect()).join(route);
        Status::objects(PolicyObjection::failure(message, &self.place, Some(route)))
    }
}
