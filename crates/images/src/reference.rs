//! The name of an image, completed as runtimes complete it.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::bytes::Digest;

pub const DOCKER_HUB: &str = "docker.io";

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
        static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let host = r"localhost(?::\d+)?|[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+|\[[0-9a-fA-F:]+\](?::\d+)?";
            let part = "[a-z0-9]+(?:[._-]+[a-z0-9]+)*";
            Regex::new(&format!(r"^(?:({host})/)?({part}(?:/{part})*)(?::(\w[\w.-]*))?(?:@(.+))?$")).ok()
        });
        let parts = SHAPE.as_ref()?.captures(text)?;
        let part = |number| parts.get(number).map(|found| found.as_str());
        let registry = part(1).filter(|host| *host != "index.docker.io").unwrap_or(DOCKER_HUB);
        let library = if registry == DOCKER_HUB && !parts[2].contains('/') { "library/" } else { "" };
        Some(Self {
            registry: registry.into(),
            repository: format!("{library}{}", &parts[2]),
            tag: part(3).unwrap_or("latest").into(),
            digest: part(4).map(|digest| Digest::try_from(digest.to_owned())).transpose().ok()?,
        })
    }

    /// Equal for the names of one image.
    pub fn key(&self) -> String {
        self.digest.as_ref().map_or_else(|| format!("{}:{}", self.full_repository(), self.tag), Digest::to_string)
    }

    pub fn full_repository(&self) -> String {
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
