//! How a check ends.

use clearance_cel::value::Fault;
use clearance_model::route::Place;

use crate::verdict::{Outcome, PolicyObjection};

pub(super) enum Status {
    Pass,
    /// It does not apply.
    Skip,
    /// Boxed, since most checks pass and every status is moved many times.
    Objects(Box<PolicyObjection>),
}

impl Status {
    pub fn objects(objection: PolicyObjection) -> Self {
        Self::Objects(objection.into())
    }

    pub fn fault(fault: Fault, place: &Place) -> Self {
        Self::objects(PolicyObjection::fault(fault, place))
    }

    /// The first objection that is certain, or else one that is unknown. Later checks are not run.
    pub(crate) fn of_all(statuses: impl Iterator<Item = Self>) -> Self {
        let mut result = Self::Skip;
        for status in statuses {
            match (status, &result) {
                (Self::Objects(objection), _) if objection.outcome != Outcome::Unknown => {
                    return Self::Objects(objection);
                }
                (Self::Skip, _) | (_, Self::Objects(_)) => {}
                (status, _) => result = status,
            }
        }
        result
    }
}
