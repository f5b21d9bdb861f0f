//! What a namespace limits: LimitRanges and ResourceQuotas.

use serde::Deserialize;

use super::{resources::ResourceList, selector::Operator};
use crate::{Meta, StringMap, Text, route, route::Route, selector::LabelSelector};

/// A LimitRange.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LimitRange {
    pub spec: LimitRangeSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LimitRangeSpec {
    pub limits: Vec<Limit>,
}

/// The limits on one type of thing: `Container`, `Pod` or `PersistentVolumeClaim`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limit {
    pub r#type: Text,
    pub min: ResourceList,
    pub max: ResourceList,
    pub max_limit_request_ratio: ResourceList,
    default: ResourceList,
    default_request: ResourceList,
}

impl Limit {
    /// The limits of a container that names none. The API server fills gaps from `max`.
    pub fn default_limits(&self) -> ResourceList {
        let mut limits = self.default.clone();
        limits.fill(&self.max);
        limits
    }

    /// The same for requests, with gaps filled from the default limit and then from `min`.
    pub fn default_requests(&self) -> ResourceList {
        let mut requests = self.default_request.clone();
        requests.fill(&self.default_limits());
        requests.fill(&self.min);
        requests
    }
}

/// A ResourceQuota.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Quota {
    pub spec: QuotaSpec,
    pub status: QuotaStatus,
    /// Set for a ClusterResourceQuota.
    #[serde(skip)]
    pub namespaces: Option<NamespaceSelector>,
}

/// OpenShift's quota over several namespaces, as it is written.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WrittenClusterQuota {
    spec: ClusterQuotaSpec,
    status: ClusterQuotaStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClusterQuotaSpec {
    quota: QuotaSpec,
    selector: NamespaceSelector,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClusterQuotaStatus {
    total: QuotaStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct NamespaceSelector {
    labels: LabelSelector,
    annotations: StringMap,
}

impl NamespaceSelector {
    pub fn selects(&self, namespace: &Meta) -> bool {
        let labels =
            namespace.labels.iter().chain([("kubernetes.io/metadata.name", namespace.name.as_str())]).collect();
        self.labels.matches(&labels)
            && self.annotations.iter().all(|(key, value)| namespace.annotations.get(key) == Some(value))
    }
}

impl From<WrittenClusterQuota> for Quota {
    fn from(WrittenClusterQuota { spec, status }: WrittenClusterQuota) -> Self {
        Self { spec: spec.quota, status: status.total, namespaces: Some(spec.selector) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    pub hard: ResourceList,
    scopes: Vec<Text>,
    scope_selector: ScopeSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct QuotaStatus {
    pub used: ResourceList,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeSelector {
    match_expressions: Vec<ScopeExpression>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScopeExpression {
    scope_name: Text,
    operator: Operator,
    #[serde(default)]
    values: Vec<Text>,
}

impl Quota {
    /// The field that limits this resource.
    pub fn route_of(&self, name: &str) -> Route {
        if self.namespaces.is_some() { route!["spec", "quota", "hard", name] } else { route!["spec", "hard", name] }
    }

    /// All that must hold of a pod for it to count: each scope's name, operator and values.
    pub fn scopes(&self) -> impl Iterator<Item = (&str, Operator, &[Text])> {
        let selected = self.spec.scope_selector.match_expressions.iter();
        (self.spec.scopes.iter().map(|name| (name.as_str(), Operator::Exists, &[][..])))
            .chain(selected.map(|one| (one.scope_name.as_str(), one.operator, &one.values[..])))
    }
}
