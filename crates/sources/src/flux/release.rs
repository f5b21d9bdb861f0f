//! A HelmRelease: a chart, its values from several places, and post-renderers.

use clearance_model::{
    json::{given, items, name, text},
    unjudged::Gap,
};
use serde_json::{Value, json};

use super::kustomization::{common_metadata, patches};
use crate::{
    HelmRelease, Recipe, Values,
    catalogue::Lookup,
    failure::{FailureCause, RenderFailure},
    helm::{ChartSource, Remote, set_flag::at_path},
    json::{mapping_in, scalar},
    unit::Order,
};

/// Helm refuses a longer name, and Flux puts a digest in place of its end.
const NAME_BYTES: usize = 53;

pub fn order(lookup: &Lookup<'_>) -> Result<Order, RenderFailure> {
    let (owner, spec) = (lookup.owner, &lookup.owner.object["spec"]);
    let target = given(&spec["targetNamespace"]);
    let usual = target.into_iter().chain([name(&owner.object)]).collect::<Vec<_>>().join("-");
    let release_name = given(&spec["releaseName"])
        .unwrap_or(usual[..usual.floor_char_boundary(NAME_BYTES)].trim_end_matches(['-', '.']));
    let namespace = target.or(owner.namespace.as_deref());
    let (chart, mut values) = chart(lookup, spec)?;
    // `valuesFiles` take the place of the chart's own values.
    let has_defaults = values.is_empty() || values.iter().any(|file| is_default(file, &chart));
    let (mut gaps, mut secrets, mut targeted) = (Vec::new(), Vec::new(), Vec::new());
    for reference in items(&spec["valuesFrom"]) {
        let key = given(&reference["valuesKey"]).unwrap_or("values.yaml");
        let Some(written) = lookup.data(reference).and_then(|mut data| data.remove(key)) else {
            let is_known_absent = reference["optional"] == true && lookup.find(reference).is_none();
            gaps.extend((!is_known_absent).then(|| Gap {
                is_partial: true,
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
            secrets.extend(crate::secrets::scalars(&layer));
        }
        // Flux lets a value with a path win even over `values`.
        if given(&reference["targetPath"]).is_some() { &mut targeted } else { &mut values }.push(Values::Inline(layer));
    }
    values.extend(spec.get("values").filter(|own| own.is_object()).cloned().map(Values::Inline));
    values.append(&mut targeted);
    let labelling = Some(common_metadata(spec)).filter(|all| !all.is_empty()).map(|all| json!({"transformers": all}));
    let post_renderers = items(&spec["postRenderers"]).iter().map(|one| patches(&one["kustomize"]));
    let release = HelmRelease {
        values,
        has_defaults,
        post_renderers: post_renderers.chain(labelling).collect(),
        ..HelmRelease::new(chart, Some(release_name.into()), namespace.unwrap_or("default"))
    };
    Ok(Order {
        gaps,
        secrets,
        install: crate::install::of_helm_release(spec),
        values_at: Some("/spec/values".into()),
        ..Order::new(Recipe::Chart(release), namespace)
    })
}

fn is_default(file: &Values, chart: &ChartSource) -> bool {
    match (file, chart) {
        (Values::File(file), ChartSource::Local(chart)) => *file == chart.join("values.yaml"),
        (Values::InChart(name, _), _) => name == "values.yaml",
        _ => false,
    }
}

/// The chart, and the `valuesFiles` that go with it.
fn chart(lookup: &Lookup<'_>, spec: &Value) -> Result<(ChartSource, Vec<Values>), RenderFailure> {
    let Some(reference) = spec.get("chartRef") else { return from_template(lookup, &spec["chart"]["spec"]) };
    let absent = || {
        let reason = format!("{} `{}` is not in the input", text(&reference["kind"]), text(&reference["name"]));
        RenderFailure::lacking(reason, "check the folder that holds it too")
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

fn from_template(lookup: &Lookup<'_>, spec: &Value) -> Result<(ChartSource, Vec<Values>), RenderFailure> {
    let (reference, may_lack) = (&spec["sourceRef"], spec["ignoreMissingValuesFiles"] == true);
    let files = items(&spec["valuesFiles"]).iter().chain(spec.get("valuesFile")).map(text);
    if reference["kind"] != "HelmRepository" {
        let found = files
            .map(|file| super::in_source(lookup, reference, file))
            .filter(|found| !may_lack || !found.as_ref().is_err_and(|failure| failure.cause == FailureCause::Lacking));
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
