//! Reads `seLinuxOptions`. Allows any level, the container types below, and no user or role.

use clearance_model::{
    cause::{Cause, risk},
    pod::Pod,
    version::KubeVersion,
};

use super::settings;
use crate::pod_security::violation::{Offences, Violation, named};

/// Each type, and the minor version that first allows it.
const TYPES: &[(&str, u32)] =
    &[("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

pub(super) fn options(pod: &Pod, version: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    let (mut sets_user, mut sets_role) = (false, false);
    for (holder, options) in settings(pod, |own| own.se_linux_options.as_ref(), |own| own.se_linux_options.as_ref()) {
        let route = |part: &str| holder.context("seLinuxOptions").to(part);
        if !TYPES.iter().any(|(name, since)| options.r#type == *name && version.0 >= *since) {
            found.add_value(holder, &options.r#type, Cause::needed(route("type")));
        }
        for (part, value, is_set) in [("user", &options.user, &mut sets_user), ("role", &options.role, &mut sets_role)]
        {
            if !value.is_empty() {
                *is_set = true;
                found.add(holder, Cause::remove(route(part), risk::CONFINEMENT));
            }
        }
    }
    found.violation("seLinuxOptions", |found| {
        let parts = [
            (!found.values.is_empty()).then(|| named(&found.values, "type", "types")),
            sets_user.then(|| "user may not be set".into()),
            sets_role.then(|| "role may not be set".into()),
        ];
        format!(
            "{} set forbidden securityContext.seLinuxOptions: {}",
            found.who(),
            itertools::join(parts.iter().flatten(), "; ")
        )
    })
}
