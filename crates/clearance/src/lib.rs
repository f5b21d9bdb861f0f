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

pub use clearance_run::{Loaded, Located, Refusal, Report, Verdict};

/// Which rules run, and how much their findings matter.
pub mod config {
    pub use clearance_run::config::{RuleName, RuleSetting, Severities};
}

/// What describes the cluster, and what a finding is.
pub mod engine {
    pub mod cluster {
        pub use clearance_cluster::{Platform, Settings};
    }

    pub mod finding {
        pub use clearance_rules::finding::{Finding, FindingFields, Severity};
    }

    pub mod plans {
        pub mod fix {
            pub use clearance_plans::fix::Options;
        }
    }
}

/// The least edits and grants.
pub mod fix {
    pub use clearance_run::fix::{Fixed, Note, Revision};
}

/// What is read.
pub mod manifest {
    pub use clearance_manifest::Input;
}

/// A report as text, JSON, SARIF, annotations or a page.
pub mod output {
    pub use clearance_run::output::{Format, write};
}
