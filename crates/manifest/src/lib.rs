//! Reads Kubernetes manifests as `kubectl` does, and finds the line behind a field.
//!
//! An input is split into pieces, a document or list item each. Every piece is parsed into a flat [`Tree`] on some
//! core, the fields that gates read are decoded from it, and the tree is dropped. To locate a finding, the one piece
//! that it names is parsed again.

mod bounds;
mod content;
pub mod decode;
pub mod deployed;
mod discover;
mod documents;
mod edit;
mod error;
mod exclusions;
mod input;
mod kept_trees;
pub mod kustomization;
pub mod limits;
mod lines;
mod locate;
mod objects;
mod originals;
mod paths;
mod read;

mod secrets;
mod settings_file;
mod source;
mod span;
mod split;
mod stream;
mod text;
mod trace;
mod tree;
mod typed;

pub use bounds::{Bounds, FetchedFolders, OutOfBounds, work_tree};
pub use decode::patch::PatchSign;
pub use discover::{RenderProgram, Unrendered, VENDOR_FOLDER};
pub use documents::{documents_in, is_test_hook, objects_in, secret_lines, syntax_error};
pub use edit::{Unsafe, rewritten, to_yaml};
pub use error::ReadError;
pub use input::Input;
pub use locate::{Excerpt, Location};
pub use objects::{Listed, Objects};
pub use originals::Originals;
pub use read::{Reader, Reading};
pub use settings_file::{read_settings_file, settings_in};
pub use source::{Source, Sources};
pub use stream::{Arrived, Stream};
pub use tree::{Node, SyntaxError, Tree, Value};

pub use typed::{meta_of, workload_of};
