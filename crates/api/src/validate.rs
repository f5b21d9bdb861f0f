//! All that the API server refuses in one object, whatever its kind.

use clearance_cluster::View;
use clearance_manifest::{Node, Tree, Value as NodeValue};
use clearance_model::{
    api_resource::group_of,
    data::{kinds::BuiltInKind, schemas::Schema},
    install::ApplySide,
    route,
    route::{Route, Step},
    version::KubeVersion,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{Flaw, FlawKind, Update, decoding, field::Validation, kinds, metadata, pod, served, served::Served};

/// An object that is sent to the server.
#[derive(Clone, Copy)]
pub struct Sent<'s, 't> {
    pub api_version: &'s str,
    pub kind: &'s str,
    pub object: Node<'t>,
    pub update: Option<&'s Update>,
}

/// `None` for a custom resource whose definition the facts lack.
pub fn validate(view: View<'_>, sent: Sent<'_, '_>) -> Option<Vec<Flaw>> {
    let Sent { api_version, kind, object, .. } = sent;
    let mut flaws = match served::find(view, api_version, kind) {
        Served::BuiltIn(kind) => built_in(view, &kind, sent),
        Served::Optional(kind) => {
            let missing = format!("whether the cluster has turned on `{api_version}`, which is off by default");
            let off = Flaw::new(FlawKind::Undecided, route!["apiVersion"], missing);
            built_in(view, &kind, sent).into_iter().chain([off]).collect()
        }
        Served::Removed(kind) => {
            // An empty selector selected no pod, and now selects all.
            let turns = kind.name == "PodDisruptionBudget"
                && object.at(&["spec", "selector"]).is_some_and(|own| own.entries().next().is_none());
            vec![served::removal(view, &kind, |new| {
                !turns
                    && built_in(view, new, Sent { update: None, ..sent })
                        .iter()
                        .all(|flaw| flaw.hint.as_ref().is_some_and(|hint| !hint.edits.is_empty()))
            })]
        }
        Served::Refused(advice) => vec![served::refusal(api_version, kind, advice)],
        Served::Custom(definition) => custom(view, &definition, sent)?,
        Served::Undefined => return served::is_configuration(group_of(api_version)).then(Vec::new),
    };
    flaws.extend(too_large_for_a_copy(object));
    Some(excused(view, object, flaws))
}

/// A pod template in a kind whose own validation does not look at it.
pub fn validate_template(view: View<'_>, template: Node<'_>) -> Vec<Flaw> {
    let schema = Schema::named("core/v1.PodTemplateSpec", view.kube_version);
    let mut flaws = decoding::flaws(schema, template);
    if is_decoded(&flaws) {
        flaws.extend(Validation::run(view.cluster, schema, template, pod::template));
    }
    excused(view, template, flaws)
}

/// What is invalid in a pod that a controller makes, or in its template.
pub fn validate_pod(view: View<'_>, pod: Node<'_>) -> Vec<Flaw> {
    let mut flaws = validate_template(view, pod);
    // The controller has decoded it, and dropped what it does not know.
    flaws.retain(|flaw| flaw.kind != FlawKind::UnknownField || flaw.hint.is_some() && flaw.route.0.len() > 1);
    flaws
}

/// What follows from a slip in a key is not told apart from that.
fn is_decoded(flaws: &[Flaw]) -> bool {
    !flaws
        .iter()
        .any(|flaw| flaw.kind == FlawKind::WrongType || (flaw.kind == FlawKind::UnknownField && flaw.hint.is_some()))
}

fn built_in(view: View<'_>, kind: &BuiltInKind, sent: Sent<'_, '_>) -> Vec<Flaw> {
    let (schema, rules) = (kind.schema(view.kube_version), kinds::rules(kind.api_version, kind.name));
    let mut flaws = decoding::flaws(schema, sent.object);
    if !is_decoded(&flaws) {
        return flaws;
    }
    let of_tree = |object: Node<'_>| {
        Validation::run(view.cluster, schema, object, |object| {
            let own = object.at("metadata");
            metadata::validate(&own, &|name| (rules.name)(view.cluster, name), kind.is_namespaced);
            own.items("finalizers")
                .filter(|_| !rules.takes_any_finalizer)
                .for_each(|one| _ = one.is(metadata::known_finalizer));
            (rules.validate)(object);
        })
    };
    let Some(update) = sent.update else { return flaws.into_iter().chain(of_tree(sent.object)).collect() };
    let of_value = |object: &Value| Tree::with_json(object, of_tree).unwrap_or_default();
    flaws.extend(update.flaws(|new| {
        let mut flaws = of_value(new);
        // What a server has stored, it lets an update keep.
        if !flaws.is_empty() && update.is_stored {
            let known = of_value(&update.old);
            flaws.retain(|flaw| !known.contains(flaw));
        }
        flaws.into_iter().chain(update.compared(view, schema, new, rules.update)).collect()
    }));
    flaws
}

fn custom(view: View<'_>, definition: &crate::custom::Definition, sent: Sent<'_, '_>) -> Option<Vec<Flaw>> {
    // The metadata is that of any built-in kind.
    let of_any = Schema::named("core/v1.Namespace", view.kube_version);
    let mut flaws = decoding::flaws_below(of_any, sent.object, "metadata");
    if is_decoded(&flaws) {
        flaws.extend(Validation::run(view.cluster, of_any, sent.object, |object| {
            metadata::validate(
                &object.at("metadata"),
                &clearance_model::names::dns_subdomain,
                definition.is_namespaced,
            );
        }));
    }
    let mut object = Value::deserialize(sent.object).ok()?;
    let unknown = definition.complete(&mut object)?;
    flaws.extend(unknown.into_iter().map(|route| definition.unknown_field(sent.object, route)));
    if is_decoded(&flaws) {
        flaws.extend(match sent.update {
            Some(update) => update.flaws(|new| definition.validate(view, new, Some(&update.old), sent.object)),
            None => definition.validate(view, &object, None, sent.object),
        });
    }
    Some(flaws)
}

/// Client-side apply keeps a copy of the object in an annotation.
fn too_large_for_a_copy(object: Node<'_>) -> Option<Flaw> {
    let most = metadata::MOST_ANNOTATION_BYTES;
    (object.span().len() > most / 2 && json_length(object) > most).then(|| {
        let reason = format!("Too long: may not be more than {most} bytes");
        Flaw::new(FlawKind::OnlyWhenApplied(ApplySide::Client), route!["metadata", "annotations"], reason)
            .help("client-side apply copies the object into an annotation: apply it server-side")
    })
}

/// How many bytes of JSON Go writes for `node`.
fn json_length(node: Node<'_>) -> usize {
    let escaped = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..b' ' | b'<' | b'>' | b'&' => 6,
        _ => 1,
    };
    match node.value() {
        NodeValue::String(text) => 2 + text.bytes().map(escaped).sum::<usize>(),
        // Each part has a comma or the closing bracket behind it.
        NodeValue::List => (1 + node.items().map(|item| json_length(item) + 1).sum::<usize>()).max(2),
        NodeValue::Map => {
            (1 + node.entries().map(|(key, value)| json_length(key) + json_length(value) + 2).sum::<usize>()).max(2)
        }
        _ => node.to_json().to_string().len(),
    }
}

/// Whether a tool will put another value in the place of `text` before it is applied.
pub fn is_placeholder(text: &str) -> bool {
    let is_variable =
        |rest: &str| rest.starts_with(['{', '(']) || rest.bytes().take(2).filter(u8::is_ascii_uppercase).count() == 2;
    text.contains("{{") || text.starts_with("ENC[") || text.split('$').skip(1).any(is_variable)
}

/// Leaves open the flaws that may be none once the object is as it will be sent.
fn excused(view: View<'_>, object: Node<'_>, mut flaws: Vec<Flaw>) -> Vec<Flaw> {
    if flaws.is_empty() {
        return flaws;
    }
    // SOPS' decryption takes that key away, and puts the values back.
    let is_encrypted = object.at(&["sops", "mac"]).is_some();
    let is_later =
        view.snapshot().and_then(|own| own.parsed_release()).is_some_and(|own| own.minor() > KubeVersion::NEWEST);
    let has_variables = view.source.is_some_and(|source| view.scopes.may_have_variables(source));
    let holds = |route: &Route, test: fn(&str) -> bool| {
        let in_key = route.0.last().is_some_and(|step| matches!(step, Step::Key(key) if test(key)));
        let is_scalar_or_atom = |node: &Node<'_>| node.as_str().is_some() || node.descendants().count() <= 8;
        let node = object.along(&route.0).filter(is_scalar_or_atom);
        in_key || node.is_some_and(|node| node.descendants().chain([node]).filter_map(Node::as_str).any(test))
    };
    flaws.retain(|flaw| {
        !is_encrypted || !(flaw.route == route!["sops"] || holds(&flaw.route, |text| text.starts_with("ENC[")))
    });
    for flaw in &mut flaws {
        let missing = match flaw.kind {
            FlawKind::UnknownField if is_later && flaw.hint.is_none() => {
                "the fields of a release that is newer than this program"
            }
            FlawKind::WrongType | FlawKind::Invalid | FlawKind::Immutable
                if has_variables && holds(&flaw.route, is_placeholder) =>
            {
                "the value that will replace the variable"
            }
            _ => continue,
        };
        *flaw = Flaw::new(FlawKind::Undecided, flaw.route.clone(), missing);
    }
    flaws
}

#[cfg(test)]
mod tests {
    use clearance_manifest::Tree;

    #[test]
    fn counts_the_bytes_that_go_writes() {
        let tree = Tree::parse("a: [1, 2.5, true, null, [], {}]\nb: {c: \"é\\n<&\"}").unwrap();
        let written = r#"{"a":[1,2.5,true,null,[],{}],"b":{"c":"é\n\u003c\u0026"}}"#;
        assert_eq!(super::json_length(tree.roots().next().unwrap()), written.len());
    }
}
