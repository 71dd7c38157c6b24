//! Removes the pointer parameters of a dispatch block that are always a constant away from another.
//!
//! An interpreter that dispatches by a computed jump tends to reach that block with both `pc` and `pc + 1`. Each
//! handler would then keep and move two registers where one will do.

use cranelift_entity::SecondaryMap;
use dagr_ir::{Block, Body, Cfg, Op, Span, Value};
use rustc_hash::FxHashMap;

use crate::editor::Editor;

/// How many of the block's pointer parameters are compared.
const MAX_PARAMS: usize = 12;
/// How many constant offsets in a row are looked through.
const MAX_OFFSETS: usize = 4;

/// `block` ends in an indirect branch.
pub(crate) fn run(editor: &mut Editor, block: Block) {
    let mut params = editor.body.params_of(block).to_vec();
    params.retain(|&param| editor.body[param].ty.is_pointer());
    params.truncate(MAX_PARAMS);
    // The one that has more uses stays.
    params.sort_by_key(|&param| editor.use_count(param));
    let mut owners = SecondaryMap::with_default(Block::ENTRY);
    for &owner in &editor.cfg.order {
        for &param in editor.body.params_of(owner) {
            owners[param] = owner;
        }
    }
    for (index, &param) in params.iter().enumerate() {
        let finder = DistanceFinder { body: editor.body, cfg: editor.cfg, owners: &owners };
        let anchor = params[index + 1..].iter().find_map(|&other| Some((other, finder.distance(param, other)?)));
        if let Some((anchor, distance)) = anchor {
            replace_param(editor, block, param, anchor, distance);
        }
    }
}

struct DistanceFinder<'a> {
    body: &'a Body,
    cfg: &'a Cfg,
    /// The block of each parameter, and the entry block for any other value.
    owners: &'a SecondaryMap<Value, Block>,
}

impl DistanceFinder<'_> {
    /// How far one parameter is above another of its block, if every edge agrees on that.
    fn distance(&self, param: Value, anchor: Value) -> Option<i64> {
        if self.body[param].ty != self.body[anchor].ty {
            return None;
        }
        let distance = self.incoming(param, anchor).find_map(|(arg, anchor_arg)| {
            let (bases, distance) = self.without_offsets(arg, anchor_arg);
            self.have_same_base(bases).then_some(distance)
        })?;

        // By induction: each pair of parameters on the way is assumed to have the distance that it needs.
        let mut assumed = FxHashMap::from_iter([(param, (anchor, distance))]);
        let mut worklist = vec![(param, anchor, distance)];
        while let Some((param, anchor, wanted)) = worklist.pop() {
            for (arg, anchor_arg) in self.incoming(param, anchor) {
                let (bases @ (a, b), found) = self.without_offsets(arg, anchor_arg);
                let rest = wanted.wrapping_sub(found);
                if self.have_same_base(bases) {
                    if rest != 0 {
                        return None;
                    }
                    continue;
                }
                let are_params = self.body[a].op == Op::Param && self.body[b].op == Op::Param;
                if !are_params || self.owners[a] != self.owners[b] || self.owners[a] == Block::ENTRY {
                    return None;
                }
                match assumed.insert(a, (b, rest)) {
                    None => worklist.push((a, b, rest)),
                    Some(earlier) if earlier == (b, rest) => {}
                    Some(_) => return None,
                }
            }
        }
        Some(distance)
    }

    /// What each edge passes to two parameters of one block.
    fn incoming(&self, a: Value, b: Value) -> impl Iterator<Item = (Value, Value)> {
        let block = self.owners[a];
        let [a, b] = [a, b].map(|param| position_of(self.body, block, param));
        let predecessors = self.cfg.predecessors(self.cfg.rank(block)).iter();
        let edges = predecessors.flat_map(|&rank| self.body.edges_of(self.cfg.order[rank as usize]));
        edges.filter(move |edge| edge.target == block).map(move |&edge| {
            let args = self.body.args_of(edge);
            (args[a], args[b])
        })
    }

    /// Strips the constant offsets of two pointers, and gives the first one's less the second one's.
    fn without_offsets(&self, a: Value, b: Value) -> ((Value, Value), i64) {
        let strip = |mut pointer: Value| {
            let mut total = 0i64;
            for _ in 0..MAX_OFFSETS {
                let (Op::Address(offset), &[base]) = (self.body[pointer].op, self.body.operands_of(pointer)) else {
                    break;
                };
                total = total.wrapping_add(offset);
                pointer = base;
            }
            (pointer, total)
        };
        let (a, above) = strip(a);
        let (b, below) = strip(b);
        ((a, b), above.wrapping_sub(below))
    }

    fn have_same_base(&self, (a, b): (Value, Value)) -> bool {
        a == b && self.body[a].op != Op::Undefined
    }
}

fn position_of(body: &Body, block: Block, param: Value) -> usize {
    body.params_of(block).iter().position(|&own| own == param).expect("it is the block's")
}

/// The parameter becomes the block's first instruction, so no use has to change.
fn replace_param(editor: &mut Editor, block: Block, param: Value, anchor: Value, distance: i64) {
    let Editor { body, cfg, .. } = editor;
    let position = position_of(body, block, param);
    let count = body.blocks[block].params.len();
    for &rank in cfg.predecessors(cfg.rank(block)) {
        for index in body.blocks[cfg.order[rank as usize]].edges.range() {
            let edge = &mut body.edges[index];
            // A predecessor may be listed once for each of its edges.
            if edge.target == block && edge.args.len() == count {
                edge.args = copy_without(&mut body.operands, edge.args, position);
            }
        }
    }
    body.blocks[block].params = copy_without(&mut body.order, body.blocks[block].params, position);
    body[param].op = Op::Address(distance);
    body[param].operands = Span::append(&mut body.operands, [anchor]);

    let insts = body.blocks[block].insts;
    editor.open(block);
    editor.body.order.push(param);
    editor.body.order.extend_from_within(insts.range());
    editor.body.blocks[block].insts.end = editor.body.order.len() as u32;
}

fn copy_without(values: &mut Vec<Value>, span: Span, position: usize) -> Span {
    let start = values.len();
    values.extend_from_within(span.range());
    values.remove(start + position);
    Span::new(start, values.len())
}
