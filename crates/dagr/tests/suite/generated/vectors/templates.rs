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
//! | `EXT` | One extension, the same each time |
//! | `$f` | A random set of classes of floats |
//! | `$E`, `$I`, `$J` | A lane of `$D`; the integers as wide as the floats of `$T`, and one of them |
//! | `$d` | Random divisors for each lane |
//! | `$D`, `$Q`, `$O` | The types whose lanes are twice as wide and the widest, and the result of checked arithmetic |
//! | `$X` | The type whose lanes have one more bit |
//! | `$D(x)`, `$Q(x)`, `$X(x)` | A splat of `x` in those wider lanes |
//! | `WIDTH`, `LEAST`, `GREATEST`, `ONES` | The width of the operands' lanes, their signed limits, and the unsigned one |
//! | `$S`, `$Z` | A random shuffle mask, and the mask of a splat |

#[rustfmt::skip]
pub const ON_INTEGERS: &[&str] = &[
    "{add sub mul and or xor} $T $a, {$b $k $c}",
    "and $T $b, $m; {shl lshr ashr} $T $a, $1",
    "{shl lshr ashr} $T $a, {$n $ns $m $one}",
    "extractelement $T $b, i32 1; and $L $1, 7; insertelement $T poison, $L $2, i32 0; shufflevector $T $3, $T poison, $Z; {shl lshr ashr} $T $a, $4",
    "{udiv sdiv urem srem} $T $a, {$k $(4) $(7) $(3) $(-5) $(10)}",
    "{udiv sdiv urem srem} $T $a, $d",
    "call $O @{uadd sadd usub ssub umul smul}.with.overflow($T $a, $T $b); extractvalue $O $1, 0; extractvalue $O $1, 1; select $M $3, $T $b, $T $2",
    "call $T @{scmp ucmp}($T $a, $T $b)",
    "{and or} $T $a, $b; xor $T $a, $b; {lshr ashr} $T $2, $one; {add sub} $T $1, $3",
    "call $T @umax($T $a, $T $b); call $T @umin($T $a, $T $b); sub $T {$1 $a}, {$2 $b}",
    "ashr $T $a, $one; ashr $T $b, $one; sub nsw $T $1, $2; call $T @abs($T $3, i1 false); add $T $4, $b",
    "{lshr ashr} $T $a, $n; add $T $1, $b",
    "{and or} $T $a, {$(255) $(-256) $(15) $(24)}",
    "and $T $a, $b; icmp ne $T {$1 $a}, zeroinitializer; select $M $2, $T {$(-1) $(4) $(6)}, $T {$b $(5)}",
    "icmp {slt_$T_$a,_zeroinitializer sgt_$T_$a,_$(-1) ne_$T_$a,_$b sle_$T_$a,_$b}; bitcast $M $1 to $B; mul $B $2, 3; bitcast $B $3 to $M; select $M $4, $T $a, $T $b",
    "icmp {eq ne} $T $a, {$a $b}; bitcast $M $1 to $B; icmp {eq_$B_$2,_0 ne_$B_$2,_-1}; select i1 $3, $T $a, $T $k",
    "and $T $a, {$b zeroinitializer}; call $L @vector.reduce.or($T $1); icmp eq $L $2, 0; select i1 $3, $T $a, $T $b",
    "icmp slt $T $a, zeroinitializer; select $M $1, $T $b, $T $k",
    "and $T $b, $m; call $T @{sshl ushl}.sat($T $a, $T $1)",
    "call $T @{smul umul}.fix($T $a, $T $b, i32 {0 3})",
    "icmp {ugt sge ule slt} $T $a, $b; sub $T $a, $b; sub $T $b, $a; select $M $1, $T {$2,_$T_$3 $3,_$T_$2}",
    "icmp slt $T $a, $b; trunc $T $a to $M; {add mul icmp_eq icmp_slt icmp_ugt} $M $1, $2; select $M $3, $T $a, $T $b",
    "call $M @get.active.lane.mask(i32 {$j 3}, i32 {$j 5 -1}); select $M $1, $T $a, $T $b",
    "EXT $T $a to $X; EXT $T $b to $X; {add mul} $X $1, $2; {lshr ashr} $X $3, $X(1); trunc $X $4 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; xor $D $2, $D(-1); sub $D $1, $3; lshr $D $4, $D(1); trunc $D $5 to $T",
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
/// These extend their operands, so they are for lanes of less than 64 bits.
#[rustfmt::skip]
pub const WIDENING: &[&str] = &[
    "{zext sext} $T $a to $D; {zext sext} $T $b to $D; add $D $1, $2; add $D $3, {$D(0) $D(1)}; {lshr ashr} $D $4, $D(1); trunc $D $5 to $T",
    "EXT $T $a to $Q; EXT $T $b to $Q; add $Q $1, $2; {lshr ashr} $Q $3, {$Q(1) $Q(3)}; trunc $Q $4 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; sub $D $1, $2; call $D @abs($D $3, i1 false); trunc $D $4 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; mul $D $1, $2; {lshr ashr} $D $3, {$D(WIDTH) $D(WIDTH+2) $D(3)}; trunc $D $4 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; {add sub mul} $D $1, $2; call $D @smin($D $3, $D {$D(GREATEST) $D(ONES)}); call $D @smax($D $4, $D {$D(LEAST) $D(0)}); trunc $D $5 to $T",
    "EXT $T $a to $Q; EXT $T $b to $Q; {sub mul} $Q $1, $2; call $Q @smax($Q $3, $Q {$Q(0) $Q(9)}); call $Q @umin($Q $4, $Q {$Q(ONES) $Q(100)}); trunc $Q $5 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; mul $D $1, $2; call $D @umin($D $3, $D $D(ONES)); trunc $D $4 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; {add sub} $D $1, $2; {ashr_$D_$3,_$D(1) call_$D_@abs($D_$3,_i1_false)}; mul $D $4, $4; lshr $D $5, $D(3); trunc $D $6 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; call $D @{smin umax}($D $1, $D $2); trunc $D $3 to $T",
    "EXT $T $a to $D; EXT $T $b to $D; {shl_$D_$1,_$D(5) mul_$D_$1,_$2 mul_$D_$1,_$D(77)}; {add sub} $D $3, $2; {add sub} $D $4, {$1 $3}; ashr $D $5, $D(WIDTH-1); trunc $D $6 to $T",
    "EXT $T $a to $Q; EXT $T $b to $Q; {add_$Q_$1,_$Q(0) mul_$Q_$1,_$2 sub_$Q_$1,_$2}; call i64 @vector.reduce.add($Q $3); lshr i64 $4, {0 24}; trunc i64 $5 to $L; insertelement $T $b, $L $6, i32 $i",
    "EXT $T $a to $D; EXT $T $b to $D; {mul sub} $D $1, $2; call $D @abs($D $3, i1 false); call $E @vector.reduce.add($D {$3 $4}); lshr $E $5, {0 7}; trunc $E $6 to $L; insertelement $T $b, $L $7, i32 $i",
];
#[rustfmt::skip]
pub const ON_FLOATS: &[&str] = &[
    "{fadd fsub fmul fdiv} $T $a, {$b $(2.0) $(0.0)}",
    "fneg $T $a",
    "call $T @{fabs sqrt floor ceil trunc roundeven round rint nearbyint}($T $a)",
    "call $T @copysign($T $a, $T $b)",
    "fadd $T $a, zeroinitializer; fadd $T $b, zeroinitializer; call $T @{minnum maxnum}($T $1, $T $2)",
    "fneg $T $b; call $T @{minimum maximum minimumnum maximumnum}($T $a, $T {$b $1})",
    "call $M @is.fpclass($T $a, i32 {1 3 4 96 144 264 504 512 516 519 1020 60 $f $f $f}); select $M $1, $T $b, $T $(2.0)",
    "call $I @{fptosi fptoui}.sat($T $a); lshr $I $1, splat ($J 2); bitcast $I $2 to $T",
    "extractelement $T $b, i32 1; insertelement $T poison, $L $1, i32 0; shufflevector $T $2, $T poison, $Z; {fmul_$T_$a,_$3 call_$T_@fma($T_$a,_$T_$3,_$T_$b)}",
    "call $W @{fptosi fptoui}.sat($T $a); sitofp $W $1 to $T",
    "call $Q @{fptosi fptoui}.sat($T $a); lshr $Q $1, $Q(8); sitofp $Q $2 to $T",
    "fneg $T $a; call $T @fma($T $1, $T $b, $T $a)",
    "call $T @fma($T $a, $T $b, $T {$a $(1.5)})",
    "fcmp {oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno} $T $a, $b; select $M $1, $T $a, $T $b",
    "fadd $T $a, zeroinitializer; call $L @vector.reduce.{fmin fmax}($T $1); insertelement $T $b, $L $2, i32 $i",
    "call $L @vector.reduce.{fminimum fmaximum}($T $a); insertelement $T $b, $L $1, i32 $i",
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
    "call $T @vector.splice.{left right}($T $a, $T $b, i32 1)",
    "extractelement $T $a, i32 {0 1 $i}; store $L $1, ptr %buffer, align 1; load $T, ptr %buffer, align 1",
    "freeze $T $a",
    "trunc $W $w to $M; call $T @masked.load(ptr align 1 %buffer, $M $1, $T {$b zeroinitializer})",
    "trunc $W $w to $M; call void @masked.store($T $b, ptr align 1 %buffer, $M $1); load $T, ptr %buffer, align 1",
    "and $W $w, splat (i8 31); getelementptr i16, ptr %buffer, $W $1; trunc $W $w to $M; call void @masked.scatter($T $b, $P $2, $M {$3 $true}); load $T, ptr %buffer, align 1",
    "and $W $w, splat (i8 31); getelementptr i16, ptr %buffer, $W $1; trunc $W $w to $M; call $T @masked.gather($P $2, $M $3, $T $b)",
];

pub const BYTE_SWAP: &str = "call $T @bswap($T $a)";

/// Expands the braces in a template.
pub fn alternatives(template: &str) -> Vec<String> {
    if template.contains("EXT") {
        return ["zext", "sext"]
            .iter()
            .flat_map(|extension| alternatives(&template.replace("EXT", extension)))
            .collect();
    }
    let Some((before, rest)) = template.split_once('{') else { return vec![template.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("the braces are balanced");
    let mut expanded = Vec::new();
    for choice in choices.split(' ') {
        expanded.extend(alternatives(&format!("{before}{}{after}", choice.replace('_', " "))));
    }
    expanded
}
