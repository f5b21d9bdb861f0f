//! Lists of resources, as in a container's `limits` or a quota's `hard`.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{
    amount::{Amount, NoAmount},
    fields::{Fields, Held},
};
use crate::Text;

/// Amounts by the name of their resource, in its order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceList(Vec<(Text, Amount)>);

/// The quantity at a node.
pub fn amount_at<'t>(node: impl Fields<'t>) -> Result<Amount, NoAmount> {
    match node.held() {
        Held::Null => Ok(Amount::default()),
        Held::Text(text) => text.parse(),
        Held::Int(number) => Ok(Amount::ONE * number),
        Held::Float(number) => number.to_string().parse(),
        Held::Bool(_) | Held::Map | Held::List => Err(NoAmount),
    }
}

impl ResourceList {
    /// What is no quantity is left out: validation reports it.
    pub fn read<'t, N: Fields<'t>>(list: Option<N>) -> Self {
        let entries = list.into_iter().flat_map(N::fields);
        entries.filter_map(|(name, node)| Some((name, amount_at(node).ok()?.in_thousandths()))).collect()
    }

    pub fn get(&self, name: &str) -> Option<Amount> {
        self.position(name).ok().map(|at| self.0[at].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Amount)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entries of `other` that this list lacks.
    #[must_use]
    pub fn lacking(&self, other: &Self) -> Self {
        other.iter().filter(|(name, _)| self.get(name).is_none()).collect()
    }

    /// Takes over the entries of `other` that this list lacks.
    pub fn fill(&mut self, other: &Self) {
        self.merge(other, |own, _| own);
    }

    pub fn add(&mut self, other: &Self) {
        self.merge(other, |own, more| own + more);
    }

    /// Keeps the larger of each.
    pub fn raise(&mut self, other: &Self) {
        self.merge(other, |own, other| if other.nanos() > own.nanos() { other } else { own });
    }

    /// Whether both hold the same, however it is written.
    pub fn equals(&self, other: &Self) -> bool {
        self.iter().map(|(name, one)| (name, one.nanos())).eq(other.iter().map(|(name, one)| (name, one.nanos())))
    }

    fn merge(&mut self, other: &Self, combine: impl Fn(Amount, Amount) -> Amount) {
        let mut added = Vec::new();
        for (name, amount) in &other.0 {
            match self.position(name) {
                Ok(at) => self.0[at].1 = combine(self.0[at].1, *amount),
                Err(_) => added.push((name.clone(), *amount)),
            }
        }
        if !added.is_empty() {
            self.0.append(&mut added);
            self.0.sort_by(|a, b| a.0.cmp(&b.0));
        }
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(held, _)| held.as_str().cmp(name))
    }
}

impl<K: Into<Text>> FromIterator<(K, Amount)> for ResourceList {
    fn from_iter<I: IntoIterator<Item = (K, Amount)>>(entries: I) -> Self {
        let mut entries: Vec<(Text, _)> = entries.into_iter().map(|(name, amount)| (name.into(), amount)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Self(entries)
    }
}

impl From<&ResourceList> for Value {
    fn from(list: &ResourceList) -> Self {
        list.iter().collect()
    }
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<Text, Amount>::deserialize(deserializer)?;
        Ok(entries.into_iter().map(|(name, amount)| (name, amount.in_thousandths())).collect())
    }
}

/// Whether this is a resource that a device plugin or an administrator adds, such as `example.com/gpu`.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

pub fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}
