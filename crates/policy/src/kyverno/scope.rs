//! The names that a rule's queries start from: the request, its images, context entries and the elements of loops.

use clearance_cel::value::{Fallible, Fault, Meter, Trail, Val, json};
use clearance_model::{Text, image::ImageReference};
use serde_json::Value;

use super::{
    context::Entry,
    jmespath::{Root, Search},
};
use crate::request::Review;

#[derive(Clone)]
enum Binding<'a> {
    /// Loaded when it is first used.
    Entry(&'a Entry, Option<Val<'a>>),
    Element {
        value: Val<'a>,
        index: usize,
        nesting: usize,
    },
}

pub(super) struct Scope<'a> {
    pub review: &'a Review<'a>,
    pub meter: &'a Meter,
    pub trail: Trail<'a>,
    bindings: Vec<Binding<'a>>,
}

impl<'a> Scope<'a> {
    pub fn new(review: &'a Review<'a>, meter: &'a Meter) -> Self {
        Self { review, meter, trail: Trail::default(), bindings: Vec::new() }
    }

    /// The same names, and what has been loaded of them, for another object.
    pub fn on<'o>(&self, review: &'o Review<'o>) -> Scope<'o>
    where
        'a: 'o,
    {
        Scope { bindings: self.bindings.clone(), ..Scope::new(review, self.meter) }
    }

    pub fn search(&mut self) -> Search<'_, 'a> {
        Search { meter: self.meter, root: self }
    }

    pub(crate) fn declare(&mut self, entries: &'a [Entry]) {
        self.bindings.extend(entries.iter().map(|entry| Binding::Entry(entry, None)));
    }

    /// Runs `work` with `value` as the element. What it declares ends with it.
    pub(crate) fn with_element<T>(&mut self, value: Val<'a>, index: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bindings.len();
        let nesting = self.bindings.iter().filter(|binding| matches!(binding, Binding::Element { .. })).count();
        self.trail = self.trail.entering(&value);
        self.bindings.push(Binding::Element { value, index, nesting });
        let result = work(self);
        self.bindings.truncate(outer);
        result
    }

    fn declares(&self, name: &str) -> bool {
        self.bindings.iter().any(|binding| matches!(binding, Binding::Entry(entry, _) if entry.name == name))
    }

    fn bound(&mut self, name: &str) -> Fallible<Option<Val<'a>>> {
        for position in (0..self.bindings.len()).rev() {
            match &self.bindings[position] {
                Binding::Entry(entry, Some(value)) if entry.name == name => return Ok(Some(value.clone())),
                Binding::Entry(entry, None) if entry.name == name => return self.load(entry, position).map(Some),
                Binding::Entry(entry, _) if entry.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')) => {
                    return Err(Fault::lacks("a context entry with a dot in its name"));
                }
                Binding::Element { value, index, nesting } => {
                    let is_named = |stem| {
                        name.strip_prefix(stem).is_some_and(|level| level.is_empty() || level.parse() == Ok(*nesting))
                    };
                    if is_named("element") || is_named("elementIndex") {
                        return Ok(Some(if is_named("element") { value.clone() } else { Val::count(*index) }));
                    }
                }
                Binding::Entry(..) => {}
            }
        }
        Ok(None)
    }

    /// An entry sees only what was declared before it. No operator of a query overlooks its failure.
    fn load(&mut self, entry: &'a Entry, position: usize) -> Fallible<Val<'a>> {
        let (facts, mut later) = (self.review.facts, self.bindings.split_off(position));
        let loaded = entry.load(&mut self.search(), facts);
        later[0] = Binding::Entry(entry, loaded.as_ref().ok().cloned());
        self.bindings.append(&mut later);
        loaded.map_err(|fault| if let Fault::Error(message) = fault { Fault::Halt(message) } else { fault })
    }

    fn of_request(&self, key: &str) -> Fallible<Option<Val<'a>>> {
        let request = self.review.request;
        Ok(Some(match key {
            "object" => Val::of(request.subject())?,
            "oldObject" => Val::of(request.old_object)?,
            "operation" => Val::borrowed(request.operation),
            "roles" => Val::texts(self.review.facts.roles_of(request.known_user()?).roles)?,
            "clusterRoles" => Val::texts(self.review.facts.roles_of(request.known_user()?).cluster_roles)?,
            _ => return self.review.attributes().get(key).map(Val::of).transpose(),
        }))
    }

    fn whole_request(&self) -> Fallible<Val<'a>> {
        let keys = self.review.attributes().as_object().into_iter().flat_map(|map| map.keys().map(String::as_str));
        let entry = |key| Ok((Val::borrowed(key), self.of_request(key)?.unwrap_or(Val::Null)));
        Val::map(keys.chain(["object", "oldObject"]).map(entry).collect::<Fallible<_>>()?)
    }
}

impl<'a> Root<'a> for Scope<'a> {
    fn resolve(&mut self, path: &[Text]) -> Fallible<Option<(Val<'a>, usize)>> {
        let value = match (path[0].as_str(), path.get(1)) {
            ("request", Some(key)) => return Ok(self.of_request(key)?.map(|value| (value, 2))),
            ("request", None) => Some(self.whole_request()?),
            (name @ ("serviceAccountName" | "serviceAccountNamespace"), _) if !self.declares(name) => {
                let (namespace, account) = self.review.request.known_user()?.as_service_account().unwrap_or_default();
                Some(Val::text(if name == "serviceAccountName" { account } else { namespace }))
            }
            ("images", _) if !self.declares("images") => {
                images(self.review.request.subject(), self.review.request.kind)?
            }
            (name, _) => self.bound(name)?,
        };
        Ok(value.map(|value| (value, 1)))
    }

    fn trail(&mut self) -> &mut Trail<'a> {
        &mut self.trail
    }
}

/// The keys from an object of `kind` to its pod or pod template.
pub(super) fn template_keys(kind: &str) -> Option<&'static [&'static str]> {
    match kind {
        "Pod" => Some(&[]),
        "CronJob" => Some(&["spec", "jobTemplate", "spec", "template"]),
        "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
            Some(&["spec", "template"])
        }
        _ => None,
    }
}

/// Each list of containers in `object`, by its name.
pub(super) fn containers<'v>(object: &'v Value, kind: &str) -> impl Iterator<Item = (&'static str, &'v [Value])> {
    let pod = template_keys(kind).map_or(&Value::Null, |keys| json::at(object, keys));
    ["initContainers", "containers", "ephemeralContainers"]
        .into_iter()
        .map(move |list| (list, json::items(pod, &["spec", list])))
}

fn images<'a>(object: &'a Value, kind: &str) -> Fallible<Option<Val<'a>>> {
    let described = |container: &'a Value| {
        let image = ImageReference::parse(json::revealed(json::text(container, &["image"]))?).completed("docker.io");
        let with_tag = format!("{}/{}:{}", image.registry, image.path, image.tag);
        let parts = [
            ("registry", &*image.registry),
            ("name", image.path.rsplit('/').next().unwrap_or_default()),
            ("path", &image.path),
            ("tag", &image.tag),
            ("digest", &image.digest),
            ("reference", &image.reference()),
            ("referenceWithTag", &with_tag),
        ];
        let present =
            parts.iter().filter(|(_, part)| !part.is_empty()).map(|(key, part)| (Val::borrowed(key), Val::text(part)));
        Ok((Val::borrowed(json::text(container, &["name"])), Val::map(present.collect())?))
    };
    let lists = containers(object, kind).filter(|(_, containers)| !containers.is_empty());
    let lists = lists
        .map(|(list, all)| Ok((Val::borrowed(list), Val::map(all.iter().map(described).collect::<Fallible<_>>()?)?)));
    let lists = lists.collect::<Fallible<Vec<_>>>()?;
    (!lists.is_empty()).then(|| Val::map(lists)).transpose()
}
