//! Makes the instructions of a tree. A vector load goes where the last of its scalars is, and all else where the last
//! store is.

use dagr_ir::{Flags, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::last_position;
use super::tree::{Kind, Node, Tree, is_number};
use crate::context::Context;
use crate::edit::Edit;
use crate::sequence::Sequence;
use crate::vector_code::VectorCode;

/// Returns the new instructions in order, each with its position. The scalars that are `extracted` are among them: each
/// becomes the extraction of itself, so that its uses need not change.
pub(super) fn emit(
    cx: Context,
    code: &mut Sequence,
    tree: &Tree,
    stores: &[Value],
    extracted: &[Value],
    positions: &FxHashMap<Value, usize>,
) -> Vec<(usize, Value)> {
    let end = last_position(positions, stores);
    let store_at = code.body[stores[0]].at;
    let mut placed = Vec::new();
    let mut vectors = Vec::new();
    for node in &tree.nodes {
        code.at = if node.kind == Kind::Gather { store_at } else { code.body[node.lanes[0]].at };
        vectors.push(match &node.kind {
            Kind::Gather => gather(code, node),
            Kind::Load(places) => load(cx, code, node, places),
            Kind::Operation(operands) => operation(code, node, &Vec::from_iter(operands.iter().map(|&it| vectors[it]))),
        });
        let position = if let Kind::Load(_) = node.kind { last_position(positions, &node.lanes) } else { end };
        placed.extend(code.drain().map(|inst| (position, inst)));
    }
    code.at = store_at;
    let address = code.body.operands_of(stores[0])[1];
    let store = code.add(code.body[stores[0]].op, Type::VOID, &[vectors[vectors.len() - 1], address]);
    merge_hints(cx, code, store, stores);
    for &scalar in extracted {
        let find = |(node, &vector): (&Node, &Value)| Some((vector, node.lanes.iter().position(|&it| it == scalar)?));
        let (vector, lane) = tree.nodes.iter().zip(&vectors).find_map(find).expect("it is in the tree");
        let lane = code.int(Type::I32, lane as i64);
        code.body[scalar].op = Op::ExtractElement;
        code.body[scalar].flags = Flags::empty();
        code.body.set_operands(scalar, &[vector, lane]);
        code.push(scalar);
    }
    placed.extend(code.drain().map(|inst| (end, inst)));
    placed
}

fn gather(code: &mut Sequence, node: &Node) -> Value {
    let ty = node.ty(code.body);
    if node.is_uniform(code.body) {
        return code.splat(node.lanes[0], ty.lanes());
    }
    if node.lanes.iter().all(|&lane| is_number(code.body, lane)) {
        return code.constant_vector(&node.lanes);
    }
    let undefined = code.body.undefined(ty);
    (0..).zip(&node.lanes).fold(undefined, |vector, (lane, &scalar)| code.insert_lane(vector, scalar, lane))
}

fn load(cx: Context, code: &mut Sequence, node: &Node, places: &[usize]) -> Value {
    let lowest = node.lanes[places.iter().position(|&place| place == 0).expect("there is no gap")];
    let address = code.body.operands_of(lowest)[0];
    let load = code.add(code.body[lowest].op, node.ty(code.body), &[address]);
    merge_hints(cx, code, load, &node.lanes);
    if places.is_sorted() { load } else { code.permute(load, places.iter().map(|&place| place as u32)) }
}

/// A vector access keeps a TBAA tag only if all its scalars have that one.
fn merge_hints(cx: Context, code: &mut Sequence, access: Value, scalars: &[Value]) {
    let mut all = scalars.iter().map(|&scalar| cx.module.without_facts(code.body[scalar].hints));
    if let Some(first) = all.next()
        && all.all(|hints| hints == first)
    {
        code.body[access].hints = first;
    }
}

fn operation(code: &mut Sequence, node: &Node, operands: &[Value]) -> Value {
    let ty = node.ty(code.body);
    let op = code.body[node.lanes[0]].op;
    let flags = node.lanes.iter().fold(Flags::all(), |flags, &lane| flags & code.body[lane].flags);
    let first = match op {
        Op::Intrinsic(intrinsic) => code.intrinsic(intrinsic, operands),
        _ => code.add(op, ty, operands),
    };
    code.body[first].flags = flags;
    let Some(other_op) = node.other_op(code.body) else { return first };
    let second = code.add(other_op, ty, operands);
    code.body[second].flags = flags;
    let pick = |(index, &lane): (u32, &Value)| if code.body[lane].op == op { index } else { ty.lanes() + index };
    let picks: Vec<_> = (0..).zip(&node.lanes).map(pick).collect();
    code.shuffle([first, second], picks)
}
