//! The objects that releases refer to: Flux's sources, ConfigMaps and Secrets.

use std::path::{Path, PathBuf};

use clearance_manifest::objects_in;
use clearance_model::json::{entries, given, given_namespace, items, name, text};
use foldhash::HashMap;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    Holder, Owner, Unit,
    json::{names_kind, scalar},
    unit::lineage,
};

const GENERATOR: &str = "ArtifactGenerator";
const KINDS: [&str; 7] =
    ["ConfigMap", "Secret", "GitRepository", "HelmRepository", "OCIRepository", "HelmChart", GENERATOR];

#[derive(Default)]
pub(crate) struct Catalogue {
    /// By kind and name. A generator stands for each of its artifacts.
    objects: HashMap<(String, String), Vec<(Holder, Value)>>,
    /// For each install of Flux, whether an unset variable fails a build.
    strictness: Vec<bool>,
    /// Those of the input's files, by position.
    pub paths: Vec<Option<PathBuf>>,
}

impl Catalogue {
    /// A text without any of these holds nothing for it.
    pub const SIGNS: [&str; 5] = ["ConfigMap", "Secret", "fluxcd.io", "kustomize-controller", "FluxInstance"];

    pub fn add(&mut self, holder: Holder, manifests: &str) {
        if manifests.contains("kustomize-controller") || manifests.contains("FluxInstance") {
            let flux =
                manifests.split("\n---").filter(|document| names_kind(document, &["Deployment", "FluxInstance"]));
            self.strictness.extend(flux.flat_map(objects_in).filter_map(|object| strictness_of(&object)));
        }
        if !names_kind(manifests, &KINDS) {
            return;
        }
        for object in objects_in(manifests).into_iter().filter(|object| KINDS.contains(&text(&object["kind"]))) {
            for artifact in items(&object["spec"]["artifacts"]).iter().filter(|_| object["kind"] == GENERATOR) {
                let key = ("ExternalArtifact".into(), text(&artifact["name"]).into());
                self.objects.entry(key).or_default().push((holder, object.clone()));
            }
            self.objects
                .entry((text(&object["kind"]).into(), name(&object).into()))
                .or_default()
                .push((holder, object));
        }
    }

    /// Looks things up for `owner`.
    pub(crate) fn seen_by<'c>(&'c self, owner: &'c Owner, units: &'c [Unit]) -> Lookup<'c> {
        Lookup { catalogue: self, owner, units }
    }
}

pub struct Lookup<'c> {
    catalogue: &'c Catalogue,
    pub owner: &'c Owner,
    units: &'c [Unit],
}

impl<'c> Lookup<'c> {
    /// The holder, and each that it comes from, from the outermost.
    fn descent(&self, holder: Holder) -> Vec<Holder> {
        let Holder::Unit(position) = holder else { return vec![holder] };
        let above = lineage(self.units, position).filter_map(|one| Some(self.units[one].owner.as_ref()?.holder));
        let mut all: Vec<_> = [holder].into_iter().chain(above).collect();
        all.reverse();
        all
    }

    fn path(&self, holder: Holder) -> Option<&Path> {
        match holder {
            Holder::File(position) => self.catalogue.paths.get(position)?.as_deref(),
            Holder::Unit(position) => self.units[position].path(),
        }
    }

    /// The object that `reference` names. Of namesakes for several clusters, the nearest relative counts.
    pub fn find(&self, reference: &Value) -> Option<&'c Value> {
        let wanted = given(&reference["namespace"]).or(self.owner.namespace.as_deref());
        let all = self.catalogue.objects.get(&(text(&reference["kind"]).into(), text(&reference["name"]).into()))?;
        let fitting = all
            .iter()
            .filter(|(_, object)| given_namespace(object).zip(wanted).is_none_or(|(own, wanted)| own == wanted));
        let own = self.descent(self.owner.holder);
        let nearness = |holder: Holder| {
            let other = self.descent(holder);
            let paths = self.path(own[0]).zip(self.path(other[0]));
            (common_start(&own, &other), paths.map(|(one, another)| common_start(one, another)))
        };
        fitting.max_by_key(|(holder, _)| nearness(*holder)).map(|(_, object)| object)
    }

    /// Whether an unset variable fails a build. `None` unless the input shows which Flux runs.
    pub fn is_flux_strict(&self) -> Option<bool> {
        self.catalogue.strictness.iter().copied().all_equal_value().ok()
    }

    /// The Secrets with this label, by name.
    pub fn secrets_with(&self, label: &str, value: &str) -> Vec<&'c Value> {
        let secrets = self.catalogue.objects.keys().filter(|(kind, _)| kind == "Secret").sorted();
        let nearest = secrets.filter_map(|(kind, name)| self.find(&serde_json::json!({"kind": kind, "name": name})));
        nearest.filter(|secret| secret["metadata"]["labels"][label] == value).collect()
    }
}

/// The data of a ConfigMap or a Secret. A value that SOPS has encrypted stays as it is written.
pub(crate) fn data(object: &Value) -> HashMap<String, String> {
    let decode = |value: &Value| {
        let bytes =
            (object["kind"] == "Secret").then(|| data_encoding::BASE64_MIME.decode(text(value).as_bytes()).ok());
        bytes.flatten().map_or_else(|| scalar(value), |bytes| String::from_utf8_lossy(&bytes).into())
    };
    let encoded = entries(&object["data"]).map(|(key, value)| (key.clone(), decode(value)));
    encoded.chain(entries(&object["stringData"]).map(|(key, value)| (key.clone(), scalar(value)))).collect()
}

/// As a finding names what `reference` refers to.
pub(crate) fn title(reference: &Value) -> String {
    format!("{} `{}`", text(&reference["kind"]), text(&reference["name"]))
}

/// Whether an unset variable fails the builds of the Flux that `object` installs, if it installs one.
fn strictness_of(object: &Value) -> Option<bool> {
    const GATE: &str = "StrictPostBuildSubstitutions=";
    let (version, first_strict) = match text(&object["kind"]) {
        "FluxInstance" => (text(&object["spec"]["distribution"]["version"]), 2),
        "Deployment" if name(object) == "kustomize-controller" => {
            let image = text(&object["spec"]["template"]["spec"]["containers"][0]["image"]);
            (image.split('@').next()?.rsplit(':').next()?, 1)
        }
        _ => return None,
    };
    if let Some((_, setting)) = object["spec"].to_string().split_once(GATE) {
        return Some(setting.starts_with("true"));
    }
    let (major, minor) = version.trim_start_matches('v').split('.').map(str::parse::<u32>).next_tuple()?;
    Some((major.ok()?, minor.ok()?) >= (first_strict, 9))
}

fn common_start<T: PartialEq>(one: impl IntoIterator<Item = T>, other: impl IntoIterator<Item = T>) -> usize {
    one.into_iter().zip(other).take_while(|(one, other)| one == other).count()
}
