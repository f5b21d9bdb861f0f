//! The kinds that are policies, or steer them.

/// What a kind is to us, in the order of compiling: a policy comes before what refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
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

impl Role {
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
            | ("config.gatekeeper.sh", "Config") => Self::Gatekeeper,
            _ => return None,
        })
    }
}

/// Whether objects of this kind are policies, or steer them.
pub fn is_policy(group: &str, kind: &str) -> bool {
    Role::of(group, kind).is_some()
}
