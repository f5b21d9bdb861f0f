//! The permissions that an auditor asks about.

use std::fmt;

use clearance_cluster::View;
use clearance_model::{
    access_request::AccessRequest,
    data::rbac_features::EXEC_TAKES_CREATE,
    rbac::{PolicyRule, RBAC_GROUP},
};
use serde::Serialize;

/// What a subject can do, from the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    ClusterAdmin,
    ReadSecrets,
    PrivilegedPods,
    Exec,
    Impersonate,
    ChangeAdmission,
    ReachNodes,
}

impl Risk {
    /// What its holder may do.
    pub fn words(self) -> &'static str {
        match self {
            Self::ClusterAdmin => "become cluster-admin",
            Self::ReadSecrets => "read Secrets",
            Self::PrivilegedPods => "run privileged pods",
            Self::Exec => "run commands in pods",
            Self::Impersonate => "impersonate others",
            Self::ChangeAdmission => "change admission webhooks, policies or levels",
            Self::ReachNodes => "reach the nodes",
        }
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A dangerous permission, from the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DangerousRight {
    Everything,
    Grant,
    ImpersonateUsers,
    ReadSecrets,
    RunWorkloads,
    Exec,
    ChangeImages,
    ImpersonateAccounts,
    CreateTokens,
    WriteWebhooks,
    WritePolicies,
    LabelNamespaces,
    CreateNamespaces,
    NodeProxy,
    WriteNodes,
    CreateVolumes,
}

const WRITE: &str = "create update patch delete";
const ADMISSION: &str = "admissionregistration.k8s.io";

/// Any of these verbs on any of these resources of one API group. No resource stands for any.
const TABLE: &[(DangerousRight, &str, &str, &str)] = &[
    (DangerousRight::Everything, "*", "*", "*"),
    (DangerousRight::Grant, "bind escalate", RBAC_GROUP, "clusterroles roles"),
    (DangerousRight::ImpersonateUsers, "impersonate", "", "users groups"),
    // The answer to a patch is the whole object.
    (DangerousRight::ReadSecrets, "get list watch patch", "", "secrets"),
    (DangerousRight::RunWorkloads, "create", "", "pods"),
    (DangerousRight::RunWorkloads, "create update patch", "", "replicationcontrollers"),
    (DangerousRight::ChangeImages, "update patch", "", "pods"),
    (DangerousRight::RunWorkloads, "create update patch", "apps", "deployments daemonsets statefulsets replicasets"),
    (DangerousRight::RunWorkloads, "create", "batch", "jobs"),
    (DangerousRight::RunWorkloads, "create update patch", "batch", "cronjobs"),
    (DangerousRight::RunWorkloads, "create update patch", "apps.openshift.io", "deploymentconfigs"),
    (DangerousRight::Exec, "create get", "", "pods/exec pods/attach"),
    (DangerousRight::Exec, "update patch", "", "pods/ephemeralcontainers"),
    (DangerousRight::ImpersonateAccounts, "impersonate", "", "serviceaccounts"),
    (DangerousRight::CreateTokens, "create", "", "serviceaccounts/token"),
    (DangerousRight::WriteWebhooks, WRITE, ADMISSION, "mutatingwebhookconfigurations validatingwebhookconfigurations"),
    (
        DangerousRight::WritePolicies,
        WRITE,
        ADMISSION,
        "validatingadmissionpolicies validatingadmissionpolicybindings mutatingadmissionpolicies mutatingadmissionpolicybindings",
    ),
    (DangerousRight::WritePolicies, WRITE, "security.openshift.io", "securitycontextconstraints"),
    (DangerousRight::WritePolicies, WRITE, "policy", "podsecuritypolicies"),
    (DangerousRight::WritePolicies, WRITE, "kyverno.io", "clusterpolicies policyexceptions"),
    (DangerousRight::WritePolicies, WRITE, "policies.kyverno.io", ""),
    (DangerousRight::WritePolicies, WRITE, "mutations.gatekeeper.sh", ""),
    (DangerousRight::WritePolicies, WRITE, "config.gatekeeper.sh", ""),
    (DangerousRight::WritePolicies, WRITE, "expansion.gatekeeper.sh", ""),
    (DangerousRight::WritePolicies, WRITE, "externaldata.gatekeeper.sh", ""),
    (DangerousRight::WritePolicies, WRITE, "templates.gatekeeper.sh", "constrainttemplates"),
    (DangerousRight::WritePolicies, WRITE, "constraints.gatekeeper.sh", ""),
    // A write to these subresources keeps the labels that it brings.
    (DangerousRight::LabelNamespaces, "update patch", "", "namespaces namespaces/status"),
    (DangerousRight::LabelNamespaces, "update", "", "namespaces/finalize"),
    (DangerousRight::WriteNodes, "update patch", "", "nodes/status"),
    (DangerousRight::CreateNamespaces, "create", "", "namespaces"),
    (DangerousRight::NodeProxy, "get create", "", "nodes/proxy"),
    (DangerousRight::WriteNodes, "update patch delete", "", "nodes"),
    (DangerousRight::CreateVolumes, "create", "", "persistentvolumes"),
];

impl DangerousRight {
    /// Those that `rule` gives, for the objects that it names if it names any.
    pub fn all_in(view: View<'_>, rule: &PolicyRule) -> Vec<Self> {
        let is_given = |(power, verbs, group, resources): &&(Self, &str, &str, &str)| {
            let has = |resource: &str| match resource {
                "" => rule.api_groups.iter().any(|own| own == group) || rule.resources.iter().any(|own| own == "*"),
                _ => rule.has_resource(&AccessRequest::new("", "", resource)),
            };
            let counts = |verb: &str, resource: &str| match verb {
                "get" if *power == Self::Exec => !view.has(EXEC_TAKES_CREATE),
                // Such a request has no name.
                "create" | "*" => rule.resource_names.is_empty() || resource.contains('/'),
                _ => true,
            };
            let mut resources = resources.split(' ').filter(|resource| has(resource));
            rule.has_group(group)
                && resources.any(|resource| verbs.split(' ').any(|verb| rule.has_verb(verb) && counts(verb, resource)))
        };
        TABLE.iter().filter(is_given).map(|(power, ..)| *power).collect()
    }

    /// Whether a RoleBinding can give it.
    pub fn is_namespaced(self) -> bool {
        use DangerousRight::*;
        !matches!(
            self,
            ImpersonateUsers
                | WriteWebhooks
                | WritePolicies
                | CreateNamespaces
                | NodeProxy
                | WriteNodes
                | CreateVolumes
        )
    }

    /// The risk that it is by itself.
    pub fn risk(self) -> Option<Risk> {
        match self {
            Self::Everything | Self::Grant | Self::CreateNamespaces => None,
            Self::ReadSecrets | Self::RunWorkloads => Some(Risk::ReadSecrets),
            Self::Exec | Self::ChangeImages => Some(Risk::Exec),
            Self::ImpersonateUsers | Self::ImpersonateAccounts | Self::CreateTokens => Some(Risk::Impersonate),
            Self::WriteWebhooks | Self::WritePolicies | Self::LabelNamespaces => Some(Risk::ChangeAdmission),
            Self::NodeProxy | Self::WriteNodes | Self::CreateVolumes => Some(Risk::ReachNodes),
        }
    }

    /// What its holder may do.
    pub fn words(self) -> &'static str {
        match self {
            Self::Everything => "do everything",
            Self::Grant => "grant what it does not hold",
            Self::ImpersonateUsers => "impersonate users or groups",
            Self::ReadSecrets => "read Secrets",
            Self::RunWorkloads => "run pods, which can mount any Secret",
            Self::Exec => "run commands in pods",
            Self::ChangeImages => "put another image into a running pod",
            Self::ImpersonateAccounts => "impersonate service accounts",
            Self::CreateTokens => "create tokens for service accounts",
            Self::WriteWebhooks => "change admission webhooks",
            Self::WritePolicies => "change admission policies",
            Self::LabelNamespaces => "change a namespace's Pod Security labels",
            Self::CreateNamespaces => "create namespaces",
            Self::NodeProxy => "reach kubelets through `nodes/proxy`",
            Self::WriteNodes => "change Nodes",
            Self::CreateVolumes => "create PersistentVolumes, which can be any path of a node",
        }
    }
}
