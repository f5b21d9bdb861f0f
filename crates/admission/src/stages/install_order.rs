//! What an object needs must exist when its installer comes to it. Helm goes by hooks and their weights, and Argo CD by
//! phases and waves.

use clearance_cluster::{Cluster, View};
use clearance_manifest::Node;
use clearance_model::{
    Object,
    cause::Cause,
    install::Installer,
    references, route,
    route::{Origin, Place, Route},
    workload::Workload,
};
use serde_json::{Value, json};

use crate::{
    Body, Denial, Draft, Ground, Purpose, Request, Ruling, Stage, StageName,
    scc::{self, Holders, SccVerdict, Via},
};

pub const NAME: StageName = StageName("InstallOrder");

const HELM_HOOK: &str = "helm.sh/hook";
const HELM_WEIGHT: &str = "helm.sh/hook-weight";
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const ARGO_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// When an object is applied in a first install.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// Before the other objects, with them, or after them.
    phase: i8,
    weight: i64,
}

impl Turn {
    /// `None` for a hook of another event.
    fn of(object: Node<'_>, installer: Installer) -> Option<Self> {
        let own = |key| object.at(&["metadata", "annotations", key]).and_then(Node::as_str);
        let of_argo = |key| own(key).filter(|_| installer == Installer::ArgoCd);
        let hooks = of_argo(ARGO_HOOK).or(own(HELM_HOOK));
        let has = |names: &[&str]| hooks.unwrap_or_default().split(',').any(|hook| names.contains(&hook.trim()));
        let phase = match () {
            () if has(&["pre-install", "PreSync"]) || (installer == Installer::ArgoCd && has(&["pre-upgrade"])) => -1,
            () if hooks.is_none() || has(&["Sync"]) => 0,
            () if has(&["post-install", "PostSync"]) => 1,
            () => return None,
        };
        let weight = of_argo(ARGO_WAVE).or(own(HELM_WEIGHT).filter(|_| hooks.is_some()));
        Some(Self { phase, weight: weight.and_then(|weight| weight.trim().parse().ok()).unwrap_or(0) })
    }

    /// The annotations that give an object the turn before.
    fn just_before(self, installer: Installer) -> Value {
        let weight = self.weight.saturating_sub(1).to_string();
        match (installer, self.phase) {
            (Installer::ArgoCd, 0) => json!({ARGO_WAVE: weight}),
            (Installer::ArgoCd, phase) => {
                json!({ARGO_HOOK: if phase < 0 { "PreSync" } else { "PostSync" }, ARGO_WAVE: weight})
            }
            (_, ..0) => json!({HELM_HOOK: "pre-install,pre-upgrade", HELM_WEIGHT: weight}),
            _ => json!({HELM_HOOK: "post-install,post-upgrade", HELM_WEIGHT: weight}),
        }
    }
}

/// The annotations that a new object must have if the one at `origin` needs it, where that is installed early.
pub fn annotations_before(view: View<'_>, origin: Origin) -> Option<Value> {
    let installer = view.scopes.install(origin.source).installer;
    let turn = view.originals.with_tree(origin, |object| Turn::of(object, installer))??;
    (turn < Turn { phase: 0, weight: 0 }).then(|| turn.just_before(installer))
}

pub struct InstallOrder;

impl Stage for InstallOrder {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        let is_custom = request.workload.is_none() && request.resource.group().contains('.');
        let is_written = request.workload.is_none_or(|own| !own.is_stored()) && !request.is_stored();
        (request.is_new_pod() || is_custom)
            && is_written
            && request.built().is_none()
            && matches!(request.purpose, Purpose::Verdict | Purpose::Explanation)
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let view = request.view;
        let origin =
            if let Body::At(origin) = request.object { Some(origin) } else { request.workload.map(|own| own.origin) };
        let Some(origin) = origin.filter(|origin| view.is_reported(*origin)) else { return Ruling::Pass };
        let installer = view.scopes.install(origin.source).installer;
        if installer == Installer::Flux || (request.workload.is_none() && view.facts.custom_resources.is_empty()) {
            return Ruling::Pass;
        }
        let found = view.originals.with_tree(origin, |object| {
            let own = Installed { view, origin, installer, turn: Turn::of(object, installer)?, name: request.name };
            Some(if request.workload.is_some() {
                own.of_pod(request, draft.trace.scc.as_ref())
            } else {
                own.of_custom_resource(request)
            })
        });
        let grounds = found.flatten().unwrap_or_default();
        if grounds.is_empty() { Ruling::Pass } else { Ruling::Refuse(Denial::on(None, grounds)) }
    }
}

struct Installed<'i> {
    view: View<'i>,
    origin: Origin,
    installer: Installer,
    turn: Turn,
    name: &'i str,
}

impl Installed<'_> {
    /// The object's definition and its turn, if nothing but this same install makes it.
    fn made_here(&self, (group, kind): (&str, &str), namespace: &str, name: &str) -> Option<(Origin, Turn)> {
        let view = self.view;
        let all = view.cluster.kind(group, kind)?.definitions(view.cluster, namespace, name);
        let all = all.filter(|one| view.scopes.shows(view.source, one.origin.source));
        let turn = |origin| view.originals.with_tree(origin, |object| Turn::of(object, self.installer)).flatten();
        if all.clone().any(|one| one.origin.source != self.origin.source) {
            return None;
        }
        all.filter_map(|one| Some((one.origin, turn(one.origin)?))).min_by_key(|(_, turn)| *turn)
    }

    fn of_pod(&self, request: &Request<'_, '_>, scc: Option<&SccVerdict<'_>>) -> Vec<Ground> {
        let is_argo = self.installer == Installer::ArgoCd;
        // Helm waits for a hook that is a Job or a Pod, and Argo CD for any workload but a CronJob.
        let waits =
            |kind| if is_argo { kind != "CronJob" } else { matches!(kind, "Job" | "Pod") && self.turn.phase != 0 };
        let Some(workload) = request.workload.filter(|own| waits(own.kind)) else { return Vec::new() };
        let account = ("ServiceAccount", workload.pod.service_account(), route!["spec", "serviceAccountName"]);
        let named = references::required(&workload.pod).into_iter().map(|one| (one.kind, one.name, one.route()));
        // The cure is to make it a hook, and an installer deletes a hook before it makes it again.
        let named = named.filter(|(kind, ..)| *kind != "PersistentVolumeClaim");
        let all = named.chain([account].into_iter().filter(|(_, name, _)| *name != "default"));
        let grounds = all.filter_map(|(kind, name, route)| {
            let origin = self.made_later(("", kind), request.namespace, name)?;
            Some(self.ground(route, format!("{kind} `{name}`"), origin))
        });
        grounds.chain(scc.and_then(|scc| self.of_grant(request, workload, scc))).collect()
    }

    fn made_later(&self, kind: (&str, &str), namespace: &str, name: &str) -> Option<Origin> {
        let (origin, turn) = self.made_here(kind, namespace, name)?;
        // Helm takes hooks of one weight by name.
        (turn > self.turn || (turn == self.turn && self.installer != Installer::ArgoCd && name > self.name))
            .then_some(origin)
    }

    /// The binding or role by which the pod gets its SCC, if that comes later and no other SCC would do.
    fn of_grant(
        &self,
        request: &Request<'_, '_>,
        workload: &Object<Workload>,
        verdict: &SccVerdict<'_>,
    ) -> Option<Ground> {
        let later = |via: &Via<'_>| {
            let Via::Binding(grant) = via else { return None };
            [grant.bound.binding.with(()), grant.role.with(())].into_iter().find_map(|one| {
                let origin = self.made_later(("rbac.authorization.k8s.io", one.kind), one.namespace(), one.name())?;
                Some((format!("{} `{}`, which gives it its SCC,", one.kind, one.name()), origin))
            })
        };
        let (needed, origin) = later(&verdict.winner()?.access.via)?;
        let holders =
            Holders::of_pod(self.view, verdict.policy_kind, request.namespace, &workload.pod, request.user.as_ref());
        let has_other = scc::ordered(self.view, verdict.policy_kind).into_iter().any(|policy| {
            verdict.submitted.satisfies(policy)
                && holders.access(policy).map_or(true, |access| access.is_some_and(|own| later(&own.via).is_none()))
        });
        (!has_other).then(|| self.ground(route!["spec", "serviceAccountName"], needed, origin))
    }

    fn of_custom_resource(&self, request: &Request<'_, '_>) -> Vec<Ground> {
        let name = format!("{}.{}", request.resource.plural, request.resource.group());
        let found = self.made_here(("apiextensions.k8s.io", "CustomResourceDefinition"), "", &name);
        let Some((origin, turn)) =
            found.filter(|(origin, _)| self.view.listed_at(*origin).is_some_and(|own| !own.is_preinstalled))
        else {
            return Vec::new();
        };
        // Helm looks up the kinds of all that is no hook before it applies anything.
        if self.installer == Installer::Helm && self.turn.phase == 0 {
            let text = format!("no matches for kind {:?}: ensure CRDs are installed first", request.resource.kind);
            return vec![Ground {
                cause: Cause::needed(route!["kind"]),
                text,
                set_by: Some(Place { origin, route: route!["metadata", "name"] }),
            }];
        }
        (turn > self.turn)
            .then(|| self.ground(route!["kind"], format!("CustomResourceDefinition `{name}`"), origin))
            .into_iter()
            .collect()
    }

    fn ground(&self, route: Route, needed: String, origin: Origin) -> Ground {
        let annotations = self.turn.just_before(self.installer);
        let text = format!(
            "{needed} is not found, for the same install makes it later; it needs the annotations {annotations}"
        );
        Ground { cause: Cause::needed(route), text, set_by: Some(Place { origin, route: route!["metadata", "name"] }) }
    }
}
