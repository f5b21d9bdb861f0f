//! The API server's flags that have no effect on the model.

use clearance_admission::stages::toleration_restriction;
use clearance_cluster::{Cluster, control_plane::ServerSource};
use clearance_model::data::{admission_plugins::UNMODELLED, feature_gates};

use super::naming;

pub(super) fn all(cluster: &Cluster) -> Vec<String> {
    let Some(server) = cluster.control_plane.server() else { return Vec::new() };
    let plugins = UNMODELLED.into_iter().filter(|plugin| server.enabling(plugin).is_some());
    let gates = server.list("feature-gates").map(|(gate, _)| gate.split('=').next().unwrap_or(gate).trim());
    let gates = gates.filter(|gate| !feature_gates::is_modelled(gate.trim_start_matches("kube:")));
    let may_configure_plugins =
        server.flag("admission-control-config-file").is_some() || server.installer == ServerSource::Gardener;
    let all = [
        naming("these admission plugins, which are on and not modelled, refuse and change nothing", plugins),
        naming("these feature gates, which are set and not modelled, change no verdict", gates),
        (may_configure_plugins && server.enabling(toleration_restriction::NAME.0).is_some()).then(|| {
            "PodTolerationRestriction is configured with no default or whitelist for the whole cluster".into()
        }),
    ];
    all.into_iter().flatten().collect()
}
