//! The abstract syntax tree: descriptions as they are written, with no name resolved.

use std::sync::Arc;

use crate::error::{Location, Result, fail};

pub type Ident = Arc<str>;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(i128),
    Text(Arc<str>),
    Name(Ident),
    /// `head<generics>`
    Generic(Box<Expr>, Vec<Expr>),
    /// `callee(args)`. A named argument is the binary operator `:`.
    Call(Box<Expr>, Vec<Expr>),
    /// `base.name`
    Attribute(Box<Expr>, Ident),
    /// The operator is `-`, `~`, `!`, `#` or `once`.
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// `let name = value in body`
    Let {
        name: Ident,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    /// `name @ pattern`
    Bind(Ident, Box<Expr>),
    /// `(a, b)`, which is a member of a set that has columns.
    Row(Vec<Expr>),
}

impl Expr {
    pub fn as_name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub fn is_name(&self, name: &str) -> bool {
        self.as_name() == Some(name)
    }

    /// The name in `name` or in `name<generics>`.
    pub fn head_name(&self) -> Result<&str> {
        match &self.kind {
            ExprKind::Name(name) => Ok(name),
            ExprKind::Generic(head, _) => head.head_name(),
            _ => fail!(self.location, "expected a name"),
        }
    }
}

/// The generic parameters of an item, which stands for all their combinations that satisfy the condition.
#[derive(Clone, Debug)]
pub struct Family {
    pub generics: Vec<Generic>,
    /// What follows `where`.
    pub condition: Option<Expr>,
}

/// A generic parameter: `T: word | f32`.
#[derive(Clone, Debug)]
pub struct Generic {
    pub name: Ident,
    /// The values and the sets that it ranges over.
    pub members: Vec<Expr>,
}

/// A parameter of a node, or an operand of an instruction.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: Ident,
    /// `def`, `early` or `late`.
    pub role: Option<&'static str>,
    pub kind: Expr,
    /// The pairs of a keyword and a name that follow the kind: `or mem`, `in r0`, `tied a`.
    pub options: Vec<(&'static str, Ident)>,
    /// Only the members of a family for which this holds have the operand.
    pub condition: Option<Expr>,
}

impl Param {
    /// The names that follow `keyword` among the options.
    pub fn options(&self, keyword: &str) -> impl Iterator<Item = &Ident> {
        self.options.iter().filter(move |(found, _)| *found == keyword).map(|(_, name)| name)
    }
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: Ident,
    pub argument: Option<Expr>,
}

/// The list in square brackets.
#[derive(Clone, Debug)]
pub struct Properties(pub Vec<Property>);

impl Properties {
    pub fn iter(&self) -> impl Iterator<Item = &Property> {
        self.0.iter()
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|property| *property.name == *name)
    }

    pub fn argument(&self, name: &str) -> Option<&Expr> {
        self.iter().find(|property| *property.name == *name)?.argument.as_ref()
    }

    /// The name of the first property that is not among `known`.
    pub fn find_unknown(&self, known: &[&str]) -> Option<&str> {
        self.iter().map(|property| &*property.name).find(|name| !known.contains(name))
    }
}

/// A keyword and the expressions after it, such as `does d = a + b, flags = 0`.
#[derive(Clone, Debug)]
pub struct Clause {
    /// The value of a declaration follows the keyword `=`.
    pub keyword: &'static str,
    /// An assignment is the binary operator `=`.
    pub exprs: Vec<Expr>,
}

/// A node, a register class, a compound operand or an instruction.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Ident,
    pub location: Location,
    pub family: Family,
    pub params: Vec<Param>,
    pub result: Option<Expr>,
    pub properties: Properties,
    pub clauses: Vec<Clause>,
}

impl Declaration {
    /// The expressions of a clause. There are none if the clause is absent.
    pub fn clause(&self, keyword: &str) -> &[Expr] {
        self.clauses.iter().find(|clause| clause.keyword == keyword).map_or(&[], |clause| &clause.exprs)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    /// A DAG combine.
    Combine,
    /// An expansion, for operation legalization.
    Expand,
    /// A pattern for instruction selection.
    Select,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub kind: RuleKind,
    pub name: Ident,
    pub location: Location,
    pub family: Family,
    pub properties: Properties,
    /// The compound operand that the rule selects, which follows `as`.
    pub compound: Option<Ident>,
    pub pattern: Expr,
    /// The formulas that follow `with`. The guard and the result share them.
    pub bindings: Vec<(Ident, Expr)>,
    pub guard: Option<Expr>,
    pub result: Expr,
    /// The reason why the rule is tested and not proved.
    pub tested: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct Set {
    pub columns: Vec<Ident>,
    pub members: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub params: Vec<Ident>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Feature {
    pub name: Ident,
    pub implies: Vec<Expr>,
}

/// A run of bits in an instruction format.
#[derive(Clone, Debug)]
pub enum FormatPart {
    /// Fixed bits, as binary digits.
    Bits(Arc<str>),
    /// `name|other_name:width from lowest`, which holds `width` bits of a value, from its bit `lowest` up.
    Field { names: Vec<Ident>, width: u32, lowest: u32 },
}

#[derive(Clone, Debug)]
pub enum Item {
    /// An instruction format, from its highest bit to its lowest.
    Format(Ident, Vec<FormatPart>),
    Relocations(Vec<Ident>),
    Set(Ident, Set),
    /// A function with no parameters is a named constant.
    Function(Ident, Function),
    Node(Declaration),
    Operand(Declaration),
    Inst(Declaration),
    Class(Declaration),
    Registers(Vec<Ident>),
    Features(Vec<Feature>),
    Rule(Box<Rule>),
}
