//! References to images.

/// The parts of a reference as it is written. An absent part is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageReference {
    pub registry: String,
    pub path: String,
    pub tag: String,
    pub digest: String,
}

impl ImageReference {
    pub fn parse(reference: &str) -> Self {
        let is_host = |name: &str| name.contains(['.', ':']) || name == "localhost";
        let (rest, digest) = reference.split_once('@').unwrap_or((reference, ""));
        let (registry, rest) = rest.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or(("", rest));
        let (path, tag) = rest.split_once(':').unwrap_or((rest, ""));
        Self { registry: registry.into(), path: path.into(), tag: tag.into(), digest: digest.into() }
    }

    /// Whether a registry's client would accept it.
    pub fn is_valid(&self) -> bool {
        let is_mark = |c: char| matches!(c, '.' | '_' | '-');
        let is_component = |part: &str| {
            !part.is_empty()
                && part.trim_matches(is_mark) == part
                && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || is_mark(c))
        };
        let is_digest = |(_, hex): (&str, &str)| hex.len() >= 32 && hex.bytes().all(|digit| digit.is_ascii_hexdigit());
        self.path.split('/').all(is_component)
            && self.tag.len() <= 128
            && self.tag.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c))
            && (self.digest.is_empty() || self.digest.split_once(':').is_some_and(is_digest))
    }

    /// With `registry` if it names none, and the tag `latest` if it has neither tag nor digest.
    pub fn completed(mut self, registry: &str) -> Self {
        if self.registry.is_empty() {
            self.registry = registry.into();
        }
        if self.tag.is_empty() && self.digest.is_empty() {
            self.tag = "latest".into();
        }
        self
    }

    /// The reference by its digest, or else its tag.
    pub fn reference(&self) -> String {
        let (mark, identifier) = if self.digest.is_empty() { (':', &self.tag) } else { ('@', &self.digest) };
        format!("{}/{}{mark}{identifier}", self.registry, self.path)
    }
}
