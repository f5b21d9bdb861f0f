//! What every object has, and the kinds that have little more.

use std::{fmt, ops::Deref};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{IgnoredAny, MapAccess, Visitor},
};

use crate::{
    Text,
    route::{Origin, Place, Route},
};

/// The annotation `waive.clearance.dev/RULE: REASON` waives a rule for one object.
pub const WAIVER_PREFIX: &str = "waive.clearance.dev/";

/// An object of some kind and where it came from. It dereferences to its body.
#[derive(Clone, Debug)]
pub struct Object<T> {
    pub kind: &'static str,
    pub meta: Meta,
    pub origin: Origin,
    pub body: T,
}

impl<T> Object<T> {
    /// An object that ships with the cluster. `namespace` is empty for a cluster-wide one.
    pub fn built_in(kind: &'static str, namespace: &str, name: &str, body: T) -> Self {
        let meta = Meta { name: name.into(), namespace: namespace.into(), ..Meta::default() };
        Self { kind, meta, origin: Origin::default(), body }
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        &self.meta.name
    }

    /// The object's namespace, or the empty string for a cluster-wide one.
    pub fn namespace(&self) -> &str {
        &self.meta.namespace
    }

    /// Kind, namespace and name.
    pub fn full_name(&self) -> ObjectName {
        ObjectName { kind: self.kind, namespace: self.meta.namespace.clone(), name: self.meta.name.clone() }
    }

    /// This object's name and origin around another body.
    pub fn with<U>(&self, body: U) -> Object<U> {
        Object { kind: self.kind, meta: self.meta.clone(), origin: self.origin, body }
    }

    /// The field at `route`.
    pub fn place(&self, route: Route) -> Place {
        Place { origin: self.origin, route }
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

/// An object's kind, namespace and name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ObjectName {
    pub kind: &'static str,
    /// Empty for a cluster-wide object.
    pub namespace: Text,
    pub name: Text,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.namespace.as_str(), self.name.as_str()) {
            ("", "") => f.write_str(self.kind),
            ("", name) => write!(f, "{} {name}", self.kind),
            (namespace, name) => write!(f, "{} {namespace}/{name}", self.kind),
        }
    }
}

/// An object's `metadata`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    /// The name, or the `generateName` of an object that has none.
    pub name: Text,
    pub namespace: Text,
    /// The manifest names no namespace, and `namespace` was filled in.
    #[serde(skip)]
    pub namespace_defaulted: bool,
    pub uid: Text,
    pub labels: StringMap,
    pub annotations: StringMap,
    pub owner_references: Box<[OwnerReference]>,
}

impl Meta {
    /// The metadata of a whole object.
    pub fn of(object: &serde_json::Value) -> serde_json::Result<Self> {
        object.get("metadata").map_or(Ok(Self::default()), Self::deserialize)
    }

    /// The owner that manages this object.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    /// Each rule that an annotation waives, with the reason given.
    pub fn waivers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.annotations.iter().filter_map(|(key, reason)| Some((key.strip_prefix(WAIVER_PREFIX)?, reason)))
    }
}

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct OwnerReference {
    pub kind: Text,
    pub name: Text,
    pub controller: bool,
}

/// Labels or annotations, sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StringMap(Box<[(Text, Text)]>);

impl StringMap {
    /// The name under which it asks a deserializer for its entries. Elsewhere a null field is an absent one, but a
    /// null label is an empty one.
    pub const SERDE_NAME: &str = "StringMap";

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.binary_search_by(|(held, _)| held.as_str().cmp(key)).ok().map(|index| self.0[index].1.as_str())
    }

    /// The entries, in key order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds or replaces an entry.
    pub fn insert(&mut self, key: &str, value: &str) {
        *self = self.iter().chain([(key, value)]).collect();
    }
}

impl<K: Into<Text>, V: Into<Text>> FromIterator<(K, V)> for StringMap {
    /// Of two entries with one key, the later stays.
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: Vec<(Text, Text)> = entries.into_iter().map(|(k, v)| (k.into(), v.into())).collect();
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Self(entries.into())
    }
}

impl<'de> Deserialize<'de> for StringMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = StringMap;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<StringMap, D::Error> {
                inner.deserialize_map(self)
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<StringMap, A::Error> {
                let mut entries = Vec::new();
                while let Some(key) = map.next_key::<Text>()? {
                    // A second copy of the whole object, which no gate reads.
                    if key == "kubectl.kubernetes.io/last-applied-configuration" {
                        map.next_value::<IgnoredAny>()?;
                    } else {
                        entries.push((key, map.next_value::<Option<Text>>()?.unwrap_or_default()));
                    }
                }
                Ok(entries.into_iter().collect())
            }
        }

        deserializer.deserialize_newtype_struct(Self::SERDE_NAME, Entries)
    }
}

/// A reference to another object by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct NameRef {
    pub name: Text,
    /// Empty where the reference stays inside the referrer's namespace.
    pub namespace: Text,
}

/// The body of a kind of which only the metadata matters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Named {}

/// A Namespace. Its labels and annotations say the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub struct Namespace {
    #[serde(default, rename = "status", deserialize_with = "is_terminating")]
    pub is_terminating: bool,
}

/// A `status` of another shape is for validation to report, and no read error.
fn is_terminating<'de, D: Deserializer<'de>>(status: D) -> Result<bool, D::Error> {
    Ok(serde_json::Value::deserialize(status)?["phase"] == "Terminating")
}

/// A ServiceAccount.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceAccount {
    pub automount_service_account_token: Option<bool>,
    pub image_pull_secrets: Vec<NameRef>,
}

/// `==`, for a text that may be an empty literal. That points at no memory, which makes `memcmp` many times slower
/// with AVX-512.
#[inline]
pub fn is_same(one: &str, other: &str) -> bool {
    one.len() == other.len() && (one.is_empty() || one == other)
}
