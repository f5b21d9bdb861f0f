//! What the denials of a log mean, and the least remedy for all of them.

use clearance_model::{
    selinux::{
        NeededAccess, Obstacle, RUNTIME, Remedy, SelinuxAccess, SelinuxSettings, is_generic, is_of_node, stand_in,
    },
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
        // The kernel calls the top of any file system `/`.
        } else if is_generic(&self.target) && !self.objects.iter().any(|name| name != "/" && is_of_node(name)) {
            Obstacle::Label
        } else {
            Obstacle::Policy
        }
    }

    /// The kernel logs only the first permission that is missing, and some never. These are all that the action takes.
    pub fn whole_action(&self, policy: &SelinuxSettings) -> Vec<SelinuxAccess> {
        let logged = self.access();
        let has = |names: &[&str]| logged.permissions.iter().any(|permission| names.contains(&permission.as_str()));
        let on = |class, permissions| SelinuxAccess::new(&logged.target, class, permissions);
        let creates = has(&["add_name", "create", "remove_name", "rename", "unlink"]);
        let writes = creates || has(&["append", "setattr", "write"]);
        let reading = || vec![on("dir", "open read search"), on("file", "open read"), on("lnk_file", "getattr read")];
        let mut all = match self.class.as_str() {
            "dir" | "file" | "lnk_file" => reading(),
            "chr_file" | "blk_file" | "fifo_file" => {
                vec![on(&self.class, if writes { "open read write" } else { "open read" })]
            }
            "sock_file" => vec![on("sock_file", if creates { "create setattr unlink write" } else { "write" })],
            _ => Vec::new(),
        };
        match self.class.as_str() {
            "dir" | "file" if creates || (writes && self.class == "dir") => {
                all.extend([on("dir", "add_name write"), on("file", "create open write")]);
            }
            "lnk_file" | "sock_file" if creates => all.push(on("dir", "add_name write")),
            "file" if writes => all.push(on("file", "open write")),
            _ => {}
        }
        all.extend(
            (self.class == "file" && has(&["execute", "execute_no_trans"]))
                .then(|| on("file", "execute execute_no_trans map")),
        );
        all.into_iter().chain(self.other_half(policy)).chain([self.access()]).collect()
    }

    /// Connecting to a well-known socket takes two permissions, of which a log shows one at a time.
    fn other_half(&self, policy: &SelinuxSettings) -> Option<SelinuxAccess> {
        let mut names = self.objects.iter();
        match self.class.as_str() {
            "sock_file" if self.permissions.contains("write") => {
                let listener = names.find_map(|name| policy.listener_of(name, &self.target))?;
                Some(SelinuxAccess::new(&listener, "unix_stream_socket", "connectto"))
            }
            "unix_stream_socket" if self.permissions.contains("connectto") => {
                let socket =
                    names.filter(|name| name.starts_with('/')).find_map(|path| policy.label(path, "Socket").socket)?;
                Some(SelinuxAccess::new(&socket.label, "sock_file", "write"))
            }
            _ => None,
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
        let needs = denials.iter().flat_map(|denial| {
            let need = |access, obstacle| NeededAccess { domain: &denial.source, access, obstacle };
            // No shipped type reaches the container runtime, though one may write to its socket's file.
            let next = denial.other_half(policy).filter(|access| access.target == RUNTIME);
            [need(denial.access(), denial.obstacle(policy))]
                .into_iter()
                .chain(next.map(|access| need(access, Obstacle::Policy)))
        });
        let needs: Vec<_> = needs.collect();
        let Some(remedy) = policy.remedy(&needs) else { return Self { remedy: None, help: None, notes: Vec::new() } };
        let clash =
            denials.iter().find_map(|d| d.level_clash.as_ref().filter(|_| d.obstacle(policy) == Obstacle::Level));
        let match_level = clash.map(|(_, level)| {
            format!("give every pod that uses these files one `seLinuxOptions.level`, such as `{level}`")
        });
        let help = match remedy {
            Remedy::MatchLevel => match_level.clone(),
            Remedy::Relabel => {
                Some("run `chcon -R -t container_file_t -l s0 DIR` if the folder is the workload's own".into())
            }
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
