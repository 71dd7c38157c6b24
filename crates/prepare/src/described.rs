//! Keeps the records of debug information true to the body as it changes.

use dagr_ir::{Access, Align, Block, Body, Op, Record, Span, Type, Value};

/// `DW_OP_deref`
pub(crate) const LOAD: u64 = 6;

/// Without optimization, a variable is to be found at any time, so an address that is computed is kept in a slot.
pub(crate) fn keep_addresses(body: &mut Body) {
    let entry = body.insts_of(Block::ENTRY);
    let mut fixed: Vec<_> = entry
        .iter()
        .copied()
        .filter(|&it| matches!(body[it].op, Op::Alloca { .. }) && body.is_constant(body.operands_of(it)[0]))
        .collect();
    fixed.sort_unstable();
    let (mut added, align) = (Vec::<(Block, Value)>::new(), Align(3));
    for index in 0..body.debug.records.len() {
        let record @ Record { is_address: true, values: [Some(address), None], at, .. } = body.debug.records[index]
        else {
            continue;
        };
        let (insts, place) = (body.insts_of(record.block), body[address].at);
        let later = &insts[insts.partition_point(|&it| body[it].at < place)..];
        let is_in_block = later.iter().take_while(|&&it| body[it].at == place).any(|&it| it == address);
        let is_ready = !is_in_block || place < at;
        let is_in_reach = is_in_block || body.params_of(Block::ENTRY).contains(&address);
        if fixed.binary_search(&address).is_ok() || body[address].ty != Type::PTR || !is_ready || !is_in_reach {
            continue;
        }
        let one = body.int(Type::I32, 1, 0);
        let slot = body.add(Op::Alloca { element: Type::PTR, align }, Type::PTR, &[one], 0);
        let store = body.add(Op::Store(Access::aligned(align)), Type::VOID, &[address, slot], body[address].at);
        added.extend([(Block::ENTRY, slot), (record.block, store)]);
        let operations = &mut body.debug.operations;
        let start = operations.len();
        operations.push(LOAD);
        operations.extend_from_within(record.expression.range());
        body.debug.records[index] =
            Record { values: [Some(slot), None], expression: Span::new(start, operations.len()), ..record };
    }
    added.sort_by_key(|it| it.0);
    for own in added.chunk_by(|a, b| a.0 == b.0) {
        let mut insts = body.insts_of(own[0].0).to_vec();
        insts.extend(own.iter().map(|it| it.1));
        // The sort is stable, so a store comes just after what it stores.
        insts.sort_by_key(|&it| body[it].at);
        body.blocks[own[0].0].insts = Span::append(&mut body.order, insts);
    }
}

/// The records after a cut belong to the block that goes on from there.
pub(crate) fn follow_cut(body: &mut Body, at: u32, from: Block, to: Block) {
    let first = body.debug.records.partition_point(|record| record.at <= at);
    body.debug.records[first..].iter_mut().take_while(|it| it.block == from).for_each(|it| it.block = to);
}
