//! What the webhook counts.

use prometheus_client::{
    metrics::histogram::{Histogram, exponential_buckets},
    registry::Registry,
};

use crate::server::ByLabel;

pub(super) struct Metrics {
    pub registry: Registry,
    pub reviews: ByLabel,
    pub violations: ByLabel,
    pub lookups: ByLabel,
    pub seconds: Histogram,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("clearance_webhook");
        let mut counted = |name: &str, help: &str| {
            let family = ByLabel::default();
            registry.register(name, help, family.clone());
            family
        };
        let reviews = counted("reviews", "Reviews by outcome");
        let violations = counted("violations", "New violations by rule");
        let lookups = counted("lookups", "Reviews that asked the API server for an object, by result");
        let seconds = Histogram::new(exponential_buckets(0.000_05, 4.0, 9));
        registry.register("review_seconds", "Time from a review's last byte to its answer", seconds.clone());
        Self { registry, reviews, violations, lookups, seconds }
    }
}
