//! A recursive-descent parser for descriptions. No word is reserved: a word is a keyword only where one is expected.

use super::ast::{
    Clause, Declaration, Expr, ExprKind, Family, Feature, FormatPart, Function, Generic, Ident, Item, Param,
    Properties, Property, Rule, RuleKind, Set,
};
use super::lexer::{OPEN_GENERICS, Token, lex};
use crate::error::{Location, Result, fail};
use crate::source::Source;

/// The binary operators by level of precedence, from the loosest to the tightest.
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

/// The level of `+` and `-`. Members of sets and generic arguments are parsed at it, so that `|` and `>` end them.
const ADDITIVE: usize = 7;

const NODE_CLAUSES: &[&str] = &["=", "poison", "traps", "does", "defines", "known", "signs", "demands"];
const OPERAND_CLAUSES: &[&str] = &["="];
const CLASS_CLAUSES: &[&str] = &["=", "holds"];
const INST_CLAUSES: &[&str] = &["asm", "encode", "does", "traps", "clobbers", "needs", "also", "intrinsic"];

pub fn parse(source: &Source) -> Result<Vec<(Item, Location)>> {
    let mut parser = Parser::new(&source.text, Location { file: source.name.as_str().into(), line: 1 })?;
    let mut items = Vec::new();
    while *parser.peek() != Token::End {
        let location = parser.location();
        items.push((parser.item()?, location));
    }
    Ok(items)
}

/// Parses an expression by itself, such as what stands between braces in an assembly template.
pub fn parse_expr(text: &str, location: &Location) -> Result<Expr> {
    Parser::new(text, location.clone())?.expr()
}

struct Parser {
    tokens: Vec<(Token, Location)>,
    /// The index of the next token. It never passes [`Token::End`].
    next: usize,
}

/// Tokens, and lists of things.
impl Parser {
    fn new(text: &str, location: Location) -> Result<Self> {
        Ok(Self { tokens: lex(text, location)?, next: 0 })
    }

    fn peek(&self) -> &Token {
        let (token, _) = &self.tokens[self.next];
        token
    }

    fn location(&self) -> Location {
        let (_, location) = &self.tokens[self.next];
        location.clone()
    }

    fn advance(&mut self) {
        self.next += 1;
    }

    /// Consumes the next token if it is this symbol or keyword.
    fn eat(&mut self, text: &str) -> bool {
        let is_next = match self.peek() {
            Token::Symbol(symbol) => *symbol == text,
            Token::Name(name) => **name == *text,
            _ => false,
        };
        if is_next {
            self.advance();
        }
        is_next
    }

    fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        fail!(self.location(), "expected {what}, found {:?}", self.peek())
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Result<Ident> {
        let Token::Name(name) = self.peek().clone() else { return self.expected("a name") };
        self.advance();
        Ok(name)
    }

    /// Parses one item or more.
    fn separated<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses a list with commas between brackets. The list is empty if `open` does not come next.
    fn bracketed<T>(&mut self, open: &str, close: &str, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat(open) || self.eat(close) {
            return Ok(Vec::new());
        }
        let items = self.separated(",", item)?;
        self.expect(close)?;
        Ok(items)
    }

    /// Parses an item if `keyword` comes next to introduce it.
    fn optional<T>(&mut self, keyword: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(keyword) { Ok(Some(item(self)?)) } else { Ok(None) }
    }
}

/// Items.
impl Parser {
    fn item(&mut self) -> Result<Item> {
        let location = self.location();
        match &*self.name()? {
            "set" => self.set(),
            "fn" | "const" => self.function(),
            "registers" => self.separated(",", Self::name).map(Item::Registers),
            "relocations" => self.separated(",", Self::name).map(Item::Relocations),
            "format" => self.format(),
            "features" => self.separated(",", Self::feature).map(Item::Features),
            "node" => self.declaration(NODE_CLAUSES).map(Item::Node),
            "operand" => self.declaration(OPERAND_CLAUSES).map(Item::Operand),
            "class" => self.declaration(CLASS_CLAUSES).map(Item::Class),
            "inst" => self.declaration(INST_CLAUSES).map(Item::Inst),
            "combine" => self.rule(RuleKind::Combine),
            "expand" => self.rule(RuleKind::Expand),
            "select" => self.rule(RuleKind::Select),
            word => fail!(location, "`{word}` starts no item"),
        }
    }

    fn set(&mut self) -> Result<Item> {
        let name = self.name()?;
        let columns = self.bracketed("(", ")", Self::name)?;
        self.expect("=")?;
        let members = self.members()?;
        Ok(Item::Set(name, Set { columns, members }))
    }

    fn function(&mut self) -> Result<Item> {
        let name = self.name()?;
        let params = self.bracketed("(", ")", Self::name)?;
        self.expect("=")?;
        let body = self.expr()?;
        Ok(Item::Function(name, Function { params, body }))
    }

    fn format(&mut self) -> Result<Item> {
        let name = self.name()?;
        self.expect("=")?;
        Ok(Item::Format(name, self.separated(",", Self::format_part)?))
    }

    fn format_part(&mut self) -> Result<FormatPart> {
        if let Token::Text(digits) = self.peek().clone() {
            self.advance();
            return Ok(FormatPart::Bits(digits));
        }
        let names = self.separated("|", Self::name)?;
        self.expect(":")?;
        let width = self.bit_count()?;
        let lowest = self.optional("from", Self::bit_count)?.unwrap_or(0);
        Ok(FormatPart::Field { names, width, lowest })
    }

    fn bit_count(&mut self) -> Result<u32> {
        let Token::Number(count @ 0..=32) = *self.peek() else { return self.expected("a number up to 32") };
        self.advance();
        Ok(count as u32)
    }

    fn feature(&mut self) -> Result<Feature> {
        let name = self.name()?;
        let implies = self.bracketed("(", ")", Self::expr)?;
        Ok(Feature { name, implies })
    }

    fn members(&mut self) -> Result<Vec<Expr>> {
        self.separated("|", Self::additive)
    }

    fn generic(&mut self) -> Result<Generic> {
        let name = self.name()?;
        self.expect(":")?;
        let members = self.members()?;
        Ok(Generic { name, members })
    }

    fn declaration(&mut self, clause_keywords: &[&'static str]) -> Result<Declaration> {
        let location = self.location();
        let name = self.name()?;
        let generics = self.bracketed(OPEN_GENERICS, ">", Self::generic)?;
        let params = self.bracketed("(", ")", Self::param)?;
        let result = self.optional("->", Self::expr)?;
        let condition = self.optional("where", Self::expr)?;
        let properties = self.properties()?;
        let mut clauses = Vec::new();
        while let Some(keyword) = self.eat_any(clause_keywords) {
            clauses.push(Clause { keyword, exprs: self.separated(",", Self::assignment)? });
        }
        Ok(Declaration { name, location, family: Family { generics, condition }, params, result, properties, clauses })
    }

    fn properties(&mut self) -> Result<Properties> {
        self.bracketed("[", "]", Self::property).map(Properties)
    }

    fn property(&mut self) -> Result<Property> {
        let name = self.name()?;
        let argument = if matches!(self.peek(), Token::Symbol(_)) { None } else { Some(self.expr()?) };
        Ok(Property { name, argument })
    }

    fn param(&mut self) -> Result<Param> {
        let name = self.name()?;
        self.expect(":")?;
        let role = self.eat_any(&["def", "early", "late"]);
        let kind = self.postfix()?;
        let mut options = Vec::new();
        while let Some(keyword) = self.eat_any(&["or", "in", "tied"]) {
            options.push((keyword, self.name()?));
        }
        let condition = self.optional("if", Self::expr)?;
        Ok(Param { name, role, kind, options, condition })
    }

    fn rule(&mut self, kind: RuleKind) -> Result<Item> {
        let location = self.location();
        let name = self.name()?;
        let generics = self.bracketed(OPEN_GENERICS, ">", Self::generic)?;
        let condition = self.optional("where", Self::expr)?;
        let properties = self.properties()?;
        let compound = self.optional("as", Self::name)?;
        self.expect(":")?;
        let pattern = self.expr()?;
        let bindings = self.optional("with", Self::bindings)?.unwrap_or_default();
        let guard = self.optional("if", Self::expr)?;
        self.expect("=>")?;
        let result = self.expr()?;
        let tested = match self.optional("tested", Self::primary)?.map(|reason| reason.kind) {
            Some(ExprKind::Text(reason)) => Some(reason),
            Some(_) => fail!(location, "`tested` takes a reason, in quotes"),
            None => None,
        };
        let family = Family { generics, condition };
        let rule =
            Rule { kind, name, location, family, properties, compound, pattern, bindings, guard, result, tested };
        Ok(Item::Rule(Box::new(rule)))
    }

    fn bindings(&mut self) -> Result<Vec<(Ident, Expr)>> {
        self.separated(",", |parser| {
            let name = parser.name()?;
            parser.expect("=")?;
            Ok((name, parser.expr()?))
        })
    }

    /// Parses `left = right`, or an expression by itself.
    fn assignment(&mut self) -> Result<Expr> {
        self.optional_pair("=")
    }

    /// Parses `name: value`, or an expression by itself.
    fn argument(&mut self) -> Result<Expr> {
        self.optional_pair(":")
    }

    fn optional_pair(&mut self, operator: &'static str) -> Result<Expr> {
        let location = self.location();
        let left = self.expr()?;
        if !self.eat(operator) {
            return Ok(left);
        }
        let right = self.expr()?;
        Ok(Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), location })
    }
}

/// Expressions.
impl Parser {
    fn expr(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    fn additive(&mut self) -> Result<Expr> {
        self.binary(ADDITIVE)
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.eat_any(operators) {
            let location = left.location.clone();
            let right = self.binary(level + 1)?;
            left = Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), location };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expr> {
        let location = self.location();
        match self.eat_any(&["-", "~", "!", "#", "once", "shared", "maybe"]) {
            Some(operator) => Ok(Expr { kind: ExprKind::Unary(operator, Box::new(self.unary()?)), location }),
            None => self.postfix(),
        }
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        loop {
            let location = expr.location.clone();
            let kind = match self.peek() {
                Token::Symbol("(") => ExprKind::Call(Box::new(expr), self.bracketed("(", ")", Self::argument)?),
                Token::Symbol(OPEN_GENERICS) => {
                    ExprKind::Generic(Box::new(expr), self.bracketed(OPEN_GENERICS, ">", Self::additive)?)
                }
                Token::Symbol(".") => {
                    self.advance();
                    ExprKind::Attribute(Box::new(expr), self.name()?)
                }
                _ => return Ok(expr),
            };
            expr = Expr { kind, location };
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let location = self.location();
        if self.eat("if") {
            return self.if_else(location);
        }
        if self.eat("let") {
            return self.let_in(location);
        }
        let kind = match self.peek().clone() {
            Token::Symbol("(") => {
                let mut cells = self.bracketed("(", ")", Self::expr)?;
                if cells.len() == 1 {
                    return Ok(cells.remove(0));
                }
                ExprKind::Row(cells)
            }
            Token::Number(number) => {
                self.advance();
                ExprKind::Number(number)
            }
            Token::Text(text) => {
                self.advance();
                ExprKind::Text(text)
            }
            Token::Name(name) => {
                self.advance();
                if self.eat("@") { ExprKind::Bind(name, Box::new(self.unary()?)) } else { ExprKind::Name(name) }
            }
            _ => return self.expected("an expression"),
        };
        Ok(Expr { kind, location })
    }

    fn if_else(&mut self, location: Location) -> Result<Expr> {
        let condition = Box::new(self.expr()?);
        let then = Box::new(self.block()?);
        self.expect("else")?;
        let otherwise = Box::new(if *self.peek() == Token::Symbol("{") { self.block()? } else { self.primary()? });
        Ok(Expr { kind: ExprKind::If { condition, then, otherwise }, location })
    }

    /// A `let` with several bindings becomes nested ones.
    fn let_in(&mut self, location: Location) -> Result<Expr> {
        let bindings = self.bindings()?;
        self.expect("in")?;
        let mut expr = self.expr()?;
        for (name, value) in bindings.into_iter().rev() {
            let kind = ExprKind::Let { name, value: Box::new(value), body: Box::new(expr) };
            expr = Expr { kind, location: location.clone() };
        }
        Ok(expr)
    }

    fn block(&mut self) -> Result<Expr> {
        self.expect("{")?;
        let body = self.expr()?;
        self.expect("}")?;
        Ok(body)
    }
}
