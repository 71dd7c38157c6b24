//! From a line of text to a tree.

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

struct Parser(Peekable<vec::IntoIter<String>>);

pub fn parse(line: &str) -> Result<Function> {
    let (mut tokens, mut rest) = (Vec::new(), line.trim_start());
    while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
        let length = match rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()) {
            0 if "=!<>".contains(first) && rest[1..].starts_with('=') => 2,
            0 => first.len_utf8(),
            word => word,
        };
        tokens.push(rest[..length].to_owned());
        rest = rest[length..].trim_start();
    }
    let mut parser = Parser(tokens.into_iter().peekable());
    let name = parser.eat("fn").then(|| parser.name()).transpose()?;
    let params = if name.is_some() { parser.list(Parser::name)? } else { Vec::new() };
    let body = parser.sequence()?;
    parser.0.next().map_or(Ok(Function { name, params, body }), |token| Err(format!("unexpected `{token}`").into()))
}

impl Parser {
    fn eat(&mut self, token: &str) -> bool {
        self.0.next_if(|next| next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}`").into()) }
    }

    fn name(&mut self) -> Result<String> {
        Ok(self.0.next_if(|token| token.starts_with(char::is_alphabetic)).ok_or("expected a name or a number")?)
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
        self.sequence().and_then(|inside| self.expect("}").map(|()| inside))
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.atom() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.0.next_if(|token| operators.contains(&token.as_str())) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Expression> {
        Ok(match self.0.next_if(|token| token.starts_with(|first: char| first.is_ascii_digit())) {
            Some(digits) => Expression::Number(digits.parse()?),
            None if self.eat("-") => Expression::Binary("-".into(), Box::new([Expression::Number(0), self.atom()?])),
            None if self.eat("(") => self.sequence().and_then(|inside| self.expect(")").map(|()| inside))?,
            None if self.eat("while") => Expression::While(Box::new([self.binary(0)?, self.block()?])),
            None if self.eat("if") => {
                let (condition, then) = (self.binary(0)?, self.block()?);
                let otherwise = if self.eat("else") { self.block()? } else { Expression::Number(0) };
                Expression::If(Box::new([condition, then, otherwise]))
            }
            None if self.0.peek().is_some_and(|token| token == "{") => self.block()?,
            None => match self.name()? {
                name if self.eat("=") => Expression::Assign(name, Box::new(self.binary(0)?)),
                name if self.0.peek().is_some_and(|token| token == "(") => {
                    Expression::Call(name, self.list(Self::sequence)?)
                }
                name => Expression::Name(name),
            },
        })
    }
}
