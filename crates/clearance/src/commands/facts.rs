//! The flags that describe the cluster, which most commands share.

use std::{path::PathBuf, time::UNIX_EPOCH};

use anyhow::bail;
use clearance::{
    Loaded,
    config::{Config, PlatformName},
    engine::{
        Text,
        cluster::{Platform, Settings},
        model::{control_plane::Release, level::Standard, user::User},
        version::{KubeVersion, OpenShiftVersion, UnsupportedVersion},
    },
    manifest::{Input, Reader, Renderer, Rendering},
};

use super::{Status, console};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The cluster")]
pub struct Facts {
    /// Cluster facts that are not under review: a file, a directory or -. Repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// The Kubernetes release [default: what the facts say, else the newest]
    #[arg(long, value_name = "1.X", value_parser = release)]
    kube_version: Option<Release>,
    /// The distribution [default: kubernetes]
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
}

fn release(text: &str) -> Result<Release, UnsupportedVersion> {
    text.parse::<KubeVersion>().map(|minor| Release::parse(text).unwrap_or(minor.into()))
}

/// What a command works with.
pub struct Session {
    pub config: Config,
    /// Never freed: the process ends sooner than a large cluster is taken apart.
    pub loaded: &'static Loaded,
}

impl Facts {
    /// Reads the configuration, the facts, and `paths`, whose objects are under review.
    pub fn load(&self, paths: &[PathBuf]) -> anyhow::Result<Session> {
        let config = self.config()?;
        let settings = self.settings(&config)?;
        let facts = config.defaults.with.iter().chain(&self.with).map(Input::from).collect();
        let reader = Reader::new(settings.default_namespace()).rendering(self.rendering.clone());
        let progress = || format!("read {} MB", reader.bytes_read() / 1_000_000);
        let read = || Loaded::new(settings, reader.read(facts, paths.iter().map(Input::from).collect()));
        Ok(Session { loaded: Box::leak(Box::new(console::with_progress(progress, read))), config })
    }

    /// Like [`Facts::load`] for a command that needs something to review: no path means the working directory.
    pub fn load_subjects(&self, paths: &[PathBuf]) -> anyhow::Result<Session> {
        let here = [PathBuf::from(".")];
        let session = self.load(if paths.is_empty() { &here } else { paths })?;
        if session.loaded.objects == 0 && session.loaded.errors.is_empty() {
            session.finish(Status::Unusable);
            let names = if paths.is_empty() { &here } else { paths }.iter().map(|path| path.display());
            bail!("found no Kubernetes objects in {}", clearance::engine::wording::ticked(names));
        }
        Ok(session)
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
            (_, release) => Platform::OpenShift(release.unwrap_or(OpenShiftVersion::NEWEST)),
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
        self.loaded.errors.iter().for_each(console::error);
        if self.loaded.errors.is_empty() { status } else { Status::Unusable }
    }
}
