//! Finds the Kubernetes programs, and installs them on first use.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use crate::{DEFAULT_VERSION, skip};

/// `kubectl` of the default version.
pub fn kubectl() -> PathBuf {
    provided("kubectl").unwrap_or_else(|| conda_program("kubernetes-client", DEFAULT_VERSION, "kubectl"))
}

/// `kubeadm` of the default version.
pub fn kubeadm() -> PathBuf {
    server_program(DEFAULT_VERSION, "kubeadm")
}

pub(crate) fn etcd() -> PathBuf {
    provided("etcd").unwrap_or_else(|| conda_program("etcd", "3.4.16", "etcd"))
}

/// `KUBEBUILDER_ASSETS` holds one release, so it stands in for the default version only.
pub(crate) fn server_program(version: &str, name: &str) -> PathBuf {
    let provided = provided(name).filter(|_| version == DEFAULT_VERSION);
    provided.unwrap_or_else(|| conda_program("kubernetes-server", version, name))
}

fn provided(name: &str) -> Option<PathBuf> {
    Some(Path::new(&env::var_os("KUBEBUILDER_ASSETS")?).join(name)).filter(|path| path.is_file())
}

/// A program on the `PATH`. Without it, the test is skipped.
pub fn installed(name: &str) -> PathBuf {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| skip(format!("it needs `{name}`")))
}

/// A program of a conda-forge package, installed into the user's cache folder if it is not there yet.
pub fn conda_program(package: &str, version: &str, name: &str) -> PathBuf {
    let cache = cache_folder();
    let prefix = cache.join(format!("{package}-{version}"));
    let complete = prefix.join(".complete");
    if !complete.exists() {
        fs::create_dir_all(&cache).expect("the cache folder can be created");
        let lock = File::create(cache.join(".lock")).expect("the cache folder is writable");
        lock.lock().expect("the cache folder can be locked");
        if !complete.exists() {
            install(&format!("{package}={version}"), &prefix);
            File::create(&complete).expect("the cache folder is writable");
        }
    }
    prefix.join("bin").join(name)
}

fn install(package: &str, prefix: &Path) {
    if prefix.exists() {
        fs::remove_dir_all(prefix).expect("an interrupted installation can be removed");
    }
    let output = Command::new("micromamba")
        .args(["create", "--quiet", "--yes", "--channel", "conda-forge", package, "--prefix"])
        .arg(prefix)
        .output()
        .unwrap_or_else(|_| skip(format!("it needs {package}, and there is no `micromamba` to install that")));
    if !output.status.success() {
        skip(format!("it needs {package}, which cannot be installed: {}", String::from_utf8_lossy(&output.stderr)));
    }
}

fn cache_folder() -> PathBuf {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    base.expect("HOME or XDG_CACHE_HOME is set").join("clearance-tests")
}
