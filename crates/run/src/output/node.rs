//! What the node's gates say of a workload, for `check -o json` and `why`.

use clearance_model::pod::TOKEN_VOLUME;
use clearance_node::{
    ownership::{Ownership, PodVolume, Reason},
    selinux,
    selinux::HostAccess,
};
use clearance_rules::survey::Judged;
use serde::Serialize;

/// An entry of `volumes`.
#[derive(Clone, Serialize)]
pub(crate) struct VolumeJson<'a> {
    name: &'a str,
    ownership: Ownership,
    shared: bool,
    /// Left out where it is plain: a dump has a million of those.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    assumptions: Vec<String>,
}

impl<'a> VolumeJson<'a> {
    /// An entry for each of the workload's volumes.
    pub fn all(judged: &'a Judged<'_>) -> Vec<Self> {
        let entry = |volume: &'a PodVolume<'_>| Self {
            name: volume.name,
            ownership: volume.ownership,
            shared: volume.is_shared(),
            reason: (!matches!(volume.reason, Reason::NoFsGroup | Reason::PodLocal)).then(|| volume.explanation()),
            assumptions: volume.assumptions(),
        };
        judged.volumes.iter().map(entry).collect()
    }

    /// This entry with one replica's name, if it is that of the token volume.
    pub(super) fn as_token_named(&self, name: &'a str) -> Option<Self> {
        (self.name == TOKEN_VOLUME).then(|| Self { name, ..self.clone() })
    }
}

/// An entry of `selinux`.
#[derive(Serialize)]
pub(crate) struct HostAccessJson<'a> {
    container: &'a str,
    volume: &'a str,
    path: &'a str,
    domain: &'a str,
    r#type: &'a str,
    read: Option<bool>,
    write: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    listener: Option<&'a str>,
    connect: Option<bool>,
    assumptions: Vec<String>,
}

impl<'a> HostAccessJson<'a> {
    /// An entry for each mount of a host path, or `None` where SELinux is not enforced.
    pub fn all(judged: &'a Judged<'_>) -> Option<Vec<Self>> {
        let entry = |access: &'a HostAccess<'_>| Self {
            container: &access.mount.container.name,
            volume: &access.mount.mount.name,
            path: &access.target.path,
            domain: &access.process.domain,
            r#type: &access.target.label,
            read: access.read,
            write: access.write,
            listener: access.target.socket.as_ref().map(|socket| socket.listener.as_str()),
            connect: access.connect,
            assumptions: access.assumptions().into_iter().chain([selinux::basis()]).collect(),
        };
        Some(judged.selinux.as_ref()?.iter().map(entry).collect())
    }
}

/// The ownership gate as lines of text: one for each volume, then its assumptions. The lines are not yet escaped.
pub(crate) fn ownership_lines(judged: &Judged<'_>) -> Vec<String> {
    let lines = judged.volumes.iter().flat_map(|volume| {
        let (PodVolume { name, storage, ownership, .. }, reason) = (volume, volume.explanation());
        let shared = if volume.is_shared() { ", shared" } else { "" };
        [format!("`{name}` ({storage}{shared}): {ownership}, as {reason}")].into_iter().chain(volume.assumptions())
    });
    lines.collect()
}

/// The SELinux gate in the same form, or `None` where SELinux is not enforced.
pub(crate) fn selinux_lines(judged: &Judged<'_>) -> Option<Vec<String>> {
    let word = |answer: Option<bool>| answer.map_or("unknown", |allowed| if allowed { "allowed" } else { "denied" });
    let accesses = judged.selinux.as_ref()?;
    let lines = accesses.iter().flat_map(|access| {
        let HostAccess { mount, process, target, .. } = access;
        let because = process.unconfined_by.map(|field| format!(", through `{field}`")).unwrap_or_default();
        let connect = target.socket.as_ref().map(|to| format!(", connect to {} {}", to.listener, word(access.connect)));
        let line = format!(
            "`{}` ({}{because}) on {} ({}): read {}, write {}{}",
            mount.container.name,
            process.domain,
            target.path,
            target.label,
            word(access.read),
            word(access.write),
            connect.unwrap_or_default()
        );
        [line].into_iter().chain(access.assumptions())
    });
    Some(lines.chain(accesses.first().map(|_| selinux::basis())).collect())
}
