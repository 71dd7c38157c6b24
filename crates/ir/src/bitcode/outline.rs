//! The first pass over bitcode: finds the module's blocks, and keeps its own records.

use super::block;
use super::stream::{Defaults, Entry, Place, Stream, damaged, text};
use crate::{Bytes, Error, Result, Span, refuse};

const VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

#[derive(Default)]
pub(crate) struct Outline<'a> {
    pub(super) bytes: &'a [u8],
    pub triple: Option<(Bytes<'a>, u32)>,
    pub data_layout: Option<(Bytes<'a>, u32)>,
    pub(super) defaults: Defaults,
    pub(super) blocks: Vec<Place>,
    /// The code, the offset and the fields of each.
    pub(super) records: Vec<(u32, u32, Vec<u64>)>,
    pub(super) strings: &'a [u8],
}

impl<'a> Outline<'a> {
    pub fn scan(whole: &'a [u8]) -> Result<Self> {
        let (bytes, none) = (unwrap(whole).ok_or_else(|| damaged(0, "its wrapper holds none"))?, Defaults::default());
        let (mut outline, mut module) = (Self { bytes, ..Self::default() }, None);
        let mut file = Stream::new(bytes, Place::whole(Span::new(4, bytes.len())), &none);
        // Some tools pad the end.
        while file.bytes_left() > 8
            && let Entry::Block(place) = file.next()?
        {
            let mut stream = Stream::new(bytes, place, &none);
            match place.kind {
                block::IDENTIFICATION if stream.next_record()? == Some(1) => check_producer(&text(&stream.fields))?,
                block::MODULE if module.replace(place).is_some() => refuse!(0, "bitcode with several modules"),
                block::STRINGS if stream.next_record()? == Some(1) => outline.strings = stream.blob,
                _ => {}
            }
        }
        let mut stream = Stream::new(bytes, module.ok_or_else(|| damaged(0, "it holds no module"))?, &none);
        loop {
            let at = stream.offset();
            match stream.next()? {
                Entry::End => return Ok(outline),
                Entry::Block(place) if place.kind == block::DEFAULTS => {
                    outline.defaults = Defaults::read(bytes, place)?
                }
                Entry::Block(place) => outline.blocks.push(place),
                Entry::Record(1) if stream.fields != [2] => {
                    refuse!(at, "bitcode from before LLVM {}", VERSIONS.start())
                }
                Entry::Record(2) => outline.triple = Some((text(&stream.fields).into(), at)),
                Entry::Record(3) => outline.data_layout = Some((text(&stream.fields).into(), at)),
                Entry::Record(code) => outline.records.push((code, at, stream.fields.clone())),
            }
        }
    }

    pub fn has_module_assembly(&self) -> bool {
        self.records.iter().any(|&(code, ..)| code == super::globals::ASSEMBLY)
    }

    pub(super) fn blocks_of(&self, kind: u32) -> impl Iterator<Item = Place> {
        self.blocks.iter().copied().filter(move |place| place.kind == kind)
    }
}

/// A wrapper has its magic number, a version, and then the offset and the size of the bitcode.
fn unwrap(bytes: &[u8]) -> Option<&[u8]> {
    let word = |index: usize| bytes.as_chunks().0.get(index).map(|&word| u32::from_le_bytes(word) as usize);
    let inner = if bytes.starts_with(b"BC") { bytes } else { bytes.get(word(2)?..)?.get(..word(3)?)? };
    inner.starts_with(b"BC\xc0\xde").then_some(inner)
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
