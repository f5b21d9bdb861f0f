//! What pulls have read, by digest. It can be removed at any time, and a fault in it only costs another pull.

use std::{
    env, fs,
    io::{self, Write},
    path::PathBuf,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::bytes::Digest;

/// A change to what is stored takes a new name.
const FOLDER: &str = "clearance/images-3";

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
        shelf: &str,
        digest: &Digest,
        make: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        // The first line is the digest of the rest: a damaged file may still be JSON.
        let sound = |bytes: Vec<u8>| {
            let (stated, json) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
            serde_json::from_str(json).ok().filter(|_| Digest::of(json.as_bytes()).to_string() == stated)
        };
        if let Some(value) = self.read(shelf, digest).and_then(sound) {
            return Ok(value);
        }
        let value = make()?;
        self.write(shelf, digest, |out| {
            let json = serde_json::to_string(&value)?;
            write!(out, "{}\n{json}", Digest::of(json.as_bytes()))
        });
        Ok(value)
    }

    fn read(&self, shelf: &str, digest: &Digest) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?.join(shelf).join(digest.to_path())).ok()
    }

    fn write(&self, shelf: &str, digest: &Digest, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Option<()> {
        let path = self.0.as_ref()?.join(shelf).join(digest.to_path());
        fs::create_dir_all(path.parent()?).ok()?;
        let mut file = io::BufWriter::new(tempfile::NamedTempFile::new_in(path.parent()?).ok()?);
        fill(&mut file).ok()?;
        file.into_inner().ok()?.persist(path).ok().map(drop)
    }
}
