//! Tells the patches that lie in a folder from whole objects.

use clearance_model::{pod::PodSpec, workload::WorkloadKind};

use crate::{Node, Source};

const DIRECTIVES: [&str; 4] = ["$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"];
const WORDS: [&str; 4] = ["patch", "overlay", "component", "override"];

/// How likely an object is to be only a part of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PatchSign {
    /// The user has named its file, or a renderer has made it.
    #[default]
    None,
    /// It was found in a folder.
    Found,
    /// Its path has a word such as `patch`.
    Named,
    /// It has a key such as `$patch`.
    Directive,
}

pub(super) fn sign(source: &Source, object: Node<'_>, text: &str) -> PatchSign {
    let is_directive =
        |key: Node<'_>| key.as_str().is_some_and(|key| DIRECTIVES.iter().any(|start| key.starts_with(start)));
    let has_directive =
        || object.descendants().chain([object]).any(|node| node.entries().any(|(key, _)| is_directive(key)));
    let near = source.name.rsplit(['/', '\\']).take(3).flat_map(|step| step.split(|c: char| !c.is_alphabetic()));
    match source.discovered {
        false => PatchSign::None,
        true if text.get(object.span()).is_some_and(|own| own.contains('$')) && has_directive() => PatchSign::Directive,
        true if near.into_iter().any(|word| WORDS.iter().any(|known| word.starts_with(known))) => PatchSign::Named,
        true => PatchSign::Found,
    }
}

/// Whether a workload lacks what a strategic merge patch leaves to its base.
pub(super) fn is_partial(node: Node<'_>, shape: &WorkloadKind, spec: &PodSpec, sign: PatchSign) -> bool {
    let needs_selector = matches!(shape.name, "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet");
    let lacks_selector = needs_selector
        && node.get("spec").is_some_and(|spec| spec.get("selector").is_none() && spec.entries().next().is_some());
    let lacks_image = spec.containers.is_empty() || spec.containers.iter().any(|container| container.image.is_empty());
    let is_current = node.get("apiVersion").and_then(Node::as_str) == Some(shape.api_version);
    let lacks_labels = node.at(&["spec", "template", "metadata", "labels"]).is_none();
    match sign {
        _ if lacks_selector && lacks_image => true,
        PatchSign::None => false,
        PatchSign::Found => lacks_selector && lacks_labels,
        PatchSign::Named => {
            (lacks_selector && (is_current || lacks_labels)) || (lacks_image && shape.name != "DeploymentConfig")
        }
        PatchSign::Directive => true,
    }
}
