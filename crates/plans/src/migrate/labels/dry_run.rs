//! The warnings of `kubectl label --dry-run=server`, without the API server's cap on pods.

use std::collections::BTreeMap;

use clearance_admission::pod_security;
use clearance_cluster::View;
use clearance_model::{
    StringMap,
    level::{Level, Mode, Modes, Standard},
    pod::Pod,
    wording::counted,
};
use itertools::Itertools;

/// A namespace, as the API server sees it when its labels change.
pub(super) struct DryRun<'a> {
    pub view: View<'a>,
    pub name: &'a str,
    pub labels: &'a StringMap,
    pub enforced: Standard,
    /// The pods that exist, by name.
    pub pods: &'a [(&'a str, &'a Pod)],
}

impl DryRun<'_> {
    /// What the API server says to the labels that enforce `new`.
    pub fn warnings(&self, new: Standard) -> Vec<String> {
        let is_relaxed = new.version == self.enforced.version && new.level <= self.enforced.level;
        if is_relaxed || new.level == Level::Privileged {
            return Vec::new();
        }
        let configuration = pod_security::configuration(self.view).map(|own| own.body.clone()).unwrap_or_default();
        if configuration.exemptions.namespaces.iter().any(|name| name == self.name) {
            return self.ignored(new, configuration.defaults).into_iter().collect();
        }
        let exempt_classes = &configuration.exemptions.runtime_classes;
        let mut by_reasons: BTreeMap<String, (&str, usize)> = BTreeMap::new();
        for &(name, pod) in self.pods {
            let violations = pod_security::evaluate(pod, new, self.view.kube_version);
            let is_exempt = pod.spec.runtime_class_name.as_ref().is_some_and(|class| exempt_classes.contains(class));
            if !violations.is_empty() && !is_exempt {
                let reasons = violations.iter().map(|violation| violation.reason).join(", ");
                let (first, count) = by_reasons.entry(reasons).or_insert((name, 0));
                (*first, *count) = (name.min(*first), *count + 1);
            }
        }
        let heading = (!by_reasons.is_empty()).then(|| {
            format!("existing pods in namespace {:?} violate the new PodSecurity enforce level \"{new}\"", self.name)
        });
        let lines = by_reasons.into_iter().map(|(reasons, (first, count))| match count {
            1 => format!("{first}: {reasons}"),
            _ => format!("{first} (and {}): {reasons}", counted(count - 1, "other pod")),
        });
        heading.into_iter().chain(lines.sorted()).collect()
    }

    /// The warning for an exempt namespace, unless its labels only repeat the defaults.
    fn ignored(&self, new: Standard, defaults: Modes) -> Option<String> {
        let mut labels = self.labels.clone();
        super::mode_labels(Mode::Enforce, new).iter().for_each(|(key, value)| labels.insert(key, value));
        let modes = pod_security::labelled_modes(&labels, defaults);
        let is_default = |mode: Mode| {
            modes[mode] == defaults[mode] || modes[mode].level.max(defaults[mode].level) == Level::Privileged
        };
        let is_labelled = |mode: Mode| labels.get(mode.level_label()).or(labels.get(mode.version_label())).is_some();
        let shown = Mode::ALL.into_iter().filter(|mode| modes[*mode].level != Level::Privileged && is_labelled(*mode));
        let policy = shown.map(|mode| format!("{mode}={}", modes[mode])).join(", ");
        (!Mode::ALL.into_iter().all(is_default)).then(|| {
            format!("namespace {:?} is exempt from Pod Security, and the policy ({policy}) will be ignored", self.name)
        })
    }
}
