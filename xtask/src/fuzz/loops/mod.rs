//! Random loops over arrays in C, for the vectorizer. `driver.c` runs each with awkward trip counts, on arrays that
//! overlap or that have an unmapped page just beyond the last element that the loop touches.

mod expressions;

use fastrand::Rng;

use self::expressions::{BOOL, ELEMENTS, Element, INTEGERS};

const KERNELS: usize = 16;
const PLAIN_HEAD: &str = "for (; i < n; i++)";
const ARRAY_NAMES: [&str; 3] = ["a", "b", "c"];

struct Array {
    element: Element,
    /// In elements. Zero stands for the variable `s`.
    stride: i32,
    is_reversed: bool,
    /// It is touched only while `i < k`.
    is_short: bool,
    /// The least and the greatest offset with which it has been touched.
    offsets: Option<(i32, i32)>,
}

/// Writes one kernel. `i` is the number of the iteration, or counts down if the loop does.
struct Writer<'a> {
    rng: &'a mut Rng,
    arrays: Vec<Array>,
    /// The pointers advance, and are not indexed by `i`.
    steps_pointers: bool,
    /// The values that iterations pass on, each with its declaration and its hash.
    variables: Vec<(String, String)>,
}

pub fn program(rng: &mut Rng) -> String {
    let mut kernels = String::new();
    let mut calls = String::new();
    for number in 0..KERNELS {
        let (kernel, call) = Writer::new(rng).kernel(&format!("kernel{number}"));
        kernels += &kernel;
        calls += &call;
    }
    format!("{}{kernels}\nint main(void) {{\n  map_regions();\n{calls}}}\n", include_str!("driver.c"))
}

impl<'a> Writer<'a> {
    fn new(rng: &'a mut Rng) -> Self {
        let mut writer = Self { rng, arrays: Vec::new(), steps_pointers: false, variables: Vec::new() };
        writer.steps_pointers = writer.one_in(6);
        // Bytes and halfwords come more often, since only they are computed in narrower lanes.
        let choices = if writer.one_in(3) { &INTEGERS[..4] } else { &ELEMENTS };
        let usual = writer.pick(choices);
        for index in 0..ARRAY_NAMES.len() {
            let array = Array {
                element: if writer.one_in(3) { writer.pick(&ELEMENTS) } else { usual },
                stride: if writer.one_in(4) { writer.pick(&[0, 2, 2, 3, 4, 5]) } else { 1 },
                is_reversed: !writer.steps_pointers && writer.one_in(6),
                is_short: index == 2 && writer.one_in(6),
                offsets: None,
            };
            writer.arrays.push(array);
        }
        writer
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// Returns its definition, and the statement that runs it.
    fn kernel(mut self, name: &str) -> (String, String) {
        let fixed_count = if self.one_in(5) { self.pick(&[67, 70, 96, 100, 128]) } else { 0 };
        let head = self.head();
        let mut statements: Vec<_> = (0..self.rng.u32(1..4)).map(|_| self.statement()).collect();
        if self.one_in(8) {
            let exit = self.pick(&["if (i == k) break;", "if ((unsigned long)i >= k) return i;"]);
            statements.insert(self.rng.usize(..=statements.len()), exit.into());
        }
        let may_overlap = !self.one_in(3);
        let restrict = if may_overlap { "" } else { "restrict " };

        let mut text = format!("\n__attribute__((noinline)) static uint64_t {name}(void *{restrict}a_, ");
        text += &format!("void *{restrict}b_, void *{restrict}c_, long n_, long k, long s) {{\n");
        let counter = self.pick(&["int", "int", "long", "unsigned", "unsigned long"]);
        let count = if fixed_count == 0 { "n_".into() } else { fixed_count.to_string() };
        text += &format!("  {counter} i = 0, n = {count};\n");
        let mut descriptions = String::new();
        for (array, name) in self.arrays.iter().zip(ARRAY_NAMES) {
            let Element { name: ty, bits, is_float, .. } = array.element;
            text += &format!("  {ty} *{name} = {name}_;\n");
            let number = ELEMENTS.iter().position(|element| element.name == ty).unwrap_or_default();
            let (low, high) = array.offsets.unwrap_or_default();
            descriptions +=
                &format!("{{{number}, {}, {}, {}, {low}, {high}, ", bits / 8, u8::from(is_float), array.stride);
            descriptions += &format!("{}, {}}}, ", u8::from(array.is_short), u8::from(may_overlap));
        }
        for (declaration, _) in &self.variables {
            text += &format!("  {declaration};\n");
        }
        let body = format!("{{\n    {}\n  }}\n", statements.join("\n    "));
        // The loop then starts from the values that another has left.
        if head == PLAIN_HEAD && self.one_in(2) {
            text += &format!("{}  for (; i < n / 3; i++) {body}", self.pragma());
        }
        text += &format!("{}  {head} {body}  return i", self.pragma());
        for (_, hash) in &self.variables {
            text += &format!(" * 31ull + {hash}");
        }
        let call = format!("    run(\"{name}\", {name}, {fixed_count}, (struct array[]){{{descriptions}}});\n");
        (text + ";\n}\n", call)
    }

    /// Most loops ask for vectors, so that the cost model hides no way of making them.
    fn pragma(&mut self) -> String {
        let options = match self.rng.u8(..8) {
            0..2 => return String::new(),
            2..5 => "vectorize(enable)".into(),
            5 => format!("interleave_count({})", self.pick(&[2, 4])),
            _ => format!("vectorize_width({})", self.pick(&[2, 4, 8, 16])),
        };
        format!("#pragma clang loop {options}\n")
    }

    fn head(&mut self) -> String {
        if self.steps_pointers {
            let step = |(array, name): (&Array, &str)| match array.stride {
                0 => format!(", {name} += s"),
                stride => format!(", {name} += {stride}"),
            };
            let steps = String::from_iter(self.arrays.iter().zip(ARRAY_NAMES).map(step));
            return format!("for (long left = n; {}; left--, i++{steps})", self.pick(&["left", "left > 0"]));
        }
        let heads = [
            PLAIN_HEAD,
            PLAIN_HEAD,
            "for (; i != n; i++)",
            "for (; i + 1 <= n; i++)",
            "for (i = n; i-- > 0;)",
            "for (long j = k; j < k + 3 * (long)n; j += 3, i++)",
        ];
        self.pick(&heads).into()
    }

    /// An element of an array, at an offset from that of the first iteration.
    fn first_element(&mut self, index: usize, offset: i32) -> String {
        let array = &mut self.arrays[index];
        let (low, high) = array.offsets.unwrap_or((offset, offset));
        array.offsets = Some((low.min(offset), high.max(offset)));
        format!("{}[{offset}]", ARRAY_NAMES[index])
    }

    /// The same for this iteration, as a rule.
    fn element_at(&mut self, index: usize, offset: i32) -> String {
        let first = self.first_element(index, offset);
        if self.steps_pointers || self.one_in(24) {
            return first;
        }
        let Array { stride, is_reversed, is_short, .. } = self.arrays[index];
        let position = if is_reversed && !is_short {
            "(n - 1 - i)"
        } else if self.one_in(12) {
            self.pick(&["((long)i < 0 ? (long)i + k : (long)i)", "(k & 1 ? i : 0)"])
        } else {
            "i"
        };
        let stride = if stride == 0 { "s".into() } else { stride.to_string() };
        let name = ARRAY_NAMES[index];
        if offset >= 0 {
            format!("{name}[{position} * {stride} + {offset}]")
        } else {
            format!("({name} + {offset})[{position} * {stride}]")
        }
    }

    fn element(&mut self, index: usize) -> String {
        let offset = match self.rng.u8(..8) {
            0 => self.pick(&[-9, -4, -2, -1, 1, 2, 3, 4, 8, 16]),
            _ => self.rng.i32(0..self.arrays[index].stride.max(1)),
        };
        self.element_at(index, offset)
    }

    /// One that may be touched in every iteration.
    fn long_array(&mut self) -> usize {
        self.rng.usize(..self.arrays.len() - usize::from(self.arrays[2].is_short))
    }

    fn statement(&mut self) -> String {
        let index = if self.one_in(4) { self.long_array() } else { 0 };
        let element = self.arrays[index].element;
        match self.rng.u8(..18) {
            0..3 if self.arrays[2].is_short => {
                let short = self.element(2);
                match self.rng.bool() {
                    true => format!("if (i < k) {short} = {};", self.value(self.arrays[2].element)),
                    false => format!("{} = i < k ? {short} > 3 : 7;", self.element(index)),
                }
            }
            0..6 => self.assignments(index),
            6 => format!("if ({}) {{ {} }}", self.condition(), self.statement()),
            7 => {
                let place = self.element(index);
                let values = [(); 3].map(|()| self.value(element));
                let [first, second, third] = values.map(|value| format!("{place} = {value};"));
                format!("if ({}) {first} else if ({}) {second} else {third}", self.condition(), self.condition())
            }
            8 => {
                let place = self.element(index);
                let [first, second] = [(); 2].map(|()| format!("{place} = {}; break;", self.value(element)));
                format!(
                    "switch ({} & 7) {{ case 1: case 4: {first} case 2: {place} = 9; break; default: {second} }}",
                    self.integer(1).text
                )
            }
            9 => {
                let last = self.variable(element, "1");
                let next = self.value(element);
                format!(
                    "{{ {} next = {next}; {} = next > {last} ? {last} : 5; {last} = next; }}",
                    element.name,
                    self.element(index)
                )
            }
            10 => self.float_reduction(),
            11 if !self.steps_pointers => {
                let place = self.first_element(index, 0);
                let old = if element.is_float || self.one_in(3) { "0".into() } else { format!("(uint64_t){place}") };
                format!("{place} = {old} {} {};", self.pick(&["+", "-"]), self.integer(2).text)
            }
            12 => {
                let flag = self.variable(BOOL, "k & 1");
                let op = self.pick(&["&", "|", "^", "&&", "||"]);
                format!("{flag} = {flag} {op} ({});", self.condition())
            }
            _ => self.integer_reduction(),
        }
    }

    /// Assigns each member of a stride, or most of them, perhaps from all those of another array.
    fn assignments(&mut self, index: usize) -> String {
        let source = self.long_array();
        let members: Vec<_> = (0..self.arrays[source].stride).map(|offset| self.element_at(source, offset)).collect();
        let mut offsets: Vec<_> = (0..self.arrays[index].stride.max(1)).collect();
        self.rng.shuffle(&mut offsets);
        if offsets.len() > 1 && self.one_in(5) {
            offsets.pop();
        }
        let shift = if self.one_in(6) { self.rng.i32(-5..6) } else { 0 };
        let mut text = String::new();
        for offset in offsets {
            let value = self.value(self.arrays[index].element);
            let value =
                if members.len() > 1 { format!("({} > 3) ? {value} : 2", members.join(" > 3) ^ (")) } else { value };
            text += &format!("{} = {value}; ", self.element_at(index, offset + shift));
        }
        text
    }

    /// Declares a variable before the loop, which is part of the result.
    fn variable(&mut self, element: Element, start: &str) -> String {
        let name = format!("v{}", self.variables.len());
        let hash = if element.is_float { format!("bits_of({name})") } else { name.clone() };
        self.variables.push((format!("{} {name} = {start}", element.name), hash));
        name
    }

    fn integer_reduction(&mut self) -> String {
        let element = self.pick(INTEGERS);
        let total = self.variable(element, "k + 1");
        let term = self.value(element);
        let wrapping = if element.bits == 64 { "uint64_t" } else { "uint32_t" };
        let step = match self.rng.u8(..10) {
            0..6 => format!(
                "{total} = ({wrapping}){total} {} {term};",
                self.pick(&["+", "+", "+", "-", "*", "&", "|", "^"])
            ),
            6..8 => {
                format!("{{ {} x = {term}; if (x {} {total}) {total} = x; }}", element.name, self.pick(&["<", ">="]))
            }
            8 => format!("if ({}) {total} = {};", self.condition(), self.pick(&["3", "s", "i"])),
            _ => format!("{total} = ({wrapping}){total} + {term} + {};", self.value(element)),
        };
        if self.one_in(4) { format!("if ({}) {{ {step} }}", self.condition()) } else { step }
    }

    /// Where the order is free, the terms are small whole numbers, whose sum is exact.
    fn float_reduction(&mut self) -> String {
        let element = self.pick(&ELEMENTS[INTEGERS.len()..]);
        let total = self.variable(element, "k + 1");
        let small = format!("{} x = 1 + (int)({} & 63);", element.name, self.integer(2).text);
        let step = match self.rng.u8(..5) {
            0 => return format!("{total} += {};", self.value(element)),
            1 => format!("{total} = x {} {total} ? x : {total};", self.pick(&["<", ">"])),
            2 => format!("{total} += x * x;"),
            _ => format!("{total} {}= x;", self.pick(&["+", "-"])),
        };
        format!("{{ {small} {{ _Pragma(\"float_control(precise, off)\") {step} }} }}")
    }
}
