//! Reads the table of types. A record may name a struct that comes later, so all are read before any is resolved.

use super::codes::ty;
use super::stream::{Fields, Stream, damaged, text};
use crate::{Compound, MAX_NESTING, Result, Span, Type, Types, refuse};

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
    resolved: Vec<Option<Resolved>>,
}

#[derive(Clone, Copy)]
struct Resolved {
    ty: Type,
    /// How deeply its members are nested.
    depth: u32,
}

pub(super) fn read(mut stream: Stream, types: &Types) -> Result<Vec<Type>> {
    let mut records = Vec::new();
    let mut fields = Vec::new();
    let mut name = Span::default();
    while let Some(code) = stream.next_record()? {
        let own = Span::append(&mut fields, stream.fields.iter().copied());
        match code {
            ty::COUNT => {}
            ty::NAME => name = own,
            ty::OPAQUE | ty::TARGET_EXTENSION => records.push(Record { code, at: stream.offset(), fields: name }),
            _ => records.push(Record { code, at: stream.offset(), fields: own }),
        }
    }
    let mut resolver = Resolver { types, records: &records, fields: &fields, resolved: vec![None; records.len()] };
    (0..records.len()).map(|index| Ok(resolver.resolve(index, 0)?.ty)).collect()
}

impl Resolver<'_> {
    /// `nesting` counts the types that are waiting for this one.
    fn resolve(&mut self, index: usize, nesting: u32) -> Result<Resolved> {
        if let Some(known) = self.resolved[index] {
            return Ok(known);
        }
        let Record { code, at, fields } = self.records[index];
        let fields = &self.fields[fields.range()];
        // A typed pointer's pointee is no member, which is what lets a struct point to itself.
        let member_numbers = match code {
            ty::VECTOR => fields.get(1..2),
            ty::ARRAY | ty::LITERAL_STRUCT | ty::NAMED_STRUCT | ty::FUNCTION => fields.get(1..),
            _ => None,
        };
        let mut members = Vec::new();
        let mut depth = 0;
        for &number in member_numbers.unwrap_or_default() {
            if number >= self.records.len() as u64 {
                return Err(damaged(at, "a type is not defined"));
            }
            if nesting > MAX_NESTING {
                refuse!(at, "a type that contains itself, or is nested more than {MAX_NESTING} deep,");
            }
            let member = self.resolve(number as usize, nesting + 1)?;
            members.push(member.ty);
            depth = depth.max(member.depth + 1);
        }
        if depth > MAX_NESTING {
            refuse!(at, "a type that is nested more than {MAX_NESTING} deep");
        }
        let ty = decode(self.types, code, Fields { rest: fields, at }, members)?;
        Ok(*self.resolved[index].insert(Resolved { ty, depth }))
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
        (ty::VOID, _) => Type::VOID,
        (ty::FLOAT, _) => Type::FLOAT,
        (ty::DOUBLE, _) => Type::DOUBLE,
        (ty::LABEL, _) => Type::LABEL,
        (ty::OPAQUE | ty::TARGET_EXTENSION, _) => opaque(&format!("%{}", String::from_utf8_lossy(&text(fields.rest)))),
        (ty::INTEGER, _) => match u32::try_from(fields.next()?) {
            Ok(bits @ 1..=Type::MAX_BITS) => Type::int(bits),
            _ => refuse!(at, "an integer of more than {} bits", Type::MAX_BITS),
        },
        (ty::TYPED_POINTER, _) => {
            let [_pointee, space] = fields.array_or_zeros();
            pointer(space)?
        }
        (ty::HALF, _) => Type::HALF,
        (ty::ARRAY, &[element]) => types.intern(Compound::Array { element, length: fields.next()? }),
        (ty::VECTOR, &[lane]) => {
            let [count, _, is_scalable] = fields.array_or_zeros();
            Types::vector(lane, count.min(u32::MAX.into()), is_scalable != 0, at)?
        }
        (ty::X86_FP80, _) => Type::X86_FP80,
        (ty::FP128, _) => Type::FP128,
        (ty::PPC_FP128, _) => Type::PPC_FP128,
        (ty::METADATA, _) => Type::METADATA,
        (ty::X86_MMX, _) => opaque("x86_mmx"),
        (ty::LITERAL_STRUCT | ty::NAMED_STRUCT, _) => {
            types.intern(Compound::Struct { packed: fields.flag()?, fields: members.into() })
        }
        (ty::FUNCTION, &[result, ref params @ ..]) => {
            types.intern(Compound::Function { variadic: fields.flag()?, result, params: params.into() })
        }
        (ty::TOKEN, _) => Type::TOKEN,
        (ty::BFLOAT, _) => Type::BFLOAT,
        (ty::X86_AMX, _) => opaque("x86_amx"),
        (ty::POINTER, _) => pointer(fields.next()?)?,
        _ => return Err(damaged(at, "there is no such kind of type")),
    })
}
