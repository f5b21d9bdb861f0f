//! `clearance serve`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Context, bail};
use clearance_cluster::Settings;
use clearance_live as live;
use clearance_live::{
    KeyFiles, LogLevel, webhook,
    webhook::{Accepted, Endpoint, Enforcement, Mode, Options},
};
use clearance_manifest::Bounds;
use clearance_rules as rules;
use clearance_rules::finding::{Check, Property, Rule, Severity};
use clearance_run::{
    baseline::Baseline,
    config::{Config, RuleName, RuleSetting},
};

use super::{Status, connection::ConnectionArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The address to serve HTTPS on
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// The certificate chain, in PEM. It is read again when it changes
    #[arg(long, value_name = "FILE")]
    tls_cert: PathBuf,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: PathBuf,
    /// The mode of a namespace that has none of its own: audit, warn or enforce [default: warn]
    #[arg(long)]
    mode: Option<Mode>,
    /// The configuration [default: .clearance.yaml here, or above in the same repository]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Accept the findings in this file from `check --write-baseline`
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How long to keep serving after SIGTERM, while this replica is removed from the Service's endpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    shutdown_delay: u16,
    /// The lowest severity to log: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let config = Config::load(args.config.as_deref(), Bounds::default())?;
    for rule in config.webhook.waivers.keys() {
        rule.parse::<RuleName>().map_err(anyhow::Error::msg).context("webhook.waivers")?;
    }
    let mut accepted = Accepted::default();
    if let Some(path) = args.baseline.as_ref().or(config.defaults.baseline.as_ref()) {
        Baseline::read(path)?.entries().for_each(|(object, rule, field)| accepted.add(object, rule, field));
    }
    let policy = Enforcement {
        rules: chosen_rules(&config)?,
        accepted,
        options: Options { mode: args.mode.unwrap_or(config.webhook.mode), ..config.webhook },
        settings: Settings {
            selinux: config.defaults.selinux,
            selinux_policy: config.selinux_policy,
            volumes: config.volumes,
            level: config.defaults.level,
            ..Settings::default()
        },
    };
    let endpoint = Endpoint {
        address: args.listen,
        keys: KeyFiles { certificate: args.tls_cert, key: args.tls_key },
        shutdown_delay: Duration::from_secs(args.shutdown_delay.into()),
    };
    let _log = live::Log::as_json(args.log_level);
    args.connection.run(async |api| webhook::serve(api, policy, endpoint, live::terminated()).await)?;
    Ok(Status::Clear)
}

/// The usual rules, and those to which the configuration gives a severity.
fn chosen_rules(config: &Config) -> anyhow::Result<Vec<(&'static Rule, Option<Severity>)>> {
    let mut chosen = Vec::new();
    for rule in rules::all() {
        let severity = match config.rules.0.get(&RuleName(rule.name)) {
            None if rule.has(Property::InWebhook) => None,
            None | Some(RuleSetting::Off) => continue,
            Some(RuleSetting::Note) => Some(Severity::Note),
            Some(RuleSetting::Warning) => Some(Severity::Warning),
            Some(RuleSetting::Error) => Some(Severity::Error),
        };
        if !matches!(rule.check, Check::Workload(_)) {
            bail!(
                "the webhook judges one workload at a time, but rule `{}` needs several; take it out of `rules`",
                rule.name
            );
        }
        chosen.push((rule, severity));
    }
    Ok(chosen)
}
