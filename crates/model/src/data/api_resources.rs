//! The resources that a cluster serves without any CustomResourceDefinition.

use super::surveyed::Surveyed;
use crate::{api_resource::ApiResource, version::KubeVersion};

const TABLE: Surveyed = Surveyed(include_str!("../../data/api_resources.tsv"));

/// What discovery does not list: names that exist only in authorization, OpenShift's, and Argo's workload.
const OTHERS: &str = "\
\tusers\tUser\tCluster
\tgroups\tGroup\tCluster
authentication.k8s.io\tuids\tUID\tCluster
authentication.k8s.io\tuserextras\tUserExtra\tCluster
certificates.k8s.io\tsigners\tSigner\tCluster
policy\tpodsecuritypolicies\tPodSecurityPolicy\tCluster\tpsp
security.openshift.io\tsecuritycontextconstraints\tSecurityContextConstraints\tCluster\tscc\tsccs
argoproj.io\trollouts\tRollout\tNamespaced\tro
apps.openshift.io\tdeploymentconfigs\tDeploymentConfig\tNamespaced\tdc
build.openshift.io\tbuildconfigs\tBuildConfig\tNamespaced\tbc
build.openshift.io\tbuilds\tBuild\tNamespaced
image.openshift.io\timagestreams\tImageStream\tNamespaced\tis
project.openshift.io\tprojects\tProject\tCluster
route.openshift.io\troutes\tRoute\tNamespaced
image.openshift.io\timagestreamtags\tImageStreamTag\tNamespaced\tistag
project.openshift.io\tprojectrequests\tProjectRequest\tCluster
quota.openshift.io\tclusterresourcequotas\tClusterResourceQuota\tCluster
template.openshift.io\ttemplates\tTemplate\tNamespaced
user.openshift.io\tgroups\tGroup\tCluster
user.openshift.io\tusers\tUser\tCluster";

/// The subresources of the built-in resources.
pub const SUBRESOURCES: &[&str] = &[
    "approval",
    "attach",
    "binding",
    "ephemeralcontainers",
    "eviction",
    "exec",
    "finalize",
    "finalizers",
    "log",
    "metrics",
    "portforward",
    "proxy",
    "resize",
    "scale",
    "stats",
    "status",
    "token",
];

/// The resources of `version`, in the order in which `kubectl` prefers them.
pub fn built_in<'r>(version: KubeVersion) -> impl Iterator<Item = ApiResource<'r>> {
    TABLE.rows(version).chain(OTHERS.lines().map(|line| line.split('\t'))).filter_map(|mut row| {
        let (group, plural, kind, scope) = (row.next()?, row.next()?, row.next()?, row.next()?);
        Some(ApiResource { group, plural, namespaced: scope == "Namespaced", aliases: row.chain([kind]).collect() })
    })
}
