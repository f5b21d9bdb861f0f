//! The user and groups that a container gets, and the kubelet's check of them.

use clearance_model::{
    capability::CapabilitySet,
    image::{EntryKind, Image, ImageEntry},
    pod::{Container, Pod},
};
use itertools::Itertools;

use super::problem::StartFailure;

pub(super) const READ: u16 = 4;
pub(super) const WRITE: u16 = 2;
pub(super) const EXECUTE: u16 = 1;

pub(super) struct ProcessIdentity {
    pub uid: Option<i64>,
    pub gid: Option<i64>,
    pub groups: Option<Vec<i64>>,
}

pub(super) fn run_as_user(pod: &Pod, container: &Container) -> Option<i64> {
    container.security_context.run_as_user.or(pod.spec.security_context.run_as_user)
}

/// What the kubelet, and then the runtime, has against the user.
pub(super) fn refusal(pod: &Pod, container: &Container, image: Option<&Image>) -> Option<StartFailure> {
    let non_root =
        container.security_context.run_as_non_root.or(pod.spec.security_context.run_as_non_root) == Some(true);
    if let Some(uid) = run_as_user(pod, container) {
        return (non_root && uid == 0).then_some(StartFailure::RootByNumber);
    }
    let (image, word) = image.map(|image| (image, image.user_word()))?;
    match word.parse::<i64>() {
        Ok(uid) => (non_root && uid == 0).then_some(StartFailure::RootImage),
        Err(_) if non_root => Some(StartFailure::NamedUser(word.into())),
        Err(_) => (image.files.is_some() && image.uid().is_none()).then(|| StartFailure::NoSuchUser(word.into())),
    }
}

impl ProcessIdentity {
    pub fn of(pod: &Pod, container: &Container, image: Option<&Image>) -> Self {
        let (shared, set) = (&pod.spec.security_context, run_as_user(pod, container));
        let uid = set.or_else(|| image?.uid());
        let files = image.and_then(|image| image.files.as_ref()).filter(|_| uid.is_some());
        let account = files.and_then(|files| {
            let named = image.filter(|_| set.is_none()).map(Image::user_word);
            let by_name = files.accounts.iter().find(|account| Some(account.name.as_str()) == named);
            by_name.or_else(|| files.accounts.iter().find(|account| Some(account.uid) == uid))
        });
        let of_account = files.map(|_| account.map_or(0, |account| account.gid));
        let gid = container.security_context.run_as_group.or(shared.run_as_group).or(of_account);
        let memberships = if shared.supplemental_groups_policy.as_deref() == Some("Strict") {
            Some(Vec::new())
        } else {
            let joined = |group: &&clearance_model::image::GroupEntry| {
                account.is_some_and(|own| group.members.contains(&own.name))
            };
            files.map(|files| files.groups.iter().filter(joined).map(|group| group.gid).collect())
        };
        let groups = gid.zip(memberships).map(|(gid, memberships)| {
            let of_pod = shared.supplemental_groups.iter().copied().chain(shared.fs_group);
            memberships.into_iter().chain(of_pod).chain([gid]).sorted().dedup().collect()
        });
        Self { uid, gid, groups }
    }
}

/// What the kernel goes by when it checks a file's mode.
#[derive(Clone, Copy, Debug)]
pub(super) struct Credentials<'g> {
    pub uid: i64,
    pub groups: &'g [i64],
    pub capabilities: CapabilitySet,
}

impl Credentials<'_> {
    /// `access` is a sum of [`READ`], [`WRITE`] and [`EXECUTE`].
    pub fn may(self, access: u16, entry: &ImageEntry) -> bool {
        let shift = match () {
            () if self.uid == i64::from(entry.uid) => 6,
            () if self.groups.contains(&entry.gid.into()) => 3,
            () => 0,
        };
        let is_folder = entry.kind == EntryKind::Folder;
        let can_be_overridden = is_folder || access & EXECUTE == 0 || entry.mode & 0o111 != 0;
        let only_reads = access == READ || (is_folder && access & WRITE == 0);
        entry.mode >> shift & access == access
            || (can_be_overridden && self.capabilities.overlaps(CapabilitySet::DAC_OVERRIDE))
            || (only_reads && self.capabilities.overlaps(CapabilitySet::DAC_READ_SEARCH))
    }

    /// The first folder on the way that may not be searched.
    pub(crate) fn barrier<'f>(self, steps: &'f [(String, &ImageEntry)]) -> Option<&'f str> {
        steps.iter().find(|(_, folder)| !self.may(EXECUTE, folder)).map(|(path, _)| path.as_str())
    }
}
