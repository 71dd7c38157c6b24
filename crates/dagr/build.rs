//! Sets the linker's options for the commands.

fn main() {
    // The targets' tables are full of pointers. At a fixed address they need no relocating,
    // which would take a third of a short run.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // `dagr cargo` tells one build of dagr from another by it.
        println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
