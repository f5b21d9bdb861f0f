//! What `helm` and `kustomize` have printed, by the digest of all that they were given. The folder can be removed at any
//! time, and a fault in it only costs another rendering.

use std::{
    env, fs,
    hash::Hash,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use clearance_download::cache;

use crate::{digest, failure::RenderFailure, once::Once, program::ExternalProgram, scratch::Scratch, secrets};

/// A change to what is stored takes a new name.
const FOLDER: &str = "renderings-1";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// No real `helm`, `kustomize` or `kubectl` is smaller.
const SHIM_BYTES: u64 = 1 << 20;

pub(crate) struct RenderCache {
    folder: PathBuf,
    timeout: Duration,
    programs: Once<&'static str, String>,
    swept: OnceLock<()>,
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    fs::metadata(file).and_then(|found| Ok((found.len(), found.modified()?))).ok()
}

impl RenderCache {
    pub fn new(cache: &Path, timeout: Duration) -> Self {
        Self { folder: cache.join(FOLDER), timeout, programs: Once::default(), swept: OnceLock::new() }
    }

    /// What one of `programs` printed for these `inputs`, or what `run` has it print now.
    pub fn output(
        &self,
        programs: &[&'static str],
        inputs: impl Hash,
        run: impl FnOnce() -> Result<String, RenderFailure>,
    ) -> Result<String, RenderFailure> {
        let programs: Vec<_> = programs.iter().map(|name| self.programs.get(name, || self.identity(name))).collect();
        let file = self.folder.join(digest::of_value((env!("CARGO_PKG_VERSION"), programs, inputs)));
        let kept = fs::read_to_string(&file).ok().and_then(|text| {
            let (sum, output) = text.split_once('\n')?;
            (sum == digest::of_bytes(output.as_bytes())).then(|| output.to_owned())
        });
        kept.map_or_else(|| run().inspect(|output| _ = self.keep(&file, output)), Ok)
    }

    fn keep(&self, file: &Path, output: &str) -> Option<()> {
        if secrets::has_plain_secret(output) {
            return None;
        }
        self.swept.get_or_init(|| self.sweep());
        cache::keep(file, format!("{}\n{output}", digest::of_bytes(output.as_bytes())).as_bytes()).ok()
    }

    fn sweep(&self) {
        let is_old =
            |file: &PathBuf| stamp(file).is_some_and(|(_, time)| time.elapsed().is_ok_and(|age| age > KEPT_FOR));
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(is_old).for_each(|file| _ = fs::remove_file(file));
    }

    /// Changes whenever the program does. A version manager's shim stays the same, and so is asked.
    fn identity(&self, name: &'static str) -> String {
        let search_path = env::var_os("PATH").unwrap_or_default();
        let file_name = format!("{name}{}", env::consts::EXE_SUFFIX);
        let found = env::split_paths(&search_path).map(|folder| folder.join(&file_name)).find(|file| file.is_file());
        let Some(real) = found.and_then(|file| file.canonicalize().ok()) else { return String::new() };
        let is_shim = !real.ends_with(&file_name) || stamp(&real).is_none_or(|(size, _)| size < SHIM_BYTES);
        let version = Some(name).filter(|_| is_shim).and_then(|name| {
            let scratch = Scratch::new().ok()?;
            let program = ExternalProgram::isolated(name, &scratch, self.timeout).args(["version"]);
            program.args((name == "kubectl").then_some("--client")).run("failed").ok()
        });
        format!("{real:?} {:?} {version:?}", stamp(&real))
    }
}
