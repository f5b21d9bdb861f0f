//! A HelmRelease: a chart, its values from several places, and post-renderers.

use clearance_model::{
    json::{given, items, name, text},
    unjudged::Gap,
};
use serde_json::{Value, json};

use super::{
    kustomization::{common_metadata, patches},
    source, values_from,
};
use crate::{
    HelmRelease, Recipe, Values, catalogue,
    catalogue::Lookup,
    digest,
    failure::{FailureCause, RenderFailure},
    helm::{ChartSource, Remote},
    json::scalar,
    unit::Order,
};

/// Helm refuses a longer name, and Flux puts a digest in place of its end.
const NAME_BYTES: usize = 53;

pub fn order(lookup: &Lookup<'_>) -> Result<Order, RenderFailure> {
    let (owner, spec) = (lookup.owner, &lookup.owner.object["spec"]);
    let target = given(&spec["targetNamespace"]);
    let usual = target.into_iter().chain([name(&owner.object)]).collect::<Vec<_>>().join("-");
    let release_name = shortened(given(&spec["releaseName"]).unwrap_or(&usual));
    let namespace = target.or(owner.namespace.as_deref());
    let (chart, mut values) = chart(lookup, spec)?;
    // `valuesFiles` take the place of the chart's own values.
    let has_defaults = values.is_empty() || values.iter().any(|file| is_default(file, &chart));
    let values_from::Layers { values: own, mut gaps, secrets } = values_from::of(lookup, spec)?;
    values.extend(own.into_iter().map(Values::Inline));
    gaps.extend((spec["upgrade"]["preserveValues"] == true).then(|| Gap {
        is_partial: true,
        reason: "`preserveValues` keeps the values of its last install, which the input does not have".into(),
        cure: "put every value into the release, and remove `preserveValues`".into(),
    }));
    let (install, upgrade) = (&spec["install"], &spec["upgrade"]);
    let switches = [("disableHooks", "--no-hooks"), ("disableSchemaValidation", "--skip-schema-validation")];
    let flags = switches
        .into_iter()
        .filter(|(key, _)| install[key] == true && (upgrade[key] == true || *key != "disableHooks"));
    let skips_crds = given(&install["crds"]).map_or(install["skipCRDs"] == true, |policy| policy == "Skip");
    let labelling = Some(common_metadata(spec)).filter(|all| !all.is_empty()).map(|all| json!({"transformers": all}));
    let post_renderers = items(&spec["postRenderers"]).iter().map(|one| patches(&one["kustomize"]));
    let release = HelmRelease {
        values,
        has_defaults,
        post_renderers: post_renderers.chain(labelling).collect(),
        post_renders_hooks: spec["postRenderStrategy"] != "nohooks",
        has_crds: !skips_crds || given(&upgrade["crds"]).is_some_and(|policy| policy != "Skip"),
        flags: flags.map(|(_, flag)| flag.into()).collect(),
        ..HelmRelease::new(chart, Some(release_name), namespace.unwrap_or("default"))
    };
    Ok(Order {
        gaps,
        secrets,
        install: crate::install::of_helm_release(spec),
        values_at: Some("/spec/values".into()),
        ..Order::new(Recipe::Chart(release), namespace)
    })
}

fn shortened(name: &str) -> String {
    const DIGITS: usize = 12;
    match name.len() > NAME_BYTES {
        true => format!(
            "{}-{}",
            &name[..name.floor_char_boundary(NAME_BYTES - DIGITS - 1)],
            &digest::of_bytes(name.as_bytes())[..DIGITS]
        ),
        false => name.into(),
    }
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
    let (selector, digest) = (&source["ref"], given(&source["ref"]["digest"]).map(String::from));
    if digest.is_none() && given(&selector["semver"]).and(given(&selector["semverFilter"])).is_some() {
        return Err(RenderFailure::unsupported(format!("the `semverFilter` of {}", catalogue::title(reference))));
    }
    let version =
        ["semver", "tag"].iter().map(|key| scalar(&selector[key])).find(|one| !one.is_empty() && one != "latest");
    let (repository, name, is_plain_http) = (repository.into(), name.into(), source["insecure"] == true);
    Ok((
        ChartSource::Remote(Remote { repository, name, version: version.unwrap_or_default(), digest, is_plain_http }),
        Vec::new(),
    ))
}

fn from_template(lookup: &Lookup<'_>, spec: &Value) -> Result<(ChartSource, Vec<Values>), RenderFailure> {
    let (reference, may_lack) = (&spec["sourceRef"], spec["ignoreMissingValuesFiles"] == true);
    let files = items(&spec["valuesFiles"]).iter().chain(spec.get("valuesFile")).map(text);
    if reference["kind"] != "HelmRepository" {
        let chart = source::find(lookup, reference, text(&spec["chart"]))?.path;
        // The source is found, so a file that is not is absent from it.
        let found = files
            .map(|file| source::find(lookup, reference, file).map(|found| found.path))
            .filter(|found| !may_lack || !found.as_ref().is_err_and(|failure| failure.cause != FailureCause::Aborted));
        return Ok((ChartSource::Local(chart), found.map(|file| file.map(Values::File)).collect::<Result<_, _>>()?));
    }
    let source = lookup.find(reference).map_or(&Value::Null, |source| &source["spec"]);
    let remote = Remote {
        repository: text(&source["url"]).into(),
        name: text(&spec["chart"]).into(),
        version: scalar(&spec["version"]),
        digest: None,
        is_plain_http: source["insecure"] == true,
    };
    Ok((
        ChartSource::Remote(remote),
        files.map(|file| Values::InChart(file.trim_start_matches("./").into(), may_lack)).collect(),
    ))
}
