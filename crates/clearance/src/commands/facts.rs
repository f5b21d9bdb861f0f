//! The flags that describe the cluster, which most commands share.

use std::{path::PathBuf, time::UNIX_EPOCH};

use anyhow::bail;
use clearance::{
    Loaded,
    config::{Config, PlatformName},
    engine::{
        Text,
        cluster::{Platform, Settings},
        model::{level::Standard, release::Release, snapshot::Snapshot, user::User},
        rules,
        version::{KubeVersion, OpenShiftVersion, UnsupportedVersion},
        wording::ticked,
    },
    manifest::{Input, Reader, Renderer, Rendering},
};

use super::{
    Status,
    connection::{self, ConnectionArgs},
    console,
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The cluster")]
pub struct Facts {
    /// Cluster facts that are not under review: a file, a directory or -. Repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Cluster facts from a live cluster, which --kubeconfig and --context imply. With no PATH, it is under review
    #[arg(long)]
    cluster: bool,
    #[command(flatten)]
    pub(super) connection: ConnectionArgs,
    /// The Kubernetes release [default: what the facts say, else the newest]
    #[arg(long, value_name = "1.X", value_parser = release)]
    kube_version: Option<Release>,
    /// The distribution [default: what a live cluster is, else kubernetes]
    #[arg(long)]
    platform: Option<PlatformName>,
    /// The OpenShift release; implies --platform openshift [default: the newest]
    #[arg(long, value_name = "4.X")]
    openshift_version: Option<OpenShiftVersion>,
    /// Only the SCCs and SCC grants in the input exist
    #[arg(long)]
    no_builtin_sccs: bool,
    /// Nodes enforce SELinux, as they do on OpenShift
    #[arg(long)]
    pub(super) selinux: bool,
    /// Judge as if each namespace enforced this Pod Security level, such as restricted or baseline:v1.30
    #[arg(long, value_name = "LEVEL[:VERSION]")]
    level: Option<Standard>,
    /// Who creates bare pods, or asks
    #[arg(long = "as", value_name = "USER")]
    user: Option<Text>,
    /// A group of that user. Repeatable
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<Text>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    namespace: Option<Text>,
    /// The configuration [default: .clearance.yaml here, or above in the same repository]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Set by the commands that only read, and so can use rendered charts.
    #[arg(skip)]
    pub(super) rendering: Option<Rendering>,
    /// Set by a command whose work is only as large as this input.
    #[arg(skip)]
    pub(super) sizes_threads: bool,
}

fn release(text: &str) -> Result<Release, UnsupportedVersion> {
    text.parse::<KubeVersion>().map(|minor| Release::parse(text).unwrap_or(minor.into()))
}

/// Starting a second thread takes longer than checking this much.
const ONE_THREAD_BYTES: u64 = 16 << 10;

fn start_threads<'i>(inputs: impl Iterator<Item = &'i Input>) {
    let is_small = inputs.map(Input::size).sum::<Option<u64>>().is_some_and(|size| size <= ONE_THREAD_BYTES);
    // No number means one for each core. As a worker, this thread hands nothing over and waits for nothing.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(usize::from(is_small)).use_current_thread().build_global();
}

/// The policies at those of `paths` that can be read twice, which a pipe cannot.
fn policies_in<'p>(paths: impl Iterator<Item = &'p PathBuf>, settings: &Settings) -> Vec<serde_json::Value> {
    let inputs = paths.filter(|path| path.is_file() || path.is_dir()).map(Input::from).collect();
    clearance_policy::policies_of(&Loaded::read(settings.clone(), inputs, Vec::new()).cluster)
}

/// What a command works with.
pub struct Session {
    pub config: Config,
    /// Never freed: the process ends sooner than a large cluster is taken apart.
    pub loaded: &'static Loaded,
}

impl Facts {
    /// Whether the facts come from a live cluster.
    pub fn is_live(&self) -> bool {
        self.cluster || self.connection.is_given()
    }

    /// Reads the configuration, the facts, and `paths`, whose objects are under review.
    pub fn load(&self, paths: &[PathBuf]) -> anyhow::Result<Session> {
        self.read(paths, |_| false)
    }

    /// Like [`Facts::load`] for a command that needs something to review. No path means the live cluster, or the
    /// namespace of it that `-n` names; without one, it means the working directory.
    pub fn load_subjects(&self, paths: &[PathBuf]) -> anyhow::Result<Session> {
        let here = [PathBuf::from(".")];
        let (session, place) = if paths.is_empty() && self.is_live() {
            let session = self.read(&[], |scope| self.namespace.as_ref().is_none_or(|only| only == scope))?;
            (session, self.namespace.as_ref().map_or("the cluster".into(), |name| format!("namespace `{name}`")))
        } else {
            let paths = if paths.is_empty() { &here } else { paths };
            (self.load(paths)?, ticked(paths.iter().map(|path| path.display())))
        };
        if session.loaded.objects == 0 && session.loaded.errors.is_empty() {
            session.finish(Status::Unusable);
            bail!("found no Kubernetes objects in {place}");
        }
        Ok(session)
    }

    /// A live cluster's objects are under review where their namespace `is_reviewed`.
    fn read(&self, paths: &[PathBuf], is_reviewed: impl Fn(&str) -> bool) -> anyhow::Result<Session> {
        let config = self.config()?;
        let mut settings = self.settings(&config)?;
        let own_policies = || policies_in(config.defaults.with.iter().chain(&self.with).chain(paths), &settings);
        let list = || self.connection.snapshot(settings.namespace.as_deref(), &own_policies());
        let snapshot = self.is_live().then(list).transpose()?;
        let (mut facts, mut subjects) = snapshot.map(|live| live.into_inputs(is_reviewed)).unwrap_or_default();
        facts.extend(config.defaults.with.iter().chain(&self.with).map(Input::from));
        subjects.extend(paths.iter().map(Input::from));
        if self.sizes_threads {
            start_threads(facts.iter().chain(&subjects));
        }
        let reader = Reader::new(settings.default_namespace()).rendering(self.rendering.clone());
        let progress = || format!("read {} MB", reader.bytes_read() / 1_000_000);
        let loaded = console::with_progress(progress, || {
            let reading = reader.read(facts, subjects);
            if let Some(head) = reading.objects.snapshots.last() {
                self.follow(head, &config, &mut settings);
            }
            Loaded::new(settings, reading)
        });
        Ok(Session { loaded: Box::leak(Box::new(loaded)), config })
    }

    /// Takes from a live cluster the release and the platform that neither a flag nor the configuration names.
    fn follow(&self, head: &Snapshot, config: &Config, settings: &mut Settings) {
        let names_openshift = self.openshift_version.or(config.defaults.openshift_version).is_some();
        if settings.kube_version.is_none() && !names_openshift {
            settings.kube_version = Some(head.kube_version());
            settings.kube_release = head.parsed_release().filter(|release| release.minor() == head.kube_version());
        }
        let is_plain = self.platform.or(config.defaults.platform) == Some(PlatformName::Kubernetes);
        if let Some(release) = head.openshift_version().filter(|_| !names_openshift && !is_plain) {
            settings.platform = Platform::OpenShift(release);
        }
    }

    /// The release that `--kube-version` names.
    pub fn named_kube_version(&self) -> Option<KubeVersion> {
        self.kube_version.map(Release::minor)
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        Ok(self.config.clone().or_else(Config::find).map(|path| Config::read(&path)).transpose()?.unwrap_or_default())
    }

    fn settings(&self, config: &Config) -> anyhow::Result<Settings> {
        let defaults = &config.defaults;
        let release = self.openshift_version.or(defaults.openshift_version);
        let implied = self.openshift_version.map(|_| PlatformName::Openshift);
        let platform = match (self.platform.or(implied).or(defaults.platform), release) {
            (Some(PlatformName::Kubernetes), _) if implied.is_some() => {
                bail!("--openshift-version needs --platform openshift")
            }
            (Some(PlatformName::Kubernetes), _) | (None, None) => Platform::Kubernetes,
            (_, release) => Platform::OpenShift(release.unwrap_or(OpenShiftVersion::DEFAULT)),
        };
        let groups = if self.user.is_none() && self.groups.is_empty() { &defaults.groups } else { &self.groups };
        let user = self.user.as_ref().or(defaults.user.as_ref());
        if user.is_none() && !groups.is_empty() {
            bail!("--as-group needs --as");
        }
        Ok(Settings {
            kube_version: self.kube_version.map(Release::minor).or(defaults.kube_version),
            kube_release: self.kube_version,
            platform,
            no_builtin_sccs: self.no_builtin_sccs || defaults.no_builtin_sccs,
            selinux: self.selinux || defaults.selinux,
            selinux_policy: config.selinux_policy.clone(),
            volumes: config.volumes.clone(),
            level: self.level.or(defaults.level),
            user: user.map(|name| User::impersonated(name, groups)),
            namespace: self.namespace.clone().or(defaults.namespace.clone()),
            now: UNIX_EPOCH.elapsed().ok().and_then(|elapsed| elapsed.as_secs().try_into().ok()),
            ..Settings::default()
        })
    }
}

impl Session {
    /// Tells what was left unread, last so that it is seen, and returns the status of the whole run.
    pub fn finish(&self, status: Status) -> Status {
        for unrendered in &self.loaded.unrendered {
            let what = match unrendered.renderer {
                Renderer::Helm => "a Helm chart",
                Renderer::Kustomize => "a Kustomize folder",
            };
            let (folder, command) = (unrendered.folder.display(), unrendered.command());
            console::note(format_args!("{folder} is {what}, and was not read. Run: {command} | clearance check -"));
        }
        self.loaded.cluster.snapshot().into_iter().for_each(connection::tell_gaps);
        let skipped: Vec<_> = rules::unanswerable(&self.loaded.cluster).collect();
        if !skipped.is_empty() && self.loaded.objects > 0 {
            console::note(format_args!(
                "for lack of those permissions, these rules do not run: {}",
                skipped.join(", ")
            ));
        }
        self.loaded.errors.iter().for_each(console::error);
        if self.loaded.errors.is_empty() { status } else { Status::Unusable }
    }
}
