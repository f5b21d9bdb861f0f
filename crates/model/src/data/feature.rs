//! Behaviours that come and go with releases and feature gates.

use crate::version::KubeVersion;

/// A behaviour that only some releases have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Feature {
    /// The first and last minor version that have it by default.
    minors: (u32, u32),
    /// The feature gate that turns it on or off, if there is one.
    pub gate: Option<&'static str>,
}

impl Feature {
    /// Whether `version` behaves this way unless a feature gate says otherwise.
    pub fn is_default_in(self, KubeVersion(minor): KubeVersion) -> bool {
        (self.minors.0..=self.minors.1).contains(&minor)
    }

    pub(super) const fn since(minor: u32) -> Self {
        Self { minors: (minor, u32::MAX), gate: None }
    }

    pub(super) const fn until(self, minor: u32) -> Self {
        Self { minors: (self.minors.0, minor), ..self }
    }

    pub(super) const fn gated(self, gate: &'static str) -> Self {
        assert!(super::feature_gates::is_modelled(gate), "add the gate to `feature_gates.rs`");
        Self { gate: Some(gate), ..self }
    }
}
