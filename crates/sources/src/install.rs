//! How each installer applies what it has rendered.

use clearance_model::{
    install::{ApplySide, Install, Installer},
    json::items,
};
use serde_json::Value;

pub(crate) const HELM: Install =
    Install { installer: Installer::Helm, side: None, keeps_no_copy: true, recreates: false };

/// Without a word in the release, it depends on the versions of Flux that made and upgrade it.
pub(crate) fn of_helm_release(spec: &Value) -> Install {
    let side = match (spec["upgrade"]["serverSideApply"].as_str(), spec["install"]["serverSideApply"].as_bool()) {
        (Some("enabled"), _) | (_, Some(true)) => Some(ApplySide::Server),
        (_, Some(false)) => Some(ApplySide::Client),
        _ => None,
    };
    Install { side, ..HELM }
}

pub(crate) fn of_kustomization(spec: &Value) -> Install {
    Install {
        installer: Installer::Flux,
        side: Some(ApplySide::Server),
        keeps_no_copy: true,
        recreates: spec["force"] == true,
    }
}

pub(crate) fn of_application(spec: &Value) -> Install {
    let has = |option: &str| items(&spec["syncPolicy"]["syncOptions"]).iter().any(|one| one == option);
    let replaces = has("Replace=true");
    let side = if has("ServerSideApply=true") && !replaces { ApplySide::Server } else { ApplySide::Client };
    Install {
        installer: Installer::ArgoCd,
        side: Some(side),
        keeps_no_copy: replaces,
        recreates: replaces && has("Force=true"),
    }
}
