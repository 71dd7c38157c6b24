//! The templates of the operations on vectors. A template is instructions with `; ` between them, the last of which
//! gives a vector of the operands' type. It stands for each way to choose among the words in braces, where `_` is a
//! space.
//!
//! | Placeholder | Meaning |
//! |---|---|
//! | `$a`, `$b` | The operands |
//! | `$1`, `$2` | The results of the first and the second instruction |
//! | `$w`, `$j` | A vector of bytes, and the index of a lane, which are known only at run time |
//! | `$i` | The constant index of a lane |
//! | `$c`, `$ns`, `$bits` | Random constants for each lane: any values, shift amounts, and truth values |
//! | `$k`, `$n` | A splat of a random constant, and of a random shift amount |
//! | `$m`, `$h`, `$one`, `$true`, `$(x)` | A splat of the lanes' width less one, of half that width, of 1, of true, and of `x` |
//! | `$T`, `$L` | The type of the operands, and that of their lanes |
//! | `$M`, `$W`, `$P`, `$B` | The types of as many truth values, bytes and pointers, and the integer of as many bits |
//! | `$S`, `$Z` | A random shuffle mask, and the mask of a splat |

#[rustfmt::skip]
pub const ON_INTEGERS: &[&str] = &[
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
pub const ON_FLOATS: &[&str] = &[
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
pub const ON_ALL: &[&str] = &[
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

pub const BYTE_SWAP: &str = "call $T @bswap($T $a)";

/// Expands the braces in a template.
pub fn alternatives(template: &str) -> Vec<String> {
    let Some((before, rest)) = template.split_once('{') else { return vec![template.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("the braces are balanced");
    let mut expanded = Vec::new();
    for choice in choices.split(' ') {
        expanded.extend(alternatives(&format!("{before}{}{after}", choice.replace('_', " "))));
    }
    expanded
}
