//! A Kustomization's `postBuild`: its variables, and what the input does not say of them.

use std::collections::{BTreeMap, BTreeSet};

use clearance_manifest::{deployed::RenderedDocument, objects_in};
use clearance_model::{
    json::{entries, items, name, text},
    overlay_scope::STAND_IN,
    unjudged::Gap,
    wording::ticked,
};
use itertools::Itertools;
use serde_json::Value;

use super::envsubst;
use crate::{
    catalogue::{self, Lookup},
    encrypted,
    failure::RenderFailure,
    json::scalar,
};

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Debug, Default, Hash)]
pub struct Variables {
    /// `None` for one that is encrypted.
    values: BTreeMap<String, Option<String>>,
    /// The variables that no object in `unread` can override, since they are set after those.
    settled: BTreeSet<String>,
    /// The objects with more of them that are not in the input, or are encrypted.
    unread: Vec<String>,
    has_absent: bool,
    /// Flux substitutes nothing where it has no variables, and only optional objects might give it some.
    may_be_off: bool,
    is_strict: Option<bool>,
    pub secrets: Vec<String>,
}

impl Variables {
    /// `None` where Flux substitutes nothing.
    pub fn of(lookup: &Lookup<'_>) -> Option<Self> {
        let post_build = lookup.owner.object["spec"].get("postBuild")?;
        let mut own = Self { is_strict: lookup.is_flux_strict(), ..Self::default() };
        let mut is_on = post_build["substituteStrategy"] == "Always";
        for reference in items(&post_build["substituteFrom"]) {
            let Some(data) = lookup.find(reference).map(catalogue::data) else {
                is_on |= reference["optional"] != true;
                own.unread.push(catalogue::title(reference));
                (own.has_absent, own.settled) = (true, BTreeSet::new());
                continue;
            };
            own.unread.extend(data.values().any(|value| encrypted::is_in(value)).then(|| catalogue::title(reference)));
            for (name, value) in data.into_iter().sorted() {
                let plain = Some(value).filter(|value| !encrypted::is_in(value));
                own.secrets.extend(plain.clone().filter(|_| reference["kind"] == "Secret"));
                own.set(name, plain);
            }
        }
        entries(&post_build["substitute"]).for_each(|(name, value)| own.set(name.clone(), Some(scalar(value))));
        own.may_be_off = !is_on && own.values.is_empty();
        (!own.may_be_off || own.has_absent).then_some(own)
    }

    fn set(&mut self, name: String, value: Option<String>) {
        self.settled.insert(name.clone());
        self.values.insert(name, value.map(|value| value.replace('\n', "")));
    }

    /// The documents with the variables in place, and what a verdict on them lacks.
    pub fn substitute(
        &self,
        documents: &[RenderedDocument],
    ) -> Result<(Vec<RenderedDocument>, Vec<Gap>), RenderFailure> {
        let is_name = |name: &str| {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if let Some(name) = self.values.keys().find(|name| !is_name(name)) {
            return Err(RenderFailure::broken(format!("post build failed: '{name}' var name is invalid")));
        }
        let (mut unknown, mut unset, mut all) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        let mut look_up = |name: &str, has_default: bool| {
            let value = self.values.get(name);
            let is_unknown = value == Some(&None) || (self.has_absent && !self.settled.contains(name));
            unknown.extend(is_unknown.then(|| name.to_owned()));
            unset.extend((!is_unknown && value.is_none() && !has_default).then(|| name.to_owned()));
            let stands_in = is_unknown && (!has_default || value.is_some());
            value.cloned().flatten().unwrap_or_else(|| if stands_in { STAND_IN.into() } else { String::new() })
        };
        for document in documents {
            let objects = || objects_in(&document.text).into_iter();
            let is_off =
                |one: Value| ["labels", "annotations"].iter().any(|key| one["metadata"][key][SWITCH] == "disabled");
            let stays = !document.text.contains('$') || (document.text.contains(SWITCH) && objects().any(is_off));
            let text = match (!stays).then(|| envsubst::substitute(&document.text, &mut look_up)) {
                Some(Ok(text)) => text,
                Some(Err(fault)) if !self.may_be_off => {
                    let title = objects().map(|one| format!("{} `{}`", text(&one["kind"]), name(&one))).join(", ");
                    let cure = format!(
                        "write `$$` for a dollar sign that starts no variable, or annotate it with `{SWITCH}: disabled`"
                    );
                    return Err(RenderFailure::broken(format!("post build failed for {title}: {fault}")).cured_by(cure));
                }
                _ => document.text.clone(),
            };
            all.push(RenderedDocument { text, written: document.written.clone() });
        }
        Ok((all, self.gap_of_unknown(&unknown).into_iter().chain(self.gap_of_unset(&unset)?).collect()))
    }

    fn gap_of_unknown(&self, names: &BTreeSet<String>) -> Option<Gap> {
        (!names.is_empty()).then(|| Gap {
            is_partial: true,
            reason: format!(
                "it was rendered without variables that may be in {}: {}",
                self.unread.join(" or "),
                ticked(names)
            ),
            cure: "pass a plain copy of that object with `--with`, with stand-in values".into(),
        })
    }

    fn gap_of_unset(&self, names: &BTreeSet<String>) -> Result<Option<Gap>, RenderFailure> {
        let cure = "set it in `postBuild`, give it a default as `${NAME:=VALUE}`, or write `$${NAME}` to keep the text";
        let outcome = match self.is_strict {
            _ if names.is_empty() => return Ok(None),
            Some(true) => {
                let reason = format!("post build failed: variable not set (strict mode): {}", ticked(names));
                return Err(RenderFailure::broken(reason).cured_by(cure));
            }
            Some(false) => "this Flux leaves it empty, and Flux 2.9 fails the build",
            None => "from Flux 2.9 that fails the build, and the input does not show which Flux runs",
        };
        Ok(Some(Gap {
            is_partial: true,
            reason: format!("a variable is not set; {outcome}: {}", ticked(names)),
            cure: cure.into(),
        }))
    }
}
