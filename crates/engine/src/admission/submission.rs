//! The first release's ways into the chain. They return only the [`Admission`] of a trace.

use super::{
    chain,
    request::{Request, Requester},
    summary::Admission,
};
use crate::{
    cluster::View,
    model::{Namespace, Object, user::User, workload::Workload},
};

/// Runs a workload's pod through admission.
pub fn admit<'c>(view: View<'c>, workload: &Object<Workload>) -> Admission<'c> {
    Submission::of(view, workload).admit()
}

/// The same, when it is known who asks for the pod.
pub fn admit_as<'c>(view: View<'c>, workload: &Object<Workload>, creator: Option<User>) -> Admission<'c> {
    Submission { creator, ..Submission::of(view, workload) }.admit()
}

/// A request for a workload's pod. A caller that knows more than the facts replaces what it knows.
#[derive(Debug)]
pub struct Submission<'c, 'w> {
    pub view: View<'c>,
    pub workload: &'w Object<Workload>,
    pub namespace: Option<&'c Object<Namespace>>,
    pub creator: Option<User>,
}

impl<'c, 'w> Submission<'c, 'w> {
    /// The request as the facts describe it.
    pub fn of(view: View<'c>, workload: &'w Object<Workload>) -> Self {
        let Request { namespace, creator, .. } = Request::of(view, workload);
        Self { view, workload, namespace, creator }
    }

    /// Runs every step.
    pub fn admit(self) -> Admission<'c> {
        self.run(Requester::Judge)
    }

    /// Only validates a pod that the API server has completed, as a validating webhook gets it.
    pub fn admit_completed(self) -> Admission<'c> {
        self.run(Requester::Webhook)
    }

    fn run(self, requester: Requester) -> Admission<'c> {
        let Self { view, workload, namespace, creator } = self;
        chain::run(Request { namespace, creator, requester, ..Request::of(view, workload) }).0
    }
}
