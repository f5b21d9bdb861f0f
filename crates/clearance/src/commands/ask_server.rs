//! `--ask-server`.

use anyhow::ensure;

use super::facts::{ClusterArgs, ObjectFilter};

#[derive(clap::Args)]
pub struct AskServer {
    /// Send each object, and each pod, to the live cluster as a dry run, which covers its webhooks. Needs --cluster
    #[arg(long, help_heading = "The cluster")]
    ask_server: bool,
}

impl AskServer {
    /// If the flag is given, has `facts` ask the server about the objects that are wanted.
    pub fn apply(&self, facts: &mut ClusterArgs, wanted: ObjectFilter) -> anyhow::Result<()> {
        ensure!(!self.ask_server || facts.is_live(), "--ask-server needs --cluster");
        facts.asked_of_server = self.ask_server.then_some(wanted);
        Ok(())
    }
}
