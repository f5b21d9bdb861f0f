//! What the rules on Pod Security's configuration share: finding it, in a file or in a Shoot.

use clearance_cluster::control_plane::shoot;
use clearance_model::{
    Object,
    edit::{Change, Edit},
    level::PodSecurityConfiguration,
    route::Route,
    version::KubeVersion,
};

use super::{documents, target};
use crate::{
    finding::{Finding, Rule},
    survey::Survey,
};

/// One `PodSecurityConfiguration`, as it is written.
pub(crate) struct WrittenConfiguration {
    pub object: Object<PodSecurityConfiguration>,
    /// From the object that holds it.
    base: Route,
    pub target: KubeVersion,
}

impl WrittenConfiguration {
    /// Every configuration that can be read.
    pub fn all(survey: &Survey<'_>) -> Vec<Self> {
        let cluster = survey.cluster;
        let files = cluster.facts.pod_security_configurations.definitions().iter().filter(|file| file.kind != "Shoot");
        let files =
            files.map(|file| Self { object: file.clone(), base: Route::default(), target: cluster.kube_version });
        let shoots = documents(survey, "Shoot").filter_map(|shoot| {
            let (configuration, base) = shoot::pod_security(shoot)?;
            let target = target(cluster, shoot::release(shoot)).minor();
            Some(Self { object: shoot.with(configuration.ok()?), base, target })
        });
        files.chain(shoots).collect()
    }

    /// A finding about the field at `route` in the configuration.
    pub fn finding(&self, rule: &'static Rule, route: &Route, message: String) -> Finding {
        Finding::new(rule, &self.object, self.base.clone().join(route), message)
    }

    /// A change to the field at `route` in the configuration.
    pub fn edit(&self, route: &Route, change: Change) -> Option<Edit> {
        Some(Edit { place: self.object.place(self.base.clone().join(route)), change })
    }
}
