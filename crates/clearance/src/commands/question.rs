//! The request that `can-i` and `who-can` ask about.

use std::path::Path;

use anyhow::{Context, ensure};
use clearance_access::{TypedResource, rbac};
use clearance_cluster::Cluster;
use clearance_model::{Text, access_request::AccessRequest, review::selected_nodes, wording::ticked};

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as get, create, use or '*'
    verb: Option<String>,
    /// Such as pods, deploy/web, pods/exec, scc, roles.rbac.authorization.k8s.io or /healthz
    #[arg(value_name = "RESOURCE[/NAME]")]
    resource: Option<String>,
    /// The object's name
    name: Option<String>,
    /// A subresource, such as status or exec
    #[arg(long)]
    subresource: Option<String>,
    /// Ask about all namespaces at once, instead of the namespace of -n
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The field selector of a list or watch, such as spec.nodeName=worker-1
    #[arg(long, value_name = "SELECTOR")]
    field_selector: Option<String>,
}

/// A request, and what was assumed to answer it.
pub struct Question<'a> {
    verb: String,
    target: TypedResource,
    namespace: &'a str,
    nodes: Vec<Text>,
    pub assumptions: Vec<String>,
}

impl Arguments {
    /// The namespace that is asked about; empty for all at once.
    pub fn namespace<'c>(&self, cluster: &'c Cluster) -> &'c str {
        if self.all_namespaces { "" } else { cluster.settings.default_namespace() }
    }

    /// The verb and the resource, which only `can-i --list` does without.
    pub fn required(&self) -> anyhow::Result<(&str, &str)> {
        let (verb, resource) =
            self.verb.as_deref().zip(self.resource.as_deref()).context("name a VERB and a RESOURCE")?;
        ensure!(!verb.is_empty() && !resource.is_empty(), "the VERB and the RESOURCE cannot be empty");
        if let Some(name) = &self.name {
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)) || name.contains('/');
            let is_path = matches!(name.as_str(), "." | "-") || (is_manifest && Path::new(name).exists());
            ensure!(!is_path, "`{name}` would be taken for an object's name: give files with --with");
        }
        Ok((verb, resource))
    }

    pub fn resolve<'c>(&self, cluster: &'c Cluster) -> anyhow::Result<Question<'c>> {
        let (verb, resource) = self.required()?;
        let target = TypedResource::parse(cluster.view(), resource, self.name.as_deref(), self.subresource.as_deref());
        Ok(Question {
            verb: verb.to_lowercase(),
            namespace: self.namespace(cluster),
            nodes: self.field_selector.as_deref().map(selected_nodes).unwrap_or_default(),
            assumptions: target
                .assumption
                .clone()
                .into_iter()
                .chain(listed_in_scc(cluster, &target))
                .chain(assumptions(cluster))
                .collect(),
            target,
        })
    }
}

impl Question<'_> {
    pub fn request(&self) -> AccessRequest<'_> {
        AccessRequest { selected_nodes: &self.nodes, ..self.target.request(&self.verb, self.namespace) }
    }
}

/// What any answer about this cluster takes for granted.
pub fn assumptions(cluster: &Cluster) -> impl Iterator<Item = String> {
    let unbound = rbac::bindings(cluster.view()).all(|binding| binding.origin.is_built_in());
    let alone =
        unbound.then(|| "no binding is among the facts, so only the built-in ones count: add yours with --with".into());
    alone.into_iter().chain(rbac::assumption(cluster))
}

/// Admission also honours an SCC's own lists, which no authorizer sees.
fn listed_in_scc(cluster: &Cluster, target: &TypedResource) -> Option<String> {
    let scc =
        cluster.facts.sccs.get(None, "", &target.name).filter(|_| target.resource == "securitycontextconstraints")?;
    let listed = ticked(scc.users.iter().chain(&scc.groups));
    (!listed.is_empty()).then(|| format!("beside what the authorizers allow, the SCC itself lists {listed}"))
}
