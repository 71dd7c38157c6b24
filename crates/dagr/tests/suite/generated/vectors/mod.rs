//! Operations on vectors of many shapes. The oracle is the interpreter, on the same code once it is scalarized.

mod shape;
mod templates;
mod writer;

use std::cmp::Ordering;

use dagr_prove::interesting;
use fastrand::Rng;

use self::shape::{Shape, bits_of, draw_shapes, is_float};
use self::templates::{BYTE_SWAP, ON_ALL, ON_FLOATS, ON_INTEGERS, WIDENING, alternatives};
use self::writer::{OPERAND_BYTES, Writer};
use super::checks::{Checks, TestFunction};
use super::code::Code;
use super::oracle::interpret;
use super::runs::{Buffer, put, random_buffer, retry};
use crate::targets::Target;

const RUNS: usize = 3;
const LANES: [&str; 6] = ["i8", "i16", "i32", "i64", "float", "double"];

/// What the functions are generated for.
#[derive(Clone, Copy)]
struct Machine<'a> {
    target: &'a Target,
    widest_bits: u32,
    attributes: &'static str,
    /// Bochs 2.7 takes a double from 2^63 up to be out of the range of an unsigned conversion, and does not
    /// broadcast a byte from memory to 64 lanes under a mask.
    may_be_bochs: bool,
}

pub fn generate(rng: &mut Rng, target: &Target) -> Checks {
    generate_for(rng, Machine { target, widest_bits: 256, attributes: "", may_be_bochs: false })
}

/// With 256 as `legal_bits`, the functions have masks and 32 registers, but split any wider vector.
pub fn generate_for_avx512(rng: &mut Rng, target: &Target, legal_bits: u32) -> Checks {
    let attributes = if legal_bits == 256 { r#""min-legal-vector-width"="256""# } else { "" };
    generate_for(rng, Machine { target, widest_bits: legal_bits, attributes, may_be_bochs: true })
}

fn generate_for(rng: &mut Rng, machine: Machine) -> Checks {
    let mut checks = Checks::default();
    for lane in LANES {
        add_operations(&mut checks, rng, machine, lane);
        for other in LANES {
            add_conversions(&mut checks, rng, machine, lane, other);
        }
    }
    checks
}

fn templates_for(lane: &str) -> Vec<String> {
    let mut templates = if is_float(lane) { ON_FLOATS.to_vec() } else { ON_INTEGERS.to_vec() };
    templates.extend(ON_ALL);
    if !is_float(lane) && lane != "i8" {
        templates.push(BYTE_SWAP);
    }
    if !is_float(lane) && lane != "i64" {
        templates.extend(WIDENING);
    }
    templates.into_iter().flat_map(alternatives).collect()
}

/// Each template is tested at the shapes of registers, and a third of them at two other shapes too. Where
/// vectors are only ever scalarized, that third is enough, at one shape.
fn add_operations(checks: &mut Checks, rng: &mut Rng, machine: Machine, lane: &'static str) {
    let mut templates = templates_for(lane);
    if machine.may_be_bochs {
        templates.retain(|template| !template.contains("fptoui.sat") || lane == "float" && !template.contains("$Q"));
        templates.retain(|template| lane != "i8" || template.matches("$j").count() < 2);
    }
    for template in &templates {
        let shapes = draw_shapes(rng, lane, machine.widest_bits);
        let chosen = match (machine.target.has_vector_registers(), rng.u8(..3) == 0) {
            (true, true) => &shapes[..],
            (true, false) => &shapes[..2],
            (false, true) => &shapes[3..],
            (false, false) => &[],
        };
        for &shape in chosen {
            let generate = |rng: &mut Rng| {
                // A second operation gives the combiner something to do.
                let second = rng.choice(&templates).expect("there are templates");
                if !is_float(lane) && rng.u8(..6) == 0 {
                    test_function(rng, machine, &[template, second], shape, shape)
                } else {
                    test_function(rng, machine, &[template], shape, shape)
                }
            };
            checks.add(&format!("{} {template}", shape.name()), retry(rng, generate, TestFunction::is_mostly_defined));
        }
    }
}

fn add_conversions(
    checks: &mut Checks,
    rng: &mut Rng,
    machine: Machine,
    from_lane: &'static str,
    to_lane: &'static str,
) {
    let widest = if bits_of(from_lane) > bits_of(to_lane) { from_lane } else { to_lane };
    for Shape { count, .. } in draw_shapes(rng, widest, machine.widest_bits) {
        let from = Shape { lane: from_lane, count };
        let to = Shape { lane: to_lane, count };
        for template in conversion_templates(machine, from, to) {
            checks.add(&format!("{} {template}", from.name()), test_function(rng, machine, &[&template], from, to));
        }
    }
}

/// The casts from one shape to another, and the comparison whose mask is extended to the other.
fn conversion_templates(machine: Machine, from: Shape, to: Shape) -> Vec<String> {
    let result_type = to.name();
    let cast = |operation: &str| format!("{operation} $T $a to {result_type}");
    let mut templates = match (is_float(from.lane), is_float(to.lane), bits_of(from.lane).cmp(&bits_of(to.lane))) {
        (false, false, Ordering::Less) => vec![cast("zext"), cast("sext")],
        (false, false, Ordering::Greater) => vec![cast("trunc")],
        (true, true, Ordering::Less) => vec![cast("fpext")],
        (true, true, Ordering::Greater) => vec![cast("fptrunc")],
        (false, true, _) => vec![cast("sitofp"), cast("uitofp")],
        (true, false, _) => {
            // A float that is out of range would give poison, so it is clamped first. The sum makes a NaN quiet.
            let clamp = |limit: f64| {
                format!("fadd $T $a, zeroinitializer; call $T @fabs($T $1); call $T @minnum($T $2, $T $({limit:.1}))")
            };
            let signed_limit = 2f64.powi(bits_of(to.lane) as i32 - 1) * 0.75;
            let unsigned_limit =
                if machine.may_be_bochs && to.lane == "i64" { signed_limit } else { 2.0 * signed_limit };
            vec![
                format!("{}; fneg $T $3; fptosi $T $4 to {result_type}", clamp(signed_limit)),
                format!("{}; fptoui $T $3 to {result_type}", clamp(unsigned_limit)),
            ]
        }
        _ => Vec::new(),
    };
    if !is_float(to.lane) {
        let comparison = if is_float(from.lane) { "fcmp olt" } else { "icmp slt" };
        templates.push(format!("{comparison} $T $a, $b; sext $M $1 to {result_type}"));
    }
    templates
}

/// Applies the templates one after another. The first operand of each is the result of the one before.
fn test_function(rng: &mut Rng, machine: Machine, templates: &[&String], from: Shape, to: Shape) -> TestFunction {
    let mut writer = Writer { rng, code: Code::default() };
    let mut value = writer.load_operand(from, 0);
    let second_operand = writer.load_operand(from, OPERAND_BYTES);
    for template in templates {
        value = writer.apply(template, from, [&value, &second_operand]);
    }
    writer.store_result(to, value);
    let mut code = writer.code;
    code.attributes = machine.attributes;
    let target = machine.target;
    let runs = interpret(target, &code, rng, RUNS, |rng| draw_input(rng, target, bits_of(from.lane)));
    TestFunction { code, runs }
}

/// The two operands are equal in a quarter of their lanes.
fn draw_input(rng: &mut Rng, target: &Target, bits: u32) -> Buffer {
    let mut buffer = random_buffer(rng);
    for offset in (0..OPERAND_BYTES).step_by(bits as usize / 8) {
        let first = interesting(rng, bits);
        let second = if rng.u8(..4) == 0 { first } else { interesting(rng, bits) };
        put(target.layout(), &mut buffer, offset, first, bits);
        put(target.layout(), &mut buffer, OPERAND_BYTES + offset, second, bits);
    }
    buffer
}
