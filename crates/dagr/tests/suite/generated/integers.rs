//! Every operation on integers, at odd and at large widths, with big integers as the oracle.

use dagr_ir::DataLayout;
use dagr_prove::interesting;
use fastrand::Rng;
use num_bigint::BigInt;

use super::checks::{Checks, TestFunction};
use super::code::Code;
use super::runs::{Buffer, Run, Runs, random_buffer, retry};
use crate::targets::Target;

/// The buffer has a slot for each operand and then one for the result. An operand is read from its whole slot and
/// truncated, so that there is garbage above it.
const SLOT_BITS: u32 = 256;
const SLOT_BYTES: usize = 32;
const RESULT_SLOT: usize = 3;
const RUNS: usize = 12;

const WIDTHS: [u32; 18] = [1, 2, 7, 8, 13, 16, 24, 32, 33, 48, 64, 65, 80, 127, 128, 129, 192, 255];
const OPERATIONS: &str = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr eq ne ult ule ugt uge slt sle sgt \
    sge smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat ushl.sat sshl.sat fshl fshr abs ctlz cttz ctpop bswap \
    bitreverse uadd.with.overflow sadd.with.overflow usub.with.overflow ssub.with.overflow umul.with.overflow smul.with.overflow sext";

/// An operation uses as many of these as it takes. They are unsigned.
type Operands = [BigInt; 3];

pub fn generate(rng: &mut Rng, target: &Target) -> Checks {
    let mut checks = Checks::default();
    for bits in WIDTHS {
        for operation in OPERATIONS.split_whitespace() {
            if operation == "bswap" && bits % 16 != 0 {
                continue;
            }
            let generate = |rng: &mut Rng| test_function(rng, target.layout(), operation, bits);
            let function = retry(rng, generate, TestFunction::is_mostly_defined);
            checks.add(&format!("{operation} i{bits}"), function);
        }
    }
    checks
}

fn test_function(rng: &mut Rng, layout: DataLayout, operation: &str, bits: u32) -> TestFunction {
    // In half of the functions, the operands after the first are constants.
    let constants = if rng.bool() { Some(draw_operands(rng, operation, bits)) } else { None };
    let runs = Runs::draw(rng, RUNS, |rng| {
        let mut operands = draw_operands(rng, operation, bits);
        if let Some(constants) = &constants {
            operands[1..].clone_from_slice(&constants[1..]);
        }
        let mut before = random_buffer(rng);
        for (slot, operand) in operands.iter().enumerate() {
            let garbage = BigInt::from(rng.u64(..)) << bits;
            put_in_slot(layout, &mut before, slot, &(operand + garbage));
        }
        let mut after = before;
        put_in_slot(layout, &mut after, RESULT_SLOT, &expected_result(operation, bits, &operands)?);
        Some(Run { before, after })
    });
    TestFunction { code: write_function(operation, bits, constants.as_ref()), runs }
}

fn power_of_two(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

fn truncate(value: &BigInt, bits: u32) -> BigInt {
    value & (power_of_two(bits) - 1)
}

fn sign_extend(value: &BigInt, bits: u32) -> BigInt {
    if value.bit((bits - 1).into()) { value - power_of_two(bits) } else { value.clone() }
}

fn put_in_slot(layout: DataLayout, buffer: &mut Buffer, slot: usize, value: &BigInt) {
    let (_, mut bytes) = truncate(value, SLOT_BITS).to_bytes_le();
    bytes.resize(SLOT_BYTES, 0);
    if layout.is_big_endian() {
        bytes.reverse();
    }
    buffer[SLOT_BYTES * slot..][..SLOT_BYTES].copy_from_slice(&bytes);
}

fn draw_operands(rng: &mut Rng, operation: &str, bits: u32) -> Operands {
    let mut operands: Operands = std::array::from_fn(|_| {
        let low = interesting(rng, bits.min(128));
        let high = interesting(rng, bits.saturating_sub(128).max(1));
        truncate(&(BigInt::from(high) << 128 | BigInt::from(low)), bits)
    });
    if matches!(operation, "shl" | "lshr" | "ashr" | "ushl.sat" | "sshl.sat") {
        operands[1] = rng.u32(..bits).into();
    } else if rng.u8(..5) == 0 {
        operands[1] = truncate(&(&operands[0] + rng.i32(-1..=1)), bits);
    }
    operands
}

fn write_function(operation: &str, bits: u32, constants: Option<&Operands>) -> Code {
    let mut code = Code::default();
    let ty = format!("i{bits}");
    let operands = [0, 1, 2].map(|slot| match constants {
        Some(constants) if slot > 0 => constants[slot].to_string(),
        _ => {
            let whole = code.input("i256", SLOT_BYTES * slot);
            code.value(format!("trunc i256 {whole} to {ty}"))
        }
    });
    let (result, result_type) = write_operation(&mut code, operation, &ty, &operands);
    let extension = if operation == "sext" { "sext" } else { "zext" };
    let extended = code.value(format!("{extension} {result_type} {result} to i256"));
    code.output("i256", &extended, SLOT_BYTES * RESULT_SLOT);
    code
}

/// Returns the result and its type. An operation that reports overflow has its result inverted where it overflows.
fn write_operation<'t>(code: &mut Code, operation: &str, ty: &'t str, operands: &[String; 3]) -> (String, &'t str) {
    let [a, b, _] = operands;
    let args = operands.each_ref().map(|operand| (ty, operand.as_str()));
    let result = match operation {
        "eq" | "ne" | "ult" | "ule" | "ugt" | "uge" | "slt" | "sle" | "sgt" | "sge" => {
            return (code.value(format!("icmp {operation} {ty} {a}, {b}")), "i1");
        }
        "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "and" | "or" | "xor" | "shl" | "lshr" | "ashr" => {
            code.value(format!("{operation} {ty} {a}, {b}"))
        }
        "sext" => a.clone(),
        "abs" | "ctlz" | "cttz" => code.intrinsic(ty, operation, &[args[0], ("i1", "false")]),
        "ctpop" | "bswap" | "bitreverse" => code.intrinsic(ty, operation, &args[..1]),
        "fshl" | "fshr" => code.intrinsic(ty, operation, &args),
        _ if operation.ends_with("overflow") => {
            let pair_type = format!("{{ {ty}, i1 }}");
            let pair = code.intrinsic(&pair_type, operation, &args[..2]);
            let value = code.value(format!("extractvalue {pair_type} {pair}, 0"));
            let overflows = code.value(format!("extractvalue {pair_type} {pair}, 1"));
            let inverted = code.value(format!("xor {ty} {value}, -1"));
            code.value(format!("select i1 {overflows}, {ty} {inverted}, {ty} {value}"))
        }
        _ => code.intrinsic(ty, operation, &args[..2]),
    };
    (result, ty)
}

fn is_signed(operation: &str) -> bool {
    matches!(operation, "ashr" | "abs") || (operation.starts_with('s') && !matches!(operation, "sub" | "shl"))
}

/// What the function leaves in the result's slot, or `None` where the operation is undefined.
fn expected_result(operation: &str, bits: u32, operands: &Operands) -> Option<BigInt> {
    if operation == "sext" {
        return Some(sign_extend(&operands[0], bits));
    }
    let is_signed = is_signed(operation);
    let min = if is_signed { -power_of_two(bits - 1) } else { BigInt::ZERO };
    let max = &min + power_of_two(bits) - 1;
    // A name such as `sadd.sat` is a letter for the signedness, a plain operation, and what it does on overflow.
    let (plain, on_overflow) = match operation.split_once('.') {
        Some((prefix, suffix)) => (&prefix[1..], suffix),
        None => (operation, "wrap"),
    };
    let exact = exact_result(plain, is_signed, bits, operands)?;
    let result = match on_overflow {
        "sat" => exact.clamp(min, max),
        "with.overflow" if exact < min || exact > max => !exact,
        _ => exact,
    };
    Some(truncate(&result, bits))
}

/// The result before it is wrapped to `bits` bits.
fn exact_result(operation: &str, is_signed: bool, bits: u32, operands: &Operands) -> Option<BigInt> {
    let [a, b, _] = operands.each_ref().map(|value| if is_signed { sign_extend(value, bits) } else { value.clone() });
    let amount = |operand: &BigInt| u32::try_from(operand % bits).expect("it is below the width");
    let permute_bits =
        |source: &dyn Fn(u32) -> u32| (0..bits).map(|bit| BigInt::from(a.bit(source(bit).into())) << bit).sum();
    Some(match operation {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "udiv" | "sdiv" | "urem" | "srem" if b == BigInt::ZERO => return None,
        "sdiv" | "srem" if &a / &b == power_of_two(bits - 1) => return None,
        "udiv" | "sdiv" => a / b,
        "urem" | "srem" => a % b,
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "shl" => a << amount(&operands[1]),
        "lshr" | "ashr" => a >> amount(&operands[1]),
        "eq" => (a == b).into(),
        "ne" => (a != b).into(),
        "ult" | "slt" => (a < b).into(),
        "ule" | "sle" => (a <= b).into(),
        "ugt" | "sgt" => (a > b).into(),
        "uge" | "sge" => (a >= b).into(),
        "smin" | "umin" => a.min(b),
        "smax" | "umax" => a.max(b),
        "fshl" => (a << bits | b) << amount(&operands[2]) >> bits,
        "fshr" => (a << bits | b) >> amount(&operands[2]),
        "abs" => a.magnitude().clone().into(),
        "ctlz" => (u64::from(bits) - a.bits()).into(),
        "cttz" => a.trailing_zeros().unwrap_or(bits.into()).into(),
        "ctpop" => a.magnitude().count_ones().into(),
        "bswap" => permute_bits(&|bit| (bits / 8 - 1 - bit / 8) * 8 + bit % 8),
        "bitreverse" => permute_bits(&|bit| bits - 1 - bit),
        _ => panic!("there is no oracle for `{operation}`"),
    })
}
