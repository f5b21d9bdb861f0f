//! The Role and the RoleBinding of one namespace and one target.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    grant::{BINDINGS, LABEL, MANAGER, ROLES, Target, subject},
    problem::{Place, Problem},
};
use crate::{api::Api, json::items, resource::Resource};

/// The objects of one name as they are, and what the grants want of them.
#[derive(Default)]
pub(super) struct Access {
    pub role: Option<Value>,
    pub binding: Option<Value>,
    /// `None` where no grant names these objects.
    pub target: Option<Target>,
    /// The service accounts of the grants in force.
    pub accounts: BTreeSet<String>,
}

impl Access {
    /// Makes the objects what the grants want. Afterwards `role` and `binding` are what exists, even on failure.
    pub async fn converge(&mut self, api: &Api, namespace: &str) -> Result<(), Problem> {
        let target = self.target.clone();
        let at = |resource| Place { api, resource, namespace, granting: target.as_ref() };
        let (roles, bindings) = (at(&ROLES), at(&BINDINGS));
        let Some(target) = target.as_ref().filter(|_| !self.accounts.is_empty()) else {
            return self.remove(roles, bindings).await;
        };
        let new = |resource: &Resource| {
            let metadata = json!({"name": target.object_name(), "namespace": namespace, "labels": {LABEL: MANAGER}});
            json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})
        };
        if let Target::Scc(_) = target {
            set(roles, &mut self.role, new(&ROLES), "rules", json!([target.permission()])).await?;
        }
        // `roleRef` cannot be changed.
        if self.binding.as_ref().is_some_and(|binding| binding["roleRef"] != target.role_ref()) {
            delete(bindings, &mut self.binding).await?;
        }
        let mut binding = new(&BINDINGS);
        binding["roleRef"] = target.role_ref();
        let subjects = self.accounts.iter().map(|account| subject(namespace, account)).collect();
        set(bindings, &mut self.binding, binding, "subjects", subjects).await
    }

    async fn remove(&mut self, roles: Place<'_>, bindings: Place<'_>) -> Result<(), Problem> {
        let removed = delete(bindings, &mut self.binding).await;
        // Without `delete`, the access can end all the same.
        if let (Err(Problem::MissingPermission(_)), Some(binding)) = (&removed, &mut self.binding)
            && !items(&binding["subjects"]).is_empty()
        {
            let mut emptied = binding.clone();
            emptied["subjects"] = json!([]);
            *binding = bindings.update(&emptied).await?;
        }
        removed?;
        delete(roles, &mut self.role).await
    }

    /// The service accounts that the binding names.
    pub fn bound(&self) -> BTreeSet<&str> {
        let subjects = self.binding.iter().flat_map(|binding| items(&binding["subjects"]));
        subjects.filter_map(|subject| subject["name"].as_str()).collect()
    }

    /// Whether an object is left that no grant wants.
    pub fn has_orphan(&self) -> bool {
        self.accounts.is_empty() && (self.role.is_some() || self.binding.is_some())
    }
}

/// Gives the object in `slot` this field, or creates it from `new`.
async fn set(place: Place<'_>, slot: &mut Option<Value>, new: Value, field: &str, value: Value) -> Result<(), Problem> {
    if slot.as_ref().is_some_and(|object| object[field] == value) {
        return Ok(());
    }
    let mut object = slot.clone().unwrap_or(new);
    object[field] = value;
    *slot = Some(if slot.is_some() { place.update(&object).await? } else { place.create(&object).await? });
    Ok(())
}

async fn delete(place: Place<'_>, slot: &mut Option<Value>) -> Result<(), Problem> {
    if let Some(object) = slot {
        place.delete(object).await?;
    }
    *slot = None;
    Ok(())
}
