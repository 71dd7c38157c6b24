//! Descriptions as they are written.

mod lexer;
mod parser;

use std::sync::Arc;

pub use self::parser::parse;
use crate::{Place, RuleKind};

pub type Word = Arc<str>;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(i128),
    Text(Word),
    Name(Word),
    /// `head<generics>`
    Generic(Box<Expr>, Vec<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    Attribute(Box<Expr>, Word),
    /// `-`, `~`, `!`, `#` or `once`.
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Let(Word, Box<[Expr; 2]>),
    /// `name @ pattern`
    Bind(Word, Box<Expr>),
    Row(Vec<Expr>),
}

/// The parameters of a family, each with the set that it ranges over, and the condition after `where`.
#[derive(Clone, Debug, Default)]
pub struct Family {
    pub generics: Vec<(Word, Vec<Expr>)>,
    pub condition: Option<Expr>,
}

/// A parameter of a node, or an operand of an instruction.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: Word,
    /// `def`, `early` or `late`.
    pub role: Option<Word>,
    pub kind: Expr,
    /// The words that follow the kind, in pairs: `or mem`, `in rax`, `tied a`.
    pub options: Vec<(Word, Word)>,
}

/// In square brackets, each with its argument if it has one.
#[derive(Clone, Debug)]
pub struct Properties(pub Vec<(Word, Option<Expr>)>);

impl Properties {
    pub fn has(&self, property: &str) -> bool {
        self.0.iter().any(|(name, _)| **name == *property)
    }

    pub fn get(&self, property: &str) -> Option<&Expr> {
        self.0.iter().find(|(name, _)| **name == *property)?.1.as_ref()
    }

    /// One that is not among these.
    pub fn unknown(&self, known: &[&str]) -> Option<&Word> {
        self.0.iter().map(|(name, _)| name).find(|name| !known.contains(&&name[..]))
    }
}

/// A node, a compound operand or an instruction.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Word,
    pub place: Place,
    pub family: Family,
    pub params: Vec<Param>,
    pub result: Option<Expr>,
    pub properties: Properties,
    /// The expression after `=` is the clause `=`. An assignment is the binary operator `=`.
    pub clauses: Vec<(Word, Vec<Expr>)>,
}

impl Declaration {
    pub fn clause(&self, name: &str) -> &[Expr] {
        self.clauses.iter().find(|clause| *clause.0 == *name).map_or(&[], |clause| &clause.1)
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub kind: RuleKind,
    pub name: Word,
    pub place: Place,
    pub family: Family,
    pub properties: Properties,
    /// The compound operand that it makes.
    pub operand: Option<Word>,
    pub pattern: Expr,
    /// Names for formulas, which the guard and the result share.
    pub lets: Vec<(Word, Expr)>,
    pub guard: Option<Expr>,
    pub result: Expr,
    /// Why it is tested and not proved.
    pub tested: Option<Word>,
}

#[derive(Clone, Debug)]
pub struct Set {
    pub columns: Vec<Word>,
    pub members: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub params: Vec<Word>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum Item {
    Set(Word, Set),
    /// With no parameters, it is a named constant.
    Function(Word, Function),
    Node(Declaration),
    Operand(Declaration),
    Inst(Declaration),
    Class(Declaration),
    Registers(Vec<Word>),
    /// Each with those that it implies.
    Features(Vec<(Word, Vec<Expr>)>),
    Rule(Rule),
}
