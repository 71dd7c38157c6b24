//! The global pointer: r30, through which position-independent code (PIC) reaches symbols.
//!
//! In small PIC it points at the global offset table (GOT), of which 64 KiB are within reach for the whole program or
//! library. In large PIC it points into the middle of the object's own table of addresses, `.got2`, so each object has
//! that much. Only a function that needs the pointer sets it up.
//!
//! The procedure linkage table (PLT) comes in two kinds. The stubs of the *secure* one read r30 too. The *BSS* one is
//! code that the dynamic linker writes, and needs no register.

use dagr_emit::AddressTable;
use dagr_ir::Module;
use dagr_machine::{Features, Function, Inst, Operand, PReg, Reference, Symbol, Via};

use super::common::materialize::add_offset;
use super::isa::*;
use crate::target::RelocationModel;
use crate::writer::{Writer, def};

pub(super) const REGISTER: PReg = R30;
pub(super) const ADDRESS_TABLE: AddressTable = AddressTable { section: ".got2", bias: 0x8000 };

pub(super) const TARGET_SYMBOLS: &[&str] = &["_GLOBAL_OFFSET_TABLE_"];
/// The linker defines it.
pub(super) const GLOBAL_OFFSET_TABLE: Symbol = Symbol::OfTarget(0);

/// A linker chooses the secure PLT if any function of an object is fit for it, so then all must be.
pub(super) fn module_features(module: &Module, model: RelocationModel) -> Features {
    let mut features = match model {
        RelocationModel::Static => return Features::default(),
        RelocationModel::SmallPic => Features(HAS_PIC.0 | HAS_SMALLPIC.0),
        RelocationModel::LargePic => HAS_PIC,
    };
    let mut changes = module.globals.values().filter_map(|global| global.function()?.attributes.features);
    if changes.any(|changes| module.string(changes).contains("+secure-plt")) {
        features.0 |= HAS_SECUREPLT.0;
    }
    features
}

/// Whether a call of this symbol reads the global pointer.
pub(super) fn is_read_by_call(features: Features, callee: Reference) -> bool {
    callee.via == Via::Plt && features.includes(HAS_SECUREPLT)
}

pub(super) fn is_needed(function: &Function) -> bool {
    let reads_it = |&inst: &Inst| match inst.opcode {
        PIC_ADDRESS => true,
        CALL => matches!(function.operands_of(inst)[0], Operand::Symbol(to) if is_read_by_call(function.features, to)),
        _ => false,
    };
    function.features.includes(HAS_PIC) && function.insts.iter().any(reads_it)
}

/// It changes r0 and the link register.
pub(super) fn set_up(out: &mut Writer) {
    let features = out.function.features;
    let table = if features.includes(HAS_SMALLPIC) {
        Reference::new(GLOBAL_OFFSET_TABLE, Via::Direct)
    } else {
        Reference { symbol: Symbol::AddressTable, offset: ADDRESS_TABLE.bias as i32, via: Via::Direct }
    };
    let opcode = if features.includes(HAS_SECUREPLT) { FIND_TABLE } else { FIND_TABLE_BY_WORD };
    out.emit(opcode, &[Operand::Symbol(table)]);
}

pub(super) fn load_address(out: &mut Writer, to: PReg, address: Reference) {
    if !out.function.features.includes(HAS_SMALLPIC) {
        out.emit(LOAD_FROM_ADDRESS_TABLE, &[def(to), Operand::Symbol(Reference { via: Via::AddressTable, ..address })]);
    } else if address.symbol == GLOBAL_OFFSET_TABLE {
        add_offset(out, to, REGISTER, address.offset.into());
    } else {
        // An entry of the GOT has no room for an offset.
        out.emit(LOAD_GOT, &[def(to), Operand::Symbol(Reference::new(address.symbol, Via::Got))]);
        add_offset(out, to, to, address.offset.into());
    }
}

/// The operand of a call through the PLT. Its addend tells the linker where the global pointer is in `.got2`.
pub(super) fn plt_entry(features: Features, callee: Symbol) -> Operand {
    let is_through_address_table = features.includes(HAS_SECUREPLT) && !features.includes(HAS_SMALLPIC);
    let offset = if is_through_address_table { ADDRESS_TABLE.bias as i32 } else { 0 };
    Operand::Symbol(Reference { symbol: callee, offset, via: Via::Plt })
}
