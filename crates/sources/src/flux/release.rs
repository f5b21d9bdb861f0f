//! A HelmRelease: a chart, its values from several places, and post-renderers.

use clearance_engine::model::unjudged::Gap;
use serde_json::{Value, json};

use super::kustomization::patches;
use crate::{
    Recipe, Release, Values,
    catalogue::Lookup,
    helm::{ChartSource, Remote},
    json::{given, items, map_strings, mapping_in, name, nested, scalar, text},
    program::Failure,
    unit::Order,
};

/// Helm refuses a longer name, and Flux puts a digest in place of its end.
const NAME_BYTES: usize = 53;

pub fn order(lookup: &Lookup<'_>) -> Result<Order, Failure> {
    let (owner, spec) = (lookup.owner, &lookup.owner.object["spec"]);
    let target = given(&spec["targetNamespace"]);
    let usual = target.into_iter().chain([name(&owner.object)]).collect::<Vec<_>>().join("-");
    let release_name = given(&spec["releaseName"])
        .unwrap_or(usual[..usual.floor_char_boundary(NAME_BYTES)].trim_end_matches(['-', '.']));
    let namespace = target.or(owner.namespace.as_deref());
    let (chart, mut values) = chart(lookup, spec)?;
    let (mut gaps, mut secrets, mut targeted) = (Vec::new(), Vec::new(), Vec::new());
    for reference in items(&spec["valuesFrom"]) {
        let key = given(&reference["valuesKey"]).unwrap_or("values.yaml");
        let Some(written) = lookup.data(reference).and_then(|mut data| data.remove(key)) else {
            let is_known_absent = reference["optional"] == true && lookup.find(reference).is_none();
            gaps.extend((!is_known_absent).then(|| Gap {
                reason: format!(
                    "the verdict lacks the values in {} `{}`",
                    text(&reference["kind"]),
                    text(&reference["name"])
                ),
                cure:
                    "add a plain copy of that object to the input, with values that stand in for the real ones".into(),
            }));
            continue;
        };
        let layer =
            given(&reference["targetPath"]).map_or_else(|| mapping_in(&written), |path| at_path(path, &written));
        if reference["kind"] == "Secret" {
            collect_strings(&layer, &mut secrets);
        }
        // Flux lets a value with a path win even over `values`.
        if given(&reference["targetPath"]).is_some() { &mut targeted } else { &mut values }.push(Values::Inline(layer));
    }
    values.extend(spec.get("values").filter(|own| own.is_object()).cloned().map(Values::Inline));
    values.append(&mut targeted);
    let post_renderers = items(&spec["postRenderers"]).iter().map(|one| patches(&one["kustomize"])).collect();
    let release = Release {
        values,
        post_renderers,
        ..Release::new(chart, Some(release_name.into()), namespace.unwrap_or("default"))
    };
    Ok(Order { gaps, secrets, values_at: Some("/spec/values".into()), ..Order::new(Recipe::Chart(release), namespace) })
}

fn collect_strings(value: &Value, strings: &mut Vec<String>) {
    let _ = map_strings(value, &mut |text| {
        strings.push(text.into());
        Ok::<_, ()>(json!(text))
    });
}

/// As `helm --set PATH=VALUE`.
fn at_path(path: &str, value: &str) -> Value {
    let typed =
        serde_json::from_str(value).ok().filter(|one: &Value| one.is_boolean() || one.is_i64() || one.is_null());
    let value = typed.unwrap_or_else(|| value.trim_matches(['"', '\'']).into());
    path.replace("\\.", "\0").rsplit('.').fold(value, |inner, key| {
        let (key, index) = key
            .strip_suffix(']')
            .and_then(|key| key.split_once('['))
            .map_or((key, None), |(key, index)| (key, index.parse::<u8>().ok()));
        let inner = index.map_or(inner.clone(), |index| (0..index).map(|_| Value::Null).chain([inner]).collect());
        nested([key.replace('\0', ".")], inner)
    })
}

/// The chart, and the `valuesFiles` that go with it.
fn chart(lookup: &Lookup<'_>, spec: &Value) -> Result<(ChartSource, Vec<Values>), Failure> {
    let Some(reference) = spec.get("chartRef") else { return from_template(lookup, &spec["chart"]["spec"]) };
    let absent = || {
        let reason = format!("{} `{}` is not in the input", text(&reference["kind"]), text(&reference["name"]));
        Failure::lacking(reason, "check the folder that holds it too")
    };
    let source = &lookup.find(reference).ok_or_else(absent)?["spec"];
    if reference["kind"] == "HelmChart" {
        return from_template(lookup, source);
    }
    let (repository, name) = text(&source["url"]).trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    // A tag beside a digest says which version that is, and a package on disk has only its version.
    let version = ["semver", "tag", "digest"]
        .iter()
        .map(|key| scalar(&source["ref"][key]))
        .find(|one| !one.is_empty() && one != "latest");
    let (repository, name, is_plain_http) = (repository.into(), name.into(), source["insecure"] == true);
    Ok((
        ChartSource::Remote(Remote { repository, name, version: version.unwrap_or_default(), is_plain_http }),
        Vec::new(),
    ))
}

fn from_template(lookup: &Lookup<'_>, spec: &Value) -> Result<(ChartSource, Vec<Values>), Failure> {
    let (reference, may_lack) = (&spec["sourceRef"], spec["ignoreMissingValuesFiles"] == true);
    let files = items(&spec["valuesFiles"]).iter().chain(spec.get("valuesFile")).map(text);
    if reference["kind"] != "HelmRepository" {
        let found =
            files.map(|file| super::in_source(lookup, reference, file)).filter(|found| found.is_ok() || !may_lack);
        let chart = super::in_source(lookup, reference, text(&spec["chart"]))?;
        return Ok((ChartSource::Local(chart), found.map(|file| file.map(Values::File)).collect::<Result<_, _>>()?));
    }
    let source = lookup.find(reference).map_or(&Value::Null, |source| &source["spec"]);
    let remote = Remote {
        repository: text(&source["url"]).into(),
        name: text(&spec["chart"]).into(),
        version: scalar(&spec["version"]),
        is_plain_http: source["insecure"] == true,
    };
    Ok((
        ChartSource::Remote(remote),
        files.map(|file| Values::InChart(file.trim_start_matches("./").into(), may_lack)).collect(),
    ))
}
