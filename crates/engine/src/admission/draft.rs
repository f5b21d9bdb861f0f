//! A pod on its way through admission.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{
    record::{FieldChange, Record, Ruling, StageName},
    request::{Request, Requester},
    whole,
};
use crate::{
    Text,
    cluster::{Cluster, Details},
    gates::{pod_security, pod_security::Standards, scc, scc::label_sync, validation, validation::Invalid},
    model::{
        Meta,
        demands::Demands,
        pod::Pod,
        workload::{WORKLOAD_KINDS, WorkloadKind},
        written::WrittenWorkload,
    },
};

/// The pod so far, typed and whole, and all that has been said of it.
///
/// The whole objects are there only if some stage reads them. A patch that no verdict depends on then costs nothing.
#[derive(Debug)]
pub struct Draft<'c> {
    cluster: &'c Cluster,
    shape: &'static WorkloadKind,
    pod: Arc<Pod>,
    details: Arc<Details>,
    controller: Option<Value>,
    whole: Option<Value>,
    keeps_changes: bool,
    /// The stage at work.
    pub(super) stage: StageName,
    /// A policy has replaced the pod, so its containers and volumes may have moved.
    pub(super) is_replaced: bool,
    /// How many of the steps are about the controller's own object.
    pub(super) controller_steps: usize,
    /// Mutation is running for the second time.
    pub is_reinvoked: bool,
    /// The pod as the last mutating webhook first left it.
    pub left_by_webhooks: Option<Value>,
    pub record: Record<'c>,
    pub(super) standards: Standards<'c>,
    pub(super) policy: Option<scc::SccVerdict<'c>>,
    pub(super) invalid: Vec<Invalid>,
    pub(super) pod_security: Option<pod_security::PodSecurityVerdict<'c>>,
}

impl<'c> Draft<'c> {
    /// The pod as it is written, with the API's defaults. `object` is the workload's whole one, if any stage reads that.
    pub(super) fn new(request: &Request<'c, '_>, object: Option<Value>) -> Self {
        let (view, workload) = (request.view, request.workload);
        let object = object.map(|object| whole::submitted(view.cluster, workload, object));
        let given = request.object.and_then(|object| WrittenWorkload::new(object, workload.shape).ok()?);
        let (controller, whole) = if workload.is_pod() { (None, object) } else { (object, None) };
        Self {
            cluster: view.cluster,
            shape: workload.shape,
            pod: workload.pod.clone(),
            details: given.map_or_else(|| request.details(), |given| validation::details(given, false).into()),
            controller,
            whole,
            keeps_changes: request.requester == Requester::Explainer,
            stage: StageName(""),
            is_replaced: false,
            controller_steps: 0,
            is_reinvoked: false,
            left_by_webhooks: None,
            record: Record::default(),
            standards: label_sync::policy(view, workload, request.namespace),
            policy: None,
            invalid: Vec::new(),
            pod_security: None,
        }
    }

    pub fn pod(&self) -> &Arc<Pod> {
        &self.pod
    }

    pub fn demands(&self) -> &Demands {
        &self.details.demands
    }

    pub(super) fn details(&self) -> &Details {
        &self.details
    }

    /// The controller's whole object.
    pub fn controller(&self) -> Option<&Value> {
        self.controller.as_ref()
    }

    /// The whole pod. A controller has none until its own object has been judged.
    pub fn whole(&self) -> Option<&Value> {
        self.whole.as_ref()
    }

    /// Whether the pod has all that an SCC or PodSecurityPolicy would fill in. If not, it never reaches validation.
    pub fn is_complete(&self) -> bool {
        self.policy.as_ref().is_none_or(|verdict| verdict.allowed() == Some(true))
    }

    /// Whether some stage may have changed the object in a way that is not known.
    pub fn is_in_doubt(&self) -> bool {
        self.policy.as_ref().is_some_and(|verdict| verdict.allowed().is_none())
            || self.record.steps.iter().any(|step| matches!(step.ruling, Ruling::UnknownChange(_)))
    }

    /// States what is taken for granted.
    pub fn assume(&mut self, assumption: &'static str) {
        if !self.record.assumptions.contains(&assumption) {
            self.record.assumptions.push(assumption);
        }
    }

    /// Changes fields of the whole pod that the typed one lacks.
    pub(super) fn patch(&mut self, change: impl FnOnce(&mut Value)) {
        let Some(whole) = &mut self.whole else { return };
        let before = self.keeps_changes.then(|| whole.clone());
        change(whole);
        self.note_changes(before, None);
    }

    /// Changes the demands. The same change to the whole pod is a [`Draft::patch`].
    pub(super) fn demands_mut(&mut self) -> &mut Demands {
        &mut Arc::make_mut(&mut self.details).demands
    }

    /// Takes a typed pod with other security settings.
    pub(super) fn set_pod(&mut self, pod: Arc<Pod>) {
        let before = std::mem::replace(&mut self.pod, pod.clone());
        if !Arc::ptr_eq(&before, &pod) {
            self.patch(|whole| whole::write_back(whole, &before, &pod));
        }
    }

    /// Takes the pod that `policy` has made of the whole one. The error says why that is no pod.
    pub fn replace(&mut self, mut pod: Value, policy: &str) -> Result<(), String> {
        whole::complete_pod(self.cluster, &mut pod);
        if self.whole.as_ref() != Some(&pod) {
            let flaws = self.details.flaws.iter().filter(|flaw| flaw.is_of_controller).cloned().collect::<Vec<_>>();
            self.decode(&pod, &WORKLOAD_KINDS[0])?;
            let details = Arc::make_mut(&mut self.details);
            details.flaws = flaws.into_iter().chain(std::mem::take(&mut details.flaws)).collect();
            let before = self.whole.replace(pod).filter(|_| self.keeps_changes);
            self.note_changes(before, Some(policy));
        }
        Ok(())
    }

    /// Takes the object that `policy` has made of the controller's.
    pub fn replace_controller(&mut self, mut controller: Value, policy: &str) -> Result<(), String> {
        whole::complete_controller(self.shape, &mut controller);
        if self.controller.as_ref() != Some(&controller) {
            self.decode(&controller, self.shape)?;
            if let Some(before) = self.controller.as_ref().filter(|_| self.keeps_changes) {
                let [before, after] = [before, &controller].map(|object| whole::template(self.shape, object));
                self.record.changes.extend(changes(self.stage, Some(policy), before, after));
            }
            self.controller = Some(controller);
        }
        Ok(())
    }

    /// Goes on from the controller to the pod that it makes.
    pub(super) fn make_pod(&mut self) {
        self.controller_steps = self.record.steps.len();
        if let Some(controller) = &self.controller {
            self.whole = Some(whole::pod_of(self.cluster, self.shape, controller));
        }
    }

    pub(super) fn take_whole(&mut self) -> Option<Value> {
        self.whole.take()
    }

    fn decode(&mut self, object: &Value, shape: &'static WorkloadKind) -> Result<(), String> {
        let read = || {
            let Some(written) = WrittenWorkload::new(object, shape)? else { return Ok(None) };
            let meta = object.get("metadata").map_or(Ok(Meta::default()), Meta::deserialize)?;
            let is_stored = !meta.uid.is_empty();
            Ok(Some((written.decode(meta)?.body.pod, validation::details(written, is_stored))))
        };
        let (pod, details) = read().map_err(|error: serde_json::Error| error.to_string())?.ok_or("it has no pod")?;
        (self.pod, self.details, self.is_replaced) = (pod, details.into(), true);
        Ok(())
    }

    fn note_changes(&mut self, before: Option<Value>, policy: Option<&str>) {
        if let Some((before, after)) = before.as_ref().zip(self.whole.as_ref()) {
            self.record.changes.extend(changes(self.stage, policy, before, after));
        }
    }
}

fn changes(stage: StageName, policy: Option<&str>, before: &Value, after: &Value) -> Vec<FieldChange> {
    let change = |one: scc::FieldDifference| {
        let scc::FieldDifference { route, before, after } = one;
        FieldChange { stage, policy: policy.map(Text::from), route, before, after }
    };
    whole::differences(before, after).into_iter().map(change).collect()
}
