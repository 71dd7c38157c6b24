//! Keeps the records of metadata, and reads what code generation needs of them: strings, numbers, and tuples of those.

use super::codes::{attachment, metadata};
use super::stream::{BlockInfo, Fields, Stream, damaged, text};
use super::{Decoder, Tables};
use crate::hints::{HintCache, Member, MetadataSource};
use crate::{Associated, Attachment, Flags, GlobalId, Inst, ModuleFlag, NodeId, Op, Result, Span, Value, refuse};

#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// A string, by its place in the input.
    Text(Span),
    /// The number of a value.
    Value(u64),
    /// Its code and its fields. Each member of a tuple is one more than the number of an entry.
    Record(u32, Span),
    Missing,
}

/// The module's table, or a function's, whose numbers go on from there.
#[derive(Clone, Default)]
pub(super) struct Metadata {
    entries: Vec<Entry>,
    fields: Vec<u64>,
    named: Vec<(Vec<u8>, Vec<u64>)>,
    pub global_attachments: Vec<GlobalAttachment>,
}

/// A node that is attached to a variable or a declaration. All three fields are numbers.
#[derive(Clone, Copy)]
pub(super) struct GlobalAttachment {
    pub global: u64,
    pub kind: u64,
    pub node: u64,
}

impl Metadata {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.fields.clear();
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn entry(&self, index: usize) -> Entry {
        self.entries.get(index).copied().unwrap_or(Entry::Missing)
    }

    pub fn fields(&self, span: Span) -> &[u64] {
        &self.fields[span.range()]
    }

    pub fn named(&self, name: &str) -> &[u64] {
        self.named.iter().find(|(known, _)| known == name.as_bytes()).map_or(&[], |(_, operands)| operands)
    }

    pub fn read(&mut self, mut stream: Stream) -> Result<()> {
        let mut name = Vec::new();
        while let Some(code) = stream.next_record()? {
            match (code, &stream.fields[..]) {
                (metadata::VALUE, &[_, value]) => self.entries.push(Entry::Value(value)),
                (metadata::NAME, characters) => name = text(characters),
                (metadata::NAMED_NODE, members) => self.named.push((std::mem::take(&mut name), members.to_vec())),
                (metadata::STRINGS, &[count, offset]) => self
                    .read_strings(count, offset, &stream)
                    .ok_or_else(|| damaged(stream.offset(), "its strings are cut short"))?,
                (metadata::GLOBAL_ATTACHMENT, &[global, ref pairs @ ..]) => {
                    for &[kind, node] in as_pairs(pairs) {
                        self.global_attachments.push(GlobalAttachment { global, kind, node });
                    }
                }
                // These take no number.
                (metadata::KIND | metadata::GLOBAL_ATTACHMENT | metadata::INDEX_OFFSET | metadata::INDEX, _) => {}
                (_, fields) => {
                    self.entries.push(Entry::Record(code, Span::append(&mut self.fields, fields.iter().copied())))
                }
            }
        }
        Ok(())
    }

    /// The record's blob has the lengths of `count` strings, and from `offset` on their characters.
    fn read_strings(&mut self, count: u64, offset: u64, record: &Stream) -> Option<()> {
        const LENGTH_CHUNK_BITS: u32 = 6;
        let (lengths, mut characters) = record.blob.split_at_checked(offset as usize)?;
        // No byte holds more than two lengths.
        if count > 2 * offset {
            return None;
        }
        let no_block_info = BlockInfo::default();
        let mut stream = Stream::of_blob(lengths, &no_block_info);
        let mut start = record.blob_at as usize + lengths.len();
        for _ in 0..count {
            let length = stream.vbr(LENGTH_CHUNK_BITS) as usize;
            characters = characters.get(length..)?;
            self.entries.push(Entry::Text(Span::new(start, start + length)));
            start += length;
        }
        Some(())
    }
}

/// A kind's number depends on the version of LLVM, so the module lists their names, in order.
pub(super) fn read_kinds(mut stream: Stream) -> Result<Vec<Attachment>> {
    let mut kinds = Vec::new();
    while stream.next_record()?.is_some() {
        if let [number, ref name @ ..] = stream.fields[..]
            && number == kinds.len() as u64
        {
            kinds.push(Attachment::named(&text(name)));
        }
    }
    Ok(kinds)
}

impl Tables<'_> {
    pub(super) fn attachment_kind(&self, number: u64) -> Attachment {
        self.attachment_kinds.get(number as usize).copied().unwrap_or_default()
    }
}

/// Attachments come in pairs of a kind and a node.
fn as_pairs(fields: &[u64]) -> &[[u64; 2]] {
    let (pairs, _) = fields.as_chunks();
    pairs
}

fn node_of_kind(attachments: &[[u64; 2]], wanted: u64) -> Option<u64> {
    attachments.iter().find(|&&[kind, _]| kind == wanted).map(|&[_, node]| node)
}

impl<'a> Decoder<'_, 'a> {
    fn entry(&self, number: u64) -> Entry {
        let (entry, _) = self.entry_and_table(number);
        entry
    }

    /// An entry, and the table that has its fields.
    fn entry_and_table(&self, number: u64) -> (Entry, &Metadata) {
        let (table, index) = match (number as usize).checked_sub(self.tables.metadata.len()) {
            Some(index) => (&self.buffers.metadata, index),
            None => (&self.tables.metadata, number as usize),
        };
        (table.entry(index), table)
    }

    /// The numbers of a tuple's members. That of `null` is no entry's.
    fn member_numbers(&self, number: u64) -> impl Iterator<Item = u64> {
        let fields = match self.entry_and_table(number) {
            (Entry::Record(metadata::TUPLE | metadata::DISTINCT_TUPLE, span), table) => table.fields(span),
            _ => &[],
        };
        fields.iter().map(|member| member.wrapping_sub(1))
    }

    fn tuple(&self, number: u64) -> Vec<Entry> {
        self.member_numbers(number).map(|member| self.entry(member)).collect()
    }

    fn integer_in(&mut self, entry: Entry) -> Option<i64> {
        let Entry::Value(number) = entry else { return None };
        self.value_by_number(number).ok().and_then(|value| self.body.as_int(value))
    }

    /// The members of a tuple that are integers.
    fn integers_of(&mut self, tuple: u64) -> Vec<i64> {
        self.tuple(tuple).into_iter().filter_map(|member| self.integer_in(member)).collect()
    }

    pub(super) fn metadata_text(&self, number: u64) -> Option<&'a [u8]> {
        if let Entry::Text(text) = self.entry(number) { Some(&self.tables.bytes[text.range()]) } else { None }
    }

    pub(super) fn metadata_node(&self, number: u64) -> Option<NodeId> {
        if let Entry::Record(..) = self.entry(number) { Some(self.tables.node_id(self.owner, number)) } else { None }
    }

    pub(super) fn module_flags(&mut self) -> Vec<ModuleFlag<'a>> {
        let tables = self.tables;
        let flag = |&number: &u64| {
            let [behavior, Entry::Text(name), value] = self.tuple(number)[..] else { return None };
            let behavior = self.integer_in(behavior).unwrap_or_default();
            let (value, text) = match value {
                Entry::Text(text) => (1, Some(tables.bytes[text.range()].into())),
                _ => (self.integer_in(value)?, None),
            };
            Some(ModuleFlag { name: tables.bytes[name.range()].into(), value, text, behavior, at: 0 })
        };
        tables.metadata.named("llvm.module.flags").iter().filter_map(flag).collect()
    }

    pub(super) fn associated(&mut self, node: u64) -> Result<Associated> {
        let [Entry::Value(number)] = self.tuple(node)[..] else { return Ok(Associated::Deleted) };
        let operand = self.value_by_number(number)?;
        Ok(self.body.as_global(operand).map_or(Associated::Deleted, Associated::Global))
    }

    fn function_attachment(&mut self, kind: Attachment, node: u64) -> Result<()> {
        if let Some(what) = kind.unsupported_on_function() {
            refuse!(self.at, "{what}");
        }
        let function = &self.module.globals[GlobalId::from_u32(self.owner as u32 - 1)];
        match kind {
            Attachment::Debug => self.body.debug.subprogram = Some(self.tables.node_id(self.owner, node)),
            Attachment::FunctionSignature => function.set_signature_prefix(&self.integers_of(node))?,
            Attachment::TypeHash => function.set_type_hash(&self.integers_of(node))?,
            _ => {}
        }
        Ok(())
    }

    /// Reads the block of attachments. A record of odd length is for an instruction, whose index comes first.
    pub(super) fn attachments(&mut self, mut stream: Stream, param_count: usize) -> Result<()> {
        while stream.next_record()?.is_some() {
            let mut fields = Fields { rest: &stream.fields, at: stream.offset() };
            if fields.rest.len().is_multiple_of(2) {
                for &[kind, node] in as_pairs(fields.rest) {
                    self.function_attachment(self.tables.attachment_kind(kind), node)?;
                }
            } else {
                let position = fields.next()?.saturating_add(param_count as u64);
                self.instruction_attachments(position, as_pairs(fields.rest), fields.at)?;
            }
        }
        Ok(())
    }

    fn add_hints(&mut self, value: Value, attachments: &[[u64; 2]]) -> Result<()> {
        for &[kind, node] in attachments {
            if let Attachment::Hint(kind) = self.tables.attachment_kind(kind) {
                let Inst { hints, ty, .. } = self.body[value];
                let node = self.tables.node_id(self.owner, node);
                self.body[value].hints = self.module.add_hint(self, hints, kind, node, ty)?;
            }
        }
        Ok(())
    }

    /// `position` is in [`Body::order`].
    fn instruction_attachments(&mut self, position: u64, attachments: &[[u64; 2]], at: u32) -> Result<()> {
        for &[kind, _] in attachments {
            if let Attachment::Unsupported(what) = self.tables.attachment_kind(kind) {
                refuse!(at, "{what}");
            }
        }
        let Some(&value) = self.body.order.get(position as usize) else { return Ok(()) };
        if self.buffers.keeps_hints {
            self.add_hints(value, attachments)?;
        }
        match self.body[value].op {
            Op::Select if node_of_kind(attachments, attachment::UNPREDICTABLE).is_some() => {
                self.body[value].flags |= Flags::UNPREDICTABLE;
            }
            Op::Branch | Op::Switch if let Some(node) = node_of_kind(attachments, attachment::PROFILE) => {
                let blocks = self.body.blocks.values().as_slice();
                if let Ok(block) = blocks.binary_search_by_key(&(position + 1), |block| block.insts.end.into()) {
                    let edges = blocks[block].edges;
                    let weights = self.integers_of(node);
                    self.body.set_branch_weights(edges, &weights);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl<'a> MetadataSource<'a> for Decoder<'_, 'a> {
    fn members(&mut self, node: NodeId) -> Result<Vec<Member<'a>>> {
        let numbers: Vec<_> = self.member_numbers(node.entry_number().into()).collect();
        let to_member = |number| match self.entry(number) {
            Entry::Record(..) => Member::Node(self.tables.node_id(self.owner, number)),
            Entry::Text(text) => Member::Text(self.tables.bytes[text.range()].into()),
            entry => self.integer_in(entry).map_or(Member::Other, Member::Int),
        };
        Ok(numbers.into_iter().map(to_member).collect())
    }

    fn cache(&mut self) -> &mut HintCache {
        &mut self.buffers.hint_cache
    }
}
