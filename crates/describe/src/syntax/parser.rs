//! The grammar of descriptions. Words are keywords only where one is expected.

use super::lexer::{OPEN_GENERICS, Token, lex};
use super::*;
use crate::{Result, Source, fail};

/// From the loosest to the tightest.
const OPERATORS: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">=", "<s", "<=s", ">s", ">=s"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>", ">>s"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// The level at which `|` and `>` end an expression, as they do in sets and in generics.
const ADDITIVE: usize = 7;

pub fn parse(source: &Source) -> Result<Vec<(Item, Place)>> {
    let mut parser = Parser::new(&source.text, Place { file: source.name.as_str().into(), line: 1 })?;
    let mut items = Vec::new();
    while *parser.peek() != Token::End {
        let place = parser.place();
        items.push((parser.item()?, place));
    }
    Ok(items)
}

impl Expr {
    /// Parses what stands between braces in an assembly template.
    pub fn parse(text: &str, place: &Place) -> Result<Self> {
        Parser::new(text, place.clone())?.expr()
    }
}

struct Parser {
    /// In reverse.
    tokens: Vec<(Token, Place)>,
}

impl Parser {
    fn new(text: &str, place: Place) -> Result<Self> {
        Ok(Self { tokens: lex(text, place)?.into_iter().rev().collect() })
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.tokens.len() - 1].0
    }

    fn place(&self) -> Place {
        self.tokens[self.tokens.len() - 1].1.clone()
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = match self.peek() {
            Token::Symbol(symbol) => *symbol == text,
            Token::Name(name) => **name == *text,
            _ => false,
        };
        found && self.tokens.pop().is_some()
    }

    fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        fail!(self.place(), "expected {what}, found {:?}", self.peek())
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Result<Word> {
        let Token::Name(name) = self.peek().clone() else { return self.expected("a name") };
        self.tokens.pop();
        Ok(name)
    }

    fn separated<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Empty if `open` does not come next.
    fn bracketed<T>(&mut self, open: &str, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat(open) || self.eat(close) {
            return Ok(Vec::new());
        }
        let items = self.separated(",", item)?;
        self.expect(close).map(|()| items)
    }

    fn after<T>(&mut self, word: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(word).then(|| item(self)).transpose()
    }

    fn item(&mut self) -> Result<Item> {
        let place = self.place();
        Ok(match &*self.name()? {
            "set" => {
                let (name, columns) = (self.name()?, self.bracketed("(", ")", Self::name)?);
                self.expect("=")?;
                Item::Set(name, Set { columns, members: self.members()? })
            }
            "fn" | "const" => {
                let (name, params) = (self.name()?, self.bracketed("(", ")", Self::name)?);
                self.expect("=")?;
                Item::Function(name, Function { params, body: self.expr()? })
            }
            "registers" => Item::Registers(self.separated(",", Self::name)?),
            "features" => {
                Item::Features(self.separated(",", |this| Ok((this.name()?, this.bracketed("(", ")", Self::expr)?)))?)
            }
            "node" => {
                Item::Node(self.declaration(&["=", "poison", "traps", "does", "defines", "known", "signs", "demands"])?)
            }
            "operand" => Item::Operand(self.declaration(&["="])?),
            "class" => Item::Class(self.declaration(&["=", "holds"])?),
            "inst" => Item::Inst(self.declaration(&[
                "asm",
                "encode",
                "does",
                "traps",
                "clobbers",
                "needs",
                "also",
                "intrinsic",
            ])?),
            "combine" => Item::Rule(self.rule(RuleKind::Combine)?),
            "expand" => Item::Rule(self.rule(RuleKind::Expand)?),
            "select" => Item::Rule(self.rule(RuleKind::Select)?),
            word => fail!(place, "`{word}` starts no item"),
        })
    }

    fn members(&mut self) -> Result<Vec<Expr>> {
        self.separated("|", |this| this.binary(ADDITIVE))
    }

    fn family(&mut self) -> Result<Family> {
        let generics = self.bracketed(OPEN_GENERICS, ">", |this| {
            let name = this.name()?;
            this.expect(":")?;
            Ok((name, this.members()?))
        })?;
        Ok(Family { generics, condition: None })
    }

    fn declaration(&mut self, clause_words: &[&'static str]) -> Result<Declaration> {
        let (place, name, mut family) = (self.place(), self.name()?, self.family()?);
        let params = self.bracketed("(", ")", Self::param)?;
        let result = self.after("->", Self::expr)?;
        family.condition = self.after("where", Self::expr)?;
        let properties = self.properties()?;
        let mut clauses = Vec::new();
        while let Some(word) = self.eat_any(clause_words) {
            clauses.push((word.into(), self.separated(",", Self::assignment)?));
        }
        Ok(Declaration { name, place, family, params, result, properties, clauses })
    }

    fn properties(&mut self) -> Result<Properties> {
        let property = |this: &mut Self| {
            let name = this.name()?;
            Ok((name, (!matches!(this.peek(), Token::Symbol(_))).then(|| this.expr()).transpose()?))
        };
        self.bracketed("[", "]", property).map(Properties)
    }

    fn param(&mut self) -> Result<Param> {
        let name = self.name()?;
        self.expect(":")?;
        let (role, kind) = (self.eat_any(&["def", "early", "late"]).map(Word::from), self.postfix()?);
        let mut options = Vec::new();
        while let Some(option) = self.eat_any(&["or", "in", "tied"]) {
            options.push((option.into(), self.name()?));
        }
        Ok(Param { name, role, kind, options })
    }

    fn rule(&mut self, kind: RuleKind) -> Result<Rule> {
        let (place, name, mut family) = (self.place(), self.name()?, self.family()?);
        family.condition = self.after("where", Self::expr)?;
        let (properties, operand) = (self.properties()?, self.after("as", Self::name)?);
        self.expect(":")?;
        let pattern = self.expr()?;
        let lets = self.after("with", |this| this.separated(",", Self::binding))?.unwrap_or_default();
        let guard = self.after("if", Self::expr)?;
        self.expect("=>")?;
        let result = self.expr()?;
        let tested = match self.after("tested", Self::primary)?.map(|reason| reason.kind) {
            Some(ExprKind::Text(reason)) => Some(reason),
            Some(_) => fail!(place, "`tested` takes a reason, in quotes"),
            None => None,
        };
        Ok(Rule { kind, name, place, family, properties, operand, pattern, lets, guard, result, tested })
    }

    fn binding(&mut self) -> Result<(Word, Expr)> {
        let name = self.name()?;
        self.expect("=")?;
        Ok((name, self.expr()?))
    }

    fn assignment(&mut self) -> Result<Expr> {
        let (place, left) = (self.place(), self.expr()?);
        Ok(match self.after("=", Self::expr)? {
            Some(right) => Expr { kind: ExprKind::Binary("=", Box::new([left, right])), place },
            None => left,
        })
    }

    fn expr(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.eat_any(operators) {
            let place = left.place.clone();
            left = Expr { kind: ExprKind::Binary(operator, Box::new([left, self.binary(level + 1)?])), place };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let place = self.place();
        match self.eat_any(&["-", "~", "!", "#", "once"]) {
            Some(operator) => Ok(Expr { kind: ExprKind::Unary(operator, Box::new(self.unary()?)), place }),
            None => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        loop {
            let place = expr.place.clone();
            let kind = match self.peek() {
                Token::Symbol("(") => ExprKind::Call(Box::new(expr), self.bracketed("(", ")", Self::expr)?),
                Token::Symbol(OPEN_GENERICS) => {
                    ExprKind::Generic(Box::new(expr), self.bracketed(OPEN_GENERICS, ">", |this| this.binary(ADDITIVE))?)
                }
                Token::Symbol(".") => ExprKind::Attribute(Box::new(expr), self.expect(".").and_then(|()| self.name())?),
                _ => return Ok(expr),
            };
            expr = Expr { kind, place };
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let place = self.place();
        let kind = match self.peek().clone() {
            Token::Symbol("(") => match self.bracketed("(", ")", Self::expr)? {
                row if row.len() == 1 => return Ok(row[0].clone()),
                row => ExprKind::Row(row),
            },
            Token::Number(number) if self.tokens.pop().is_some() => ExprKind::Number(number),
            Token::Text(text) if self.tokens.pop().is_some() => ExprKind::Text(text),
            _ if self.eat("if") => {
                let (condition, then) = (self.expr()?, self.block()?);
                self.expect("else")?;
                let otherwise = if *self.peek() == Token::Symbol("{") { self.block()? } else { self.primary()? };
                ExprKind::If(Box::new([condition, then, otherwise]))
            }
            _ if self.eat("let") => {
                let bindings = self.separated(",", Self::binding)?;
                self.expect("in")?;
                let nest = |body, (name, value)| Expr {
                    kind: ExprKind::Let(name, Box::new([value, body])),
                    place: place.clone(),
                };
                return Ok(bindings.into_iter().rev().fold(self.expr()?, nest));
            }
            Token::Name(name) => {
                self.tokens.pop();
                if self.eat("@") { ExprKind::Bind(name, Box::new(self.unary()?)) } else { ExprKind::Name(name) }
            }
            _ => return self.expected("an expression"),
        };
        Ok(Expr { kind, place })
    }

    fn block(&mut self) -> Result<Expr> {
        self.expect("{")?;
        let body = self.expr()?;
        self.expect("}").map(|()| body)
    }
}
