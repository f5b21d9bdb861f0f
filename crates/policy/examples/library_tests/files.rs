//! The files of a test, and its objects as the facts of a cluster.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use clearance_cel::value::Fallible;
use clearance_model::{
    access_request::AccessRequest as Access, api_resource::usual_plural, route::Origin, user::User,
    version::KubeVersion,
};
use clearance_policy::{Inventory, LookupKind, PolicyFacts, PolicyRequest, PolicySet, Roles};
use serde_json::Value;

/// Every file called `name` under `folder`, in order.
pub fn named(name: &str, folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    let within = |path: PathBuf| {
        if path.is_dir() { named(name, &path) } else { Vec::from_iter(path.ends_with(name).then_some(path)) }
    };
    entries.into_iter().flat_map(within).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn objects(file: &Path) -> Vec<Value> {
    clearance_manifest::objects_in(
        &fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display())),
    )
}

/// The objects in the file, or each of the files, that `names` gives relative to `test`.
pub fn beside(test: &Path, names: &Value) -> Vec<Value> {
    let names = if names.is_string() { std::slice::from_ref(names) } else { items(names) };
    names.iter().flat_map(|name| objects(&test.with_file_name(text(name)))).collect()
}

pub fn compile(documents: &[Value]) -> PolicySet {
    PolicySet::compile(documents.iter().map(|document| (Origin::default(), document)), KubeVersion::NEWEST)
}

pub fn creation<'r>(object: &'r Value, resource: &'r str) -> PolicyRequest<'r> {
    PolicyRequest {
        operation: "CREATE",
        user: None,
        api_version: text(&object["apiVersion"]),
        kind: text(&object["kind"]),
        resource,
        subresource: "",
        namespace: text(&object["metadata"]["namespace"]),
        object,
        old_object: &Value::Null,
    }
}

#[derive(Default)]
pub struct Given {
    pub objects: Vec<Value>,
    pub roles: Value,
    pub inventory: OnceLock<Inventory>,
}

impl PolicyFacts for Given {
    fn get(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> Option<&Value> {
        self.list(sort, namespace).into_iter().find(|object| object["metadata"]["name"] == name)
    }

    fn list(&self, sort: LookupKind<'_>, namespace: &str) -> Vec<&Value> {
        let is_sort = |kind: &str| match sort {
            LookupKind::Kind { kind: wanted, .. } => kind == wanted,
            LookupKind::Resource { plural, .. } => usual_plural(kind) == plural,
        };
        let is_inside = |own: &Value| namespace.is_empty() || own.is_null() || own == namespace;
        self.objects
            .iter()
            .filter(|object| is_sort(text(&object["kind"])) && is_inside(&object["metadata"]["namespace"]))
            .collect()
    }

    fn is_complete(&self, _: LookupKind<'_>, _: &str, _: &str) -> bool {
        false
    }

    fn is_given(&self, sort: LookupKind<'_>) -> bool {
        !self.list(sort, "").is_empty()
    }

    fn heeds_exceptions_in(&self, _: &str) -> Fallible<bool> {
        Ok(true)
    }

    fn inventory(&self) -> &Inventory {
        self.inventory.get_or_init(|| Inventory::new(&self.objects))
    }

    fn allows(&self, _: &User, _: &Access<'_>) -> Result<bool, String> {
        Ok(false)
    }

    fn roles_of(&self, _: &User) -> Roles {
        let names = |key| items(&self.roles[key]).iter().map(|name| text(name).into()).collect();
        Roles { roles: names("roles"), cluster_roles: names("clusterRoles") }
    }

    fn fill_defaults(&self, _: &mut Value) {}
}
