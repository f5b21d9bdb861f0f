//! One workload's whole path through the gates.

mod operator;
mod remark;
mod text;

use std::io::{self, Write};

use clearance_admission::{
    FieldChange, Purpose, Request, StageName, Trace, scc,
    scc::{Holder, SccOutcome, SccVerdict},
};
use clearance_api::pod_changes::mutations;
use clearance_manifest::Sources;
use clearance_model::{Object, security_policy::SecurityPolicy};
use clearance_rules::survey::Judged;
use remark::Remark;
use serde::{Serialize, Serializer, ser::Error};
use serde_json::Value;

use super::workload::{SharedResults, TemplateJson};

/// A workload's path. It serializes as an entry of `check`'s `workloads`, with the trace added.
pub struct Explanation<'a> {
    judged: &'a Judged<'a>,
    sources: &'a Sources,
    trace: Trace<'a>,
    candidates: Vec<ShownCandidate<'a>>,
    mutations: Vec<ShownMutation>,
    operator_rights: Vec<operator::ShownRight>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PathJson<'a> {
    /// Parsed again, since rendered parts cannot be flattened.
    #[serde(flatten)]
    entry: Value,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    operator_rights: &'a [operator::ShownRight],
    creator: Option<&'a str>,
    service_account: &'a str,
    candidates: &'a [ShownCandidate<'a>],
    mutations: &'a [ShownMutation],
    changes: Vec<ShownChange<'a>>,
    pod: Option<&'a Value>,
    redacted: &'a [&'a str],
}

/// A field of the whole pod that a stage set.
#[derive(Serialize)]
struct ShownChange<'a> {
    stage: StageName,
    policy: Option<&'a str>,
    field: String,
    before: &'a Value,
    after: &'a Value,
}

impl Serialize for Explanation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let workload = self.judged.workload;
        let (shared, mut bytes) = (SharedResults::default(), Vec::new());
        let entry = TemplateJson::new(self.judged, &self.trace, &shared)
            .and_then(|rendered| rendered.write(workload, self.sources, &mut bytes))
            .and_then(|()| serde_json::from_slice(&bytes));
        let changes = self.trace.changes.iter().map(|FieldChange { stage, policy, route, before, after }| {
            ShownChange { stage: *stage, policy: policy.as_deref(), field: route.to_string(), before, after }
        });
        let path = PathJson {
            entry: entry.map_err(S::Error::custom)?,
            operator_rights: &self.operator_rights,
            creator: self.creator(),
            service_account: workload.pod.service_account(),
            candidates: &self.candidates,
            mutations: &self.mutations,
            changes: changes.collect(),
            pod: self.pod(),
            redacted: Request::of_workload(self.judged.view, workload).redacted(),
        };
        path.serialize(serializer)
    }
}

/// One policy, and what came of it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownCandidate<'a> {
    policy: &'a str,
    result: CandidateResult,
    /// `serviceAccount` or `creator`.
    usable_by: Option<&'static str>,
    grant: Option<Remark>,
    objections: Vec<Remark>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum CandidateResult {
    Chosen,
    Refuses,
    /// A PodSecurityPolicy that admits the pod, but lost to one that changes less or comes earlier.
    Mutates,
    NotUsable,
    NotTried,
}

#[derive(Serialize)]
struct ShownMutation {
    field: String,
    before: Value,
    after: Value,
}

impl<'a> Explanation<'a> {
    /// Traces one workload.
    pub fn new(judged: &'a Judged<'a>, sources: &'a Sources) -> Self {
        let (view, workload) = (judged.view, judged.workload);
        let mutations = mutations(&workload.pod, &judged.pod).into_iter();
        let request = Request { purpose: Purpose::Explanation, ..Request::of_workload(view, workload) };
        Self {
            judged,
            sources,
            operator_rights: operator::rights(judged, sources),
            trace: clearance_policy::chain(view.cluster).admit(request),
            candidates: judged.trace.scc.as_ref().map_or_else(Vec::new, |verdict| candidates(judged, verdict, sources)),
            mutations: mutations
                .map(|one| ShownMutation { field: one.route.to_string(), before: one.before, after: one.after })
                .collect(),
        }
    }

    /// Whether the pod is created. `None` where the facts cannot decide it.
    pub fn admitted(&self) -> Option<bool> {
        self.trace.admitted()
    }

    /// Whether a container of the admitted pod is known not to start.
    pub fn is_stopped(&self) -> bool {
        super::start::is_stopped(self.judged)
    }

    /// The whole pod as the cluster would store it.
    pub fn pod(&self) -> Option<&Value> {
        self.trace.object.as_deref()
    }

    fn creator(&self) -> Option<&str> {
        self.trace.creator.as_ref().map(|user| user.name.as_str())
    }

    /// Writes the path for people.
    pub fn write_text(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        text::write(self, colour, out)
    }
}

fn candidates<'a>(judged: &Judged<'a>, verdict: &SccVerdict<'a>, sources: &Sources) -> Vec<ShownCandidate<'a>> {
    let workload = judged.workload;
    let holders = scc::Holders::of_pod(
        judged.view,
        verdict.policy_kind,
        workload.namespace(),
        &workload.pod,
        judged.trace.creator.as_ref(),
    );
    let describe = |policy: &'a Object<SecurityPolicy>| {
        let tried = verdict.candidates.iter().position(|candidate| std::ptr::eq(candidate.policy, policy));
        let objections = tried.map_or(&[][..], |position| &verdict.candidates[position].objections);
        let access = holders.access(policy);
        let result = match (tried, &access) {
            (Some(position), _) if matches!(verdict.outcome, SccOutcome::Admitted(winner) if winner == position) => {
                CandidateResult::Chosen
            }
            (Some(_), _) if objections.is_empty() => CandidateResult::Mutates,
            (Some(_), _) => CandidateResult::Refuses,
            (None, Ok(None)) => CandidateResult::NotUsable,
            (None, _) => CandidateResult::NotTried,
        };
        let access = access.ok().flatten();
        ShownCandidate {
            policy: policy.name(),
            result,
            usable_by: access
                .as_ref()
                .map(|access| if access.holder == Holder::Creator { "creator" } else { "serviceAccount" }),
            grant: access.map(|access| access.explain(policy)).map(|(place, words)| Remark::new(words, place, sources)),
            objections: objections
                .iter()
                .map(|one| Remark::new(one, Some(workload.pod_place(&one.cause.route)), sources))
                .collect(),
        }
    };
    scc::ordered(judged.view, verdict.policy_kind).into_iter().map(describe).collect()
}
