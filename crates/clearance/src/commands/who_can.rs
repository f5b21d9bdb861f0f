//! `clearance who-can`.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use clearance_access as access;
use clearance_access::{
    Link, authorization,
    authorization::{Allowed, AllowedBy},
    node_authorizer::{AllowedNodes, NodeAccess},
};
use clearance_model::{
    node::{NODE_USER_PREFIX, NODES_GROUP},
    rbac::Principal,
    user::{AUTHENTICATED, MASTERS},
};
use clearance_run::output::{chain, chain::Line, escape::inert};
use serde::Serialize;

use super::{Status, TextOrJson, console, facts::ClusterArgs, question};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: question::Arguments,
    #[arg(short, long, value_enum, default_value_t)]
    output: TextOrJson,
    #[command(flatten)]
    facts: ClusterArgs,
}

#[derive(Serialize)]
struct Answer<'a> {
    request: String,
    subjects: Vec<Subject<'a>>,
    /// The authorizers that may change the answer, and whose policy is not among the facts.
    undecided: Vec<&'a str>,
    assumptions: &'a [String],
}

#[derive(Serialize)]
struct Subject<'a> {
    kind: &'static str,
    /// Empty except for a service account.
    namespace: String,
    name: String,
    /// Each way's chain, one after the other.
    via: Vec<Line<'a>>,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    args.question.required()?;
    let session = args.facts.load(&[])?;
    let cluster = &session.loaded.cluster;
    let question = args.question.resolve(cluster)?;
    let allowed = authorization::who_can(cluster.view(), &question.request());
    let (names, chains): (Vec<_>, Vec<_>) = ways(&allowed).into_iter().unzip();
    let located = names.into_iter().zip(chain::locate(&session.loaded.sources, chains));
    let subjects = located.map(|((kind, namespace, name), via)| Subject { kind, namespace, name, via }).collect();
    let request = question.request().to_string();
    let answer = Answer { request, subjects, undecided: allowed.undecided, assumptions: &question.assumptions };
    match args.output {
        TextOrJson::Json => console::print_json(&answer)?,
        TextOrJson::Text => {
            console::print(|out, _| answer.write(out))?;
            question.assumptions.iter().for_each(console::note);
        }
    }
    Ok(session.finish(Status::Clear))
}

/// Kind, namespace and name.
type Name = (&'static str, String, String);

/// Each subject in order, with every way in which it is allowed.
fn ways(allowed: &Allowed<'_>) -> BTreeMap<Name, Vec<Link>> {
    let name = |principal: Principal<'_>| {
        let (kind, namespace, name) = principal.parts();
        (kind, namespace.to_owned(), name.to_owned())
    };
    let mut ways = vec![(name(Principal::Group(MASTERS)), access::reason_chain(&AllowedBy::Masters))];
    let everyone = [AUTHENTICATED, "system:unauthenticated"].into_iter().filter(|_| allowed.everyone);
    ways.extend(everyone.map(|group| (name(Principal::Group(group)), access::reason_chain(&AllowedBy::AlwaysAllow))));
    match &allowed.nodes {
        AllowedNodes::All => {
            ways.push((name(Principal::Group(NODES_GROUP)), access::node_chain(&NodeAccess::EveryNode)))
        }
        AllowedNodes::Some(nodes) => ways.extend(nodes.iter().map(|(node, access)| {
            (name(Principal::User(&format!("{NODE_USER_PREFIX}{node}"))), access::node_chain(access))
        })),
    }
    let granted = allowed.grants.iter().filter(|grant| grant.bound.principal != Principal::Group(MASTERS));
    ways.extend(granted.map(|grant| (name(grant.bound.principal), access::grant_chain(grant))));
    let mut merged: BTreeMap<Name, Vec<Link>> = BTreeMap::new();
    ways.into_iter().for_each(|(name, links)| merged.entry(name).or_default().extend(links));
    merged
}

impl Answer<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Who can {}:", inert(&self.request))?;
        // The cluster's own controllers are many, and seldom what the question is about.
        let is_stock = |subject: &&Subject<'_>| {
            subject.kind != "Group" && subject.via.iter().all(|line| line.file.is_none() && !line.place().is_empty())
        };
        let (stock, others): (Vec<_>, Vec<_>) = self.subjects.iter().partition(is_stock);
        for subject in others {
            writeln!(out, "\n{}", subject.title())?;
            chain::write(&subject.via, out)?;
        }
        if !stock.is_empty() {
            writeln!(out, "\nBy built-in bindings:")?;
            stock.iter().try_for_each(|subject| writeln!(out, "  {}", subject.title()))?;
        }
        self.undecided.iter().try_for_each(|authorizer| {
            writeln!(out, "\nunknown: `{}` has a say too, and its policy is not among the facts", inert(authorizer))
        })
    }
}

impl Subject<'_> {
    fn title(&self) -> String {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{separator}{}", self.kind, inert(&self.namespace), inert(&self.name))
    }
}
