//! Counts events by user and right.

use std::collections::{BTreeMap, BTreeSet};

use clearance_model::{
    access_request::AccessRequest,
    json::without_nulls,
    rbac::{PolicyRule, RBAC_GROUP, RoleRef},
    right::Right,
    usage::{Activity, Coverage, LoggedWrite, Usage, Use, UsedNames},
    user::{AUTHENTICATED, SERVICE_ACCOUNTS, User},
};
use foldhash::HashMap;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::event::{Event, Identity, ObjectRef, Sink};

pub(super) type Wanted<'w> = &'w (dyn Fn(&User) -> bool + Sync);

#[derive(Default)]
struct Counts {
    user: User,
    uses: HashMap<String, Use>,
    writes: BTreeSet<(LoggedWrite, bool)>,
}

impl Counts {
    fn absorb(&mut self, other: &mut Self) {
        for (key, one) in std::mem::take(&mut other.uses) {
            let sum = self.uses.entry(key).or_insert_with(|| Use { count: 0, ..one.clone() });
            sum.count += one.count;
            sum.names.merge(one.names);
        }
        self.writes.append(&mut other.writes);
    }
}

/// The share of one thread.
pub(super) struct Tally<'w> {
    is_wanted: Wanted<'w>,
    /// By name and groups as they are logged, the position of each wanted user.
    positions: HashMap<String, Option<usize>>,
    users: Vec<Counts>,
    /// Reused, so that an event like an earlier one allocates nothing.
    key: String,
    events: u64,
    unreadable: u64,
    has_reads: bool,
    has_event_requests: bool,
    /// Times in UTC sort as text.
    first: String,
    last: String,
}

impl<'w> Tally<'w> {
    pub fn new(is_wanted: Wanted<'w>) -> Self {
        let (positions, users, [key, first, last]) = (HashMap::default(), Vec::new(), Default::default());
        Self {
            is_wanted,
            positions,
            users,
            key,
            events: 0,
            unreadable: 0,
            has_reads: false,
            has_event_requests: false,
            first,
            last,
        }
    }

    fn set_key(&mut self, parts: &[&str]) {
        self.key.clear();
        parts.iter().for_each(|part| self.key.extend([*part, "\0"]));
    }

    fn position(&mut self, identity: &Identity<'_>) -> Option<usize> {
        self.set_key(&[&identity.username, identity.groups.map_or("", |groups| groups.get())]);
        if let Some(known) = self.positions.get(&self.key) {
            return *known;
        }
        let user = identity.user();
        let position = (self.is_wanted)(&user).then_some(self.users.len());
        self.users.extend(position.map(|_| Counts { user, ..Counts::default() }));
        self.positions.insert(self.key.clone(), position);
        position
    }

    fn count(&mut self, user: usize, request: AccessRequest<'_>, is_denied: bool, count: u64) {
        let AccessRequest { verb, group, resource, subresource, namespace, name, url, .. } = request;
        self.set_key(&[
            verb,
            group,
            resource,
            subresource,
            namespace,
            url.unwrap_or(""),
            if is_denied { "x" } else { "" },
        ]);
        let uses = &mut self.users[user].uses;
        let known = match uses.get_mut(&self.key) {
            Some(known) => known,
            None => {
                let new = Use {
                    right: Right::of(&request.named("")),
                    is_denied,
                    names: UsedNames::Few(Vec::new()),
                    count: 0,
                };
                uses.entry(self.key.clone()).or_insert(new)
            }
        };
        known.count += count;
        known.names.add(name);
    }

    fn count_impersonation(&mut self, actor: usize, identity: &Identity<'_>) {
        let other = identity.user();
        let request = match other.as_service_account() {
            Some((namespace, name)) => {
                AccessRequest::new("impersonate", "", "serviceaccounts").in_namespace(namespace).named(name)
            }
            None => AccessRequest::new("impersonate", "", "users").named(&other.name),
        };
        self.count(actor, request, false, 0);
        for group in &other.groups {
            let request = AccessRequest::new("impersonate", "", "groups").named(group);
            // The API server adds these itself, unless the client has asked for them.
            if [AUTHENTICATED, "system:unauthenticated"].contains(&group.as_str())
                || group.starts_with(SERVICE_ACCOUNTS)
            {
                self.users[actor].writes.insert((LoggedWrite::Checked(Right::of(&request)), false));
            } else {
                self.count(actor, request, false, 0);
            }
        }
        let of = |resource| AccessRequest::new("impersonate", "authentication.k8s.io", resource);
        if !identity.uid.is_empty() {
            self.count(actor, of("uids").named(&identity.uid), false, 0);
        }
        let extra =
            identity.extra.and_then(|extra| serde_json::from_str::<BTreeMap<String, Vec<String>>>(extra.get()).ok());
        for (key, value) in
            extra.iter().flatten().flat_map(|(key, values)| values.iter().map(move |value| (key, value)))
        {
            self.count(actor, AccessRequest { subresource: key, ..of("userextras").named(value) }, false, 0);
        }
    }

    /// The sum of all.
    pub fn sum(tallies: Vec<Self>) -> Usage {
        let times = tallies
            .iter()
            .flat_map(|tally| [&tally.first, &tally.last])
            .filter_map(|time| time.parse::<Timestamp>().ok());
        let period = times.minmax().into_option();
        let coverage = Coverage {
            events: tallies.iter().map(|tally| tally.events).sum(),
            unreadable: tallies.iter().map(|tally| tally.unreadable).sum(),
            has_reads: tallies.iter().any(|tally| tally.has_reads),
            has_event_requests: tallies.iter().any(|tally| tally.has_event_requests),
            from: period.map(|(from, _)| format!("{from:.0}")),
            to: period.map(|(_, to)| format!("{to:.0}")),
            seconds: period.map(|(from, to)| to.as_second().abs_diff(from.as_second())),
        };
        let mut users = tallies.into_iter().flat_map(|tally| tally.users).collect_vec();
        users.sort_by(|a, b| (&a.user.name, &a.user.groups).cmp(&(&b.user.name, &b.user.groups)));
        users.dedup_by(|more, all| {
            let is_same = more.user == all.user;
            if is_same {
                all.absorb(more);
            }
            is_same
        });
        let activities =
            users.into_iter().filter(|counts| !counts.uses.is_empty()).map(|Counts { user, uses, writes }| {
                let uses = uses.into_values().sorted_by(|a, b| (&a.right, a.is_denied).cmp(&(&b.right, b.is_denied)));
                Activity { user, uses: uses.collect(), writes }
            });
        Usage { activities: activities.collect(), coverage }
    }
}

impl Sink for Tally<'_> {
    fn take(&mut self, event: &Event<'_>) {
        self.events += 1;
        let time = event.time();
        if !time.is_empty() && (self.first.is_empty() || time < self.first.as_str()) {
            time.clone_into(&mut self.first);
        }
        if time > self.last.as_str() {
            time.clone_into(&mut self.last);
        }
        self.has_reads |= matches!(&*event.verb, "get" | "list");
        self.has_event_requests |= event.object_ref.as_ref().is_some_and(|target| target.resource == "events");
        if event.stage == "RequestReceived" || event.code() == 401 {
            return;
        }
        if let Some(other) = &event.impersonated_user
            && let Some(actor) = self.position(&event.user)
        {
            self.count_impersonation(actor, other);
        }
        let Some(user) = self.position(event.impersonated_user.as_ref().unwrap_or(&event.user)) else { return };
        let is_denied = !event.was_allowed();
        // A watch is logged at its start and again at its end.
        let (verb, count) = (&*event.verb, u64::from(event.stage != "ResponseStarted"));
        let Some(target) = event.object_ref.as_ref().filter(|target| !target.resource.is_empty()) else {
            let path = event.request_uri.split('?').next().unwrap_or_default();
            return self.count(user, AccessRequest::for_url(verb, path), is_denied, count);
        };
        let ObjectRef { api_group: group, resource, subresource, name, .. } = target;
        let namespace = event.namespace();
        let request = AccessRequest { verb, group, resource, subresource, namespace, name, ..AccessRequest::default() };
        // The log has the name of a new object, which no authorizer sees.
        let create = AccessRequest { verb: "create", name: if subresource.is_empty() { "" } else { name }, ..request };
        self.count(user, if verb == "create" { create } else { request }, is_denied, count);
        if matches!(verb, "patch" | "update") && event.code() == 201 {
            self.count(user, create, false, 0);
        }
        let (body, is_refused) = (event.request_object.map(|body| body.get()), is_denied || event.code() == 403);
        if matches!(verb, "patch" | "update") && event.code() != 201 && subresource.is_empty() {
            let delete = || Right::of(&AccessRequest { verb: "delete", ..request.named("") });
            let written = match body {
                Some(body) => body.contains("ownerReferences").then(|| LoggedWrite::Checked(delete())),
                None => Some(LoggedWrite::MayHaveOwner(delete())),
            };
            self.users[user].writes.extend(written.map(|one| (one, is_refused)));
        }
        if matches!(verb, "create" | "patch" | "update") && subresource.is_empty() {
            self.users[user].writes.extend(written(event, target).into_iter().map(|one| (one, is_refused)));
        }
    }

    fn take_fragment(&mut self) {
        self.unreadable += 1;
    }
}

/// What a write needs beside its own verb.
fn written(event: &Event<'_>, target: &ObjectRef<'_>) -> Vec<LoggedWrite> {
    let (text, is_rbac) = (event.request_object.map_or("", |body| body.get()), target.api_group == RBAC_GROUP);
    if !is_rbac && !text.contains("blockOwnerDeletion") {
        return Vec::new();
    }
    let body = without_nulls(serde_json::from_str::<Value>(text).unwrap_or_default());
    let namespace = if is_rbac && target.resource.starts_with("cluster") { "" } else { event.namespace() };
    let owners = blocking_owners(&body).into_iter().filter_map(|owner| {
        let group = owner["apiVersion"].as_str()?.rsplit_once('/').map_or("", |(group, _)| group);
        Some(LoggedWrite::Owner {
            namespace: namespace.into(),
            group: group.into(),
            kind: owner["kind"].as_str()?.into(),
        })
    });
    let (name, is_role) = (target.name.as_ref().into(), target.resource.ends_with("roles"));
    let granted = is_rbac.then(|| {
        match (Vec::<PolicyRule>::deserialize(&body["rules"]), RoleRef::deserialize(&body["roleRef"])) {
            (Ok(rules), _) if is_role => LoggedWrite::Role { namespace: namespace.into(), name, rules },
            _ if is_role && event.verb != "patch" && body.is_object() => {
                LoggedWrite::Role { namespace: namespace.into(), name, rules: Vec::new() }
            }
            (_, Ok(role)) if !is_role => LoggedWrite::binding(namespace, &role),
            _ => LoggedWrite::Unlogged { namespace: namespace.into(), is_role, name },
        }
    });
    let aggregates = target.resource == "clusterroles" && text.contains("aggregationRule");
    let escalate = ["", &target.name].into_iter().filter(|_| aggregates);
    let escalate = escalate.map(|name| {
        LoggedWrite::Checked(Right::of(&AccessRequest::new("escalate", RBAC_GROUP, "clusterroles").named(name)))
    });
    owners.chain(granted).chain(escalate).collect()
}

/// In a whole object or in a patch of any form.
fn blocking_owners(body: &Value) -> Vec<&Value> {
    match body {
        Value::Object(_) if body["blockOwnerDeletion"] == true => vec![body],
        Value::Object(fields) => fields.values().flat_map(blocking_owners).collect(),
        Value::Array(items) => items.iter().flat_map(blocking_owners).collect(),
        _ => Vec::new(),
    }
}
