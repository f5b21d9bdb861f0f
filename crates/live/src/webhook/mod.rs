//! The validating admission webhook.

mod accepted;
mod body;
mod facts;
mod lookup;
mod metrics;
mod options;
mod review;
mod verdict;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

pub use accepted::Accepted;
use body::{Bodies, Failure};
use clearance_cluster::Cluster;
use clearance_rules::survey::Judged;
use facts::WatchedFacts;
use http::{Method, StatusCode};
use itertools::Itertools;
use metrics::Metrics;
pub use options::{Exemptions, Mode, OnUnknown, Options};
use review::{IncomingReview, ReviewResponse, WorkloadWrite};
use tokio::{sync::watch, time::timeout};
pub use verdict::Enforcement;
use verdict::{Complaint, judge};

use crate::{
    api::Api,
    server::{Handler, KeyFiles, Request, Response, Server, StartError, plain, probe, respond},
};

/// Less than the time-out that the chart gives the webhook, so that the answer is `unknown` and not none.
const LOOKUP_TIME: Duration = Duration::from_secs(3);

/// Where and how the webhook listens.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub address: SocketAddr,
    pub keys: KeyFiles,
    /// How long it goes on serving once told to stop, while the Service forgets it.
    pub shutdown_delay: Duration,
}

/// Answers reviews at `/validate` until `stop` ends.
pub async fn serve(
    api: Api,
    policy: Enforcement,
    endpoint: Endpoint,
    stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let server = Server::bind(endpoint.address, Some(endpoint.keys)).await?;
    let (publisher, facts) = watch::channel(None);
    tokio::spawn(facts::maintain(api.clone(), policy.settings.clone(), publisher));
    let webhook = Arc::new(Webhook {
        api,
        policy,
        facts,
        bodies: Bodies::new(),
        metrics: Metrics::new(),
        is_stopping: AtomicBool::new(false),
    });
    let stop = async {
        stop.await;
        webhook.is_stopping.store(true, Ordering::Relaxed);
        tracing::info!("stopping");
        tokio::time::sleep(endpoint.shutdown_delay).await;
    };
    server.serve(webhook.clone(), stop).await;
    Ok(())
}

/// Reads a request's body and judges it as the webhook does, for the fuzzer.
#[cfg(fuzzing)]
pub fn review_bytes(policy: &Enforcement, cluster: &Cluster, body: &[u8]) -> Option<Vec<u8>> {
    let question = IncomingReview::parse(body).ok()?;
    let mut answer = ReviewResponse::allowing(&question.uid);
    if let Some(change) = question.change.as_ref().filter(|change| !change.is_inert()) {
        let chain = &clearance_policy::chain(cluster);
        let old = change.old.as_ref().map(|old| judge(chain, cluster, None, old, &change.user));
        let new = judge(chain, cluster, None, &change.new, &change.user);
        policy.violations(&new, old.as_ref(), &change.user).iter().for_each(|one| answer.warn(&one.message));
    }
    answer.to_bytes().ok()
}

struct Webhook {
    api: Api,
    policy: Enforcement,
    facts: watch::Receiver<Option<Arc<WatchedFacts>>>,
    bodies: Bodies,
    metrics: Metrics,
    is_stopping: AtomicBool,
}

impl Handler for Webhook {
    async fn answer(&self, request: Request) -> Response {
        if request.uri().path() != "/validate" {
            let is_ready = || self.facts.borrow().is_some() && !self.is_stopping.load(Ordering::Relaxed);
            return probe(request.uri().path(), is_ready, &self.metrics.registry);
        }
        self.validate(request).await.unwrap_or_else(|(status, reason)| {
            self.count("failed");
            tracing::warn!(status = status.as_u16(), reason, "cannot review a request");
            plain(status, reason + "\n")
        })
    }
}

impl Webhook {
    async fn validate(&self, request: Request) -> Result<Response, Failure> {
        if request.method() != Method::POST {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "POST an AdmissionReview".into()));
        }
        let body = self.bodies.read(request.into_body()).await?;
        let started = Instant::now();
        let question = IncomingReview::parse(&body.bytes)
            .map_err(|why| (StatusCode::BAD_REQUEST, format!("no AdmissionReview: {why}")))?;
        let mut answer = ReviewResponse::allowing(&question.uid);
        let outcome = match &question.change {
            Some(change) if self.policy.options.exempts(change.new.namespace(), &change.user) => "exempt",
            Some(change) if !change.is_inert() => {
                let facts = self.facts.borrow().clone();
                let facts =
                    facts.ok_or_else(|| (StatusCode::SERVICE_UNAVAILABLE, "the facts have not synced".into()))?;
                if self.policy.ignores(&facts.cluster, &change.new) {
                    "allowed"
                } else {
                    let (mode, violations) = match self.review(&facts, change) {
                        Some(verdict) => verdict,
                        // Boxed, so that a request that needs no lookup does not move a lookup's large state about.
                        None => Box::pin(self.review_after_lookup(&facts, change)).await,
                    };
                    self.word(change, mode, &violations, &mut answer)
                }
            }
            // An error would let it in wherever `failurePolicy` is `Ignore`.
            _ => question.excess.clone().map_or("allowed", |excess| {
                answer.refuse(excess);
                "denied"
            }),
        };
        let bytes = answer.to_bytes().map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
        self.count(outcome);
        self.metrics.seconds.observe(started.elapsed().as_secs_f64());
        Ok(respond(StatusCode::OK, "application/json", bytes))
    }

    /// `None` where the watches may be behind.
    fn review(&self, facts: &WatchedFacts, change: &WorkloadWrite) -> Option<(Mode, Vec<Complaint>)> {
        let judged = judge(&facts.chain, &facts.cluster, None, &change.new, &change.user);
        (!lookup::is_worthwhile(&judged)).then(|| self.decide(facts, None, change, &judged))
    }

    async fn review_after_lookup(&self, facts: &WatchedFacts, change: &WorkloadWrite) -> (Mode, Vec<Complaint>) {
        let judged = judge(&facts.chain, &facts.cluster, None, &change.new, &change.user);
        let old = change.old.as_ref().map(|old| judge(&facts.chain, &facts.cluster, None, old, &change.user));
        let claims = old.iter().chain([&judged]).flat_map(lookup::claims).unique().collect();
        let fresh = timeout(LOOKUP_TIME, lookup::fresh(&self.api, facts, &change.new, claims)).await;
        let fresh =
            fresh.map_err(|elapsed| elapsed.to_string()).and_then(|fresh| fresh.map_err(|error| error.to_string()));
        self.metrics.lookups.get_or_create(&[("result", if fresh.is_ok() { "answered" } else { "failed" })]).inc();
        match fresh {
            Ok(fresh) => self.decide(
                facts,
                Some(&fresh),
                change,
                &judge(&facts.chain, &facts.cluster, Some(&fresh), &change.new, &change.user),
            ),
            Err(error) => {
                let (mode, mut violations) = self.decide(facts, None, change, &judged);
                violations.retain(|violation| violation.rule != "unknown");
                violations
                    .push(self.policy.unknown(format!("its namespace and storage could not be looked up: {error}")));
                (mode, violations)
            }
        }
    }

    fn decide(
        &self,
        facts: &WatchedFacts,
        fresh: Option<&Cluster>,
        change: &WorkloadWrite,
        new: &Judged<'_>,
    ) -> (Mode, Vec<Complaint>) {
        let old = change.old.as_ref().map(|old| judge(&facts.chain, &facts.cluster, fresh, old, &change.user));
        let mode = self.policy.options.mode_of(change.new.namespace(), new.pod_security.policy.namespace);
        (mode, self.policy.violations(new, old.as_ref(), &change.user))
    }

    /// Puts the violations into the answer and the log, and returns the outcome.
    fn word(
        &self,
        change: &WorkloadWrite,
        mode: Mode,
        violations: &[Complaint],
        answer: &mut ReviewResponse<'_>,
    ) -> &'static str {
        if violations.is_empty() {
            return "allowed";
        }
        let mut refusals = String::new();
        for Complaint { rule, is_error, message, help } in violations {
            self.metrics.violations.get_or_create(&[("rule", *rule)]).inc();
            match mode {
                Mode::Enforce if *is_error => {
                    let start = if refusals.is_empty() { "[" } else { "\n[" };
                    refusals += &[start, rule, "] ", message, "; help: ", help].concat();
                }
                Mode::Enforce | Mode::Warn => {
                    answer.warn(&format!("[{rule}] {message}"));
                    answer.warn(&format!("[{rule}] help: {help}"));
                }
                Mode::Audit => {}
            }
        }
        let outcome = match mode {
            Mode::Audit => "audited",
            _ if refusals.is_empty() => "warned",
            _ => {
                answer.refuse(refusals);
                "denied"
            }
        };
        let rules = violations.iter().map(|violation| violation.rule).dedup().join(",");
        let WorkloadWrite { user, new, is_dry_run, .. } = change;
        let (kind, namespace, name, user) = (new.kind, new.namespace(), new.name(), user.name.as_str());
        tracing::info!(outcome, rules, kind, namespace, name, user, dry_run = is_dry_run, "a workload has violations");
        answer.audit(rules);
        outcome
    }

    fn count(&self, outcome: &'static str) {
        self.metrics.reviews.get_or_create(&[("outcome", outcome)]).inc();
    }
}
