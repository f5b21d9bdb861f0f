//! Tells what Kubernetes and OpenShift will do to a workload, why, and the least change or grant.
//!
//! | step | item |
//! | --- | --- |
//! | load | [`Loaded::read`] |
//! | judge | [`Report::new`], then [`Report::verdicts`] and its findings |
//! | report | [`output::write`] |
//! | fix | [`fix::Fixed::plan`] |
//!
//! ```
//! use clearance::{Loaded, Report, engine::cluster::Settings, manifest::Input};
//!
//! let pod = "
//! apiVersion: v1
//! kind: Pod
//! metadata: {name: web}
//! spec:
//!   hostPID: true
//!   containers: [{name: web, image: web}]
//! ";
//! let settings = Settings { level: Some("baseline".parse()?), ..Settings::default() };
//! let loaded = Loaded::read(settings, vec![], vec![Input::Bytes { name: "pod.yaml".into(), bytes: pod.into() }]);
//! let report = Report::new(&loaded, &Default::default());
//! let refusal = report.verdicts().find_map(|verdict| verdict.refusal);
//! assert_eq!(refusal.map(|refusal| refusal.stage), Some("PodSecurity"));
//! assert_eq!(report.findings[0].rule.name, "pod-security");
//! assert_eq!(report.findings[0].location.line, 6);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod baseline;

pub mod config;
#[doc(hidden)]
pub mod deployed;
pub mod fix;
mod load;
pub mod output;
mod report;
mod verdict;

pub use clearance_engine as engine;
pub use clearance_host as host;
#[doc(hidden)]
pub use clearance_images as images;
pub use clearance_live as live;
pub use clearance_manifest as manifest;
#[doc(hidden)]
pub use clearance_sources as sources;
pub use load::Loaded;
pub use report::{Located, Report};
pub use verdict::{Refusal, Verdict};
