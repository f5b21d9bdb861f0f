//! Each container's first process, as JSON and as lines of text.

use clearance_model::capability::CapabilitySet;
use clearance_node::{
    start,
    start::{ContainerStart, Folder},
};
use clearance_rules::survey::Judged;
use itertools::Itertools;
use serde::Serialize;

/// The port by which `lowPorts` is told.
const LOW_PORT: i32 = 80;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ContainerJson<'a> {
    name: &'a str,
    starts: Option<bool>,
    uid: Option<i64>,
    gid: Option<i64>,
    groups: Option<Vec<i64>>,
    capabilities: Option<CapabilitySet>,
    low_ports: Option<bool>,
    directories: Option<Vec<Folder>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    assumptions: Vec<String>,
}

fn starts<'a>(judged: &'a Judged<'_>) -> impl Iterator<Item = ContainerStart<'a>> {
    start::containers(judged.view, judged.workload, &judged.pod)
}

pub(super) fn is_stopped(judged: &Judged<'_>) -> bool {
    judged.trace.passes_scc() && starts(judged).any(|start| start.stop.is_some())
}

impl<'a> ContainerJson<'a> {
    pub fn all(judged: &'a Judged<'_>) -> Vec<Self> {
        let describe = |start: ContainerStart<'a>| {
            let name = start.container.name.as_str();
            // A pod that its policy refuses lacks what that would set.
            if !judged.trace.passes_scc() {
                return Self { name, ..Self::default() };
            }
            let assumptions = start.assumptions();
            let (low_ports, ContainerStart { starts, uid, gid, groups, capabilities, folders, .. }) =
                (start.can_bind(LOW_PORT), start);
            Self { name, starts, uid, gid, groups, capabilities, low_ports, directories: folders, assumptions }
        };
        starts(judged).map(describe).collect()
    }
}

/// The lines of `why`. Those that say more of a container are indented.
pub(super) fn lines(judged: &Judged<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for start in starts(judged) {
        let outcome = match (&start.stop, &start.doubt, start.starts) {
            (Some(stop), ..) => format!("does not start: {stop}"),
            (_, Some(doubt), _) => format!("unknown; it depends on {doubt}"),
            (_, _, Some(_)) => "starts".into(),
            _ => "unknown without its image; --images or --pull would decide it".into(),
        };
        lines.push(format!("{}: {outcome}", start.container.name));
        let held = |set: CapabilitySet| match set {
            CapabilitySet::NONE => "no capabilities".into(),
            CapabilitySet::ALL => "all capabilities".into(),
            _ => format!("capabilities {}", set.names().join(" ")),
        };
        let process = [
            start.uid.map(|uid| format!("UID {uid}")),
            start.groups.as_ref().map(|groups| format!("groups {}", groups.iter().join(" "))),
            start.capabilities.map(held),
            start
                .can_bind(LOW_PORT)
                .map(|can| format!("{} listen on port {LOW_PORT}", if can { "may" } else { "may not" })),
        ];
        let folders = [(true, "may write to"), (false, "may not write to")].map(|(writable, words)| {
            let mut paths =
                start.folders.iter().flatten().filter(|folder| folder.writable == Some(writable)).map(|one| &one.path);
            Some(paths.join(", ")).filter(|paths| !paths.is_empty()).map(|paths| format!("{words} {paths}"))
        });
        let details = [process.into_iter().flatten().join("; "), folders.into_iter().flatten().join("; ")];
        lines.extend(
            details.iter().filter(|line| !line.is_empty() && start.stop.is_none()).map(|line| format!("  {line}")),
        );
        lines.extend(start.assumptions().iter().map(|line| format!("  {line}")));
    }
    lines
}
