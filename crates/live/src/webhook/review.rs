//! AdmissionReviews, in and out.

use clearance_manifest::{Node, Tree};
use clearance_model::{
    Meta, Object, StringMap, Text,
    api_resource::group_of,
    user::User,
    workload::{Workload, WorkloadKind},
    written::WrittenWorkload,
};
use serde::{Deserialize, Serialize};

/// The API server cuts a longer warning when there are many.
const WARNING_CHARACTERS: usize = 256;

/// Memory grows with these far more than with bytes. A large real pod has some thousand values.
const MOST_VALUES: usize = 100_000;
const MOST_CONTAINERS: usize = 1000;

/// What the API server asks.
pub(super) struct IncomingReview {
    pub uid: Text,
    /// `None` for a request that stores no workload.
    pub change: Option<WorkloadWrite>,
    /// Why its workload is too large to be judged.
    pub(crate) excess: Option<String>,
}

/// The creation or update of a workload.
pub(super) struct WorkloadWrite {
    pub user: User,
    pub new: Object<Workload>,
    pub old: Option<Object<Workload>>,
    pub(crate) is_dry_run: bool,
}

fn text<'t>(node: Node<'t>, keys: &[&str]) -> &'t str {
    node.at(keys).and_then(Node::as_str).unwrap_or_default()
}

fn field<'t, T: Deserialize<'t> + Default>(node: Node<'t>, keys: &[&str]) -> Result<T, String> {
    let read = node.at(keys).map_or_else(|| Ok(T::default()), T::deserialize);
    read.map_err(|error| format!("{}: {error}", keys.join(".")))
}

impl IncomingReview {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let body = std::str::from_utf8(body).map_err(|error| error.to_string())?;
        let tree = Tree::parse(body).map_err(|error| error.message)?;
        let request = tree.roots().next().and_then(|review| review.get("request")).ok_or("`request` is missing")?;
        let uid = request.get("uid").and_then(Node::as_str).ok_or("`request.uid` is missing")?;
        let shape = request.get("kind").and_then(|kind| {
            WorkloadKind::named(text(kind, &["kind"]))
                .filter(|shape| group_of(shape.api_version) == text(kind, &["group"]))
        });
        let objects = ["object", "oldObject"].into_iter().filter_map(|key| shape.zip(request.get(key)));
        if let Some(excess) = objects.filter_map(|(shape, object)| excess(object, shape)).next() {
            return Ok(Self { uid: uid.into(), change: None, excess: Some(excess) });
        }
        let read = |key| match shape.zip(request.get(key)) {
            Some((shape, object)) => workload(object, shape, text(request, &["namespace"])),
            None => Ok(None),
        };
        let change = match read("object")? {
            Some(new) => Some(WorkloadWrite {
                user: User {
                    name: text(request, &["userInfo", "username"]).into(),
                    groups: field(request, &["userInfo", "groups"])?,
                },
                new,
                old: read("oldObject")?,
                is_dry_run: field(request, &["dryRun"])?,
            }),
            None => None,
        };
        Ok(Self { uid: uid.into(), change, excess: None })
    }
}

fn excess(object: Node<'_>, shape: &WorkloadKind) -> Option<String> {
    let spec = object.at(shape.template).and_then(|template| template.get("spec"));
    let lists = ["containers", "initContainers", "ephemeralContainers"].into_iter().filter_map(|key| spec?.get(key));
    let (limit, what) = match lists.flat_map(Node::items).count() {
        ..=MOST_CONTAINERS if object.descendants().nth(MOST_VALUES).is_none() => return None,
        ..=MOST_CONTAINERS => (MOST_VALUES, "keys and values"),
        _ => (MOST_CONTAINERS, "containers"),
    };
    Some(format!("clearance cannot judge a workload of more than {limit} {what}"))
}

/// Only the template's waivers are kept: the pods, which are judged too, get no others.
fn workload(
    object: Node<'_>,
    shape: &'static WorkloadKind,
    namespace: &str,
) -> Result<Option<Object<Workload>>, String> {
    let written = WrittenWorkload::new(object, shape).map_err(|error| error.to_string())?;
    let Some(written) = written.filter(|written| written.template.is_some()) else { return Ok(None) };
    let name = ["name", "generateName"].into_iter().map(|key| text(object, &["metadata", key])).find(|n| !n.is_empty());
    let is_pod = shape.controller.is_none();
    let meta = Meta {
        name: name.unwrap_or_default().into(),
        namespace: namespace.into(),
        annotations: if is_pod { field(object, &["metadata", "annotations"])? } else { StringMap::default() },
        owner_references: field(object, &["metadata", "ownerReferences"])?,
        ..Meta::default()
    };
    clearance_manifest::workload_of(written, meta).map(Some).map_err(|error| error.to_string())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewEnvelope<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: &'a ReviewResponse<'a>,
}

/// The `response` of a review.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReviewResponse<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<ResponseStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<Audit>,
}

#[derive(Serialize)]
struct ResponseStatus {
    code: u16,
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
struct Audit {
    violations: String,
}

impl<'a> ReviewResponse<'a> {
    pub fn allowing(uid: &'a str) -> Self {
        Self { uid, allowed: true, ..Self::default() }
    }

    pub fn refuse(&mut self, message: String) {
        (self.allowed, self.status) = (false, Some(ResponseStatus { code: 403, reason: "Forbidden", message }));
    }

    /// The API server drops a warning that holds a control character.
    pub fn warn(&mut self, text: &str) {
        self.warnings.push(text.chars().filter(|c| !c.is_control()).take(WARNING_CHARACTERS).collect());
    }

    pub fn audit(&mut self, violations: String) {
        self.audit_annotations = Some(Audit { violations });
    }

    /// The whole review.
    pub fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(if self.audit_annotations.is_some() { 1024 } else { 192 });
        let review = ReviewEnvelope { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response: self };
        serde_json::to_writer(&mut bytes, &review)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_workload_past_the_limit_is_not_decoded() {
        let excess = |containers| {
            let object = json!({"spec": {"containers": vec![json!({}); containers]}});
            let review = json!({"request": {"uid": "1", "kind": {"kind": "Pod"}, "object": object}});
            super::IncomingReview::parse(review.to_string().as_bytes()).unwrap().excess
        };
        assert_eq!(excess(1000), None);
        assert_eq!(excess(1001).unwrap(), "clearance cannot judge a workload of more than 1000 containers");
    }
}
