//! The requests that an API server's audit log shows as allowed.

mod documents;
mod event;
mod gke;
mod tally;
mod usage;

use std::io::{self, Read};

use clearance_model::{Text, review::selected_nodes, usage::LoggedRequest};
use event::{Event, ObjectRef, Sink};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde_json::Value;
pub use usage::{UsageError, UsageReader};

use crate::lines;

/// The allowed requests of some logs.
#[derive(Debug, Default)]
pub struct ApiAudit {
    /// Each request's first position and its count.
    requests: HashMap<LoggedRequest, (usize, usize)>,
    /// The watches that have been logged at their start, and will be again at their end.
    open: HashSet<String>,
    has_fragment: bool,
}

impl ApiAudit {
    /// Adds the events of one log, up to a line that is none. Returns that line's number.
    pub fn read(&mut self, log: &mut dyn Read) -> io::Result<Option<usize>> {
        for line in lines::numbered(log)? {
            let (number, line) = line?;
            if event::read_line(&line, self).is_err() || std::mem::take(&mut self.has_fragment) {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Each distinct request with its count, in the order of the logs.
    pub fn into_requests(self) -> Vec<(LoggedRequest, usize)> {
        let ordered = self.requests.into_iter().sorted_unstable_by_key(|(_, (position, _))| *position);
        ordered.map(|(logged, (_, count))| (logged, count)).collect()
    }
}

impl Sink for ApiAudit {
    fn take(&mut self, event: &Event<'_>) {
        let is_refused = !event.was_allowed() || event.code() == 403;
        if is_refused || event.stage == "RequestReceived" || self.open.remove(&*event.audit_id) {
            return;
        }
        if event.stage == "ResponseStarted" && !event.audit_id.is_empty() {
            self.open.insert(event.audit_id.to_string());
        }
        let position = self.requests.len();
        self.requests.entry(logged(event)).or_insert((position, 0)).1 += 1;
    }

    fn take_fragment(&mut self) {
        self.has_fragment = true;
    }
}

fn logged(event: &Event<'_>) -> LoggedRequest {
    let (path, query) = event.request_uri.split_once('?').unwrap_or((&event.request_uri, ""));
    let selector = query.split('&').find_map(|parameter| parameter.strip_prefix("fieldSelector=")).unwrap_or_default();
    let none = ObjectRef::default();
    let target = event.object_ref.as_ref().unwrap_or(&none);
    let [verb, group, resource, subresource, namespace, name] =
        [&*event.verb, &target.api_group, &target.resource, &target.subresource, event.namespace(), &target.name]
            .map(Text::from);
    let (user, url) = (
        event.impersonated_user.as_ref().unwrap_or(&event.user).user(),
        event.object_ref.is_none().then(|| path.into()),
    );
    let selected_nodes = selected_nodes(&percent_decode_str(selector).decode_utf8_lossy());
    let body = event.request_object.and_then(|text| serde_json::from_str::<Value>(text.get()).ok());
    LoggedRequest { user, verb, group, resource, subresource, namespace, name, url, selected_nodes, body: None }
        .with_body(body)
}
