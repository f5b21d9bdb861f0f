//! Renders one unit, and works out all else that is to be told of it.

use std::{hash::BuildHasher, sync::Arc};

use clearance_manifest::deployed::{RenderedDocument, WrittenIn};
use foldhash::fast::FixedState;

use crate::{
    context::RenderContext,
    failure::FailureCause,
    flux::post_build::Variables,
    helm::{bootstrap, unread},
    reach,
    recipe::Ingredients,
    renderer::Renderer,
    secrets,
    unit::{Deployer, Unit},
};

/// `is_spared` tells whether the unit with a digest need not be rendered.
pub(crate) fn make(
    unit: &mut Unit,
    variables: Option<Variables>,
    renderer: &Renderer,
    is_spared: impl Fn(u64) -> bool,
) {
    let (context, recipe) = (&renderer.context, unit.order.recipe.clone());
    context.hide(unit.order.secrets.iter().cloned());
    let tree = recipe.tree(context);
    unit.tree = tree.without(|file| context.files.bounds.is_fetched(file));
    let with_settings = |digest| FixedState::default().hash_one((digest, &unit.order.namespace, &variables));
    let ingredients = match recipe.gather(&tree, context) {
        Ok(ingredients) => ingredients,
        Err(failure) => {
            unit.digest = with_settings(recipe.digest_of_parts(&tree, renderer.root(), &context.files));
            return unit.output = Some(Err(failure));
        }
    };
    let digest = ingredients.digest(renderer.root());
    unit.digest = with_settings(digest);
    unit.order.gaps.extend(ingredients.gaps(context));
    if renderer.may_spare() {
        unit.mentions = ingredients.mentions(&reach::words());
    }
    // What deploys more is always rendered, since a change may lie behind it. So is what another source may override.
    let is_needed = Deployer::SIGNS.iter().any(|sign| unit.mentions.contains(sign)) || unit.order.application.is_some();
    if is_needed || !is_spared(unit.digest) {
        let may_hold_secret = !unit.order.secrets.is_empty() || (tree.copies_fields && ingredients.has_secret());
        let context = &if may_hold_secret { context.without_cache() } else { context.clone() };
        let output = context.outputs.get(digest, || ingredients.render(context).map(Arc::from));
        unit.output = Some(output.map(|documents| in_own_files(documents, context)));
        if !renderer.only_finds_needs {
            examine_chart(unit, &ingredients, digest, context);
        }
    }
    // Kustomize quotes the objects that it cannot take.
    if tree.copies_fields || unit.failure().is_some() {
        let texts = tree.files.iter().filter_map(|file| context.files.text(file).ok());
        context.hide(texts.flat_map(|text| secrets::of_manifests(&text)));
    }
}

fn examine_chart(unit: &mut Unit, ingredients: &Ingredients<'_>, digest: u64, context: &RenderContext) {
    let Some((release, fetched)) = ingredients.release().filter(|(release, _)| !release.is_upgrade) else { return };
    let lacks_values =
        unit.failure().map(|one| one.cause == FailureCause::RefusedValues || one.gap.reason.contains("nil pointer"));
    if unit.has_only_defaults() && lacks_values != Some(false) {
        unit.order.gaps.extend(bootstrap::gap(release, fetched, lacks_values.is_some(), context));
    }
    if unit.failure().is_none() {
        unit.upgrade = release.as_upgrade(&fetched.chart);
        // An app-of-apps hands the same values to many charts, and a Secret's keys are best not printed.
        let wants_all = unit.order.secrets.is_empty() && unit.owner.as_ref().is_none_or(|owner| !owner.is_templated);
        let find = || unread::find(release, fetched, unit.documents(), wants_all, context);
        unit.unread = context.unread.get((digest, wants_all), find);
    }
}

/// No finding may point into a fetched repository, which is gone when the run ends.
fn in_own_files(documents: Arc<[RenderedDocument]>, context: &RenderContext) -> Arc<[RenderedDocument]> {
    let is_fetched = |one: &RenderedDocument| match &one.written {
        WrittenIn::File(file) | WrittenIn::Template { file: Some(file), .. } => context.files.bounds.is_fetched(file),
        _ => false,
    };
    if !documents.iter().any(is_fetched) {
        return documents;
    }
    let mut documents = documents.to_vec();
    for document in documents.iter_mut().filter(|one| is_fetched(one)) {
        match &mut document.written {
            WrittenIn::Template { file, .. } => *file = None,
            other => *other = WrittenIn::Unknown,
        }
    }
    documents.into()
}
