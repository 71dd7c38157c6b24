//! A recursive-descent parser, from a line of text to a syntax tree.

use std::iter::Peekable;
use std::vec;

use crate::Result;

pub enum Expression {
    Number(i64),
    Name(String),
    Assign(String, Box<Expression>),
    Call(String, Vec<Expression>),
    Binary(String, Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
    While(Box<[Expression; 2]>),
    Sequence(Vec<Expression>),
}

pub struct Function {
    /// `None` for an expression that is to be run at once.
    pub name: Option<String>,
    pub params: Vec<String>,
    pub body: Expression,
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 3] = [&["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

struct Parser {
    tokens: Peekable<vec::IntoIter<String>>,
}

pub fn parse(line: &str) -> Result<Function> {
    let mut parser = Parser { tokens: tokenize(line).into_iter().peekable() };
    let mut name = None;
    let mut params = Vec::new();
    if parser.eat("fn") {
        name = Some(parser.name()?);
        params = parser.list(Parser::name)?;
    }
    let body = parser.sequence()?;
    match parser.tokens.next() {
        Some(token) => Err(format!("unexpected `{token}`").into()),
        None => Ok(Function { name, params, body }),
    }
}

/// A `#` starts a comment.
fn tokenize(line: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next()
        && first != '#'
    {
        let word_length = rest.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(rest.len());
        let length = match word_length {
            0 if "=!<>".contains(first) && rest[1..].starts_with('=') => 2,
            0 => first.len_utf8(),
            _ => word_length,
        };
        tokens.push(rest[..length].to_owned());
        rest = rest[length..].trim_start();
    }
    tokens
}

impl Parser {
    fn eat(&mut self, token: &str) -> bool {
        self.tokens.next_if(|next| next == token).is_some()
    }

    fn is_at(&mut self, token: &str) -> bool {
        self.tokens.peek().is_some_and(|next| next == token)
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}`").into()) }
    }

    fn name(&mut self) -> Result<String> {
        Ok(self.tokens.next_if(|token| token.starts_with(char::is_alphabetic)).ok_or("expected a name or a number")?)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn sequence(&mut self) -> Result<Expression> {
        let mut steps = vec![self.binary(0)?];
        while self.eat(";") {
            steps.push(self.binary(0)?);
        }
        Ok(Expression::Sequence(steps))
    }

    fn block(&mut self) -> Result<Expression> {
        self.expect("{")?;
        self.sequence_until("}")
    }

    fn sequence_until(&mut self, closing: &str) -> Result<Expression> {
        let inside = self.sequence()?;
        self.expect(closing)?;
        Ok(inside)
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.atom() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(&token.as_str())) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Expression> {
        if let Some(digits) = self.tokens.next_if(|token| token.starts_with(|first: char| first.is_ascii_digit())) {
            Ok(Expression::Number(digits.parse()?))
        } else if self.eat("-") {
            Ok(Expression::Binary("-".into(), Box::new([Expression::Number(0), self.atom()?])))
        } else if self.eat("(") {
            self.sequence_until(")")
        } else if self.eat("while") {
            Ok(Expression::While(Box::new([self.binary(0)?, self.block()?])))
        } else if self.eat("if") {
            let condition = self.binary(0)?;
            let then = self.block()?;
            let otherwise = if self.eat("else") { self.block()? } else { Expression::Number(0) };
            Ok(Expression::If(Box::new([condition, then, otherwise])))
        } else if self.is_at("{") {
            self.block()
        } else {
            self.starting_with_name()
        }
    }

    fn starting_with_name(&mut self) -> Result<Expression> {
        let name = self.name()?;
        if self.eat("=") {
            Ok(Expression::Assign(name, Box::new(self.binary(0)?)))
        } else if self.is_at("(") {
            Ok(Expression::Call(name, self.list(Self::sequence)?))
        } else {
            Ok(Expression::Name(name))
        }
    }
}
