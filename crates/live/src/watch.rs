//! Following a kind's changes, through any failure.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use kube::{
    api::{ApiResource, DynamicObject},
    runtime::watcher::{self, Event},
};

use crate::{api::Api, resource::Resource};

/// Short, because a webhook judges by stale facts for as long as it waits.
pub(crate) const RETRY: Duration = Duration::from_secs(2);

/// The objects of `resource` that match `labels`, and then their changes. After a gap it lists them again.
pub(crate) fn watch(api: &Api, resource: &Resource, labels: &str) -> impl Stream<Item = Event<DynamicObject>> + use<> {
    let described = ApiResource {
        group: resource.group().into(),
        version: resource.api_version.rsplit('/').next().unwrap_or_default().into(),
        api_version: resource.api_version.to_string(),
        kind: resource.kind.into(),
        plural: resource.plural.to_string(),
    };
    let config = watcher::Config { label_selector: Some(labels.into()), ..watcher::Config::default() };
    let name = resource.full_name();
    let objects = kube::Api::<DynamicObject>::all_with(api.client.clone(), &described);
    let start = move || watcher::watcher(objects.clone(), config.clone()).boxed();
    let events = stream::unfold((start(), start), |(mut events, start)| async move {
        let event = events.next().await?;
        let events = if event.as_ref().is_err_and(needs_new_list) { start() } else { events };
        Some((event, (events, start)))
    });
    events.filter_map(move |event| {
        let event = event.map_err(|error| tracing::warn!(resource = name, error = reason(&error), "cannot watch"));
        async move {
            if event.is_err() {
                tokio::time::sleep(RETRY).await;
            }
            event.ok()
        }
    })
}

/// Whether the server cannot go on from the last revision, as after etcd was restored from a backup. kube lists again
/// only for a 410 inside the stream, and otherwise asks for that revision for ever.
fn needs_new_list(error: &watcher::Error) -> bool {
    match error {
        watcher::Error::WatchError(status) | watcher::Error::WatchStartFailed(kube::Error::Api(status)) => {
            status.code == 410 || status.code >= 500
        }
        _ => false,
    }
}

/// A refusal's own message names the missing permission.
fn reason(error: &watcher::Error) -> String {
    match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status))
        | watcher::Error::WatchStartFailed(kube::Error::Api(status)) => status.message.clone(),
        error => error.to_string(),
    }
}
