//! Reads the table of types. A record may name a struct that comes later, so all are read before any is resolved.

use super::stream::{Fields, Stream, damaged, text};
use crate::text::MAX_NESTING;
use crate::{Compound, Result, Span, Type, Types, refuse};

const COUNT: u32 = 1;
const OPAQUE: u32 = 6;
const NAME: u32 = 19;
const TARGET_EXTENSION: u32 = 26;

#[derive(Clone, Copy)]
struct Record {
    code: u32,
    at: u32,
    /// For a type that has only a name, the characters of that.
    fields: Span,
}

struct Resolver<'r> {
    types: &'r Types,
    records: &'r [Record],
    fields: &'r [u64],
    /// Each type that is known so far, and how deeply its members are nested.
    resolved: Vec<Option<(Type, u32)>>,
}

pub(super) fn read(mut stream: Stream, types: &Types) -> Result<Vec<Type>> {
    let (mut records, mut fields) = (Vec::new(), Vec::new());
    let mut name = Span::default();
    while let Some(code) = stream.next_record()? {
        let own = Span::append(&mut fields, stream.fields.iter().copied());
        match code {
            COUNT => {}
            NAME => name = own,
            OPAQUE | TARGET_EXTENSION => records.push(Record { code, at: stream.offset(), fields: name }),
            _ => records.push(Record { code, at: stream.offset(), fields: own }),
        }
    }
    let mut resolver = Resolver { types, records: &records, fields: &fields, resolved: vec![None; records.len()] };
    (0..records.len()).map(|index| Ok(resolver.resolve(index, 0)?.0)).collect()
}

impl Resolver<'_> {
    /// `nesting` counts the types that are waiting for this one.
    fn resolve(&mut self, index: usize, nesting: u32) -> Result<(Type, u32)> {
        if let Some(known) = self.resolved[index] {
            return Ok(known);
        }
        let Record { code, at, fields } = self.records[index];
        let fields = &self.fields[fields.range()];
        // A typed pointer's pointee is no member, which is what lets a struct point to itself.
        let member_numbers = match code {
            12 => fields.get(1..2),
            11 | 18 | 20 | 21 => fields.get(1..),
            _ => None,
        };
        let (mut members, mut depth) = (Vec::new(), 0);
        for &number in member_numbers.unwrap_or_default() {
            if number >= self.records.len() as u64 {
                return Err(damaged(at, "a type is not defined"));
            }
            if nesting > MAX_NESTING {
                refuse!(at, "a type that contains itself, or is nested more than {MAX_NESTING} deep,");
            }
            let (member, member_depth) = self.resolve(number as usize, nesting + 1)?;
            members.push(member);
            depth = depth.max(member_depth + 1);
        }
        if depth > MAX_NESTING {
            refuse!(at, "a type that is nested more than {MAX_NESTING} deep");
        }
        let ty = decode(self.types, code, Fields { rest: fields, at }, members)?;
        Ok(*self.resolved[index].insert((ty, depth)))
    }
}

fn decode(types: &Types, code: u32, mut fields: Fields, members: Vec<Type>) -> Result<Type> {
    let at = fields.at;
    let opaque = |name: &str| types.intern(Compound::Opaque(name.into()));
    let pointer = |space: u64| match u32::try_from(space) {
        Ok(space @ ..=Type::MAX_ADDRESS_SPACE) => Ok(Type::pointer(space)),
        _ => refuse!(at, "an address space above {}", Type::MAX_ADDRESS_SPACE),
    };
    Ok(match (code, &members[..]) {
        (2, _) => Type::VOID,
        (3, _) => Type::FLOAT,
        (4, _) => Type::DOUBLE,
        (5, _) => Type::LABEL,
        (OPAQUE | TARGET_EXTENSION, _) => opaque(&format!("%{}", String::from_utf8_lossy(&text(fields.rest)))),
        (7, _) => match u32::try_from(fields.next()?) {
            Ok(bits @ 1..=Type::MAX_BITS) => Type::int(bits),
            _ => refuse!(at, "an integer of more than {} bits", Type::MAX_BITS),
        },
        (8, _) => pointer(fields.several::<2>()[1])?,
        (10, _) => Type::HALF,
        (11, &[element]) => types.intern(Compound::Array { element, length: fields.next()? }),
        (12, &[lane]) => {
            let [count, _, is_scalable] = fields.several();
            Types::vector(lane, count.min(u32::MAX.into()), is_scalable != 0, at)?
        }
        (13, _) => Type::X86_FP80,
        (14, _) => Type::FP128,
        (15, _) => Type::PPC_FP128,
        (16, _) => Type::METADATA,
        (17, _) => opaque("x86_mmx"),
        (18 | 20, _) => types.intern(Compound::Struct { packed: fields.next()? != 0, fields: members.into() }),
        (21, &[result, ref params @ ..]) => {
            types.intern(Compound::Function { variadic: fields.next()? != 0, result, params: params.into() })
        }
        (22, _) => Type::TOKEN,
        (23, _) => Type::BFLOAT,
        (24, _) => opaque("x86_amx"),
        (25, _) => pointer(fields.next()?)?,
        _ => return Err(damaged(at, "there is no such kind of type")),
    })
}
