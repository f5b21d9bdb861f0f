//! Asks the API server what it would make of each pod, without creating any.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use clearance_admission::stages::dry_run;
use clearance_cluster::{Cluster, DryRunAnswer, DryRuns};
use clearance_model::{json::name, route::Origin};
use clearance_rules::survey::{Judged, Survey};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use itertools::Itertools;
use serde_json::Value;

use crate::{
    api::{Api, CONCURRENCY, Error},
    redact::redact,
    refusal::refusal,
    resource::Resource,
};

/// As whom the pods were sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// The controller or user that would create each.
    Creator,
    /// The connection's own user, who may not impersonate all of those.
    Oneself,
}

/// Sends one pod of each wanted workload, and adds the answers to the settings of `cluster`.
pub async fn ask_server(api: &Api, cluster: &mut Cluster, is_wanted: impl Fn(Origin) -> bool) -> Result<Sender, Error> {
    // Workloads that share a trace share an answer, so the stage must be in the chain already.
    cluster.settings.dry_runs = Some(Arc::default());
    let (survey, is_oneself) = (Survey::new(cluster, None), AtomicBool::new(false));
    let wanted = || survey.each_reported().filter(|(one, _)| dry_run::is_worth_asking(one) && is_wanted(one.origin));
    let ask =
        async |position: usize| Ok::<_, Error>((position, answer(api, &survey.judged[position], &is_oneself).await?));
    let asked = stream::iter(wanted().map(|(_, position)| position).unique().map(ask));
    let answers: HashMap<_, _> = asked.buffer_unordered(CONCURRENCY).try_collect().await?;
    let pods = wanted().map(|(one, position)| (one.origin, answers[&position].clone())).collect();
    let objects = crate::manifests::dry_runs(api, cluster, is_wanted).await?;
    cluster.settings.dry_runs = Some(DryRuns { pods, objects }.into());
    Ok(if is_oneself.into_inner() { Sender::Oneself } else { Sender::Creator })
}

async fn answer(api: &Api, judged: &Judged<'_>, is_oneself: &AtomicBool) -> Result<Arc<DryRunAnswer>, Error> {
    let is_stored = !judged.workload.meta.uid.is_empty();
    let answer = match send(api, judged, is_oneself).await {
        Ok(Value::Object(mut pod)) => {
            if is_listed(judged) {
                redact("Pod", &mut pod);
            }
            DryRunAnswer::Admitted(pod.into())
        }
        Ok(_) => DryRunAnswer::Withheld("its answer is no pod".into()),
        Err(error) => refusal(error, is_stored)?,
    };
    Ok(answer.into())
}

/// Whether we hold only what a listing keeps of the workload. A webhook may go by the rest, such as an annotation.
fn is_listed(judged: &Judged<'_>) -> bool {
    !judged.workload.meta.uid.is_empty() && judged.view.snapshot().is_some()
}

async fn send(api: &Api, judged: &Judged<'_>, is_oneself: &AtomicBool) -> Result<Value, Error> {
    let (cluster, workload) = (judged.view.cluster, judged.workload);
    let object = if is_listed(judged) {
        let resource = Resource::fixed(workload.shape.api_version, workload.kind, workload.shape.plural);
        api.get(&resource.path(workload.namespace(), workload.name())).await?
    } else {
        cluster.original(workload.origin).unwrap_or_default()
    };
    let pod = dry_run::question(cluster, workload, object);
    if let Some(creator) = &judged.trace.creator {
        match create(&api.impersonating(creator), workload.namespace(), &pod).await {
            Err(Error::Refused(status)) if status.message.contains("cannot impersonate") => {
                is_oneself.store(true, Ordering::Relaxed);
            }
            answer => return answer,
        }
    }
    create(api, workload.namespace(), &pod).await
}

/// A name that is taken gets a suffix.
async fn create(api: &Api, namespace: &str, pod: &Value) -> Result<Value, Error> {
    let path = format!("{}?dryRun=All", Resource::fixed("v1", "Pod", "pods").collection(namespace));
    match api.json(Method::POST, &path, pod).await {
        Err(error) if error.is(StatusCode::CONFLICT) => {
            let mut renamed = pod.clone();
            renamed["metadata"]["generateName"] = format!("{}-", name(pod)).into();
            renamed["metadata"]["name"] = Value::Null;
            api.json(Method::POST, &path, &renamed).await
        }
        answer => answer,
    }
}
