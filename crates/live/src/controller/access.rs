//! The Role and the RoleBinding of one namespace and one target.

use std::collections::BTreeSet;

use clearance_model::json::{items, name, text};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    grant::{BINDINGS, GrantedScc, LABEL, MANAGER, ROLES, subject},
    problem::{KindInNamespace, Problem},
};
use crate::{api::Api, resource::Resource};

/// The objects of one name as they are, and what the grants want of them.
#[derive(Default)]
pub(super) struct GrantObjects {
    pub role: Option<Value>,
    pub binding: Option<Value>,
    /// A binding to the same role, under the same name, that the controller is not known to have made.
    pub stranger: Option<Value>,
    /// `None` where no grant names these objects.
    pub target: Option<GrantedScc>,
    /// The service accounts of the grants in force.
    pub accounts: BTreeSet<String>,
}

impl GrantObjects {
    /// Looks for the objects by name, since anyone who may patch them can take the label off. They are the controller's
    /// if it `has_made` them: a binding's name and role cannot be changed.
    pub(crate) async fn find_unlabelled(&mut self, api: &Api, namespace: &str, has_made: bool) -> Result<(), Problem> {
        let Some(target) = &self.target else { return Ok(()) };
        let (at, name) =
            (|resource| KindInNamespace { api, resource, namespace, granting: None }, target.object_name());
        if self.binding.is_none() {
            let found = at(&BINDINGS).get(&name).await?.filter(|binding| binding["roleRef"] == target.role_ref());
            *(if has_made { &mut self.binding } else { &mut self.stranger }) = found;
        }
        if self.role.is_none() && self.binding.is_some() && has_made && matches!(target, GrantedScc::Scc(_)) {
            self.role = at(&ROLES).get(&name).await?;
        }
        Ok(())
    }

    /// The problem, if `account` keeps its access through a binding that is not the controller's to change.
    pub(crate) fn kept_by_stranger(&self, account: &str) -> Option<Problem> {
        let binding = self.stranger.as_ref().filter(|one| subjects(one).any(|name| name == account))?;
        let reason = format!("still names `{account}`; it lacks the label `{LABEL}`, so remove it yourself");
        Some(Problem::BindingSurvives(name(binding).into(), reason))
    }

    /// Makes the objects what the grants want. Afterwards `role` and `binding` are what exists, even on failure.
    pub(crate) async fn converge(&mut self, api: &Api, namespace: &str) -> Result<(), Problem> {
        let target = self.target.clone();
        let at = |resource| KindInNamespace { api, resource, namespace, granting: target.as_ref() };
        let (roles, bindings) = (at(&ROLES), at(&BINDINGS));
        let Some(target) = target.as_ref().filter(|_| !self.accounts.is_empty()) else {
            return self.remove(roles, bindings).await;
        };
        let new = |resource: &Resource| {
            let metadata = json!({"name": target.object_name(), "namespace": namespace, "labels": {LABEL: MANAGER}});
            json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})
        };
        if let GrantedScc::Scc(_) = target {
            set(roles, &mut self.role, new(&ROLES), "rules", json!([target.permission()])).await?;
        }
        // `roleRef` cannot be changed.
        if self.binding.as_ref().is_some_and(|binding| binding["roleRef"] != target.role_ref()) {
            revoke(bindings, &mut self.binding).await?;
        }
        let mut binding = new(&BINDINGS);
        binding["roleRef"] = target.role_ref();
        let subjects = self.accounts.iter().map(|account| subject(namespace, account)).collect();
        set(bindings, &mut self.binding, binding, "subjects", subjects).await
    }

    async fn remove(&mut self, roles: KindInNamespace<'_>, bindings: KindInNamespace<'_>) -> Result<(), Problem> {
        let revoked = revoke(bindings, &mut self.binding).await;
        // Without its Role, a binding that survives gives nothing, whoever is put back into it.
        if matches!(revoked, Ok(()) | Err(Problem::BindingSurvives(..))) {
            revoked.and(delete(roles, &mut self.role).await)
        } else {
            revoked
        }
    }

    /// The service accounts that the binding names.
    pub fn bound(&self) -> BTreeSet<&str> {
        self.binding.iter().flat_map(subjects).collect()
    }

    /// Whether an object is left that no grant wants.
    pub(crate) fn has_orphan(&self) -> bool {
        self.accounts.is_empty() && (self.role.is_some() || self.binding.is_some())
    }
}

fn subjects(binding: &Value) -> impl Iterator<Item = &str> {
    items(&binding["subjects"]).iter().map(|subject| text(&subject["name"]))
}

/// Ends a binding. A finalizer can keep it from going, so it is emptied first, and read again afterwards.
pub(super) async fn revoke(bindings: KindInNamespace<'_>, slot: &mut Option<Value>) -> Result<(), Problem> {
    let Some(binding) = slot else { return Ok(()) };
    if subjects(binding).next().is_some() {
        let mut emptied = binding.clone();
        emptied["subjects"] = json!([]);
        // An update is refused once the controller no longer holds the role, and a deletion is not.
        if let Ok(updated) = bindings.update(&emptied).await {
            *binding = updated;
        }
    }
    if binding["metadata"]["deletionTimestamp"].is_null() {
        bindings.delete(binding).await?;
    }
    *slot = bindings.get(name(binding)).await?;
    let Some(survivor) = slot else { return Ok(()) };
    let finalizers = items(&survivor["metadata"]["finalizers"]).iter().map(text).join(", ");
    let reason = match subjects(survivor).join(", ").as_str() {
        "" => format!("names nobody, but its finalizers [{finalizers}] keep it"),
        names => format!("still names [{names}]; its finalizers are [{finalizers}]"),
    };
    Err(Problem::BindingSurvives(name(survivor).into(), reason))
}

/// Gives the object in `slot` this field and the label, or creates it from `new`.
async fn set(
    place: KindInNamespace<'_>,
    slot: &mut Option<Value>,
    new: Value,
    field: &str,
    value: Value,
) -> Result<(), Problem> {
    if slot.as_ref().is_some_and(|object| object[field] == value && object["metadata"]["labels"][LABEL] == MANAGER) {
        return Ok(());
    }
    let mut object = slot.clone().unwrap_or(new);
    object[field] = value;
    object["metadata"]["labels"][LABEL] = MANAGER.into();
    *slot = Some(if slot.is_some() { place.update(&object).await? } else { place.create(&object).await? });
    Ok(())
}

async fn delete(place: KindInNamespace<'_>, slot: &mut Option<Value>) -> Result<(), Problem> {
    if let Some(object) = slot {
        place.delete(object).await?;
    }
    *slot = None;
    Ok(())
}
