//! The first pass over bitcode: finds the module's blocks, and keeps its own records.

use super::codes::{block, identification, module, string_table};
use super::stream::{BlockHeader, BlockInfo, Entry, Stream, damaged, text};
use crate::{Bytes, Error, Result, Span, refuse};

/// The versions of LLVM whose bitcode is read.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;
/// The version of the module's records: names are in a string table, and operands are relative.
const MODULE_VERSION: u64 = 2;
const MAGIC: &[u8] = b"BC\xc0\xde";
/// Some tools pad the end of the file with up to this many bytes.
const MAX_PADDING: usize = 8;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(super) bytes: &'a [u8],
    pub triple: Option<(Bytes<'a>, u32)>,
    pub data_layout: Option<(Bytes<'a>, u32)>,
    pub(super) block_info: BlockInfo,
    pub(super) blocks: Vec<BlockHeader>,
    pub(super) records: Vec<ModuleRecord>,
    pub(super) strings: &'a [u8],
}

pub(super) struct ModuleRecord {
    pub code: u32,
    pub at: u32,
    pub fields: Vec<u64>,
}

impl<'a> Outline<'a> {
    pub fn scan(whole: &'a [u8]) -> Result<Self> {
        let bytes = strip_wrapper(whole).ok_or_else(|| damaged(0, "its wrapper holds none"))?;
        let mut outline = Self { bytes, ..Self::default() };
        let module = outline.scan_top_level()?;
        outline.scan_module(module)?;
        Ok(outline)
    }

    /// Returns the module's block.
    fn scan_top_level(&mut self) -> Result<BlockHeader> {
        let no_block_info = BlockInfo::default();
        let mut file =
            Stream::new(self.bytes, BlockHeader::whole(Span::new(MAGIC.len(), self.bytes.len())), &no_block_info);
        let mut module = None;
        while file.bytes_left() > MAX_PADDING
            && let Entry::Block(header) = file.next()?
        {
            let mut stream = Stream::new(self.bytes, header, &no_block_info);
            match header.id {
                block::IDENTIFICATION if stream.next_record()? == Some(identification::PRODUCER) => {
                    check_producer(&text(&stream.fields))?
                }
                block::MODULE if module.is_some() => refuse!(0, "bitcode with several modules"),
                block::MODULE => module = Some(header),
                block::STRING_TABLE if stream.next_record()? == Some(string_table::BLOB) => self.strings = stream.blob,
                _ => {}
            }
        }
        module.ok_or_else(|| damaged(0, "it holds no module"))
    }

    fn scan_module(&mut self, header: BlockHeader) -> Result<()> {
        let no_block_info = BlockInfo::default();
        let mut stream = Stream::new(self.bytes, header, &no_block_info);
        loop {
            let at = stream.offset();
            match stream.next()? {
                Entry::End => return Ok(()),
                Entry::Block(inner) if inner.id == block::BLOCK_INFO => {
                    self.block_info = BlockInfo::read(self.bytes, inner)?
                }
                Entry::Block(inner) => self.blocks.push(inner),
                Entry::Record(module::VERSION) if stream.fields != [MODULE_VERSION] => {
                    refuse!(at, "bitcode from before LLVM {}", VERSIONS.start())
                }
                Entry::Record(module::TRIPLE) => self.triple = Some((text(&stream.fields).into(), at)),
                Entry::Record(module::DATA_LAYOUT) => self.data_layout = Some((text(&stream.fields).into(), at)),
                Entry::Record(code) => self.records.push(ModuleRecord { code, at, fields: stream.fields.clone() }),
            }
        }
    }

    pub fn has_module_assembly(&self) -> bool {
        self.records.iter().any(|record| record.code == module::ASSEMBLY)
    }

    pub(super) fn blocks_of(&self, id: u32) -> impl Iterator<Item = BlockHeader> {
        self.blocks.iter().copied().filter(move |header| header.id == id)
    }
}

/// The bitcode itself, which may be in a wrapper. A wrapper has its magic number, a version, and then the
/// offset and the size of the bitcode.
fn strip_wrapper(bytes: &[u8]) -> Option<&[u8]> {
    let word = |index: usize| bytes.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize);
    let inner = if bytes.starts_with(b"BC") { bytes } else { bytes.get(word(2)?..)?.get(..word(3)?)? };
    if inner.starts_with(MAGIC) { Some(inner) } else { None }
}

/// A later version may give new meanings to what looks familiar.
fn check_producer(name: &[u8]) -> Result<()> {
    let name = String::from_utf8_lossy(name);
    let version = name.strip_prefix("LLVM").and_then(|rest| rest.split('.').next()?.parse().ok());
    if version.is_some_and(|version| !VERSIONS.contains(&version)) {
        let (first, last) = VERSIONS.into_inner();
        return Err(Error::refusal(
            0,
            format!("bitcode from {name} is not supported, only that of LLVM {first} to {last}"),
        ));
    }
    Ok(())
}
