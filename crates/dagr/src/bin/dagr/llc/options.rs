//! The command's options. Each is declared once here, and both the parser and `-help` read these tables.

use std::ffi::OsStr;
use std::path::PathBuf;

use dagr::{CodeModel, FramePointer, Fusion};

use super::{FileType, Request, Settings};

pub struct Flag {
    /// The name, without its dash.
    pub name: &'static str,
    pub kind: Kind,
}

/// What value an option takes, and how it is stored. A setter returns `None` if the value is not valid.
pub enum Kind {
    /// True or false. It is true if no value is attached.
    Switch(fn(&mut Settings, bool)),
    /// Text, with what `-help` shows in its place.
    Text(&'static str, fn(&mut Settings, &str) -> Option<()>),
    /// A file name, which need not be UTF-8.
    Path(&'static str, fn(&mut Settings, &OsStr)),
    /// A digit that may follow the name directly, as in `-O2`.
    Level(&'static [&'static str], fn(&mut Settings, &str)),
}

/// A line of `-help`, with the options that it describes.
pub struct Row {
    pub flags: &'static [Flag],
    pub help: &'static str,
}

const fn switch(name: &'static str, set: fn(&mut Settings, bool)) -> Flag {
    Flag { name, kind: Kind::Switch(set) }
}

const fn text(name: &'static str, placeholder: &'static str, set: fn(&mut Settings, &str) -> Option<()>) -> Flag {
    Flag { name, kind: Kind::Text(placeholder, set) }
}

const fn path(name: &'static str, placeholder: &'static str, set: fn(&mut Settings, &OsStr)) -> Flag {
    Flag { name, kind: Kind::Path(placeholder, set) }
}

/// The options that decide what is written.
pub static OUTPUT: &[Row] = &[
    Row {
        flags: &[path("o", "FILE", |settings, file| settings.output = Some(file.into()))],
        help: "`-`, or by default the input's name with .s, .o or .opt.ll",
    },
    Row {
        flags: &[Flag {
            name: "O",
            kind: Kind::Level(&["0", "1", "2", "3"], |settings, level| settings.options.optimize = level != "0"),
        }],
        help: "-O0 leaves out optional work; the others are alike (default: -O2)",
    },
    Row {
        flags: &[switch("optimize", |settings, is_on| settings.options.optimize_ir = Some(is_on))],
        help: "optimize the IR first, as `opt -O2` would (default: only in `dagr run`)",
    },
    Row {
        flags: &[switch("vectorize-loops", |settings, is_on| settings.options.vectorizes_loops = is_on)],
        help: "with =false, -optimize vectorizes only the loops that ask for it",
    },
    Row {
        flags: &[text("filetype", "asm|obj|ll|null", set_file_type)],
        help: "`ll` is IR, without debug information (default: asm)",
    },
    Row {
        flags: &[text("mtriple", "TRIPLE", set_triple), text("march", "ARCH", set_architecture)],
        help: "(default: the module's, or else the host's)",
    },
    Row {
        flags: &[text("mcpu", "NAME", set_cpu), text("mattr", "+a,-b", add_features)],
        help: "features that functions may use beyond those that they name",
    },
    Row { flags: &[text("relocation-model", "static|pic", set_relocation_model)], help: "(default: pic)" },
    Row { flags: &[text("code-model", "small|kernel|medium|large", set_code_model)], help: "" },
    Row {
        flags: &[
            switch("function-sections", |settings, is_on| settings.options.function_sections = is_on),
            switch("data-sections", |settings, is_on| settings.options.data_sections = is_on),
        ],
        help: "",
    },
    Row { flags: &[text("frame-pointer", "all|non-leaf|none", set_frame_pointer)], help: "" },
    Row {
        flags: &[text("fp-contract", "fast|on|off", set_fusion)],
        help: "when a product and a sum may be rounded once",
    },
    Row {
        flags: &[
            switch("trap-unreachable", |settings, is_on| settings.options.traps_unreachable = is_on),
            switch("no-trap-after-noreturn", |settings, is_on| settings.options.traps_after_calls = !is_on),
        ],
        help: "",
    },
    Row {
        flags: &[switch("addrsig", |settings, is_on| settings.options.lists_significant_addresses = is_on)],
        help: "list the symbols whose addresses matter, for the linker",
    },
    Row {
        flags: &[switch("x86-relax-relocations", |settings, is_on| settings.options.relaxes_relocations = is_on)],
        help: "let the linker rewrite loads from the global offset table (default: true)",
    },
    Row {
        flags: &[switch("enable-tlsdesc", |settings, is_on| settings.options.uses_tls_descriptors = is_on)],
        help: "find thread-locals through descriptors",
    },
    Row {
        flags: &[path("stack-usage-file", "FILE", |settings, file| {
            settings.options.stack_usage_file = Some(file.into())
        })],
        help: "list the size of each function's frame",
    },
    Row { flags: &[text("dwarf-version", "N", set_dwarf_version)], help: "(default: the module's)" },
    Row {
        flags: &[
            path("split-dwarf-file", "NAME", |settings, name| settings.options.split_dwarf_file = nonempty(name)),
            path("split-dwarf-output", "FILE", |settings, file| settings.options.split_dwarf_output = nonempty(file)),
        ],
        help: "keep most debug information from the linker, under this name and in this file",
    },
    Row { flags: &[text("compress-debug-sections", "none|zlib", set_compression)], help: "" },
    Row {
        flags: &[path("I", "DIR", |settings, folder| settings.options.include_dirs.push(folder.into()))],
        help: "where `.include` and `.incbin` look, after the working directory",
    },
    Row {
        flags: &[text("threads", "N", set_threads)],
        help: "(default: one for each core that make can spare; the output does not depend on it)",
    },
];

/// The options that look inside the compiler.
pub static INSPECTION: &[Row] = &[
    Row {
        flags: &[switch("time-passes", |settings, is_on| settings.options.inspection.time_passes = is_on)],
        help: "print the time that each phase took, and each of its passes",
    },
    Row {
        flags: &[switch("stats", |settings, is_on| settings.options.inspection.stats = is_on)],
        help: "print how often each rule fired",
    },
    Row {
        flags: &[text("rewrite-limit", "N", set_rewrite_limit)],
        help: "stop combining after N rewrites, and name the last",
    },
    Row {
        flags: &[text("print-after", "PHASE", add_print_after)],
        help: "print each function after build, combine, legalize, select, schedule or allocate,\n\
               or after any pass that -time-passes lists",
    },
    Row {
        flags: &[switch("verify", |settings, is_on| settings.options.inspection.verify = is_on)],
        help: "check the graph and the register allocation of each function",
    },
    Row {
        flags: &[
            switch("help", request_help),
            switch("version", |settings, _| settings.request = Some(Request::Version)),
        ],
        help: "",
    },
];

/// Short forms that `-help` does not list.
static UNLISTED: &[Flag] = &[switch("h", request_help)];

/// The options that only `dagr run` takes.
pub static RUN: &[Flag] = &[
    path("load", "LIBRARY", |settings, library| settings.libraries.push(library.into())),
    switch("perf", |settings, is_on| settings.writes_perf_map = is_on),
];

/// The options that only `dagr explain` takes.
pub static EXPLAIN: &[Flag] =
    &[text("function", "NAME", set_function), switch("dot", |settings, is_on| settings.writes_dot = is_on)];

/// The options that every subcommand takes.
pub fn common() -> impl Iterator<Item = &'static Flag> {
    OUTPUT.iter().chain(INSPECTION).flat_map(|row| row.flags).chain(UNLISTED)
}

fn request_help(settings: &mut Settings, _: bool) {
    settings.request = Some(Request::Help);
}

fn set_file_type(settings: &mut Settings, value: &str) -> Option<()> {
    settings.file_type = match value {
        "asm" => FileType::Assembly,
        "obj" => FileType::Object,
        "ll" => FileType::Ir,
        "null" => FileType::Null,
        _ => return None,
    };
    Some(())
}

fn set_triple(settings: &mut Settings, triple: &str) -> Option<()> {
    dagr_targets::find(triple)?;
    settings.options.triple = Some(triple.into());
    Some(())
}

fn set_architecture(settings: &mut Settings, value: &str) -> Option<()> {
    let architecture = value.replace('-', "_");
    dagr_targets::find(&architecture)?;
    settings.architecture = Some(architecture);
    Some(())
}

fn set_cpu(settings: &mut Settings, cpu: &str) -> Option<()> {
    settings.options.cpu = Some(cpu.into());
    Some(())
}

fn add_features(settings: &mut Settings, features: &str) -> Option<()> {
    settings.options.features += &format!(",{features}");
    Some(())
}

fn set_relocation_model(settings: &mut Settings, value: &str) -> Option<()> {
    settings.options.is_static = match value {
        "static" => true,
        "pic" | "dynamic-no-pic" => false,
        _ => return None,
    };
    Some(())
}

fn set_code_model(settings: &mut Settings, value: &str) -> Option<()> {
    settings.options.code_model = Some(match value {
        "small" => CodeModel::Small,
        "kernel" => CodeModel::Kernel,
        "medium" => CodeModel::Medium,
        "large" => CodeModel::Large,
        _ => return None,
    });
    Some(())
}

fn set_frame_pointer(settings: &mut Settings, value: &str) -> Option<()> {
    settings.options.frame_pointer = match value {
        "all" | "reserved" => FramePointer::All,
        "non-leaf" | "non-leaf-no-reserve" => FramePointer::NonLeaf,
        "none" => FramePointer::None,
        _ => return None,
    };
    Some(())
}

fn set_fusion(settings: &mut Settings, value: &str) -> Option<()> {
    settings.options.fusion = match value {
        "fast" => Fusion::Always,
        "on" => Fusion::WhereAllowed,
        "off" => Fusion::Never,
        _ => return None,
    };
    Some(())
}

fn set_dwarf_version(settings: &mut Settings, value: &str) -> Option<()> {
    if !matches!(value, "2" | "3" | "4" | "5") {
        return None;
    }
    settings.options.dwarf_version = value.parse().ok();
    Some(())
}

fn nonempty(name: &OsStr) -> Option<PathBuf> {
    (!name.is_empty()).then(|| name.into())
}

fn set_compression(settings: &mut Settings, value: &str) -> Option<()> {
    settings.options.compresses_debug_info = match value {
        "none" => false,
        "zlib" => true,
        _ => return None,
    };
    Some(())
}

fn set_threads(settings: &mut Settings, count: &str) -> Option<()> {
    settings.options.threads = Some(count.parse().ok()?);
    Some(())
}

fn set_rewrite_limit(settings: &mut Settings, limit: &str) -> Option<()> {
    settings.options.inspection.rewrite_limit = Some(limit.parse().ok()?);
    Some(())
}

fn add_print_after(settings: &mut Settings, name: &str) -> Option<()> {
    if !dagr::print_after_names().any(|known| known == name) {
        return None;
    }
    settings.options.inspection.print_after.push(name.into());
    Some(())
}

fn set_function(settings: &mut Settings, name: &str) -> Option<()> {
    settings.function = Some(name.into());
    Some(())
}
