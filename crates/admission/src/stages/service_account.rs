//! ServiceAccount: the account must exist, and gives the pod its token and its pull secrets.

use clearance_access::node_authorizer::{ReferencedKind, references};
use clearance_api::defaults::CHANCE;
use clearance_model::{
    cause::Cause,
    data::pod_features::PROJECTED_TOKEN,
    json::{items, text},
    json_edit::{each_mut, entry, push},
    pod::{Pod, TOKEN_PATH, TOKEN_VOLUME, is_token_name},
    route,
    volume::VolumeSource,
};
use serde_json::{Value, json};

use super::absence;
use crate::{Draft, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("ServiceAccount");

const ASSUMPTION: &str = "a ServiceAccount that is not in the input exists";
/// The accounts that a controller makes in every namespace, and on OpenShift.
const ALWAYS_MADE: (&str, [&str; 2]) = ("default", ["builder", "deployer"]);

pub struct ServiceAccount;

impl Stage for ServiceAccount {
    fn name(&self) -> StageName {
        NAME
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (view, namespace, pod) = (request.view, request.namespace, draft.pod().clone());
        if pod.is_mirror() {
            return mirror(&pod);
        }
        let name = pod.service_account();
        let account = view.service_account(namespace, name);
        let mounts = pod.spec.automount_service_account_token.or_else(|| account?.automount_service_account_token);
        draft.patch(|whole| {
            let spec = entry(whole, "spec");
            for field in ["serviceAccountName", "serviceAccount"] {
                *entry(spec, field) = name.into();
            }
            if mounts != Some(false) {
                mount_token(spec, name, view.has(PROJECTED_TOKEN));
            }
            let secrets = account.iter().flat_map(|account| &account.image_pull_secrets);
            for secret in secrets.filter(|_| pod.spec.image_pull_secrets.is_empty()) {
                let entry = json!({"name": secret.name});
                if !items(&spec["imagePullSecrets"]).contains(&entry) {
                    push(spec, "imagePullSecrets", entry);
                }
            }
        });
        let is_made = name == ALWAYS_MADE.0 || (view.settings.openshift().is_some() && ALWAYS_MADE.1.contains(&name));
        if account.is_some() || is_made {
            return Ruling::Pass;
        }
        absence::of_named(request, draft, ("ServiceAccount", namespace), ASSUMPTION, || {
            let text =
                format!("error looking up service account {namespace}/{name}: serviceaccount {name:?} not found");
            Ruling::refuse(Some(name), Cause::needed(route!["spec", "serviceAccountName"]), text, None)
        })
    }
}

/// A node writes its own mirror pods, so they may hold no credential, whoever creates them.
fn mirror(pod: &Pod) -> Ruling {
    let mut secret = None;
    references::of_pod(pod, &mut |kind, _, field| {
        secret = secret.or((kind == ReferencedKind::Secret).then_some(field))
    });
    let token = pod.spec.volumes.iter().position(|volume| match &volume.source {
        VolumeSource::Projected(sources) => sources.iter().any(|source| source.service_account_token.is_some()),
        _ => false,
    });
    let limits = [
        (references::names_account(pod).then(|| route!["spec", "serviceAccountName"]), "reference service accounts"),
        (secret.map(references::ReferenceField::route), "reference secrets"),
        (token.map(|index| route!["spec", "volumes", index]), "use ServiceAccountToken volume projections"),
    ];
    let refuse = |(field, what): (Option<_>, &str)| {
        Some(Ruling::refuse(None, Cause::needed(field?), format!("a mirror pod may not {what}"), None))
    };
    limits.into_iter().find_map(refuse).unwrap_or(Ruling::Pass)
}

fn mount_token(spec: &mut Value, account: &str, is_projected: bool) {
    let known = items(&spec["volumes"]).iter().map(|volume| text(&volume["name"])).find(|name| is_token_name(name));
    let known = known.map(String::from);
    let stem = if is_projected { TOKEN_VOLUME.into() } else { format!("{account}-token") };
    let name = known.clone().unwrap_or_else(|| format!("{stem}-{CHANCE}"));
    let mut is_needed = false;
    for list in ["initContainers", "containers"] {
        for container in each_mut(spec, list) {
            if items(&container["volumeMounts"]).iter().all(|mount| mount["mountPath"] != TOKEN_PATH) {
                push(container, "volumeMounts", json!({"name": name, "readOnly": true, "mountPath": TOKEN_PATH}));
                is_needed = true;
            }
        }
    }
    if is_needed && known.is_none() {
        let volume = match is_projected {
            true => json!({"name": name, "projected": {"sources": token_sources(), "defaultMode": 0o644}}),
            false => json!({"name": name, "secret": {"secretName": name, "defaultMode": 0o644}}),
        };
        push(spec, "volumes", volume);
    }
}

fn token_sources() -> Value {
    let namespace = json!({"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}});
    json!([
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [namespace]}},
    ])
}
