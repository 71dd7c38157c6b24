//! Debug records, which say where source variables are: the pass that spills their addresses, and their upkeep when a
//! block is split.

use dagr_ir::{Access, Align, Block, Body, Op, Record, Span, Type, Types, Value};

pub(crate) const DW_OP_DEREF: u64 = 6;

/// The alignment of a pointer in a stack slot.
pub(crate) fn pointer_align(types: &Types) -> Align {
    Align(types.data_layout.pointer_bytes().ilog2() as u8)
}

/// Stores each computed address of a variable in a stack slot, and points the variable's record at that slot. Without
/// optimization a debugger must find a variable at any time, and a register would not hold its address for so long.
pub(crate) fn spill_addresses(types: &Types, body: &mut Body) {
    let is_static_alloca =
        |&inst: &Value| matches!(body[inst].op, Op::Alloca { .. }) && body.is_constant(body.operands_of(inst)[0]);
    let mut static_allocas: Vec<_> = body.insts_of(Block::ENTRY).iter().copied().filter(is_static_alloca).collect();
    static_allocas.sort_unstable();

    let align = pointer_align(types);
    let mut new_insts = Vec::new();
    for index in 0..body.debug.records.len() {
        let record = body.debug.records[index];
        let Record { is_address: true, values: [Some(address), None], .. } = record else { continue };
        let is_static = static_allocas.binary_search(&address).is_ok();
        if is_static || body[address].ty != Type::PTR || !is_available(body, &record, address) {
            continue;
        }
        let one = body.int(Type::I32, 1, 0);
        let slot = body.add(Op::Alloca { element: Type::PTR, align }, Type::PTR, &[one], 0);
        let store = body.add(Op::Store(Access::aligned(align)), Type::VOID, &[address, slot], body[address].at);
        new_insts.push((Block::ENTRY, slot));
        new_insts.push((record.block, store));

        let operations = &mut body.debug.operations;
        let start = operations.len();
        operations.push(DW_OP_DEREF);
        operations.extend_from_within(record.expression.range());
        let expression = Span::new(start, operations.len());
        body.debug.records[index] = Record { values: [Some(slot), None], expression, ..record };
    }
    insert_by_offset(body, new_insts);
}

/// Whether `address` is an argument of the function, or is defined before the record in the record's block.
fn is_available(body: &Body, record: &Record, address: Value) -> bool {
    let insts = body.insts_of(record.block);
    let defined_at = body[address].at;
    let later = &insts[insts.partition_point(|&inst| body[inst].at < defined_at)..];
    let is_in_block = later.iter().take_while(|&&inst| body[inst].at == defined_at).any(|&inst| inst == address);
    if is_in_block { defined_at < record.at } else { body.params_of(Block::ENTRY).contains(&address) }
}

/// Adds instructions to their blocks, each at the place that its offset in the input gives it.
fn insert_by_offset(body: &mut Body, mut new_insts: Vec<(Block, Value)>) {
    new_insts.sort_by_key(|&(block, _)| block);
    for group in new_insts.chunk_by(|(first, _), (second, _)| first == second) {
        let (block, _) = group[0];
        let mut insts = body.insts_of(block).to_vec();
        insts.extend(group.iter().map(|&(_, inst)| inst));
        // The sort is stable, so a store comes just after the value that it stores.
        insts.sort_by_key(|&inst| body[inst].at);
        body.blocks[block].insts = Span::append(&mut body.order, insts);
    }
}

/// After `head` has been split at the offset `at`, moves the records that follow the split to `tail`.
pub(crate) fn move_to_tail(body: &mut Body, at: u32, head: Block, tail: Block) {
    let first = body.debug.records.partition_point(|record| record.at <= at);
    for record in &mut body.debug.records[first..] {
        if record.block != head {
            break;
        }
        record.block = tail;
    }
}
