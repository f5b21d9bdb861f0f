//! The verdict on one request, and all that led to it.

use std::sync::Arc;

use super::{
    chain,
    record::{Denial, Record, Ruling, StageName},
    request::Request,
    summary::Admission,
};

/// What admission does with a workload.
#[derive(Debug)]
pub struct Trace<'c> {
    /// The workings of the stages that judge security settings.
    pub admission: Arc<Admission<'c>>,
    pub record: Record<'c>,
}

impl<'c> Trace<'c> {
    /// Sends `request` through every stage.
    pub fn of(request: Request<'c, '_>) -> Self {
        let (admission, record) = chain::run(request);
        Self { admission: admission.into(), record }
    }

    /// Whether the pod is created. `None` where the facts cannot decide it.
    pub fn admitted(&self) -> Option<bool> {
        if self.refusal().is_some() { Some(false) } else { self.record.steps.is_empty().then_some(true) }
    }

    /// The refusal that the user would see.
    pub fn refusal(&self) -> Option<(StageName, &Denial)> {
        self.refusals().next()
    }

    /// Every refusal that is certain, in order.
    pub fn refusals(&self) -> impl Iterator<Item = (StageName, &Denial)> {
        let certain = self.record.steps.iter().take_while(|step| !matches!(step.ruling, Ruling::UnknownChange(_)));
        certain.filter_map(
            |step| if let Ruling::Refuse(denial) = &step.ruling { Some((step.stage, denial)) } else { None },
        )
    }

    /// Each stage that cannot decide, with what it lacks.
    pub fn unknowns(&self) -> impl Iterator<Item = (StageName, &str)> {
        self.record.steps.iter().filter_map(|step| match &step.ruling {
            Ruling::Unknown(missing) | Ruling::UnknownChange(missing) => Some((step.stage, missing.as_str())),
            Ruling::Pass | Ruling::Refuse(_) => None,
        })
    }

    /// Why the pod is not known to be admitted, on one line.
    pub fn obstacle(&self) -> Option<String> {
        let unknown = || self.unknowns().next().map(|(_, missing)| format!("the verdict depends on {missing}"));
        self.refusal().map(|(_, denial)| denial.message.clone()).or_else(unknown)
    }

    /// The SCC or PodSecurityPolicy that the pod gets.
    pub fn policy_name(&self) -> Option<&str> {
        let winner = self.admission.policy.as_ref()?.winner();
        winner.map(|winner| winner.policy.name()).or(self.record.admitted_under.as_deref())
    }

    /// What was taken for granted because the facts do not say.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let mut all = self.admission.assumptions();
        all.extend(&self.record.assumptions);
        all
    }
}
