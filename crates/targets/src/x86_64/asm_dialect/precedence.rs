//! Operator precedence in Intel's syntax. LLVM gives operators the precedence that they have in C, and shifts to the
//! right with the sign. GNU `as` does neither, so this parses an operand and writes it out fully parenthesized.

use dagr_emit::inline_asm::lexer::name_length;

use super::tokens::{Token, is_blank, is_in, is_register, starts_with_digit};

const MAX_DEPTH: u32 = 100;
/// The amount of a shift is written twice, so nested ones must not go on doubling.
const MAX_AMOUNT_BYTES: usize = 1000;
const SIGN: &str = "0x8000000000000000";
/// The assemblers differ only over the operators that bind less tightly than this.
const ADDITIVE: u8 = 4;

/// The spelling for GNU `as` of a binary operator, and its precedence.
fn binary(token: &str) -> Option<(&'static str, u8)> {
    Some(match &*token.to_ascii_lowercase() {
        "|" | "or" => ("|", 0),
        "^" | "xor" => ("^", 1),
        "&" | "and" => ("&", 2),
        "<<" | "shl" => ("<<", 3),
        ">>" | "shr" => (">>", 3),
        "+" => ("+", ADDITIVE),
        "-" => ("-", ADDITIVE),
        "*" => ("*", 5),
        "/" => ("/", 5),
        "%" | "mod" => ("mod", 5),
        _ => return None,
    })
}

fn is_symbol(token: &str) -> bool {
    let is_name = name_length(token.as_bytes()) > 0 && !starts_with_digit(token);
    let is_label = token.strip_suffix(['f', 'b']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    let is_operator = binary(token).is_some() || token.eq_ignore_ascii_case("not");
    is_name && !is_operator && !is_register(token) || is_label || token.starts_with('"')
}

/// `None` if the operand can stay as it is, or is nothing that LLVM would take.
pub(super) fn parenthesize(operand: &[Token]) -> Option<String> {
    let tokens: Vec<&str> = operand.iter().map(|token| &**token).filter(|token| !is_blank(token)).collect();
    // A size, a segment and `offset` come before the expression, and AVX-512's masks after it.
    let is_introduction = |token: &&str| *token == ":" || is_in("ptr offset", token);
    let start = tokens.iter().rposition(is_introduction).map_or(0, |index| index + 1);
    let end = start + tokens[start..].iter().take_while(|&&token| token != "{").count();
    let expression = &tokens[start..end];
    if !expression.iter().skip(1).any(|token| binary(token).is_some_and(|(_, precedence)| precedence < ADDITIVE)) {
        return None;
    }
    // An address that is relative to the instruction has a symbol. Any other name may as well be a constant.
    let has_one_address = expression.iter().any(|token| token.eq_ignore_ascii_case("rip"))
        && expression.iter().filter(|token| is_symbol(token)).count() == 1;
    let flat = without_brackets(expression);
    let mut parser = Parser { rest: &flat, terms: Vec::new(), has_one_address };
    let displacement = parser.expression(0, 0)?;
    if !parser.rest.is_empty() || tokens[..start].contains(&"[") {
        return None;
    }
    parser.terms.push(displacement);
    let before = tokens[..start].join(" ");
    let sum = parser.terms.join(" + ");
    let after = tokens[end..].concat();
    Some(if expression.contains(&"[") {
        format!(" {before} [{sum}]{after}")
    } else {
        format!(" {before} {sum}{after}")
    })
}

/// Brackets do not group. One that follows an operand adds to it.
fn without_brackets<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let mut flat: Vec<&str> = Vec::new();
    for &token in tokens {
        match token {
            "[" if flat.last().is_some_and(|&last| binary(last).is_none() && last != "(") => flat.push("+"),
            "[" | "]" => {}
            _ => flat.push(token),
        }
    }
    flat
}

struct Parser<'a> {
    rest: &'a [&'a str],
    /// The registers, with their scales, and the symbol. They count as zero in the expression, and are added after it.
    terms: Vec<String>,
    has_one_address: bool,
}

impl Parser<'_> {
    /// Takes the operators that bind at least this tightly.
    fn expression(&mut self, min_precedence: u8, depth: u32) -> Option<String> {
        let mut left = self.operand(depth)?;
        while let Some((operator, precedence)) = self.rest.first().and_then(|token| binary(token))
            && precedence >= min_precedence
        {
            self.rest = &self.rest[1..];
            if let ("*", [register, rest @ ..]) = (operator, self.rest)
                && is_register(register)
            {
                self.terms.push(format!("{register}*{left}"));
                self.rest = rest;
                left = "0".into();
                continue;
            }
            let right = self.expression(precedence + 1, depth)?;
            left = match operator {
                ">>" if right.len() > MAX_AMOUNT_BYTES => return None,
                // The bias makes the number unsigned, and is taken away again once it has been shifted too.
                ">>" => format!("((({left} ^ {SIGN}) >> {right}) - ({SIGN} >> {right}))"),
                _ => format!("({left} {operator} {right})"),
            };
        }
        Some(left)
    }

    fn operand(&mut self, depth: u32) -> Option<String> {
        let token = *self.rest.split_off_first()?;
        if depth > MAX_DEPTH {
            return None;
        }
        match token {
            "-" | "+" | "~" => Some(format!("({token}{})", self.operand(depth + 1)?)),
            "not" | "NOT" => Some(format!("(~{})", self.operand(depth + 1)?)),
            "(" => {
                let inner = self.expression(0, depth + 1)?;
                if *self.rest.split_off_first()? == ")" { Some(inner) } else { None }
            }
            _ if is_register(token) => {
                let mut term = token.to_owned();
                if let ["*", rest @ ..] = self.rest {
                    self.rest = rest;
                    term = format!("{token}*{}", self.operand(depth + 1)?);
                }
                self.terms.push(term);
                Some("0".into())
            }
            _ if let ["@", relocation, rest @ ..] = self.rest => {
                self.terms.push(format!("{token}@{relocation}"));
                self.rest = rest;
                Some("0".into())
            }
            _ if self.has_one_address && is_symbol(token) => {
                self.terms.push(token.into());
                Some("0".into())
            }
            _ if name_length(token.as_bytes()) > 0 || token.starts_with(['"', '\'']) => Some(token.into()),
            _ => None,
        }
    }
}
