//! The kinds that are policies, or steer them.

use clearance_model::snapshot::Forbidden;

use crate::verdict::Engine;

/// The API groups that have such kinds.
pub const POLICY_GROUPS: [&str; 9] = [
    "admissionregistration.k8s.io",
    "kyverno.io",
    "policies.kyverno.io",
    "templates.gatekeeper.sh",
    "constraints.gatekeeper.sh",
    "mutations.gatekeeper.sh",
    "expansion.gatekeeper.sh",
    "config.gatekeeper.sh",
    "syncset.gatekeeper.sh",
];

/// What a kind is to us, in the order of compiling: a policy comes before what refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PolicyRole {
    Validating,
    Mutating,
    ValidatingBinding,
    MutatingBinding,
    KyvernoRules,
    KyvernoCel,
    RuleException,
    CelException,
    Template,
    Gatekeeper,
}

impl PolicyRole {
    pub fn of(group: &str, kind: &str) -> Option<Self> {
        Some(match (group, kind) {
            ("admissionregistration.k8s.io", "ValidatingAdmissionPolicy") => Self::Validating,
            ("admissionregistration.k8s.io", "MutatingAdmissionPolicy") => Self::Mutating,
            ("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding") => Self::ValidatingBinding,
            ("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding") => Self::MutatingBinding,
            ("kyverno.io", "ClusterPolicy" | "Policy") => Self::KyvernoRules,
            ("kyverno.io", "PolicyException") => Self::RuleException,
            ("policies.kyverno.io", "PolicyException") => Self::CelException,
            ("policies.kyverno.io", _) if kind.ends_with("ValidatingPolicy") || kind.ends_with("MutatingPolicy") => {
                Self::KyvernoCel
            }
            ("templates.gatekeeper.sh", "ConstraintTemplate") => Self::Template,
            ("constraints.gatekeeper.sh", _)
            | ("mutations.gatekeeper.sh", "Assign" | "AssignImage" | "AssignMetadata" | "ModifySet")
            | ("expansion.gatekeeper.sh", "ExpansionTemplate")
            | ("syncset.gatekeeper.sh", "SyncSet")
            | ("config.gatekeeper.sh", "Config") => Self::Gatekeeper,
            _ => return None,
        })
    }

    pub fn engine(self) -> Engine {
        match self {
            Self::Validating | Self::ValidatingBinding => Engine::ValidatingAdmissionPolicy,
            Self::Mutating | Self::MutatingBinding => Engine::MutatingAdmissionPolicy,
            Self::KyvernoRules | Self::KyvernoCel | Self::RuleException | Self::CelException => Engine::Kyverno,
            Self::Template | Self::Gatekeeper => Engine::Gatekeeper,
        }
    }
}

/// The engine whose policies a listing lacks for want of this permission.
pub fn unlisted_engine(forbidden: &Forbidden) -> Option<Engine> {
    PolicyRole::of(forbidden.resource.split_once('.')?.1, &forbidden.kind).map(PolicyRole::engine)
}

/// Whether objects of this kind are policies, or steer them.
pub fn is_policy(group: &str, kind: &str) -> bool {
    PolicyRole::of(group, kind).is_some()
}
