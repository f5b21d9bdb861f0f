//! How the lists and maps of an object merge, by the schema of its kind.

use std::sync::LazyLock;

use clearance_cel::value::json;
use clearance_model::{
    data::{
        kinds::BuiltInKind,
        schemas::{FieldSchema, Schema},
    },
    version::KubeVersion,
};
use serde_json::Value;

/// A place in an object.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    schema: Schema,
    field: Option<&'static FieldSchema>,
}

impl Shape {
    /// `None` for a kind that Kubernetes itself does not have.
    pub fn of(object: &Value) -> Option<Self> {
        let kind = BuiltInKind::find(json::text(object, &["apiVersion"]), json::text(object, &["kind"]))?;
        let release = kind.removed_by(KubeVersion::NEWEST).map_or(KubeVersion::NEWEST, |gone| KubeVersion(gone.0 - 1));
        (!kind.is_of_openshift()).then(|| Self { schema: kind.schema(release), field: None })
    }

    pub const UNKNOWN: Self = Self { schema: Schema::ANY, field: None };

    pub fn metadata() -> Self {
        Self { schema: Schema::named("meta/v1.ObjectMeta", KubeVersion::NEWEST), field: None }
    }

    pub fn at(self, key: &str) -> Self {
        Self { schema: self.schema.at(key), field: self.schema.field(key) }
    }

    pub fn item(self) -> Self {
        Self { schema: self.schema.item(), ..self }
    }

    /// Whether the map here, or each item of the list here, is replaced as a whole.
    pub fn is_atomic(self) -> bool {
        self.field.is_some_and(|field| field.is_atomic)
    }

    /// The key by which a strategic merge matches items. It is empty for a set of scalars.
    pub fn merge_key(self) -> Option<&'static str> {
        self.field?.merge_key
    }

    /// The same for server-side apply, with commas between the keys.
    pub fn list_keys(self) -> Option<&'static str> {
        self.field?.list_keys
    }
}

/// Whether two items of a list with these keys are the same item.
pub(super) fn is_same(keys: &str, left: &Value, right: &Value) -> bool {
    static TCP: LazyLock<Value> = LazyLock::new(|| "TCP".into());
    keys.split(',').all(|key| {
        let default = (key == "protocol").then(|| &*TCP);
        if key.is_empty() { left == right } else { left.get(key).or(default) == right.get(key).or(default) }
    })
}
