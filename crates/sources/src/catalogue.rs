//! The objects that releases refer to: Flux's sources, ConfigMaps and Secrets.

use clearance_manifest::objects_in;
use foldhash::HashMap;
use serde_json::Value;

use crate::{
    Holder, Owner, Unit,
    json::{entries, given, name, namespace, scalar, text},
    unit::lineage,
};

const KINDS: [&str; 6] = ["ConfigMap", "Secret", "GitRepository", "HelmRepository", "OCIRepository", "HelmChart"];

/// By kind and name.
#[derive(Default)]
pub struct Catalogue(HashMap<(String, String), Vec<(Holder, Value)>>);

impl Catalogue {
    pub fn add(&mut self, holder: Holder, manifests: &str) {
        if KINDS.iter().any(|kind| manifests.contains(kind)) && !manifests.contains("openAPIV3Schema") {
            for object in objects_in(manifests).into_iter().filter(|object| KINDS.contains(&text(&object["kind"]))) {
                self.0.entry((text(&object["kind"]).into(), name(&object).into())).or_default().push((holder, object));
            }
        }
    }

    /// Looks things up for `owner`.
    pub fn seen_by<'c>(&'c self, owner: &'c Owner, units: &'c [Unit]) -> Lookup<'c> {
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

    /// The object that `reference` names. Of namesakes for several clusters, the nearest relative counts.
    pub fn find(&self, reference: &Value) -> Option<&'c Value> {
        let wanted = given(&reference["namespace"]).or(self.owner.namespace.as_deref());
        let all = self.catalogue.0.get(&(text(&reference["kind"]).into(), text(&reference["name"]).into()))?;
        let fitting =
            all.iter().filter(|(_, object)| namespace(object).zip(wanted).is_none_or(|(own, wanted)| own == wanted));
        let own = self.descent(self.owner.holder);
        let nearness = |holder: Holder| {
            let other = self.descent(holder);
            // Files are in the order of their paths, so neighbours have near positions.
            let distance = match (own[0], other[0]) {
                (Holder::File(one), Holder::File(another)) => one.abs_diff(another),
                _ => usize::MAX,
            };
            (own.iter().zip(&other).take_while(|(one, another)| one == another).count(), std::cmp::Reverse(distance))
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
