//! What is asked of admission.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    cluster::{Details, View},
    model::{
        Namespace, Object,
        json::without_nulls,
        review::Operation,
        snapshot::REDACTED_FIELDS,
        user::User,
        workload::{Workload, WorkloadKind},
    },
};

/// A request for a workload's pod. A caller that knows more than the facts replaces what it knows.
#[derive(Debug)]
pub struct Request<'c, 'w> {
    pub view: View<'c>,
    pub workload: &'w Object<Workload>,
    pub namespace: Option<&'c Object<Namespace>>,
    /// What happens to the workload's own object. A controller's pod is always created.
    pub operation: Operation,
    /// Who asks for the pod: a controller, or for a bare pod the user that the caller named.
    pub creator: Option<User>,
    /// The whole object, where the caller holds it. Otherwise it is loaded when a stage reads it.
    pub object: Option<&'w Value>,
    pub old_object: Option<&'w Value>,
    pub requester: Requester,
}

/// Who wants the verdict, which decides how much is worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requester {
    /// Wants the verdict alone.
    Judge,
    /// Wants the whole pod too, and each change to it.
    Explainer,
    /// Has a pod that the API server has completed and validated already.
    Webhook,
}

impl<'c, 'w> Request<'c, 'w> {
    /// The request as the facts describe it.
    pub fn of(view: View<'c>, workload: &'w Object<Workload>) -> Self {
        Self {
            view,
            workload,
            namespace: view.namespace(workload.namespace()),
            operation: Operation::Create,
            creator: creator(view, workload),
            object: None,
            old_object: None,
            requester: Requester::Judge,
        }
    }

    /// The keys whose values were taken out of this object before it was stored in a snapshot. Wherever one of them is
    /// absent, it is unknown.
    pub fn redacted(&self) -> &'static [&'static str] {
        if self.workload.is_stored() && self.view.snapshot().is_some() { REDACTED_FIELDS } else { &[] }
    }

    /// The workload's own object, as it is written.
    pub(super) fn load(&self) -> Option<Value> {
        self.object.cloned().or_else(|| self.view.original(self.workload.origin)).map(without_nulls)
    }

    pub(super) fn details(&self) -> Arc<Details> {
        let kept = self.view.particulars(self.workload);
        kept.map(|particulars| particulars.details.clone()).unwrap_or_default()
    }
}

fn creator(view: View<'_>, workload: &Object<Workload>) -> Option<User> {
    let owner = || WorkloadKind::named(&workload.meta.controller()?.kind)?.controller;
    match workload.shape.controller.or_else(owner) {
        Some(controller) => Some(User::impersonated(controller, &[])),
        None if workload.pod.is_mirror() && !workload.node_name.is_empty() => Some(User::node(&workload.node_name)),
        None => view.settings.user.clone(),
    }
}
