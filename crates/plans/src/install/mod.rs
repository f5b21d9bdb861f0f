//! Whether a user can install some manifests, and the least grant with which it could.

mod installer;
mod item;
mod run;
mod server;
mod state;

use std::collections::{BTreeMap, BTreeSet};

use clearance_cluster::Cluster;
use clearance_model::{
    Text,
    data::{pod_makers, pod_makers::Maker},
    rbac::{Principal, RBAC_GROUP},
    right::Right,
    route::Origin,
    user::User,
};
use clearance_rules as rules;
use clearance_rules::finding::Finding;
use foldhash::HashSet;
use installer::Presence;
pub use installer::{Install, Installer};
use item::{ExistingObjects, InstallOrder};
use itertools::Itertools;
use run::{InstallRun, Obstacles};
use serde_json::{Value, json};
pub use server::{ServerAnswer, ServerAnswers, ServerQuestion};
use state::InstallState;

use super::{limits::digest, manifests::role_and_binding, rights};

/// What becomes of one object.
#[derive(Clone, Debug)]
pub struct ObjectVerdict {
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
    /// Its line is 0 for the record that Helm keeps.
    pub origin: Origin,
    /// The position of its install.
    pub install: usize,
    /// `None` where the facts cannot decide it.
    pub allowed: Option<bool>,
    pub reasons: Vec<String>,
}

#[derive(Debug)]
pub struct InstallOutcome {
    /// In the order in which they are sent.
    pub objects: Vec<ObjectVerdict>,
    /// The objects that an administrator would apply.
    pub grant: Vec<Value>,

    /// The objects that are not allowed even with the grant.
    pub remaining: Vec<ObjectVerdict>,
    /// The charts and releases that could not be rendered.
    pub unjudged: Vec<Finding>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Default, PartialEq)]
struct InstallGrant {
    namespaces: BTreeSet<Text>,
    /// By user name.
    rights: BTreeMap<Text, BTreeSet<Right>>,
}

impl InstallGrant {
    fn roles(&self) -> Vec<Value> {
        let of_user = |(user, rights): (&Text, &BTreeSet<Right>)| {
            // Named by its content, so that the grant for another install does not replace it.
            let content = digest(&format!("{user} {}", rights.iter().map(Right::request).format(" ")));
            let holder = Principal::user(user);
            let stem = holder.parts().2.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            rights::roles(&format!("install-{stem}-{}", &content[..8]), holder, rights)
        };
        self.rights.iter().flat_map(of_user).collect()
    }

    /// This grant, with the cures for what it left in the way.
    fn widened(&self, install_orders: &[InstallOrder<'_>], obstacles: &[Vec<Obstacles>]) -> Self {
        let mut wider = self.clone();
        wider.namespaces.extend(obstacles.iter().flatten().filter_map(|one| one.namespace.clone()));
        // With a new namespace the installer makes other requests, so the search starts again.
        if wider.namespaces != self.namespaces {
            return Self { namespaces: wider.namespaces, rights: BTreeMap::new() };
        }
        for (install_order, all) in install_orders.iter().zip(obstacles) {
            let (Ok(user), mut cures) = (&install_order.install.user, all.iter().flat_map(|one| &one.cure).peekable())
            else {
                continue;
            };
            if cures.peek().is_some() {
                wider.rights.entry(user.name.clone()).or_default().extend(cures.cloned());
            }
        }
        wider
    }
}

/// Runs `installs` in order. The cluster's objects under review are those that they install.
pub fn judge(cluster: &Cluster, installs: &[Install], server: Option<&ServerAnswers>) -> InstallOutcome {
    let existing = ExistingObjects::new(cluster, server);
    let install_orders: Vec<_> = installs.iter().map(|install| existing.install_order(install)).collect();
    let (mut grant, mut notes) = (InstallGrant::default(), BTreeSet::new());
    let mut obstacles = rehearse(&existing, &install_orders, &grant, &mut notes);
    let objects = verdicts(&install_orders, &obstacles);
    // The last round is the proof: it has the grant as it is printed.
    loop {
        let wider = grant.widened(&install_orders, &obstacles);
        if wider == grant {
            break;
        }
        grant = wider;
        obstacles = rehearse(&existing, &install_orders, &grant, &mut BTreeSet::new());
    }
    let mut remaining = verdicts(&install_orders, &obstacles);
    remaining.retain(|verdict| verdict.allowed != Some(true));
    let mut items = install_orders.iter().filter(|one| !one.install.is_repeated).flat_map(|one| &one.items);
    if items.any(|item| item.presence == Presence::Unseen) {
        notes.insert(
            "an object that the facts do not have is new; an existing one would need `patch` instead of `create`"
                .into(),
        );
    }

    let namespace = |name: &Text| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let grant = grant.namespaces.iter().map(namespace).chain(grant.roles()).collect();
    InstallOutcome { objects, grant, remaining, unjudged: unjudged(cluster), assumptions: notes.into_iter().collect() }
}

fn rehearse(
    existing: &ExistingObjects<'_>,
    install_orders: &[InstallOrder<'_>],
    grant: &InstallGrant,
    notes: &mut BTreeSet<String>,
) -> Vec<Vec<Obstacles>> {
    let (mut installed, granted) = (HashSet::default(), grant.roles());
    let run = |install_order: &InstallOrder<'_>| match &install_order.install.user {
        Ok(user) => {
            let added = [granted.clone(), reported_rules(existing, install_order, user)].concat();
            let state = InstallState::new(existing, (install_order.install, user), &mut installed, added);
            InstallRun::of((existing, install_order), state, &grant.namespaces, notes)
        }
        Err(why) => vec![Obstacles { possible: vec![why.clone()], ..Obstacles::default() }; install_order.items.len()],
    };
    install_orders.iter().map(run).collect()
}

/// What the live cluster says that its user holds where the install grants something, as roles and bindings.
fn reported_rules(existing: &ExistingObjects<'_>, install_order: &InstallOrder<'_>, user: &User) -> Vec<Value> {
    let Some(server) = existing.server.filter(|server| server.asker.as_ref() == Some(&user.name)) else {
        return Vec::new();
    };
    let scopes =
        install_order.items.iter().filter(|item| item.group == RBAC_GROUP).map(|item| &item.namespace).unique();
    let held = scopes.filter_map(|scope| {
        let ServerAnswer::Rules(rules) = server.ask(ServerQuestion::Rules(scope.clone()))? else { return None };
        let namespace = Some(scope.as_str()).filter(|scope| !scope.is_empty());
        Some(role_and_binding(namespace, "as the server reports", rules, &[Principal::user(&user.name)]))
    });
    held.flatten().collect()
}

fn verdicts(install_orders: &[InstallOrder<'_>], obstacles: &[Vec<Obstacles>]) -> Vec<ObjectVerdict> {
    let all = install_orders.iter().zip(obstacles).enumerate().flat_map(|(install, (install_order, obstacles))| {
        install_order.items.iter().zip(obstacles).map(move |(item, found)| ObjectVerdict {
            kind: item.kind.clone(),
            namespace: item.namespace.clone(),
            name: item.name.clone(),
            origin: item.origin,
            install,
            allowed: found.allowed(),
            reasons: if found.certain.is_empty() { &found.possible } else { &found.certain }.clone(),
        })
    });
    all.collect()
}

/// The charts and releases that could not be rendered. What an operator makes of a custom resource is not among them.
pub fn unjudged(cluster: &Cluster) -> Vec<Finding> {
    let is_operated = |api_version, kind| matches!(pod_makers::find(api_version, kind), Some((_, Maker::Operator)));
    let operated: HashSet<_> =
        cluster.others.iter().filter(|one| is_operated(&one.api_version, &one.kind)).map(|one| one.origin).collect();
    let is_of_operator = |origin| operated.contains(&origin) || cluster.pod_makers.contains_key(&origin);
    rules::unjudged(cluster).into_iter().filter(|finding| !is_of_operator(finding.label.place.origin)).collect()
}
