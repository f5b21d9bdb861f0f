//! A HelmRelease's `valuesFrom` and `values`, as layers for Helm.

use clearance_model::{
    json::{given, items},
    unjudged::Gap,
};
use serde_json::{Value, json};

use crate::{
    catalogue::{self, Lookup},
    encrypted,
    failure::RenderFailure,
    helm::set_flag::{self, PathStep},
    json::{first_document, overlay},
    secrets,
};

#[derive(Default)]
pub(super) struct Layers {
    /// The last wins.
    pub values: Vec<Value>,
    pub gaps: Vec<Gap>,
    pub secrets: Vec<String>,
}

pub(super) fn of(lookup: &Lookup<'_>, spec: &Value) -> Result<Layers, RenderFailure> {
    let (mut layers, mut inline) = (Layers::default(), spec.get("values").filter(|own| own.is_object()).cloned());
    for reference in items(&spec["valuesFrom"]) {
        let Some(written) = layers.text_of(lookup, reference)? else { continue };
        let is_secret = reference["kind"] == "Secret";
        match given(&reference["targetPath"]) {
            Some(path) => {
                let pairs = targeted(path, &written, reference)?;
                layers
                    .secrets
                    .extend(pairs.iter().filter(|_| is_secret).flat_map(|(_, value)| secrets::scalars(value)));
                layers.set(pairs, inline.as_mut().unwrap_or(&mut json!({})));
            }
            None => {
                let mut values = first_document(&written, catalogue::title(reference))?;
                if !values.is_object() && !values.is_null() {
                    return Err(RenderFailure::broken(format!(
                        "the values in {} are not a mapping",
                        catalogue::title(reference)
                    )));
                }
                encrypted::remove(&mut values);
                layers.secrets.extend(secrets::scalars(&values).into_iter().filter(|_| is_secret));
                layers.values.extend(values.is_object().then_some(values));
            }
        }
    }
    layers.values.extend(inline);
    Ok(layers)
}

fn targeted(path: &str, written: &str, reference: &Value) -> Result<Vec<(Vec<PathStep>, Value)>, RenderFailure> {
    let is_quoted = ['\'', '"'].into_iter().any(|mark| written.starts_with(mark) && written.ends_with(mark));
    let pairs = match reference["literal"] == true {
        true => set_flag::parse(&format!("{path}="), false)
            .map(|pairs| pairs.into_iter().map(|(path, _)| (path, json!(written))).collect()),
        false if is_quoted => set_flag::parse(&format!("{path}={}", written.trim_matches(['\'', '"'])), false),
        false => set_flag::parse(&format!("{path}={written}"), true),
    };
    pairs.map_err(|fault| {
        RenderFailure::broken(format!("{} cannot be set at `{path}`: {fault}", catalogue::title(reference)))
    })
}

impl Layers {
    /// `None` where there is nothing to add, with a gap if there may be something in the cluster.
    fn text_of(&mut self, lookup: &Lookup<'_>, reference: &Value) -> Result<Option<String>, RenderFailure> {
        let (key, title) = (given(&reference["valuesKey"]).unwrap_or("values.yaml"), catalogue::title(reference));
        let Some(object) = lookup.find(reference) else {
            let condition = if reference["optional"] == true { ", if that exists" } else { "" };
            self.gaps.push(Gap {
                is_partial: true,
                reason: format!("it was rendered without the values in {title}{condition}"),
                cure: "pass a plain copy of that object with `--with`, with stand-in values".into(),
            });
            return Ok(None);
        };
        match catalogue::data(object).remove(key) {
            Some(written) if encrypted::is_in(&written) => {
                self.gaps.push(encrypted::gap(title));
                // SOPS may leave some values of a file readable.
                let is_whole = written.starts_with("ENC[") || given(&reference["targetPath"]).is_some();
                Ok((!is_whole).then_some(written))
            }
            None if reference["optional"] != true && object.get("sops").is_none() => {
                Err(RenderFailure::broken(format!("{title} has no key `{key}`")).cured_by("correct `valuesKey`"))
            }
            written => Ok(written),
        }
    }

    /// Flux sets a path on all the values so far, the `inline` ones included, and in the end lays those over it again.
    /// They change too where the path leads into a mapping or a list that only they have.
    fn set(&mut self, pairs: Vec<(Vec<PathStep>, Value)>, inline: &mut Value) {
        let mut all = json!({});
        self.values.drain(..).for_each(|layer| overlay(&mut all, &layer));
        let before = all.clone();
        overlay(&mut all, inline);
        for (path, value) in pairs {
            let is_shared = |end: usize| match set_flag::at(inline, &path[..end]) {
                Some(Value::Object(_)) => !set_flag::at(&before, &path[..end]).is_some_and(Value::is_object),
                Some(Value::Array(_)) => set_flag::at(inline, &path[..=end]).is_some(),
                _ => false,
            };
            if (1..path.len()).any(is_shared) {
                set_flag::set(inline, &path, value.clone());
            }
            set_flag::set(&mut all, &path, value);
        }
        self.values.push(all);
    }
}
