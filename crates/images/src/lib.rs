//! Reads what decides how a container starts from images. Layers are streamed: nothing is unpacked or run.

mod bytes;
mod cache;
mod dockerfile;
mod facts;
mod gather;
mod image;
mod layer;
mod limits;
mod local;
mod oci;
mod overlay;
mod program;
mod reference;
mod registry;
mod wanted;

pub use facts::{is_facts_file, to_facts};
pub use gather::{ImageSources, Progress};
pub use local::name_and_path;
pub use wanted::ImageUser;
#[cfg(fuzzing)]
pub use {dockerfile::user as dockerfile_user, layer::Layer, overlay::files};
