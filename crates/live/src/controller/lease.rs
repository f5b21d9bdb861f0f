//! Leader election with a Lease, by the rules of client-go.

use std::time::Duration;

use clearance_model::json::text;
use http::{Method, StatusCode};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::{
    api::{Api, Error, found},
    resource::Resource,
};

static LEASES: Resource = Resource::fixed("coordination.k8s.io/v1", "Lease", "leases");
const NAME: &str = "clearance-controller";

/// One replica's part in the election.
pub(super) struct Candidate {
    api: Api,
    namespace: String,
    identity: String,
    duration: Duration,
    /// The Lease's `spec`, and since when it has been so. Clocks differ, so its own times are not compared.
    observed: (Value, Instant),
    /// When the last successful attempt began.
    renewed: Instant,
}

impl Candidate {
    pub fn new(api: Api, namespace: String, duration: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_default();
        let identity = format!("{host}_{}_{:x}", std::process::id(), Timestamp::now().as_nanosecond());
        Self { api, namespace, identity, duration, observed: (Value::Null, Instant::now()), renewed: Instant::now() }
    }

    /// Ends when this replica leads.
    pub(crate) async fn acquire(&mut self) {
        while timeout(self.duration / 2, self.attempt()).await != Ok(true) {
            sleep(self.duration / 7).await;
        }
    }

    /// Ends when this replica must stop leading, which is well before another may start.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + self.duration * 2 / 3;
            let renewal = async {
                sleep(self.duration / 7).await;
                self.attempt().await
            };
            if timeout_at(deadline, renewal).await.is_err() {
                return;
            }
        }
    }

    /// Lets another replica lead at once.
    pub async fn release(&self) {
        let path = LEASES.path(&self.namespace, NAME);
        let released = async {
            let mut lease = self.api.get(&path).await?;
            if lease["spec"]["holderIdentity"] == self.identity {
                lease["spec"]["holderIdentity"] = "".into();
                self.api.json(Method::PUT, &path, &lease).await?;
            }
            Ok::<_, Error>(())
        };
        if !matches!(timeout(self.duration / 3, released).await, Ok(Ok(()))) {
            tracing::warn!("cannot release the Lease, which will run out");
        }
    }

    async fn attempt(&mut self) -> bool {
        let started = Instant::now();
        match self.take().await {
            Ok(true) => self.renewed = started,
            Ok(false) => {}
            Err(error) if error.is(StatusCode::CONFLICT) => {}
            Err(error) => tracing::warn!(%error, "cannot take or renew the Lease"),
        }
        self.renewed == started
    }

    async fn take(&mut self) -> Result<bool, Error> {
        let (path, now) = (LEASES.path(&self.namespace, NAME), json!(MicroTime(Timestamp::now())));
        let existing = found(self.api.get(&path).await)?;
        let (method, path) =
            if existing.is_some() { (Method::PUT, path) } else { (Method::POST, LEASES.collection(&self.namespace)) };
        let mut lease = existing.unwrap_or_else(|| json!({"metadata": {"name": NAME}}));
        let spec = &mut lease["spec"];
        if *spec != self.observed.0 {
            self.observed = (spec.clone(), Instant::now());
        }
        let holder = text(&spec["holderIdentity"]);
        if holder != self.identity {
            let term = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default());
            if !holder.is_empty() && self.observed.1.elapsed() < term {
                return Ok(false);
            }
            spec["leaseTransitions"] = spec["leaseTransitions"].as_i64().map_or(0, |count| count + 1).into();
            (spec["holderIdentity"], spec["acquireTime"]) = (self.identity.as_str().into(), now.clone());
        }
        (spec["renewTime"], spec["leaseDurationSeconds"]) = (now, self.duration.as_secs().into());
        self.api.json(method, &path, &lease).await.map(|_| true)
    }
}
