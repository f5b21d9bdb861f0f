//! Removes the older ways to an access that a grant now gives, and nothing that gives more.

use clearance_model::{
    access_request::AccessRequest,
    json::{items, name, text},
    rbac::{Binding, PolicyRule, Principal},
    user::User,
};
use itertools::iproduct;
use serde::Deserialize;
use serde_json::Value;

use super::{
    access::revoke,
    grant::{BINDINGS, GrantedScc, LABEL, Legacy, ROLES, SccGrant},
    problem::{KindInNamespace, Problem},
};
use crate::{api::Api, resource::Resource};

static CLUSTER_ROLES: Resource = Resource::fixed("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles");
static SCCS: Resource =
    Resource::fixed("security.openshift.io/v1", "SecurityContextConstraints", "securitycontextconstraints");

/// One grant, which is in force, and what it replaces.
pub(super) struct Adoption<'a> {
    pub api: &'a Api,
    pub grant: &'a SccGrant,
    pub legacy: &'a Legacy,
}

impl Adoption<'_> {
    /// Each step can be repeated.
    pub async fn run(&self) -> Result<(), Problem> {
        for binding in &self.legacy.role_bindings {
            self.leave_binding(binding).await?;
        }
        if let (GrantedScc::Scc(scc), true) = (&self.grant.spec.target, self.legacy.scc_user) {
            self.leave_scc(scc).await?;
        }
        for role in &self.legacy.roles {
            self.remove_role(role).await?;
        }
        Ok(())
    }

    fn at<'p>(&'p self, resource: &'p Resource, namespace: &'p str) -> KindInNamespace<'p> {
        KindInNamespace { api: self.api, resource, namespace, granting: Some(&self.grant.spec.target) }
    }

    /// The controller's own objects are no legacy.
    async fn legacy_object(&self, resource: &Resource, name: &str) -> Result<Option<Value>, Problem> {
        let object = self.at(resource, self.grant.namespace()).get(name).await?;
        Ok(object.filter(|object| object["metadata"]["labels"][LABEL].is_null()))
    }

    /// Takes the grant's account out of a binding, which goes with its last subject.
    async fn leave_binding(&self, name: &str) -> Result<(), Problem> {
        let Some(mut binding) = self.legacy_object(&BINDINGS, name).await? else { return Ok(()) };
        let namespace = self.grant.namespace();
        let own = Principal::ServiceAccount { namespace, name: &self.grant.spec.service_account };
        let parsed = Binding::deserialize(&binding).map_err(|error| Problem::RequestFailed(error.to_string()))?;
        let subjects = items(&binding["subjects"]).iter().zip(&parsed.subjects);
        let others = subjects.filter(|(_, subject)| subject.principal(namespace) != Some(own));
        let others: Vec<_> = others.map(|(written, _)| written.clone()).collect();
        if !others.is_empty() && others.len() == parsed.subjects.len() {
            return Ok(());
        }
        if !parsed.subjects.is_empty() && !self.covers(&binding["roleRef"]).await? {
            return Err(Problem::StillNeeded(format!("RoleBinding `{name}` gives more than this grant, and is kept")));
        }
        if others.is_empty() {
            return revoke(self.at(&BINDINGS, namespace), &mut Some(binding)).await;
        }
        binding["subjects"] = others.into();
        self.at(&BINDINGS, namespace).update(&binding).await.map(drop)
    }

    /// Whether the grant gives all that a role does.
    async fn covers(&self, role_ref: &Value) -> Result<bool, Problem> {
        let target = &self.grant.spec.target;
        if *role_ref == target.role_ref() {
            return Ok(true);
        }
        let given = match target {
            GrantedScc::Scc(_) => vec![target.permission()],
            GrantedScc::ClusterRole(_) => self.rules(&target.role_ref()).await?,
        };
        Ok(self.rules(role_ref).await?.iter().all(|rule| is_within(rule, &given)))
    }

    async fn rules(&self, role_ref: &Value) -> Result<Vec<PolicyRule>, Problem> {
        let is_role = role_ref["kind"] == "Role";
        let place = if is_role { self.at(&ROLES, self.grant.namespace()) } else { self.at(&CLUSTER_ROLES, "") };
        let role = place.get(text(&role_ref["name"])).await?.unwrap_or_default();
        let rules: Result<_, _> = items(&role["rules"]).iter().map(PolicyRule::deserialize).collect();
        rules.map_err(|error| Problem::RequestFailed(error.to_string()))
    }

    async fn leave_scc(&self, name: &str) -> Result<(), Problem> {
        let user = User::service_account(self.grant.namespace(), &self.grant.spec.service_account).name;
        let Some(mut scc) = self.at(&SCCS, "").get(name).await? else { return Ok(()) };
        let Some(users) = scc["users"].as_array_mut().filter(|users| users.iter().any(|one| one == user.as_str()))
        else {
            return Ok(());
        };
        users.retain(|one| one != user.as_str());
        self.at(&SCCS, "").update(&scc).await.map(drop)
    }

    async fn remove_role(&self, role_name: &str) -> Result<(), Problem> {
        let Some(role) = self.legacy_object(&ROLES, role_name).await? else { return Ok(()) };
        let bindings = self.at(&BINDINGS, self.grant.namespace()).list("").await?;
        match bindings.iter().find(|one| one["roleRef"]["kind"] == "Role" && one["roleRef"]["name"] == role_name) {
            Some(binding) => Err(Problem::StillNeeded(format!(
                "Role `{role_name}` is kept while RoleBinding `{}` uses it",
                name(binding)
            ))),
            None => self.at(&ROLES, self.grant.namespace()).delete(&role).await,
        }
    }
}

/// Whether `given` allows every request that `rule` does. In a RoleBinding, a rule's URLs allow nothing.
fn is_within(rule: &PolicyRule, given: &[PolicyRule]) -> bool {
    let any_name = [<_>::default()];
    let names = if rule.resource_names.is_empty() { &any_name[..] } else { &rule.resource_names };
    iproduct!(&rule.verbs, &rule.api_groups, &rule.resources, names).all(|(verb, group, resource, name)| {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let request = AccessRequest { subresource, ..AccessRequest::new(verb, group, resource).named(name) };
        given.iter().any(|held| held.allows(&request))
    })
}
