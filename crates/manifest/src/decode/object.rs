//! Tells what each value of a piece is, and files it.

use std::cell::OnceCell;

use clearance_model::{
    Meta, Object, StringMap, Text, WAIVER_PREFIX,
    document::{ConfigDocument, DOCUMENT_KINDS},
    route::Origin,
    stray::{Mistake, Stray},
};
use serde::de::Error;

use super::{
    Decoded, Decoder, TypeName, control_plane,
    patch::{self, PatchSign},
    replica::Model,
};
use crate::{Listed, Node, Tree, Value, lines::Lines, meta_of, split::Piece, text::count_lines, tree::ShapeError};

/// One piece while it is decoded.
pub(super) struct PieceContext<'c> {
    pub(crate) decoder: &'c Decoder<'c>,
    pub decoded: &'c mut Decoded,
    /// The last pod of the piece before, and of this one.
    pub(crate) previous_pod: Option<Model>,
    pub(crate) last_pod: Option<Model>,
    piece: &'c Piece,
    text: &'c str,
    tree: &'c Tree<'c>,
    lines: OnceCell<Lines<'c>>,
    /// The last object with a stray key, and what a finding needs of its metadata.
    stray_owner: Option<(u32, Meta)>,
}

impl<'c> PieceContext<'c> {
    pub fn new(
        decoder: &'c Decoder<'c>,
        piece: &'c Piece,
        text: &'c str,
        tree: &'c Tree<'c>,
        decoded: &'c mut Decoded,
    ) -> Self {
        Self {
            decoder,
            decoded,
            previous_pod: None,
            last_pod: None,
            piece,
            text,
            tree,
            lines: OnceCell::new(),
            stray_owner: None,
        }
    }

    pub fn origin(&self, node: Node<'_>) -> Origin {
        // Most pieces hold one object, at their start, and need no index of lines.
        let lines_before = match node.span().start {
            near @ ..256 => count_lines(&self.text.as_bytes()[..near]),
            far => self.lines.get_or_init(|| Lines::new(self.text)).around(far).0,
        };
        let line = self.piece.start.line.saturating_add(lines_before);
        let (offset, length) = (self.piece.start.offset, self.piece.size() as u32);
        Origin { source: self.decoder.id, line, offset, length, node: node.index() }
    }

    fn fail(&mut self, node: Node<'_>, message: impl Into<String>) {
        let line = self.origin(node).line;
        self.decoded.errors.push(self.decoder.error(line, message));
    }

    pub(crate) fn take_document(&mut self, root: Node<'c>) {
        let written = TypeName::of(root);
        // A chart's metadata has an `apiVersion`, and a CI pipeline a `kind`.
        let meant_as_object = match (written.api_version.is_empty(), written.kind.is_empty()) {
            (false, false) => true,
            (false, true) => ["metadata", "spec", "items"].iter().any(|key| root.get(key).is_some()),
            (true, _) => written.workload().is_some() || written.fact().is_some() || written.kind == "List",
        };
        if meant_as_object || !(self.decoder.source.discovered || root.is_null()) {
            self.take_object(root, written);
        } else if !root.is_null() {
            self.decoded.skipped += 1;
        }
    }

    /// Takes an item of a list that was split. `item_type` is `None` while the list's own kind is not known.
    pub(crate) fn take_split_item(&mut self, item: Node<'c>, item_type: Option<&TypeName>) {
        match (TypeName::of(item), item_type) {
            (written, _) if !written.is_absent() => self.take_object(item, written),
            (_, None) => self.decoded.untyped_items.push(self.piece.clone()),
            (_, Some(given)) if given.is_absent() && self.decoder.source.discovered => self.decoded.skipped += 1,
            (_, Some(given)) => self.take_object(item, given.clone()),
        }
    }

    fn take_object(&mut self, node: Node<'c>, type_name: TypeName) {
        if node.value() != Value::Map {
            let hint = if node.value() == Value::List { "; put several objects into a `kind: List`" } else { "" };
            return self
                .fail(node, format!("not a Kubernetes object: expected a mapping with `apiVersion` and `kind`{hint}"));
        }
        if type_name.kind.is_empty() || type_name.api_version.is_empty() {
            let missing = if type_name.kind.is_empty() { "kind" } else { "apiVersion" };
            return self.fail(node, format!("not a Kubernetes object: `{missing}` is missing"));
        }
        if let Some(items) = node.get("items").filter(|items| items.value() == Value::List) {
            let given = type_name.of_items();
            for item in items.items() {
                let written = Some(TypeName::of(item)).filter(|written| !written.is_absent());
                self.take_object(item, written.unwrap_or_else(|| given.clone()));
            }
        } else if type_name.kind.ends_with("List") && node.get("spec").is_none() {
            if let Some(items) = node.get("items") {
                self.fail(items, "items: expected a list");
            }
        } else {
            self.decoded.count += 1;
            if let Err(error) = self.decode(node, &type_name) {
                self.fail_shape(node, &type_name, &error);
                let listed = self.listed(node, &type_name);
                self.decoded.objects.undecoded.push(listed);
            }
        }
    }

    fn fail_shape(&mut self, object: Node<'c>, type_name: &TypeName, error: &ShapeError) {
        let culprit = error.node.and_then(|index| self.tree.node(index)).unwrap_or(object);
        let name = object.at(&["metadata", "name"]).and_then(Node::as_str).map(|name| format!(" `{name}`"));
        let field =
            Some(object.route_to(culprit)).filter(|route| !route.0.is_empty()).map(|route| format!("{route}: "));
        self.fail(
            culprit,
            format!("{}{}: {}{error}", type_name.kind, name.unwrap_or_default(), field.unwrap_or_default()),
        );
    }

    fn decode(&mut self, node: Node<'c>, type_name: &TypeName) -> Result<(), ShapeError> {
        let written = (type_name.group(), type_name.kind.as_str());
        let document_kind = DOCUMENT_KINDS.iter().find(|known| **known == written);
        let shape = type_name.workload();
        let kind = if let Some(shape) = shape {
            let meta = self.meta(node, true)?;
            self.take_workload(node, shape, &type_name.api_version, meta, &StringMap::default())?;
            shape.name
        } else if let Some(kind) = type_name.fact() {
            let (meta, origin) = (self.meta(node, kind.namespaced)?, self.origin(node));
            self.decoded.objects.push_fact(kind, meta, origin, node)?;
            kind.name
        } else if let Some((_, kind)) = document_kind {
            self.take_configuration(node, kind, type_name)?;
            kind
        } else if type_name.kind == "ConfigMap" && control_plane::is_kubeadm_config(node) {
            self.take_configuration(node, "ConfigMap", type_name)?;
            "ConfigMap"
        } else if written == ("operators.coreos.com", "ClusterServiceVersion") {
            self.take_operator(node)?;
            "ClusterServiceVersion"
        } else if type_name.kind == "Secret" {
            "Secret"
        } else if let Some(slip) = type_name.slip() {
            return Err(ShapeError { node: node.get("kind").map(Node::index), message: slip });
        } else {
            "Object"
        };
        if shape.is_none() {
            let listed = self.listed(node, type_name);
            self.decoded.objects.others.push(listed);
        }
        let tree = self.tree;
        for (key, winner) in tree.repeated_keys(node) {
            let mistake = Mistake::Repeated { winner: self.origin(winner) };
            self.push_stray(kind, node, key, mistake);
        }
        Ok(())
    }

    fn listed(&self, node: Node<'_>, type_name: &TypeName) -> Listed {
        let text = |key| node.at(&["metadata", key]).and_then(Node::as_str).unwrap_or_default();
        let (TypeName { api_version, kind }, origin) = (type_name.clone(), self.origin(node));
        let (namespace, name) = (text("namespace").into(), text("name").into());
        let is_preinstalled = kind == "CustomResourceDefinition" && self.decoder.source.is_untemplated(origin.line);
        let is_custom = type_name.group().contains('.') && !type_name.group().ends_with("rbac.authorization.k8s.io");
        Listed {
            is_preinstalled,
            may_hold_pods: is_custom
                && kind != "CustomResourceDefinition"
                && node.descendants().filter_map(Node::as_str).any(is_key_of_pods),
            api_version,
            kind,
            namespace,
            name,
            origin,
            is_stored: !text("uid").is_empty(),
            patch_sign: self.patch_sign(node),
        }
    }

    pub(super) fn patch_sign(&self, object: Node<'_>) -> PatchSign {
        patch::sign(self.decoder.source, object, self.text)
    }

    fn take_configuration(
        &mut self,
        node: Node<'c>,
        kind: &'static str,
        type_name: &TypeName,
    ) -> Result<(), ShapeError> {
        let value = control_plane::value(node, kind, self.decoder.source)?;
        let body = ConfigDocument { api_version: type_name.api_version.clone(), value };
        let (meta, origin) = (meta_of(node)?, self.origin(node));
        self.decoded.objects.documents.push(Object { kind, meta, origin, body });
        let plugins =
            node.get("plugins").filter(|_| kind == "AdmissionConfiguration").into_iter().flat_map(Node::items);
        for plugin in plugins.filter(|plugin| plugin.get("name").and_then(Node::as_str) == Some("PodSecurity")) {
            if let Some(inline) = plugin.get("configuration") {
                self.take_object(inline, TypeName::of(inline));
            }
        }
        Ok(())
    }

    /// The metadata, with a name and a namespace filled in as the API server and `kubectl` do.
    pub fn meta(&self, object: Node<'_>, namespaced: bool) -> Result<Meta, ShapeError> {
        let mut meta = meta_of(object)?;
        if meta.name.is_empty() {
            meta.name = object.at(&["metadata", "generateName"]).and_then(Node::as_str).unwrap_or_default().into();
        }
        if !namespaced {
            meta.namespace = Text::default();
        } else if meta.name.is_empty() {
            return Err(ShapeError::custom("metadata.name: Required value: name or generateName is required"));
        } else if meta.namespace.is_empty() {
            (meta.namespace, meta.namespace_defaulted) = (self.decoder.default_namespace.into(), true);
        }
        Ok(meta)
    }

    fn brief_meta(&self, object: Node<'_>) -> Meta {
        let Meta { name, namespace, annotations, .. } =
            self.meta(object, true).or_else(|_| meta_of(object)).unwrap_or_default();
        Meta {
            name,
            namespace,
            annotations: annotations.iter().filter(|(key, _)| key.starts_with(WAIVER_PREFIX)).collect(),
            ..Meta::default()
        }
    }

    /// Records a key of `object` that the cluster will not read as meant.
    pub(crate) fn push_stray(&mut self, kind: &'static str, object: Node<'c>, key: Node<'c>, mistake: Mistake) {
        let known = self.stray_owner.take().filter(|(index, _)| *index == object.index());
        let meta = known.map_or_else(|| self.brief_meta(object), |(_, meta)| meta);
        self.stray_owner = Some((object.index(), meta.clone()));
        let body = Stray { key: key.as_str().unwrap_or_default().into(), mistake };
        let origin = self.origin(key);
        self.decoded.objects.strays.push(Object { kind, meta, origin, body });
    }
}

fn is_key_of_pods(key: &str) -> bool {
    matches!(
        key,
        "containers" | "initContainers" | "securityContext" | "hostPath" | "hostNetwork" | "hostPID" | "hostIPC"
    )
}
