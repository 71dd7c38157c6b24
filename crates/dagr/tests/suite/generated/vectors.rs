//! Operations on vectors of many shapes, compared with what the interpreter makes of the same code lane by lane.

use dagr_prove::interesting;
use fastrand::Rng;

use super::{Checks, Code, Target, noise, put};

/// The operands are this far apart in the buffer, which is also the size of the largest.
const SPAN: usize = 64;
const RUNS: usize = 3;
const LANES: [&str; 6] = ["i8", "i16", "i32", "i64", "float", "double"];

/// Instructions, the last of which gives a vector of the operands' type. See [`Writer::fill`] for the placeholders.
#[rustfmt::skip]
const ON_INTEGERS: &[&str] = &[
    "{add sub mul and or xor} $T $a, {$b $k $c}",
    "and $T $b, $m; {shl lshr ashr} $T $a, $1",
    "{shl lshr ashr} $T $a, {$n $ns $m $one}",
    "extractelement $T $b, i32 1; and $L $1, 7; insertelement $T poison, $L $2, i32 0; shufflevector $T $3, $T poison, $Z; {shl lshr ashr} $T $a, $4",
    "{udiv sdiv urem srem} $T $a, {$k $(4) $(7) $(3) $(-5) $(10)}",
    "or $T $b, $one; {udiv urem} $T $a, $1",
    "call $T @{smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat}($T $a, $T $b)",
    "call $T @{ctpop bitreverse}($T $a)",
    "call $T @{abs ctlz cttz}($T $a, i1 false)",
    "call $T @{fshl fshr}($T $a, $T {$a $b}, $T {$b $n $(8)})",
    "icmp {eq ne ult ule ugt uge slt sle sgt sge} $T $a, $b; {sext zext} $M $1 to $T",
    "icmp {ult sgt ne} $T $a, {$b $k}; select $M $1, $T {$a $k zeroinitializer}, $T {$b $k zeroinitializer}",
    "icmp slt $T $a, $b; xor $M $1, $true; {zext sext} $M $2 to $T; add $T $a, $3",
    "xor $T $b, $(-1); {and or} $T $a, $1",
    "{and or xor mul} $T $a, $b; {xor add} $T $1, {$(-1) $a}",
    "ashr $T $a, $n; lshr $T $(-1), $n; and $T $1, $2",
    "{lshr ashr} $T $a, $h; {lshr ashr} $T $b, $h; mul $T $1, $2",
    "lshr $T $(-1), $h; and $T $a, $1; mul $T $2, {$b $(5)}",
    "trunc $T $a to $M; freeze $M $1; icmp eq $T $a, $b; {and or xor} $M $2, $3; select $M $4, $T $a, $T $b",
    "call $L @vector.reduce.{add mul and or xor smin smax umin umax}($T $a); insertelement $T $b, $L $1, i32 $i",
    "icmp sgt $T $a, $b; call i1 @vector.reduce.{and or xor}($M $1); select i1 $2, $T $a, $T $b",
    "icmp ult $T $a, $b; bitcast $M $1 to $B; add $B $2, 1; bitcast $B $3 to $M; select $M $4, $T $a, $T $b",
    "icmp slt $T $a, $b; call $L @experimental.cttz.elts.$L($M $1, i1 false); insertelement $T zeroinitializer, $L $2, i32 0",
    "icmp slt $T $a, $b; shufflevector $M $1, $M $true, $S; extractelement $M $2, i32 $i; insertelement $M $1, i1 $3, i32 0; sext $M $4 to $T",
];
#[rustfmt::skip]
const ON_FLOATS: &[&str] = &[
    "{fadd fsub fmul fdiv} $T $a, {$b $(2.0) $(0.0)}",
    "fneg $T $a",
    "call $T @{fabs sqrt floor ceil trunc roundeven round rint nearbyint}($T $a)",
    "call $T @copysign($T $a, $T $b)",
    "call $T @{minnum maxnum}($T $a, $T $b); fadd $T $1, zeroinitializer",
    "call $T @fma($T $a, $T $b, $T {$a $(1.5)})",
    "fcmp {oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno} $T $a, $b; select $M $1, $T $a, $T $b",
    "call $L @vector.reduce.{fmin fmax}($T $a); fadd $L $1, 0.0; insertelement $T $b, $L $2, i32 $i",
];
#[rustfmt::skip]
const ON_ALL: &[&str] = &[
    "shufflevector $T $a, $T {$b $b $b $b $b $a $a $a $a zeroinitializer zeroinitializer}, $S",
    "shufflevector $T $a, $T $b, $S; shufflevector $T $1, $T {$1 $a}, $S",
    "call $T @vector.reverse($T $a)",
    "extractelement $T $a, i32 {0 1 $i $j}; insertelement $T {$b zeroinitializer}, $L $1, i32 {0 $i $j}",
    "load $L, ptr %buffer, align 1; insertelement $T {$a zeroinitializer}, $L $1, i32 {0 $i}",
    "load {$L volatile_$L}, ptr %buffer, align 1; insertelement $T poison, $L $1, i32 0; shufflevector $T $2, $T poison, $Z",
    "select $M $bits, $T $a, $T $b",
    "freeze $T $a",
    "trunc $W $w to $M; call $T @masked.load(ptr align 1 %buffer, $M $1, $T {$b zeroinitializer})",
    "trunc $W $w to $M; call void @masked.store($T $b, ptr align 1 %buffer, $M $1); load $T, ptr %buffer, align 1",
    "and $W $w, splat (i8 31); getelementptr i16, ptr %buffer, $W $1; trunc $W $w to $M; call void @masked.scatter($T $b, $P $2, $M {$3 $true}); load $T, ptr %buffer, align 1",
    "and $W $w, splat (i8 31); getelementptr i16, ptr %buffer, $W $1; trunc $W $w to $M; call $T @masked.gather($P $2, $M $3, $T $b)",
];

#[derive(Clone, Copy)]
struct Shape {
    lane: &'static str,
    count: u32,
}

impl Shape {
    fn is_float(self) -> bool {
        !self.lane.starts_with('i')
    }

    fn bits(self) -> u32 {
        self.lane[1..].parse().unwrap_or(if self.lane == "float" { 32 } else { 64 })
    }

    fn of(self, lane: &str) -> String {
        format!("<{} x {lane}>", self.count)
    }

    fn name(self) -> String {
        self.of(self.lane)
    }
}

/// The registers' own shapes, and two others.
fn shapes(rng: &mut Rng, lane: &'static str) -> [Shape; 4] {
    let full = 128 / Shape { lane, count: 1 }.bits();
    [full, 2 * full, 2 << rng.u32(..=full.ilog2() + 1), rng.u32(2..4 * full)].map(|count| Shape { lane, count })
}

/// Each way to choose among what stands in braces.
fn alternatives(template: &str) -> Vec<String> {
    let Some((before, (inside, after))) = template.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?)))
    else {
        return vec![template.to_owned()];
    };
    inside.split(' ').flat_map(|choice| alternatives(&format!("{before}{}{after}", choice.replace('_', " ")))).collect()
}

/// The kinds of shuffle that programs have, and any other.
fn shuffle_mask(rng: &mut Rng, count: u32) -> Vec<u32> {
    let (kind, group, offset) = (rng.u8(..10), 1 << rng.u32(..4), rng.u32(..2 * count));
    let groups: Vec<_> = (0..count).map(|_| rng.u32(..2 * count)).collect();
    let lane = |at: u32| match kind {
        0 => offset,
        1 => at + offset,
        2 => at * (1 + group % 7) + offset % 2,
        3 => at / group / 2 * group + at % group + at / group % 2 * count + offset % 2 * (count / 2),
        4 => at ^ (offset % count),
        5 => at + groups[(at / group) as usize] % 2 * count,
        6 => at / (4 * group) * 4 * group + groups[(at / group % 4 % count) as usize] % 4 * group + at % group,
        _ => groups[(at / group) as usize] / group * group + at % group,
    };
    (0..count).map(|at| lane(at) % (2 * count)).collect()
}

struct Writer<'a> {
    rng: &'a mut Rng,
    code: Code,
}

impl Writer<'_> {
    /// `$a` and `$b` are the operands, `$w` bytes, `$j` an index that is no constant, and `$1` what the first line
    /// gave.
    /// Capitals are types, or masks of shuffles. The rest are constants: `$k` repeats a number, and `$n` a shift's
    /// amount.
    fn fill(&mut self, template: &str, shape: Shape, [a, b]: [&str; 2]) -> String {
        let (rng, lane, bits) = (&mut *self.rng, shape.lane, shape.bits());
        let list = |ty: &str, lanes: Vec<String>| format!("<{ty} {}>", lanes.join(&format!(", {ty} ")));
        let mut each = |ty, number: &mut dyn FnMut(&mut Rng) -> u128| {
            list(ty, (0..shape.count).map(|_| number(rng).to_string()).collect())
        };
        let lists = [
            ("$c", each(lane, &mut |rng| interesting(rng, bits))),
            ("$ns", each(lane, &mut |rng| rng.u128(..u128::from(bits)))),
            ("$bits", each("i1", &mut |rng| rng.u128(..2))),
        ];
        let mut text = template.to_owned();
        while text.contains("$S") {
            let mask = list("i32", shuffle_mask(rng, shape.count).iter().map(u32::to_string).collect());
            text = text.replacen("$S", &format!("{} {mask}", shape.of("i32")), 1);
        }
        if text.contains("$w") {
            text = text.replace("$w", &self.code.input(&shape.of("i8"), SPAN));
        }
        if text.contains("$j") {
            let word = self.code.input("i32", SPAN);
            text = text.replace("$j", &self.code.value(format!("urem i32 {word}, {}", shape.count)));
        }
        let splats = [
            ("$k", interesting(rng, bits).max(2)),
            ("$n", rng.u128(..u128::from(bits))),
            ("$m", (bits - 1).into()),
            ("$h", (bits / 2).into()),
            ("$one", 1),
        ];
        let others = [
            ("$a", a.to_owned()),
            ("$b", b.to_owned()),
            ("$i", rng.u32(..shape.count).to_string()),
            ("$true", "splat (i1 true)".into()),
            ("$(", format!("splat ({lane} ")),
            ("$T", shape.name()),
            ("$L", lane.into()),
            ("$M", shape.of("i1")),
            ("$W", shape.of("i8")),
            ("$P", shape.of("ptr")),
            ("$B", format!("i{}", shape.count)),
            ("$Z", shape.of("i32") + " zeroinitializer"),
        ];
        let splats = splats.map(|(name, number)| (name, format!("splat ({lane} {number})")));
        lists.into_iter().chain(splats).chain(others).fold(text, |text, (name, value)| text.replace(name, &value))
    }

    fn apply(&mut self, template: &str, shape: Shape, operands: [&str; 2]) -> String {
        let mut results: Vec<String> = Vec::new();
        for line in self.fill(template, shape, operands).split("; ") {
            let mut line = (1..)
                .zip(&results)
                .fold(line.to_owned(), |line, (number, name)| line.replace(&format!("${number}"), name));
            if let Some((head, args)) = line.clone().split_once('(').filter(|_| line.starts_with("call")) {
                // An argument's type ends where its value starts.
                let mut types = Vec::new();
                for arg in args.split(", ") {
                    types.extend(arg.split_inclusive(if arg.starts_with('<') { '>' } else { ' ' }).next());
                }
                let name = format!("{}.v{}", head.replace('@', "@llvm."), types.concat().replace(['<', '>', ' '], ""));
                let name = format!("{name}.{}", head.split(' ').nth(1).unwrap_or("").replace('<', "") + "0");
                self.code.declarations.push(format!("declare {}({})\n", &name[5..], types.join(", ")));
                line = format!("{name}({args}");
            }
            results.push(if line.starts_with("call void") {
                self.code.line(line);
                String::new()
            } else {
                self.code.value(line)
            });
        }
        results.pop().expect("there is a line")
    }

    /// Which NaN it is may change.
    fn output(&mut self, shape: Shape, mut value: String) {
        if shape.is_float() {
            value = self.apply("fcmp uno $T $a, $a; select $M $1, $T $(7.0), $T $a", shape, [&value, ""]);
        }
        self.code.output(&shape.name(), &value, 0);
    }
}

/// `write` gets the two operands.
fn add(checks: &mut Checks, rng: &mut Rng, name: &str, shape: Shape, write: impl FnOnce(&mut Writer, [&str; 2])) {
    let mut writer = Writer { rng, code: Code::default() };
    let [a, b] = [0, SPAN].map(|offset| {
        let address = writer.code.address(offset);
        let kind = if writer.rng.bool() { "volatile " } else { "" };
        writer.code.value(format!(
            "load {kind}{}, ptr {address}, align {}",
            shape.name(),
            1 << (4 * writer.rng.u8(..2))
        ))
    });
    write(&mut writer, [&a, &b]);
    let (code, bits) = (writer.code, shape.bits());
    let input = |_| {
        let mut buffer = noise(rng);
        for offset in (0..SPAN).step_by(bits as usize / 8) {
            let first = interesting(rng, bits);
            put(&mut buffer, offset, first, bits);
            put(&mut buffer, SPAN + offset, if rng.u8(..4) == 0 { first } else { interesting(rng, bits) }, bits);
        }
        buffer
    };
    let runs = code.interpret((0..RUNS).map(input).collect::<Vec<_>>());
    checks.add(&format!("{} {name}", shape.name()), code, &runs);
}

fn conversions(from: Shape, to: Shape) -> Vec<String> {
    let ops: &[&str] = match (from.is_float(), to.is_float(), from.bits().cmp(&to.bits())) {
        (false, false, std::cmp::Ordering::Less) => &["zext", "sext"],
        (false, false, std::cmp::Ordering::Greater) => &["trunc"],
        (true, true, std::cmp::Ordering::Less) => &["fpext"],
        (true, true, std::cmp::Ordering::Greater) => &["fptrunc"],
        (false, true, _) => &["sitofp", "uitofp"],
        (true, false, _) => &["fptosi", "fptoui"],
        _ => &[],
    };
    let (limit, name) = (2f64.powi(to.bits() as i32 - 1) * 0.75, to.name());
    let convert = |op: &&str| match *op {
        "fptosi" => {
            format!("call $T @fabs($T $a); call $T @minnum($T $1, $T $({limit:.1})); fneg $T $2; {op} $T $3 to {name}")
        }
        "fptoui" => {
            format!("call $T @fabs($T $a); call $T @minnum($T $1, $T $({:.1})); {op} $T $2 to {name}", 2.0 * limit)
        }
        _ => format!("{op} $T $a to {name}"),
    };
    let compare = if from.is_float() { "fcmp olt" } else { "icmp slt" };
    let mask = (!to.is_float()).then(|| format!("{compare} $T $a, $b; sext $M $1 to {name}"));
    ops.iter().map(convert).chain(mask).collect()
}

pub fn generate(rng: &mut Rng, _: &Target) -> Checks {
    let mut checks = Checks::default();
    for lane in LANES {
        let own = if (Shape { lane, count: 1 }).is_float() { ON_FLOATS } else { ON_INTEGERS };
        let swap = (lane != "i8" && own == ON_INTEGERS).then_some("call $T @bswap($T $a)");
        let templates: Vec<_> = own.iter().chain(ON_ALL).copied().chain(swap).flat_map(alternatives).collect();
        for template in &templates {
            for shape in shapes(rng, lane).into_iter().take(2 + 2 * usize::from(rng.u8(..3) == 0)) {
                let second = rng.choice(&templates).filter(|_| !shape.is_float() && rng.u8(..6) == 0);
                add(&mut checks, rng, template, shape, |writer, [a, b]| {
                    let first = writer.apply(template, shape, [a, b]);
                    let last = second.map_or(first.clone(), |second| writer.apply(second, shape, [&first, b]));
                    writer.output(shape, last);
                });
            }
        }
        for other in LANES {
            let widest =
                if (Shape { lane, count: 1 }).bits() > (Shape { lane: other, count: 1 }).bits() { lane } else { other };
            for Shape { count, .. } in shapes(rng, widest) {
                let (from, to) = (Shape { lane, count }, Shape { lane: other, count });
                for template in conversions(from, to) {
                    add(&mut checks, rng, &template, from, |writer, operands| {
                        let result = writer.apply(&template, from, operands);
                        writer.output(to, result);
                    });
                }
            }
        }
    }
    checks
}
