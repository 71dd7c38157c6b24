//! A fast code generator for LLVM IR.
