//! What the kernel makes of the first bytes of a file.

use clearance_model::{Text, image::EntryKind};
use elf::{abi, endian::AnyEndian, file, segment::SegmentTable};
use itertools::Itertools;

/// Linkers put a program's headers and the name of its loader into the first page.
pub(crate) const START_BYTES: u64 = 4096;

/// Linux reads no more of a `#!` line.
const SCRIPT_LINE_BYTES: usize = 256;

/// The kind of a file that someone may execute, and its interpreter.
pub(crate) fn recognise(start: &[u8]) -> (EntryKind, Text) {
    if start.starts_with(&abi::ELFMAGIC) {
        return (EntryKind::Program, loader(start).unwrap_or_default());
    }
    let Some(rest) = start[..start.len().min(SCRIPT_LINE_BYTES)].strip_prefix(b"#!") else {
        return (EntryKind::File, Text::default());
    };
    let line = String::from_utf8_lossy(rest.split(|byte| *byte == b'\n').next().unwrap_or(rest));
    // A carriage return is part of the word before it.
    (EntryKind::Script, line.split([' ', '\t']).filter(|word| !word.is_empty()).take(2).join(" ").into())
}

fn loader(start: &[u8]) -> Option<Text> {
    let ident = file::parse_ident::<AnyEndian>(start.get(..abi::EI_NIDENT)?).ok()?;
    let header = file::FileHeader::parse_tail(ident, start.get(abi::EI_NIDENT..)?).ok()?;
    let table = SegmentTable::new(header.endianness, header.class, start.get(header.e_phoff.try_into().ok()?..)?);
    let segment = table.iter().take(header.e_phnum.into()).find(|segment| segment.p_type == abi::PT_INTERP)?;
    let name = std::ffi::CStr::from_bytes_until_nul(start.get(segment.p_offset.try_into().ok()?..)?).ok()?;
    name.to_str().ok().filter(|name| !name.contains(' ')).map(Text::from)
}
