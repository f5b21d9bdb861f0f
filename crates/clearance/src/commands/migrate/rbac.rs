//! `clearance migrate rbac`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::ensure;
use clearance_model::{
    Text,
    rbac::Principal,
    user::User,
    wording::{counted, ticked},
};
use clearance_plans::migrate::{
    rbac,
    rbac::{Choice, Least},
};
use clearance_run::output::escape::inert;

use super::{Args, Discoveries, Status};
use crate::commands::audit_logs;

#[derive(clap::Args)]
pub struct Options {
    /// An API server audit log: a file, a directory or -. Repeatable
    #[arg(long, value_name = "FILE", required = true)]
    audit_log: Vec<PathBuf>,
    /// A service account as NAMESPACE/NAME, or a user. Repeatable [default: each account but the platform's]
    #[arg(long, value_name = "ACCOUNT", value_parser = user_name)]
    account: Vec<Text>,
    /// Also allow the requests that were refused
    #[arg(long)]
    include_denied: bool,
    #[command(flatten)]
    args: Args,
}

fn user_name(typed: &str) -> Result<Text, &'static str> {
    match typed.split_once('/').filter(|(namespace, name)| !namespace.contains(':') && !name.contains('/')) {
        Some(("", _) | (_, "")) => Err("expected NAMESPACE/NAME, or a user's name"),
        Some((namespace, name)) => Ok(User::service_account(namespace, name).name),
        None => Ok(typed.into()),
    }
}

pub fn run(Options { audit_log, account, include_denied, args }: &Options) -> anyhow::Result<Status> {
    audit_logs::ensure_one_stream(&args.paths, audit_log)?;
    // Someone who writes a new operator has only a log.
    let session = if args.paths.is_empty() && !args.facts.is_live() && !args.apply {
        args.facts.load(&[])?
    } else {
        args.load()?
    };
    let cluster = &session.loaded.cluster;
    let named = cluster.settings.user.iter().filter(|_| account.is_empty()).map(|user| user.name.clone());
    let choice = Choice { accounts: account.iter().cloned().chain(named).collect(), includes_denied: *include_denied };
    let usage = audit_logs::read(audit_log, &|user| choice.has(user))?;
    ensure!(
        choice.accounts.is_empty() || !usage.activities.is_empty(),
        "the audit log has no request of {}",
        ticked(&choice.accounts)
    );
    let (found, plan) = rbac::plan(cluster, &usage, &choice);
    args.conclude(&session, &found, &plan)
}

impl Discoveries for Least {
    fn write(&self, _: bool, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "The log has {}", self.log)?;
        for account in &self.accounts {
            let mut lines = Vec::new();
            for (namespace, rules) in &account.rules {
                lines.push(if namespace.is_empty() {
                    "in the whole cluster:".into()
                } else {
                    format!("in namespace {namespace}:")
                });
                lines.extend(rules.iter().map(|rule| format!("  {rule}")));
            }
            lines.extend(account.kept.iter().map(|kept| format!("keeps {kept}")));
            lines.extend(account.replaces.iter().map(|binding| format!("loses {binding}")));
            let (who, requests) =
                (Principal::user(&account.user).to_string(), counted(account.requests as usize, "request"));
            writeln!(out, "\n{}, with {requests} replayed:", inert(&who))?;
            lines.iter().try_for_each(|line| writeln!(out, "  {}", inert(line)))?;
        }
        Ok(())
    }
}
