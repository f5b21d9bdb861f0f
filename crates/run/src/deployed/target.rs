//! The cluster that charts are rendered for.

use clearance_cluster::{API_VERSIONS_ANNOTATION, Cluster, Platform, Settings};
use clearance_manifest::{Reader, Reading, deployed::OpenedInputs};
use clearance_model::{Object, custom_resource::CustomResource};
use clearance_sources::RenderTarget;
use itertools::Itertools;

use crate::Loaded;

/// What is taken from a live cluster or a snapshot, since neither a flag nor the configuration names it.
#[derive(Clone, Copy, Debug)]
pub struct Following {
    pub release: bool,
    pub platform: bool,
}

impl Following {
    pub(super) fn load(self, mut settings: Settings, reading: Reading) -> Loaded {
        if let Some(head) = reading.objects.snapshots.last() {
            if self.release {
                settings.kube_version = Some(head.kube_version());
                settings.kube_release = head.parsed_release().filter(|release| release.minor() == head.kube_version());
            }
            if let Some(release) = head.openshift_version().filter(|_| self.platform) {
                settings.platform = Platform::OpenShift(release);
            }
        }
        Loaded::new(settings, reading)
    }
}

/// The target, as far as the `files` that need no rendering tell.
pub(super) fn of(files: OpenedInputs, settings: Settings, following: Following) -> RenderTarget {
    let reading = Reader::new(settings.default_namespace()).read_found([files, OpenedInputs::default()]);
    let cluster = following.load(settings, reading).cluster;
    let mut target = RenderTarget::stock(cluster.kube_version, cluster.settings.openshift().is_some());
    if let Some(release) = cluster.settings.kube_release {
        target.release = release.semantic();
    }
    let head = cluster.facts.snapshots.definitions().last();
    if let Some(served) = head.and_then(|head| head.meta.annotations.get(API_VERSIONS_ANNOTATION)) {
        let served = served.split(',').chain(["v1"]).collect_vec();
        let is_served = |kind: &String| kind.rsplit_once('/').is_some_and(|(version, _)| served.contains(&version));
        target.api_versions.retain(is_served);
        target.api_versions.extend(served.iter().map(|version| version.to_string()));
        target.api_versions.extend(custom_kinds(&cluster, &served));
    } else {
        let defined = cluster.facts.custom_resources.definitions();
        target.api_versions.extend(defined.iter().flat_map(|definition| versions_of(&cluster, definition)));
    }
    target
}

/// A snapshot keeps a definition's names and not its versions, so each kind counts in every version of its group.
fn custom_kinds(cluster: &Cluster, served: &[&str]) -> Vec<String> {
    let resources = cluster.facts.custom_resources.definitions().iter().map(|definition| definition.resource());
    let kinds = resources.filter_map(|resource| Some((resource.group, *resource.aliases.last()?))).into_group_map();
    let of_version = |version: &&str| {
        let own = version.split_once('/').and_then(|(group, _)| kinds.get(group));
        own.into_iter().flatten().map(|kind| format!("{version}/{kind}")).collect_vec()
    };
    served.iter().flat_map(of_version).collect()
}

fn versions_of(cluster: &Cluster, definition: &Object<CustomResource>) -> Vec<String> {
    let (whole, resource) = (cluster.original(definition.origin).unwrap_or_default(), definition.resource());
    let served = whole["spec"]["versions"].as_array().into_iter().flatten().filter(|one| one["served"] != false);
    let versions = served.filter_map(|one| Some(format!("{}/{}", resource.group, one["name"].as_str()?)));
    versions.flat_map(|version| [format!("{version}/{}", resource.aliases.last().unwrap_or(&"")), version]).collect()
}
