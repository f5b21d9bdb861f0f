//! The keys that a manifest gives to a ConfigMap or a Secret. No value is kept.

use std::collections::BTreeMap;

use clearance_manifest::Node;
use clearance_model::{
    Text,
    fields::Fields,
    image::ImageEntry,
    route,
    route::{Origin, Place, Route},
};

/// With a word of these in a label or an annotation, a controller adds keys to an object.
const FILLED_LATER: [&str; 6] =
    ["inject", "replicate-from", "reflects", "autogenerate", "sealedsecrets.bitnami.com/patch", "cert-manager.io/"];

/// What the kernel would make of a key's file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum KeyContent {
    /// It is encrypted, made later, or a compiled program.
    #[default]
    Unknown,
    Plain,
    /// With the line after its `#!`.
    Script(Text),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Key {
    /// A variable cannot take such a key.
    pub is_binary_data: bool,
    pub length: usize,
    pub has_nul: bool,
    pub is_not_text: bool,
    pub content: KeyContent,
}

#[derive(Debug)]
pub(crate) struct Keys {
    /// Where they are listed.
    pub place: Place,
    pub all: BTreeMap<Text, Key>,
    /// There may be others.
    pub is_open: bool,
}

impl Key {
    fn of(value: &[u8]) -> Self {
        let content = match ImageEntry::script_line(value) {
            _ if value.starts_with(b"\x7fELF") => KeyContent::Unknown,
            Some(line) if line.contains(['$', '{']) => KeyContent::Unknown,
            Some(line) => KeyContent::Script(line),
            // SOPS or another tool will put the real value here.
            None if [&b"ENC["[..], b"${", b"<", b"vault:", b"ref+"].iter().any(|start| value.starts_with(start)) => {
                return Self::default();
            }
            None => KeyContent::Plain,
        };
        let (has_nul, is_not_text) = (value.contains(&0), str::from_utf8(value).is_err());
        Self { is_binary_data: false, length: value.len(), has_nul, is_not_text, content }
    }
}

impl Keys {
    pub fn none(origin: Origin, route: Route) -> Self {
        Self { place: Place { origin, route }, all: BTreeMap::new(), is_open: false }
    }

    /// Those of `object`, which is of `kind`, or of the template at `part` in it.
    pub fn read(origin: Origin, kind: &str, object: Node<'_>, part: usize) -> Self {
        let spec = object.field("spec").unwrap_or(object);
        let mut keys = Self::none(origin, route!["spec"]);
        match kind {
            "SealedSecret" => {
                keys.place.route = route!["spec", "encryptedData"];
                keys.add_unread(spec.field("encryptedData"));
                keys.add_unread(spec.follow(&["template", "data"]));
            }
            "ExternalSecret" => keys.add_external(spec),
            "Certificate" => keys.add_certificate(spec),
            "SopsSecret" => {
                keys.place.route = route!["spec", "secretTemplates", part];
                let template = spec.each("secretTemplates").nth(part);
                ["data", "stringData"]
                    .iter()
                    .for_each(|field| keys.add_unread(template.and_then(|own| own.field(field))));
            }
            _ => keys.add_own(kind, object),
        }
        let marks = ["labels", "annotations"].into_iter().filter_map(|field| object.follow(&["metadata", field]));
        let is_marked =
            marks.flat_map(Fields::fields).any(|(key, _)| FILLED_LATER.iter().any(|word| key.contains(word)));
        // An object without any key is there for something else to fill.
        keys.is_open |= (is_marked && kind != "Certificate") || keys.all.is_empty();
        keys
    }

    fn add(&mut self, name: &str, key: Key) {
        self.is_open |= name.is_empty() || name.contains(['$', '{', '[']);
        self.all.insert(name.into(), key);
    }

    fn add_each(&mut self, mapping: Option<Node<'_>>, read: impl Fn(&str) -> Key) {
        let Some(mapping) = mapping else { return };
        self.is_open |= mapping.as_str().is_some();
        for (name, value) in mapping.entries() {
            self.add(name.as_str().unwrap_or_default(), value.as_str().map(&read).unwrap_or_default());
        }
    }

    fn add_unread(&mut self, mapping: Option<Node<'_>>) {
        self.add_each(mapping, |_| Key::default());
    }

    fn add_own(&mut self, kind: &str, object: Node<'_>) {
        let plain = |value: &str| Key::of(value.as_bytes());
        let encoded = |value: &str| {
            data_encoding::BASE64_MIME.decode(value.as_bytes()).map(|all| Key::of(&all)).unwrap_or_default()
        };
        if kind == "Secret" {
            self.add_each(object.field("data"), encoded);
            self.add_each(object.field("stringData"), plain);
            self.is_open |= object.text("type") == "kubernetes.io/service-account-token";
        } else {
            self.add_each(object.field("data"), plain);
            self.add_each(object.field("binaryData"), |value| Key { is_binary_data: true, ..encoded(value) });
        }
        let field = ["data", "stringData", "binaryData"].into_iter().find(|field| object.field(field).is_some());
        self.place.route = route![field.unwrap_or("kind")];
    }

    fn add_external(&mut self, spec: Node<'_>) {
        let (target, template) = (spec.field("target"), spec.follow(&["target", "template"]));
        let own = template.and_then(|template| template.field("data")).filter(|data| data.entries().next().is_some());
        self.add_unread(own);
        self.is_open |= target.is_some_and(|target| target.text("creationPolicy") == "Merge")
            || template.is_some_and(|template| template.each("templateFrom").next().is_some());
        // A template's keys replace the fetched ones.
        if own.is_some() && template.is_some_and(|template| template.text("mergePolicy") != "Merge") {
            self.place.route = route!["spec", "target", "template", "data"];
        } else {
            self.place.route = route!["spec", "data"];
            spec.each("data").for_each(|entry| self.add(entry.text("secretKey"), Key::default()));
            self.is_open |= spec.each("dataFrom").next().is_some();
        }
    }

    fn add_certificate(&mut self, spec: Node<'_>) {
        let has_format = |name| spec.each("additionalOutputFormats").any(|format| format.text("type") == name);
        let has_store = |name| spec.follow(&["keystores", name]).is_some();
        let made: [(bool, &[&str]); 5] = [
            // Whether `ca.crt` is there is up to the issuer.
            (true, &["tls.crt", "tls.key", "ca.crt"]),
            (has_store("jks"), &["keystore.jks", "truststore.jks"]),
            (has_store("pkcs12"), &["keystore.p12", "truststore.p12"]),
            (has_format("DER"), &["key.der"]),
            (has_format("CombinedPEM"), &["tls-combined.pem"]),
        ];
        self.place.route = route!["spec", "secretName"];
        let names = made.into_iter().filter(|(is_made, _)| *is_made).flat_map(|(_, names)| names);
        names.for_each(|name| self.add(name, Key::default()));
    }
}
