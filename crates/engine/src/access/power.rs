//! The permissions that an auditor asks about.

use std::fmt;

use serde::Serialize;

use crate::{
    cluster::View,
    data::rbac_features::EXEC_TAKES_CREATE,
    model::{
        rbac::{PolicyRule, RBAC_GROUP},
        request::Request,
    },
};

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
pub(crate) enum Power {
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
const TABLE: &[(Power, &str, &str, &str)] = &[
    (Power::Everything, "*", "*", "*"),
    (Power::Grant, "bind escalate", RBAC_GROUP, "clusterroles roles"),
    (Power::ImpersonateUsers, "impersonate", "", "users groups"),
    // The answer to a patch is the whole object.
    (Power::ReadSecrets, "get list watch patch", "", "secrets"),
    (Power::RunWorkloads, "create", "", "pods"),
    (Power::RunWorkloads, "create update patch", "", "replicationcontrollers"),
    (Power::ChangeImages, "update patch", "", "pods"),
    (Power::RunWorkloads, "create update patch", "apps", "deployments daemonsets statefulsets replicasets"),
    (Power::RunWorkloads, "create", "batch", "jobs"),
    (Power::RunWorkloads, "create update patch", "batch", "cronjobs"),
    (Power::RunWorkloads, "create update patch", "apps.openshift.io", "deploymentconfigs"),
    (Power::Exec, "create get", "", "pods/exec pods/attach"),
    (Power::Exec, "update patch", "", "pods/ephemeralcontainers"),
    (Power::ImpersonateAccounts, "impersonate", "", "serviceaccounts"),
    (Power::CreateTokens, "create", "", "serviceaccounts/token"),
    (Power::WriteWebhooks, WRITE, ADMISSION, "mutatingwebhookconfigurations validatingwebhookconfigurations"),
    (
        Power::WritePolicies,
        WRITE,
        ADMISSION,
        "validatingadmissionpolicies validatingadmissionpolicybindings mutatingadmissionpolicies mutatingadmissionpolicybindings",
    ),
    (Power::WritePolicies, WRITE, "security.openshift.io", "securitycontextconstraints"),
    (Power::WritePolicies, WRITE, "policy", "podsecuritypolicies"),
    (Power::WritePolicies, WRITE, "kyverno.io", "clusterpolicies policyexceptions"),
    (Power::WritePolicies, WRITE, "policies.kyverno.io", ""),
    (Power::WritePolicies, WRITE, "mutations.gatekeeper.sh", ""),
    (Power::WritePolicies, WRITE, "config.gatekeeper.sh", ""),
    (Power::WritePolicies, WRITE, "expansion.gatekeeper.sh", ""),
    (Power::WritePolicies, WRITE, "externaldata.gatekeeper.sh", ""),
    (Power::WritePolicies, WRITE, "templates.gatekeeper.sh", "constrainttemplates"),
    (Power::WritePolicies, WRITE, "constraints.gatekeeper.sh", ""),
    // A write to these subresources keeps the labels that it brings.
    (Power::LabelNamespaces, "update patch", "", "namespaces namespaces/status"),
    (Power::LabelNamespaces, "update", "", "namespaces/finalize"),
    (Power::WriteNodes, "update patch", "", "nodes/status"),
    (Power::CreateNamespaces, "create", "", "namespaces"),
    (Power::NodeProxy, "get create", "", "nodes/proxy"),
    (Power::WriteNodes, "update patch delete", "", "nodes"),
    (Power::CreateVolumes, "create", "", "persistentvolumes"),
];

impl Power {
    /// Those that `rule` gives, for the objects that it names if it names any.
    pub fn all_in(view: View<'_>, rule: &PolicyRule) -> Vec<Self> {
        let is_given = |(power, verbs, group, resources): &&(Self, &str, &str, &str)| {
            let has = |resource: &str| match resource {
                "" => rule.api_groups.iter().any(|own| own == group) || rule.resources.iter().any(|own| own == "*"),
                _ => rule.has_resource(&Request::new("", "", resource)),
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
        use Power::*;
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
