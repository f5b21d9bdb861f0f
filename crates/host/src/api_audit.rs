//! The requests that an API server's audit log shows as allowed.

use std::io::{self, Read};

use clearance_engine::{
    Text,
    model::{StringMap, review::selected_nodes, user::User},
    plans::migrate::nodes::Logged,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::lines;

/// An `audit.k8s.io` Event, or an EventList as a webhook gets it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    items: Option<Vec<Event>>,
    #[serde(rename = "auditID")]
    audit_id: String,
    stage: Text,
    verb: Text,
    #[serde(rename = "requestURI")]
    request_uri: String,
    user: Identity,
    impersonated_user: Option<Identity>,
    object_ref: Option<ObjectRef>,
    response_status: Option<ResponseStatus>,
    request_object: Option<Box<RawValue>>,
    annotations: StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Identity {
    username: Text,
    groups: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectRef {
    api_group: Text,
    resource: Text,
    subresource: Text,
    namespace: Text,
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseStatus {
    code: u16,
}

/// The allowed requests of some logs.
#[derive(Debug, Default)]
pub struct ApiAudit {
    /// Each request's first position and its count.
    requests: HashMap<Logged, (usize, usize)>,
    /// The watches that have been logged at their start, and will be again at their end.
    open: HashSet<String>,
}

impl ApiAudit {
    /// Adds the events of one log, up to a line that is none. Returns that line's number.
    pub fn read(&mut self, log: impl Read) -> io::Result<Option<usize>> {
        for line in lines::numbered(log)? {
            let (number, line) = line?;
            if line.is_empty() {
                continue;
            }
            // `oc adm node-logs` puts the node's name first.
            let json = &line[line.find('{').unwrap_or(0)..];
            // The parser's own words could quote a Secret.
            let event =
                serde_json::from_str::<Event>(json).ok().filter(|one| one.items.is_some() || !one.verb.is_empty());
            let Some(event) = event else { return Ok(Some(number)) };
            self.add(event);
        }
        Ok(None)
    }

    /// Each distinct request with its count, in the order of the logs.
    pub fn into_requests(self) -> Vec<(Logged, usize)> {
        let ordered = self.requests.into_iter().sorted_unstable_by_key(|(_, (position, _))| *position);
        ordered.map(|(logged, (_, count))| (logged, count)).collect()
    }

    fn add(&mut self, event: Event) {
        if let Some(items) = event.items {
            return items.into_iter().for_each(|item| self.add(item));
        }
        let is_refused = event.annotations.get("authorization.k8s.io/decision") == Some("forbid")
            || event.response_status.as_ref().is_some_and(|status| matches!(status.code, 401 | 403));
        if is_refused || event.stage == "RequestReceived" || self.open.remove(&event.audit_id) {
            return;
        }
        if event.stage == "ResponseStarted" && !event.audit_id.is_empty() {
            self.open.insert(event.audit_id.clone());
        }
        let position = self.requests.len();
        self.requests.entry(event.into()).or_insert((position, 0)).1 += 1;
    }
}

impl From<Event> for Logged {
    fn from(event: Event) -> Self {
        let Identity { username, groups } = event.impersonated_user.unwrap_or(event.user);
        let (path, query) = event.request_uri.split_once('?').unwrap_or((&event.request_uri, ""));
        let selector =
            query.split('&').find_map(|parameter| parameter.strip_prefix("fieldSelector=")).unwrap_or_default();
        let url = event.object_ref.is_none().then(|| path.into());
        let ObjectRef { api_group: group, resource, subresource, namespace, name } =
            event.object_ref.unwrap_or_default();
        let selected_nodes = selected_nodes(&percent_decode_str(selector).decode_utf8_lossy());
        let (user, verb) = (User { name: username, groups }, event.verb);
        let body = event.request_object.and_then(|text| serde_json::from_str::<Value>(text.get()).ok());
        Self { user, verb, group, resource, subresource, namespace, name, url, selected_nodes, body: None }
            .with_body(body)
    }
}
