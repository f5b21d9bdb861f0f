//! `clearance can-i --list`.

use std::io::{self, Write};

use clearance_access::{Link, node_authorizer, rbac::Permissions};
use clearance_cluster::{View, control_plane::Authorizer};
use clearance_model::{
    Text,
    access_request::AccessRequest,
    rbac::PolicyRule,
    user::{MASTERS, User},
};
use clearance_plans::install::ServerAnswer;
use clearance_run::{
    Loaded,
    output::{chain, chain::Line, escape::inert, table::Table},
};
use itertools::{Itertools, iproduct};
use serde::Serialize;

use super::node::BlastRadiusJson;
use crate::commands::{TextOrJson, console};

#[derive(Serialize)]
struct Listing<'l> {
    rules: Vec<Held<'l>>,
    /// Why the rules may not be all.
    incomplete: Vec<String>,
    node: Option<BlastRadiusJson<'l>>,
    assumptions: &'l [String],
}

#[derive(Serialize)]
struct Held<'l> {
    #[serde(flatten)]
    rule: PolicyRule,
    via: Line<'l>,
}

pub fn print(
    loaded: &Loaded,
    (user, namespace): (&User, &str),
    reported: Option<ServerAnswer>,
    format: TextOrJson,
    assumptions: &[String],
) -> anyhow::Result<()> {
    let view = loaded.cluster.view();
    let (rules, incomplete) = match reported {
        Some(ServerAnswer::Rules(rules)) => {
            (rules.into_iter().map(|rule| (rule, Link::plain("the API server"))).collect(), Vec::new())
        }
        _ => rules(view, user, namespace),
    };
    let (rules, links): (Vec<_>, Vec<_>) = rules.into_iter().unzip();
    let lines = chain::locate(&loaded.sources, vec![links]).concat();
    let node = user.as_node().filter(|_| view.control_plane.authorizers.contains(&Authorizer::Node));
    let listing = Listing {
        rules: rules.into_iter().zip(lines).map(|(rule, via)| Held { rule, via }).collect(),
        incomplete,
        node: node.map(|node| BlastRadiusJson::of(loaded, node)),
        assumptions,
    };
    match format {
        TextOrJson::Json => console::print_json(&listing),
        TextOrJson::Text => console::print(|out, colour| listing.write(colour, out)),
    }
}

/// Each rule that `user` holds with where it comes from, and what may hold more.
fn rules(view: View<'_>, user: &User, namespace: &str) -> (Vec<(PolicyRule, Link)>, Vec<String>) {
    let everything = |why: &str| PolicyRule::everything().map(|rule| (rule, Link::plain(why))).to_vec();
    if user.in_group(MASTERS) {
        return (everything("Group system:masters"), Vec::new());
    }
    let (mut rules, mut incomplete) = (Vec::new(), Vec::new());
    for authorizer in &view.control_plane.authorizers {
        match authorizer {
            Authorizer::AlwaysAllow => rules.extend(everything("AlwaysAllow authorizer")),
            Authorizer::Node if user.as_node().is_some() => {
                rules.extend(
                    node_authorizer::common_rules(view).into_iter().map(|rule| (rule, Link::plain("Node authorizer"))),
                );
            }
            Authorizer::Node | Authorizer::AlwaysDeny => {}
            Authorizer::Rbac => {
                let held = Permissions::of(view, user, namespace);
                rules.extend(held.all().map(|grant| {
                    (grant.rule().clone(), Link::at(grant.bound.place(), grant.bound.binding.full_name().to_string()))
                }));
                incomplete.extend(held.dangling.iter().map(|bound| {
                    format!(
                        "{} names {}, which is not among the facts",
                        bound.binding.full_name(),
                        bound.binding.role_ref
                    )
                }));
            }
            Authorizer::Abac | Authorizer::Opaque(_) => {
                incomplete
                    .push(format!("`{}` has a say too, and its policy is not among the facts", authorizer.name()));
            }
        }
    }
    (rules, incomplete)
}

impl Listing<'_> {
    fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        if let Some(node) = &self.node {
            node.write(colour, out)?;
        }
        let mut table = Table::new(["RESOURCE", "NAMES", "VERBS", "VIA", "AT"]);
        let rows = self.rules.iter().flat_map(|Held { rule, via }| {
            let resources = iproduct!(&rule.api_groups, &rule.resources).map(qualified);
            let targets = resources.chain(rule.non_resource_urls.iter().map(Text::to_string));
            targets.map(|target| {
                [target, rule.resource_names.join(","), rule.verbs.join(","), via.text.clone(), via.place()]
            })
        });
        rows.sorted_by_key(|[target, ..]| (target.starts_with('/'), target.clone()))
            .unique()
            .for_each(|row| table.row(row));
        table.write(colour, out)?;
        self.incomplete.iter().try_for_each(|why| writeln!(out, "incomplete: {}", inert(why)))
    }
}

/// A resource as `kubectl` writes it: `deployments.apps/scale`.
fn qualified((group, resource): (&Text, &Text)) -> String {
    AccessRequest::new("", group, resource).to_string().trim_start().into()
}
