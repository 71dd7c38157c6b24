//! Cargo's name for the shared library is not the one that it is installed under.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libdagr.so.0");
}
