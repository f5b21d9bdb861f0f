//! Sends the objects of one install in order, and gathers all that stands in the way of each.

use std::collections::BTreeSet;

use clearance_access::escalation;
use clearance_model::{
    Object, Text,
    access_request::AccessRequest,
    json::text,
    rbac::{Binding, PolicyRule, RBAC_GROUP, Role},
    right::{Right, summary},
};
use foldhash::{HashMap, HashSet};

use super::{
    installer::{InstallPhase, Installer, Presence},
    item::{ExistingObjects, InstallItem, InstallOrder, KindKnowledge},
    state::{InstallState, home},
};

/// How many resources a reason names.
const NAMED: usize = 4;

/// What stands in the way of one object.
#[derive(Clone, Debug, Default)]
pub(super) struct Obstacles {
    pub certain: Vec<String>,
    pub(crate) possible: Vec<String>,
    /// The rights that would clear them.
    pub cure: Vec<Right>,
    /// The namespace that someone else must create first, for the object or for a Role with those rights.
    pub namespace: Option<Text>,
}

impl Obstacles {
    pub fn allowed(&self) -> Option<bool> {
        if self.certain.is_empty() { self.possible.is_empty().then_some(true) } else { Some(false) }
    }

    fn undecided(&mut self, authorizer: &str) {
        let missing = format!("`{authorizer}` decides, and its policy is not among the facts");
        self.possible.extend((!self.possible.contains(&missing)).then_some(missing));
    }
}

pub(super) struct InstallRun<'r, 's, 'c> {
    existing: &'r ExistingObjects<'c>,
    install_order: &'r InstallOrder<'r>,
    state: InstallState<'s, 'c>,
    /// The namespaces that the grant brings.
    granted: &'r BTreeSet<Text>,
    notes: &'r mut BTreeSet<String>,
    /// Each object of the install by kind, namespace and name, with its verdict once it has been sent.
    fates: HashMap<(&'r str, &'r str, &'r str), Option<Option<bool>>>,
}

impl<'r, 's, 'c> InstallRun<'r, 's, 'c> {
    /// The obstacles of each item.
    pub fn of(
        (existing, install_order): (&'r ExistingObjects<'c>, &'r InstallOrder<'r>),
        state: InstallState<'s, 'c>,
        granted: &'r BTreeSet<Text>,
        notes: &'r mut BTreeSet<String>,
    ) -> Vec<Obstacles> {
        let key = |item: &'r InstallItem| (&*item.kind, &*item.namespace, &*item.name);
        let fates = install_order.items.iter().map(|item| (key(item), None)).collect();
        let (mut run, mut created) =
            (Self { existing, install_order, state, granted, notes, fates }, HashSet::default());
        let send = |item: &'r InstallItem| {
            let is_made = created.contains(&key(item)) || (item.kind == "Namespace" && granted.contains(&item.name));
            let obstacles = run.send(item, if is_made { Presence::Present } else { item.presence });
            run.fates.insert(key(item), Some(obstacles.allowed()));
            created.extend((obstacles.allowed() == Some(true) && !item.is_nameless()).then(|| key(item)));
            obstacles
        };
        install_order.items.iter().map(send).collect()
    }

    fn send(&mut self, item: &InstallItem, presence: Presence) -> Obstacles {
        let mut found = Obstacles::default();
        self.verbs(item, presence, &mut found);
        self.kind(item, &mut found);
        if let Some(right) = item.parameters.as_ref().filter(|_| presence != Presence::Unchanged) {
            match self.state.may(&right.request()) {
                Ok(true) => {}
                Ok(false) => {
                    found.certain.push(format!("lacks {}, for the policy's parameters", summary([right], NAMED)));
                    found.cure.push(right.clone());
                }
                Err(authorizer) => found.undecided(&authorizer),
            }
        }
        let (namespace, name) = (&*item.namespace, &*item.name);
        let is_rbac = item.group == RBAC_GROUP;
        let roles = self.state.roles(namespace).definitions_of(namespace, name).iter();
        let bindings = self.state.bindings(namespace).definitions_of(namespace, name).iter();
        let role = roles.rev().find(|role| is_rbac && role.origin == item.origin);
        let binding = bindings.rev().find(|binding| is_rbac && binding.origin == item.origin);
        let mut gives_more = false;
        if presence != Presence::Unchanged {
            role.into_iter().for_each(|role| self.role(role, presence, &mut found));
            gives_more = binding.is_some_and(|binding| self.binding(binding, &mut found));
        }
        self.namespace(item, &mut found);
        match (found.allowed(), role, binding) {
            (Some(false), ..) => {}
            (_, Some(role), _) => self.state.put_role(role),
            (_, _, Some(binding)) => self.state.put_binding(binding, gives_more),
            _ => self.state.put(item.origin),
        }
        found
    }

    fn verbs(&mut self, item: &InstallItem, presence: Presence, found: &mut Obstacles) {
        let InstallOrder { install, is_upgrade, .. } = self.install_order;
        if item.is_nameless()
            && matches!(install.installer, Installer::Kubectl | Installer::ServerSide | Installer::Flux)
        {
            return found.certain.push(format!("{} cannot install an object without a name", install.installer));
        }
        let verbs = match item.is_nameless() {
            true => vec![("create", false)],
            false => install.verbs(&item.kind, &item.part, presence, *is_upgrade),
        };
        let mut requests: Vec<_> = verbs.into_iter().map(|(verb, is_named)| item.request(verb, is_named)).collect();
        if item.plural == "routes" && !presence.exists() && !text(&item.whole["spec"]["host"]).is_empty() {
            let route = Some(item.request("create", false)).filter(|_| item.group == "route.openshift.io");
            requests.extend(route.map(|create| AccessRequest { subresource: "custom-host", ..create }));
        }
        let mut lacking = Vec::new();
        for request in requests {
            match self.state.may(&request) {
                Ok(true) => {}
                Ok(false) => lacking.push(Right::of(&request)),
                Err(authorizer) => found.undecided(&authorizer),
            }
        }
        if lacking.is_empty() {
            return;
        }
        let purpose = match item.part {
            InstallPhase::Record => ", where Helm records the release",
            InstallPhase::Before(_) | InstallPhase::After(_) => ", for a hook",
            _ if presence.exists() => ", and it exists already",
            _ => "",
        };
        found.certain.push(format!("lacks {}{purpose}", summary(&lacking, NAMED)));
        // The grant must do whether or not the object is there.
        let patch = item.request("patch", true);
        if presence == Presence::Hidden && item.part == InstallPhase::Manifest && self.state.may(&patch) == Ok(false) {
            lacking.push(Right::of(&patch));
        }
        // Only a server-side apply names what it creates, and a Namespace may not be there to hold a Role.
        let lasting = |right: Right| if right.verb == "create" { right.named("") } else { right };
        found.cure.extend(lacking.into_iter().map(|right| lasting(right.in_namespace(&item.namespace))));
    }

    fn kind(&mut self, item: &InstallItem, found: &mut Obstacles) {
        let (kind, installer) = (&item.kind, self.install_order.install.installer);
        match item.definition {
            KindKnowledge::Known => {}
            KindKnowledge::Unserved => found.certain.push(format!("the cluster does not serve the kind {kind}")),
            KindKnowledge::Guessed => {
                let scope = if item.namespace.is_empty() { "cluster-wide" } else { "namespaced" };
                self.notes.insert(format!(
                    "no CustomResourceDefinition of {kind} is among the facts, so it is taken to be {scope} `{}.{}`",
                    item.plural, item.group
                ));
                let is_placed = !text(&item.whole["metadata"]["namespace"]).is_empty() || item.namespace.is_empty();
                if !is_placed
                    && found.certain.is_empty()
                    && self.state.may(&item.request("create", false).in_namespace("")) != Ok(true)
                {
                    found.possible.push(format!(
                        "the answer depends on whether {kind} is namespaced: add its CustomResourceDefinition with --with"
                    ));
                }
            }
            KindKnowledge::Installed(origin, presence) => {
                let install = self.install_order.install;
                let comes_first = install.is_repeated || (installer.is_helm() && install.definitions.contains(&origin));
                let is_too_late = install.has(origin) && !comes_first;
                let words =
                    format!("{installer} looks up the kind {kind} before it creates its CustomResourceDefinition");
                match presence {
                    Presence::Absent if is_too_late => found.certain.push(format!("{words}: install that first")),
                    Presence::Absent if !self.state.is_there(origin) => {
                        found.certain.push("its CustomResourceDefinition is not created before it".into());
                    }
                    _ if is_too_late => {
                        self.notes.extend([format!("{words}, so the cluster is assumed to have it already")])
                    }
                    _ => {}
                }
            }
        }
    }

    fn namespace(&mut self, item: &InstallItem, found: &mut Obstacles) {
        let name = &*item.namespace;
        if name.is_empty() || self.granted.contains(name) || self.existing.namespace(name).exists() {
            return;
        }
        let is_absent = self.existing.namespace(name) == Presence::Absent;
        let is_made = self.state.current(&self.existing.cluster.facts.namespaces, "", name).is_some();
        let fate = self.fates.get(&("Namespace", "", name));
        let needs_role = found.cure.iter().any(|right| right.namespace == name);
        match fate {
            _ if is_made => {}
            Some(Some(_)) if is_absent => found.certain.push(format!("Namespace {name} is not created")),
            Some(Some(_)) => found.possible.push(format!("Namespace {name} is refused, and the facts do not have it")),
            Some(None) if is_absent => found.certain.push(format!("Namespace {name} comes later: put it first")),
            Some(None) => {
                self.notes.extend([format!("Namespace {name} comes after objects in it, so it is assumed to exist")])
            }
            None if is_absent => found.certain.push(format!("Namespace {name} does not exist")),
            None => return,
        }
        let is_never_made = is_absent && !is_made && !matches!(fate, Some(Some(_)));
        found.namespace = (needs_role || is_never_made).then(|| name.into());
    }

    fn role(&self, role: &Object<Role>, presence: Presence, found: &mut Obstacles) {
        let namespace = role.namespace();
        let is_named = presence.exists() || self.install_order.install.installer.is_server_side();
        let old = self.state.current(self.state.roles(namespace), namespace, role.name());
        let is_sum = namespace.is_empty() && (role.aggregates() || old.is_some_and(|old| old.aggregates()));
        let everything = PolicyRule::everything();
        let unheld = self.state.unheld(namespace, if is_sum { &everything } else { &role.rules });
        let escalate = escalation::escalate(namespace, if is_named { role.name() } else { "" });
        match self.state.may(&escalate) {
            _ if unheld.is_empty() => {}
            Ok(true) => {}
            Err(authorizer) => found.undecided(&authorizer),
            Ok(false) if is_sum => {
                found.certain.push("an `aggregationRule` needs `escalate`, or every permission".into());
                found.cure.push(Right::of(&escalate));
            }
            Ok(false) => {
                found.certain.push(format!("it grants what the user does not hold: {}", summary(&unheld, NAMED)));
                found.cure.extend(unheld);
            }
        }
    }

    /// Returns whether it gives more than the user holds.
    fn binding(&self, binding: &Object<Binding>, found: &mut Obstacles) -> bool {
        let (namespace, reference) = (binding.namespace(), &binding.role_ref);
        let old = self.state.current(self.state.bindings(namespace), namespace, binding.name());
        if let Some(old) =
            old.filter(|old| old.role_ref != *reference && self.install_order.install.installer != Installer::ArgoCd)
        {
            found
                .certain
                .push(format!("it exists with {}, and `roleRef` cannot change: delete it first", old.role_ref));
        }
        let (bind, home) = (escalation::bind(namespace, reference), home(namespace, reference));
        let fate = self.fates.get(&(&*reference.kind, home, &*reference.name)).copied();
        let mut versions = self.state.roles(home).definitions_of(home, &reference.name).iter();
        let is_new = fate.is_some() && versions.all(|one| self.existing.cluster.is_reported(one.origin));
        // Flux tries all that follows its first stage as a dry run before it applies any of it.
        let is_untried = is_new && !home.is_empty() && self.install_order.install.installer == Installer::Flux;
        let rules = if is_untried { Ok(None) } else { self.state.rules_of(namespace, reference) };
        let unheld = rules.map(|rules| rules.map(|rules| self.state.unheld(namespace, &rules)));
        let reason = match (&unheld, self.state.may(&bind)) {
            (Ok(Some(unheld)), _) if unheld.is_empty() => return false,
            (_, Ok(true)) => return true,
            (_, Err(authorizer)) => {
                found.undecided(&authorizer);
                return false;
            }
            (Err(()), _) => {
                found.possible.push(format!("{reference} could not be read, and the user must hold its rules"));
                found.cure.extend((fate != Some(Some(Some(false)))).then(|| Right::of(&bind)));
                return false;
            }
            (Ok(Some(unheld)), _) => {
                format!("{reference} grants what the user does not hold: {}", summary(unheld, NAMED))
            }
            _ if is_untried => format!("Flux tries it before {reference} exists, which needs `bind`"),
            _ if fate == Some(Some(Some(false))) => {
                found
                    .certain
                    .push(format!("{reference} is refused, and binding a role that does not exist needs `bind`"));
                return false;
            }
            _ if fate.is_some() => {
                format!("{reference} comes later, and binding a role that does not exist needs `bind`: put it first")
            }
            _ => format!("{reference} is not among the facts, and binding a role that does not exist needs `bind`"),
        };
        found.certain.push(reason);
        found.cure.push(Right::of(&bind));
        false
    }
}
