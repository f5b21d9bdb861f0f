//! Pods inside a resource that no recipe covers, found by their shape or by the definition's schema.

use clearance_model::{
    json::{entries, items, text},
    operated::CopiedField,
    route,
    route::{Route, Step},
};
use serde_json::{Value, json};

/// Below a key with one of these words, a pod is described or changed, and not made.
const NOT_MADE: [&str; 12] = [
    "pattern",
    "patch",
    "overlay",
    "match",
    "exclude",
    "mutate",
    "validate",
    "parameters",
    "condition",
    "selector",
    "example",
    "values",
];

/// The keys by which a schema is that of a pod's `spec`, and that of a container.
const OF_POD: [&str; 4] = ["containers", "volumes", "hostNetwork", "securityContext"];
const OF_CONTAINER: [&str; 5] = ["image", "securityContext", "volumeMounts", "ports", "terminationMessagePath"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// The `spec` of a template, which may have `metadata` beside it.
    TemplateSpec,
    PodSpec,
    Container,
}

/// One pod, and where in the resource its fields are.
pub(crate) struct FoundPod {
    pub part: Route,
    pub template: Value,
    pub copied: Vec<CopiedField>,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub pods: Vec<FoundPod>,
    /// Whole manifests with pods, which may be meant for any namespace or cluster.
    pub manifests: Vec<Route>,
}

/// Whether a kind only describes or changes pods, to go by its name.
pub(crate) fn is_about_pods(group: &str, kind: &str) -> bool {
    ["kyverno.io", "gatekeeper.sh", "kubewarden.io", "config.k8s.io", "metrics.k8s.io"]
        .iter()
        .any(|end| group.ends_with(end))
        || ["Policy", "Constraint", "Patch", "Report", "Preset", "Default", "Review"]
            .iter()
            .any(|end| kind.ends_with(end))
}

/// `schema` is null where the facts lack the definition.
pub(crate) fn find(resource: &Value, schema: &Value) -> Findings {
    let mut findings = Findings::default();
    for (key, value) in entries(resource).filter(|(key, _)| !matches!(key.as_str(), "metadata" | "status")) {
        findings.walk(resource, value, &schema["properties"][key], &mut route![key.as_str()]);
    }
    findings
}

impl Findings {
    fn walk(&mut self, parent: &Value, value: &Value, schema: &Value, route: &mut Route) {
        if !value.is_object() && !value.is_array() || matches!(route.0.last(), Some(Step::Key(key)) if is_not_made(key))
        {
            return;
        }
        if value["apiVersion"].is_string() && value["kind"].is_string() && !is_template_key(route.0.last()) {
            let is_made = !is_about_pods(clearance_model::json::group(value), text(&value["kind"]));
            let inner = if is_made { find(value, &Value::Null) } else { Self::default() };
            return self
                .manifests
                .extend((!inner.pods.is_empty() || !inner.manifests.is_empty()).then(|| route.clone()));
        }
        match shape(value, schema, route) {
            Some(_) if is_pattern(value) => return,
            Some(shape) => {
                self.pods.push(found(parent, value, shape, route));
                // A resource's own `spec` may be a pod's, and hold further templates.
                if route.0.len() > 1 {
                    return;
                }
            }
            None => {}
        }
        let fields = entries(value).filter(|(key, _)| !key.ends_with("ontainers")).map(|(key, field)| {
            (Step::from(key.as_str()), field, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]))
        });
        let listed = items(value).iter().enumerate().map(|(index, item)| (Step::Index(index), item, &schema["items"]));
        for (step, inner, schema) in fields.chain(listed) {
            route.0.push(step);
            self.walk(value, inner, schema, route);
            route.0.pop();
        }
    }
}

fn is_not_made(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    NOT_MADE.iter().any(|word| key.contains(word)) && !key.contains("dispatch")
}

fn is_template_key(step: Option<&Step>) -> bool {
    matches!(step, Some(Step::Key(key)) if key.to_ascii_lowercase().contains("podtemplate"))
}

fn shape(value: &Value, schema: &Value, route: &Route) -> Option<Shape> {
    value.as_object()?;
    let has_all = |keys: &[&str]| keys.iter().all(|key| schema["properties"].get(key).is_some());
    let is_spec = route.0.len() > 1 && route.0.last() == Some(&"spec".into());
    let is_in_template = is_spec
        && matches!(&route.0[route.0.len() - 2], Step::Key(key) if key.to_ascii_lowercase().contains("template"));
    let has = |list: &str, key: &str| items(&value[list]).iter().any(|container| container[key].is_string());
    let is_pod = has("containers", "image")
        || (is_in_template && (has("containers", "name") || has("initContainers", "name")))
        || (is_spec
            && is_template_key(route.0.get(route.0.len() - 2))
            && OF_POD.iter().any(|key| value.get(key).is_some()))
        || has_all(&OF_POD);
    // An image beside a security context is as often the resource's own field, which may mean anything.
    let is_named_container =
        matches!(route.0.last(), Some(Step::Key(key)) if key == "container") && value["image"].is_string();
    match () {
        () if is_pod && is_spec => Some(Shape::TemplateSpec),
        () if is_pod => Some(Shape::PodSpec),
        () => (has_all(&OF_CONTAINER) || is_named_container).then_some(Shape::Container),
    }
}

/// Whether it has a patch's directives, or a policy's anchors or wildcards.
fn is_pattern(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            let is_wildcard = matches!(key.as_str(), "image" | "name") && text(field).contains('*');
            key.starts_with('$') || key.ends_with(')') || is_wildcard || is_pattern(field)
        }),
        Value::Array(items) => items.iter().any(is_pattern),
        _ => false,
    }
}

fn found(parent: &Value, value: &Value, shape: Shape, route: &Route) -> FoundPod {
    let (part, template, to) = match shape {
        Shape::TemplateSpec => {
            let metadata = parent.get("metadata").cloned().unwrap_or_else(|| json!({}));
            (Route(route.0[..route.0.len() - 1].into()), json!({"metadata": metadata, "spec": value}), route![])
        }
        Shape::PodSpec => (route.clone(), json!({"spec": value}), route!["spec"]),
        Shape::Container => (route.clone(), json!({"spec": {"containers": [value]}}), route!["spec", "containers", 0]),
    };
    FoundPod { copied: vec![CopiedField { from: part.clone(), to }], part, template }
}
