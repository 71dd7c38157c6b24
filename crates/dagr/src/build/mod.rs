//! Makes IR without going through text.
//!
//! A [`ModuleBuilder`] makes types and globals, and a [`FunctionBuilder`] fills a function. Their methods give what
//! they make, and not a `Result`: the first misuse is kept, and `finish` reports it, with the instruction's name.
//!
//! ```
//! use dagr::build::{Binary, ModuleBuilder, Signature, Type};
//!
//! let mut module = ModuleBuilder::new();
//! let twice = module.function("twice", &Signature::new([Type::I32], Type::I32));
//! let mut f = module.define(twice);
//! let x = f.param(0);
//! let sum = f.binary(Binary::Add, x, x);
//! f.ret(sum);
//! f.finish()?;
//! assert!(module.finish()?.text()?.starts_with(b"define i32 @twice(i32 %v0)"));
//! # Ok::<(), dagr::Error>(())
//! ```

mod control;
mod function;
mod instructions;
mod types;
mod words;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;

use dagr_ir::{self as ir, FunctionFlags, GlobalId, GlobalKind, Span, fail};

pub use self::control::*;
pub use self::function::*;
pub use self::instructions::*;
pub use self::types::*;
pub use self::words::*;
use crate::{Error, Module, Result};

/// Tells one builder's handles from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owner(NonZero<u64>);

impl Owner {
    /// That of what is given in place of a handle after a misuse. No builder has it.
    const NOBODY: Self = Self(NonZero::new(2).expect("it is not zero"));

    fn new() -> Self {
        Self(NonZero::<u64>::MIN | RandomState::new().hash_one(()))
    }
}

/// A function or a variable of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global {
    id: GlobalId,
    owner: Owner,
}

/// A module that is being made.
pub struct ModuleBuilder {
    ir: ir::Module<'static>,
    owner: Owner,
    error: Option<Error>,
    /// How deeply each array and struct is nested.
    depths: HashMap<ir::Type, u32>,
    /// The functions that have been begun and not finished.
    open: Vec<GlobalId>,
    constructors: Vec<Constant>,
}

impl Default for ModuleBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl ModuleBuilder {
    /// An empty one.
    pub fn new() -> Self {
        let ir = ir::Module::to_be_built(dagr_targets::data_layout(dagr_targets::HOST));
        let owner = Owner::new();
        Self { ir, owner, error: None, depths: HashMap::new(), open: Vec::new(), constructors: Vec::new() }
    }

    /// Declares a function, or finds the one that has this name and signature. Intrinsics, such as `llvm.sqrt.f64`,
    /// are declared like any other.
    pub fn function(&mut self, name: &str, signature: &Signature) -> Global {
        self.make_global("function", |this| {
            let Lowered { ty, params, result, convention } = this.lower(signature)?;
            if let Some(id) = this.ir.global_named(name.as_bytes())
                && let Some(known) = this.ir.globals[id].function()
                && (this.ir.globals[id].ty, known.result, known.convention) == (ty, result, convention)
                && this.ir.params[known.params.range()] == params
            {
                return Ok(id);
            }
            let params = Span::append(&mut this.ir.params, params);
            this.declare(
                name,
                ty,
                GlobalKind::Function(ir::Function { convention, result, params, ..Default::default() }),
            )
        })
    }

    /// Declares a variable. Unless it is [initialized](Self::initialize), another module defines it.
    pub fn variable(&mut self, name: &str, ty: Type) -> Global {
        self.make_global("variable", |this| {
            this.declare(name, this.sized(ty)?, GlobalKind::Variable { is_constant: false })
        })
    }

    /// Defines a variable, by its first contents.
    pub fn initialize(&mut self, variable: Global, contents: &Constant) {
        self.attempt("initialize", |this| {
            let (id, mut body) = (this.global(variable)?, ir::Body::default());
            let global = &this.ir.globals[id];
            if global.function().is_some() || global.definition.is_some() {
                fail!(0, "@{} is a function, or has contents already", global.display_name());
            }
            this.add_constant(&mut body, global.ty, contents, 0)?;
            this.ir.define(id, body);
            Ok(())
        });
    }

    /// Defines data that is only read, and that has no name outside the module.
    pub fn data(&mut self, ty: Type, contents: &Constant) -> Global {
        let global = self.variable(&format!(".data.{}", self.ir.globals.len()), ty);
        self.initialize(global, contents);
        self.change("data", global, |global| {
            (global.kind, global.linkage) = (GlobalKind::Variable { is_constant: true }, ir::Linkage::Private);
            Ok(())
        });
        global
    }

    /// Such [data](Self::data), of these bytes and a zero.
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> Global {
        let bytes = [text.as_ref(), &[0]].concat();
        let ty = self.array_type(Type::I8, bytes.len() as u64);
        self.data(ty, &Constant::Bytes(bytes))
    }

    /// Says who can name a global.
    pub fn set_linkage(&mut self, global: Global, linkage: Linkage) {
        self.change("set_linkage", global, |global| {
            global.linkage = linkage.ir();
            Ok(())
        });
    }

    /// Aligns a global to a power of two.
    pub fn set_align(&mut self, global: Global, bytes: u32) {
        self.change("set_align", global, |global| alignment(bytes).map(|align| global.align = Some(align)));
    }

    /// Puts a global in a section of the object.
    pub fn set_section(&mut self, global: Global, name: &str) {
        self.change("set_section", global, |global| {
            global.section = Some(name.as_bytes().to_vec().into());
            Ok(())
        });
    }

    /// Gives each thread a copy of a variable.
    pub fn set_thread_local(&mut self, variable: Global) {
        self.change("set_thread_local", variable, |global| {
            if global.function().is_some() {
                fail!(0, "@{} is a function", global.display_name());
            }
            global.tls = Some(ir::TlsModel::GeneralDynamic);
            Ok(())
        });
    }

    /// Says something of a function. It holds for the calls that are made afterwards.
    pub fn add_attribute(&mut self, function: Global, attribute: Attribute) {
        let flag = match attribute {
            Attribute::NoReturn => FunctionFlags::NO_RETURN,
            Attribute::NoUnwind => FunctionFlags::NO_UNWIND,
            Attribute::ReturnsTwice => FunctionFlags::RETURNS_TWICE,
            Attribute::Cold => FunctionFlags::COLD,
        };
        self.change("add_attribute", function, |global| as_function(global).map(|it| it.attributes.flags |= flag));
    }

    /// Has a function without parameters called when the module is loaded.
    pub fn add_constructor(&mut self, function: Global) {
        self.change("add_constructor", function, |global| as_function(global).map(drop));
        self.constructors.push(Constant::Members(vec![
            Constant::Int(65535),
            Constant::Address(function, 0),
            Constant::Zero,
        ]));
    }

    /// The module, or the first misuse.
    pub fn finish(mut self) -> Result<Module<'static>> {
        if !self.constructors.is_empty() {
            let entry = self.struct_type(&[Type::I32, Type::PTR, Type::PTR]);
            let ty = self.array_type(entry, self.constructors.len() as u64);
            let (list, entries) = (self.variable("llvm.global_ctors", ty), std::mem::take(&mut self.constructors));
            self.initialize(list, &Constant::Members(entries));
            self.attempt("finish", |this| {
                this.global(list).map(|id| this.ir.globals[id].linkage = ir::Linkage::Appending)
            });
        }
        self.attempt("finish", |this| {
            for (id, global) in &this.ir.globals {
                let is_external = matches!(global.linkage, ir::Linkage::External | ir::Linkage::ExternWeak);
                let fault = match global.definition {
                    _ if this.open.contains(&id) => "was begun, and not finished",
                    None if !is_external => "needs a definition, for its linkage",
                    Some(_) if global.linkage == ir::Linkage::ExternWeak => "can have no definition, for its linkage",
                    _ => continue,
                };
                fail!(0, "@{} {fault}", global.display_name());
            }
            Ok(())
        });
        self.error.map_or(Ok(Module { ir: self.ir, input: &[] }), Err)
    }

    /// After a misuse, nothing more is done.
    fn attempt<T>(&mut self, what: &str, work: impl FnOnce(&mut Self) -> ir::Result<T>) -> Option<T> {
        let outcome = self.error.is_none().then(|| work(self))?;
        outcome.map_err(|error| self.error = Some(Error::new(format_args!("`{what}`: {}", error.message())))).ok()
    }

    fn make_global(&mut self, what: &str, make: impl FnOnce(&mut Self) -> ir::Result<GlobalId>) -> Global {
        let nothing = Global { id: GlobalId::from_u32(0), owner: Owner::NOBODY };
        self.attempt(what, make).map_or(nothing, |id| Global { id, owner: self.owner })
    }

    fn declare(&mut self, name: &str, ty: ir::Type, kind: GlobalKind) -> ir::Result<GlobalId> {
        if self.ir.global_named(name.as_bytes()).is_some() {
            fail!(0, "@{name} is declared already, as something else");
        }
        self.ir.declare(name.as_bytes(), ty, kind)
    }

    fn global(&self, global: Global) -> ir::Result<GlobalId> {
        if global.owner != self.owner {
            fail!(0, "the global is another module's");
        }
        Ok(global.id)
    }

    fn change(&mut self, what: &str, global: Global, change: impl FnOnce(&mut ir::Global<'static>) -> ir::Result<()>) {
        self.attempt(what, |this| this.global(global).and_then(|id| change(&mut this.ir.globals[id])));
    }
}

fn as_function<'a>(global: &'a mut ir::Global) -> ir::Result<&'a mut ir::Function> {
    match &mut global.kind {
        GlobalKind::Function(function) => Ok(function),
        _ => fail!(0, "@{} is no function", String::from_utf8_lossy(&global.name)),
    }
}

fn alignment(bytes: u32) -> ir::Result<ir::Align> {
    if !bytes.is_power_of_two() {
        fail!(0, "an alignment must be a power of two");
    }
    Ok(ir::Align::of(bytes.into()))
}
