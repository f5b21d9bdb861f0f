//! What many findings ask of one file. An ApplicationSet's file grows with the number of its findings.

use std::{
    hash::Hash,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use foldhash::HashMap;

use super::Spot;
use crate::input::Input;

pub(super) struct Answers<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Answers<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Answers<K, V> {
    pub fn get(&self, question: K, work_out: impl FnOnce() -> V) -> V {
        let locked = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = locked().get(&question).cloned();
        known.unwrap_or_else(|| {
            let answer = work_out();
            locked().insert(question, answer.clone());
            answer
        })
    }
}

/// Each question is a file, and words that stand for what is looked for in it.
#[derive(Default)]
pub(crate) struct Memo {
    texts: Answers<PathBuf, Arc<str>>,
    pub(super) may_patch: Answers<(PathBuf, String), bool>,
    pub(super) names: Answers<(PathBuf, (String, String)), Option<Spot>>,
    pub(super) values: Answers<(PathBuf, String), Option<(String, Spot)>>,
}

impl Memo {
    pub(super) fn text(&self, file: &Path) -> Arc<str> {
        self.texts.get(file.into(), || Input::Path(file.into()).text().unwrap_or_default().into())
    }
}
