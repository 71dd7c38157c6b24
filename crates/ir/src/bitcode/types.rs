//! Reads the table of types.

use super::stream::{Fields, Stream, damaged, text};
use crate::text::MAX_NESTING;
use crate::{Compound, Result, Type, Types, refuse};

pub(super) fn read(mut stream: Stream, types: &Types) -> Result<Vec<Type>> {
    let (mut table, mut depths, mut name) = (Vec::new(), Vec::<u32>::new(), String::new());
    while let Some(code) = stream.next_record()? {
        let mut fields = Fields { rest: &stream.fields, at: stream.offset() };
        let (at, opaque) = (fields.at, |name: &str| types.intern(Compound::Opaque(name.into())));
        let pointer = |space: u64| match u32::try_from(space) {
            Ok(space @ ..=Type::MAX_ADDRESS_SPACE) => Ok(Type::pointer(space)),
            _ => refuse!(at, "an address space above {}", Type::MAX_ADDRESS_SPACE),
        };
        let inner = if matches!(code, 11 | 18 | 20 | 21) { stream.fields.get(1..).unwrap_or_default() } else { &[] };
        let members =
            inner.iter().map(|index| Fields { rest: &[*index], at }.entry(&table)).collect::<Result<Vec<_>>>()?;
        let ty = match (code, &members[..]) {
            (1, _) => continue,
            (19, _) => {
                name = format!("%{}", String::from_utf8_lossy(&text(fields.rest)));
                continue;
            }
            (2, _) => Type::VOID,
            (3, _) => Type::FLOAT,
            (4, _) => Type::DOUBLE,
            (5, _) => Type::LABEL,
            (6 | 26, _) => opaque(&name),
            (7, _) => match u32::try_from(fields.next()?) {
                Ok(bits @ 1..=Type::MAX_BITS) => Type::int(bits),
                _ => refuse!(at, "an integer of more than {} bits", Type::MAX_BITS),
            },
            (8, _) => pointer(fields.several::<2>()[1])?,
            (10, _) => Type::HALF,
            (11, &[element]) => types.intern(Compound::Array { element, length: fields.next()? }),
            (12, _) => {
                let (count, lane) = (fields.next()?.min(u32::MAX.into()), fields.entry(&table)?);
                Types::vector(lane, count, fields.next_or_zero() != 0, at)?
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
        };
        let depth = inner.iter().map(|&index| 1 + depths[index as usize]).max().unwrap_or(0);
        if depth > MAX_NESTING {
            refuse!(at, "a type that is nested more than {MAX_NESTING} deep");
        }
        table.push(ty);
        depths.push(depth);
    }
    Ok(table)
}
