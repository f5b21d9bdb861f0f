//! How a pod draws on ConfigMaps and Secrets: for variables, and for the files of volumes.

use crate::{
    Text,
    fields::{Fields, Held},
    route,
    route::Route,
};

/// The mode of a file for which the manifest names none.
const USUAL_MODE: u16 = 0o644;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DataKind {
    ConfigMap,
    Secret,
}

impl DataKind {
    pub fn name(self) -> &'static str {
        if self == Self::Secret { "Secret" } else { "ConfigMap" }
    }
}

/// A ConfigMap or a Secret in the pod's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataSource {
    pub kind: DataKind,
    pub name: Text,
    pub is_optional: bool,
}

impl DataSource {
    fn read<'t, N: Fields<'t>>(kind: DataKind, source: N, name: &str) -> Self {
        let is_optional = source.field("optional").is_some_and(|flag| flag.held() == Held::Bool(true));
        Self { kind, name: source.text(name).into(), is_optional }
    }
}

/// An entry of `env` that takes one key, or of `envFrom` that takes all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataVariable {
    pub source: DataSource,
    pub key: Option<Text>,
    /// The length of the variable's name, or of the prefix.
    pub name_length: usize,
    index: usize,
}

impl DataVariable {
    pub(crate) fn all<'t, N: Fields<'t>>(container: N) -> Box<[Self]> {
        let mut all = Vec::new();
        for (index, entry) in container.each("envFrom").enumerate() {
            for (kind, field) in [(DataKind::ConfigMap, "configMapRef"), (DataKind::Secret, "secretRef")] {
                let source = entry.field(field).map(|source| DataSource::read(kind, source, "name"));
                all.extend(source.map(|source| Self {
                    source,
                    key: None,
                    name_length: entry.text("prefix").len(),
                    index,
                }));
            }
        }
        for (index, entry) in container.each("env").enumerate() {
            let Some(from) = entry.field("valueFrom") else { continue };
            for (kind, field) in [(DataKind::ConfigMap, "configMapKeyRef"), (DataKind::Secret, "secretKeyRef")] {
                all.extend(from.field(field).map(|source| Self {
                    source: DataSource::read(kind, source, "name"),
                    key: Some(source.text("key").into()),
                    name_length: entry.text("name").len(),
                    index,
                }));
            }
        }
        all.into()
    }

    /// From the container to the reference.
    pub fn route(&self) -> Route {
        match (&self.key, self.source.kind) {
            (Some(_), DataKind::ConfigMap) => route!["env", self.index, "valueFrom", "configMapKeyRef"],
            (Some(_), DataKind::Secret) => route!["env", self.index, "valueFrom", "secretKeyRef"],
            (None, DataKind::ConfigMap) => route!["envFrom", self.index, "configMapRef"],
            (None, DataKind::Secret) => route!["envFrom", self.index, "secretRef"],
        }
    }
}

/// A volume whose files the kubelet writes: `configMap`, `secret`, `downwardAPI` or `projected`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataVolume {
    /// In the pod's `volumes`.
    pub index: usize,
    /// The key of its type.
    pub field: &'static str,
    pub default_mode: u16,
    pub parts: Box<[DataFiles]>,
}

/// The files that one source gives to a volume.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataFiles {
    /// `None` for the pod's own fields, tokens and certificates.
    pub source: Option<DataSource>,
    /// Without any, each key of the source is a file.
    pub items: Box<[DataItem]>,
    /// It is a token or a certificate, which the kubelet makes readable to the pod's user.
    pub is_credential: bool,
    /// Its position among a projection's sources, and the key of its type.
    projected: Option<(usize, &'static str)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DataItem {
    pub key: Text,
    pub path: Text,
    pub mode: Option<u16>,
}

fn mode<'t>(holder: impl Fields<'t>, key: &str) -> Option<u16> {
    holder.number(key).map(|mode| (mode & 0o777) as u16)
}

impl DataVolume {
    pub(crate) fn read<'t, N: Fields<'t>>(index: usize, volume: N) -> Option<Self> {
        let mut types = ["configMap", "secret", "downwardAPI", "projected"].into_iter();
        let (field, own) = types.find_map(|field| Some((field, volume.field(field)?)))?;
        let projected = |(position, source): (usize, N)| {
            let types =
                ["configMap", "secret", "downwardAPI", "serviceAccountToken", "clusterTrustBundle", "podCertificate"];
            let (field, own) = types.into_iter().find_map(|field| Some((field, source.field(field)?)))?;
            Some(DataFiles::read(field, own, Some(position)))
        };
        let parts = match field {
            "projected" => own.each("sources").enumerate().filter_map(projected).collect(),
            _ => [DataFiles::read(field, own, None)].into(),
        };
        Some(Self { index, field, default_mode: mode(own, "defaultMode").unwrap_or(USUAL_MODE), parts })
    }

    /// Each mode that its files may have.
    pub fn modes(&self) -> impl Iterator<Item = u16> {
        self.parts.iter().flat_map(|part| &part.items).filter_map(|item| item.mode).chain([self.default_mode])
    }

    /// Whether some file may be closed to users other than root.
    pub fn is_private(&self) -> bool {
        self.modes().any(|mode| mode & 0o004 == 0)
    }

    pub fn has_secret(&self) -> bool {
        self.parts.iter().flat_map(|part| &part.source).any(|source| source.kind == DataKind::Secret)
    }

    /// From the pod to the volume's source.
    pub fn route(&self) -> Route {
        route!["spec", "volumes", self.index, self.field]
    }

    /// From the pod to one of its parts.
    pub fn route_of(&self, part: &DataFiles) -> Route {
        part.projected
            .iter()
            .fold(self.route(), |route, (position, field)| route.to("sources").to(*position).to(*field))
    }
}

impl DataFiles {
    fn read<'t, N: Fields<'t>>(field: &'static str, own: N, position: Option<usize>) -> Self {
        let source = match field {
            "configMap" => Some(DataSource::read(DataKind::ConfigMap, own, "name")),
            "secret" => Some(DataSource::read(DataKind::Secret, own, position.map_or("secretName", |_| "name"))),
            _ => None,
        };
        let is_credential = source.is_none() && field != "downwardAPI";
        let item =
            |one: N| DataItem { key: one.text("key").into(), path: one.text("path").into(), mode: mode(one, "mode") };
        let paths = ["path", "credentialBundlePath", "keyPath", "certificateChainPath"].into_iter();
        let paths = paths.filter(|_| is_credential).map(|key| own.text(key)).filter(|path| !path.is_empty());
        let credentials = paths.map(|path| DataItem { key: Text::default(), path: path.into(), mode: None });
        let items = own.each("items").map(item).chain(credentials).collect();
        Self { source, items, is_credential, projected: position.map(|position| (position, field)) }
    }

    /// The field that names the source.
    pub fn name_field(&self) -> &'static str {
        let is_secret = self.source.as_ref().is_some_and(|source| source.kind == DataKind::Secret);
        if is_secret && self.projected.is_none() { "secretName" } else { "name" }
    }
}
