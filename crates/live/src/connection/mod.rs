//! From kubeconfigs to a server and credentials, as `kubectl` gets there.

mod proxy;

use std::{
    fs,
    path::{Path, PathBuf},
};

use http::Uri;
use itertools::Itertools;
use kube::{
    Config,
    config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

/// Which cluster to talk to. The default is the one that `kubectl` would choose.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl Connection {
    /// kube's own loader is not used: it reads the proxy's variables itself, and refuses values that Go takes.
    pub(crate) fn config(&self) -> Result<Config, String> {
        let files = self.kubeconfig.clone().map_or_else(usual_kubeconfigs, |file| vec![file]);
        if files.is_empty() && self.context.is_none() {
            let unusable = |_| "there is no kubeconfig, and this is no pod; name one with --kubeconfig".to_owned();
            return Config::incluster().map_err(unusable);
        }
        let Kubeconfig { contexts, clusters, auth_infos, current_context, .. } = merged(&files)?;
        let known = contexts.iter().map(|context| &context.name).join(", ");
        let wanted = self.context.clone().or(current_context);
        let wanted =
            wanted.ok_or(format!("the kubeconfig has no current context; name one of [{known}] with --context"))?;
        let context = contexts.into_iter().find(|one| one.name == wanted).and_then(|one| one.context);
        let context = context.ok_or(format!("the kubeconfig has no context `{wanted}`; it has [{known}]"))?;
        let cluster = clusters.into_iter().find(|one| one.name == context.cluster).and_then(|one| one.cluster);
        let cluster = cluster.ok_or(format!("the kubeconfig has no cluster `{}`", context.cluster))?;
        let user = auth_infos.into_iter().find(|one| Some(&one.name) == context.user.as_ref());
        let mut config = config_of(cluster, user.and_then(|one| one.auth_info).unwrap_or_default())
            .map_err(|reason| format!("cluster `{}` of the kubeconfig: {reason}", context.cluster))?;
        config.default_namespace = given(&context.namespace).unwrap_or("default").into();
        Ok(config)
    }
}

/// Like `kubectl`, this passes over the files in `KUBECONFIG` that do not exist.
fn usual_kubeconfigs() -> Vec<PathBuf> {
    let named = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let in_home = || std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect();
    let files: Vec<_> = named.map_or_else(in_home, |list| std::env::split_paths(&list).collect());
    files.into_iter().filter(|file| Path::exists(file)).collect()
}

/// To Go, an empty string is no value.
fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

fn merged(files: &[PathBuf]) -> Result<Kubeconfig, String> {
    files.iter().try_fold(Kubeconfig::default(), |merged, file| {
        let read = Kubeconfig::read_from(file).and_then(|mut next| {
            next.current_context.take_if(|name| name.is_empty());
            merged.merge(next)
        });
        read.map_err(|error| match error {
            // The parser's own words quote the file, credentials and all.
            KubeconfigError::Parse(_) => format!("{} is no valid kubeconfig", file.display()),
            KubeconfigError::ReadConfig(cause, _) => format!("{}: {cause}", file.display()),
            error => format!("{}: {error}", file.display()),
        })
    })
}

fn config_of(cluster: Cluster, mut user: AuthInfo) -> Result<Config, String> {
    let (root_cert, is_insecure) = (authorities(&cluster)?, cluster.insecure_skip_tls_verify == Some(true));
    let has_certificate = given(&user.client_certificate).or(given(&user.client_certificate_data)).is_some();
    let server = given(&cluster.server).ok_or("it has no `server`")?;
    let mut config = Config::new(server_url(server, root_cert.is_some() || has_certificate || is_insecure)?);
    config.proxy_url = match given(&cluster.proxy_url) {
        Some(named) => Some(proxy::parse(named).ok_or("`proxy-url` is no URL")?),
        None => proxy::from_environment(&config.cluster_url, |name| std::env::var(name).ok())?,
    };
    if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = Some((&cluster).try_into().map_err(|error: KubeconfigError| error.to_string())?);
    }
    (config.root_cert, config.accept_invalid_certs, config.auth_info) = (root_cert, is_insecure, user);
    config.disable_compression = cluster.disable_compression == Some(true);
    config.tls_server_name = given(&cluster.tls_server_name).map(String::from);
    Ok(config)
}

/// As in client-go, a server without a scheme speaks TLS if anything about TLS is set.
fn server_url(server: &str, uses_tls: bool) -> Result<Uri, &'static str> {
    let scheme = if server.contains("://") {
        ""
    } else if uses_tls {
        "https://"
    } else {
        "http://"
    };
    let url = format!("{scheme}{server}").parse::<Uri>().ok();
    url.filter(|url| {
        matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some_and(|host| !host.is_empty())
    })
    .ok_or("`server` is neither an HTTP URL nor HOST:PORT")
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>, String> {
    let pem = match (given(&cluster.certificate_authority_data), given(&cluster.certificate_authority)) {
        (Some(data), _) => data_encoding::BASE64
            .decode(data.split_whitespace().join("").as_bytes())
            .or(Err("`certificate-authority-data` is not base64"))?,
        (None, Some(file)) => fs::read(file).map_err(|error| format!("{file}: {error}"))?,
        (None, None) => return Ok(None),
    };
    let certificates = CertificateDer::pem_slice_iter(&pem).map_ok(|one| one.to_vec()).try_collect();
    certificates.map(Some).or(Err("its certificate authority is not PEM".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_without_a_scheme_gets_the_one_that_kubectl_takes() {
        assert_eq!(server_url("127.0.0.1:6443", true).unwrap(), "https://127.0.0.1:6443/");
        assert_eq!(server_url("localhost", false).unwrap(), "http://localhost/");
        for odd in ["/api", "ftp://a", "https://", "a b", "https://:1"] {
            assert!(server_url(odd, true).is_err(), "{odd}");
        }
    }
}
