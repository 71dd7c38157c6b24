//! The system registers, as `llvm.read_register` and `llvm.write_register` name them.

use dagr_dag::{Combiner, Ty, Value};

use super::isa::{READ_SYSTEM_2, READ_SYSTEM_3, WRITE_SYSTEM_2, WRITE_SYSTEM_3};

/// The fields `op0`, `op1`, `CRn`, `CRm` and `op2` of the instructions that access one.
type Fields = [u8; 5];

const FIELD_LIMITS: Fields = [4, 8, 16, 16, 8];

/// Those that programs can reach under Linux. Any other can be named by its fields.
const NAMED: [(&str, Fields); 24] = [
    ("cntfrq_el0", [3, 3, 14, 0, 0]),
    ("cntpct_el0", [3, 3, 14, 0, 1]),
    ("cntvct_el0", [3, 3, 14, 0, 2]),
    ("ctr_el0", [3, 3, 0, 0, 1]),
    ("daif", [3, 3, 4, 2, 1]),
    ("dczid_el0", [3, 3, 0, 0, 7]),
    ("dit", [3, 3, 4, 2, 5]),
    ("fpcr", [3, 3, 4, 4, 0]),
    ("fpsr", [3, 3, 4, 4, 1]),
    ("gcspr_el0", [3, 3, 2, 5, 1]),
    ("id_aa64isar0_el1", [3, 0, 0, 6, 0]),
    ("id_aa64isar1_el1", [3, 0, 0, 6, 1]),
    ("id_aa64isar2_el1", [3, 0, 0, 6, 2]),
    ("id_aa64mmfr0_el1", [3, 0, 0, 7, 0]),
    ("id_aa64pfr0_el1", [3, 0, 0, 4, 0]),
    ("id_aa64pfr1_el1", [3, 0, 0, 4, 1]),
    ("id_aa64zfr0_el1", [3, 0, 0, 4, 4]),
    ("midr_el1", [3, 0, 0, 0, 0]),
    ("mpidr_el1", [3, 0, 0, 0, 5]),
    ("nzcv", [3, 3, 4, 2, 0]),
    ("pmccntr_el0", [3, 3, 9, 13, 0]),
    ("revidr_el1", [3, 0, 0, 0, 6]),
    ("tpidr_el0", [3, 3, 13, 0, 2]),
    ("tpidrro_el0", [3, 3, 13, 0, 3]),
];

/// The fields are written `3:3:4:4:0`, or `s3_3_c4_c4_0`.
fn fields_of(name: &str) -> Option<Fields> {
    let name = name.to_ascii_lowercase();
    if let Some(&(_, fields)) = NAMED.iter().find(|(known, _)| *known == name) {
        return Some(fields);
    }
    let numbers = name.split([':', '_']).map(|field| field.trim_start_matches(['s', 'c']).parse().ok());
    let fields: Fields = numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    let is_valid = fields[0] >= 2 && fields.iter().zip(FIELD_LIMITS).all(|(&field, limit)| field < limit);
    is_valid.then_some(fields)
}

pub(super) fn read(graph: &mut Combiner, name: &str) -> Option<Value> {
    let [op0, rest @ ..] = fields_of(name)?;
    let operands = rest.map(|field| graph.constant(Ty::I8, field.into()));
    graph.instruction(if op0 == 2 { READ_SYSTEM_2 } else { READ_SYSTEM_3 }, &operands, &[Ty::I64]).pop()
}

/// Tells whether there is such a register.
pub(super) fn write(graph: &mut Combiner, name: &str, value: Value) -> bool {
    let Some([op0, rest @ ..]) = fields_of(name) else { return false };
    let [op1, crn, crm, op2] = rest.map(|field| graph.constant(Ty::I8, field.into()));
    graph.instruction(if op0 == 2 { WRITE_SYSTEM_2 } else { WRITE_SYSTEM_3 }, &[value, op1, crn, crm, op2], &[]);
    true
}
