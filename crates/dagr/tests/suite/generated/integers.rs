//! Every operation on integers, at odd and at large widths, against big integers.

use dagr_prove::interesting;
use fastrand::Rng;
use num_bigint::{BigInt, Sign};

use super::{Checks, Code, Target, noise};

/// Each operand is read as this many bits and cut, so that there is garbage above it.
const SLOT_BITS: u32 = 256;
const SLOT_BYTES: usize = 32;
const WIDTHS: [u32; 18] = [1, 2, 7, 8, 13, 16, 24, 32, 33, 48, 64, 65, 80, 127, 128, 129, 192, 255];
const OPERATIONS: &str = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr eq ne ult ule ugt uge slt sle sgt \
    sge smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat ushl.sat sshl.sat fshl fshr abs ctlz cttz ctpop bswap \
    bitreverse uadd.with.overflow sadd.with.overflow usub.with.overflow ssub.with.overflow umul.with.overflow smul.with.overflow sext";

pub fn generate(rng: &mut Rng, _: &Target) -> Checks {
    let mut checks = Checks::default();
    for (bits, operation) in WIDTHS.into_iter().flat_map(|bits| OPERATIONS.split_whitespace().map(move |it| (bits, it)))
    {
        if operation == "bswap" && bits % 16 != 0 {
            continue;
        }
        // Half of the functions have a constant for their last operand.
        let constant = rng.bool().then(|| operands(rng, bits, operation));
        let mut run = || {
            let (mut values, mut before) = (operands(rng, bits, operation), noise(rng));
            constant.iter().for_each(|constant| values[1..].clone_from_slice(&constant[1..]));
            for (index, value) in values.iter().enumerate() {
                let garbage = BigInt::from(rng.u64(..)) << bits;
                before[SLOT_BYTES * index..][..SLOT_BYTES].copy_from_slice(&slot(&(value + garbage)));
            }
            let mut after = before;
            after[3 * SLOT_BYTES..][..SLOT_BYTES].copy_from_slice(&slot(&compute(operation, bits, &values)?));
            Some((before, after))
        };
        let runs: Vec<_> = (0..12).filter_map(|_| run()).collect();
        checks.add(&format!("{operation} i{bits}"), write(operation, bits, constant), &runs);
    }
    checks
}

fn wrap(value: &BigInt, bits: u32) -> BigInt {
    value & ((BigInt::from(1) << bits) - 1)
}

fn slot(value: &BigInt) -> Vec<u8> {
    let mut bytes = wrap(value, SLOT_BITS).to_bytes_le().1;
    bytes.resize(SLOT_BYTES, 0);
    bytes
}

fn operands(rng: &mut Rng, bits: u32, operation: &str) -> [BigInt; 3] {
    let mut values: [BigInt; 3] = std::array::from_fn(|_| {
        let (low, high) = (interesting(rng, bits.min(128)), interesting(rng, bits.saturating_sub(128).max(1)));
        wrap(&(BigInt::from(high) << 128 | BigInt::from(low)), bits)
    });
    if ["shl", "lshr", "ashr", "ushl.sat", "sshl.sat"].contains(&operation) {
        values[1] = rng.u32(..bits).into();
    } else if rng.u8(..5) == 0 {
        values[1] = wrap(&(&values[0] + rng.i32(-1..=1)), bits);
    }
    values
}

fn write(operation: &str, bits: u32, constant: Option<[BigInt; 3]>) -> Code {
    let (mut code, ty) = (Code::default(), &format!("i{bits}")[..]);
    let [a, b, c] = [0, 1, 2].map(|index| match &constant {
        Some(values) if index > 0 => values[index].to_string(),
        _ => {
            let whole = code.input("i256", SLOT_BYTES * index);
            code.value(format!("trunc i256 {whole} to {ty}"))
        }
    });
    let args = [(ty, &a[..]), (ty, &b[..]), (ty, &c[..])];
    let (result, result_type) = match operation {
        "sext" => (a.clone(), ty),
        _ if dagr_ir::Binary::from_word(operation.as_bytes()).is_some() => {
            (code.value(format!("{operation} {ty} {a}, {b}")), ty)
        }
        _ if dagr_ir::IntPredicate::from_word(operation.as_bytes()).is_some() => {
            (code.value(format!("icmp {operation} {ty} {a}, {b}")), "i1")
        }
        "abs" | "ctlz" | "cttz" => (code.intrinsic(ty, operation, &[args[0], ("i1", "false")]), ty),
        "ctpop" | "bswap" | "bitreverse" => (code.intrinsic(ty, operation, &args[..1]), ty),
        "fshl" | "fshr" => (code.intrinsic(ty, operation, &args), ty),
        _ if operation.ends_with("overflow") => {
            let pair = code.intrinsic(&format!("{{ {ty}, i1 }}"), operation, &args[..2]);
            let [value, overflows] =
                [0, 1].map(|index| code.value(format!("extractvalue {{ {ty}, i1 }} {pair}, {index}")));
            let flipped = code.value(format!("xor {ty} {value}, -1"));
            (code.value(format!("select i1 {overflows}, {ty} {flipped}, {ty} {value}")), ty)
        }
        _ => (code.intrinsic(ty, operation, &args[..2]), ty),
    };
    let wide =
        code.value(format!("{} {result_type} {result} to i256", if operation == "sext" { "sext" } else { "zext" }));
    code.output("i256", &wide, 3 * SLOT_BYTES);
    code
}

/// `None` where the operation is undefined. A result that overflows is inverted.
fn compute(operation: &str, bits: u32, values: &[BigInt; 3]) -> Option<BigInt> {
    let (one, is_signed) =
        (BigInt::from(1), operation.starts_with(['s', 'a']) && !["sub", "shl", "add", "and"].contains(&operation));
    let [a, b, _] = values
        .clone()
        .map(|value| if is_signed && value.bit((bits - 1).into()) { value - (&one << bits) } else { value });
    let (least, limit) = if is_signed { (-(&one << (bits - 1)), &one << (bits - 1)) } else { (0.into(), &one << bits) };
    let (amount, raw) = (|| u32::try_from(&values[1]).expect("it is below the width"), &values[0]);
    let from_bits =
        |source: &dyn Fn(u32) -> u32| (0..bits).map(|bit| BigInt::from(raw.bit(source(bit).into())) << bit).sum();
    let (stem, suffix) = operation.split_once('.').map_or((operation, ""), |(stem, suffix)| (&stem[1..], suffix));
    let exact = match stem {
        "sext" => return Some(a),
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "udiv" | "sdiv" | "urem" | "srem" if b.sign() == Sign::NoSign || &a / &b == limit => return None,
        "udiv" | "sdiv" => a / b,
        "urem" | "srem" => a % b,
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "shl" => a << amount(),
        "lshr" | "ashr" => a >> amount(),
        "eq" => (a == b).into(),
        "ne" => (a != b).into(),
        "ult" | "slt" => (a < b).into(),
        "ule" | "sle" => (a <= b).into(),
        "ugt" | "sgt" => (a > b).into(),
        "uge" | "sge" => (a >= b).into(),
        "smin" | "umin" => a.min(b),
        "smax" | "umax" => a.max(b),
        "fshl" => (a << bits | b) << u32::try_from(&values[2] % bits).ok()? >> bits,
        "fshr" => (a << bits | b) >> u32::try_from(&values[2] % bits).ok()?,
        "abs" => a.magnitude().clone().into(),
        "ctlz" => (u64::from(bits) - raw.bits()).into(),
        "cttz" => raw.trailing_zeros().unwrap_or(bits.into()).into(),
        "ctpop" => raw.magnitude().count_ones().into(),
        "bswap" => from_bits(&|bit| (bits - 8 - (bit & !7)) | bit & 7),
        _ => from_bits(&|bit| bits - 1 - bit),
    };
    let result = match suffix {
        "sat" => exact.clamp(least, limit - 1),
        "with.overflow" if exact < least || exact >= limit => !exact,
        _ => exact,
    };
    Some(wrap(&result, bits))
}
