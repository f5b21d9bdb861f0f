//! What makes workloads that the verdicts leave out.

use clearance_cluster::Cluster;
use clearance_rules::finding::Finding;
use itertools::Itertools;

use crate::Loaded;

pub(super) struct Unjudged {
    pub object: String,
    /// Where its workloads go. Empty if that may be any namespace.
    pub namespace: String,
    pub reason: String,
    pub file: String,
}

/// A waiver or a baseline hides a finding, but judges nothing, so this asks the cluster and not the report.
pub(super) fn all(loaded: &Loaded) -> Vec<Unjudged> {
    let Loaded { cluster, sources, .. } = loaded;
    let findings = clearance_rules::unjudged(cluster).into_iter().chain(clearance_rules::partial_pods(cluster));
    let objects = findings.unique_by(|one| (one.label.place.origin, one.reason.clone())).map(|one| {
        let origin = one.label.place.origin;
        Unjudged {
            object: format!("{}/{}", one.object.kind, one.object.name),
            namespace: destination(cluster, &one),
            file: format!("{}:{}", sources.name(origin.source), origin.line),
            reason: one.reason.as_deref().unwrap_or(&one.message).into(),
        }
    });
    let folders = loaded.unrendered.iter().map(|one| Unjudged {
        object: "a folder".into(),
        namespace: String::new(),
        reason: format!("it was not rendered: check the output of `{}`", one.command()),
        file: one.folder.to_string_lossy().into(),
    });
    objects.chain(folders).collect()
}

/// Flux and Argo CD deploy into other namespaces than that of their own objects.
fn destination(cluster: &Cluster, finding: &Finding) -> String {
    let (object, own) = (cluster.original(finding.label.place.origin).unwrap_or_default(), &finding.object.namespace);
    let spec = &object["spec"];
    let namespace = match finding.object.kind {
        "Application" => spec["destination"]["namespace"].as_str(),
        "ApplicationSet" => None,
        "Kustomization" => spec["targetNamespace"].as_str(),
        "HelmRelease" | "HelmChart" => spec["targetNamespace"].as_str().or(Some(own.as_str())),
        _ => Some(own.as_str()),
    };
    namespace.unwrap_or_default().into()
}
