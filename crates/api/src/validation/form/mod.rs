//! The form of the fields that the typed pod lacks. It is checked on the tree while that exists, and costs no
//! allocation where all is sound.

mod containers;
mod controller;
mod field;
mod names;
mod scheduling;
mod volumes;

use clearance_cluster::Cluster;
use clearance_model::{data::feature::Feature, fields::Fields, route::Route, written::WrittenWorkload};
use field::{Field, Flaws};

/// What `cluster` refuses in the fields that the typed pod lacks.
pub fn flaws<'t, N: Fields<'t>>(cluster: &Cluster, written: WrittenWorkload<N>) -> Vec<Flaw> {
    let Some(template) = written.template else { return Vec::new() };
    let (of_controller, of_pod) = (Flaws::new(true), Flaws::new(false));
    let pod = Field::root(template, &of_pod);
    pod.with("metadata", |metadata| names::metadata(metadata, written.shape.controller.is_none()));
    if written.shape.controller.is_some() {
        controller::validate(written.shape, &Field::root(written.object, &of_controller), &pod);
    }
    pod.with("spec", |spec| {
        containers::validate(spec);
        volumes::validate(spec);
        scheduling::validate(spec);
    });
    let all = of_controller.into_flaws().chain(of_pod.into_flaws());
    all.filter(|flaw| flaw.unless.is_none_or(|feature| !cluster.has(feature))).collect()
}

/// A field that is malformed, whatever admission adds to the pod.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub route: Route,
    /// The route starts at the controller, and not at its pod.
    pub is_of_controller: bool,
    pub reason: String,
    unless: Option<Feature>,
}
