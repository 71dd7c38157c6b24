//! Reads the little of the metadata that code generation needs: strings, numbers, and tuples of them.

use super::stream::{Defaults, Fields, Stream, damaged, text};
use super::{Decoder, Tables};
use crate::{ModuleFlag, Result, Span};

/// The kinds of attachment that every module numbers alike.
const PROFILE: u64 = 2;
const UNPREDICTABLE: u64 = 15;
const UNSUPPORTED_ON_GLOBALS: [u64; 4] = [21, 22, 32, 36];

#[derive(Clone, Copy)]
enum Node<'a> {
    Text(&'a [u8]),
    Value(u64),
    /// Each member is one more than the number of a node.
    Tuple(Span),
    Other,
}

#[derive(Default)]
pub(super) struct Metadata<'a> {
    nodes: Vec<Node<'a>>,
    members: Vec<u64>,
    flags: Vec<u64>,
    /// The globals that have an attachment which would change the output.
    pub marked: Vec<u64>,
}

impl<'a> Metadata<'a> {
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.members.clear();
    }

    pub fn read(&mut self, mut stream: Stream<'_, 'a>) -> Result<()> {
        let mut is_flags = false;
        while let Some(code) = stream.next_record()? {
            match (code, &stream.fields[..]) {
                (2, &[_, value]) => self.nodes.push(Node::Value(value)),
                (3 | 5, members) => {
                    self.nodes.push(Node::Tuple(Span::append(&mut self.members, members.iter().copied())))
                }
                (4, name) => is_flags = text(name) == b"llvm.module.flags",
                (10, members) if is_flags => self.flags = members.to_vec(),
                (35, &[count, offset]) => self
                    .strings(count, offset, stream.blob)
                    .ok_or_else(|| damaged(stream.offset(), "its strings are cut short"))?,
                (36, &[global, ref pairs @ ..]) if is_unsupported(pairs) => self.marked.push(global),
                (6 | 10 | 36 | 38 | 39, _) => {}
                _ => self.nodes.push(Node::Other),
            }
        }
        Ok(())
    }

    /// The numbers of the values that it names.
    pub fn values(&self) -> impl Iterator<Item = u64> {
        self.nodes.iter().filter_map(|node| if let Node::Value(number) = *node { Some(number) } else { None })
    }

    /// The lengths come first, and then the characters.
    fn strings(&mut self, count: u64, offset: u64, blob: &'a [u8]) -> Option<()> {
        let ((lengths, mut characters), none) = (blob.split_at_checked(offset as usize)?, Defaults::default());
        let mut stream = Stream::of_blob(lengths, &none);
        for _ in 0..Some(count).filter(|&count| count <= 2 * offset)? {
            self.nodes.push(Node::Text(characters.split_off(..stream.variable(6) as usize)?));
        }
        Some(())
    }
}

fn is_unsupported(attachments: &[u64]) -> bool {
    attachments.iter().step_by(2).any(|kind| UNSUPPORTED_ON_GLOBALS.contains(kind))
}

impl<'a> Decoder<'_, 'a> {
    /// With the table that has its members.
    fn node(&self, number: u64) -> (Node<'a>, &[u64]) {
        let Tables { metadata: shared, .. } = self.tables;
        let (table, index) = match (number as usize).checked_sub(shared.nodes.len()) {
            Some(index) => (&self.buffers.metadata, index),
            None => (shared, number as usize),
        };
        (table.nodes.get(index).copied().unwrap_or(Node::Other), &table.members)
    }

    fn tuple(&self, number: u64) -> Vec<Node<'a>> {
        let (Node::Tuple(span), members) = self.node(number) else { return Vec::new() };
        members[span.range()].iter().map(|member| self.node(member.wrapping_sub(1)).0).collect()
    }

    fn integer_in(&mut self, node: Node) -> Option<i64> {
        let Node::Value(number) = node else { return None };
        self.numbered(number).ok().and_then(|value| self.body.as_int(value))
    }

    pub(super) fn metadata_text(&self, number: u64) -> Option<&'a [u8]> {
        if let Node::Text(text) = self.node(number).0 { Some(text) } else { None }
    }

    pub(super) fn module_flags(&mut self) -> Vec<ModuleFlag<'a>> {
        let tables = self.tables;
        let flag = |&number: &u64| match self.tuple(number)[..] {
            [_, Node::Text(name), value] => {
                Some(ModuleFlag { name: name.into(), value: self.integer_in(value)?, at: 0 })
            }
            _ => None,
        };
        tables.metadata.flags.iter().filter_map(flag).collect()
    }

    /// Gives the edges of branches and switches their weights, and marks the selects that cannot be predicted.
    pub(super) fn attachments(&mut self, mut stream: Stream, params: usize) -> Result<()> {
        while stream.next_record()?.is_some() {
            let mut fields = Fields { rest: &stream.fields, at: stream.offset() };
            if fields.rest.len().is_multiple_of(2) {
                if is_unsupported(fields.rest) {
                    crate::refuse!(fields.at, "this metadata on a global");
                }
                continue;
            }
            let end = fields.next()?.saturating_add(params as u64 + 1);
            if fields.rest.iter().step_by(2).any(|&kind| kind == UNPREDICTABLE)
                && let Some(&select) = self.body.order.get(end as usize - 1)
                && self.body[select].op == crate::Op::Select
            {
                self.body[select].flags |= crate::Flags::UNPREDICTABLE;
            }
            let Some(&[_, node]) = fields.rest.as_chunks().0.iter().find(|pair| pair[0] == PROFILE) else { continue };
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
