//! An object on its way through admission.

use std::sync::Arc;

use clearance_api::defaults;
use clearance_model::{
    Text,
    demands::Demands,
    json::without_nulls,
    json_edit::{FieldDifference, differences},
    pod::Pod,
    workload::WorkloadKind,
    written,
};
use serde_json::Value;

use crate::{FieldChange, Purpose, Request, Ruling, StageName, Trace};

/// The object so far, and all that has been said of it.
///
/// Its JSON is there only if some stage reads it. A patch that no verdict depends on then costs nothing.
#[derive(Debug)]
pub struct Draft<'c> {
    pub trace: Trace<'c>,
    object: Option<Value>,
    /// Where the object holds its pod, if it has one.
    shape: Option<&'static WorkloadKind>,
    pod: Arc<Pod>,
    keeps_changes: bool,
    /// The stage at work.
    stage: StageName,
    /// How often the object has changed, and how often it had when each stage last ended.
    revision: usize,
    left_at: Vec<(StageName, usize)>,
    /// A policy has replaced the object of this request, or of any so far.
    pub(crate) is_rewritten: bool,
    pub(crate) is_ever_rewritten: bool,
    /// Mutation is running for the second time.
    pub is_reinvoked: bool,
}

impl<'c> Draft<'c> {
    pub(crate) fn new(request: &Request<'c, '_>) -> Self {
        Self {
            trace: Trace { is_built: request.built().is_some(), ..Trace::new(request.view, request.operation) },
            object: None,
            shape: request.workload.map(|workload| workload.shape),
            pod: request.workload.map(|workload| workload.pod.clone()).unwrap_or_default(),
            keeps_changes: request.purpose == Purpose::Explanation,
            stage: StageName(""),
            revision: 0,
            left_at: Vec::new(),
            is_rewritten: false,
            is_ever_rewritten: false,
            is_reinvoked: false,
        }
    }

    /// Turns to the next request of the same trace.
    pub(crate) fn begin(&mut self, request: &Request<'c, '_>) {
        if let Some(shape) = self.shape.filter(|_| request.is_made()) {
            self.object =
                self.object.take().map(|controller| defaults::made_by(self.trace.view.cluster, shape, controller));
            self.shape = request.shape();
        } else if request.is_consequence() && self.object.take().is_some() {
            self.load(request);
        }
        if request.is_new_pod() {
            self.trace.creator.clone_from(&request.user);
        }
        (self.is_rewritten, self.is_reinvoked) = (false, false);
        self.left_at.clear();
    }

    pub(crate) fn run(&mut self, stage: StageName, work: impl FnOnce(&mut Self) -> Ruling) -> Ruling {
        self.stage = stage;
        let ruling = work(self);
        self.left_at.extend(self.object.is_some().then_some((stage, self.revision)));
        ruling
    }

    pub(crate) fn finish(self) -> Trace<'c> {
        let object = self.object.filter(|_| self.keeps_changes).map(Box::new);
        Trace { pod: self.shape.map(|_| self.pod), object, ..self.trace }
    }

    /// Parses the object and fills in the API's defaults, unless that is done. A stage that reads a workload's JSON says so
    /// in [`crate::Stage::reads`], so that no earlier patch is lost.
    pub fn load(&mut self, request: &Request<'c, '_>) {
        if self.object.is_none()
            && let Some(written) = request.written()
        {
            let (view, written, resource) = (self.trace.view, written.into_owned(), request.resource);
            self.object = Some(match request.workload {
                Some(workload) => defaults::submitted(view, workload, written),
                None if !resource.subresource.is_empty() => without_nulls(written),
                None => {
                    defaults::submitted_object(view, written, resource.api_version, resource.kind, request.namespace)
                }
            });
        }
    }

    pub fn object(&self) -> Option<&Value> {
        self.object.as_ref()
    }

    /// The object's pod or pod template. It is empty where there is neither.
    pub fn pod(&self) -> &Arc<Pod> {
        &self.pod
    }

    pub(crate) fn demands(&self) -> &Demands {
        &self.pod.demands
    }

    /// Whether another stage has changed the object since the one at work last ran.
    pub fn is_changed_by_others(&self) -> bool {
        self.left_at.iter().rfind(|(stage, _)| *stage == self.stage).is_none_or(|(_, left)| *left != self.revision)
    }

    /// States what is taken for granted.
    pub fn assume(&mut self, assumption: &'static str) {
        if !self.trace.assumed.contains(&assumption) {
            self.trace.assumed.push(assumption);
        }
    }

    /// Changes fields of the JSON that the typed pod lacks.
    pub(crate) fn patch(&mut self, change: impl FnOnce(&mut Value)) {
        let Some(object) = &mut self.object else { return };
        // Only a second round asks whether anything has changed.
        let before = (self.keeps_changes || self.is_rewritten).then(|| object.clone());
        change(object);
        self.note_changes(before, None);
    }

    /// Changes the demands. The same change to the JSON is a [`Draft::patch`].
    pub(crate) fn demands_mut(&mut self) -> &mut Demands {
        Arc::make_mut(&mut Arc::make_mut(&mut self.pod).demands)
    }

    /// Takes a typed pod with other security settings.
    pub(crate) fn set_pod(&mut self, pod: Arc<Pod>) {
        let before = std::mem::replace(&mut self.pod, pod.clone());
        if !Arc::ptr_eq(&before, &pod) {
            self.patch(|object| defaults::write_back(object, &before, &pod));
        }
    }

    /// Takes the object that `policy` has made. The error says why it cannot be decoded.
    pub fn replace(&mut self, mut object: Value, policy: &str) -> Result<(), String> {
        defaults::complete(self.trace.view, &mut object);
        if self.object.as_ref() != Some(&object) {
            if let Some(shape) = self.shape {
                let decoded = written::decode_whole(&object, shape).map_err(|error| error.to_string())?;
                self.pod = decoded.ok_or("it has no pod")?.body.pod;
            }
            (self.is_rewritten, self.is_ever_rewritten) = (true, true);
            let before = self.object.replace(object);
            self.note_changes(before, Some(policy));
        }
        Ok(())
    }

    fn note_changes(&mut self, before: Option<Value>, policy: Option<&str>) {
        let Some((before, after)) = before.as_ref().zip(self.object.as_ref()).filter(|(old, new)| old != new) else {
            return;
        };
        self.revision += 1;
        if self.keeps_changes {
            let [before, after] =
                [before, after].map(|one| self.shape.map_or(one, |shape| defaults::template(shape, one)));
            let (stage, policy) = (self.stage, policy.map(Text::from));
            let change = |FieldDifference { route, before, after }| FieldChange {
                stage,
                policy: policy.clone(),
                route,
                before,
                after,
            };
            self.trace.changes.extend(differences(before, after).into_iter().map(change));
        }
    }
}
