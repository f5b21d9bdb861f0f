//! `clearance controller`.

use std::{net::SocketAddr, time::Duration};

use clearance_live as live;
use clearance_live::{Api, LogLevel, controller, controller::Options};

use super::{Status, connection::ConnectionArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve probes and metrics on, over HTTP
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "0.0.0.0:8080")]
    listen: SocketAddr,
    /// A ClusterRole that SccGrants may refer to. Repeatable
    #[arg(long = "cluster-role", value_name = "NAME")]
    cluster_roles: Vec<String>,
    /// The namespace of the Lease [default: the pod's, or the context's]
    #[arg(long, value_name = "NAMESPACE")]
    lease_namespace: Option<String>,
    /// How long the other replicas wait for a leader that stops renewing the Lease
    #[arg(long, value_name = "SECONDS", default_value_t = 15, value_parser = clap::value_parser!(u16).range(1..))]
    lease_duration: u16,
    /// The lowest severity to log: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let _log = live::Log::as_json(args.log_level);
    args.connection.run(async |api: Api| {
        let options = Options {
            address: args.listen,
            cluster_roles: args.cluster_roles,
            lease_namespace: args.lease_namespace.unwrap_or_else(|| api.namespace().into()),
            lease_duration: Duration::from_secs(args.lease_duration.into()),
        };
        controller::run(api, options, live::terminated()).await
    })?;
    Ok(Status::Clear)
}
