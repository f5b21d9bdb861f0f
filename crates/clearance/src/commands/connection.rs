//! The flags that choose a live cluster.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use clearance_cluster::{Cluster, Settings, StoredData};
use clearance_live as live;
use clearance_live::{Api, ClusterListing, Connection, Sender};
use clearance_manifest::Input;
use clearance_model::{Text, route::Origin, snapshot, user::User, wording::ticked};
use clearance_plans::install::{ServerAnswer, ServerQuestion};
use clearance_run::Loaded;
use itertools::Itertools;
use serde_json::Value;

use super::console;

#[derive(Clone, Default, clap::Args)]
pub struct ConnectionArgs {
    /// The live cluster's kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The live cluster's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ConnectionArgs {
    /// Whether a flag names a cluster.
    pub fn is_given(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    /// Connects, and runs `work` to its end.
    pub fn run<T, E>(&self, work: impl AsyncFnOnce(Api) -> Result<T, E>) -> anyhow::Result<T>
    where
        anyhow::Error: From<E> + From<live::Error> + From<std::io::Error>,
    {
        let connection = Connection { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() };
        live::block_on(async { Ok(work(Api::connect(&connection).await?).await?) })?
    }

    /// The context's user, as the server knows it, and its namespace.
    pub fn identity(&self) -> anyhow::Result<(User, Text)> {
        self.run(async |api| live::current_user(&api).await.map(|user| (user, api.namespace().into())))
    }

    /// The server's answers, in no order.
    pub fn inquire(&self, questions: Vec<ServerQuestion>) -> anyhow::Result<Vec<(ServerQuestion, ServerAnswer)>> {
        console::with_progress(
            || "asking the server".into(),
            || self.run(async |api| live::inquire(&api, questions).await),
        )
    }

    /// Lists the cluster. What may not be listed across it is listed in `namespace`, or in the context's.
    /// `policies` are not the cluster's own, and what they look up is fetched too.
    pub fn snapshot(&self, namespace: Option<&str>, policies: &[Value]) -> anyhow::Result<ClusterListing> {
        let listed = AtomicUsize::new(0);
        let progress = || format!("listed {} objects", listed.load(Ordering::Relaxed));
        let take =
            async |api: Api| ClusterListing::take(&api, namespace.unwrap_or(api.namespace()), policies, &listed).await;
        console::with_progress(progress, || self.run(take))
    }

    /// The stored objects that those under review in `cluster` would replace.
    pub fn namesakes(&self, cluster: &Cluster) -> anyhow::Result<Arc<Cluster>> {
        let stored = console::with_progress(
            || "reading what is stored".into(),
            || self.run(async |api| live::namesakes(&api, cluster).await),
        )?;
        let bytes = stored.iter().map(|object| format!("{object}\n")).collect::<String>().into_bytes();
        let settings = Settings { kube_version: Some(cluster.kube_version), ..Settings::default() };
        Ok(Loaded::of_files(settings, vec![Input::Bytes { name: "cluster".into(), bytes }], Vec::new()).cluster.into())
    }

    /// Which of the ConfigMaps and Secrets that pods under review name are there.
    pub fn stored_data(&self, cluster: &Cluster) -> anyhow::Result<Arc<StoredData>> {
        let ask = || self.run(async |api| live::stored_data(&api, cluster).await);
        Ok(console::with_progress(|| "listing ConfigMaps and Secrets".into(), ask)?.into())
    }

    /// Gives `cluster` the server's answer to a dry run of each pod under review that is wanted.
    pub fn ask_server(&self, cluster: &mut Cluster, is_wanted: impl Fn(Origin) -> bool) -> anyhow::Result<()> {
        let ask = || self.run(async |api| live::ask_server(&api, cluster, &is_wanted).await);
        if console::with_progress(|| "asking the server".into(), ask)? == Sender::Oneself {
            console::note(
                "you may not impersonate the pods' creators, so your own SCCs and exemptions count in the dry runs",
            );
        }
        Ok(())
    }
}

/// Tells where the facts fall short of the cluster that they were read from.
pub fn tell_gaps(head: &snapshot::Snapshot) {
    if head.parsed_release().is_none_or(|release| release.minor() != head.kube_version()) {
        console::note(format_args!("the cluster runs {}, and is judged as {}", head.release, head.kube_version()));
    }
    for (except, kinds) in head.forbidden.iter().into_group_map_by(|one| &one.except).into_iter().sorted_by_key(|g| g.0)
    {
        let scope = except.as_ref().map(|namespace| format!(" outside namespace `{namespace}`")).unwrap_or_default();
        let resources = kinds.iter().map(|one| ticked([&one.resource])).join(", ");
        console::note(format_args!(
            "the permission `list` is missing{scope} on {resources}; what depends on it is unknown"
        ));
    }
}
