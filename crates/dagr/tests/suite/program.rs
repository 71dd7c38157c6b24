//! Builds a module into a program in each of the ways that dagr has, and runs it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::Outcome;
use crate::targets::{AVX512, Target, run_with_avx512};
use crate::tools::{compile, succeed};

/// The object that GCC has made of each source for each target, so that it compiles none twice.
static COMPANIONS: Mutex<BTreeMap<(&str, PathBuf), Vec<u8>>> = Mutex::new(BTreeMap::new());

/// By its hash, each program that has passed, with the level of the oldest processor that it has passed on. Other
/// options often give the same bytes, which need not be linked and run again.
static PASSED: LazyLock<Mutex<HashMap<u64, usize>>> = LazyLock::new(Mutex::default);

/// The option that asks for a kind of file, and a name that tells GCC what it is.
type Output = (&'static str, &'static str);

const OBJECT: Output = ("-filetype=obj", "own.o");
const ASSEMBLY: Output = ("-filetype=asm", "own.s");

/// A module and what it is linked with.
pub struct Program<'a> {
    pub target: &'static Target,
    pub flags: Vec<&'a str>,
    /// Objects, or sources for GCC.
    pub companions: Vec<PathBuf>,
    /// `static`, `shared`, `lld` for the other linker, or `gc` or `lld-gc` to drop unused sections. By default it is a
    /// position-independent executable.
    pub link: Option<&'a str>,
}

impl Program<'_> {
    /// Builds it as an object, with and without optimization, and through assembly. All must exit with zero.
    pub fn run(&self, module: &Path) -> Outcome {
        self.run_builds(module, &[("-O0", OBJECT), ("-O2", OBJECT), ("-O2", ASSEMBLY)])
    }

    /// Builds it only as an object, at `-O2`.
    pub fn run_once(&self, module: &Path) -> Outcome {
        self.run_builds(module, &[("-O2", OBJECT)])
    }

    fn run_builds(&self, module: &Path, builds: &[(&str, Output)]) -> Outcome {
        let scratch = tempfile::tempdir()?;
        let companions = self.companions.iter().map(|path| self.companion_object(path)).collect::<Outcome<Vec<_>>>()?;
        let model = if self.link == Some("static") { "-relocation-model=static" } else { "-relocation-model=pic" };
        for &(level, (file_type, name)) in builds {
            let target = self.target;
            let flags = [&[level, file_type, model, "-mtriple", target.triple], target.flags, &self.flags].concat();
            let own = compile(module, &flags)?;
            self.link_and_run(&scratch.path().join(name), &own, &companions).map_err(|error| {
                format!("with {} and the link {:?}: {}", flags.join(" "), self.link, error.message().unwrap_or(""))
            })?;
        }
        Ok(())
    }

    fn companion_object(&self, path: &Path) -> Outcome<Vec<u8>> {
        if path.extension().is_some_and(|extension| extension == "o") {
            return Ok(fs::read(path)?);
        }
        let key = (self.target.name, path.to_owned());
        if let Some(object) = COMPANIONS.lock()?.get(&key) {
            return Ok(object.clone());
        }
        let file = tempfile::NamedTempFile::new()?;
        succeed(self.target.tool("gcc").args(["-O1", "-w", "-fPIC", "-c"]).arg(path).arg("-o").arg(file.path()))?;
        let object = fs::read(file.path())?;
        COMPANIONS.lock()?.insert(key, object.clone());
        Ok(object)
    }

    /// `own` is dagr's output, and `path` is where to write it.
    fn link_and_run(&self, path: &Path, own: &[u8], companions: &[Vec<u8>]) -> Outcome {
        let needs_avx512 = self.flags.contains(&AVX512);
        let level = if needs_avx512 { usize::MAX } else { self.target.level(&self.flags) };
        let mut hasher = DefaultHasher::new();
        (self.target.name, self.link, own, companions).hash(&mut hasher);
        let hash = hasher.finish();
        if PASSED.lock()?.get(&hash).is_some_and(|&passed| passed <= level) {
            return Ok(());
        }

        fs::write(path, own)?;
        let mut inputs = Vec::new();
        for (index, object) in companions.iter().enumerate() {
            fs::write(inputs.push_mut(path.with_file_name(format!("{index}.o"))), object)?;
        }
        let is_cxx = needs_cxx_library(own) || companions.iter().any(|object| needs_cxx_library(object));
        if self.link == Some("shared") {
            let library = inputs.push_mut(path.with_file_name("libown.so"));
            succeed(self.linker(is_cxx, library).args(["-shared", "-Wl,-z,text"]).arg(path).arg("-lm"))?;
        } else {
            inputs.push(path.to_owned());
        }
        let program = path.with_file_name("program");
        succeed(self.linker(is_cxx, &program).args(inputs).args(["-lm", "-latomic", "-pthread"]))?;
        if needs_avx512 {
            run_with_avx512(&program)?;
        } else {
            succeed(self.target.runner_for(level).arg(program))?;
        }
        PASSED.lock()?.insert(hash, level);
        Ok(())
    }

    fn linker(&self, is_cxx: bool, output: &Path) -> Command {
        let mut command = self.target.tool(if is_cxx { "g++" } else { "gcc" });
        command.args(["-Wl,--fatal-warnings", "-Wa,--fatal-warnings", "-o"]).arg(output);
        if let Some("lld" | "lld-gc") = self.link {
            command.args(["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"]);
        }
        if let Some("gc" | "lld-gc") = self.link {
            command.arg("-Wl,--gc-sections,-z,start-stop-gc");
        }
        if self.link == Some("executable-stack") {
            command.arg("-Wl,--no-warn-execstack");
        }
        if self.link == Some("static") || self.flags.contains(&AVX512) {
            command.arg("-static");
        }
        command
    }
}

/// Reading libstdc++ takes half of a link's time, so only what names its run-time support gets it.
fn needs_cxx_library(file: &[u8]) -> bool {
    let text = String::from_utf8_lossy(file);
    ["__cxa_", "__gxx_", "_Z"].iter().any(|prefix| text.contains(prefix))
}
