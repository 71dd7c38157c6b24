//! The perf map, `/tmp/perf-PID.map`: the one place where perf looks for the names of code that has no file.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use object::elf;
use object::read::elf::Sym;

use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::memory::Addresses;
use crate::object_file::{ENDIAN, ObjectFile};

pub fn add_functions(object: &ObjectFile, layout: &Layout, addresses: Addresses) -> Result<()> {
    let mut lines = String::new();
    for (index, symbol) in object.symbols().iter().enumerate() {
        if symbol.st_type() == elf::STT_FUNC
            && let Some(offset) = layout.definitions[index]
        {
            let name = object.symbol_name(index).escape_ascii();
            lines += &format!("{:x} {:x} {name}\n", addresses.of(offset), symbol.st_size(ENDIAN));
        }
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let file = OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|error| Error::Failed(format!("cannot write {path}: {error}")))
}
