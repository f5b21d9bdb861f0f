//! The place, the words and the cure of each failure that comes before the runtime looks for the program.

use clearance_model::{
    pod::{TOKEN_PATH, pod_context},
    route,
    route::Route,
    variables::Unpassable,
    wording::counted,
};
use clearance_node::start::{ContainerStart, MountFault, MountPurpose, StartFailure};

use super::shared;

/// `None` for a failure of another kind.
pub(super) fn describe(start: &ContainerStart<'_>, stop: &StartFailure) -> Option<(Route, String, String)> {
    let (own, context) = (start.slot.route(), &start.container.security_context);
    let words = |route, label: &str, help: &str| (route, label.into(), help.into());
    Some(match stop {
        StartFailure::SysctlValue { index, name, .. } => words(
            pod_context("sysctls").to(*index).to("value"),
            "the kernel refuses this value",
            match name.contains("port_range") || name.contains("port_start") {
                true => {
                    "write numbers, and keep `ip_local_port_range` from starting below `ip_unprivileged_port_start`"
                }
                false => "write what /proc/sys takes: whole numbers within the setting's range",
            },
        ),
        StartFailure::NoStrictGroups => {
            words(pod_context("supplementalGroupsPolicy"), "containerd 1 lacks this", "remove it, or run containerd 2")
        }
        StartFailure::NoUserNamespaces => {
            words(route!["spec", "hostUsers"], "containerd 1 lacks this", "remove it, or run containerd 2")
        }
        StartFailure::GroupWithoutUser(_) => words(
            pod_context("runAsGroup"),
            "containerd needs the pod's own `runAsUser` beside this, whatever the containers say",
            "set `runAsGroup` on each container instead, or `runAsUser` on the pod",
        ),
        StartFailure::UnmappedId { route, .. } => words(
            route.clone(),
            "with `hostUsers: false`, IDs end at 65535, unless the kubelet's `idsPerPod` is larger",
            "use an ID up to 65535, or remove `hostUsers`",
        ),
        StartFailure::LongHostName(_) => {
            words(route!["spec", "setHostnameAsFQDN"], "Linux allows 64 characters", "remove it, or shorten the names")
        }
        StartFailure::ImageName(_) => words(own.to("image"), "has capitals", "write the repository in lower case"),
        StartFailure::Unpassable { route, fault: Unpassable::TooLong } => {
            words(route.clone(), "an argument or variable must be under 128 KiB", "mount the value as a file")
        }
        StartFailure::Unpassable { route, .. } => {
            words(route.clone(), "a value is binary", "mount the value as a file")
        }
        StartFailure::RelativeWorkingDirectory(path) => (
            own.to(if start.names_working_directory() { "workingDir" } else { "image" }),
            format!("the working directory `{path}` is relative"),
            "set `workingDir` to an absolute path".into(),
        ),
        StartFailure::UnknownCapability { list, name } => {
            let names = if *list == "add" { &context.capabilities.add } else { &context.capabilities.drop };
            let route = start.slot.context("capabilities").to(*list).to(names.iter().position(|own| own == name)?);
            words(
                route,
                "CRI-O refuses a name that it does not know",
                "write `ALL` or a name from capabilities(7), or remove it",
            )
        }
        StartFailure::SelinuxLabel { field, value } => {
            let is_own =
                context.se_linux_options.as_ref().is_some_and(|own| [&own.level, &own.r#type].contains(&value));
            let route = shared::inherited(start, "seLinuxOptions", is_own).to(*field);
            match *field {
                "type" => words(
                    route,
                    "this type is for files, and no process can run with it",
                    "remove it, or name a domain such as `container_t`",
                ),
                _ => words(
                    route,
                    "SELinux has no such level",
                    "write it as in `s0:c26,c5`, with categories up to `c1023`",
                ),
            }
        }
        StartFailure::LittleMemory { route, limit } => (
            route.clone(),
            format!("this is {}, less than the runtime itself needs", counted(limit.units() as usize, "byte")),
            "write the limit in `Mi`, as in `128Mi`; `m` means a thousandth of a byte".into(),
        ),
        StartFailure::UndefinedInSubPath { mount, name } => (
            own.to("volumeMounts").to(*mount).to("subPathExpr"),
            format!("`{name}` has no value, and the image's own variables do not count"),
            format!("give `{name}` a value in `env`"),
        ),
        StartFailure::SubPathBelowFile { mount, .. } => words(
            own.to("volumeMounts").to(*mount).to("subPath"),
            "leads through a file",
            "name a key, or a folder of the volume",
        ),
        StartFailure::Mount { purpose, path, fault } => of_mount(start, *purpose, path, fault),
        _ => return None,
    })
}

fn of_mount(
    start: &ContainerStart<'_>,
    purpose: MountPurpose,
    path: &str,
    fault: &MountFault,
) -> (Route, String, String) {
    let (own, mounts) = (start.slot.route(), &start.container.volume_mounts);
    let of_volume = |index: usize| own.clone().to("volumeMounts").to(index).to("mountPath");
    let (route, thing) = match purpose {
        MountPurpose::Volume(index) => (of_volume(index), "the mount point"),
        MountPurpose::Token => (own.clone().to("image"), "the mount point of the service account's token"),
        MountPurpose::NetworkFile => (own.clone().to("image"), "the runtime's own mount point"),
        MountPurpose::ImageVolume => (own.clone().to("image"), "the image's `VOLUME`"),
        MountPurpose::TerminationMessage => {
            (own.clone().to("terminationMessagePath"), "the file for the termination message")
        }
        MountPurpose::WorkingDirectory if start.names_working_directory() => {
            (own.clone().to("workingDir"), "the working directory")
        }
        MountPurpose::WorkingDirectory => (own.clone().to("image"), "the working directory"),
    };
    let sub_path = if let MountPurpose::Volume(index) = purpose { Some(mounts[index].sub_path.as_str()) } else { None };
    let elsewhere = || "choose another path".into();
    match (fault, sub_path) {
        (MountFault::FolderOverFile, Some("")) => (
            route,
            format!("a volume is a folder, and `{path}` is a file"),
            "add the `subPath` of one key, or mount the volume on a folder".into(),
        ),
        (MountFault::FolderOverFile, Some(part)) => (
            route,
            format!("`{path}` is a file, and the volume has no file `{part}`, so the kubelet creates it as a folder"),
            "set `subPath` to a file that the volume has".into(),
        ),
        (MountFault::FileOverFolder, Some(_)) => (
            route,
            format!(
                "a file is mounted here, but `{path}` is a folder, as is every mount point inside a ConfigMap or Secret"
            ),
            "mount it on a file's path outside any ConfigMap or Secret, or join both in one `projected` volume".into(),
        ),
        (MountFault::FolderOverFile, None) => {
            (route, format!("{thing} is a folder, and `{path}` is a file"), elsewhere())
        }
        (MountFault::FileOverFolder, None) => {
            (route, format!("{thing} is a file, and `{path}` is a folder"), elsewhere())
        }
        (MountFault::BelowFile(file), _) => {
            (route, format!("{thing} lies below `{file}`, which is a file"), elsewhere())
        }
        (MountFault::ReadOnly { mount: Some(index) }, _) => {
            let help = match purpose {
                MountPurpose::Token if path == TOKEN_PATH => {
                    "mount the volume in a folder of its own, or set `automountServiceAccountToken: false`"
                }
                MountPurpose::NetworkFile => {
                    "mount the volume in a folder of its own, or each of its files with `subPath`"
                }
                _ => "move one of the two, so that neither lies in a read-only volume",
            };
            (of_volume(*index), format!("this is read-only, so {thing}, `{path}`, cannot be made in it"), help.into())
        }
        (MountFault::ReadOnly { .. }, _) => (route, format!("{thing} cannot be made there"), elsewhere()),
        (MountFault::InProc, _) => (route, "the runtime allows no mount in `/proc`".into(), elsewhere()),
        (MountFault::HidesDevices, _) => (route, "hides the devices that the runtime needs".into(), elsewhere()),
        (MountFault::AtRoot, _) => (route, "nothing can be mounted over the root".into(), elsewhere()),
    }
}
