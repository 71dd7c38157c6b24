//! Does a job that generates code: the front end makes IR, and dagr compiles that, or else leaves the job to LLVM.

use std::fs;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;

use dagr::Warning;

use super::diagnostics::{self, Level};
use super::driver::{self, Driver};
use super::job::{Job, Product};
use super::options::{self, Translation};
use super::{optimizer, user_flags};
use crate::fallback::{Fallback, Refusal};
use crate::llc::Settings;
use crate::{Failure, INTERNAL_ERROR, Outcome, files};

/// What the library has warned of. Its handler is a plain function, which can reach nothing else.
static WARNINGS: Mutex<Vec<Warning>> = Mutex::new(Vec::new());

pub struct FrontEndRun {
    pub status: ExitStatus,
    pub product: Vec<u8>,
    /// They are held back, since a job that falls back prints them again.
    pub diagnostics: Vec<u8>,
    /// dagr had it leave out LLVM's passes.
    pub is_unoptimized: bool,
}

impl FrontEndRun {
    pub fn says(&self, words: &str) -> bool {
        String::from_utf8_lossy(&self.diagnostics).contains(words)
    }
}

struct Compilation {
    result: dagr::Result<Vec<u8>>,
    warnings: Vec<Warning>,
}

pub struct Generator<'a> {
    pub driver: &'a Driver,
    pub job: &'a Job,
}

impl Generator<'_> {
    /// `run` is there if the front end has already run. `with_llvm` does the same job without dagr.
    pub fn generate(&self, run: Option<FrontEndRun>, with_llvm: Command) -> Outcome {
        let has_read_input = run.is_some();
        let outcome = match options::translate(self.job, &self.driver.line) {
            Ok(translation) => self.optimize_and_compile(translation, run, with_llvm),
            Err(refusal) => self.leave_to_llvm(refusal, with_llvm, has_read_input),
        };
        // As in clang, a failure leaves no older output to be taken for the new.
        if outcome.is_err()
            && let Some(output) = self.job.output().filter(|path| path.is_file())
        {
            let _ = fs::remove_file(output);
        }
        outcome
    }

    /// Tries dagr's own optimizer where that is wanted, and otherwise uses LLVM's.
    fn optimize_and_compile(
        &self,
        mut translation: Translation,
        mut run: Option<FrontEndRun>,
        with_llvm: Command,
    ) -> Outcome {
        let options = self.job.args.iter().filter_map(|arg| arg.to_str());
        let is_own = optimizer::is_own(self.driver.optimizer, options) && self.can_reread_input();
        if is_own && run.is_none() {
            let first = self.run_front_end(&self.job.without_llvm_passes(), Product::Bitcode, Stdio::inherit())?;
            run = Some(FrontEndRun { is_unoptimized: true, ..first });
        }
        if let Some(unoptimized) = &run
            && unoptimized.is_unoptimized
            && unoptimized.status.success()
        {
            if is_own && let Some(output) = self.try_own_optimizer(&mut translation, &unoptimized.product) {
                files::forward(&unoptimized.diagnostics);
                return files::write(self.job.output(), &output?);
            }
            run = Some(self.run_front_end(self.job, Product::Bitcode, Stdio::null())?);
        }
        self.run_and_compile(&translation, run, with_llvm)
    }

    /// `None` if there is anything to report other than a fault in dagr. LLVM's optimizer may have the pass that the
    /// module needs, or may remove the code that the message is about.
    fn try_own_optimizer(&self, translation: &mut Translation, ir: &[u8]) -> Option<Outcome<Vec<u8>>> {
        if translation.has_intel_syntax && has_module_assembly(ir) {
            return None;
        }
        let asked = translation.settings.options.optimize_ir.replace(true);
        let compilation = self.compile(&translation.settings, ir);
        translation.settings.options.optimize_ir = asked;
        match compilation.result {
            Err(error) if error.is_internal() => Some(Err(Failure(INTERNAL_ERROR, error.render(&self.name())))),
            Ok(output) if compilation.warnings.is_empty() => Some(Ok(output)),
            _ => None,
        }
    }

    fn run_and_compile(&self, translation: &Translation, run: Option<FrontEndRun>, with_llvm: Command) -> Outcome {
        let mut product = Product::Bitcode;
        let mut run = match run {
            Some(run) => run,
            None => self.run_front_end(self.job, product, Stdio::inherit())?,
        };
        // LLVM's writer of bitcode parses module-level assembly for its symbols, without `-I` or `-masm`.
        if !run.status.success() && run.says("<inline asm>") && self.can_reread_input() {
            product = Product::TextIr;
            run = self.run_front_end(self.job, product, Stdio::inherit())?;
        }
        if !run.status.success() {
            files::forward(&run.diagnostics);
            return files::pass_on(run.status);
        }
        if translation.has_intel_syntax && has_module_assembly(&run.product) {
            let mut refusal = Refusal::of_flag("-masm=intel");
            refusal.cause += " with assembly outside functions";
            return self.leave_to_llvm(refusal, with_llvm, true);
        }
        let mut compilation = self.compile(&translation.settings, &run.product);
        let refusal = |compilation: &Compilation| compilation.result.as_ref().err().and_then(Refusal::of_error);
        if self.driver.fallback != Fallback::Never
            && let Some(refusal) = refusal(&compilation)
        {
            return self.leave_to_llvm(refusal, with_llvm, true);
        }
        files::forward(&run.diagnostics);
        self.find_source_lines(&translation.settings, product, &mut compilation);
        let has_fatal_warning = self.report_warnings(&compilation.warnings);
        if let Some(refusal) = refusal(&compilation) {
            return self.leave_to_llvm(refusal, with_llvm, true);
        }
        match compilation.result {
            Err(error) if error.is_internal() => Err(Failure(INTERNAL_ERROR, error.render(&self.name()))),
            Err(error) => Err(Failure(1, diagnostics::render_error(self.job, &error))),
            Ok(_) if has_fatal_warning => Err(Failure(1, String::new())),
            Ok(output) => files::write(self.job.output(), &output),
        }
    }

    fn name(&self) -> String {
        diagnostics::source_name(self.job)
    }

    fn can_reread_input(&self) -> bool {
        driver::can_be_reread(self.job.input())
    }

    fn run_front_end(&self, job: &Job, product: Product, stdout: Stdio) -> Outcome<FrontEndRun> {
        let scratch = files::scratch()?;
        let path = scratch.path().join("product");
        let printed = self.driver.capture(job.command_for(product, &path).stdout(stdout))?;
        let product = if printed.status.success() { files::read(Some(&path))? } else { Vec::new() };
        Ok(FrontEndRun { status: printed.status, product, diagnostics: printed.stderr, is_unoptimized: false })
    }

    /// Runs the front end again, in silence, to learn more about the source.
    fn inspect_source(&self, product: Product) -> Option<Vec<u8>> {
        if !self.can_reread_input() {
            return None;
        }
        let run = self.run_front_end(&self.job.with_line_tables(), product, Stdio::null()).ok()?;
        run.status.success().then_some(run.product)
    }

    fn compile(&self, settings: &Settings, ir: &[u8]) -> Compilation {
        let result = settings.try_compile(ir);
        let mut warnings = std::mem::take(&mut *WARNINGS.lock().expect("nothing panics while it holds them"));
        warnings.retain(|warning| diagnostics::level(self.job, warning.group()) != Level::Ignored);
        Compilation { result, warnings }
    }

    /// Without `-g` the IR has no lines, so the messages are taken from a second compilation that has line tables.
    fn find_source_lines(&self, settings: &Settings, product: Product, compilation: &mut Compilation) {
        let is_in_function = compilation.result.as_ref().is_err_and(|error| error.function().is_some());
        if !is_in_function && compilation.warnings.is_empty() {
            return;
        }
        let Some(ir) = self.inspect_source(product) else { return };
        let located = self.compile(settings, &ir);
        if located.warnings.len() == compilation.warnings.len() {
            compilation.warnings = located.warnings;
        }
        if let (Err(error), Err(located)) = (&mut compilation.result, located.result)
            && error.function() == located.function()
            && (error.is_internal(), error.is_unsupported()) == (located.is_internal(), located.is_unsupported())
        {
            *error = located;
        }
    }

    /// Tells whether any of them is an error.
    fn report_warnings(&self, warnings: &[Warning]) -> bool {
        if warnings.is_empty() {
            return false;
        }
        let preprocessed = self.inspect_source(Product::Preprocessed).unwrap_or_default();
        diagnostics::report_warnings(self.job, warnings, &String::from_utf8_lossy(&preprocessed))
    }

    fn leave_to_llvm(&self, mut refusal: Refusal, mut with_llvm: Command, has_read_input: bool) -> Outcome {
        user_flags::attribute(&mut refusal, &self.driver.line);
        if self.driver.fallback != Fallback::Never {
            if has_read_input && !self.can_reread_input() {
                let name = self.name();
                return Err(Failure::new(format_args!("{refusal}, and LLVM cannot read the pipe {name} again")));
            }
            // If LLVM fails too, then the program has a mistake, and clang has said what it is.
            self.driver.run(&mut with_llvm)?;
        }
        self.driver.fallback.permit(&self.name(), &refusal)
    }
}

pub fn keep_warning(warning: &Warning) {
    WARNINGS.lock().expect("nothing panics while it holds them").push(warning.clone());
}

fn has_module_assembly(ir: &[u8]) -> bool {
    dagr_ir::Input::scan(ir).is_ok_and(|input| input.has_module_assembly())
}
