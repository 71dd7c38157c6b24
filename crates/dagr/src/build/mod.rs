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
//! let f = module.define(twice);
//! f.ret(f.binary(Binary::Mul, f.param(0), f.int(Type::I32, 2)));
//! f.finish()?;
//! assert!(module.finish()?.text()?.starts_with(b"define i32 @twice(i32 %v0)"));
//! # Ok::<(), dagr::Error>(())
//! ```

mod annotations;
mod attributes;
mod c_calls;
mod calls;
mod control;
mod draft;
mod enums;
mod function;
mod instructions;
mod types;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::sync::atomic::AtomicBool;

use dagr_ir::{self as ir, GlobalId, GlobalKind, NodeId, ParamAttributes, Span, fail};
use dagr_targets::Target;

pub use self::control::{Callee, Edge};
pub use self::enums::{
    Attribute, Binary, Cast, Convention, FloatPredicate, IntPredicate, Linkage, Ordering, PointerPromise, Promise, Rmw,
    Tail,
};
pub use self::function::{Block, FunctionBuilder, Value, Variable};
pub use self::instructions::Access;
use self::types::Lowered;
pub use self::types::{Constant, Param, Signature, Type};
use crate::{Error, Module, Result};

/// The priority of a constructor that names none. Those with lower numbers run first.
const DEFAULT_CONSTRUCTOR_PRIORITY: i128 = 65535;

/// Tells one builder's handles from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Owner(NonZero<u64>);

impl Owner {
    /// The owner of the dummy handles that are returned after a misuse. It is even, and every builder's is odd.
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
    target: &'static Target,
    /// It has passed a struct as that target's C does.
    depends_on_target: AtomicBool,
    /// As the user gave them, for the functions whose calls may pass structs.
    c_signatures: HashMap<GlobalId, Signature>,
    source_files: HashMap<String, NodeId>,
}

impl Default for ModuleBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl ModuleBuilder {
    /// An empty one, whose types are laid out and passed as on the host.
    pub fn new() -> Self {
        Self::with_target(dagr_targets::host())
    }

    /// An empty one for a triple, such as `aarch64-linux-gnu`.
    pub fn for_target(triple: &str) -> Result<Self> {
        let target =
            dagr_targets::find(triple).ok_or_else(|| Error::unsupported(format_args!("the target `{triple}`")))?;
        let mut builder = Self::with_target(target);
        builder.ir.triple = Some((triple.as_bytes().to_vec().into(), 0));
        Ok(builder)
    }

    fn with_target(target: &'static Target) -> Self {
        Self {
            ir: ir::Module::new_in_memory(target.data_layout),
            owner: Owner::new(),
            error: None,
            depths: HashMap::new(),
            open: Vec::new(),
            constructors: Vec::new(),
            target,
            depends_on_target: AtomicBool::new(false),
            c_signatures: HashMap::new(),
            source_files: HashMap::new(),
        }
    }

    /// Declares a function, or finds the one that has this name and signature. An intrinsic can be declared by its full
    /// name, or [called by its short one](FunctionBuilder::intrinsic).
    pub fn function(&mut self, name: &str, signature: &Signature) -> Global {
        self.make_global("function", |this| {
            let is_intrinsic = name.starts_with("llvm.");
            let plan = if is_intrinsic { None } else { this.plan(signature, &[])? };
            let c_signature = (plan.is_some() || signature.is_variadic && !is_intrinsic).then_some(signature);
            let lowered = this.lower_plainly(plan.as_ref().map_or(signature, |plan| &plan.signature))?;
            if let Some(id) = this.ir.global_named(name.as_bytes())
                && this.has_signature(id, &lowered)
                && this.c_signatures.get(&id) == c_signature
            {
                return Ok(id);
            }
            let Lowered { ty, params, result, convention } = lowered;
            let params = Span::append(&mut this.ir.params, params);
            let function = ir::Function { convention, result, params, ..Default::default() };
            let id = this.declare(name, ty, GlobalKind::Function(function))?;
            this.c_signatures.extend(c_signature.map(|signature| (id, signature.clone())));
            Ok(id)
        })
    }

    /// Promises are no part of a signature.
    fn has_signature(&self, id: GlobalId, signature: &Lowered) -> bool {
        let Some(known) = self.ir.globals[id].function() else { return false };
        let passing = |attributes: &ParamAttributes| (attributes.flags, attributes.pointee);
        (self.ir.globals[id].ty, known.convention) == (signature.ty, signature.convention)
            && passing(&known.result) == passing(&signature.result)
            && self.ir.params[known.params.range()].iter().map(passing).eq(signature.params.iter().map(passing))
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
            let id = this.global(variable)?;
            let global = &this.ir.globals[id];
            if global.function().is_some() || global.definition.is_some() {
                fail!(0, "@{} is a function, or has contents already", global.display_name());
            }
            let mut body = ir::Body::default();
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
            global.kind = GlobalKind::Variable { is_constant: true };
            global.linkage = ir::Linkage::Private;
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
        self.change("set_align", global, |global| {
            global.align = Some(alignment(bytes)?);
            Ok(())
        });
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

    /// Has a function without parameters called when the module is loaded.
    pub fn add_constructor(&mut self, function: Global) {
        self.change("add_constructor", function, |global| {
            as_function(global)?;
            Ok(())
        });
        self.constructors.push(Constant::Members(vec![
            Constant::Int(DEFAULT_CONSTRUCTOR_PRIORITY),
            Constant::Address(function, 0),
            Constant::Zero,
        ]));
    }

    /// The module, or the first misuse.
    pub fn finish(mut self) -> Result<Module<'static>> {
        if !self.constructors.is_empty() {
            self.define_constructor_list();
        }
        self.attempt("finish", |this| this.check_definitions());
        match self.error {
            Some(error) => Err(error),
            None => {
                let only_target = self.depends_on_target.into_inner().then_some(self.target);
                Ok(Module { ir: self.ir, input: &[], only_target, on_passed: None })
            }
        }
    }

    fn define_constructor_list(&mut self) {
        let entries = std::mem::take(&mut self.constructors);
        let entry_type = self.struct_type(&[Type::I32, Type::PTR, Type::PTR]);
        let list_type = self.array_type(entry_type, entries.len() as u64);
        let list = self.variable("llvm.global_ctors", list_type);
        self.initialize(list, &Constant::Members(entries));
        self.change("finish", list, |global| {
            global.linkage = ir::Linkage::Appending;
            Ok(())
        });
    }

    fn check_definitions(&self) -> ir::Result<()> {
        for (id, global) in &self.ir.globals {
            if self.open.contains(&id) {
                fail!(0, "@{} was begun, and not finished", global.display_name());
            }
            let is_external = matches!(global.linkage, ir::Linkage::External | ir::Linkage::ExternWeak);
            if global.definition.is_none() && !is_external {
                fail!(0, "@{} needs a definition, for its linkage", global.display_name());
            }
            if global.definition.is_some() && global.linkage == ir::Linkage::ExternWeak {
                fail!(0, "@{} can have no definition, for its linkage", global.display_name());
            }
        }
        Ok(())
    }

    /// Does some work and keeps its error, unless there has been a misuse already.
    fn attempt<T>(&mut self, what: &str, work: impl FnOnce(&mut Self) -> ir::Result<T>) -> Option<T> {
        if self.error.is_some() {
            return None;
        }
        match work(self) {
            Ok(made) => Some(made),
            Err(error) => {
                self.error = Some(Error::new(format_args!("`{what}`: {}", error.message())));
                None
            }
        }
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
