//! The engine in a running cluster: reading one, the admission webhook, and the SCC grant controller.

mod api;
mod apply;
mod connection;
pub mod controller;
mod credentials;
mod discovery;
mod dry_run;
mod inquiry;
mod manifests;
mod policies;
mod process;
mod redact;
mod refusal;
mod resource;
mod server;
mod snapshot;
mod stored_data;
mod symptoms;
mod watch;
pub mod webhook;

pub use api::{Api, Error};
pub use apply::{StepError, apply};
pub use connection::Connection;
pub use dry_run::{Sender, ask_server};
pub use inquiry::{current_user, inquire};
pub use manifests::namesakes;
pub use process::{Log, LogLevel, block_on, terminated};
pub use server::{KeyFiles, StartError};
pub use snapshot::ClusterListing;
pub use stored_data::stored_data;
pub use symptoms::{Symptom, Symptoms};
