//! `verifyImages` and `validate.manifests`. No signature is verified here, so only its absence is decided.

use clearance_cel::{
    notation::wildcard,
    value::{Fault, json},
};
use clearance_model::{image::ImageReference, route::Place};

use super::status::Status;
use crate::{
    field::{Compiled, PolicyField},
    kyverno::scope::containers,
    request::Review,
    verdict::PolicyObjection,
};

pub(super) enum Signatures {
    /// For each entry, the wildcards of the images to verify and of those to skip.
    Images(Vec<(Vec<String>, Vec<String>)>, Place),
    /// The annotation that holds the signed manifest.
    Manifest(String, Place),
}

impl Signatures {
    pub fn compile(rule: &PolicyField<'_>) -> Compiled<Option<Self>> {
        if let Some(manifests) = rule.get("validate").find("manifests") {
            let domain = manifests.value["annotationDomain"].as_str().unwrap_or("cosign.sigstore.dev");
            return Ok(Some(Self::Manifest(format!("{domain}/message"), manifests.place)));
        }
        let Some(entries) = rule.find("verifyImages") else { return Ok(None) };
        let patterns = entries.each(|entry| {
            let mut verified: Vec<String> = entry.get("imageReferences").read()?;
            verified.extend(entry.get("image").read::<Option<String>>()?);
            // A variable might name any image.
            if verified.iter().any(|pattern| pattern.contains("{{")) {
                verified = vec!["*".into()];
            }
            Ok((verified, entry.get("skipImageReferences").read()?))
        })?;
        Ok(Some(Self::Images(patterns, entries.place)))
    }

    pub fn run(&self, review: &Review<'_>) -> Status {
        let request = &review.request;
        match self {
            Self::Manifest(annotation, place)
                if json::at(request.object, &["metadata", "annotations", annotation]).is_null() =>
            {
                let message = format!("manifest verification failed: the annotation `{annotation}` is absent");
                Status::objects(PolicyObjection::failure(message, place, None))
            }
            Self::Manifest(_, place) => {
                Status::fault(Fault::needs("the verification of the manifest's signature"), place)
            }
            Self::Images(patterns, place) => {
                let all = containers(request.object, request.kind).flat_map(|(_, containers)| containers);
                let mut images = all
                    .map(|container| {
                        ImageReference::parse(json::text(container, &["image"])).completed("docker.io").reference()
                    })
                    .peekable();
                let is_verified = |image: &String| {
                    patterns.iter().any(|(verified, skipped)| {
                        wildcard::matches_any(verified, image) && !wildcard::matches_any(skipped, image)
                    })
                };
                match (images.peek().is_some(), images.find(is_verified)) {
                    (true, None) => Status::Skip,
                    (_, Some(image)) => {
                        Status::fault(Fault::needs(format_args!("a registry, for the signature of `{image}`")), place)
                    }
                    (false, None) => Status::fault(Fault::needs("a registry, for the signatures of its images"), place),
                }
            }
        }
    }
}
