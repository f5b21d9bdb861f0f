//! What pulls have read, by digest. It can be removed at any time, and a fault in it only costs another pull.

use std::{
    env, fs,
    io::{self, Write},
    path::PathBuf,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::bytes::Digest;

/// A change to what is stored takes a new name.
const FOLDER: &str = "clearance/images-2";

/// Without a folder it holds nothing.
#[derive(Clone, Debug, Default)]
pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn of_user() -> Self {
        let base = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        Self(base.or_else(|| Some(env::home_dir()?.join(".cache"))).map(|base| base.join(FOLDER)))
    }

    /// The bytes with this digest, or those that `fetch` gives.
    pub fn document(&self, digest: &Digest, fetch: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        let is_sound = |bytes: &Vec<u8>| io::copy(&mut digest.check(&bytes[..]), &mut io::sink()).is_ok();
        if let Some(bytes) = self.read("documents", digest).filter(is_sound) {
            return Ok(bytes);
        }
        fetch()
            .inspect(|bytes| _ = is_sound(bytes).then(|| self.write("documents", digest, |out| out.write_all(bytes))))
    }

    /// What was worked out from the bytes with this digest, or what `make` works out now.
    pub fn value<T: Serialize + DeserializeOwned>(
        &self,
        local_images: &str,
        digest: &Digest,
        make: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        if let Some(value) = self.read(local_images, digest).and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(value);
        }
        make().inspect(|value| _ = self.write(local_images, digest, |out| Ok(serde_json::to_writer(out, value)?)))
    }

    fn read(&self, local_images: &str, digest: &Digest) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?.join(local_images).join(digest.to_path())).ok()
    }

    fn write(
        &self,
        local_images: &str,
        digest: &Digest,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Option<()> {
        let path = self.0.as_ref()?.join(local_images).join(digest.to_path());
        fs::create_dir_all(path.parent()?).ok()?;
        let mut file = io::BufWriter::new(tempfile::NamedTempFile::new_in(path.parent()?).ok()?);
        fill(&mut file).ok()?;
        file.into_inner().ok()?.persist(path).ok().map(drop)
    }
}
