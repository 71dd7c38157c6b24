//! What a target is: an instruction set, an ABI, an object format and a data layout.

use dagr_dag::{AbiLowering, IsaLowering, TargetLowering};
use dagr_emit::ObjectFormat;
use dagr_ir::{DataLayout, Module, Type, Types};
use dagr_machine::{Assembler, Code, Features, Function, Inst, LateInsts, Layout};

use crate::aggregates::Passing;
use crate::features::{FeatureTable, Rejection};

pub struct Target {
    /// The name and the description that `-version` lists.
    pub name: &'static str,
    pub description: &'static str,
    /// Its usual triple.
    pub triple: &'static str,
    /// The names that the first part of a triple may have.
    pub(crate) architectures: &'static [&'static str],
    /// Whether the other parts of a triple mean this target's system.
    pub(crate) is_system: fn(&[&str]) -> bool,
    /// dagr itself was compiled for this target.
    pub(crate) is_host: bool,

    pub isa: &'static dyn Isa,
    pub abi: &'static dyn Abi,
    pub object_format: &'static ObjectFormat,
    pub data_layout: DataLayout,
}

impl Target {
    /// The parts of it that the DAG needs.
    pub fn lowering(&self) -> TargetLowering {
        TargetLowering { isa: self.isa, abi: self.abi, data_layout: self.data_layout }
    }
}

/// An instruction set. [`IsaLowering`] is its part up to instruction selection, and this is the rest.
pub trait Isa: IsaLowering {
    fn features(&self) -> &'static FeatureTable;

    /// What a processor has beyond the baseline.
    fn processor(&self, name: &str) -> Result<Features, Rejection> {
        self.features().processor(name)
    }

    /// The features without those whose code calls a library that only a static linker finds.
    fn without_static_helpers(&self, features: Features) -> Features {
        features
    }

    /// The width in bits of the widest vectors that an optimizer should make.
    fn preferred_vector_width(&self, _: Features, _: VectorWidths) -> u32 {
        u32::MAX
    }

    /// Settles whether a function uses the widest vector registers that its features bring.
    fn with_vector_widths(&self, features: Features, _: VectorWidths) -> Features {
        features
    }

    /// The tables for a function with these features, which may lack some registers.
    fn tables_for(&self, _: Features) -> &'static dagr_machine::Isa {
        self.facts().isa
    }

    /// Narrows the classes of the operands that an instruction's encoding cannot give every register of their bank.
    fn constrain_registers(&self, _: &mut Function) {}

    /// Names what an instruction does that the function's [restrictions](Function::restrictions) or its protections
    /// forbid, beyond using a vector register.
    fn forbidden(&self, _: &Function, _: Inst) -> Option<&'static str> {
        None
    }

    /// Runs its own optimisations on the scheduled instructions, before register allocation. `-O0` skips it.
    fn before_allocation(&self, _: &mut Function) {}

    /// Runs its own passes just after register allocation.
    fn after_allocation(&self, _: &mut Function) {}

    fn late_insts(&self) -> LateInsts {
        LateInsts::default()
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code;
}

/// What a function's attributes say about the width of its vectors, in bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VectorWidths<'a> {
    /// The processor that it is tuned for, which has a preference of its own.
    pub tuning: &'a str,
    pub preferred: Option<u32>,
    /// The widest that it takes, passes or gives to an intrinsic. If that is not known, it may be any.
    pub required: Option<u32>,
}

/// An ABI. [`AbiLowering`] is its part up to instruction selection, and this is the rest.
pub trait Abi: AbiLowering {
    /// The size beyond which a variable may be out of the code's reach, in a code model. `None` if it lacks that model.
    fn large_data_threshold(&self, model: CodeModel) -> Option<u64>;

    /// Whether its large code model is that of [`AbiLowering::far_address`], and not only a matter of that threshold.
    fn has_far_addresses(&self) -> bool {
        false
    }

    /// The features that all of a module's functions must have, such as those that stand for the relocation model.
    fn module_features(&self, _: &Module, _: RelocationModel) -> Features {
        Features::default()
    }

    /// How C passes the result and then each argument of a call. The error names what is not supported.
    fn pass_aggregates(&self, types: &Types, result: Type, arguments: &[Type]) -> Result<Vec<Passing>, &'static str>;

    /// Tells the frame what the selected instructions need of it, before any register is reserved.
    fn note_frame_needs(&self, _: &mut Function) {}

    /// Lays out the frame, inserts prologues and epilogues, and expands all that is not yet a real instruction.
    ///
    /// `None` if the frame is too large.
    fn finish(&self, function: &mut Function, layout: &Layout, optimize: bool) -> Option<()>;
}

/// Whether code is position-independent (PIC).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationModel {
    Static,
    /// As with `-fpic`, the global offset table may be limited in size.
    SmallPic,
    LargePic,
}

/// How far apart code and data may be. They have LLVM's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeModel {
    Tiny,
    Small,
    Kernel,
    Medium,
    Large,
}

/// What an ABI tells its processor's frame layout.
#[derive(Clone, Copy)]
pub(crate) struct StackRules {
    /// The alignment of the stack pointer at a call.
    pub align: u32,
    /// A function that makes no calls may use this much below the stack pointer.
    pub red_zone_bytes: u64,
}
