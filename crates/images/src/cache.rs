//! What pulls have read, by digest. It can be removed at any time, and a fault in it only costs another pull.

use std::{fs, io, path::PathBuf};

use clearance_download::cache;
use serde::{Serialize, de::DeserializeOwned};

use crate::bytes::Digest;

/// A change to what is stored takes a new name.
const FOLDER: &str = "images-3";

/// Without a folder it holds nothing.
#[derive(Clone, Debug, Default)]
pub struct Cache(Option<PathBuf>);

impl Cache {
    pub fn of_user() -> Self {
        Self(cache::of_user().map(|folder| folder.join(FOLDER)))
    }

    /// The bytes with this digest, or those that `fetch` gives.
    pub fn document(&self, digest: &Digest, fetch: impl FnOnce() -> io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        let is_sound = |bytes: &Vec<u8>| io::copy(&mut digest.check(&bytes[..]), &mut io::sink()).is_ok();
        if let Some(bytes) = self.read("documents", digest).filter(is_sound) {
            return Ok(bytes);
        }
        fetch().inspect(|bytes| _ = is_sound(bytes).then(|| self.write("documents", digest, bytes)))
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
        if let Some(json) = self.0.as_ref().and_then(|_| serde_json::to_string(&value).ok()) {
            self.write(shelf, digest, format!("{}\n{json}", Digest::of(json.as_bytes())).as_bytes());
        }
        Ok(value)
    }

    fn read(&self, shelf: &str, digest: &Digest) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?.join(shelf).join(digest.to_path())).ok()
    }

    fn write(&self, shelf: &str, digest: &Digest, bytes: &[u8]) -> Option<()> {
        cache::keep(&self.0.as_ref()?.join(shelf).join(digest.to_path()), bytes).ok()
    }
}
