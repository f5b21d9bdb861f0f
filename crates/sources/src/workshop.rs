//! What every rendering of a run shares.

use std::sync::{
    Arc, LazyLock, Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use clearance_manifest::deployed::Document;
use foldhash::HashMap;

use crate::{Files, Options, Target, helm::Store, program::Failure};

pub type Output = Result<Arc<[Document]>, Failure>;

/// How many units are rendered, and how many are known so far.
#[derive(Debug, Default)]
pub struct Progress {
    pub(crate) done: AtomicUsize,
    pub(crate) known: AtomicUsize,
}

impl Progress {
    pub fn counts(&self) -> (usize, usize) {
        (self.done.load(Ordering::Relaxed), self.known.load(Ordering::Relaxed))
    }
}

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

#[derive(Clone)]
pub struct Workshop {
    pub options: Options,
    pub files: Files,
    pub(crate) store: Arc<Store>,
    target: Arc<Lazy<Target>>,
    /// By the digest of all that went into each.
    outputs: Arc<Mutex<HashMap<u64, Output>>>,
}

impl Workshop {
    /// `target` is asked only if there is something to render.
    pub fn new(options: Options, target: impl FnOnce() -> Target + Send + 'static) -> Self {
        let (store, target) = (Arc::new(Store::new(&options)), Arc::new(Lazy::new(Box::new(target))));
        Self { options, files: Files::default(), store, target, outputs: Arc::default() }
    }

    /// One with other options, and the same target and outputs.
    pub(crate) fn with(&self, options: Options) -> Self {
        Self { store: Arc::new(Store::new(&options)), options, ..self.clone() }
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    pub(crate) fn api_versions(&self) -> impl Iterator<Item = &String> {
        self.target.api_versions.iter().chain(&self.options.api_versions)
    }

    pub(crate) fn may_run_programs(&self) -> Result<(), Failure> {
        let refusal = || Failure::no_program("`--no-render` forbids running a program", "leave that flag out");
        (!self.options.no_render).then_some(()).ok_or_else(refusal)
    }

    pub(crate) fn once(&self, digest: u64, render: impl FnOnce() -> Output) -> Output {
        let outputs = || self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
        let known = outputs().get(&digest).cloned();
        known.unwrap_or_else(|| {
            let output = render();
            outputs().insert(digest, output.clone());
            output
        })
    }
}
