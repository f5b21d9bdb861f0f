//! The objects that releases refer to: Flux's sources, ConfigMaps and Secrets.

use std::path::{Path, PathBuf};

use clearance_manifest::objects_in;
use clearance_model::json::{entries, given, given_namespace, items, name, text};
use foldhash::HashMap;
use serde_json::Value;

use crate::{Holder, Owner, Unit, json::scalar, unit::lineage};

const GENERATOR: &str = "ArtifactGenerator";
const KINDS: [&str; 7] =
    ["ConfigMap", "Secret", "GitRepository", "HelmRepository", "OCIRepository", "HelmChart", GENERATOR];

#[derive(Default)]
pub(crate) struct Catalogue {
    /// By kind and name. A generator stands for each of its artifacts.
    objects: HashMap<(String, String), Vec<(Holder, Value)>>,
    /// Those of the input's files, by position.
    pub paths: Vec<Option<PathBuf>>,
}

impl Catalogue {
    pub fn add(&mut self, holder: Holder, manifests: &str) {
        if !KINDS.iter().any(|kind| manifests.contains(kind)) || manifests.contains("openAPIV3Schema") {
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

    /// The data of a ConfigMap or a Secret. `None` if it is absent or encrypted.
    pub fn data(&self, reference: &Value) -> Option<HashMap<String, String>> {
        let object = self.find(reference).filter(|object| object.get("sops").is_none())?;
        let decode = |value: &Value| match object["kind"] == "Secret" {
            true => String::from_utf8(data_encoding::BASE64_MIME.decode(text(value).as_bytes()).ok()?).ok(),
            false => Some(scalar(value)),
        };
        let encoded = entries(&object["data"]).map(|(key, value)| Some((key.clone(), decode(value)?)));
        encoded.chain(entries(&object["stringData"]).map(|(key, value)| Some((key.clone(), scalar(value))))).collect()
    }
}

fn common_start<T: PartialEq>(one: impl IntoIterator<Item = T>, other: impl IntoIterator<Item = T>) -> usize {
    one.into_iter().zip(other).take_while(|(one, other)| one == other).count()
}
