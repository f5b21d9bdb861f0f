//! Whether a cluster serves a kind in a version, and by which definition.

use std::sync::Arc;

use clearance_cluster::{API_VERSIONS_ANNOTATION, View};
use clearance_model::{
    api_resource::group_and_version, data::kinds::BuiltInKind, edit::Change, names::nearest, route, wording::ticked,
};

use crate::{
    Flaw, FlawKind,
    custom::{self, Definition},
};

pub(crate) enum Served {
    BuiltIn(BuiltInKind),
    /// Only a cluster that has turned it on does.
    Optional(BuiltInKind),
    /// Another release does.
    Removed(BuiltInKind),
    Custom(Arc<Definition>),
    /// With what to do.
    Refused(Option<(String, Option<(&'static str, String)>)>),
    /// The facts lack its definition.
    Undefined,
}

pub(crate) fn find(view: View<'_>, api_version: &str, name: &str) -> Served {
    let (group, version) = group_and_version(api_version);
    let built_in = BuiltInKind::find(api_version, name).or_else(|| legacy(api_version, name));
    // Of OpenShift's, the cluster's own definition is nearer to the truth, unless the kind has rules of its own here.
    let is_fixed =
        |kind: &BuiltInKind| !kind.is_of_openshift() || ["Route", "SecurityContextConstraints"].contains(&kind.name);
    if !built_in.as_ref().is_some_and(is_fixed) {
        match custom::find(view, group, name, version) {
            Some(Ok(definition)) => return Served::Custom(definition),
            Some(Err(served)) => {
                return Served::Refused(Some((format!("its definition serves {}", ticked(served)), None)));
            }
            None => {}
        }
    }
    let listed =
        view.facts.snapshots.definitions().last().and_then(|head| head.meta.annotations.get(API_VERSIONS_ANNOTATION));
    let is_listed = listed.map(|all| group.is_empty() || all.split(',').any(|one| one == api_version));
    match built_in {
        Some(kind) if kind.is_of_openshift() && is_listed == Some(false) => Served::Refused(None),
        Some(kind) if kind.is_of_openshift() => Served::BuiltIn(kind),
        Some(kind) if !kind.is_in(view.kube_version) => Served::Removed(kind),
        Some(kind) if kind.is_optional && is_listed == Some(false) => Served::Refused(None),
        Some(kind) if kind.is_optional && is_listed.is_none() => Served::Optional(kind),
        Some(kind) => Served::BuiltIn(kind),
        None => unknown(view, api_version, name, is_listed),
    }
}

/// `oc` still gives OpenShift's first kinds their group.
fn legacy(api_version: &str, name: &str) -> Option<BuiltInKind> {
    BuiltInKind::named(name)
        .find(|kind| api_version == "v1" && kind.is_of_openshift() && kind.api_version.matches('.').count() == 2)
}

fn unknown(view: View<'_>, api_version: &str, name: &str, is_listed: Option<bool>) -> Served {
    let group = group_and_version(api_version).0;
    // No definition can have a group without a dot.
    let is_own = |kind: &BuiltInKind| {
        !kind.is_of_openshift() && (!group.contains('.') || nearest(group, [kind.group()]).is_some())
    };
    if let Some(kind) = BuiltInKind::named(name).find(is_own) {
        let meant = replacement(view, &kind).unwrap_or(kind).api_version;
        let edit = meant.eq_ignore_ascii_case(api_version).then(|| ("apiVersion", meant.into()));
        return Served::Refused(Some((format!("use `{meant}`"), edit)));
    }
    let mut in_group: Vec<_> =
        if group.contains('.') && !group.ends_with(".k8s.io") { Vec::new() } else { built_in_names(group) };
    let is_closed = !in_group.is_empty() && !group.is_empty();
    in_group.extend(
        view.facts
            .custom_resources
            .iter(view.source)
            .map(|one| one.body.resource())
            .filter(|one| one.group == group)
            .map(|one| one.kind()),
    );
    // A definition of another kind in the same group may well be missing.
    let meant =
        nearest(name, in_group).filter(|meant| is_closed || group.is_empty() || meant.eq_ignore_ascii_case(name));
    let is_absent =
        view.has_listed("CustomResourceDefinition", "") && is_listed != Some(true) && !is_configuration(group);
    match meant {
        Some(meant) => {
            let edit = meant.eq_ignore_ascii_case(name).then(|| ("kind", meant.into()));
            Served::Refused(Some((format!("did you mean `{meant}`?"), edit)))
        }
        None if is_closed => Served::Refused(None),
        None if is_absent => Served::Refused(Some(("install its CustomResourceDefinition first".into(), None))),
        None => Served::Undefined,
    }
}

fn built_in_names(group: &str) -> Vec<&'static str> {
    BuiltInKind::all().filter(|kind| kind.group() == group).map(|kind| kind.name).collect()
}

/// Whether the documents of this group configure a program, and are never sent to a server.
pub(crate) fn is_configuration(group: &str) -> bool {
    let groups = [
        "kubeadm.k8s.io",
        "kind.x-k8s.io",
        "audit.k8s.io",
        "apiserver.k8s.io",
        "config.kubernetes.io",
        "backstage.io",
        "eksctl.io",
    ];
    !group.contains('.') || group.ends_with(".config.k8s.io") || groups.contains(&group)
}

/// The most stable version in which the cluster serves the same kind.
fn replacement(view: View<'_>, old: &BuiltInKind) -> Option<BuiltInKind> {
    let served = BuiltInKind::named(old.name).filter(|kind| kind.is_in(view.kube_version) && !kind.is_of_openshift());
    served.max_by_key(|kind| {
        (!kind.is_optional, !kind.api_version.contains("beta"), kind.group() == old.group(), kind.api_version)
    })
}

pub(crate) fn refusal(api_version: &str, name: &str, advice: Option<(String, Option<(&'static str, String)>)>) -> Flaw {
    let flaw = Flaw::new(
        FlawKind::Unserved,
        route!["apiVersion"],
        format!("no matches for kind {name:?} in version {api_version:?}"),
    );
    let Some((help, edit)) = advice else { return flaw };
    flaw.cured(help, edit.into_iter().map(|(key, value)| (route![key], Change::Set(value.into()))).collect())
}

/// `is_same_in` is whether the object is valid in that other version too.
pub(crate) fn removal(view: View<'_>, kind: &BuiltInKind, is_same_in: impl Fn(&BuiltInKind) -> bool) -> Flaw {
    let when = match kind.removed_by(view.kube_version) {
        Some(release) => format!("Kubernetes {release} removed it"),
        None => format!("it comes with Kubernetes {}", kind.first_release()),
    };
    let advice = match replacement(view, kind) {
        Some(new) => {
            // These versions have other defaults, or take the same fields otherwise.
            let differs = ["extensions/v1beta1", "apps/v1beta1"].contains(&kind.api_version)
                && kind.name != "NetworkPolicy"
                || kind.api_version.contains("alpha")
                || kind.name.ends_with("WebhookConfiguration")
                || kind.name == "CustomResourceDefinition";
            let edit = (!differs && is_same_in(&new)).then(|| ("apiVersion", new.api_version.into()));
            (format!("{when}: use `{}`", new.api_version), edit)
        }
        None if kind.name == "PodSecurityPolicy" => {
            (format!("{when}: `clearance migrate psp` plans the move to Pod Security"), None)
        }
        None => (when, None),
    };
    refusal(kind.api_version, kind.name, Some(advice))
}
