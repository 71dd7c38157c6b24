//! Random expressions in C, with no undefined behaviour.

use super::Writer;

#[derive(Clone, Copy)]
pub struct Element {
    pub name: &'static str,
    pub bits: u32,
    pub is_float: bool,
}

const fn element(name: &'static str, bits: u32, is_float: bool) -> Element {
    Element { name, bits, is_float }
}

pub const ELEMENTS: [Element; 10] = [
    element("int8_t", 8, false),
    element("uint8_t", 8, false),
    element("int16_t", 16, false),
    element("uint16_t", 16, false),
    element("int32_t", 32, false),
    element("uint32_t", 32, false),
    element("int64_t", 64, false),
    element("uint64_t", 64, false),
    element("float", 32, true),
    element("double", 64, true),
];
pub const BOOL: Element = element("_Bool", 8, false);
pub const INTEGERS: &[Element] = ELEMENTS.split_at(8).0;

/// An `int` of no more bits than this cannot overflow.
const SAFE_BITS: u32 = 30;

pub struct Integer {
    pub text: String,
    /// Its magnitude is at most two to this power.
    bits: u32,
}

impl Integer {
    fn new(text: String, bits: u32) -> Self {
        Self { text: format!("({text})"), bits }
    }

    /// An operation that may need this many bits. If `int` lacks them, it wraps as an unsigned number.
    fn operation(left: &Self, op: &str, right: &Self, bits: u32) -> Self {
        let width = if left.bits.max(right.bits) > 32 { 64 } else { 32 };
        if bits <= SAFE_BITS {
            Self::new(format!("{} {op} {}", left.text, right.text), bits)
        } else {
            Self::new(format!("(uint{width}_t){} {op} (uint{width}_t){}", left.text, right.text), width)
        }
    }
}

impl Writer<'_> {
    pub(super) fn value(&mut self, element: Element) -> String {
        let depth = self.rng.u32(..4);
        let text = if element.is_float { self.float(element, depth) } else { self.integer(depth).text };
        format!("({}){text}", element.name)
    }

    pub(super) fn condition(&mut self) -> String {
        let index = self.long_array();
        let element = self.arrays[index].element;
        let comparison = self.pick(&["<", "<", ">", ">=", "<=", "==", "!="]);
        let simple = if element.is_float {
            format!("{} {comparison} {}", self.element(index), self.float(element, 0))
        } else {
            let depth = self.rng.u32(..2);
            format!("{} {comparison} {}", self.integer(depth).text, self.integer(0).text)
        };
        if self.one_in(5) {
            format!("({simple} {} {})", self.pick(&["&&", "||", "&"]), self.condition())
        } else {
            simple
        }
    }

    fn constant(&mut self, choices: &[i32]) -> Integer {
        let number = self.pick(choices);
        Integer::new(number.to_string(), i32::BITS - number.unsigned_abs().leading_zeros())
    }

    fn leaf(&mut self) -> Integer {
        let index = self.long_array();
        let element = self.arrays[index].element;
        match self.rng.u8(..12) {
            0 | 1 => self.constant(&[0, 1, 2, 3, 7, 15, 100, 127, 128, 255, 256, 32767, 65535, -1, -128, -300]),
            2 => Integer::new(self.pick(&["(int)i", "(int)k", "(uint8_t)k", "(int)(i * k >> 8)"]).into(), 10),
            _ if element.is_float => Integer::new(format!("{} > 0", self.element(index)), 1),
            _ => Integer::new(self.element(index), element.bits),
        }
    }

    pub(super) fn integer(&mut self, depth: u32) -> Integer {
        if depth == 0 {
            return self.leaf();
        }
        let left = self.integer(depth - 1);
        let other_depth = self.rng.u32(..depth);
        let right = self.integer(other_depth);
        let (a, b) = (&left.text, &right.text);
        let most = left.bits.max(right.bits);
        match self.rng.u8(..20) {
            0..5 => Integer::operation(&left, self.pick(&["+", "+", "-"]), &right, most + 1),
            5 | 6 => Integer::operation(&left, "*", &right, left.bits + right.bits),
            7 | 8 => Integer::operation(&left, self.pick(&["&", "|", "^"]), &right, most + 1),
            9 | 10 => Integer::new(format!("{a} >> {}", self.pick(&[1, 1, 2, 4, 7, 8, 9, 15, 16, 31])), left.bits),
            11 => Integer::operation(&left, "<<", &self.constant(&[1, 3, 8, 16]), u32::MAX),
            12 => Integer::new(format!("{a} {} {}", self.pick(&["/", "%"]), self.pick(&[2, 3, 10, 255])), left.bits),
            13 => Integer::new(format!("{a} {} {b} ? {a} : {b}", self.pick(&["<", ">"])), most),
            14 => Integer::new(format!("{} ? {a} : {b}", self.condition()), most),
            15 => {
                let (low, high) = self.pick(&[(0, 255), (-128, 127), (-32768, 32767), (16, 235)]);
                Integer::new(format!("{a} < {low} ? {low} : {a} > {high} ? {high} : {a}"), left.bits.max(16))
            }
            16 if left.bits <= SAFE_BITS => Integer::new(format!("__builtin_abs({a})"), left.bits),
            16 | 17 => {
                let element = self.pick(INTEGERS);
                Integer::new(format!("({}){a}", element.name), element.bits)
            }
            18 => Integer::new(format!("{a} >> ({b} & 7)"), left.bits),
            _ => match self.rng.u8(..4) {
                0 => Integer::new(format!("table[{a} & 15]"), 16),
                1 => Integer::new(format!("__builtin_popcount({a})"), 6),
                2 => Integer::new(format!("(int)((uint16_t){a} * 0.75f)"), 16),
                _ => Integer::new(format!("(uint8_t){b} ? (uint32_t){a} / (uint8_t){b} : 1"), 32),
            },
        }
    }

    fn float(&mut self, element: Element, depth: u32) -> String {
        let index = self.long_array();
        let text = match self.rng.u8(..8) {
            0 if depth == 0 => self.pick(&["0.1", "-3", "0", "k"]).into(),
            _ if depth == 0 => self.element(index),
            0 => self.integer(depth).text,
            1 => format!("{} ? {} : {}", self.condition(), self.float(element, depth - 1), self.float(element, 0)),
            2 => format!(
                "{}({})",
                self.pick(&["-", "__builtin_fabs", "__builtin_floor"]),
                self.float(element, depth - 1)
            ),
            _ => {
                let left = self.float(element, depth - 1);
                format!("{left} {} {}", self.pick(&["+", "+", "-", "*", "*", "/"]), self.float(element, depth - 1))
            }
        };
        format!("(({})({text}))", element.name)
    }
}
