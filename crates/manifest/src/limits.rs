//! The limits past which input is refused.

/// The size in bytes of one file or stream. A dump of 150,000 pods is about 1.2 GB.
pub const INPUT_BYTES: u64 = 16 << 30;
/// The size in bytes of one document, or of one item of a list. etcd stores objects up to 1.5 MB.
pub const OBJECT_BYTES: u64 = 64 << 20;
/// How deep mappings and lists may nest, aliases followed.
pub(crate) const NESTING: usize = 200;
/// How many times larger aliases may make a document.
pub(crate) const ALIAS_FACTOR: u64 = 100;
/// How many values aliases may add to a document.
pub(crate) const ALIAS_VALUES: u64 = 2_000_000;
