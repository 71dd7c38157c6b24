//! The cases of rules that get no generated function, and why.
//!
//! Their rules are still proved, and after a whole run of the suite some other test must have fired each of them.

use std::fmt;

use dagr_describe::Rule;

/// What keeps a case from getting a function.
pub enum Obstacle {
    /// Its pattern has a vector.
    Vector,
    /// Its pattern has this node, for which the writer knows no IR.
    Node(String),
    /// Its pattern computes the address of an access.
    ComputedAddress,
    /// Its pattern has more variables than the buffer has room for.
    TooManyVariables,
    /// The search found no constants and known bits that satisfy its guard.
    NoWitness,
    /// Too few of its runs have defined behaviour.
    Undefined,
}

impl Obstacle {
    /// Whether other random constants might get past it.
    pub fn depends_on_chance(&self) -> bool {
        matches!(self, Self::NoWitness | Self::Undefined)
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Vector => out.write_str("its pattern has a vector"),
            Self::Node(name) => write!(out, "the writer knows no IR for `{name}`"),
            Self::ComputedAddress => out.write_str("its pattern computes an address"),
            Self::TooManyVariables => out.write_str("its pattern has too many variables"),
            Self::NoWitness => out.write_str("no constants were found that satisfy its guard"),
            Self::Undefined => out.write_str("too few of its runs are defined"),
        }
    }
}

pub struct Exemption {
    covers: Cases,
    pub reason: &'static str,
}

/// Names are separated by spaces.
enum Cases {
    WithVectors,
    WithNodes(&'static str),
    OfRules(&'static str),
}

pub const EXEMPTIONS: &[Exemption] = &[
    Exemption {
        covers: Cases::WithVectors,
        reason: "vectors, whose nodes type legalization makes; generated/vectors runs the operations that lead to them",
    },
    Exemption {
        covers: Cases::WithNodes(
            "anyext deposit umullo add_carrying sub_borrowing carry_out test_bit set_bit clear_bit flip_bit \
             unsigned_order signed_order float_and float_or float_xor reversed_load reversed_store shift_toward_zero \
             field insert_field join_and join_or join_xor \
             low_word high_word join_words shl_long lshr_long ult_borrowed slt_borrowed truncate_to_word",
        ),
        reason: "nodes that no IR instruction stands for; legalization and other rules make them",
    },
    Exemption {
        covers: Cases::OfRules("restart_chain"),
        reason: "chains with more operands than the buffer holds; run/carry_chains.c makes them",
    },
    Exemption {
        covers: Cases::WithNodes("symbol got slot"),
        reason: "addresses, whose values the interpreter cannot predict; the programs in tests/run use them",
    },
    Exemption {
        covers: Cases::OfRules("load_global extend_global store_global"),
        reason: "accesses to aligned globals, which lie outside the buffer; the programs in tests/run make them",
    },
    Exemption {
        covers: Cases::WithNodes(
            "acquire_load release_store atomic_swap atomic_add atomic_increase atomic_and atomic_or atomic_xor \
             atomic_fetch_and atomic_fetch_or atomic_fetch_xor atomic_smax atomic_smin atomic_umax atomic_umin \
             compare_exchange fence light_fence barrier",
        ),
        reason: "atomics and fences, which may need a loop or a libcall; the programs in tests/run use them",
    },
    Exemption {
        covers: Cases::WithNodes("pin signal_nan lrint"),
        reason: "nodes that depend on the floating-point environment; generated/floats runs them",
    },
    Exemption {
        covers: Cases::WithNodes(
            "indirect_jump trap debug_trap sanitizer_trap copy_bytes prefetch spin_hint stack_top set_stack_top \
             stack_pointer frame_address thread_pointer",
        ),
        reason: "effects that the interpreter does not model; the files in tests/ compile them",
    },
];

pub fn exemption(rule: &Rule, obstacle: &Obstacle) -> Option<&'static Exemption> {
    let lists = |names: &str, name: &str| names.split_whitespace().any(|listed| listed == name);
    EXEMPTIONS.iter().find(|exemption| match exemption.covers {
        Cases::WithVectors => matches!(obstacle, Obstacle::Vector),
        Cases::WithNodes(nodes) => matches!(obstacle, Obstacle::Node(node) if lists(nodes, node)),
        Cases::OfRules(rules) => lists(rules, &rule.name),
    })
}
