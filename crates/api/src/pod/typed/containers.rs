//! Containers' names, images and ports.

use clearance_model::{pod::Pod, route, workload::Workload};
use foldhash::HashSet;

use super::Problems;

pub(super) fn validate(workload: &Workload, pod: &Pod, is_template: bool, problems: &mut Problems) {
    if pod.spec.containers.is_empty() {
        problems.add(route!["spec", "containers"], "Required value");
    }
    // A pod that has them was read from a server, where they were added later.
    if !pod.spec.ephemeral_containers.is_empty() && workload.shape.controller.is_some() {
        problems
            .add(route!["spec", "ephemeralContainers"], "Forbidden: ephemeral containers not allowed in pod template");
    }
    if pod.spec.runtime_class_name.as_deref() == Some("") {
        problems.invalid(route!["spec", "runtimeClassName"], "", "may not be empty");
    }
    let mut names = HashSet::default();
    for (slot, container) in pod.containers() {
        problems.name(&container.name, &mut names, || slot.route().to("name"));
        // A DeploymentConfig's trigger fills the image in.
        if workload.shape.name != "DeploymentConfig" {
            problems.required(&container.image, || slot.route().to("image"));
            if container.image.trim() != container.image && !is_template {
                problems.invalid(
                    slot.route().to("image"),
                    &container.image,
                    "must not have leading or trailing whitespace",
                );
            }
        }
        for (index, port) in container.ports.iter().enumerate() {
            let route = |field| slot.route().to("ports").to(index).to(field);
            if port.container_port == 0 {
                problems.add(route("containerPort"), "Required value");
            }
            for (field, number) in [("containerPort", port.container_port), ("hostPort", port.host_port)] {
                if u16::try_from(number).is_err() {
                    problems.invalid(route(field), number, "must be between 1 and 65535, inclusive");
                }
            }
            if pod.spec.host_network && slot.list == "containers" && ![0, port.container_port].contains(&port.host_port)
            {
                problems.invalid(
                    route("hostPort"),
                    port.host_port,
                    "must match `containerPort` when `hostNetwork` is true",
                );
            }
        }
    }
}
