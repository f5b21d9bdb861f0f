//! RoleBinding and ClusterRoleBinding.

use clearance_cluster::Cluster;
use clearance_model::{
    json_edit::{each_mut, entry, fill},
    names,
    rbac::RBAC_GROUP,
};
use serde_json::{Value, json};

use super::KindRules;
use crate::field::Field;

pub(super) const RULES: KindRules = KindRules {
    name: |_, name| names::path_segment(name),
    defaults,
    validate: |binding| validate(binding, &["Role", "ClusterRole"]),
    update: |binding| binding.fixed("roleRef", &[], "Invalid value: cannot change roleRef"),
    ..KindRules::USUAL
};
pub(super) const OF_CLUSTER: KindRules = KindRules { validate: |binding| validate(binding, &["ClusterRole"]), ..RULES };

fn defaults(_: &Cluster, binding: &mut Value) {
    let group = entry(entry(binding, "roleRef"), "apiGroup");
    if group.is_null() || *group == "" {
        *group = RBAC_GROUP.into();
    }
    for subject in each_mut(binding, "subjects").filter(|subject| subject["kind"] != "ServiceAccount") {
        fill(subject, json!({"apiGroup": RBAC_GROUP}));
    }
}

fn validate(binding: &Field<'_, '_>, role_kinds: &[&str]) {
    let role = binding.at("roleRef");
    role.at("apiGroup").one_of(&[RBAC_GROUP]);
    role.at("kind").required().one_of(role_kinds);
    role.at("name").required().is(names::path_segment);
    for subject in binding.items("subjects") {
        let is_account =
            subject.at("kind").required().one_of(&["ServiceAccount", "User", "Group"]).text() == "ServiceAccount";
        subject.at("name").required().is(|name| names::dns_subdomain(name).filter(|_| is_account));
        subject.at("apiGroup").one_of(&[if is_account { "" } else { RBAC_GROUP }]);
        subject.at("namespace").required_if(is_account && !role_kinds.contains(&"Role"), "");
    }
}
