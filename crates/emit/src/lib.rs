//! dagr's ELF objects, assembly files and unwind tables.
