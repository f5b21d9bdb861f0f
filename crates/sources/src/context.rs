//! What every rendering of a run shares.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, LazyLock, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use clearance_manifest::deployed::RenderedDocument;

use crate::{
    Files, Options, RenderTarget,
    cache::RenderCache,
    downloads::{Downloads, Once},
    failure::RenderFailure,
    helm::{ChartStore, unread::UnreadValue},
    vendor::Vendor,
};

pub(crate) type CachedRendering = Result<Arc<[RenderedDocument]>, RenderFailure>;

/// How many units are rendered, and how many are known so far.
#[derive(Debug, Default)]
pub struct RenderProgress {
    pub(crate) done: AtomicUsize,
    pub(crate) known: AtomicUsize,
    pub(crate) prepare: std::sync::OnceLock<fn()>,
}

impl RenderProgress {
    /// Has `prepare` called before any program runs. Plain manifests then cost nothing for it.
    pub fn before_the_first(&self, prepare: fn()) {
        self.prepare.get_or_init(|| prepare);
    }

    pub fn counts(&self) -> (usize, usize) {
        (self.done.load(Ordering::Relaxed), self.known.load(Ordering::Relaxed))
    }
}

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

#[derive(Clone)]
pub struct RenderContext {
    pub options: Options,
    pub files: Files,
    pub(crate) store: Arc<ChartStore>,
    target: Arc<Lazy<RenderTarget>>,
    /// By the digest of all that went into each.
    pub(crate) outputs: Arc<Once<u64, CachedRendering>>,
    pub(crate) unread: Arc<Once<(u64, bool), Vec<UnreadValue>>>,
    pub(crate) downloads: Arc<Downloads>,
    /// `None` where nothing may be kept beyond the run.
    cache: Option<Arc<RenderCache>>,
    /// The values of Secrets that any rendering has seen.
    secrets: Arc<Mutex<BTreeSet<String>>>,
}

impl RenderContext {
    /// `target` is asked only if there is something to render.
    pub fn new(options: Options, target: impl FnOnce() -> RenderTarget + Send + 'static) -> Self {
        let (downloads, target) = (Arc::new(Downloads::new(&options)), Arc::new(Lazy::new(Box::new(target))));
        let (store, files) = (ChartStore::new(&options, &downloads.vendor).into(), files_of(&options, &downloads));
        let cache = options.cache.as_ref().map(|folder| RenderCache::new(folder, options.timeout()).into());
        let (outputs, unread, secrets) = Default::default();
        Self { options, files, store, target, outputs, unread, downloads, cache, secrets }
    }

    /// One with other options, and the same target and outputs.
    pub(crate) fn with(&self, options: Options) -> Self {
        let store = self.store.with(&options).into();
        Self { store, files: files_of(&options, &self.downloads), options, ..self.clone() }
    }

    pub fn vendor(&self) -> &Vendor {
        &self.downloads.vendor
    }

    /// One that keeps no rendering beyond the run.
    pub(crate) fn without_cache(&self) -> Self {
        Self { cache: None, ..self.clone() }
    }

    /// What `run` has one of `programs` print, unless an earlier run with the same `inputs` has kept that.
    pub(crate) fn output(
        &self,
        programs: &[&'static str],
        inputs: impl std::hash::Hash,
        run: impl FnOnce() -> Result<String, RenderFailure>,
    ) -> Result<String, RenderFailure> {
        match &self.cache {
            Some(cache) => cache.output(programs, inputs, run),
            None => run(),
        }
    }

    pub(crate) fn target(&self) -> &RenderTarget {
        &self.target
    }

    pub(crate) fn api_versions(&self) -> impl Iterator<Item = &String> {
        self.target.api_versions.iter().chain(&self.options.api_versions)
    }

    pub(crate) fn may_run_programs(&self) -> Result<(), RenderFailure> {
        let refusal = || RenderFailure::no_program("`--no-render` forbids running a program", "leave that flag out");
        (!self.options.no_render).then_some(()).ok_or_else(refusal)
    }

    pub(crate) fn hide(&self, secrets: impl IntoIterator<Item = String>) {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner).extend(secrets);
    }

    /// The values of Secrets that have gone into a rendering so far.
    pub fn secrets(&self) -> BTreeSet<String> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// One that renders everything anew.
    #[must_use]
    pub fn forgetful(&self) -> Self {
        Self { outputs: Arc::default(), ..self.without_cache() }
    }
}

fn files_of(options: &Options, downloads: &Downloads) -> Files {
    Files { bounds: options.bounds.clone().with_fetched(downloads.folders.clone()), ..Files::default() }
}
