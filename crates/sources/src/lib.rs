//! Renders what Helm, Kustomize, Flux, Argo CD and OpenShift Templates would deploy.
//!
//! A [`Unit`] is one chart, kustomization, release or application, with the [`Recipe`] that makes its manifests. A
//! [`Renderer`] starts from the files and folders that were found, and follows every object in them, or in what they
//! render to, that deploys something more. This crate serves `clearance`, and its interface may change in any release.

mod alternatives;
mod argo;
mod cache;
mod catalogue;
pub mod change;
mod charts;
mod checkout;
mod context;
mod deployer;
mod deployment;
mod digest;
mod downloads;
mod encrypted;
mod failure;
mod files;
mod flux;
mod git;
mod git_tree;
mod helm;
mod install;
mod json;
mod kustomize;
mod kustomizer;
mod make;
mod once;
mod options;
mod overlap;
mod program;
mod reach;
mod recipe;
mod renderer;
mod repository;
mod revision;
mod scratch;
mod secrets;
mod shortfalls;
mod start;
mod template;
mod unit;
mod unrendered_values;
pub mod vendor;
mod version;
mod walk;

pub use checkout::Checkout;
pub use clearance_download::cache::of_user as cache_of_user;
pub use context::{RenderContext, RenderProgress};
pub use deployment::Deployment;
pub use failure::RenderFailure;
pub use files::Files;
pub use git::leaves_by_tracked_link;
pub use helm::{HelmRelease, Values, values_search};
pub use json::overlay;
pub use kustomize::{Build, KustomizeTree};
pub use options::{ChartSettings, Environment, Filling, Options, RenderTarget};
pub use recipe::Recipe;
pub use renderer::Renderer;
pub use scratch::clean_up;
pub use unit::{Holder, Owner, Unit};
