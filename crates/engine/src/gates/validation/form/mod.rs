//! The form of the fields that the typed pod lacks. It is checked on the tree while that exists, and costs no
//! allocation where all is sound.

mod containers;
mod controller;
mod field;
mod names;
mod scheduling;
mod volumes;

use field::{Field, Flaws};

use crate::{
    cluster::{Cluster, Details, Flaw},
    model::{demands::Demands, fields::Fields, launch::Launches, written::WrittenWorkload},
};

/// What admission reads of a workload outside its typed pod. What a server has stored, it has validated, and a snapshot
/// of it lacks some fields.
#[doc(hidden)]
pub fn details<'t, N: Fields<'t>>(written: WrittenWorkload<N>, is_stored: bool) -> Details {
    let demands = written.spec.map(Demands::read).unwrap_or_default();
    let launches = written.spec.map(Launches::read).unwrap_or_default();
    let Some(template) = written.template.filter(|_| !is_stored) else {
        return Details { demands, launches, flaws: Box::default() };
    };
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
    Details { demands, launches, flaws: of_controller.into_flaws().chain(of_pod.into_flaws()).collect() }
}

/// The flaws that `cluster` refuses.
pub(crate) fn flaws<'d>(cluster: &'d Cluster, details: &'d Details) -> impl Iterator<Item = &'d Flaw> {
    details.flaws.iter().filter(|flaw| flaw.unless.is_none_or(|feature| !cluster.has(feature)))
}
