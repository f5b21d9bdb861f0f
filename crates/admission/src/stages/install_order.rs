//! What an object needs must exist when its installer comes to it. Helm goes by hooks and their weights, and Argo CD by
//! phases and waves.

use clearance_cluster::{Cluster, View};
use clearance_manifest::Node;
use clearance_model::{
    cause::Cause,
    install::Installer,
    references, route,
    route::{Origin, Place, Route},
};
use serde_json::json;

use crate::{Body, Denial, Draft, Ground, Purpose, Request, Ruling, Stage, StageName};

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
            && matches!(request.purpose, Purpose::Verdict | Purpose::Explanation)
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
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
            Some(if request.workload.is_some() { own.of_pod(request, object) } else { own.of_custom_resource(request) })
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
        let mut all = all.filter(|one| view.scopes.shows(view.source, one.origin.source));
        let turn = |origin| view.originals.with_tree(origin, |object| Turn::of(object, self.installer)).flatten();
        let is_all_here = all.clone().all(|one| one.origin.source == self.origin.source);
        let first = all.by_ref().filter_map(|one| Some((one.origin, turn(one.origin)?))).min_by_key(|(_, turn)| *turn);
        first.filter(|_| is_all_here)
    }

    fn of_pod(&self, request: &Request<'_, '_>, object: Node<'_>) -> Vec<Ground> {
        let is_argo = self.installer == Installer::ArgoCd;
        // Helm waits for a hook that is a Job or a Pod, and Argo CD for any workload but a CronJob.
        let waits =
            |kind| if is_argo { kind != "CronJob" } else { matches!(kind, "Job" | "Pod") && self.turn.phase != 0 };
        let Some(workload) = request.workload.filter(|own| waits(own.kind)) else { return Vec::new() };
        let account = ("ServiceAccount", workload.pod.service_account(), route!["spec", "serviceAccountName"]);
        let spec = object.at(workload.shape.template).and_then(|template| template.get("spec"));
        let named =
            spec.map(references::required).unwrap_or_default().into_iter().map(|one| (one.kind, one.name, one.route));
        let all = named.chain([account].into_iter().filter(|(_, name, _)| *name != "default"));
        let grounds = all.filter_map(|(kind, name, route)| {
            let (origin, turn) = self.made_here(("", kind), request.namespace, name)?;
            // Helm takes hooks of one weight by name.
            let is_later = turn > self.turn || (turn == self.turn && !is_argo && name > self.name);
            is_later.then(|| self.ground(route, format!("{kind} `{name}`"), origin))
        });
        grounds.collect()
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
        let Turn { phase, weight } = self.turn;
        let annotations = match (self.installer, phase) {
            (Installer::ArgoCd, 0) => json!({ARGO_WAVE: (weight - 1).to_string()}),
            (Installer::ArgoCd, _) => {
                json!({ARGO_HOOK: if phase < 0 { "PreSync" } else { "PostSync" }, ARGO_WAVE: (weight - 1).to_string()})
            }
            _ => {
                json!({HELM_HOOK: if phase < 0 { "pre-install,pre-upgrade" } else { "post-install,post-upgrade" }, HELM_WEIGHT: (weight - 1).to_string()})
            }
        };
        let text = format!(
            "{needed} is not found, for the same install makes it later; it needs the annotations {annotations}"
        );
        Ground { cause: Cause::needed(route), text, set_by: Some(Place { origin, route: route!["metadata", "name"] }) }
    }
}
