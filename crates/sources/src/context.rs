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
    downloads::{Downloads, Once},
    failure::RenderFailure,
    helm::ChartStore,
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
    pub(crate) downloads: Arc<Downloads>,
    /// The values of Secrets that any rendering has seen.
    secrets: Arc<Mutex<BTreeSet<String>>>,
}

impl RenderContext {
    /// `target` is asked only if there is something to render.
    pub fn new(options: Options, target: impl FnOnce() -> RenderTarget + Send + 'static) -> Self {
        let (store, target) = (Arc::new(ChartStore::new(&options)), Arc::new(Lazy::new(Box::new(target))));
        let files = Files { bounds: options.bounds.clone(), ..Files::default() };
        let (outputs, downloads, secrets) = Default::default();
        Self { options, files, store, target, outputs, downloads, secrets }
    }

    /// One with other options, and the same target and outputs.
    pub(crate) fn with(&self, options: Options) -> Self {
        let files = Files { bounds: options.bounds.clone(), ..Files::default() };
        Self { store: Arc::new(ChartStore::new(&options)), files, options, ..self.clone() }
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
        Self { outputs: Arc::default(), ..self.clone() }
    }
}
