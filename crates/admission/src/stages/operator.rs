//! An operator's part: it must be allowed to create what it builds, and it may build more than is known.

use clearance_access::{
    authorization::{AllowedBy, Decision, authorize},
    rbac::{self, Grant, Permissions},
};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object,
    access_request::AccessRequest,
    api_resource::{group_of, usual_plural},
    cause::Cause,
    json::{self, items, text},
    operated::{Built, Evidence, Leeway, OperatorAccount},
    rbac::{PolicyRule, RBAC_GROUP},
    workload::Workload,
};
use itertools::{Itertools, iproduct};

use crate::{Denial, Draft, Request, Ruling, Stage, StageName, Trace, stages::pod_security};

pub const NAME: StageName = StageName::OPERATOR;

/// Something that an operator must be allowed before the pod can exist.
pub struct OperatorRight<'c> {
    /// As in `create DaemonSet web`.
    pub action: String,
    pub rule: PolicyRule,
    /// `None` where the facts cannot decide it.
    pub is_allowed: Option<bool>,
    pub grant: Option<Grant<'c>>,
}

/// The account of the workload's operator, if the facts say what it may do.
pub fn account(workload: &Workload) -> Option<&OperatorAccount> {
    workload.operated.as_ref()?.operator.as_ref().filter(|account| account.is_found)
}

/// All that the operator of `workload` must be allowed, in the workload's namespace.
pub fn rights<'c>(view: View<'c>, workload: &Object<Workload>) -> Vec<OperatorRight<'c>> {
    let (Some(account), namespace) = (account(workload), workload.namespace()) else { return Vec::new() };
    let built = workload.built();
    if built.is_some_and(|built| built.evidence == Evidence::Shape) {
        return Vec::new();
    }
    let user = account.user();
    let is_all_known =
        view.forbidden_rbac(namespace).is_none() && Permissions::of(view, &user, namespace).dangling.is_empty();
    let right = |action: String, request: AccessRequest<'_>| {
        let (is_allowed, grant) = match authorize(view, &user, &request.in_namespace(namespace)) {
            Decision::Allowed(AllowedBy::Rbac(grant)) => (Some(true), Some(grant)),
            Decision::Allowed(_) => (Some(true), None),
            Decision::Refused(_) => (is_all_known.then_some(false), None),
            Decision::Unknown(_) => (None, None),
        };
        OperatorRight { action, rule: PolicyRule::least_for(&request), is_allowed, grant }
    };
    let create = |api_version: &str, kind: &str, name: &str| {
        right(
            format!("create {kind} `{name}`"),
            AccessRequest::new("create", group_of(api_version), &usual_plural(kind)),
        )
    };
    let name = built.map_or(workload.name(), |built| json::name(&built.manifest));
    let mut rights = vec![create(workload.shape.api_version, workload.shape.name, name)];
    let may_escalate = || {
        authorize(view, &user, &AccessRequest::new("escalate", RBAC_GROUP, "roles").in_namespace(namespace))
            .is_allowed()
    };
    for object in built.iter().flat_map(|built| &*built.objects) {
        rights.push(create(text(&object["apiVersion"]), text(&object["kind"]), json::name(object)));
        // Nobody may grant what they do not hold, and an SCC is what an operator's own role seldom has.
        let of_sccs = items(&object["rules"]).iter().filter(|rule| items(&rule["verbs"]).contains(&"use".into()));
        for rule in of_sccs.filter(|_| !may_escalate()) {
            let [groups, resources, names] = ["apiGroups", "resources", "resourceNames"].map(|key| items(&rule[key]));
            rights.extend(iproduct!(groups, resources, names).map(|(group, resource, name)| {
                let request = AccessRequest::new("use", text(group), text(resource)).named(text(name));
                right(format!("hand on the use of `{}`", text(name)), request)
            }));
        }
    }
    rights
}

pub struct Operator;

impl Stage for Operator {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.is_new_pod() && request.built().is_some()
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let Some((workload, built)) = request.workload.zip(request.built()) else { return Ruling::Pass };
        built.assumptions.iter().for_each(|assumption| draft.assume(assumption));
        let lacking = rights(request.view, workload).into_iter().find(|right| right.is_allowed == Some(false));
        let mut unknown = built.unknown.iter().map(|(_, what)| what.clone()).unique().collect_vec();
        if let Some((right, account)) = lacking.zip(account(workload)).filter(|_| built.evidence != Evidence::Cluster) {
            let (operator, action) = (format!("{}/{}", account.namespace, account.name), right.action);
            // Files are seldom all that a cluster has.
            if request.view.snapshot().is_some() || rbac::is_whole(request.view.cluster) {
                return Ruling::Refuse(Denial::new(
                    None,
                    format!("the operator's account {operator} may not {action}"),
                ));
            }
            unknown.push(format!("a grant, which the input lacks, that lets {operator} {action}"));
        }
        if unknown.is_empty() { Ruling::Pass } else { Ruling::Unknown(unknown.join(", and on ")) }
    }
}

/// Whether a refusal for `causes` stands, whatever else the operator does.
pub fn is_certain<'a>(built: &Built, causes: impl IntoIterator<Item = &'a Cause>) -> bool {
    built.open_to(Leeway::Fill).is_none() || causes.into_iter().any(|cause| built.is_written(&cause.route))
}

/// Leaves open each refusal that rests only on absent fields, where the operator may fill those in.
pub(crate) fn doubt_refusals(built: &Built, trace: &mut Trace<'_>) {
    let Some(what) = built.open_to(Leeway::Fill) else { return };
    for one in &mut trace.rulings {
        let stands = match &one.ruling {
            Ruling::Refuse(_) if one.stage == pod_security::NAME => {
                let violations = trace.pod_security.iter().flat_map(|verdict| &verdict.violations);
                is_certain(built, violations.flat_map(|violation| &violation.causes))
            }
            Ruling::Refuse(Denial { grounds, .. }) if !grounds.is_empty() => {
                is_certain(built, grounds.iter().map(|ground| &ground.cause))
            }
            _ => true,
        };
        if !stands {
            one.ruling = Ruling::Unknown(what.into());
        }
    }
}
