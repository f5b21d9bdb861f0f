//! Which program installs each input, and as whom.

use std::collections::HashMap;

use clearance_access::rbac::Bound;
use clearance_cluster::Cluster;
use clearance_manifest::{Source, deployed::WrittenIn};
use clearance_model::{
    rbac::Principal,
    route::{Origin, SourceId},
    user::User,
};
use clearance_plans::install::{Install, Installer};
use clearance_run::deployed::Deployed;
use clearance_sources::{Owner, Recipe, Unit};
use itertools::Itertools;

/// The name that `helm template` gives a release.
pub const UNNAMED_RELEASE: &str = "release-name";

/// The plain files as one install, then each chart, overlay, release and application. `chosen` replaces the program
/// that the user would run.
pub fn all(deployed: &Deployed, chosen: Option<Installer>) -> Vec<Install> {
    let (cluster, sources) = (&deployed.loaded.cluster, &deployed.loaded.sources);
    let units: HashMap<_, _> = deployed.deployment.judged().map(|unit| (unit.name.as_str(), unit)).collect();
    let reviewed = (cluster.settings.first_reported.0..).map(SourceId).map_while(|id| Some((id, sources.get(id)?)));
    let (rendered, plain): (Vec<_>, Vec<_>) = reviewed.partition(|(_, source)| source.is_rendered());
    let name = deployed.inputs.renderer.context.options.every_chart.release_name.as_deref();
    let by_user = |installer: Installer, sources| Install {
        installer,
        user: cluster.settings.user.clone().ok_or_else(|| "say who installs it, with --as USER".into()),
        sources,
        release: (cluster.settings.default_namespace().into(), name.unwrap_or(UNNAMED_RELEASE).into()),
        definitions: Vec::new(),
        is_repeated: matches!(installer, Installer::Flux | Installer::ArgoCd),
        prunes: false,
    };
    let files = by_user(chosen.unwrap_or(Installer::Kubectl), plain.iter().map(|(id, _)| *id).collect());
    let definitions = cluster.facts.custom_resources.definitions().iter().map(|one| one.origin).sorted();
    let definitions = definitions.into_group_map_by(|origin| origin.source);
    let of_units = rendered.into_iter().filter_map(|(id, source)| {
        let unit = units.get(source.name.as_str())?;
        let mut install = by_user(chosen.unwrap_or(Installer::Kubectl), vec![id]);
        if let Recipe::Chart(release) = unit.recipe() {
            install.installer = chosen.unwrap_or(Installer::Helm);
            install.release =
                (release.namespace.as_str().into(), release.name.as_deref().unwrap_or(UNNAMED_RELEASE).into());
            let own = definitions.get(&id).into_iter().flatten().copied();
            install.definitions = own.filter(|origin| is_in_crds(source, *origin)).collect();
        }
        Some(by_controller(cluster, unit, install))
    });
    [files].into_iter().chain(of_units).collect()
}

fn is_in_crds(source: &Source, origin: Origin) -> bool {
    matches!(source.written_at(origin.line), Some(WrittenIn::Template { name, .. }) if name.starts_with("crds/"))
}

/// `install` as Flux or Argo CD runs it, if one of their objects asks for it.
fn by_controller(cluster: &Cluster, unit: &Unit, install: Install) -> Install {
    let Some(Owner { object, namespace, .. }) = unit.owner.as_deref() else { return install };
    let spec = if object["kind"] == "ApplicationSet" { &object["spec"]["template"]["spec"] } else { &object["spec"] };
    let (installer, usual, prunes) = match object["kind"].as_str().unwrap_or_default() {
        "Kustomization" => (Installer::Flux, ("flux-system", "kustomize-controller"), spec["prune"] == true),
        "HelmRelease" => (Installer::Helm, ("flux-system", "helm-controller"), false),
        "Application" | "ApplicationSet" => {
            let prunes = spec["syncPolicy"]["automated"]["prune"] == true;
            (Installer::ArgoCd, ("argocd", "argocd-application-controller"), prunes)
        }
        _ => return install,
    };
    let home = namespace.as_deref().unwrap_or(cluster.settings.default_namespace());
    let named = install.user.clone().ok().filter(|user| user.as_service_account().is_some());
    let user = match (spec["serviceAccountName"].as_str(), named) {
        (Some(account), _) if home == usual.0 && account.ends_with("-controller") => {
            usual_account(cluster, (home, account))
        }
        (Some(account), _) => Ok(User::signed_in_account(home, account)),
        (None, Some(controller)) => Ok(controller),
        (None, None) => usual_account(cluster, usual),
    };
    let release = (spec["storageNamespace"].as_str().unwrap_or(home).into(), install.release.1.clone());
    Install { installer, user, release, is_repeated: true, prunes, ..install }
}

fn usual_account(cluster: &Cluster, (namespace, name): (&str, &str)) -> Result<User, String> {
    let account = Principal::ServiceAccount { namespace, name };
    // Every usual installation of a controller has a ClusterRoleBinding, so without one the facts lack its rights.
    let bindings = cluster.facts.cluster_role_bindings.definitions().iter();
    match bindings.flat_map(Bound::all_of).any(|bound| bound.principal == account) {
        true => Ok(User::signed_in_account(namespace, name)),
        false => Err(format!(
            "a controller installs it, and no ClusterRoleBinding names {account}: add its bindings with --with, or name its account with --as"
        )),
    }
}
