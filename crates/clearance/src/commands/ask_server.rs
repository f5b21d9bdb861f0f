//! `--ask-server`.

use anyhow::ensure;
use clearance::engine::model::{Object, workload::Workload};

use super::facts::{ClusterArgs, Session};

#[derive(clap::Args)]
pub struct AskServer {
    /// Send each pod to the live cluster as a dry run, which covers its webhooks. Needs --cluster
    #[arg(long, help_heading = "The cluster")]
    ask_server: bool,
}

impl AskServer {
    /// Adds the server's answers on the workloads that are wanted to the session's cluster, if the flag is given.
    pub fn run(
        &self,
        facts: &ClusterArgs,
        session: &Session,
        is_wanted: impl Fn(&Object<Workload>) -> bool,
    ) -> anyhow::Result<()> {
        ensure!(!self.ask_server || facts.is_live(), "--ask-server needs --cluster");
        if self.ask_server { facts.connection.ask_server(&session.loaded.cluster, is_wanted) } else { Ok(()) }
    }
}
