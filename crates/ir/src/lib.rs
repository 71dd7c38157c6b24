//! LLVM IR as dagr holds it, with its reader and verifier.
