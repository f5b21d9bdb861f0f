//! The controller that turns `SccGrant` objects into Roles and RoleBindings.

mod access;
mod adoption;
mod grant;
mod lease;
mod problem;
mod queue;
mod reconcile;
mod status;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use lease::Candidate;
use prometheus_client::{metrics::gauge::Gauge, registry::Registry};
use reconcile::Reconciler;

use crate::{
    api::Api,
    server::{ByLabel, Handler, Request, Response, Server, StartError, probe},
};

/// How the controller is installed.
#[derive(Clone, Debug)]
pub struct Options {
    /// Where it answers probes and serves metrics.
    pub address: SocketAddr,
    /// The ClusterRoles that may be granted.
    pub cluster_roles: Vec<String>,
    pub lease_namespace: String,
    /// How long the other replicas wait for a silent leader, in whole seconds.
    pub lease_duration: Duration,
}

/// Takes part in the election, and reconciles whenever it leads, until `stop` ends.
pub async fn run(api: Api, options: Options, stop: impl Future<Output = ()>) -> Result<(), StartError> {
    let metrics = Arc::new(Metrics::new());
    let server = Server::bind(options.address, None).await?;
    let mut candidate = Candidate::new(api.clone(), options.lease_namespace, options.lease_duration);
    let reconciler = Arc::new(Reconciler { api, cluster_roles: options.cluster_roles });
    let campaign = async {
        loop {
            candidate.acquire().await;
            tracing::info!("leading");
            metrics.leader.set(1);
            tokio::select! {
                () = candidate.hold() => tracing::warn!("no longer leading"),
                () = queue::run(reconciler.clone(), &metrics) => {}
            }
            metrics.leader.set(0);
            metrics.failing.set(0);
        }
    };
    tokio::select! {
        () = campaign => {}
        () = server.serve(metrics.clone(), std::future::pending()) => {}
        () = stop => tracing::info!("stopping"),
    }
    candidate.release().await;
    Ok(())
}

struct Metrics {
    registry: Registry,
    passes: ByLabel,
    failing: Gauge,
    leader: Gauge,
}

impl Metrics {
    fn new() -> Self {
        let (passes, failing, leader) = (ByLabel::default(), Gauge::default(), Gauge::default());
        let mut registry = Registry::with_prefix("clearance_controller");
        registry.register("passes", "Passes over a namespace, by result", passes.clone());
        registry.register("failing_namespaces", "Namespaces whose last pass failed", failing.clone());
        registry.register("leader", "1 while this replica leads", leader.clone());
        Self { registry, passes, failing, leader }
    }
}

impl Handler for Metrics {
    /// A replica that waits for its turn is ready, or a rollout would never end.
    async fn answer(&self, request: Request) -> Response {
        probe(request.uri().path(), || true, &self.registry)
    }
}
