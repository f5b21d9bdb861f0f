//! The checks of the Pod Security Standards. A change in a new release is a new row of [`CHECKS`].

mod app_armor;
mod capabilities;
mod host;
mod privilege;
mod seccomp;
mod selinux;
mod sysctls;
mod user;
mod volumes;

use std::ops::Range;

pub use capabilities::DEFAULT_CAPABILITIES;
use clearance_model::{
    level::{
        Level,
        Level::{Baseline, Restricted},
    },
    pod::{Container, Pod},
    security_context::{PodSecurityContext, SecurityContext},
    version::KubeVersion,
};
pub use sysctls::{is_safe_sysctl, safe_sysctls};

use super::violation::{ContextOwner, Violation};

type PodTest = fn(&Pod) -> bool;

struct StandardCheck {
    /// Where it applies. A check for `baseline` alone has a stricter namesake at `restricted`.
    levels: &'static [Level],
    /// The minor versions of the standards that have it.
    versions: Range<u32>,
    /// The pods that it lets pass unseen, and from which minor version.
    spares: Option<(u32, PodTest)>,
    run: fn(&Pod, KubeVersion) -> Option<Violation>,
}

const BOTH: &[Level] = &[Baseline, Restricted];
const NOW: u32 = u32::MAX;

const fn check(
    levels: &'static [Level],
    versions: Range<u32>,
    run: fn(&Pod, KubeVersion) -> Option<Violation>,
) -> StandardCheck {
    StandardCheck { levels, versions, spares: None, run }
}

impl StandardCheck {
    const fn spares_windows(self) -> Self {
        Self { spares: Some((25, Pod::is_windows)), ..self }
    }

    const fn spares_user_namespaces(self) -> Self {
        Self { spares: Some((35, Pod::has_user_namespace)), ..self }
    }
}

/// In the API server's order: the baseline checks by their names, then the restricted ones.
const CHECKS: &[StandardCheck] = &[
    check(BOTH, 0..NOW, app_armor::profiles),
    check(BOTH, 0..22, capabilities::baseline),
    check(&[Baseline], 22..NOW, capabilities::baseline),
    check(BOTH, 0..NOW, host::namespaces),
    check(&[Baseline], 0..NOW, volumes::host_paths),
    check(BOTH, 0..NOW, host::ports),
    check(BOTH, 34..NOW, host::probes),
    check(BOTH, 0..NOW, privilege::privileged),
    check(BOTH, 0..35, privilege::proc_mount),
    check(&[Baseline], 35..NOW, privilege::proc_mount).spares_user_namespaces(),
    check(BOTH, 0..NOW, selinux::options),
    check(BOTH, 0..19, seccomp::annotations),
    check(&[Baseline], 19..NOW, seccomp::baseline),
    check(BOTH, 0..NOW, sysctls::safe_only),
    check(BOTH, 0..NOW, host::windows_process),
    check(&[Restricted], 8..NOW, privilege::escalation).spares_windows(),
    check(&[Restricted], 22..NOW, capabilities::restricted).spares_windows(),
    check(&[Restricted], 35..NOW, privilege::proc_mount),
    check(&[Restricted], 0..NOW, volumes::restricted),
    check(&[Restricted], 0..NOW, user::non_root).spares_user_namespaces(),
    check(&[Restricted], 23..NOW, user::not_zero).spares_user_namespaces(),
    check(&[Restricted], 19..NOW, seccomp::restricted).spares_windows(),
];

fn checks_of(pod: &Pod, level: Level, version: KubeVersion) -> impl Iterator<Item = &'static StandardCheck> {
    CHECKS.iter().filter(move |check| {
        check.levels.contains(&level)
            && check.versions.contains(&version.0)
            && !check.spares.is_some_and(|(since, spared)| version.0 >= since && spared(pod))
    })
}

pub(super) fn run(pod: &Pod, level: Level, version: KubeVersion) -> impl Iterator<Item = Violation> {
    checks_of(pod, level, version).filter_map(move |check| (check.run)(pod, version))
}

/// The strictest level that admits `pod` at this revision of the standards.
pub fn least_level(pod: &Pod, version: KubeVersion) -> Level {
    let fails = |levels: &[Level]| {
        let mut own = checks_of(pod, levels[0], version).filter(|check| check.levels == levels);
        own.any(|check| (check.run)(pod, version).is_some())
    };
    if fails(BOTH) {
        Level::Privileged
    } else if !fails(&[Restricted]) {
        Restricted
    } else if fails(&[Baseline]) {
        Level::Privileged
    } else {
        Baseline
    }
}

fn containers(pod: &Pod) -> impl Iterator<Item = (ContextOwner<'_>, &Container)> {
    pod.containers().map(|(slot, container)| (ContextOwner::Container(slot, &container.name), container))
}

/// Each place where a field is set that both the pod and its containers have.
fn settings<'p, T>(
    pod: &'p Pod,
    of_pod: fn(&'p PodSecurityContext) -> Option<T>,
    of_container: fn(&'p SecurityContext) -> Option<T>,
) -> impl Iterator<Item = (ContextOwner<'p>, T)> {
    let own = of_pod(&pod.spec.security_context).map(|value| (ContextOwner::Pod, value));
    let inner = containers(pod).filter_map(move |(holder, one)| Some((holder, of_container(&one.security_context)?)));
    own.into_iter().chain(inner)
}
