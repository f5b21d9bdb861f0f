//! Answers a host's challenge with the user's Docker or Podman login for that host.

use std::io;

use clearance_download::{Url, http::Request, is_loopback};
use data_encoding::BASE64;
use docker_credential::DockerCredential;
use serde::Deserialize;

use super::{DOCKER_HUB_HOST, Registries, host_of};
use crate::{limits::invalid, oci, reference::DOCKER_HUB};

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

/// A public image needs none, so credentials that cannot be read count as none.
fn credential(host: &str, repository: &str) -> Option<DockerCredential> {
    let (docker_key, host) =
        if host == DOCKER_HUB_HOST { ("https://index.docker.io/v1/", DOCKER_HUB) } else { (host, host) };
    // Podman's logins may name a path, and the longest counts.
    let whole = format!("{host}/{repository}");
    let mut keys = std::iter::successors(Some(whole.as_str()), |key| Some(key.rsplit_once('/')?.0));
    let of_podman = || keys.find_map(|key| docker_credential::get_podman_credential(key).ok());
    docker_credential::get_credential(docker_key).ok().or_else(of_podman)
}

/// The value of `Authorization` that meets the challenge which `url` gave in `WWW-Authenticate`.
pub fn authorization(registries: &Registries, url: &Url, repository: &str, header: &str) -> io::Result<String> {
    let challenges =
        http_auth::parse_challenges(header).map_err(|_| invalid("the registry's challenge is malformed"))?;
    let host = host_of(url);
    let credential = credential(&host, repository).filter(|_| is_protected(url, url));
    let basic = match &credential {
        Some(DockerCredential::UsernamePassword(user, password)) => {
            Some(format!("Basic {}", BASE64.encode(format!("{user}:{password}").as_bytes())))
        }
        _ => None,
    };
    let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("Bearer")) else {
        return basic.ok_or_else(|| invalid(format!("{host} wants a login, and Docker and Podman have none for it")));
    };
    let parameter = |key: &str| {
        bearer.params.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value.to_unescaped())
    };
    let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok()).filter(|realm| is_protected(realm, url));
    let realm = realm.ok_or_else(|| invalid("the registry names no token service with TLS"))?;
    let mut asking = realm.clone();
    let (service, scope) = (parameter("service").unwrap_or_default(), format!("repository:{repository}:pull"));
    // A proxy may know the repository by another name, which its challenge gives.
    let named = parameter("scope").unwrap_or_default();
    let others = named.split(' ').filter(|one| one.ends_with(":pull") && *one != scope).map(|one| ("scope", one));
    asking.query_pairs_mut().extend_pairs([("service", service.as_str()), ("scope", &scope)]).extend_pairs(others);
    let answer = registries.send(&realm, || match (&credential, &basic) {
        (Some(DockerCredential::IdentityToken(token)), _) => {
            let mut form = asking.clone();
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "clearance")];
            form.query_pairs_mut().extend_pairs(grant);
            let request = Request::post(realm.as_str()).header("Content-Type", "application/x-www-form-urlencoded");
            request.body(form.query().unwrap_or_default().into())
        }
        (_, Some(basic)) => Request::get(asking.as_str()).header("Authorization", basic).body(Vec::new()),
        (_, None) => Request::get(asking.as_str()).body(Vec::new()),
    })?;
    if !answer.status().is_success() {
        return Err(invalid(format!("the token service of {host} answers {}", answer.status())));
    }
    let token: Token = oci::parse("the token", answer.into_body()).map_err(|_| invalid("the token is malformed"))?;
    Ok(format!("Bearer {}", token.token.filter(|token| !token.is_empty()).or(token.access_token).unwrap_or_default()))
}

/// Credentials travel without TLS only between programs on this machine.
fn is_protected(to: &Url, asked_by: &Url) -> bool {
    to.scheme() == "https" || [to, asked_by].iter().all(|url| url.host_str().is_some_and(is_loopback))
}
