//! The name of an image, completed as runtimes complete it.

use clearance_model::image::ImageReference;

use crate::bytes::Digest;

pub(crate) const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub registry: String,
    pub repository: String,
    pub tag: String,
    /// It wins over the tag.
    pub digest: Option<Digest>,
}

impl Reference {
    /// `None` if `text` names no image, as a placeholder does.
    pub fn parse(text: &str) -> Option<Self> {
        let is_host = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
        let written = Some(ImageReference::parse(text))
            .filter(|written| written.is_valid() && written.registry.chars().all(is_host))?;
        let ImageReference { registry, path, tag, digest } = written.completed(DOCKER_HUB);
        let registry = if registry == "index.docker.io" { DOCKER_HUB.into() } else { registry };
        let library = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
        Some(Self {
            registry,
            repository: format!("{library}{path}"),
            tag: if tag.is_empty() { "latest".into() } else { tag },
            digest: (!digest.is_empty()).then(|| Digest::try_from(digest)).transpose().ok()?,
        })
    }

    /// Equal for the names of one image.
    pub fn key(&self) -> String {
        self.digest.as_ref().map_or_else(|| format!("{}:{}", self.full_repository(), self.tag), Digest::to_string)
    }

    pub(crate) fn full_repository(&self) -> String {
        format!("{}/{}", self.registry, self.repository)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_completed() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        let cases = [
            ("nginx", Some("docker.io/library/nginx:latest")),
            ("index.docker.io/team/web:1.2", Some("docker.io/team/web:1.2")),
            ("web:5000", Some("docker.io/library/web:5000")),
            ("mirror:5000/web", Some("mirror:5000/web:latest")),
            ("[::1]:5000/a/b:c", Some("[::1]:5000/a/b:c")),
            (&format!("registry.example/web:1@{digest}"), Some(&digest)),
            ("registry.example/../web", None),
            ("web@sha256:../../x", None),
            ("${IMAGE}", None),
        ];
        for (text, key) in cases {
            assert_eq!(Reference::parse(text).map(|name| name.key()).as_deref(), key, "{text}");
        }
    }
}
