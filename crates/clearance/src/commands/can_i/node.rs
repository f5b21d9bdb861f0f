//! A node's blast radius, in `clearance can-i --list`.

use std::io::{self, Write};

use clearance_access as access;
use clearance_access::{
    AccountPrivilege, BlastRadius, Link, ReachedAccount,
    node_authorizer::{NodeAccess, ReferencedKind},
};
use clearance_model::{Text, wording::counted};
use clearance_run::{
    Loaded,
    output::{chain, chain::Line, escape::inert, table::Table},
};
use serde::Serialize;

/// What a node's pods let it reach.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BlastRadiusJson<'l> {
    name: &'l str,
    reaches: Vec<Reached<'l>>,
    /// The strongest first.
    service_accounts: Vec<Borrowed<'l>>,
}

#[derive(Serialize)]
struct Reached<'l> {
    kind: ReferencedKind,
    namespace: Text,
    name: Text,
    pod: String,
    via: Vec<Line<'l>>,
}

#[derive(Serialize)]
struct Borrowed<'l> {
    namespace: Text,
    name: Text,
    strength: AccountPrivilege,
    via: Vec<Line<'l>>,
}

impl<'l> BlastRadiusJson<'l> {
    pub fn of(loaded: &'l Loaded, name: &'l str) -> Self {
        let BlastRadius { reached, accounts } = BlastRadius::of(loaded.cluster.view(), name);
        let paths = reached.iter().map(|object| access::node_chain(&NodeAccess::Through(object.path)));
        let mut lines = chain::locate(&loaded.sources, paths.chain(accounts.iter().map(powers)).collect()).into_iter();
        let reaches = reached.into_iter().zip(&mut lines).map(|(object, via)| {
            let pod = format!("{}/{}", object.path.pod.namespace(), object.path.pod.name());
            Reached { kind: object.kind, namespace: object.namespace, name: object.name, pod, via }
        });
        let reaches = reaches.collect();
        let borrowed =
            |(ReachedAccount { namespace, name, strength, .. }, via)| Borrowed { namespace, name, strength, via };
        Self { name, reaches, service_accounts: accounts.into_iter().zip(lines).map(borrowed).collect() }
    }

    pub fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        let Some(strongest) = self.service_accounts.first() else {
            return writeln!(out, "No pod among the facts lets node {} reach anything.\n", inert(self.name));
        };
        let mut table = Table::new(["KIND", "NAMESPACE", "NAME", "THROUGH POD", "AT"]);
        for Reached { kind, namespace, name, pod, via } in &self.reaches {
            table.row([
                &format!("{kind:?}"),
                namespace.as_str(),
                name,
                pod,
                &via.last().map(Line::place).unwrap_or_default(),
            ]);
        }
        table.write(colour, out)?;
        let secrets =
            counted(self.reaches.iter().filter(|object| object.kind == ReferencedKind::Secret).count(), "Secret");
        let accounts = counted(self.service_accounts.len(), "service account");
        writeln!(out, "\nNode {} reads {secrets}, and gets the tokens of {accounts}.", inert(self.name))?;
        let Borrowed { namespace, name, strength, via } = strongest;
        writeln!(out, "The strongest is {}/{}, which {strength}.", inert(namespace), inert(name))?;
        chain::write(via, out)?;
        writeln!(
            out,
            "\nIt also has its own Node, pods and lease, and the rules below. NodeRestriction, if on, limits writes."
        )
    }
}

/// What makes an account as strong as it is.
fn powers(account: &ReachedAccount<'_>) -> Vec<Link> {
    if !account.path.is_empty() {
        return account.path.iter().map(|step| Link::at(step.grant.bound.place(), step.to_string())).collect();
    }
    let links = account.bindings.iter().map(|bound| {
        Link::at(bound.place(), format!("{} gives it {}", bound.binding.full_name(), bound.binding.role_ref))
    });
    links.collect()
}
