//! Reads debug information: the nodes of its metadata, and the records among instructions.

use std::num::NonZeroU64;

use super::metadata::{Entry, Metadata};
use super::stream::{Fields, signed};
use super::{Decoder, Tables};
use crate::debug::Written;
use crate::*;

const LOCATION: u32 = 7;
const EXPRESSION: u32 = 29;
const ARGUMENT_LIST: u32 = 46;

/// What a field of a record is.
#[derive(Clone, Copy)]
enum Slot {
    Skip,
    Number(Key),
    /// One more than the number of an entry.
    Link(Key),
    /// A number, or a link if the record's first field has this bit.
    Size(Key, u8),
    /// Bits of [`NodeFlags`], from this one up.
    Bits(u32),
}

/// The fields after the first, by the record's code.
#[rustfmt::skip]
fn layout(code: u32) -> (NodeKind, &'static [Slot]) {
    use {Key::*, NodeKind as K, Slot::{Bits, Link as L, Number as N, Size as S, Skip as X}};
    match code {
        13 => (K::Subrange, &[L(Count), L(LowerBound), L(UpperBound)]),
        14 => (K::Enumerator, &[N(Size), L(Name)]),
        15 => (K::BasicType, &[N(Tag), L(Name), S(Size, 2), N(Align), N(Encoding), Bits(0)]),
        16 => (K::File, &[L(Name), L(Directory)]),
        17 => (K::DerivedType, &[
            N(Tag), L(Name), L(File), N(Line), L(Scope), L(Type), S(Size, 2), N(Align), S(Offset, 2), Bits(0),
            L(ExtraData),
        ]),
        18 => (K::CompositeType, &[
            N(Tag), L(Name), L(File), N(Line), L(Scope), L(Type), S(Size, 4), N(Align), S(Offset, 4), Bits(0),
            L(Elements), X, L(ContainingType), L(TemplateParams), X, L(Discriminator),
        ]),
        19 => (K::SubroutineType, &[Bits(0), L(Elements)]),
        20 => (K::CompileUnit, &[
            N(Language), L(File), L(Producer), X, X, X, X, N(EmissionKind), L(Enums), L(RetainedTypes), X, L(Globals),
            L(Imports),
        ]),
        21 => (K::Subprogram, &[
            L(Scope), L(Name), L(LinkageName), L(File), N(Line), L(Type), N(ScopeLine), L(ContainingType), Bits(32),
            N(VirtualIndex), Bits(0), L(Unit), L(TemplateParams), L(Declaration), L(RetainedNodes),
        ]),
        22 => (K::LexicalBlock, &[L(Scope), L(File), N(Line), N(Column)]),
        23 => (K::LexicalBlockFile, &[L(Scope), L(File)]),
        24 => (K::Namespace, &[L(Scope), L(Name)]),
        25 => (K::TemplateType, &[L(Name), L(Type)]),
        26 => (K::TemplateValue, &[N(Tag), L(Name), L(Type), X, L(Value)]),
        27 => (K::GlobalVariable, &[
            L(Scope), L(Name), L(LinkageName), L(File), N(Line), L(Type), Bits(34), Bits(35), L(Declaration),
            L(TemplateParams), N(Align),
        ]),
        28 => (K::LocalVariable, &[L(Scope), L(Name), L(File), N(Line), L(Type), N(Arg), Bits(0), N(Align)]),
        31 => (K::ImportedEntity, &[N(Tag), L(Scope), L(Entity), N(Line), L(Name), L(File)]),
        32 => (K::Module, &[L(File), L(Scope), L(Name)]),
        37 => (K::GlobalVariableExpression, &[L(Variable), L(Expression)]),
        _ => (K::Other, &[]),
    }
}

impl<'a> Tables<'a> {
    /// `owner` is one more than the number of the function that is being read, or zero.
    pub(super) fn node_id(&self, owner: u64, number: u64) -> NodeId {
        let owner = if (number as usize) < self.metadata.len() { 0 } else { owner };
        NodeId(NonZeroU64::MIN.saturating_add(owner << 32 | number.min(u64::from(u32::MAX - 1))))
    }

    /// With its owner, and the table that has it.
    fn entry(&self, id: NodeId) -> (Entry, u64, &Metadata) {
        let (owner, number) = ((id.0.get() - 1) >> 32, (id.0.get() - 1) as u32 as usize);
        let own = self.own_metadata.get((owner as usize).wrapping_sub(1)).and_then(|table| table.get());
        let (table, index) = own.map_or((&self.metadata, number), |own| (own, number - self.metadata.len()));
        (table.entry(index), owner, table)
    }

    fn record(&self, id: NodeId) -> (u32, &[u64], u64) {
        match self.entry(id) {
            (Entry::Record(code, fields), owner, table) => (code, table.fields(fields), owner),
            _ => (0, &[], 0),
        }
    }

    pub(super) fn link(&self, owner: u64, field: u64) -> Field {
        let Some(id) = field.checked_sub(1).map(|number| self.node_id(owner, number)) else { return Field::Absent };
        match self.entry(id).0 {
            Entry::Text(_) => Field::Text(id),
            Entry::Record(..) => Field::Node(id),
            Entry::Value(number) => self
                .constants
                .integer(number.wrapping_sub(self.sources.len() as u64))
                .map_or(Field::Absent, Field::Number),
            Entry::Missing => Field::Absent,
        }
    }

    pub fn node(&self, id: NodeId) -> Node {
        let (code, fields, owner) = self.record(id);
        let ((kind, slots), first) = (layout(code), fields.first().copied().unwrap_or(0));
        let mut node = Node::blank(kind);
        for (&slot, &field) in slots.iter().zip(fields.iter().skip(1)) {
            match slot {
                Slot::Skip => {}
                Slot::Bits(shift) => node.flags |= NodeFlags::from_bits_truncate(field << shift),
                Slot::Link(key) => node.fields[key as usize] = self.link(owner, field),
                Slot::Size(key, bit) if first & u64::from(bit) != 0 => {
                    node.fields[key as usize] = self.link(owner, field)
                }
                Slot::Number(key) | Slot::Size(key, _) => node.fields[key as usize] = Field::Number(field as i64),
            }
        }
        match (kind, fields) {
            (NodeKind::Namespace, _) => node.flags.set(NodeFlags::EXPORTS_SYMBOLS, first & 2 != 0),
            (NodeKind::Enumerator, &[_, bits, _, low, ref high @ ..]) => {
                let (is_unsigned, low) = (first & 2 != 0, signed(low));
                let spare = if is_unsigned { 0 } else { 64 - bits.clamp(1, 64) };
                let fits = high.iter().all(|&word| signed(word) == if is_unsigned { 0 } else { low >> 63 });
                node.flags.set(NodeFlags::UNSIGNED, is_unsigned);
                node.fields[Key::Value as usize] =
                    if fits { Field::Number(low << spare >> spare) } else { Field::Absent };
            }
            _ => {}
        }
        node
    }

    pub fn location(&self, id: NodeId) -> Option<Location> {
        let (LOCATION, &[_, line, column, scope, inlined_at, ..], owner) = self.record(id) else { return None };
        Some(self.located(owner, [line, column, scope, inlined_at]))
    }

    fn located(&self, owner: u64, [line, column, scope, inlined_at]: [u64; 4]) -> Location {
        let inlined_at = inlined_at.checked_sub(1).map(|number| self.node_id(owner, number));
        Location { line: line as u32, column: column as u32, scope: self.node_id(owner, scope), inlined_at }
    }

    pub fn members(&self, id: NodeId) -> Vec<Field> {
        let (3 | 5, members, owner) = self.record(id) else { return Vec::new() };
        members.iter().map(|&member| self.link(owner, member)).collect()
    }

    pub fn expression(&self, id: NodeId) -> &[u64] {
        if let (EXPRESSION, [_, operations @ ..], _) = self.record(id) { operations } else { &[] }
    }

    pub fn string(&self, id: NodeId) -> &'a [u8] {
        if let Entry::Text(text) = self.entry(id).0 { &self.bytes[text.range()] } else { &[] }
    }
}

/// A record whose values may not be defined yet. Its fields are numbers of metadata, but for a plain value's.
pub(super) struct Pending {
    kind: Intrinsic,
    /// The instruction that it comes before.
    position: usize,
    location: Option<u64>,
    /// The value, the variable, the expression, and for an assignment the address and its expression.
    fields: [u64; 5],
    is_plain: bool,
}

impl Decoder<'_, '_> {
    /// The records in a function's block that are about the last instruction.
    pub(super) fn debug_record(&mut self, code: u32, mut fields: Fields) {
        let Some(&last) = self.body.order.last().filter(|_| self.module.has_debug_info()) else { return };
        let (at, [a, b, c, d, _, e, f]) = (self.body[last].at, fields.several());
        let (kind, value) = match code {
            33 => return self.body.debug.locations.extend(self.body.debug.locations.last().map(|it| (at, it.1))),
            35 => {
                let location = c.checked_sub(1).map(|scope| self.tables.located(self.owner, [a, b, scope, d]));
                return self.body.debug.locations.extend(location.map(|location| (at, location)));
            }
            61 | 66 => (Intrinsic::DbgValue, d),
            62 => (Intrinsic::DbgDeclare, d),
            63 => (Intrinsic::DbgAssign, d),
            64 => (Intrinsic::DbgValue, (self.next_number() as u32).wrapping_sub(d as u32).into()),
            _ => return,
        };
        let (position, fields) = (self.body.order.len() - 1, [value, b, c, f, e]);
        self.buffers.pending.push(Pending { kind, position, location: Some(a), fields, is_plain: code == 64 });
    }

    /// For the instruction that is about to be appended, whose arguments are these numbers of metadata.
    pub(super) fn debug_call(&mut self, kind: Intrinsic, args: &[u64]) {
        self.body.debug.has_calls = true;
        let fields = match *args {
            _ if !self.module.has_debug_info() => return,
            [value, variable, expression] => [value, variable, expression, 0, 0],
            [value, variable, expression, _, address, onward] => [value, variable, expression, address, onward],
            _ => return,
        };
        let position = self.body.order.len();
        self.buffers.pending.push(Pending { kind, position, location: None, fields, is_plain: false });
    }

    /// Once all of a function's values are known.
    pub(super) fn finish_debug(&mut self) {
        if self.module.has_debug_info() {
            // A function that is read again has the same table.
            let _ = self.tables.own_metadata[self.owner as usize - 1].set(self.buffers.metadata.clone());
        }
        let (tables, owner, mut block) = (self.tables, self.owner, Block::ENTRY);
        for Pending { kind, position, location, fields, is_plain } in std::mem::take(&mut self.buffers.pending) {
            while self.body.blocks[block].insts.end as usize <= position {
                block = Block::from_u32(block.as_u32() + 1);
            }
            let [value, variable, expression, address, onward] = fields.map(|it| tables.node_id(owner, it));
            let values = if is_plain { [self.numbered(fields[0]).ok(), None] } else { self.debug_values(value) };
            let is_stored = kind == Intrinsic::DbgAssign && tables.expression(onward).is_empty();
            let written = Written {
                variable,
                inlined_at: location.and_then(|it| tables.location(tables.node_id(owner, it))?.inlined_at),
                is_address: kind == Intrinsic::DbgDeclare,
                values,
                expression: Span::append(
                    &mut self.body.debug.operations,
                    tables.expression(expression).iter().copied(),
                ),
                home: is_stored.then(|| self.debug_values(address)[0]).flatten(),
            };
            self.body.add_record(block, self.body[self.body.order[position]].at, written);
        }
        self.body.drop_debug_calls();
    }

    fn debug_values(&mut self, id: NodeId) -> [Option<Value>; 2] {
        let tables = self.tables;
        let ids = match tables.record(id) {
            (ARGUMENT_LIST, list @ ([_] | [_, _]), _) => {
                [0, 1].map(|index| list.get(index).map(|&it| tables.node_id(self.owner, it)))
            }
            _ => [Some(id), None],
        };
        ids.map(|id| if let Entry::Value(number) = tables.entry(id?).0 { self.numbered(number).ok() } else { None })
    }
}
