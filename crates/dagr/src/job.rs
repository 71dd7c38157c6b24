//! Settles what the options and the module leave to each other: the target, its features and the code model.

use std::num::NonZero;

use dagr_dag::StackGuard;
use dagr_emit::Context;
use dagr_ir::{self as ir, FunctionFlags, GlobalKind};
use dagr_machine::Features;
use dagr_optimize::Optimized;
use dagr_targets::{CodeModel as Model, RelocationModel, Target};

use crate::subtarget::Subtarget;
use crate::{CodeModel, Error, FramePointer, Fusion, Module, Options, Result, diagnostics, module_flags};

const DEFAULT_DWARF_VERSION: i64 = 4;
const FRAME_INTRINSICS: [&str; 2] = ["llvm.frameaddress.p0", "llvm.returnaddress"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileType {
    Assembly,
    Object,
    /// An object for the JIT, which may put it anywhere, and has already worked out what the options' features are.
    Memory(Features),
}

/// One compilation of a module. All the threads share it.
pub struct Job<'a> {
    pub module: &'a ir::Module<'a>,
    pub target: &'static Target,
    pub options: &'a Options,
    /// The features that the options give every function.
    pub features: Features,
    /// Some function has the attribute `dontcall-error` or `dontcall-warn`.
    pub forbids_calls: bool,
    /// It declares an intrinsic that is rewritten as several instructions.
    pub has_compound_intrinsics: bool,
    /// What the stack is aligned to at each call, if that is not what the ABI says.
    pub stack_align: Option<NonZero<u32>>,
    pub graph_options: dagr_dag::Options,
    pub context: Context<'a>,
    /// What the optimizer has made of the functions, if it has run.
    pub optimized: Option<&'a Optimized>,
}

impl<'a> Job<'a> {
    pub fn new(source: &'a Module, options: &'a Options, file_type: FileType) -> Result<Self> {
        let module = &source.ir;
        let (target, is_bare) = find_target(source, options)?;
        module_flags::check(module, options.on_warning).map_err(|error| source.locate(error))?;
        let (model, reach) = code_model(source, target, options)?;
        let stack_guard = module_flags::stack_guard(module, target, is_bare);
        // The JIT keeps a module together, and reaches all else through a table.
        let is_far =
            model == Model::Large && target.abi.has_far_addresses() && !matches!(file_type, FileType::Memory(_));
        let graph_options = dagr_dag::Options {
            stack_guard: stack_guard.map_err(|error| source.locate(error))?,
            is_far,
            is_kernel: model == Model::Kernel,
            ..graph_options(module, options, file_type, if is_far { u64::MAX } else { reach })
        };
        let stack_align = module.flag("override-stack-alignment").map_or(0, |flag| flag.value as u32);
        let dwarf_version = match options.dwarf_version {
            Some(version) => i64::from(version),
            None => module.flag("Dwarf Version").map_or(DEFAULT_DWARF_VERSION, |flag| flag.value),
        };
        if options.split_dwarf_file.is_some() && module.has_debug_info() && dwarf_version < 5 {
            return Err(Error::unsupported("split DWARF before version 5"));
        }
        if options.split_dwarf_output.is_some() && file_type == FileType::Assembly {
            return Err(Error::unsupported("a file of split DWARF beside assembly"));
        }
        let emit_options = dagr_emit::Options {
            is_static: options.is_static,
            may_be_shared: graph_options.may_be_shared,
            function_sections: options.function_sections,
            data_sections: options.data_sections,
            emits_addrsig: options.lists_significant_addresses,
            large_data_threshold: reach,
            dwarf_version: dwarf_version.clamp(2, 5) as u16,
            compresses_debug_info: options.compresses_debug_info,
            relaxes_relocations: options.relaxes_relocations,
            has_far_data: is_far,
        };
        let context = Context {
            format: target.object_format,
            module,
            options: emit_options,
            include_dirs: &options.include_dirs,
            split_dwarf_file: options.split_dwarf_file.as_deref(),
            split_dwarf_output: options.split_dwarf_file.as_ref().and(options.split_dwarf_output.as_deref()),
        };
        let mut features = match file_type {
            FileType::Memory(features) => features,
            FileType::Assembly | FileType::Object => base_features(target, options)?,
        };
        features.0 |= target.abi.module_features(module, relocation_model(module, options)).0;
        let forbids_calls = diagnostics::forbids_calls(module);
        let has_compound_intrinsics = dagr_prepare::has_compound_intrinsics(module);
        Ok(Self {
            module,
            target,
            options,
            features,
            forbids_calls,
            has_compound_intrinsics,
            stack_align: NonZero::new(stack_align),
            graph_options,
            context,
            optimized: None,
        })
    }
}

fn relocation_model(module: &ir::Module, options: &Options) -> RelocationModel {
    if options.is_static {
        RelocationModel::Static
    } else if module.flag("PIC Level").is_some_and(|flag| flag.value == 1) {
        RelocationModel::SmallPic
    } else {
        RelocationModel::LargePic
    }
}

fn graph_options(module: &ir::Module, options: &Options, file_type: FileType, reach: u64) -> dagr_dag::Options {
    dagr_dag::Options {
        optimize: options.optimize,
        may_be_shared: !options.is_static && !module.is_set("PIE Level"),
        is_static: options.is_static,
        is_jit: matches!(file_type, FileType::Memory(_)),
        is_far: false,
        is_kernel: false,
        has_vectors: true,
        has_aliases: module.globals.values().any(|global| matches!(global.kind, GlobalKind::Alias)),
        has_ifuncs: module.globals.values().any(|global| matches!(global.kind, GlobalKind::IFunc)),
        inspects_frames: FRAME_INTRINSICS.iter().any(|name| module.global_named(name.as_bytes()).is_some()),
        reach: Some(reach),
        frame_pointer: match options.frame_pointer {
            FramePointer::None => FunctionFlags::empty(),
            FramePointer::NonLeaf => FunctionFlags::FRAME_POINTER_FOR_CALLS,
            FramePointer::All => FunctionFlags::FRAME_POINTER,
        },
        never_fuses: options.fusion == Fusion::Never,
        uses_tls_descriptors: options.uses_tls_descriptors,
        libcalls_avoid_plt: module.is_set("RtLibUseGOT"),
        traps: options.traps_unreachable,
        traps_after_calls: options.traps_after_calls,
        stack_guard: StackGuard::default(),
    }
}

/// The triple is that of the options, or else the module's, or else the host's. This also tells whether it names no
/// system.
fn find_target(module: &Module, options: &Options) -> Result<(&'static Target, bool)> {
    let (triple, offset) = match (&options.triple, &module.ir.triple) {
        (Some(triple), _) => (triple.into(), None),
        (None, Some((triple, offset))) if !triple.is_empty() => (String::from_utf8_lossy(triple), Some(*offset)),
        (None, _) => (dagr_targets::HOST.into(), None),
    };
    let Some(target) = dagr_targets::find(&triple) else {
        return Err(refusal(module, offset, format!("the target `{triple}`")));
    };
    if let Some(own) = module.only_target.filter(|own| own.triple != target.triple) {
        let name = own.name;
        return Err(Error::new(format_args!(
            "the module passes structs as {name} does: use `ModuleBuilder::for_target`"
        )));
    }
    module.ir.check_data_layout(dagr_targets::data_layout(&triple)).map_err(|error| module.locate(error))?;
    Ok((target, dagr_targets::is_bare(&triple)))
}

/// The code model, and the size beyond which it lets a variable be out of the code's reach.
fn code_model(module: &Module, target: &Target, options: &Options) -> Result<(Model, u64)> {
    let (model, offset) = match (options.code_model, module.ir.flag("Code Model")) {
        (Some(CodeModel::Medium), _) => (Model::Medium, None),
        (Some(CodeModel::Kernel), _) => (Model::Kernel, None),
        (Some(CodeModel::Large), _) => (Model::Large, None),
        (Some(CodeModel::Small), _) | (None, None) => (Model::Small, None),
        (None, Some(flag)) => (code_model_of_flag(flag.value), Some(flag.at)),
    };
    let Some(threshold) = target.abi.large_data_threshold(model) else {
        let name = format!("{model:?}").to_lowercase();
        return Err(refusal(module, offset, format!("on this target, the {name} code model")));
    };
    match module.ir.flag("Large Data Threshold") {
        Some(flag) if model == Model::Medium => Ok((model, flag.value as u64)),
        _ => Ok((model, threshold)),
    }
}

/// Decodes the module flag "Code Model".
fn code_model_of_flag(value: i64) -> Model {
    match value {
        0 => Model::Tiny,
        2 => Model::Kernel,
        3 => Model::Medium,
        4 => Model::Large,
        _ => Model::Small,
    }
}

/// `offset` is where the module asks for `what`. It is `None` if the options do.
fn refusal(module: &Module, offset: Option<u32>, what: String) -> Error {
    match offset {
        Some(offset) => module.locate(ir::Error::unsupported(offset, what)),
        None => Error::unsupported(what),
    }
}

/// The features that the options give every function.
pub fn base_features(target: &Target, options: &Options) -> Result<Features> {
    let processor = options.cpu.as_deref().unwrap_or_default();
    let subtarget = Subtarget { processor, changes: &options.features, ..Subtarget::default() };
    let mut warn = |message: String| (options.on_warning)(&message);
    subtarget.apply(target, Features::default(), &mut warn).map_err(Error::unsupported)
}
