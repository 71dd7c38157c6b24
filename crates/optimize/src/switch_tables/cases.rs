//! Recognizes a switch that only chooses values: all its cases lead to one block, and differ in their arguments.

use dagr_ir::{Block, Body, Edge, Op, Value};

const MIN_CASES: usize = 3;
const MAX_ROWS: u64 = 1 << 12;
/// No form of table pays for a sparser switch, not even a word of bits.
const MAX_ROWS_PER_CASE: u64 = 24;

/// A switch, as a row of arguments for each key in a range.
pub(super) struct Mapping {
    pub key: Value,
    /// The key of the first row.
    pub lowest: i64,
    pub target: Block,
    /// The edge into the target for each key, or `None` for a key that cannot occur.
    pub rows: Vec<Option<Edge>>,
    pub case_count: usize,
    /// Where a key outside the range leads, if one can occur.
    pub default: Option<Edge>,
}

impl Mapping {
    pub fn of(body: &Body, block: Block) -> Option<Self> {
        let switch = body.terminator(block);
        if body[switch].op != Op::Switch {
            return None;
        }
        let (&key, cases) = body.operands_of(switch).split_first()?;
        let (&default, edges) = body.edges_of(block).split_first()?;
        let bits = body[key].ty.bits();
        if cases.len() < MIN_CASES || bits > u64::BITS {
            return None;
        }
        let target = skip_empty_block(body, edges[0]).target;
        if body.params_of(target).is_empty() || edges.iter().any(|&edge| skip_empty_block(body, edge).target != target)
        {
            return None;
        }

        let keys: Vec<i64> = cases.iter().map(|&case| body.as_int(case)).collect::<Option<_>>()?;
        let key_mask = u64::MAX >> (u64::BITS - bits);
        let row_of = |key: i64, lowest: i64| key.wrapping_sub(lowest) as u64 & key_mask;
        let last_row_from = |lowest: i64| keys.iter().map(|&key| row_of(key, lowest)).max().unwrap_or(0);
        let lowest_signed = *keys.iter().min()?;
        let lowest_unsigned = *keys.iter().min_by_key(|&&key| key as u64)?;
        let lowest = [lowest_unsigned, lowest_signed].into_iter().min_by_key(|&lowest| last_row_from(lowest))?;
        let last_row = last_row_from(lowest);
        if last_row >= MAX_ROWS || last_row >= MAX_ROWS_PER_CASE * cases.len() as u64 {
            return None;
        }

        let is_default_reachable = body[body.insts_of(default.target)[0]].op != Op::Unreachable;
        let has_holes = last_row as usize + 1 > cases.len();
        let hole = if is_default_reachable && has_holes { Some(skip_empty_block(body, default)) } else { None };
        if hole.is_some_and(|edge| edge.target != target) {
            return None;
        }
        let mut rows = vec![hole; last_row as usize + 1];
        for (&key, &edge) in keys.iter().zip(edges) {
            rows[row_of(key, lowest) as usize] = Some(skip_empty_block(body, edge));
        }
        let default = if is_default_reachable && last_row != key_mask { Some(default) } else { None };
        Some(Self { key, lowest, target, rows, case_count: cases.len(), default })
    }

    /// What each row passes for one parameter of the target. `None` stands for any value.
    pub fn column(&self, body: &Body, param: usize) -> Vec<Option<Value>> {
        let entry = |row: &Option<Edge>| {
            let arg = body.args_of((*row)?)[param];
            if body[arg].op == Op::Undefined { None } else { Some(arg) }
        };
        self.rows.iter().map(entry).collect()
    }
}

/// The edge that an edge leads on to, if its target does nothing but jump.
fn skip_empty_block(body: &Body, edge: Edge) -> Edge {
    let is_empty = edge.args.is_empty() && body[body.insts_of(edge.target)[0]].op == Op::Jump;
    if is_empty { body.edges_of(edge.target)[0] } else { edge }
}
