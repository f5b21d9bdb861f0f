//! The sources of a pod's volumes and of PersistentVolumes.

use clearance_manifest::Node;
use clearance_model::{
    data::validation_features::IMAGE_VOLUMES,
    names::{self, Fault},
    pattern::pattern,
};

use super::{claim, projections};
use crate::{common, field::Field, metadata};

/// Each source that both have, with the fields that it requires.
pub(crate) const SHARED_SOURCES: [(&str, &[&str]); 21] = [
    ("hostPath", &[]),
    ("gcePersistentDisk", &["pdName"]),
    ("awsElasticBlockStore", &["volumeID"]),
    ("nfs", &["server", "path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("glusterfs", &["endpoints", "path"]),
    ("flocker", &[]),
    ("rbd", &["monitors", "image"]),
    ("cinder", &["volumeID"]),
    ("cephfs", &["monitors"]),
    ("quobyte", &["registry", "volume"]),
    ("fc", &[]),
    ("flexVolume", &["driver"]),
    ("azureFile", &["secretName", "shareName"]),
    ("vsphereVolume", &["volumePath"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("storageos", &["volumeName"]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("csi", &[]),
];

pub(super) fn of_pod(spec: &Field<'_, '_>) {
    for volume in spec.items("volumes") {
        let entries = volume.node.into_iter().flat_map(Node::entries).filter(|(_, value)| !value.is_null());
        let mut kinds = entries.filter_map(|(key, _)| key.as_str()).filter(|key| *key != "name");
        let Some(kind) = kinds.next() else { continue };
        let second = kinds.next().filter(|second| volume.has_field(kind) && volume.has_field(second));
        second.inspect(|second| volume.at(second).forbidden("may not specify more than 1 volume type"));
        let own = volume.at(kind);
        match kind {
            "secret" | "configMap" | "downwardAPI" | "projected" => projections::validate(&volume),
            "emptyDir" => common::resource_amount(&own.at("sizeLimit"), false),
            "gitRepo" => {
                own.at("repository").required();
                own.at("directory").is(common::descending);
            }
            "image" if volume.cluster_has(IMAGE_VOLUMES) => {
                _ = own.at("pullPolicy").one_of(&["Always", "IfNotPresent", "Never"])
            }

            "csi" => {
                own.at("driver").is(driver_name);
                own.with("nodePublishSecretRef", |secret| _ = secret.at("name").required().is(names::dns_subdomain));
            }
            "ephemeral" if own.at("volumeClaimTemplate").required().is_set() => {
                metadata::of_template(&own.at("volumeClaimTemplate.metadata"));
                for key in ["name", "namespace", "generateName", "finalizers", "ownerReferences"] {
                    own.at("volumeClaimTemplate.metadata").at(key).forbidden_if(true, "cannot be set");
                }
                claim::validate(&own.at("volumeClaimTemplate.spec"));
            }
            _ => source(kind, &own),
        }
    }
}

pub(crate) fn driver_name(name: &str) -> Fault {
    (name.len() > 63).then_some("must be no more than 63 characters").or(names::dns_subdomain(&name.to_lowercase()))
}

pub(crate) fn source(kind: &str, own: &Field<'_, '_>) {
    SHARED_SOURCES.iter().filter(|(name, _)| *name == kind).for_each(|(_, required)| own.all_required(required));
    match kind {
        "gcePersistentDisk" | "awsElasticBlockStore" => _ = own.at("partition").between(1, 255),
        "nfs" => _ = own.at("path").is(|path| (!path.starts_with('/')).then_some("must be an absolute path")),
        "flocker" => own.exactly_one(&["datasetName", "datasetUUID"], "dataset"),
        "cinder" => own.with("secretRef", |secret| _ = secret.at("name").required()),
        "storageos" => ["volumeName", "volumeNamespace"].iter().for_each(|key| _ = own.at(key).is(names::dns_label)),
        "quobyte" => {
            _ = own
                .at("registry")
                .is(|all| all.split(',').any(|one| !one.contains(':')).then_some("must be a host:port pair"))
        }
        "iscsi" => {
            own.at("iqn").is(iscsi_name);
            own.at("initiatorName").is(iscsi_name);
            own.at("lun").between(0, 255);
            own.at("secretRef").required_if(own.has("chapAuthDiscovery") || own.has("chapAuthSession"), "");
        }
        "fc" => {
            own.exactly_one(&["targetWWNs", "wwids"], "list of names");
            if own.has("targetWWNs") {
                own.at("lun").required().between(0, 255);
            }
        }
        "flexVolume" => {
            for (key, value) in own.entries("options") {
                let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
                if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
                    value.invalid_value(key, "kubernetes.io and k8s.io namespaces are reserved");
                }
            }
        }
        "azureDisk" => {
            own.at("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
            let (start, why) = match own.at("kind").one_of(&["Dedicated", "Managed", "Shared"]).text() {
                "Managed" => ("/subscriptions/", "must start with /subscriptions/ for a managed disk"),
                _ => ("https://", "must start with https:// unless `kind` is 'Managed'"),
            };
            own.at("diskURI").is(|address| (!address.starts_with(start)).then_some(why));
        }
        _ => {}
    }
}

fn iscsi_name(name: &str) -> Fault {
    let form =
        pattern(r"^(iqn.*)?iqn\.\d{4}-\d{2}\.[[:alnum:].-]+:[^,;*&$|\s]+$|^eui.[[:alnum:]]{16}$|^naa.[[:alnum:]]{32}$");
    (!form.is_match(name)).then_some("must be valid format starting with iqn, eui, or naa")
}
