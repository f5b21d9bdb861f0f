//! What a live cluster has answered, and what it is still to be asked.

use std::{cell::RefCell, collections::BTreeSet};

use clearance_model::{Text, rbac::PolicyRule, right::Right};
use foldhash::HashMap;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ServerQuestion {
    /// Answered with the kind's entry in discovery.
    Kind { api_version: Text, kind: Text },
    /// Answered with the object.
    Object { api_version: Text, plural: Text, namespace: Text, name: Text },
    /// Whether the current user has this right.
    May(Right),
    /// The rules that the current user holds in this namespace, or cluster-wide if it is empty.
    Rules(Text),
}

#[derive(Clone, Debug)]
pub enum ServerAnswer {
    Found(Value),
    NotFound,
    Forbidden,
    /// With the authorizer's reason.
    May(bool, String),
    Rules(Vec<PolicyRule>),
}

/// A judgement does no I/O. It leaves its questions here, and is made again once they are answered.
#[derive(Debug, Default)]
pub struct ServerAnswers {
    /// The name of the user whose credentials ask, if it is the one that installs.
    pub asker: Option<Text>,
    answers: HashMap<ServerQuestion, ServerAnswer>,
    open: RefCell<BTreeSet<ServerQuestion>>,
}

impl ServerAnswers {
    pub fn new(asker: Option<Text>) -> Self {
        Self { asker, ..Self::default() }
    }

    /// The questions since the last call that have no answer.
    pub fn take_questions(&mut self) -> Vec<ServerQuestion> {
        self.open.take().into_iter().collect()
    }

    pub fn learn(&mut self, answers: impl IntoIterator<Item = (ServerQuestion, ServerAnswer)>) {
        self.answers.extend(answers);
    }

    pub(super) fn ask(&self, question: ServerQuestion) -> Option<&ServerAnswer> {
        let answer = self.answers.get(&question);
        self.open.borrow_mut().extend(answer.is_none().then_some(question));
        answer
    }
}
