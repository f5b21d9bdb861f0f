//! Temporary folders and child processes, kept on one list so that none outlives the run.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::{Mutex, MutexGuard, PoisonError, RwLock},
};

use clearance_manifest::deployed::real_path;

/// Held for reading by whoever adds a file or a child. `clean_up` takes it for good.
static RUNNING: RwLock<()> = RwLock::new(());
static FOLDERS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Each leads a process group.
static CHILDREN: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills every child and removes every temporary folder, for a process that is about to end. Whatever tries to make
/// another then waits for ever.
pub fn clean_up() {
    std::mem::forget(RUNNING.write());
    // Whoever waits for a child must not report its death.
    let children = locked(&CHILDREN);
    children.iter().copied().for_each(kill_group);
    std::mem::forget(children);
    for folder in locked(&FOLDERS).iter() {
        // A child that is dying may still add a file.
        let _ = (0..3).find(|_| fs::remove_dir_all(folder).is_ok() || !folder.exists());
    }
}

fn kill_group(_leader: u32) {
    #[cfg(unix)]
    if let Some(leader) = _leader.try_into().ok().and_then(rustix::process::Pid::from_raw) {
        // This fails only where the group is gone.
        let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
    }
}

/// A child that is killed, with all that it has started, when this is dropped.
pub(crate) struct Supervised(pub Child);

impl Supervised {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let _running = RUNNING.read();
        command.spawn().inspect(|child| _ = locked(&CHILDREN).insert(child.id())).map(Self)
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        kill_group(self.0.id());
        let _ = self.0.kill().and_then(|()| self.0.wait());
        locked(&CHILDREN).remove(&self.0.id());
    }
}

/// A temporary folder that only this user may enter, since values from Secrets pass through it.
#[derive(Debug)]
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let _running = RUNNING.read();
        let path = real_path(&builder.prefix("clearance-").tempdir()?.keep());
        locked(&FOLDERS).insert(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Lets `add` make files in this folder.
    pub fn fill<T>(&self, add: impl FnOnce(&Path) -> T) -> T {
        let _running = RUNNING.read();
        add(&self.0)
    }

    /// Writes the file at `name` in this folder, and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<PathBuf> {
        let (path, mut options) = (self.0.join(name), fs::File::options());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let _running = RUNNING.read();
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        io::Write::write_all(&mut options.write(true).create(true).truncate(true).open(&path)?, bytes)?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        locked(&FOLDERS).remove(&self.0);
    }
}
