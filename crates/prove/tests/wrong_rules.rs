//! Mutation tests: the prover must reject rules that are wrong on purpose, and the checker descriptions that are.

use dagr_describe::{Model, Source};
use dagr_prove::{Finding, Solver, Verdict, prove, sources};

fn load(text: &str) -> Result<Model, String> {
    let mut sources = sources("x86_64").expect("they are in the workspace");
    sources.push(Source { name: "extra.dagr".into(), text: format!("// The item is on the second line.\n{text}") });
    Model::load(&sources).map_err(|error| error.to_string())
}

/// What the prover says of the item called `it`.
fn judge(text: &str) -> Finding {
    let model = load(text).expect("it is well formed");
    prove(&model, &Solver::default(), |name| name == "it").remove(0)
}

/// Checks that `right` is proved, and that with one replacement it fails for the given cause. Returns the report.
fn assert_refuted(right: &str, [from, to]: [&str; 2], cause: &str) -> String {
    assert_eq!(judge(right).verdict, Verdict::Proved);
    let report = judge(&right.replace(from, to)).to_string();
    assert!(report.starts_with("extra.dagr:2: error: ") && report.contains(cause), "{report}");
    report
}

#[test]
fn a_guard_that_is_off_by_one() {
    let report = assert_refuted(
        "combine it<T: i8>: ult(lshr(x, #4), #c) if c > 15 => #1",
        ["> 15", ">= 15"],
        "its result differs",
    );
    assert!(report.contains("\n    c = 15 (0xf)\n    pattern = false (0x0)\n    result = true (0x1)"), "{report}");
}

#[test]
fn a_dropped_nsw() {
    assert_refuted("combine it<T: i32>: sgt(add.nsw(x, #1), x) => #1", [".nsw", ""], "x = 2147483647");
}

#[test]
fn an_added_nsw() {
    assert_refuted("combine it<T: i32>: shl(x, #1) => add(x, x)", ["add", "add.nsw"], "its result is poison");
}

#[test]
fn swapped_operands() {
    assert_refuted(
        "select it: sub<i32>(a, b) => Alu<sub, i32>(a, b)",
        ["i32>(a, b) => Alu<sub, i32>(a, b)", "i32>(a, b) => Alu<sub, i32>(b, a)"],
        "its result differs",
    );
}

#[test]
fn a_float_identity_that_is_false_for_negative_zero() {
    assert_refuted("combine it<T: f32>: fadd.nsz(x, #0) => x", [".nsz", ""], "x = -0.0");
}

#[test]
fn a_float_identity_that_is_false_for_nan() {
    assert_refuted("combine it<T: f32>: feq.nnan(x, x) => #1", [".nnan", ""], "x = NaN");
}

#[test]
fn a_guard_that_can_never_hold() {
    assert_refuted("combine it<T: i32>: and(x, #c) if c > 4 && c < 6 => and(x, #5)", ["< 6", "< 5"], "can never hold");
}

#[test]
fn poison_from_an_arm_that_was_not_chosen() {
    assert_refuted(
        "combine it<T: i1>: select(a, b, #0) => and(a, freeze(b))",
        ["freeze(b)", "b"],
        "b is poison = true",
    );
}

#[test]
fn garbage_above_a_narrow_value() {
    assert_refuted(
        "select it: lshr<i8>(a, #1) => ShiftImm<lshr, i8>(a, 1)",
        ["lshr, i8>", "lshr, i32>"],
        "its result differs",
    );
}

#[test]
fn a_wider_load() {
    assert_refuted(
        "combine it: zext<i32, i8>(load(p)) => zextload<i32, i8>(p)",
        ["zextload<i32, i8>(p)", "and(load(p), #255)"],
        "reads memory",
    );
}

#[test]
fn a_narrower_store() {
    assert_refuted(
        "select it: store<i32>(x, p) => Store<i32>(x, p)",
        ["Store<i32>", "Store<i16>"],
        "its effect differs",
    );
}

#[test]
fn a_new_trap() {
    assert_refuted(
        "combine it<T: i8>: mul(x, #0) => and(udiv(freeze(x), #3), #0)",
        ["#3", "freeze(x)"],
        "its result traps",
    );
}

#[test]
fn wrong_known_and_demanded_bits() {
    let node = "node it(a: i8) -> i8 = a >> 1  known 0x80, a.ones >> 1  demands demanded << 1";
    assert_refuted(node, ["0x80", "0xc0"], "not as `known`");
    assert_refuted(node, ["<< 1", "<< 2"], "not demanded");
}

#[test]
fn a_magic_number_that_is_off_by_one() {
    let rule = "combine it<T: i64>: udiv(x, #10) => lshr(umulhi(x, #0xcccccccccccccccd), #3)";
    for wrong in ["ccc)", "cce)"] {
        assert_refuted(rule, ["ccd)", wrong], "its result differs");
    }
}

#[test]
fn a_reciprocal_or_its_guard_that_is_off_by_one() {
    let rule = "combine it<T: i32>: udiv(x, #c) with power = zext(log2(c), 128) + 32 \
        if c > 2 && !is_power_of_two(c) && excess(c, power) * 0xffffffff >> power == 0 \
        => lshr(umulhi(x, #trunc(reciprocal(c, power), T)), #log2(c))";
    assert_eq!(judge(rule).verdict, Verdict::Proved);
    let mistakes = [
        ["reciprocal(c, power)", "reciprocal(c, power) - 1"],
        ["reciprocal(c, power)", "reciprocal(c, power) + 1"],
        [">> power == 0", ">> power + 1 == 0"],
        [">> power == 0", ">> power <= 1"],
        [" && !is_power_of_two(c)", ""],
    ];
    for [from, to] in mistakes {
        let report = judge(&rule.replace(from, to)).to_string();
        assert!(report.contains("its result differs"), "{to}: {report}");
    }
}

#[test]
fn a_signed_quotient_that_is_rounded_the_wrong_way() {
    let rule = "combine it<T: i64>: sdiv(x, #3) => add(smulhi(x, #0x5555555555555556), lshr(x, #63))";
    assert_refuted(rule, ["556", "555"], "its result differs");
    assert_refuted(rule, ["lshr", "ashr"], "its result differs");
}

#[test]
fn a_product_that_is_narrowed_too_far() {
    let rule = "combine it<T: i64>: mul(a, b) if (a.zeros & b.zeros) >> 16 == T.ones >> 16 \
        => zext<T, i32>(mul(trunc(a), trunc(b)))";
    assert_refuted(rule, [">> 16 == T.ones >> 16", ">> 32 == T.ones >> 32"], "its result differs");
}

#[test]
fn a_tested_rule_is_tried() {
    let rule = "combine it<T: i32>: udiv(x, #5) => lshr(umulhi(x, #0xcccccccd), #2) tested \"a reason\"";
    assert_eq!(judge(rule).verdict, Verdict::Tested("a reason".into()));
    assert!(judge(&rule.replace("ccd", "ccf")).to_string().contains("its result differs"));
}

#[test]
fn faults_in_descriptions_name_their_lines() {
    let cases = [
        ("combine it<T: i32>: add(x, y) if y == 0 => x", "the compiler cannot know the value of `y`"),
        ("combine it<T: i32>: add(x, y) => eq(x, y)", "expected i32, found i1"),
        ("combine it<T: i32>: plus(x, y) => x", "there is no node `plus`"),
        (
            "select it: abs<i32>(x) => let f = Test<i32>(x, x) in Cmov<i32>(x, Neg<i32>(x), cond(8, f))",
            "another instruction overwrites",
        ),
        ("node it(a: i32) -> i32 = a", "no rule always selects or expands it"),
        ("node it(a: i32) -> i32 = a  expand again: it(x) => it(x)", "the expansions of it never end"),
    ];
    for (text, message) in cases {
        let error =
            load(text).and_then(|model| model.check_coverage().map_err(|error| error.to_string())).expect_err(text);
        assert!(error.starts_with(&format!("extra.dagr:2: {message}")), "{error}");
    }
}
