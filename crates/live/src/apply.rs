//! Carries out one step of a migration.

use clearance_model::json::text;
use clearance_plans::migrate::{PatchType, PlanAction, PlanStep, PlanTarget};
use http::{Method, header::WARNING};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    api::{Api, Error, MERGE_PATCH, found},
    discovery::entry_for,
    resource::{Resource, root},
};

/// How the API server warns that a Pod Security label would refuse pods that exist.
const PODS_VIOLATE: &str = "violate the new PodSecurity enforce level";

/// Why a step was not made, or not all of it.
#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error("it would, or might, break {0}")]
    Breaks(String),
    #[error("the dry run for {0} warns: {1}")]
    Warned(PlanTarget, String),
    #[error("the dry run for {0} failed, and nothing of the step was applied: {1}")]
    DryRun(PlanTarget, Error),
    #[error("cannot change {0}: {1}")]
    Write(PlanTarget, Error),
}

#[derive(Clone, Copy, PartialEq)]
enum Run {
    Dry,
    Real,
}

/// Makes every action of `step` that the API can, once its proof and a dry run of them all have passed.
pub async fn apply(api: &Api, step: &PlanStep) -> Result<(), StepError> {
    if !step.breaks.is_empty() {
        return Err(StepError::Breaks(step.breaks.iter().map(|breakage| &breakage.subject).unique().join(", ")));
    }
    let writes = || step.actions.iter().filter_map(|action| Some((action, target_of(action)?)));
    let mut has_created = false;
    for (action, target) in writes() {
        let is_creation = matches!(action, PlanAction::Apply { .. });
        let tried = make(api, action, target, Run::Dry).await;
        // A dry run does not see the Role that an earlier one would have created.
        let tried = if has_created && is_creation { found(tried).map(Option::unwrap_or_default) } else { tried };
        let warnings = tried.map_err(|error| StepError::DryRun(target.clone(), error))?;
        if warnings.contains(PODS_VIOLATE) {
            return Err(StepError::Warned(target.clone(), warnings));
        }
        has_created |= is_creation;
    }
    for (action, target) in writes() {
        make(api, action, target, Run::Real).await.map_err(|error| StepError::Write(target.clone(), error))?;
    }
    Ok(())
}

fn target_of(action: &PlanAction) -> Option<&PlanTarget> {
    match action {
        PlanAction::Apply { target, .. } | PlanAction::Patch { target, .. } | PlanAction::Delete { target } => {
            Some(target)
        }
        PlanAction::Manual { .. } => None,
    }
}

/// Returns the server's warnings.
async fn make(api: &Api, action: &PlanAction, target: &PlanTarget, run: Run) -> Result<String, Error> {
    let served = found(api.get(&root(&target.api_version)).await)?.unwrap_or_default();
    let plural = match (entry_for(&served, &target.kind), action) {
        (Some(entry), _) => text(&entry["name"]).into(),
        (None, PlanAction::Delete { .. }) => return Ok(String::new()),
        (None, _) => {
            let request = format!("{} in {}", target.kind, target.api_version);
            return Err(Error::Failed { request, cause: "the cluster does not serve it".into() });
        }
    };
    let resource = Resource { api_version: target.api_version.clone(), plural, ..Resource::fixed("", "", "") };
    let path = resource.path(&target.namespace, &target.name);
    let send = async |method, path: &str, content, body: &Value| {
        let path = if run == Run::Dry { format!("{path}?dryRun=All") } else { path.into() };
        let (head, _) = api.exchange(method, &path, content, body).await?;
        Ok(head.headers.get_all(WARNING).iter().map(warning_text).join("; "))
    };
    match action {
        PlanAction::Apply { object, .. } if found(api.get(&path).await)?.is_none() => {
            send(Method::POST, &resource.collection(&target.namespace), "application/json", object).await
        }
        PlanAction::Apply { object: patch, .. } | PlanAction::Patch { patch_type: PatchType::Merge, patch, .. } => {
            send(Method::PATCH, &path, MERGE_PATCH, patch).await
        }
        PlanAction::Patch { patch, .. } => {
            send(Method::PATCH, &path, "application/strategic-merge-patch+json", patch).await
        }
        PlanAction::Delete { .. } => {
            // Where a DELETE has a body, the API server takes its options from there and not from the query.
            let options = if run == Run::Dry { json!({"dryRun": ["All"]}) } else { json!({}) };
            found(send(Method::DELETE, &path, "application/json", &options).await).map(Option::unwrap_or_default)
        }
        PlanAction::Manual { .. } => Ok(String::new()),
    }
}

/// A header reads `299 - "text"`.
fn warning_text(header: &http::HeaderValue) -> String {
    let whole = String::from_utf8_lossy(header.as_bytes());
    whole
        .strip_prefix("299 - ")
        .and_then(|quoted| serde_json::from_str(quoted).ok())
        .unwrap_or_else(|| whole.to_string())
}
