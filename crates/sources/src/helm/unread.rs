//! The values that a chart never reads. Its text gives the suspects, and a rendering without them the proof.

use std::path::Path;

use clearance_manifest::deployed::RenderedDocument;
use clearance_model::{
    json::{entries, items},
    names,
};
use itertools::Itertools;
use serde_json::Value;

use super::{Fetched, HelmRelease, Values, set_flag};
use crate::{
    charts::{Chart, UnreadValue},
    context::RenderContext,
    files::Files,
    json::mapping_in,
};

struct Texts<'t> {
    /// All in which a chart can name a value.
    chart: Vec<&'t str>,
    /// Values can be templates too.
    values: String,
}

impl Texts<'_> {
    /// What follows each place at which `key` is named as a field or in quotes.
    fn after<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let in_text = move |text: &'a str, marks: &'static [char]| {
            let found = memchr::memmem::find_iter(text.as_bytes(), key).filter(move |at| text[..*at].ends_with(marks));
            found
                .map(move |at| &text[at + key.len()..])
                .filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        self.chart.iter().flat_map(move |text| in_text(text, &['.', '"', '`'])).chain(in_text(&self.values, &['.']))
    }

    /// The keys that templates read directly below `keys`.
    fn below<'a>(&'a self, keys: &'a [String]) -> impl Iterator<Item = &'a str> {
        let rests = self.after(keys.last().map_or("Values", String::as_str)).filter_map(|rest| rest.strip_prefix('.'));
        rests.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
    }

    fn suspects(
        &self,
        own: &Value,
        defaults: &Value,
        keys: &mut Vec<String>,
        found: &mut Vec<(Vec<String>, Option<String>)>,
    ) {
        // A mapping that a template takes as a whole may hold any key.
        let is_taken_whole = keys.last().is_some_and(|last| self.after(last).any(|rest| !rest.starts_with('.')));
        for (key, value) in entries(own).filter(|(key, _)| *key != "global" && !key.is_empty()) {
            let is_known = defaults.get(key).is_some() || self.after(key).next().is_some();
            let known = || entries(defaults).map(|(key, _)| key.as_str()).chain(self.below(keys));
            let nearest = (!is_known).then(|| names::nearest(key, known()).map(String::from)).flatten();
            keys.push(key.clone());
            if is_known {
                self.suspects(value, &defaults[key], keys, found);
            } else if nearest.is_some() || (!is_taken_whole && (keys.len() == 1 || entries(defaults).next().is_some()))
            {
                found.push((keys.clone(), nearest));
            }
            keys.pop();
        }
    }
}

fn remove(values: &mut Value, keys: &[String]) -> bool {
    let Some((last, above)) = keys.split_last() else { return false };
    let holder = above.iter().try_fold(values, |outer, key| outer.get_mut(key)).and_then(Value::as_object_mut);
    holder.is_some_and(|holder| holder.shift_remove(last).is_some())
}

fn texts_of(chart: &Chart) -> Vec<&str> {
    let files = chart.all().into_iter().flat_map(|(_, chart)| &chart.files);
    let can_read =
        files.filter(|(name, _)| !name.ends_with(".md") && !name.starts_with("crds/") && !name.starts_with("tests/"));
    let texts = can_read.filter_map(|(name, bytes)| Some((name, str::from_utf8(bytes).ok()?)));
    // A condition in `Chart.yaml` reads a value, and `tpl` makes a template of any file.
    let reading = texts
        .filter(|(name, text)| ["Chart.yaml", "requirements.yaml"].contains(&name.as_str()) || text.contains("{{"));
    reading.map(|(_, text)| text).collect()
}

/// `rendered` is what `release` gives as it is. Without `wants_all`, only what looks like a slip is looked for.
pub(crate) fn find(
    release: &HelmRelease,
    fetched: &Fetched,
    rendered: &[RenderedDocument],
    wants_all: bool,
    context: &RenderContext,
) -> Vec<UnreadValue> {
    let Ok(layers) = release.layers(&fetched.chart, context) else { return Vec::new() };
    let own = release.own_values(&layers);
    if entries(&own).next().is_none() {
        return Vec::new();
    }
    let (texts, mut suspects) = (Texts { chart: texts_of(&fetched.chart), values: own.to_string() }, Vec::new());
    texts.suspects(&own, &fetched.chart.defaults(), &mut Vec::new(), &mut suspects);
    suspects.retain(|(_, nearest)| wants_all || nearest.is_some());
    suspects.retain(|(keys, _)| {
        let key = format!("{}:", keys[keys.len() - 1]);
        // A key that holds a YAML anchor is read through that.
        let is_anchor = layers.iter().any(|text| text.contains(&format!("{key} &")));
        !is_anchor && !rendered.iter().any(|document| document.text.contains(&format!(" {key}")))
    });
    let is_unread = |suspects: &[(Vec<String>, Option<String>)]| {
        let mut without = own.clone();
        suspects.iter().for_each(|(keys, _)| _ = remove(&mut without, keys));
        let flags = release.flags.iter().filter(|flag| set_flag::of_flag(flag).is_empty()).cloned().collect();
        let again =
            HelmRelease { values: vec![Values::Inline(without)], flags, ..release.clone() }.render(fetched, context);
        again.is_ok_and(|again| again.iter().map(|one| &one.text).eq(rendered.iter().map(|one| &one.text)))
    };
    if !suspects.is_empty() && !is_unread(&suspects) {
        // Some are read in a way that the text does not show. Those that look like slips get a proof of their own.
        let count = suspects.len();
        suspects.retain(|(_, nearest)| nearest.is_some());
        if suspects.is_empty() || suspects.len() == count || !is_unread(&suspects) {
            return Vec::new();
        }
    }
    let layers = release
        .values
        .iter()
        .zip(&layers)
        .filter(|_| !suspects.is_empty())
        .map(|(layer, text)| (layer, mapping_in(text)))
        .collect_vec();
    let unread = suspects.into_iter().map(|(keys, nearest)| {
        let last =
            layers.iter().rfind(|(_, values)| keys.iter().try_fold(values, |outer, key| outer.get(key)).is_some());
        let file = last.and_then(|(layer, _)| if let Values::File(file) = layer { Some(file.clone()) } else { None });
        UnreadValue { chart: fetched.chart.metadata.name.clone(), keys, nearest, file, outer_keys: None }
    });
    unread.collect()
}

/// Notes where `files`, the values files of outer charts, set a value that its release has from a template.
pub(crate) fn find_in_outer_files<'f>(
    value: &mut UnreadValue,
    mut files: impl Iterator<Item = &'f Path>,
    disk: &Files,
) {
    fn search(values: &Value, keys: &mut Vec<String>, wanted: &[String]) -> bool {
        keys.ends_with(wanted)
            || items(values).iter().any(|item| search(item, keys, wanted))
            || entries(values).any(|(key, inner)| {
                keys.push(key.clone());
                search(inner, keys, wanted) || keys.pop().is_none()
            })
    }
    let mut keys = Vec::new();
    if let Some(file) =
        files.find(|file| search(&mapping_in(&disk.text(file).unwrap_or_default()), &mut keys, &value.keys))
    {
        (value.file, value.outer_keys) = (Some(file.into()), Some(keys));
    }
}
