//! What the kernel makes of the first bytes of a file.

use clearance_model::{
    Text,
    image::{EntryKind, ImageEntry},
};
use elf::{abi, endian::AnyEndian, file, segment::SegmentTable};

/// Linkers put a program's headers and the name of its loader into the first page.
pub(crate) const START_BYTES: u64 = 4096;

/// The kind of a file that someone may execute, its interpreter, and its processor.
pub(crate) fn recognise(start: &[u8]) -> (EntryKind, Text, u16) {
    if start.starts_with(&abi::ELFMAGIC) {
        let machine = header(start).map_or(0, |header| header.e_machine);
        return (EntryKind::Program, loader(start).unwrap_or_default(), machine);
    }
    ImageEntry::script_line(start).map_or((EntryKind::File, Text::default(), 0), |line| (EntryKind::Script, line, 0))
}

fn header(start: &[u8]) -> Option<file::FileHeader<AnyEndian>> {
    let ident = file::parse_ident::<AnyEndian>(start.get(..abi::EI_NIDENT)?).ok()?;
    file::FileHeader::parse_tail(ident, start.get(abi::EI_NIDENT..)?).ok()
}

fn loader(start: &[u8]) -> Option<Text> {
    let header = header(start)?;
    let table = SegmentTable::new(header.endianness, header.class, start.get(header.e_phoff.try_into().ok()?..)?);
    let segment = table.iter().take(header.e_phnum.into()).find(|segment| segment.p_type == abi::PT_INTERP)?;
    let name = std::ffi::CStr::from_bytes_until_nul(start.get(segment.p_offset.try_into().ok()?..)?).ok()?;
    name.to_str().ok().filter(|name| !name.contains(' ')).map(Text::from)
}
