//! An ApplicationSet: a template of an Application, and generators of its parameters.

use clearance_model::{
    json::{entries, given, items, name},
    unjudged::Gap,
};
use itertools::Itertools;
use serde_json::Value;

use super::{application, generators::Generators, templating::Templating};
use crate::{
    catalogue::Lookup,
    context::RenderContext,
    failure::RenderFailure,
    json::{first_document, is_zero, overlay},
    unit::{Order, Orders},
};

pub fn orders(lookup: &Lookup<'_>, context: &RenderContext) -> Orders {
    let spec = &lookup.owner.object["spec"];
    let templating = Templating::of(spec);
    let generators = Generators { lookup, disk: &context.files, templating, gaps: Default::default() };
    let applications = |generator: &Value| {
        let mut template = spec["template"].clone();
        let own = entries(generator).filter_map(|(_, own)| own.get("template"));
        own.for_each(|own| overlay(&mut template, &without_zeros(own)));
        let made = |parameters: &Value| {
            let mut made = templating.fill_all(&template, parameters)?;
            if let Some(patch) = given(&spec["templatePatch"]) {
                let patch = first_document(&templating.fill(patch, parameters)?, "its `templatePatch`")?;
                patch.is_object().then(|| json_patch::merge(&mut made, &patch));
            }
            Ok::<_, RenderFailure>(made)
        };
        generators.generate(generator)?.iter().map(made).collect::<Result<Vec<_>, _>>()
    };
    let all = items(&spec["generators"]).iter().map(applications).flatten_ok().collect_vec();
    let of_application = |made: Value| {
        let destination = &made["spec"]["destination"];
        let cluster = ["server", "name"].into_iter().find_map(|key| Some((key, given(&destination[key])?.to_owned())));
        let labelled = |order: Order| Order {
            label: format!(", {}{}", name(&made), order.label),
            choice: cluster.clone(),
            ..order
        };
        let orders = application::orders(&made, "/spec/template", &lookup.owner.repository, context).into_iter();
        orders.map(|order| order.map(labelled)).collect_vec()
    };
    let partial = |gap: Gap| Err(RenderFailure { gap, ..RenderFailure::lacking("", "") });
    let orders = all.into_iter().flat_map(|made| made.map_or_else(|failure| vec![Err(failure)], of_application));
    orders.chain(generators.gaps.take().into_iter().map(partial)).collect()
}

/// A generator's own template must have fields that it leaves empty.
fn without_zeros(value: &Value) -> Value {
    let fields =
        entries(value).filter(|(_, inner)| !is_zero(inner)).map(|(key, inner)| (key.clone(), without_zeros(inner)));
    if value.is_object() { Value::Object(fields.collect()) } else { value.clone() }
}
