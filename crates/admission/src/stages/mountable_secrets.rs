//! The validating half of ServiceAccount: an account may limit its pods to the Secrets that it lists.

use std::sync::OnceLock;

use clearance_api::defaults::CHANCE;
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, ServiceAccount,
    cause::Cause,
    data::{admission_plugins::ENFORCE_MOUNTABLE_SECRETS, pod_features::LIMITED_ENV_FROM},
    json::{items, text},
    route,
    route::Route,
    workload::Workload,
};
use serde_json::Value;

use super::service_account::NAME;
use crate::{Denial, Draft, Ground, Reads, Request, Ruling, Stage, StageName};

/// Whether any account among the facts has the annotation.
struct IsUsed(bool);

fn enforces(account: &Object<ServiceAccount>) -> bool {
    matches!(account.meta.annotations.get(ENFORCE_MOUNTABLE_SECRETS), Some("1" | "t" | "T" | "true" | "True" | "TRUE"))
}

pub(crate) struct MountableSecrets;

impl Stage for MountableSecrets {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        let find = || IsUsed(cluster.facts.service_accounts.definitions().iter().any(enforces));
        cluster.derived::<OnceLock<IsUsed>>().get_or_init(find).0 && cluster.control_plane.plugin(NAME.0) != Some(false)
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let account = view.service_account(workload.namespace(), workload.pod.service_account());
        if account.is_some_and(enforces) { Reads::JSON | Reads::TEMPLATE } else { Reads::TYPED }
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let view = request.view;
        let account = view.service_account(request.namespace, draft.pod().service_account());
        let Some(account) = account.filter(|own| enforces(own) && !draft.pod().is_mirror()) else {
            return Ruling::Pass;
        };
        draft.load(request);
        let (Some(pod), Some(lists)) = (draft.object(), view.original(account.origin)) else { return Ruling::Pass };
        let unlisted = mentions(&pod["spec"], view.has(LIMITED_ENV_FROM))
            .into_iter()
            .filter(|one| items(&lists[one.list]).iter().all(|entry| entry["name"] != one.secret));
        let ground = |Mention { route, words, list, .. }| Ground {
            cause: Cause::needed(route),
            text: format!(
                "{words} is not allowed because service account {} does not reference that {}",
                account.name(),
                if list == "secrets" { "secret" } else { "imagePullSecret" }
            ),
            set_by: Some(account.place(route!["metadata", "annotations", ENFORCE_MOUNTABLE_SECRETS])),
        };
        let grounds: Vec<_> = unlisted.map(ground).collect();
        // The server stops at the first.
        let Some(first) = grounds.first().map(|first| first.text.clone()) else { return Ruling::Pass };
        Ruling::Refuse(Denial { grounds, ..Denial::new(Some(account.name()), first) })
    }
}

/// A place where a pod names a Secret.
struct Mention<'p> {
    secret: &'p str,
    route: Route,
    /// How the server describes the place.
    words: String,
    /// The field of the account that must list the Secret.
    list: &'static str,
}

/// In the server's order. It does not look into projected volumes, or at the Secrets of storage drivers.
fn mentions(spec: &Value, covers_env_from: bool) -> Vec<Mention<'_>> {
    let mut all = Vec::new();
    for (index, volume) in items(&spec["volumes"]).iter().enumerate() {
        // Before 1.21 the token is a Secret with a made-up name, which a controller adds to the account's list.
        if let Some(secret) = volume["secret"]["secretName"].as_str().filter(|name| !name.ends_with(CHANCE)) {
            let route = route!["spec", "volumes", index, "secret", "secretName"];
            all.push(Mention {
                secret,
                route,
                words: format!("volume with secret.secretName={secret:?}"),
                list: "secrets",
            });
        }
    }
    for (field, noun) in [("initContainers", "init container"), ("containers", "container")] {
        for (position, container) in items(&spec[field]).iter().enumerate() {
            let mention = |secret, route: Route, way: &str| Mention {
                secret,
                route: route!["spec", field, position].join(&route),
                words: format!(
                    "{noun} {} with {way} referencing secret.secretName={secret:?}",
                    text(&container["name"])
                ),
                list: "secrets",
            };
            for (index, variable) in items(&container["env"]).iter().enumerate() {
                if let Some(secret) = variable["valueFrom"]["secretKeyRef"]["name"].as_str() {
                    let route = route!["env", index, "valueFrom", "secretKeyRef", "name"];
                    all.push(mention(secret, route, &format!("envVar {}", text(&variable["name"]))));
                }
            }
            for (index, source) in items(&container["envFrom"]).iter().enumerate().filter(|_| covers_env_from) {
                if let Some(secret) = source["secretRef"]["name"].as_str() {
                    all.push(mention(secret, route!["envFrom", index, "secretRef", "name"], "envFrom"));
                }
            }
        }
    }
    for (index, entry) in items(&spec["imagePullSecrets"]).iter().enumerate() {
        let (secret, route) = (text(&entry["name"]), route!["spec", "imagePullSecrets", index, "name"]);
        let words = format!("imagePullSecrets[{index}].name={secret:?}");
        all.push(Mention { secret, route, words, list: "imagePullSecrets" });
    }
    all
}
