//! The namespaces in which a pod may be privileged.

use std::sync::Arc;

use clearance_access::{Link, grant_index::GrantIndex, platform::everyone, rbac, rbac::Bound};
use clearance_admission::{pod_security, scc, scc::label_sync};
use clearance_cluster::View;
use clearance_model::{
    Object, StringMap, Text,
    data::openshift::RUN_LEVEL_NAMESPACES,
    level::Level,
    pod::Pod,
    rbac::{PolicyRule, Principal},
    route,
    security_policy::{PolicyKind, SecurityPolicy},
    user::SERVICE_ACCOUNTS,
    workload::{WORKLOAD_KINDS, Workload},
};
use foldhash::HashMap;

/// Someone who may use an SCC or PodSecurityPolicy that reaches the node.
#[derive(Clone)]
pub(super) struct SccHolder<'c> {
    pub principal: Principal<'c>,
    /// Empty for every namespace.
    pub scope: &'c str,
    pub link: Link,
}

pub(super) struct PrivilegedNamespaces<'c> {
    view: View<'c>,
    policy_kind: Option<PolicyKind>,
    pub holdings: Vec<SccHolder<'c>>,
    /// By namespace, one of the holdings that its pods can use. The empty name stands for all.
    for_pods: HashMap<&'c str, usize>,
    levels: HashMap<&'c str, Option<Link>>,
    anywhere: Option<Option<Vec<Link>>>,
}

fn reaches_node(policy: &SecurityPolicy) -> bool {
    policy.privileged || policy.host_pid || policy.allows_volume("hostPath")
}

impl<'c> PrivilegedNamespaces<'c> {
    pub fn new(view: View<'c>) -> Self {
        let policy_kind = scc::policy_kind(view);
        let holdings = policy_kind.map(|policy_kind| holdings(view, policy_kind)).unwrap_or_default();
        let of_pods = holdings.iter().enumerate().rev().filter_map(|(position, SccHolder { principal, scope, .. })| {
            let home = match *principal {
                Principal::ServiceAccount { namespace, .. } => namespace,
                Principal::Group(_) if everyone(*principal).is_some_and(|who| !who.starts_with("anonymous")) => scope,
                Principal::Group(group) => group.strip_prefix(SERVICE_ACCOUNTS)?.strip_prefix(':')?,
                Principal::User(_) => return None,
            };
            (scope.is_empty() || *scope == home).then_some((home, position))
        });
        let for_pods = of_pods.collect();
        Self { view, policy_kind, holdings, for_pods, levels: HashMap::default(), anywhere: None }
    }

    /// Why Pod Security lets any pod into `namespace`, if it does.
    pub(crate) fn by_level(&mut self, namespace: &'c str) -> Option<Link> {
        let view = self.view;
        let holder = self.for_pods.get(namespace).map(|position| self.holdings[*position].principal);
        self.levels.entry(namespace).or_insert_with(|| open_level(view, namespace, holder)).clone()
    }

    /// Why no SCC or PodSecurityPolicy stops some service account in `namespace`. Empty where none applies.
    pub(crate) fn by_policy(&self, namespace: &str) -> Option<Vec<Link>> {
        let labels = self.view.namespace(namespace).map(|known| &known.meta.labels);
        let has_run_level = matches!(labels.and_then(|labels| labels.get("openshift.io/run-level")), Some("0" | "1"));
        // Objects land in `default` when nobody names a namespace, and then it stands for an ordinary project.
        let is_named = namespace != "default" || labels.is_some() || self.view.settings.namespace.is_some();
        match self.policy_kind {
            None => Some(Vec::new()),
            Some(PolicyKind::Scc) if has_run_level || (is_named && RUN_LEVEL_NAMESPACES.contains(&namespace)) => {
                Some(vec![Link::plain(format!("no SCC applies in namespace {namespace}"))])
            }
            Some(_) => {
                let position = self.for_pods.get(namespace).or(self.for_pods.get(""))?;
                Some(vec![self.holdings[*position].link.clone()])
            }
        }
    }

    /// Why whoever runs pods in `scope` can run a privileged one. In the whole cluster, one namespace is enough.
    pub fn why(&mut self, scope: &'c str) -> Option<Vec<Link>> {
        if !scope.is_empty() {
            let mut links = self.by_policy(scope)?;
            links.push(self.by_level(scope)?);
            return Some(links);
        }
        if self.anywhere.is_none() {
            let known = self.view.cluster.facts.namespaces.iter(None).map(Object::name).filter(|name| !name.is_empty());
            self.anywhere = Some(["kube-system"].into_iter().chain(known).find_map(|name| self.why(name)));
        }
        self.anywhere.clone().flatten()
    }
}

fn holdings(view: View<'_>, policy_kind: PolicyKind) -> Vec<SccHolder<'_>> {
    let mut wide = scc::narrowest_first(view, policy_kind);
    wide.retain(|policy| reaches_node(policy));
    wide.reverse();
    let widest_in = |rule: &PolicyRule| {
        let request = policy_kind.use_request();
        let gives_use = policy_kind.groups().iter().any(|group| rule.has_group(group))
            && rule.has_verb(request.verb)
            && rule.has_resource(&request);
        Vec::from_iter(wide.iter().position(|policy| gives_use && rule.has_name(policy.name())))
    };
    let mut grant_index = GrantIndex::new(view, widest_in);
    let by_binding = rbac::bindings(view).flat_map(Bound::all_of).filter_map(|bound| {
        let (position, grant) = grant_index.of(bound).into_iter().min_by_key(|(position, _)| *position)?;
        let link = Link::at(bound.place(), format!("{grant}, which may use {policy_kind} {}", wide[position].name()));
        Some(SccHolder { principal: bound.principal, scope: grant.namespace(), link })
    });
    let mut all: Vec<_> = by_binding.collect();
    all.extend(wide.iter().flat_map(|policy| {
        policy.body.listed().map(move |(list, position, principal)| {
            let text = format!("{policy_kind} {} has {principal} in its `{}`", policy.name(), list.key());
            SccHolder { principal, scope: "", link: Link::at(policy.place(route![list.key(), position]), text) }
        })
    }));
    all
}

/// Asks about a pod of `holder`, since OpenShift derives a namespace's level from the SCCs of its accounts.
fn open_level(view: View<'_>, namespace: &str, holder: Option<Principal<'_>>) -> Option<Link> {
    let mut pod = Pod::default();
    if let Some(Principal::ServiceAccount { name, .. }) = holder {
        pod.spec.service_account_name = name.into();
    }
    let body = Workload {
        operated: None,
        fingerprints: Default::default(),
        shape: &WORKLOAD_KINDS[0],
        api_version: Text::default(),
        pod: Arc::new(pod),
        replicas: None,
        claim_templates: Box::default(),
        node_name: Text::default(),
        token_volume: None,
        generated_claims: StringMap::default(),
    };
    let (probe, known) = (Object::built_in("Pod", namespace, "", body), view.namespace(namespace));
    let text = if pod_security::exemption(view, namespace, None, &probe.pod).is_some() {
        format!("Pod Security does not apply in namespace {namespace}")
    } else if label_sync::policy(view, &probe, known).modes.enforce.level != Level::Privileged {
        return None;
    } else if known.is_some() {
        format!("namespace {namespace} enforces no Pod Security level")
    } else {
        format!("namespace {namespace} is not in the input, and is taken to enforce no Pod Security level")
    };
    Some(Link { text, place: known.map(|known| known.place(route!["metadata", "name"])) })
}
