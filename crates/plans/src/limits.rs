//! What an API server takes. Generated objects stay within this, whatever the size of the input.

/// The length of an object's name.
const NAME_BYTES: usize = 253;
/// The server compiles no CEL expression of more than 100,000 characters.
pub(super) const EXPRESSION_BYTES: usize = 100_000;
/// etcd stores 1.5 MiB, and the server adds `managedFields` to what it is given.
pub(super) const OBJECT_BYTES: usize = 900_000;
/// The rules of one role, or the subjects of one binding. `kubectl apply` copies an object into an annotation, and
/// those hold 256 KiB.
pub(super) const RBAC_ENTRIES: usize = 400;

/// `name`, with its end replaced by a digest if it is too long.
pub(super) fn object_name(name: &str) -> String {
    if name.len() <= NAME_BYTES {
        return name.into();
    }
    let digest = digest(name);
    let start = &name[..name.floor_char_boundary(NAME_BYTES - digest.len() - 1)];
    format!("{}-{digest}", start.trim_end_matches(['.', '-']))
}

/// FNV-1a, which unlike the hashers of tables gives the same on every machine and in every release.
pub(super) fn digest(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
