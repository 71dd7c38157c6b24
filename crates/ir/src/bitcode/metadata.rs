//! Keeps the records of metadata, and reads what code generation needs of them: strings, numbers, and tuples of those.

use super::stream::{Defaults, Fields, Stream, damaged, text};
use super::{Decoder, Tables};
use crate::{Associated, Attachment, GlobalId, ModuleFlag, Result, Span, refuse};

/// The kinds of attachment that every module numbers alike.
const PROFILE: u64 = 2;
const UNPREDICTABLE: u64 = 15;

#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// In the input.
    Text(Span),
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
    /// The numbers of a variable or a declaration, of a kind of attachment, and of a node.
    pub global_attachments: Vec<(u64, u64, u64)>,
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
        self.named.iter().find(|entry| entry.0 == name.as_bytes()).map_or(&[], |entry| &entry.1)
    }

    pub fn read(&mut self, mut stream: Stream) -> Result<()> {
        let mut name = Vec::new();
        while let Some(code) = stream.next_record()? {
            match (code, &stream.fields[..]) {
                (2, &[_, value]) => self.entries.push(Entry::Value(value)),
                (4, characters) => name = text(characters),
                (10, members) => self.named.push((std::mem::take(&mut name), members.to_vec())),
                (35, &[count, offset]) => self
                    .strings(count, offset, &stream)
                    .ok_or_else(|| damaged(stream.offset(), "its strings are cut short"))?,
                (36, &[global, ref pairs @ ..]) => {
                    self.global_attachments.extend(pairs.as_chunks().0.iter().map(|&[kind, node]| (global, kind, node)))
                }
                (6 | 36 | 38 | 39, _) => {}
                (_, fields) => {
                    self.entries.push(Entry::Record(code, Span::append(&mut self.fields, fields.iter().copied())))
                }
            }
        }
        Ok(())
    }

    /// The lengths come first, and then the characters.
    fn strings(&mut self, count: u64, offset: u64, record: &Stream) -> Option<()> {
        let ((lengths, mut characters), none) = (record.blob.split_at_checked(offset as usize)?, Defaults::default());
        let (mut stream, mut end) = (Stream::of_blob(lengths, &none), record.blob_at as usize + lengths.len());
        for _ in 0..Some(count).filter(|&count| count <= 2 * offset)? {
            let length = characters.split_off(..stream.variable(6) as usize)?.len();
            self.entries.push(Entry::Text(Span::new(end, end + length)));
            end += length;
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

fn attached(attachments: &[u64], kind: u64) -> impl Iterator<Item = u64> {
    attachments.as_chunks::<2>().0.iter().filter(move |pair| pair[0] == kind).map(|pair| pair[1])
}

impl<'a> Decoder<'_, 'a> {
    /// With the table that has its fields.
    fn entry(&self, number: u64) -> (Entry, &Metadata) {
        let (table, index) = match (number as usize).checked_sub(self.tables.metadata.len()) {
            Some(index) => (&self.buffers.metadata, index),
            None => (&self.tables.metadata, number as usize),
        };
        (table.entry(index), table)
    }

    fn tuple(&self, number: u64) -> Vec<Entry> {
        let (Entry::Record(3 | 5, span), table) = self.entry(number) else { return Vec::new() };
        table.fields(span).iter().map(|member| self.entry(member.wrapping_sub(1)).0).collect()
    }

    fn integer_in(&mut self, entry: Entry) -> Option<i64> {
        let Entry::Value(number) = entry else { return None };
        self.numbered(number).ok().and_then(|value| self.body.as_int(value))
    }

    pub(super) fn metadata_text(&self, number: u64) -> Option<&'a [u8]> {
        if let Entry::Text(text) = self.entry(number).0 { Some(&self.tables.bytes[text.range()]) } else { None }
    }

    pub(super) fn module_flags(&mut self) -> Vec<ModuleFlag<'a>> {
        let tables = self.tables;
        let flag = |&number: &u64| {
            let [_, Entry::Text(name), value] = self.tuple(number)[..] else { return None };
            let value = if let Entry::Text(_) = value { 1 } else { self.integer_in(value)? };
            Some(ModuleFlag { name: tables.bytes[name.range()].into(), value, at: 0 })
        };
        tables.metadata.named("llvm.module.flags").iter().filter_map(flag).collect()
    }

    pub(super) fn associated(&mut self, node: u64) -> Result<Associated> {
        let [Entry::Value(number)] = self.tuple(node)[..] else { return Ok(Associated::Deleted) };
        let operand = self.numbered(number)?;
        Ok(self.body.as_global(operand).map_or(Associated::Deleted, Associated::Global))
    }

    fn function_attachment(&mut self, kind: Attachment, node: u64) -> Result<()> {
        if let Some(what) = kind.unsupported_on_function() {
            refuse!(self.at, "{what}");
        }
        match kind {
            Attachment::Debug => self.body.debug.subprogram = Some(self.tables.node_id(self.owner, node)),
            Attachment::FunctionSignature => {
                let operands: Vec<_> = self.tuple(node).into_iter().filter_map(|it| self.integer_in(it)).collect();
                self.module.globals[GlobalId::from_u32(self.owner as u32 - 1)].set_signature_prefix(&operands)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the edges of branches and switches their weights, and marks the selects that cannot be predicted.
    pub(super) fn attachments(&mut self, mut stream: Stream, params: usize) -> Result<()> {
        while stream.next_record()?.is_some() {
            let mut fields = Fields { rest: &stream.fields, at: stream.offset() };
            if fields.rest.len().is_multiple_of(2) {
                for &[kind, node] in fields.rest.as_chunks().0 {
                    self.function_attachment(self.tables.attachment_kind(kind), node)?;
                }
                continue;
            }
            let end = fields.next()?.saturating_add(params as u64 + 1);
            for &kind in fields.rest.iter().step_by(2) {
                if let Attachment::Unsupported(what) = self.tables.attachment_kind(kind) {
                    refuse!(fields.at, "{what}");
                }
            }
            if attached(fields.rest, UNPREDICTABLE).next().is_some()
                && let Some(&select) = self.body.order.get(end as usize - 1)
                && self.body[select].op == crate::Op::Select
            {
                self.body[select].flags |= crate::Flags::UNPREDICTABLE;
            }
            let Some(node) = attached(fields.rest, PROFILE).next() else { continue };
            let blocks = self.body.blocks.values().as_slice();
            let Ok(block) = blocks.binary_search_by_key(&end, |block| block.insts.end.into()) else { continue };
            let (block, edges) = (crate::Block::from_u32(block as u32), blocks[block].edges);
            if matches!(self.body[self.body.terminator(block)].op, crate::Op::Branch | crate::Op::Switch) {
                let weights: Vec<_> = self.tuple(node).into_iter().filter_map(|it| self.integer_in(it)).collect();
                self.body.weigh(edges, &weights);
            }
        }
        Ok(())
    }
}
