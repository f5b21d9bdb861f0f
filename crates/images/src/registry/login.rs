//! Answers a registry's challenge with the user's Docker or Podman credentials.

use std::io;

use data_encoding::BASE64;
use docker_credential::DockerCredential;
use serde::Deserialize;
use ureq::http::Uri;

use crate::{
    limits::invalid,
    oci,
    reference::{DOCKER_HUB, Reference, is_loopback},
};

#[derive(Deserialize)]
struct Token {
    token: Option<String>,
    access_token: Option<String>,
}

/// A public image needs none, so credentials that cannot be read count as none.
fn credential(registry: &str) -> Option<DockerCredential> {
    let docker_key = if registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { registry };
    docker_credential::get_credential(docker_key).or_else(|_| docker_credential::get_podman_credential(registry)).ok()
}

/// The value of `Authorization` that meets the challenge in `WWW-Authenticate`.
pub fn authorization(agent: &ureq::Agent, name: &Reference, header: &str) -> io::Result<String> {
    let challenges =
        http_auth::parse_challenges(header).map_err(|_| invalid("the registry's challenge is malformed"))?;
    let credential = credential(&name.registry);
    let basic = match &credential {
        Some(DockerCredential::UsernamePassword(user, password)) => {
            Some(format!("Basic {}", BASE64.encode(format!("{user}:{password}").as_bytes())))
        }
        _ => None,
    };
    let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("Bearer")) else {
        return basic.ok_or_else(|| {
            invalid(format!("{} wants a login, and Docker and Podman have none for it", name.registry))
        });
    };
    let parameter = |key: &str| {
        bearer.params.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value.to_unescaped())
    };
    let realm = parameter("realm")
        .filter(|realm| is_protected(realm, name))
        .ok_or_else(|| invalid("the registry names no token service with TLS"))?;
    let (service, scope) = (parameter("service").unwrap_or_default(), format!("repository:{}:pull", name.repository));
    let asked = [("service", service.as_str()), ("scope", &scope)];
    let answer = match (&credential, basic) {
        (Some(DockerCredential::IdentityToken(token)), _) => {
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "clearance")];
            agent.post(&realm).send_form(asked.into_iter().chain(grant))
        }
        (_, Some(basic)) => agent.get(&realm).query_pairs(asked).header("Authorization", basic).call(),
        (_, None) => agent.get(&realm).query_pairs(asked).call(),
    };
    let answer = answer.map_err(ureq::Error::into_io)?;
    if !answer.status().is_success() {
        return Err(invalid(format!("the token service of {} answers {}", name.registry, answer.status())));
    }
    let token: Token =
        oci::parse("the token", answer.into_body().into_reader()).map_err(|_| invalid("the token is malformed"))?;
    Ok(format!("Bearer {}", token.token.or(token.access_token).unwrap_or_default()))
}

/// Credentials travel without TLS only between programs on this machine.
fn is_protected(realm: &str, name: &Reference) -> bool {
    let is_local = |address: &str| address.parse::<Uri>().is_ok_and(|address| address.host().is_some_and(is_loopback));
    realm.starts_with("https://") || (is_local(realm) && is_local(&name.registry))
}
