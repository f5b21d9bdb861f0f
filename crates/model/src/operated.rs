//! A workload that an operator makes of a custom resource, and the way from its fields back to the resource's.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Text,
    edit::Change,
    json::{at_route, items},
    route,
    route::{Route, Step},
    user::User,
};

/// The step of a route after which its field is one that the operator builds, and is written nowhere.
const BUILT: &str = "(built)";

/// The mappings and lists that say nothing by being written: what counts is inside them.
const HOLDERS: [&str; 11] = [
    "metadata",
    "labels",
    "annotations",
    "spec",
    "securityContext",
    "capabilities",
    "resources",
    "limits",
    "requests",
    "containers",
    "initContainers",
];

/// The fields of the pod's security context that each container can set for itself.
const INHERITED: [&str; 6] =
    ["runAsNonRoot", "runAsUser", "runAsGroup", "seccompProfile", "seLinuxOptions", "appArmorProfile"];

/// The custom resource behind a workload.
#[derive(Debug)]
pub struct Operated {
    pub kind: &'static str,
    pub name: Text,
    pub operator: Option<OperatorAccount>,
    /// `None` for a workload that is itself in the input, and names the resource as its owner.
    pub built: Option<Built>,
}

/// The service account that an operator runs as.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperatorAccount {
    pub namespace: Text,
    pub name: Text,
    /// It is among the facts, so they say what it may do.
    pub is_found: bool,
}

impl OperatorAccount {
    pub fn user(&self) -> User {
        User::signed_in_account(&self.namespace, &self.name)
    }
}

/// How it is known what the operator makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The resource holds something with the shape of a pod. Which controller it goes into is a guess.
    Shape,
    /// The resource is of a kind that is known to hold a pod template.
    Template,
    Recipe,
    Cluster,
}

/// What something unknown can do to a pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Leeway {
    /// Add containers, volumes and labels. A refusal stands.
    #[default]
    Add,
    /// Also fill in fields that are absent. Only a refusal of a written value stands.
    Fill,
    /// Choose the service account, and so the SCCs.
    ChooseAccount,
}

/// A field of the resource that the operator copies into the pod.
#[derive(Clone, Debug)]
pub struct CopiedField {
    pub from: Route,
    /// From the pod.
    pub to: Route,
}

/// A controller or pod as the operator would send it. The workload's origin is the resource's.
#[derive(Debug)]
pub struct Built {
    pub evidence: Evidence,
    pub manifest: Value,
    /// The keys from that to its pod.
    pub template: &'static [&'static str],
    pub resource: Arc<Value>,
    /// The part of the resource that this pod comes from.
    pub part: Route,
    /// In the order in which they are merged.
    pub copied: Vec<CopiedField>,
    /// The service accounts, roles and bindings that the operator makes for it.
    pub objects: Arc<[Value]>,
    /// What the pod depends on and the input does not tell.
    pub unknown: Vec<(Leeway, String)>,
    pub assumptions: Vec<&'static str>,
}

/// What the resource has of one field of the pod.
enum Counterpart {
    Written(Route),
    /// It can be written here.
    Absent(Route),
    /// This list lacks the item that holds the field.
    Unlisted(Route),
}

impl Route {
    /// Whether this names a field that an operator builds, which no edit of its resource reaches.
    pub fn is_built(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Key(key) if key == BUILT))
    }
}

impl Built {
    pub fn pod(&self) -> &Value {
        self.template.iter().fold(&self.manifest, |inner, key| &inner[key])
    }

    /// What tells this pod from the resource's others: the nearest name on the way to its part, or else a key.
    pub fn part_name(&self) -> Option<&str> {
        let steps = &self.part.0;
        let named = (2..=steps.len()).rev().filter(|end| matches!(steps[end - 1], Step::Index(_)));
        let name = named
            .map(|end| at_route(&self.resource, &steps[..end]))
            .find_map(|item| item["name"].as_str().or(item["groupName"].as_str()));
        let is_telling = |key: &&str| !["spec", "template", "podTemplate", "taskSpec", "jobTargetRef"].contains(key);
        let keys =
            steps.iter().rev().filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
        match self.evidence {
            Evidence::Cluster => self.manifest["metadata"]["name"].as_str(),
            _ => name.or_else(|| keys.into_iter().find(is_telling)),
        }
    }

    /// What is unknown, and has this leeway.
    pub fn open_to(&self, leeway: Leeway) -> Option<&str> {
        self.unknown.iter().find(|(own, _)| *own == leeway).map(|(_, what)| what.as_str())
    }

    /// The route in the resource of the pod's field at `route`.
    pub fn route_in_resource(&self, route: &Route) -> Route {
        match self.counterpart(route) {
            Some(Counterpart::Written(own)) => own,
            Some(Counterpart::Absent(own)) if at_route(self.pod(), &route.0).is_null() => own,
            Some(Counterpart::Absent(own) | Counterpart::Unlisted(own)) => own.to(BUILT).join(route),
            None => self.unwritten(route),
        }
    }

    /// The route that stands for a field which has no counterpart in the resource.
    pub fn unwritten(&self, route: &Route) -> Route {
        self.part.clone().to(BUILT).join(route)
    }

    /// Whether the resource itself gives the pod's field at `route` its value.
    pub fn is_written(&self, route: &Route) -> bool {
        let is_holder = match route.0.as_slice() {
            [] => true,
            [.., Step::Key(key)] | [.., Step::Key(key), Step::Index(_)] => HOLDERS.contains(&key.as_str()),
            _ => false,
        };
        !is_holder && matches!(self.counterpart(route), Some(Counterpart::Written(..)))
    }

    /// The edits of the resource that make `change` to the pod. `None` if it has no field for that.
    pub fn edits(&self, route: &Route, change: &Change) -> Option<Vec<(Route, Change)>> {
        let edit = match (self.counterpart(route), change) {
            (Some(Counterpart::Written(own)), _) => (own, change.clone()),
            (_, Change::Remove) => return None,
            (Some(Counterpart::Absent(own)), _) => (own, change.clone()),
            // Once the operator's own container is listed by name, the next round of edits reaches into it.
            (Some(Counterpart::Unlisted(list)), _) => {
                let is_list = |step: &Step| matches!(step, Step::Key(key) if key.ends_with("ontainers"));
                let name = at_route(self.pod(), route.0.get(..3)?).get("name")?;
                (list.0.last().is_some_and(is_list) && is_list(&route.0[1]))
                    .then(|| (list, Change::Append(json!({"name": name}))))?
            }
            (None, _) => return self.edits_of_each_container(route, change),
        };
        Some(vec![edit])
    }

    fn edits_of_each_container(&self, route: &Route, change: &Change) -> Option<Vec<(Route, Change)>> {
        let [_, Step::Key(context), Step::Key(field), ..] = route.0.as_slice() else { return None };
        if context != "securityContext" || !INHERITED.contains(&field.as_str()) {
            return None;
        }
        let mut edits = Vec::new();
        for list in ["initContainers", "containers"] {
            for index in 0..items(&self.pod()["spec"][list]).len() {
                edits.extend(self.edits(&route!["spec", list, index].join(&Route(route.0[1..].into())), change)?);
            }
        }
        Some(edits)
    }

    /// Of several fields that are merged into one, the last that is written counts.
    fn counterpart(&self, route: &Route) -> Option<Counterpart> {
        let all = self.copied.iter().rev().filter_map(|copied| self.follow(copied, route));
        all.min_by_key(|counterpart| match counterpart {
            Counterpart::Written(..) => 0,
            Counterpart::Absent(_) => 1,
            Counterpart::Unlisted(_) => 2,
        })
    }

    fn follow(&self, CopiedField { from, to }: &CopiedField, route: &Route) -> Option<Counterpart> {
        let rest = route.0.strip_prefix(to.0.as_slice())?;
        let (mut built, mut written) = (at_route(self.pod(), &to.0), at_route(&self.resource, &from.0));
        let mut own = from.clone();
        for step in rest {
            built = at_route(built, std::slice::from_ref(step));
            let step = match step {
                Step::Key(_) => step.clone(),
                Step::Index(index) => match position(items(written), built, *index) {
                    Some(position) => Step::Index(position),
                    None => return Some(Counterpart::Unlisted(own)),
                },
            };
            written = at_route(written, std::slice::from_ref(&step));
            own.0.push(step);
        }
        match written {
            Value::Null => Some(Counterpart::Absent(own)),
            Value::Object(_) | Value::Array(_) => Some(Counterpart::Written(own)),
            // Otherwise the operator has overwritten it.
            _ => (written == built).then_some(Counterpart::Written(own)),
        }
    }
}

/// Where the item that is at `index` in the pod stands among those that are written.
fn position(written: &[Value], built: &Value, index: usize) -> Option<usize> {
    let is_it = |item: &Value| match item.is_object() && built.is_object() {
        true => {
            ["name", "mountPath", "containerPort"].iter().all(|key| item.get(key).is_none_or(|own| *own == built[key]))
        }
        false => item == built,
    };
    written.get(index).is_some_and(is_it).then_some(index).or_else(|| written.iter().position(is_it))
}
