//! Configuration that lies outside the object that names it, or inside one of its strings.

use std::{fs::File, io::Read, path::Path};

use clearance_model::{
    certificate,
    certificate::Certificate,
    json::{items, text},
};
use serde::{Deserialize, de::Error};
use serde_json::{Value, json};

use crate::{Node, Source, Tree, paths::real_path, tree::ShapeError};

/// More than any kubeconfig or certificate file holds.
const CREDENTIAL_BYTES: u64 = 1 << 20;
/// A kubeconfig in these folders is the machine's own, and no repository's. kubeadm's names a file in the other.
const NODE_FOLDERS: [&str; 2] = ["/etc/kubernetes", "/var/lib/kubelet"];

/// A document's value. Of a kubeconfig only the client certificates are kept, and those in files are read.
pub(super) fn value(node: Node<'_>, kind: &str, source: &Source) -> Result<Value, ShapeError> {
    match kind {
        "ConfigMap" => kubeadm_config(node),
        "Config" => certificates(&Value::deserialize(node)?, source).map_err(ShapeError::custom),
        _ => Value::deserialize(node),
    }
}

fn certificates(kubeconfig: &Value, source: &Source) -> std::io::Result<Value> {
    let folder = source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let is_of_this_node = || NODE_FOLDERS.iter().any(|own| real_path(folder).starts_with(own));
    let failure = std::cell::Cell::new(None);
    let read = |name: &str| {
        let path = Some(folder.join(name)).filter(|path| path.is_file())?;
        match source.bounds.resolve(&path) {
            Err(error) if !is_of_this_node() => failure.replace(Some(error)).and(None),
            _ => head(&path),
        }
    };
    let certificates = reduced(kubeconfig, read);
    failure.take().map_or(Ok(certificates), Err)
}

/// Whether a ConfigMap is the one in which kubeadm keeps the cluster's configuration.
pub(super) fn is_kubeadm_config(config_map: Node<'_>) -> bool {
    config_map.at(&["metadata", "name"]).and_then(Node::as_str) == Some("kubeadm-config")
}

fn kubeadm_config(config_map: Node<'_>) -> Result<Value, ShapeError> {
    let mut data = json!({});
    for key in ["ClusterConfiguration", "MasterConfiguration"] {
        let Some(written) = config_map.at(&["data", key]) else { continue };
        let broken = |why: String| ShapeError { node: Some(written.index()), ..ShapeError::custom(why) };
        let tree = Tree::parse(written.as_str().unwrap_or_default()).map_err(|error| broken(error.to_string()))?;
        if let Some(root) = tree.roots().next() {
            data[key] = Value::deserialize(root).map_err(|error| broken(error.to_string()))?;
        }
    }
    Ok(json!({"data": data}))
}

/// Whether a file is a kubeconfig under one of the names that have no manifest's extension.
pub(crate) fn is_kubeconfig(path: &Path) -> bool {
    let last_part = path.extension().or(path.file_name()).and_then(|part| part.to_str());
    let says_so =
        |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).lines().any(|line| line.trim_end() == "kind: Config");
    // That a kubelet's cannot be read is worth an error.
    matches!(last_part, Some("conf" | "kubeconfig")) && head(path).map_or(path.ends_with("kubelet.conf"), says_so)
}

/// The start of a regular file. A pipe or device would block the run.
fn head(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    file.take(CREDENTIAL_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// A kubeconfig reduced to its users' names and client certificates. `read` fetches a file that it names.
fn reduced(kubeconfig: &Value, read: impl Fn(&str) -> Option<Vec<u8>>) -> Value {
    let users = items(&kubeconfig["users"]).iter().map(|entry| {
        let (path, data) =
            (text(&entry["user"]["client-certificate"]), text(&entry["user"]["client-certificate-data"]));
        let pem = if data.is_empty() { read(path) } else { certificate::decode(data) };
        let certificate = pem.as_deref().and_then(Certificate::from_pem);
        json!({"name": text(&entry["name"]), "path": path, "embedded": !data.is_empty(), "certificate": certificate})
    });
    json!({"users": users.collect::<Value>()})
}
