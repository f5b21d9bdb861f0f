//! An `audit.k8s.io` Event, alone or in the wrappers of webhooks, EKS and AKS, or in GKE's form.

use std::borrow::Cow;

use clearance_model::{Text, user::User};
use serde::Deserialize;
use serde_json::{Deserializer, value::RawValue};

use super::gke;

/// The keys under which a wrapper lists events, or other wrappers.
pub(super) const LISTS: [&str; 4] = ["items", "events", "logEvents", "records"];
/// No delivery wraps an event more often.
const DEPTH: usize = 5;

/// The second spelling of a field is that of Azure's table `AKSAudit`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Event<'e> {
    #[serde(borrow, rename = "auditID", alias = "AuditId")]
    pub(crate) audit_id: Cow<'e, str>,
    #[serde(borrow, alias = "Stage")]
    pub stage: Cow<'e, str>,
    #[serde(borrow, alias = "Verb")]
    pub verb: Cow<'e, str>,
    #[serde(borrow, rename = "requestURI", alias = "RequestUri")]
    pub(crate) request_uri: Cow<'e, str>,
    #[serde(borrow, alias = "User")]
    pub user: Identity<'e>,
    #[serde(borrow, alias = "ImpersonatedUser")]
    pub(crate) impersonated_user: Option<Identity<'e>>,
    #[serde(borrow, alias = "ObjectRef")]
    pub(crate) object_ref: Option<ObjectRef<'e>>,
    #[serde(alias = "ResponseStatus")]
    response_status: Option<ResponseStatus>,
    #[serde(borrow, alias = "RequestObject")]
    pub(crate) request_object: Option<&'e RawValue>,
    #[serde(borrow, alias = "Annotations")]
    annotations: Option<Annotations<'e>>,
    #[serde(borrow, alias = "StageReceivedTime")]
    stage_timestamp: Cow<'e, str>,
    #[serde(borrow, alias = "RequestReceivedTime")]
    request_received_timestamp: Cow<'e, str>,

    #[serde(borrow, alias = "events", alias = "logEvents", alias = "records")]
    items: Option<Vec<&'e RawValue>>,
    #[serde(borrow, alias = "@message")]
    message: Option<&'e RawValue>,
    #[serde(borrow, alias = "log_s")]
    log: Option<&'e RawValue>,
    #[serde(borrow)]
    properties: Option<&'e RawValue>,
    /// These three are of an entry of Google's Cloud Logging.
    #[serde(borrow)]
    proto_payload: Option<&'e RawValue>,
    #[serde(borrow)]
    labels: Option<&'e RawValue>,
    #[serde(borrow)]
    timestamp: Option<&'e RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Identity<'e> {
    #[serde(borrow)]
    pub username: Cow<'e, str>,
    /// Parsed only for a user that is new.
    #[serde(borrow)]
    pub groups: Option<&'e RawValue>,
    #[serde(borrow)]
    pub uid: Cow<'e, str>,
    #[serde(borrow)]
    pub extra: Option<&'e RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ObjectRef<'e> {
    #[serde(borrow)]
    pub(crate) api_group: Cow<'e, str>,
    #[serde(borrow)]
    pub resource: Cow<'e, str>,
    #[serde(borrow)]
    pub subresource: Cow<'e, str>,
    #[serde(borrow)]
    pub namespace: Cow<'e, str>,
    #[serde(borrow)]
    pub name: Cow<'e, str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseStatus {
    code: u16,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotations<'e> {
    #[serde(borrow, rename = "authorization.k8s.io/decision")]
    decision: Cow<'e, str>,
}

impl Identity<'_> {
    pub fn user(&self) -> User {
        let groups = self.groups.and_then(|list| serde_json::from_str::<Vec<Text>>(list.get()).ok());
        User { name: self.username.as_ref().into(), groups: groups.unwrap_or_default() }
    }
}

impl Event<'_> {
    /// 0 before the response.
    pub fn code(&self) -> u16 {
        self.response_status.as_ref().map_or(0, |status| status.code)
    }

    /// What the authorizers said, if that was logged.
    pub(crate) fn is_authorized(&self) -> Option<bool> {
        self.annotations.as_ref().map(|all| &all.decision).filter(|word| !word.is_empty()).map(|word| word == "allow")
    }

    /// A request that is throttled or times out may never reach the authorizers. Admission refuses with 403 too, but
    /// only what they have allowed.
    pub(crate) fn was_allowed(&self) -> bool {
        self.is_authorized().unwrap_or(!matches!(self.code(), 401 | 403 | 429 | 500..))
    }

    /// The one that the authorizers saw. The log gives a cluster-wide object any that its manifest happens to name.
    pub fn namespace(&self) -> &str {
        let logged = self.object_ref.as_ref().map_or("", |target| &target.namespace);
        let path = self.request_uri.split('?').next().unwrap_or_default();
        if path.starts_with("/api") && !path.contains("/namespaces/") { "" } else { logged }
    }

    pub fn time(&self) -> &str {
        if self.stage_timestamp.is_empty() { &self.request_received_timestamp } else { &self.stage_timestamp }
    }
}

/// Takes the events of a log.
pub(super) trait Sink {
    fn take(&mut self, event: &Event<'_>);
    /// A sound wrapper holds a part of an event, as CloudWatch leaves of a long one.
    fn take_fragment(&mut self);
}

/// Reads the events and wrappers on one line. The parser's own words could quote a Secret, so a failure has none.
pub(super) fn read_line(mut line: &str, sink: &mut impl Sink) -> Result<(), ()> {
    let mut count = 0;
    // A node's name or a time may come first.
    while let Some(start) = line.find('{') {
        let mut values = Deserializer::from_str(&line[start..]).into_iter::<Event<'_>>();
        unwrap(&values.next().ok_or(())?.map_err(drop)?, DEPTH, sink)?;
        (line, count) = (&line[start + values.byte_offset()..], count + 1);
    }
    if count > 0 || line.trim_matches(|c: char| c.is_whitespace() || c == '\0').is_empty() { Ok(()) } else { Err(()) }
}

fn unwrap(event: &Event<'_>, depth: usize, sink: &mut impl Sink) -> Result<(), ()> {
    let inner = [event.message, event.log, event.properties];
    if !event.verb.is_empty() {
        sink.take(event);
    } else if let Some(payload) = event.proto_payload {
        if let Some(plain) = gke::as_event(payload, event.labels, event.timestamp).map_err(drop)? {
            sink.take(&serde_json::from_str(&plain).map_err(drop)?);
        }
    } else if depth == 0 || (event.items.is_none() && inner.iter().all(Option::is_none)) {
        return Err(());
    } else {
        let all = event.items.iter().flatten().chain(inner.iter().flatten());
        all.for_each(|one| read_wrapped(one.get(), depth - 1, sink));
    }
    Ok(())
}

/// A delivery also holds the lines of other logs, which are passed over.
fn read_wrapped(json: &str, depth: usize, sink: &mut impl Sink) {
    let unquoted = json.starts_with('"').then(|| serde_json::from_str::<String>(json).ok()).flatten();
    let json = unquoted.as_deref().unwrap_or(json);
    let read = serde_json::from_str::<Event<'_>>(json).map_err(drop).and_then(|event| unwrap(&event, depth, sink));
    if read.is_err() && json.starts_with('{') && json.contains("\"auditID\"") {
        sink.take_fragment();
    }
}

/// Reads one entry of a wrapper's list.
pub(super) fn read_entry(json: &str, sink: &mut impl Sink) {
    read_wrapped(json, DEPTH, sink);
}
