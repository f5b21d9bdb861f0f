//! What the denials of a log mean, and the least remedy for all of them.

use clearance_model::{
    selinux::{NeededAccess, Obstacle, Remedy, SelinuxSettings, is_generic, stand_in},
    wording::ticked,
};
use clearance_node::selinux;

use super::{AvcDenial, AvcLog};

/// The least remedy for the containers' denials in a log.
#[derive(Debug)]
pub struct LogDiagnosis {
    /// `None` if no container was denied anything.
    pub remedy: Option<Remedy>,
    /// The remedy in words.
    pub help: Option<String>,
    /// What else to know or do.
    pub notes: Vec<String>,
}

impl AvcDenial {
    /// What stood in the way.
    pub fn obstacle(&self, policy: &SelinuxSettings) -> Obstacle {
        if self.level_clash.is_some() && policy.allows(stand_in(&self.source), [&self.access()]) == Some(true) {
            Obstacle::Level
        } else if is_generic(&self.target) {
            Obstacle::Label
        } else {
            Obstacle::Policy
        }
    }

    /// The denial in plain words.
    pub fn explanation(&self, policy: &SelinuxSettings) -> String {
        let Self { source, target, class, .. } = self;
        let permissions = ticked(&self.permissions);
        match (self.obstacle(policy), &self.level_clash, class.as_str()) {
            _ if !self.is_container => format!("`{source}` is not a confined container, so no remedy here covers it"),
            (Obstacle::Level, Some((own, theirs)), _) => {
                format!("the type is allowed, but the process runs at `{own}` and the object belongs to `{theirs}`")
            }
            (Obstacle::Label, ..) => format!("nobody labelled these files for containers, so they are `{target}`"),
            (.., "unix_stream_socket") if self.permissions.contains("connectto") => format!(
                "this is about the listening process, which runs as `{target}`, and not about the socket file: \
                 relabelling the file changes nothing"
            ),
            (.., "sock_file") => {
                format!("using a socket takes `write` on its file, a `{target}`, and `connectto` on its listener")
            }
            (.., "chr_file" | "blk_file") => format!("`{source}` may not use devices of type `{target}`"),
            (.., "capability" | "capability2" | "cap_userns") => {
                format!("`{source}` may not use {permissions}, even if the pod adds it")
            }
            (.., "dir" | "file" | "lnk_file" | "fifo_file") => {
                format!("the node's files keep their type, `{target}`, on which `{source}` lacks {permissions}")
            }
            _ => format!("`{source}` lacks {permissions} on a `{class}` of type `{target}`"),
        }
    }

    /// What allowing it would not cure, or would open besides.
    fn warning(&self, policy: &SelinuxSettings) -> Option<String> {
        let is_kubelet = self.objects.iter().any(|path| path.ends_with("kubelet.sock"));
        Some(match (self.target.as_str(), self.class.as_str()) {
            ("container_runtime_t", "unix_stream_socket") if is_kubelet => {
                "the kubelet runs as `container_runtime_t`, so the node's policy is old. Better to update it: the \
                 kubelet is then `kubelet_t`, which `container_device_plugin_t` may reach. A rule for \
                 `container_runtime_t` reaches the container runtime too"
                    .into()
            }
            ("container_runtime_t", "unix_stream_socket") => {
                "whoever reaches the container runtime controls the node".into()
            }
            (_, "chr_file" | "blk_file") => {
                "opening a host device takes the device cgroup too: request it from a device plugin".into()
            }
            _ if self.obstacle(policy) == Obstacle::Policy
                && self.access().is_granted(stand_in(&self.source), |_| false) == Some(true) =>
            {
                format!("a current policy allows this access to `{}`: updating the node's may be enough", self.target)
            }
            _ => return None,
        })
    }
}

impl LogDiagnosis {
    /// Finds the least remedy.
    pub fn of(log: &AvcLog, policy: &SelinuxSettings) -> Self {
        let denials: Vec<_> = log.denials().filter(|denial| denial.is_container).collect();
        let needs: Vec<_> = (denials.iter())
            .map(|denial| NeededAccess {
                domain: &denial.source,
                access: denial.access(),
                obstacle: denial.obstacle(policy),
            })
            .collect();
        let Some(remedy) = policy.remedy(&needs) else { return Self { remedy: None, help: None, notes: Vec::new() } };
        let clash =
            denials.iter().find_map(|d| d.level_clash.as_ref().filter(|_| d.obstacle(policy) == Obstacle::Level));
        let match_level = clash.map(|(_, level)| {
            format!("give every pod that uses these files one `seLinuxOptions.level`, such as `{level}`")
        });
        let help = match remedy {
            Remedy::MatchLevel => match_level.clone(),
            Remedy::Relabel => Some("run `chcon -R -t container_file_t -l s0 DIR` on the node's folder".into()),
            Remedy::UseType(name) => Some(format!("set `seLinuxOptions.type: {name}` on the container")),
            Remedy::Boolean(name) => Some(format!("run `setsebool -P {name} on` on the nodes")),
            Remedy::CustomModule => Some("give this log to `clearance selinux module --name NAME --log`".into()),
        };
        let mut notes = remedy.caveats();
        notes.extend(match_level.filter(|_| remedy != Remedy::MatchLevel).map(|how| format!("also {how}")));
        for warning in denials.iter().filter_map(|denial| denial.warning(policy)) {
            if !notes.contains(&warning) {
                notes.push(warning);
            }
        }
        if denials.iter().any(|denial| denial.enforced) {
            notes.push("a program stops at its first refusal, so more denials may follow once these are cured".into());
        }
        notes.push(selinux::basis());
        Self { remedy: Some(remedy), help, notes }
    }
}
