//! What the DAG needs of a target beyond its descriptions: its calling convention, and how it reaches symbols.

use dagr_ir::{Align, Global, ParamFlags, Rmw};
use dagr_machine::{Features, Isa, Opcode, PReg, Reference, RegSet, Symbol};
use smallvec::SmallVec;

use crate::tables::Tables;
use crate::{Graph, Ty, Value};

/// One register's worth of an argument or a result, or a whole `byval` argument.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Not yet set for one that is to arrive.
    pub value: Value,
    pub ty: Ty,
    pub flags: ParamFlags,
    /// For the first part of a wide integer, how many it has. Otherwise 1.
    pub group: u32,
    /// The size and the alignment of a `byval` argument.
    pub bytes: u32,
    pub align: Align,
    /// For a member of an aggregate, which it is.
    pub member: Option<u32>,
    pub place: PartPlace,
    /// Where it would be on the stack, in a convention that gives every argument a place there.
    pub home: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartPlace {
    Register(PReg),
    /// From the stack pointer, as it is just before the call.
    Stack(u32),
}

pub type Parts = SmallVec<[Part; 8]>;

impl Part {
    pub fn new(value: Value, ty: Ty) -> Self {
        Self {
            value,
            ty,
            flags: ParamFlags::empty(),
            group: 1,
            bytes: 0,
            align: Align(0),
            member: None,
            home: 0,
            place: PartPlace::Stack(0),
        }
    }

    pub fn in_register(value: Value, ty: Ty, register: PReg) -> Self {
        Self { place: PartPlace::Register(register), ..Self::new(value, ty) }
    }
}

/// What a list of arguments takes up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub integer_registers: u32,
    pub float_registers: u32,
    pub stack_bytes: u32,
    /// What the target cannot pass as its convention says.
    pub unsupported: Option<&'static str>,
}

/// What a variadic function knows of the arguments that it does not name.
#[derive(Clone, Copy, Debug)]
pub struct Unnamed {
    /// By the named arguments.
    pub usage: Usage,
    pub saved_registers: dagr_machine::Slot,
}

/// The facts of a target that are plain data.
pub struct Facts {
    pub isa: &'static Isa,
    pub tables: &'static Tables,
    pub callee_saved: RegSet,
    pub call_clobbers: RegSet,
    /// Each takes its callee first, as a symbol or in a register.
    pub call: Opcode,
    pub call_indirect: Opcode,
    pub tail_call: Opcode,
    pub tail_call_indirect: Opcode,
    pub ret: Opcode,
    /// For the target of an indirect tail call: it carries no argument, and the epilogue leaves it alone.
    pub tail_call_register: PReg,
    /// For the target of any other indirect call, if the convention names one.
    pub call_register: Option<PReg>,
    /// Otherwise a tail call needs a callee that is reached [directly](dagr_machine::Via::Direct).
    pub jumps_to_any_callee: bool,
    /// The type in which blocks of memory are copied.
    pub widest_copy: Ty,
    /// Loads acquire and stores release without fences, and an atomic update is itself a full fence.
    pub is_strongly_ordered: bool,
    pub stack_align: u32,
    /// What `zeroext` and `signext` extend to.
    pub extended: Ty,
    /// The features with which the convention has vector registers of more than 128 bits.
    pub wide_vectors: Features,
    pub va_list_bytes: u32,
    /// The return address is here, from the stack pointer as it is just before the call.
    pub return_address_offset: i32,
    /// Whether an `atomicrmw` needs no loop, given whether its result is used.
    pub has_atomic: fn(Rmw, bool) -> bool,
}

pub trait Target: Sync {
    fn facts(&self) -> &'static Facts;

    fn place_arguments(&self, parts: &mut [Part], is_variadic: bool) -> Usage;

    /// False if they do not fit in registers.
    fn place_results(&self, parts: &mut [Part]) -> bool;

    /// Adds whatever else the callee expects in registers.
    fn finish_call(&self, graph: &mut Graph, usage: Usage, parts: &mut Parts, is_variadic: bool);

    /// Adds the registers whose contents belong in memory: unnamed arguments, and the start of `byval` ones.
    fn add_arrivals(&self, usage: Usage, parts: &mut Parts, takes_unnamed: bool);

    /// Stores those registers, once they have arrived. It may move a `byval` argument.
    fn save_arrivals(
        &self,
        graph: &mut Graph,
        usage: Usage,
        named: &mut [Part],
        added: &[Part],
        takes_unnamed: bool,
    ) -> Option<Unnamed>;

    fn va_start(&self, graph: &mut Graph, unnamed: Unnamed, list: Value);

    /// Moves a list past an argument that is passed in these parts, and gives its address.
    fn va_arg(&self, graph: &mut Graph, list: Value, part: Ty, count: u32) -> Value;

    /// Copies memory without a call, which would overwrite the arguments that are on the stack already.
    fn copy_argument(&self, graph: &mut Graph, to: Value, from: Value, bytes: u32);

    fn address(&self, graph: &mut Graph, symbol: Symbol, global: &Global) -> Value;

    /// `global` is `None` for a function of the run-time library.
    fn callee(&self, graph: &Graph, symbol: Symbol, global: Option<&Global>) -> Reference;
}
