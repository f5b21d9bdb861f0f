//! The position of a container in its pod.

use crate::{route, route::Route};

/// Where a container stands in its pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ContainerSlot {
    /// `initContainers`, `containers` or `ephemeralContainers`.
    pub list: &'static str,
    pub index: usize,
}

impl ContainerSlot {
    /// The route from the pod to the container.
    pub fn route(self) -> Route {
        route!["spec", self.list, self.index]
    }

    /// The route from the pod to a field of the container's security context.
    pub fn context(self, field: &str) -> Route {
        route!["spec", self.list, self.index, "securityContext", field]
    }
}
