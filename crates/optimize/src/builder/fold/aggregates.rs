//! Folds of structs, arrays and vectors as values. A small aggregate is loaded, stored and returned from an inlined
//! call member by member, so that it is rarely left as a whole.

use dagr_ir::{Flags, Op, Type, Value};
use smallvec::SmallVec;

use super::intrinsics::checked_arithmetic;
use crate::builder::{Builder, Node};

/// A larger aggregate is kept whole.
const MAX_MEMBERS: u64 = 8;
/// How many insertions a search for a member goes back through.
const MAX_INSERTIONS: usize = 32;

impl Builder<'_> {
    /// The type and the offset of each member of a small struct or array.
    #[inline]
    pub fn flat_members(&self, ty: Type) -> Option<SmallVec<[(Type, u64); 4]>> {
        let types = self.cx.types();
        let count = types.member_count(ty)?;
        // Nested ones are split in turn, and the limit on their size bounds the pieces.
        if count > MAX_MEMBERS || !(1..=MAX_MEMBERS * 16).contains(&types.size(ty)) {
            return None;
        }
        (0..count).map(|index| types.member(ty, index)).collect()
    }

    pub(super) fn fold_extract_value(&mut self, node: &Node) -> Option<Value> {
        let (mut aggregate, path) = (node.operands[0], &node.operands[1..]);
        let index = self.body.as_int(path[0])?;
        if path.len() > 1 {
            let member = self.extract(aggregate, index as u64);
            let operands = [&[member], &path[1..]].concat();
            return Some(self.add(Op::ExtractValue, node.ty, Flags::empty(), &operands));
        }
        for _ in 0..MAX_INSERTIONS {
            match self.definition(aggregate) {
                // Nothing asks whether it overflows.
                (Op::Intrinsic(intrinsic), &[left, right, _])
                    if let Some((op, _)) = checked_arithmetic(intrinsic)
                        && index == 0
                        && self.has_one_use(aggregate) =>
                {
                    return Some(self.add(Op::Binary(op), node.ty, Flags::empty(), &[left, right]));
                }
                (Op::Undefined, _) => return Some(self.undefined(node.ty)),
                (Op::Zero, _) => return Some(self.zero(node.ty)),
                (Op::Aggregate, members) => return Some(members[index as usize]),
                (Op::InsertValue, &[_, member, at]) if self.body.as_int(at) == Some(index) => return Some(member),
                (Op::InsertValue, &[rest, _, at, ..]) if self.body.as_int(at) != Some(index) => aggregate = rest,
                _ => break,
            }
        }
        if aggregate == node.operands[0] {
            return None;
        }
        Some(self.share(self.blank(Op::ExtractValue, node.ty), &[aggregate, path[0]]))
    }

    /// Finds a lane among those that were inserted into a vector, or in a constant.
    pub(super) fn fold_extract_element(&mut self, node: &Node) -> Option<Value> {
        let mut vector = node.operands[0];
        let index = self.bits_of(node.operands[1])?;
        for _ in 0..MAX_INSERTIONS {
            match self.definition(vector) {
                (Op::Zero, _) => return Some(self.zero(node.ty)),
                (Op::Splat, &[lane]) => return Some(lane),
                (Op::Aggregate, lanes) => return lanes.get(usize::try_from(index).ok()?).copied(),
                (Op::InsertElement, &[_, lane, at]) if self.bits_of(at)? == index => return Some(lane),
                (Op::InsertElement, &[rest, ..]) => vector = rest,
                _ => break,
            }
        }
        None
    }

    /// An aggregate that is put together from all the members of another is that one.
    pub(super) fn fold_insert_value(&mut self, node: &Node) -> Option<Value> {
        let &[mut rest, member, index] = &node.operands[..] else { return None };
        let count = self.cx.types().member_count(node.ty)?;
        let extracted_from = |member: Value, index: Value, wanted: u64| match self.definition(member) {
            (Op::ExtractValue, &[whole, from]) if from == index && self.bits_of(index) == Some(wanted) => Some(whole),
            _ => None,
        };
        let whole = extracted_from(member, index, count - 1)?;
        for wanted in (0..count - 1).rev() {
            let (Op::InsertValue, &[earlier, member, index]) = self.definition(rest) else { return None };
            if extracted_from(member, index, wanted)? != whole {
                return None;
            }
            rest = earlier;
        }
        if self.type_of(whole) == node.ty { Some(whole) } else { None }
    }
}
