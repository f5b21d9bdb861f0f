//! A real `kube-apiserver` and `etcd` on loopback, for tests that compare a prediction with the real thing.
//!
//! A test that lacks a program is skipped, and says so. Every other failure is a panic.
//!
//! ```no_run
//! use clearance_testkit::ControlPlane;
//! use serde_json::json;
//!
//! let cluster = ControlPlane::builder().start();
//! let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}});
//! assert_eq!(cluster.client().impersonating("dev", &[]).dry_run().create(&namespace).status, 403);
//! cluster.client().create(&namespace).expect_success();
//! ```

mod client;
mod control_plane;
pub mod policies;
mod process;
mod programs;
mod run;
mod sampling;
mod skipping;

pub use clearance_test_macro::test;
pub use client::{Client, Response};
pub use control_plane::{Builder, ControlPlane, DEFAULT_VERSION};
pub use process::{free_port, wait_until};
pub use programs::{conda_program, installed, kubeadm, kubectl};
pub use run::Run;
pub use sampling::{Dice, assert_balanced, releases, seed, seeds};
pub use skipping::{skip, unless_skipped};
