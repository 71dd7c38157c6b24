//! Installs the library, and runs C programs against it under AddressSanitizer.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn shell(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).env("HERE", HERE).current_dir(folder);
    let output =
        shell.env("PKG_CONFIG_PATH", "own/lib/pkgconfig").env("LD_LIBRARY_PATH", "own/lib").output().expect("it runs");
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script}\n{said}");
    said.into()
}

/// With `BLESS=1`, this writes the header.
#[test]
fn the_header_is_what_cbindgen_makes() {
    let config = cbindgen::Config::from_file(format!("{HERE}/cbindgen.toml")).expect("it is valid");
    let bindings = cbindgen::Builder::new().with_config(config).with_src(format!("{HERE}/src/lib.rs")).generate();
    let mut made = Vec::new();
    bindings.expect("the source is valid").write(&mut made);
    let path = format!("{HERE}/include/dagr.h");
    if env::var_os("BLESS").is_some() {
        fs::write(&path, &made).expect("it is writable");
    }
    assert!(fs::read(path).is_ok_and(|header| header == made), "the header is out of date: run this with BLESS=1");
}

#[test]
fn programs_run_with_either_library() {
    let scratch = tempfile::tempdir().expect("there is room");
    let folder = scratch.path();
    let built = env::current_exe().expect("it has a path").with_file_name("");
    assert!(
        Command::new(format!("{HERE}/install")).args([folder.join("own"), built]).status().expect("it runs").success()
    );
    let readme = fs::read_to_string(format!("{HERE}/../../README.md")).expect("it is there");
    let example = readme.split("```c\n").nth(1).and_then(|rest| rest.split("```").next()).expect("it has one");
    fs::write(folder.join("square.c"), example).expect("there is room");

    assert_eq!(shell(folder, "cc square.c $(pkg-config --cflags --libs dagr) && ./a.out"), "144\n");
    let compile = r#"cc -Wall -Wextra -Werror -fsanitize=address "$HERE/tests/interface.c""#;
    shell(folder, &format!("{compile} $(pkg-config --cflags --libs dagr) && ./a.out"));
    shell(
        folder,
        &format!("rm own/lib/*.so*; {compile} -Wl,-S $(pkg-config --static --cflags --libs dagr) && ./a.out"),
    );
    shell(folder, "c++ -fsyntax-only -Wall -Werror -x c++ own/include/dagr.h");
}
