//! What the API server tells any user about itself, whatever that user may list.

use clearance_model::{
    Text,
    json::{items, text, without_nulls},
    rbac::PolicyRule,
    right::Right,
    user::User,
};
use clearance_plans::install::{ServerAnswer, ServerQuestion};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{Api, CONCURRENCY, Error, found},
    discovery::entry_for,
    resource::{Resource, root},
};

/// A review of rules needs a namespace. None can have this name, so only what holds everywhere is in the answer.
const NO_NAMESPACE: &str = "no namespace";

/// The user that the connection's credentials stand for.
pub async fn current_user(api: &Api) -> Result<User, Error> {
    for version in ["v1", "v1beta1"] {
        let path = format!("/apis/authentication.k8s.io/{version}/selfsubjectreviews");
        if let Some(review) = found(api.json(Method::POST, &path, &json!({})).await)? {
            let identity = &review["status"]["userInfo"];
            let groups = items(&identity["groups"]).iter().map(|group| Text::from(text(group))).collect();
            return Ok(User { name: text(&identity["username"]).into(), groups });
        }
    }
    let cause = "a cluster older than 1.27 does not say: name the user with --as".into();
    Err(Error::Failed { request: "who the current user is".into(), cause })
}

/// The answer to each of `questions`.
pub async fn inquire(api: &Api, questions: Vec<ServerQuestion>) -> Result<Vec<(ServerQuestion, ServerAnswer)>, Error> {
    let asked =
        questions.into_iter().map(async |question| answer(api, &question).await.map(|answer| (question, answer)));
    stream::iter(asked).buffer_unordered(CONCURRENCY).try_collect().await
}

async fn answer(api: &Api, question: &ServerQuestion) -> Result<ServerAnswer, Error> {
    let read = async |path: String| match found(api.get(&path).await) {
        Err(error) if error.is(StatusCode::FORBIDDEN) => Ok(ServerAnswer::Forbidden),
        result => Ok(result?.map_or(ServerAnswer::NotFound, ServerAnswer::Found)),
    };
    match question {
        ServerQuestion::Kind { api_version, kind } => Ok(match read(root(api_version)).await? {
            ServerAnswer::Found(list) => {
                entry_for(&list, kind).cloned().map_or(ServerAnswer::NotFound, ServerAnswer::Found)
            }
            other => other,
        }),
        ServerQuestion::Object { api_version, plural, namespace, name } => {
            let resource =
                Resource { api_version: api_version.clone(), plural: plural.clone(), ..Resource::fixed("", "", "") };
            read(resource.path(namespace, name)).await
        }
        ServerQuestion::May(right) => {
            let status = review(api, "selfsubjectaccessreviews", attributes(right)).await?;
            Ok(ServerAnswer::May(status["allowed"] == true, text(&status["reason"]).into()))
        }
        ServerQuestion::Rules(namespace) => {
            let namespace = if namespace.is_empty() { NO_NAMESPACE } else { namespace };
            let status = review(api, "selfsubjectrulesreviews", json!({"namespace": namespace})).await?;
            let rules = items(&status["resourceRules"]).iter().chain(items(&status["nonResourceRules"]));
            let rules = rules.map(PolicyRule::deserialize).collect::<Result<_, _>>();
            rules.map(ServerAnswer::Rules).map_err(|error| Error::failed("the review of the user's rules", &error))
        }
    }
}

async fn review(api: &Api, plural: &str, spec: Value) -> Result<Value, Error> {
    let path = format!("/apis/authorization.k8s.io/v1/{plural}");
    Ok(without_nulls(api.json(Method::POST, &path, &json!({"spec": spec})).await?["status"].take()))
}

fn attributes(right: &Right) -> Value {
    let request = right.request();
    match request.url {
        Some(path) => json!({"nonResourceAttributes": {"verb": request.verb, "path": path}}),
        None => json!({"resourceAttributes": {
            "verb": request.verb, "group": request.group, "resource": request.resource,
            "subresource": request.subresource, "namespace": request.namespace, "name": request.name,
        }}),
    }
}
