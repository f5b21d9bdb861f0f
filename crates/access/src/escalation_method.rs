//! Every way in which one permission leads to another identity.

use clearance_cluster::View;
use clearance_model::{
    Text,
    access_request::AccessRequest,
    data::rbac_features::{EXEC_TAKES_CREATE, NO_TOKEN_SECRETS},
    rbac::{PolicyRule, Principal, RBAC_GROUP},
};
use itertools::Itertools;

use super::{EscalationRight, tokens::Tokens};
use crate::rbac::Permissions;

const CERTIFICATES: &str = "certificates.k8s.io";

/// The controllers whose pod template can be changed: API group, resource and kind.
const EDITABLE: [(&str, &str, &str); 6] = [
    ("", "replicationcontrollers", "ReplicationController"),
    ("apps", "replicasets", "ReplicaSet"),
    ("apps", "deployments", "Deployment"),
    ("apps", "daemonsets", "DaemonSet"),
    ("apps", "statefulsets", "StatefulSet"),
    ("batch", "cronjobs", "CronJob"),
];

/// The levers, and the means that also depend on what is in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EscalationMethod {
    Right(EscalationRight),
    Certificate,
    ImpersonateUser,
    ImpersonateGroup,
    EditWorkload,
    Exec,
    ReadToken,
    MintToken,
    Promote,
}

/// A means, and the one object that it is limited to. The empty name stands for all.
pub(crate) type MethodOnObject<'c> = (EscalationMethod, &'c str);

impl EscalationMethod {
    /// Whether it needs a ClusterRoleBinding and nobody's help.
    pub fn is_direct(self) -> bool {
        self == Self::Certificate
            || matches!(self, Self::Right(escalation_right) if EscalationRight::DIRECT.contains(&escalation_right))
    }

    /// The levers in `rule`.
    pub(crate) fn levers_in(rule: &PolicyRule) -> Vec<MethodOnObject<'_>> {
        let direct = EscalationRight::DIRECT
            .into_iter()
            .filter(|escalation_right| escalation_right.is_in(rule, ""))
            .map(|escalation_right| (escalation_right, ""));
        let by_name = [EscalationRight::ImpersonateAccount, EscalationRight::CreateToken]
            .into_iter()
            .cartesian_product(names(rule));
        let borrowing = by_name
            .chain([(EscalationRight::CreateWorkload, "")])
            .filter(|(escalation_right, name)| escalation_right.is_in(rule, name));
        direct.chain(borrowing).map(|(escalation_right, name)| (Self::Right(escalation_right), name)).collect()
    }

    /// All means in `rule`.
    pub fn all_in<'r>(view: View<'_>, rule: &'r PolicyRule) -> Vec<MethodOnObject<'r>> {
        let may = |verbs: &[&str], group, resource, name| {
            verbs.iter().any(|verb| rule.allows(&AccessRequest::new(verb, group, resource).named(name)))
        };
        let exec: &[&str] = if view.has(EXEC_TAKES_CREATE) { &["create"] } else { &["create", "get"] };
        let mut all = Self::levers_in(rule);
        for name in names(rule) {
            let debugs =
                ["pods", "pods/ephemeralcontainers"].iter().any(|pods| may(&["patch", "update"], "", pods, name));
            let found = [
                (Self::ImpersonateUser, !name.is_empty() && may(&["impersonate"], "", "users", name)),
                (Self::ImpersonateGroup, !name.is_empty() && may(&["impersonate"], "", "groups", name)),
                (Self::Exec, may(exec, "", "pods/exec", name) || debugs),
                (Self::ReadToken, may(&["get", "list", "watch", "patch"], "", "secrets", name)),
            ];
            all.extend(found.into_iter().filter(|(_, is_in)| *is_in).map(|(means, _)| (means, name)));
            let edited =
                EDITABLE.iter().filter(|(group, resource, _)| may(&["patch", "update"], group, resource, name));
            all.extend(edited.map(|(.., kind)| (Self::EditWorkload, *kind)));
        }
        let binds =
            ["admin", "cluster-admin", "edit"].iter().any(|role| may(&["bind"], RBAC_GROUP, "clusterroles", role));
        let found = [
            (
                Self::Certificate,
                ["kubernetes.io/kube-apiserver-client", "kubernetes.io/*"]
                    .iter()
                    .any(|signer| may(&["approve"], CERTIFICATES, "signers", signer)),
            ),
            (Self::MintToken, may(&["create"], "", "secrets", "")),
            (Self::Promote, binds || may(&["escalate"], RBAC_GROUP, "roles", "")),
        ];
        all.extend(found.into_iter().filter(|(_, is_in)| *is_in).map(|(means, _)| (means, "")));
        all
    }

    /// The handles that lead to `principal`. Without `tokens`, only levers do.
    pub(crate) fn leading_to<'c>(
        view: View<'c>,
        principal: Principal<'c>,
        tokens: Option<&Tokens<'c>>,
    ) -> Vec<MethodOnObject<'c>> {
        let (namespace, name) = match principal {
            Principal::User(name) => return vec![(Self::ImpersonateUser, name)],
            Principal::Group(name) => return vec![(Self::ImpersonateGroup, name)],
            Principal::ServiceAccount { namespace, name } => (namespace, name),
        };
        let escalation_rights = EscalationRight::BORROWING.into_iter().map(Self::Right).cartesian_product([name, ""]);
        let mut all: Vec<_> = escalation_rights.collect();
        let Some(tokens) = tokens else { return all };
        let may_exist = |kind: &&str| tokens.has_workload(namespace, kind) || !view.has_listed(kind, namespace);
        all.extend(
            EDITABLE.map(|(.., kind)| kind).into_iter().filter(may_exist).map(|kind| (Self::EditWorkload, kind)),
        );
        let carriers = tokens.carriers.get(&principal).into_iter().flatten();
        all.extend(
            carriers.flat_map(|one| [(Self::Exec, ""), (Self::Exec, if one.is_pod() { one.name() } else { "" })]),
        );
        let secrets = tokens.secrets(namespace, name);
        let is_made =
            view.settings.openshift().map_or(!view.has(NO_TOKEN_SECRETS.0), |release| release < NO_TOKEN_SECRETS.1);
        all.extend((is_made || !secrets.is_empty()).then_some((Self::ReadToken, "")));
        all.extend(secrets.iter().map(|secret| (Self::ReadToken, *secret)));
        all.extend([(Self::MintToken, ""), (Self::Promote, "")]);
        all
    }

    /// Whether its holder has what it needs beside itself, among all that it `held`.
    pub fn is_usable<'c>(self, held: impl FnOnce() -> Permissions<'c>) -> bool {
        let may = |held: &Permissions<'_>, verbs: &[&str], group, resource| {
            verbs.iter().any(|verb| held.allow(&AccessRequest::new(verb, group, resource)))
        };
        match self {
            Self::Right(escalation_right) if self.is_direct() => escalation_right.is_usable(&held()),
            Self::ImpersonateGroup => EscalationRight::ImpersonateAnyone.is_usable(&held()),
            Self::Certificate => {
                let held = held();
                may(&held, &["create"], CERTIFICATES, "certificatesigningrequests")
                    && may(&held, &["update", "patch"], CERTIFICATES, "certificatesigningrequests/approval")
            }
            Self::MintToken => may(&held(), &["get", "list", "watch", "patch"], "", "secrets"),
            Self::Promote => {
                let held = held();
                let rewrites = may(&held, &["escalate"], RBAC_GROUP, "roles")
                    && may(&held, &["create", "update", "patch"], RBAC_GROUP, "roles");
                let is_bind = |rule: &PolicyRule| {
                    rule.has_verb("bind") && rule.has_resource(&AccessRequest::new("", "", "clusterroles"))
                };
                let binds = held.all().any(|grant| is_bind(grant.rule()))
                    && may(&held, &["create"], RBAC_GROUP, "rolebindings");
                // Rewriting a Role helps only someone whom a binding gives one.
                binds || (rewrites && held.all().any(|grant| !grant.role.namespace().is_empty()))
            }
            _ => true,
        }
    }

    /// What its holder may do, before the name of the identity that it gains.
    pub fn words(self) -> &'static str {
        match self {
            Self::Right(EscalationRight::Everything) => "may do everything",
            Self::Right(EscalationRight::Escalate) => "may `escalate` and rewrite any ClusterRole, its own included",
            Self::Right(EscalationRight::Bind) => "may `bind` cluster-admin to itself",
            Self::Right(EscalationRight::ImpersonateAnyone) => "may `impersonate` an administrator",
            Self::Right(EscalationRight::NodeProxy) => {
                "may use `nodes/proxy` to run commands in any pod, the control plane's included"
            }
            Self::Right(EscalationRight::ImpersonateAccount) | Self::ImpersonateUser | Self::ImpersonateGroup => {
                "may `impersonate`"
            }
            Self::Right(EscalationRight::CreateToken) => "may create a token for",
            Self::Right(EscalationRight::CreateWorkload) => "may create a workload that runs as",
            Self::Certificate => "may request and approve a client certificate for any user",
            Self::EditWorkload => "may change a workload so that it runs as",
            Self::Exec => "may run commands in a pod with the token of",
            Self::ReadToken => "may read the Secret with the token of",
            Self::MintToken => "may create and read a Secret with a token of",
            Self::Promote => "may give itself every right in the namespace of",
        }
    }
}

/// The rule's names, or the empty one.
fn names(rule: &PolicyRule) -> impl Iterator<Item = &str> + Clone {
    rule.resource_names.iter().map(Text::as_str).pad_using(1, |_| "")
}
