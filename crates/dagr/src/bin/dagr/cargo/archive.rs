//! Replaces the bitcode in a library with objects. A linker would reject it, or else give it to LLVM.

use std::collections::HashSet;
use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::{fs, io};

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::ReadCache;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};

use super::cannot;
use super::units::Compiler;
use crate::{Outcome, files, threads};

/// A member's header, and the decimal field in it that gives the size of its data.
const HEADER_BYTES: u64 = 60;
const SIZE_OFFSET: usize = 48;
const SIZE_WIDTH: usize = 10;

/// The symbol index is the first member. It starts with a count, and for each symbol the offset of a member's header.
const INDEX_HEADER: u64 = 8;
const INDEX_OFFSETS: u64 = INDEX_HEADER + HEADER_BYTES + 4;

/// An archive is patched only if that wastes no more than one part in this many.
const MIN_PATCH_RATIO: u64 = 4;

type Attempt<T> = Result<T, Box<dyn Error>>;

struct Member {
    name: String,
    /// Of its data.
    offset: u64,
    size: u64,
    magic: [u8; 4],
}

impl Member {
    fn header(&self) -> u64 {
        self.offset - HEADER_BYTES
    }

    fn is_bitcode(&self) -> bool {
        dagr_ir::is_bitcode(&self.magic)
    }

    fn read(&self, file: &File) -> io::Result<Vec<u8>> {
        let mut data = vec![0; self.size as usize];
        file.read_exact_at(&mut data, self.offset)?;
        Ok(data)
    }
}

/// Reads only the headers.
fn list(file: &File) -> Attempt<Vec<Member>> {
    let reader = ReadCache::new(file);
    let mut members = Vec::new();
    for member in ArchiveFile::parse(&reader)?.members() {
        let member = member?;
        let (offset, size) = member.file_range();
        let mut magic = [0; 4];
        file.read_exact_at(&mut magic[..size.min(4) as usize], offset)?;
        members.push(Member { name: String::from_utf8_lossy(member.name()).into(), offset, size, magic });
    }
    Ok(members)
}

/// Unless the build is incremental, the result depends only on the members.
pub fn compile(path: &Path, compiler: &Compiler, is_incremental: bool) -> Outcome {
    let file = File::open(path).map_err(cannot("read", path))?;
    let members = list(&file).map_err(cannot("read", path))?;
    let units: Vec<_> = members.iter().filter(|member| member.is_bitcode()).collect();
    if units.is_empty() {
        // The first unit is the crate's own.
        return match members.iter().find(|member| member.name.ends_with(".rcgu.o")) {
            Some(unit) => compiler.check_origin(&unit.read(&file).map_err(cannot("read", path))?),
            None => Ok(()),
        };
    }
    let objects = threads::map(&units, |unit| {
        let entry = compiler.object(&unit.read(&file).map_err(cannot("read", path))?)?;
        files::read(Some(&entry.object))
    })?;
    let replace = || {
        if is_incremental && can_patch(&file, &members, &units, &objects)? {
            patch(path, &members, &objects)
        } else {
            rewrite(path, &file, &members, &objects)
        }
    };
    replace().map_err(cannot("repack", path))
}

fn rewrite(path: &Path, file: &File, members: &[Member], objects: &[Vec<u8>]) -> Attempt<()> {
    let mut objects = objects.iter();
    let mut new = Vec::new();
    for member in members {
        let name = member.name.clone();
        new.push(if member.is_bitcode() {
            NewArchiveMember::new(objects.next().expect("each unit has one"), &DEFAULT_OBJECT_READER, name)
        } else {
            NewArchiveMember::new(member.read(file)?, &DEFAULT_OBJECT_READER, name)
        });
    }
    // The old file may have another name in a wrapper's cache.
    let partial = path.with_added_extension("partial");
    let mut out = BufWriter::new(File::create(&partial)?);
    write_archive_to_stream(&mut out, &new, ArchiveKind::Gnu, false, None)?;
    out.flush()?;
    Ok(fs::rename(partial, path)?)
}

fn can_patch(file: &File, members: &[Member], units: &[&Member], objects: &[Vec<u8>]) -> Attempt<bool> {
    let metadata = file.metadata()?;
    let wasted: u64 = units.iter().map(|unit| unit.size).sum();
    let added: u64 = objects.iter().map(|object| HEADER_BYTES + object.len() as u64 + 1).sum();
    if metadata.nlink() > 1 || wasted * MIN_PATCH_RATIO > metadata.len() || metadata.len() + added > u32::MAX.into() {
        return Ok(false);
    }
    let mut index_name = [0; 2];
    file.read_exact_at(&mut index_name, INDEX_HEADER)?;
    let follows_elf = |pair: &[Member]| !pair[1].is_bitcode() || pair[0].is_bitcode() || pair[0].magic == *b"\x7fELF";
    if index_name != *b"/ " || members[0].is_bitcode() || !members.windows(2).all(follows_elf) {
        return Ok(false);
    }
    // The index was made from the bitcode, and may lack what assembly defines. No other unit needs the weak symbols
    // that code generation adds, since each has its own.
    let reader = ReadCache::new(file);
    let headers: HashSet<_> = units.iter().map(|unit| unit.header()).collect();
    let mut indexed = HashSet::new();
    for symbol in ArchiveFile::parse(&reader)?.symbols()?.into_iter().flatten() {
        let symbol = symbol?;
        if headers.contains(&symbol.offset().0) {
            indexed.insert(symbol.name());
        }
    }
    for object in objects {
        for symbol in object::File::parse(&**object)?.symbols() {
            let name = symbol.name_bytes()?;
            let is_added = symbol.is_weak() && name.starts_with(b"DW.ref.");
            if symbol.is_global() && !symbol.is_undefined() && !is_added && !indexed.contains(name) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Does work in proportion to what has changed: each object goes at the end, and its bitcode becomes padding of the
/// member before it, as ELF allows. If this is cut short, Cargo has no record of success, and runs rustc again.
fn patch(path: &Path, members: &[Member], objects: &[Vec<u8>]) -> Attempt<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let mut count = [0; 4];
    file.read_exact_at(&mut count, INDEX_OFFSETS - 4)?;
    let mut index = vec![[0; 4]; u32::from_be_bytes(count) as usize];
    file.read_exact_at(index.as_flattened_mut(), INDEX_OFFSETS)?;
    let size_field = |size: u64| format!("{size:<SIZE_WIDTH$}").into_bytes();

    let mut end = file.metadata()?.len();
    let mut objects = objects.iter();
    let mut before = &members[0];
    for member in members {
        if !member.is_bitcode() {
            before = member;
            continue;
        }
        let object = objects.next().expect("each unit has one");
        let mut moved = vec![0; HEADER_BYTES as usize];
        file.read_exact_at(&mut moved, member.header())?;
        moved[SIZE_OFFSET..][..SIZE_WIDTH].copy_from_slice(&size_field(object.len() as u64));
        moved.extend(object);
        moved.resize(moved.len().next_multiple_of(2), b'\n');
        file.write_all_at(&moved, end)?;
        for offset in &mut index {
            if u64::from(u32::from_be_bytes(*offset)) == member.header() {
                *offset = (end as u32).to_be_bytes();
            }
        }
        end += moved.len() as u64;

        file.write_all_at(&vec![0; (HEADER_BYTES + member.size) as usize], member.header())?;
        let padded_size = member.offset + member.size - before.offset;
        file.write_all_at(&size_field(padded_size), before.header() + SIZE_OFFSET as u64)?;
    }
    Ok(file.write_all_at(index.as_flattened(), INDEX_OFFSETS)?)
}
