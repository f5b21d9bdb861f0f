//! Tells what comes with a cluster from what its people have added.

use clearance_cluster::Cluster;
use clearance_model::{
    Object,
    rbac::Principal,
    user::{AUTHENTICATED, SERVICE_ACCOUNTS},
};

use crate::{rbac, rbac::Bound};

/// How the names start of the roles, bindings, users and groups that distributions make.
const RESERVED: [&str; 5] = ["system:", "kubeadm:", "eks:", "gce:", "gardener.cloud:"];

const PROJECT_BINDINGS: [&str; 3] = ["system:deployers", "system:image-builders", "system:image-pullers"];

fn is_reserved(name: &str) -> bool {
    RESERVED.iter().any(|start| name.starts_with(start))
}

/// Whether a role or binding comes with Kubernetes or a distribution, so that nobody who runs the cluster can mend it.
pub fn is_of_platform<T>(object: &Object<T>) -> bool {
    let is_stored = !object.meta.uid.is_empty();
    rbac::is_stock(object)
        || (is_stored && is_reserved(object.name()) && !object.name().starts_with("system:openshift:scc:"))
}

pub fn is_platform_namespace(name: &str) -> bool {
    ["kube-system", "openshift"].contains(&name) || name.starts_with("openshift-")
}

/// Whom a principal stands for, if that is anyone at all, anyone who has signed in, or any pod.
pub fn everyone(principal: Principal<'_>) -> Option<&'static str> {
    match principal {
        Principal::Group("system:unauthenticated") | Principal::User("system:anonymous") => Some("anonymous users"),
        Principal::Group(AUTHENTICATED | "system:authenticated:oauth") => Some("all users"),
        Principal::Group(SERVICE_ACCOUNTS) => Some("all service accounts"),
        _ => None,
    }
}

/// Whether the platform gives this role to this subject. One that was added to the platform's binding is not its own.
pub fn is_platform_grant(cluster: &Cluster, bound: Bound<'_>) -> bool {
    let Bound { binding, principal, .. } = bound;
    let is_shipped = || {
        let same = rbac::shipped(cluster, binding).filter(|shipped| shipped.role_ref == binding.role_ref);
        same.is_some_and(|shipped| Bound::all_of(shipped).any(|own| own.principal == principal))
    };
    let is_of_project = |home: &str| home == binding.namespace() && PROJECT_BINDINGS.contains(&binding.name());
    binding.origin.is_built_in()
        || match principal {
            Principal::ServiceAccount { namespace, name } => {
                let is_operators = namespace.starts_with("openshift-") && !binding.meta.uid.is_empty();
                is_operators
                    || (is_platform_namespace(namespace) && is_of_platform(binding))
                    || (["builder", "deployer"].contains(&name) && is_of_project(namespace))
            }
            Principal::Group(group) if group.starts_with(SERVICE_ACCOUNTS) => {
                is_of_project(group.rsplit(':').next().unwrap_or_default())
            }
            Principal::User(name) | Principal::Group(name) => {
                is_reserved(name) && everyone(principal).is_none() && is_of_platform(binding)
            }
        }
        || is_shipped()
}
