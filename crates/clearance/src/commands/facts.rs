//! The flags that describe the cluster, which most commands share.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::UNIX_EPOCH,
};

use anyhow::bail;
use clearance_cluster::{Cluster, Platform, Settings};
use clearance_images::name_and_path;
use clearance_manifest::{
    Bounds, Input, ReadError, RenderProgram,
    deployed::{OpenedInputs, bounds_around, real_path},
};
use clearance_model::{
    Text,
    level::Standard,
    release::Release,
    route::Origin,
    user::User,
    version::{KubeVersion, OpenShiftVersion, UnsupportedVersion},
    wording::ticked,
};
use clearance_rules as rules;
use clearance_run::{
    Loaded,
    config::{Config, PlatformName},
    deployed::{Deployed, Following, Inputs},
};
use clearance_sources::{Checkout, Options, leaves_by_tracked_link};
use foldhash::HashSet;

use super::{
    Status,
    connection::{self, ConnectionArgs},
    console,
    inputs::InputArgs,
    nodes::{ImageReading, NodeArgs},
    signals::clean_up_on_signal,
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The cluster")]
pub struct ClusterArgs {
    /// Objects that exist in the cluster, and are facts but not under review: a file, a directory or -. Repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Read facts from a live cluster; implied by --kubeconfig and --context. With no PATH, the cluster is under review
    #[arg(long)]
    cluster: bool,
    #[command(flatten)]
    pub(super) connection: ConnectionArgs,
    /// The Kubernetes release [default: the one that the facts name, else the newest]
    #[arg(long, value_name = "1.X", value_parser = release)]
    kube_version: Option<Release>,
    /// The distribution [default: detected from a live cluster, else kubernetes]
    #[arg(long)]
    platform: Option<PlatformName>,
    /// The OpenShift release; implies --platform openshift [default: 4.22]
    #[arg(long, value_name = "X.Y")]
    openshift_version: Option<OpenShiftVersion>,
    /// Leave out OpenShift's default SCCs and SCC grants, and use only those in the input
    #[arg(long)]
    no_builtin_sccs: bool,
    /// Assume that nodes enforce SELinux, as they do on OpenShift
    #[arg(long)]
    pub(super) selinux: bool,
    /// Judge as if each namespace enforced this Pod Security level, such as restricted or baseline:v1.30
    #[arg(long, value_name = "LEVEL[:VERSION]")]
    level: Option<Standard>,
    /// The user who creates bare pods, or whose permissions are checked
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
    #[command(flatten)]
    pub(super) inputs: InputArgs,
    #[command(flatten)]
    pub(super) nodes: NodeArgs,
    /// Set by a command whose work is only as large as this input.
    #[arg(skip)]
    pub(super) sizes_threads: bool,
    /// The files and folders that the command's own flags name.
    #[arg(skip)]
    pub(super) other_paths: Vec<PathBuf>,
    /// With `--ask-server`, tells the objects that are sent as dry runs.
    #[arg(skip)]
    pub(super) asked_of_server: Option<ObjectFilter>,
}

/// Picks the objects that are sent.
pub type ObjectFilter = Arc<dyn Fn(&Cluster) -> HashSet<Origin> + Send + Sync>;

fn release(text: &str) -> Result<Release, UnsupportedVersion> {
    text.parse::<KubeVersion>().map(|minor| Release::parse(text).unwrap_or(minor.into()))
}

/// Starting a second thread takes longer than checking this much.
const ONE_THREAD_BYTES: u64 = 16 << 10;

/// Huge pages save a sixth of the time on a large cluster's dump. They would double the memory of a small run.
#[cfg(target_os = "linux")]
const HUGE_PAGE_BYTES: u64 = 64 << 20;

/// Suits the threads and the memory's pages to the size of the input.
fn start_threads<'i>(inputs: impl Iterator<Item = &'i Input>) {
    let sizes: Vec<_> = inputs.map(Input::size).collect();
    let is_small = sizes.iter().copied().sum::<Option<u64>>().is_some_and(|size| size <= ONE_THREAD_BYTES);
    #[cfg(target_os = "linux")]
    if sizes.iter().flatten().sum::<u64>() >= HUGE_PAGE_BYTES {
        super::huge_pages::allow();
    }
    // No number means one for each core. As a worker, this thread hands nothing over and waits for nothing.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(usize::from(is_small)).use_current_thread().build_global();
}

/// The policies at those of `paths` that can be read twice, which a pipe cannot.
fn policies_in<'p>(paths: impl Iterator<Item = &'p PathBuf>, settings: &Settings) -> Vec<serde_json::Value> {
    let inputs = paths.filter(|path| path.is_file() || path.is_dir()).map(Input::from).collect();
    clearance_policy::policies_of(&Loaded::of_files(settings.clone(), inputs, Vec::new()).cluster)
}

/// A pull request can turn the path that a CI job names into a link.
pub(super) fn refuse_tracked_link(path: &Path) -> anyhow::Result<()> {
    if leaves_by_tracked_link(path, Options::default().timeout()) {
        let (path, real) = (path.display(), real_path(path));
        bail!(
            "`{path}` goes through a link in the repository to `{}`, which is outside it; name that path",
            real.display()
        );
    }
    Ok(())
}

/// What a command works with. Nothing is freed: the process ends sooner than a large cluster is taken apart.
pub struct Session {
    pub config: Config,
    pub deployed: &'static Deployed,
    pub loaded: &'static Loaded,
    /// The same input at the commit that it is compared with.
    pub earlier: Option<&'static Loaded>,
    /// What could not be read.
    pub errors: Vec<ReadError>,
}

impl ClusterArgs {
    /// Whether the facts come from a live cluster.
    pub fn is_live(&self) -> bool {
        self.cluster || self.connection.is_given()
    }

    /// Whether files of facts are all that is named.
    pub fn is_only_with(&self, paths: &[PathBuf]) -> bool {
        paths.is_empty() && !self.is_live() && !self.with.is_empty()
    }

    /// The flags for an earlier state: without the live cluster, and without `--with` if that `is_replaced` too.
    pub fn earlier(&self, is_replaced: bool) -> Self {
        let with = if is_replaced { Vec::new() } else { self.with.clone() };
        Self { cluster: false, connection: ConnectionArgs::default(), with, ..self.clone() }
    }

    /// With a live cluster and no user named, takes the user and the namespace of its context. Returns that user's name.
    pub fn sign_in(&mut self) -> anyhow::Result<Option<Text>> {
        let defaults = self.config()?.defaults;
        if !self.is_live() || self.user.is_some() || defaults.user.is_some() || !self.groups.is_empty() {
            return Ok(None);
        }
        let (user, namespace) = self.connection.identity()?;
        self.namespace = self.namespace.take().or(defaults.namespace).or(Some(namespace));
        (self.user, self.groups) = (Some(user.name), user.groups);
        Ok(self.user.clone())
    }

    /// Reads the configuration, the facts, and `paths`, whose objects are under review.
    pub fn load(&self, paths: &[PathBuf]) -> anyhow::Result<Session> {
        self.read(paths, |_| false, None)
    }

    /// Like [`ClusterArgs::load`] for a command that needs something to review. No path means the live cluster, or the
    /// namespace of it that `-n` names; without one, it means the working directory.
    pub fn load_subjects(&self, paths: &[PathBuf]) -> anyhow::Result<Session> {
        self.load_against(paths, None)
    }

    /// The same, and with a `commit` the input as it was then.
    pub fn load_against(&self, paths: &[PathBuf], commit: Option<&str>) -> anyhow::Result<Session> {
        let here = [PathBuf::from(".")];
        let (session, place) = if paths.is_empty() && self.is_live() && commit.is_none() {
            let session = self.read(&[], |scope| self.namespace.as_ref().is_none_or(|only| only == scope), None)?;
            (session, self.namespace.as_ref().map_or("the cluster".into(), |name| format!("namespace `{name}`")))
        } else {
            let paths = if paths.is_empty() { &here } else { paths };

            (self.read(paths, |_| false, commit)?, ticked(paths.iter().map(|path| path.display())))
        };
        if session.is_empty() {
            session.finish(Status::Unusable);
            bail!("found no Kubernetes objects in {place}");
        }
        Ok(session)
    }

    /// A live cluster's objects are under review where their namespace `is_reviewed`.
    fn read(
        &self,
        paths: &[PathBuf],
        is_reviewed: impl Fn(&str) -> bool,
        commit: Option<&str>,
    ) -> anyhow::Result<Session> {
        let config = self.config_for(paths)?;
        let settings = self.settings(&config)?;
        let first = paths.iter().chain(&self.with).next().map_or(Path::new("."), PathBuf::as_path);
        let mut options = self.inputs.options(config.rendering.clone(), self.namespace.as_deref(), first)?;
        options.namespace = settings.namespace.as_deref().map(String::from);
        let bounds = options.bounds.clone();
        let checkout = commit
            .inspect(|_| clean_up_on_signal())
            .map(|commit| Checkout::new(commit, &paths[0], &options))
            .transpose()?;
        let own_policies = || policies_in(config.defaults.with.iter().chain(&self.with).chain(paths), &settings);
        let list = || self.connection.snapshot(settings.namespace.as_deref(), &own_policies());
        let snapshot = self.is_live().then(list).transpose()?;
        let (mut facts, mut subjects) = snapshot.map(|live| live.into_inputs(is_reviewed)).unwrap_or_default();
        let (live, with) = ([facts.len(), subjects.len()], [&config.defaults.with[..], &self.with].concat());
        facts.extend(with.iter().map(Input::from));
        subjects.extend(paths.iter().map(Input::from));
        if self.sizes_threads {
            start_threads(facts.iter().chain(&subjects));
        }
        let mut found = OpenedInputs::open(facts, subjects, &options.exclusions, &bounds);
        found.iter_mut().zip(live).for_each(|(found, count)| found.mark_live(count));
        let following = self.following(&config, &settings);
        let mut inputs = Inputs::new(settings, following, found, options);
        inputs.renderer.only_finds_needs = self.inputs.filling.is_some();
        inputs.renderer.progress.before_the_first(clean_up_on_signal);
        let (reader, rendering) = (inputs.reader(), inputs.renderer.progress.clone());
        let progress = || match rendering.counts() {
            (done, known) if done < known && self.inputs.filling.is_some() => {
                format!("fetching {}", console::bar(done, known))
            }
            (done, known) if done < known => format!("rendering {}", console::bar(done, known)),
            _ => format!("read {} MB", reader.bytes_read() / 1_000_000),
        };
        let (mut deployed, mut earlier) = console::with_progress(progress, || match &checkout {
            Some(checkout) => {
                let [now, then] = inputs.load_change(checkout, [&with, paths], &reader);
                (now, Some(&mut Box::leak(Box::new(then)).loaded))
            }
            None => (inputs.load(&reader), None),
        });
        // Policies may add containers, so only a cluster that has been read can tell which images it needs.
        let images = self.nodes.images(&config.nodes, self.inputs.pulls_images(), bounds, &mut deployed.loaded);
        let stored = (self.is_live() && !paths.is_empty())
            .then(|| self.connection.namesakes(&deployed.loaded.cluster))
            .transpose()?;
        let tells_of_starts = self.is_live() && self.nodes.reading == ImageReading::All;
        let stored_data = tells_of_starts.then(|| self.connection.stored_data(&deployed.loaded.cluster)).transpose()?;
        let clusters = earlier.iter_mut().map(|earlier| &mut earlier.cluster).chain([&mut deployed.loaded.cluster]);
        for settings in clusters.map(|cluster| &mut cluster.settings).chain([&mut deployed.inputs.settings]) {
            (settings.images, settings.stored) = (images.clone(), stored.clone());
            settings.stored_data.clone_from(&stored_data);
        }
        if let Some(wanted) = self.asked_of_server.as_ref().map(|wanted| wanted(&deployed.loaded.cluster)) {
            self.connection.ask_server(&mut deployed.loaded.cluster, |origin| wanted.contains(&origin))?;
        }
        let deployed = &*Box::leak(Box::new(deployed));
        console::hide(&deployed.loaded.mask);
        let errors = deployed.loaded.errors.clone();
        Ok(Session { config, errors, deployed, loaded: &deployed.loaded, earlier: earlier.map(|earlier| &*earlier) })
    }

    fn following(&self, config: &Config, settings: &Settings) -> Following {
        let names_openshift = self.openshift_version.or(config.defaults.openshift_version).is_some();
        let is_plain = self.platform.or(config.defaults.platform) == Some(PlatformName::Kubernetes);
        Following {
            release: settings.kube_version.is_none() && !names_openshift,
            platform: !names_openshift && !is_plain,
        }
    }

    /// The configuration, with the bounds that the command line sets.
    fn config_for(&self, paths: &[PathBuf]) -> anyhow::Result<Config> {
        let inputs = || paths.iter().chain(&self.with).map(PathBuf::as_path);
        let images = self.nodes.images.iter().map(|entry| name_and_path(entry).1);
        let others: Vec<_> =
            self.inputs.paths().chain(images).chain(self.other_paths.iter().map(PathBuf::as_path)).collect();
        inputs().chain(others.iter().copied()).chain(self.config.as_deref()).try_for_each(refuse_tracked_link)?;
        Config::load(self.config.as_deref(), others.into_iter().fold(bounds_around(inputs()), Bounds::with_path))
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        self.config_for(&[])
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
            runtime: self.nodes.runtime().or(config.nodes.runtime),
            volumes: config.volumes.clone(),
            recipes: config.recipes.clone(),
            level: self.level.or(defaults.level),
            user: user.map(|name| User::impersonated(name, groups)),
            namespace: self.namespace.clone().or(defaults.namespace.clone()),
            now: UNIX_EPOCH.elapsed().ok().and_then(|elapsed| elapsed.as_secs().try_into().ok()),
            ..Settings::default()
        })
    }
}

impl Session {
    /// Whether nothing under review was found, though no chart was passed over or is named as not judged.
    fn is_empty(&self) -> bool {
        let Deployed { inputs, deployment, loaded } = self.deployed;
        let is_passed_over = deployment.units.is_empty() && !inputs.subjects.folders.is_empty();
        let is_told = loaded.unrendered.is_empty() && self.is_all_unjudged();
        loaded.objects == 0 && loaded.errors.is_empty() && !is_passed_over && !is_told && deployment.spared() == 0
    }

    fn is_all_unjudged(&self) -> bool {
        let deployment = &self.deployed.deployment;
        self.loaded.objects == 0
            && deployment.spared() == 0
            && deployment.units.iter().any(|unit| unit.failure().is_some())
    }

    /// Tells what was left unread, last so that it is seen, and returns the status of the whole run.
    pub fn finish(&self, status: Status) -> Status {
        self.loaded.cluster.snapshot().into_iter().for_each(connection::tell_gaps);
        let skipped: Vec<_> =
            rules::all().filter(|rule| rule.is_unanswerable(&self.loaded.cluster)).map(|rule| rule.name).collect();
        if !skipped.is_empty() && self.loaded.objects > 0 {
            console::note(format_args!(
                "for lack of those permissions, these rules do not run: {}",
                skipped.join(", ")
            ));
        }
        self.finish_reading(status)
    }

    /// The same for a command that has asked the server about whatever could not be listed.
    pub fn finish_reading(&self, status: Status) -> Status {
        for unrendered in &self.loaded.unrendered {
            let what = match unrendered.renderer {
                RenderProgram::Helm => "a Helm chart",
                RenderProgram::Kustomize => "a Kustomize folder",
            };
            let (folder, command) = (unrendered.folder.display(), unrendered.command());
            console::note(format_args!("{folder} is {what}, and was not read. Run: {command} | clearance check -"));
        }
        for folder in self.deployed.inputs.facts.ignored.iter().chain(&self.deployed.inputs.subjects.ignored) {
            let folder = folder.display();
            console::note(format_args!(
                "a .gitignore or .ignore hides every manifest in {folder}; name its files to read them"
            ));
        }
        self.errors.iter().for_each(console::error);
        if self.errors.is_empty() && !self.is_all_unjudged() { status } else { Status::Unusable }
    }
}
