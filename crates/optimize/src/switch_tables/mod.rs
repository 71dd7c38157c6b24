//! Switch to lookup table: a switch that only chooses among constants becomes a range check and a lookup.
//!
//! The tables that need only arithmetic are made by a pass like any other. An array needs a new global, so those are
//! made in a step of their own, once the threads have finished.

mod cases;
mod columns;

use dagr_ir::{
    Access, Binary, Block, Body, Cast, Cfg, Compound, Edge, FunctionFlags, FunctionHints, GlobalId, IntPredicate,
    Module, Op, Type, Types, Value,
};

use self::cases::Mapping;
use self::columns::{Array, Column, zero_extend};
use crate::context::Context;
use crate::edit::Edit;
use crate::function::Function;
use crate::sequence::Sequence;

/// At least this share of an array's entries must be cases.
const MIN_ARRAY_DENSITY: f64 = 0.4;

/// Replaces the switches that need no array.
pub fn run(cx: Context, function: &mut Function) -> bool {
    let mut has_changed = false;
    for &block in &function.cfg.order {
        if let Some(lookup) = Lookup::plan(cx.module, &function.body, block)
            && lookup.arrays().next().is_none()
        {
            lookup.emit(cx.module, &mut function.body, &[]);
            has_changed = true;
        }
    }
    if has_changed {
        function.update_cfg();
        bypass_debug_records(&mut function.body, &function.cfg);
    }
    has_changed
}

/// Replaces the switches that need arrays, which it adds to the module.
pub fn make_arrays(module: &mut Module, id: GlobalId, body: &mut Body) {
    let attributes = module.globals[id].function().expect("it has a body").attributes;
    if attributes.flags.contains(FunctionFlags::NO_JUMP_TABLES) || attributes.hints.contains(FunctionHints::OPT_NONE) {
        return;
    }
    if !body.values.values().any(|inst| inst.op == Op::Switch) {
        return;
    }
    let mut cfg = Cfg::default();
    cfg.compute(body);
    let global_count = module.globals.len();
    for &block in &cfg.order {
        if let Some(lookup) = Lookup::plan(module, body, block)
            && lookup.arrays().next().is_some()
            && lookup.mapping.case_count as f64 >= MIN_ARRAY_DENSITY * lookup.mapping.rows.len() as f64
        {
            let arrays: Vec<_> = lookup.arrays().map(|array| add_array(module, id, body, array)).collect();
            lookup.emit(module, body, &arrays);
        }
    }
    if module.globals.len() > global_count {
        cfg.compute(body);
        bypass_debug_records(body, &cfg);
        body.finish_debug_info();
    }
}

/// The blocks of the cases can no longer be reached, but they may have assigned variables.
fn bypass_debug_records(body: &mut Body, cfg: &Cfg) {
    body.bypass_debug_records(|body, block| match (cfg.try_rank(block), body.edges_of(block)) {
        (None, [edge]) => Some(edge.target),
        _ => None,
    });
}

fn add_array(module: &mut Module, function: GlobalId, body: &Body, array: &Array) -> GlobalId {
    let mut initializer = Body::default();
    let entries: Vec<_> = array.entries.iter().map(|&entry| copy_entry(body, entry, array, &mut initializer)).collect();
    let ty = module.types.intern(Compound::Array { element: array.element, length: entries.len() as u64 });
    let all = initializer.constant(Op::Aggregate, ty, 0);
    initializer.set_operands(all, &entries);
    module.add_constant("switch.table", function, initializer)
}

fn copy_entry(body: &Body, entry: Option<Value>, array: &Array, initializer: &mut Body) -> Value {
    let Some(entry) = entry else { return initializer.constant(Op::Zero, array.element, 0) };
    if let Op::Int(number) = body[entry].op {
        let number = if array.is_signed { number } else { zero_extend(number, body[entry].ty) as i64 };
        return initializer.int(array.element, number, 0);
    }
    let base = body.operands_of(entry).first().map(|&base| copy_entry(body, Some(base), array, initializer));
    let copy = initializer.constant(body[entry].op, array.element, 0);
    initializer.set_operands(copy, base.as_slice());
    copy
}

struct Lookup {
    block: Block,
    mapping: Mapping,
    /// One for each parameter of the target.
    columns: Vec<Column>,
}

impl Lookup {
    fn plan(module: &Module, body: &Body, block: Block) -> Option<Self> {
        let mapping = Mapping::of(body, block)?;
        let mut columns = Vec::new();
        for (index, &param) in body.params_of(mapping.target).iter().enumerate() {
            columns.push(Column::choose(module, body, body[param].ty, mapping.column(body, index))?);
        }
        // Otherwise it is only a test of whether the key is among the cases, which switch lowering does as well.
        let chooses_values = columns.iter().any(|column| !matches!(column, Column::Uniform(_)));
        if chooses_values { Some(Self { block, mapping, columns }) } else { None }
    }

    fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.columns.iter().filter_map(|column| if let Column::Array(array) = column { Some(array) } else { None })
    }

    /// `arrays` has the global of each column that is an array.
    fn emit(&self, module: &Module, body: &mut Body, arrays: &[GlobalId]) {
        let Mapping { key, lowest, target, ref rows, default, .. } = self.mapping;
        let mut code = Sequence::new(body, self.block, module.types.data_layout);
        let row = code.with_constant(Binary::Add, key, lowest.wrapping_neg());

        let mut lookup_block = self.block;
        if let Some(default) = default {
            let row_count = code.int(code.body[row].ty, rows.len() as i64);
            let is_in_range = code.add(Op::ICmp(IntPredicate::Ult), Type::I1, &[row, row_count]);
            code.flush(self.block);
            lookup_block = code.body.new_block();
            let jump = code.body.add(Op::Jump, Type::VOID, &[], code.at);
            code.body.set_insts(lookup_block, &[jump]);
            let edges = [Edge::to(lookup_block), Edge { weight: 0.0, ..default }];
            code.body.set_terminator(self.block, Op::Branch, &[is_in_range], &edges);
        }

        let types = &module.types;
        let mut arrays = arrays.iter();
        let mut args = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let ty = code.body[code.body.params_of(target)[index]].ty;
            args.push(match *column {
                Column::Uniform(value) => value.unwrap_or_else(|| code.body.undefined(ty)),
                Column::Linear { start, step } => point_on_line(&mut code, row, ty, start, step),
                Column::Bitmap { word, width } => field_of_word(&mut code, types, row, ty, word, width),
                Column::Array(ref array) => {
                    load_entry(&mut code, types, row, ty, array, *arrays.next().expect("each has a global"))
                }
            });
        }
        code.flush(lookup_block);
        let edge = body.new_edge(target, &args);
        body.set_terminator(lookup_block, Op::Jump, &[], &[edge]);
    }
}

fn point_on_line(code: &mut Sequence, row: Value, ty: Type, start: i64, step: i64) -> Value {
    let row = code.resize(row, ty, Cast::ZExt);
    let distance = code.with_constant(Binary::Mul, row, step);
    code.with_constant(Binary::Add, distance, start)
}

fn field_of_word(code: &mut Sequence, types: &Types, row: Value, ty: Type, word: u64, width: u32) -> Value {
    let word_type = Type::int(types.data_layout.word_bits);
    let row = code.resize(row, word_type, Cast::ZExt);
    let position = code.with_constant(Binary::Mul, row, width.into());
    let word = code.int(word_type, word as i64);
    let mut field = code.binary(Binary::LShr, word, position);
    if width < ty.bits() {
        field = code.with_constant(Binary::And, field, (1 << width) - 1);
    }
    code.resize(field, ty, Cast::ZExt)
}

fn load_entry(code: &mut Sequence, types: &Types, row: Value, ty: Type, array: &Array, global: GlobalId) -> Value {
    let index = code.resize(row, types.data_layout.index_type(), Cast::ZExt);
    let base = code.body.constant(Op::Global(global), Type::PTR, code.at);
    let address = code.element_address(base, index, types.size(array.element) as i64);
    let entry = code.add(Op::Load(Access::aligned(types.natural_align(array.element))), array.element, &[address]);
    code.resize(entry, ty, if array.is_signed { Cast::SExt } else { Cast::ZExt })
}
