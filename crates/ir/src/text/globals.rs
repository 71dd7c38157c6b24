//! Parses the declarations of variables, functions, aliases and ifuncs, and the comdats and attribute groups that they
//! refer to.

use super::Parser;
use super::cursor::{Cursor, Name};
use super::outline::Entity;
use crate::{
    Comdat, Compound, ConstantSource, Function, FunctionAttributes, Global, GlobalId, GlobalKind, Intrinsic, Linkage,
    Op, ParamAttributes, Result, Span, TlsModel, Type, Value, Visibility, fail, refuse,
};

/// A parameter as a function's header has it.
pub(super) struct Param<'a> {
    pub ty: Type,
    pub attributes: ParamAttributes,
    pub name: Option<Name<'a>>,
    pub at: u32,
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn comdat(&mut self, entity: &Entity<'a>) -> Result<Comdat<'a>> {
        self.cursor.expect_word("comdat")?;
        let deduplicates = match self.cursor.word() {
            b"any" => true,
            b"nodeduplicate" => false,
            kind => refuse!(entity.at, "the comdat kind `{}`", String::from_utf8_lossy(kind)),
        };
        self.expect_end(entity.contents.end)?;
        Ok(Comdat { name: entity.name.to_bytes(), deduplicates })
    }

    pub(super) fn attribute_group(&mut self, entity: &Entity) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        self.cursor.expect(b'{')?;
        self.function_attributes(&mut attributes)?;
        if !self.cursor.eat(b'}') {
            return Err(self.cursor.expected("a function attribute"));
        }
        self.expect_end(entity.contents.end)?;
        Ok(attributes)
    }

    /// Returns the global and, for a function, the offset of its parameters, whose attributes are added to `params`.
    pub(super) fn global(
        &mut self,
        entity: &Entity<'a>,
        params: &mut Vec<ParamAttributes>,
    ) -> Result<(Global<'a>, u32)> {
        let mut global = Global::new(entity.name.to_bytes(), matches!(entity.name, Name::Number(_)), entity.at)?;
        let is_definition = self.cursor.eat_word("define");
        let param_list = if is_definition || self.cursor.eat_word("declare") {
            self.function_header(&mut global, entity, is_definition, params)?
        } else {
            self.variable(&mut global, entity)?;
            0
        };
        global.check_linkage()?;
        Ok((global, param_list))
    }

    /// The words before a global's type. Tells whether they say that a variable is defined elsewhere.
    fn qualifiers(&mut self, global: &mut Global) -> Result<bool> {
        let mut is_external = false;
        loop {
            let start = self.cursor;
            match self.cursor.word() {
                b"private" => global.linkage = Linkage::Private,
                b"internal" => global.linkage = Linkage::Internal,
                b"available_externally" => global.linkage = Linkage::AvailableExternally,
                word @ (b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr") => {
                    global.linkage = Linkage::Weak;
                    global.is_odr = word.ends_with(b"_odr");
                    global.is_link_once = word.starts_with(b"linkonce");
                }
                b"externally_initialized" => global.is_externally_initialized = true,
                b"common" => global.linkage = Linkage::Common,
                b"appending" => global.linkage = Linkage::Appending,
                b"extern_weak" => {
                    global.linkage = Linkage::ExternWeak;
                    is_external = true;
                }
                b"external" => is_external = true,
                b"dso_local" => global.is_dso_local = true,
                b"hidden" => global.visibility = Visibility::Hidden,
                b"protected" => global.visibility = Visibility::Protected,
                b"unnamed_addr" => {
                    global.is_unnamed_addr = true;
                    global.is_address_significant = false;
                }
                b"local_unnamed_addr" => global.is_address_significant = false,
                b"dso_preemptable" | b"default" | b"dllimport" | b"dllexport" => {}
                b"thread_local" => global.tls = Some(self.tls_model()?),
                b"addrspace" => {
                    self.cursor = start;
                    global.address_space = self.address_space()?;
                }
                _ => {
                    self.cursor = start;
                    return Ok(is_external);
                }
            }
        }
    }

    fn tls_model(&mut self) -> Result<TlsModel> {
        if self.cursor.peek() != b'(' {
            return Ok(TlsModel::GeneralDynamic);
        }
        let decode = |word: &[u8]| match word {
            b"localdynamic" => Some(TlsModel::LocalDynamic),
            b"initialexec" => Some(TlsModel::InitialExec),
            b"localexec" => Some(TlsModel::LocalExec),
            _ => None,
        };
        self.parenthesized(|this| this.cursor.expect_keyword(decode, "a TLS model"))
    }

    /// A variable, an alias or an ifunc.
    fn variable(&mut self, global: &mut Global<'a>, entity: &Entity<'a>) -> Result<()> {
        let is_external = self.qualifiers(global)?;
        let start = self.cursor;
        global.kind = match self.cursor.word() {
            b"global" => GlobalKind::Variable { is_constant: false },
            b"constant" => GlobalKind::Variable { is_constant: true },
            b"alias" => GlobalKind::Alias,
            b"ifunc" => GlobalKind::IFunc,
            _ => return Err(start.expected("`global`, `constant`, `alias` or `ifunc`")),
        };
        let is_variable = matches!(global.kind, GlobalKind::Variable { .. });
        global.ty = if is_variable { self.value_type()? } else { self.ty()? };
        if !is_variable {
            self.cursor.expect(b',')?;
        }
        if !is_external || !is_variable {
            global.definition = Some(self.skip_constant(entity.contents.end)?);
            if is_variable && self.module.types.layout(global.ty).is_none() {
                fail!(
                    entity.at,
                    "a variable needs a type with a size below 2^64, not {}",
                    self.module.types.display(global.ty)
                );
            }
        }
        while self.cursor.eat(b',') {
            if !self.trailing_clause(global, entity)? {
                return Err(self.cursor.expected("a property of a global"));
            }
        }
        let mut attributes = FunctionAttributes::default();
        self.function_attributes(&mut attributes)?;
        global.set_variable_attributes(self.module, &attributes)?;
        self.expect_end(entity.contents.end)
    }

    /// Passes an initializer, which is read only when it is wanted.
    fn skip_constant(&mut self, end: u32) -> Result<Span> {
        let start = self.cursor.offset();
        let mut open_angles = 0;
        while self.cursor.offset() < end && (open_angles > 0 || !matches!(self.cursor.peek(), b',' | b'#')) {
            self.cursor.skip_item_counting_angles(&mut open_angles)?;
        }
        Ok(Span { start, end: self.cursor.offset() })
    }

    /// Reads one of the clauses that end a global, if one comes next.
    fn trailing_clause(&mut self, global: &mut Global<'a>, entity: &Entity<'a>) -> Result<bool> {
        let start = self.cursor;
        let at = start.offset();
        if start.peek() == b'!' {
            self.global_attachment(global)?;
            return Ok(true);
        }
        match self.cursor.word() {
            b"align" => global.align = Some(self.alignment()?),
            b"section" => {
                let name = self.cursor.string()?;
                global.section = if name.is_empty() { None } else { Some(name) };
            }
            b"comdat" => {
                let is_named = self.cursor.peek() == b'(';
                let name = if is_named { self.parenthesized(|this| this.cursor.name())? } else { entity.name.clone() };
                let Some(&comdat) = self.module.text.comdats.get(&name) else { fail!(at, "${name} is not defined") };
                global.comdat = Some(comdat);
            }
            b"partition" => {
                self.cursor.string()?;
                global.unsupported = Some(("a partition", at));
            }
            b"gc" => global.set_collector(&self.cursor.string()?, at),
            b"code_model" => global.is_large = Some(*self.cursor.string()? == *b"large"),
            b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
            b"sanitize_memtag" => refuse!(at, "memory tagging"),
            _ => {
                self.cursor = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the offset of the parameters.
    fn function_header(
        &mut self,
        global: &mut Global<'a>,
        entity: &Entity<'a>,
        is_definition: bool,
        params: &mut Vec<ParamAttributes>,
    ) -> Result<u32> {
        while self.cursor.peek() == b'!' {
            self.attachment()?;
        }
        self.qualifiers(global)?;
        global.kind = GlobalKind::Function(Function::default());
        let mut function = Function { convention: self.convention()?, ..Function::default() };
        function.result = self.param_attributes()?;
        function.intrinsic = Intrinsic::from_name(&global.name);
        let result = self.ty()?;
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("the function's name"));
        }
        self.cursor.name()?;
        let param_list = self.cursor.offset();
        let first = params.len();
        let mut types = Vec::new();
        let variadic = self.params(|_, param| {
            types.push(param.ty);
            params.push(param.attributes);
            Ok(())
        })?;
        function.params = Span::new(first, params.len());
        global.ty = self.module.types.intern(Compound::Function { result, params: types.into(), variadic });
        self.qualifiers(global)?;
        let end = entity.contents.end;
        self.function_attributes(&mut function.attributes)?;
        while self.cursor.offset() < end {
            if self.cursor.eat_word("personality") {
                let routine = self.typed_constant()?;
                function.personality = self.body.as_global(routine);
                function.has_null_personality = self.body[routine].op == Op::Zero;
            } else if self.cursor.eat_word("prefix") {
                function.prefix_data = Some(self.skip_entry_data()?);
            } else if self.cursor.eat_word("prologue") {
                function.prologue_data = Some(self.skip_entry_data()?);
            } else if !self.trailing_clause(global, entity)? {
                break;
            }
            self.function_attributes(&mut function.attributes)?;
        }
        if is_definition {
            global.definition = entity.braces.filter(|braces| braces.start == self.cursor.offset());
            let Some(braces) = global.definition else { return Err(self.cursor.expected("one body in braces")) };
            if function.intrinsic.is_some() {
                fail!(entity.at, "an intrinsic cannot be defined");
            }
            self.cursor = Cursor::new(self.module.text.text, braces.end);
        }
        global.kind = GlobalKind::Function(function);
        self.expect_end(end)?;
        Ok(param_list)
    }

    /// The constant may name globals that are not declared yet, so it is read again when it is wanted.
    fn skip_entry_data(&mut self) -> Result<ConstantSource> {
        let source = ConstantSource(self.cursor.offset());
        self.typed_constant()?;
        Ok(source)
    }

    /// Reads a function's parameters, and tells whether it is variadic.
    pub(super) fn params(&mut self, mut each: impl FnMut(&mut Self, Param<'a>) -> Result<()>) -> Result<bool> {
        let mut variadic = false;
        self.cursor.expect(b'(')?;
        self.list(b')', |this| {
            let at = this.cursor.offset();
            if variadic {
                fail!(at, "nothing can follow `...`");
            }
            variadic = this.cursor.eat_word("...");
            if variadic {
                return Ok(());
            }
            let ty = this.value_type()?;
            let attributes = this.param_attributes()?;
            attributes.check(&this.module.types, ty, at)?;
            let name = this.cursor.optional_local_name()?;
            each(this, Param { ty, attributes, name, at })
        })?;
        Ok(variadic)
    }

    pub(super) fn initializer(&mut self, id: GlobalId) -> Result<Value> {
        let global = &self.module.globals[id];
        let is_expression =
            |word: &[u8]| matches!(word, b"getelementptr" | b"bitcast" | b"addrspacecast" | b"inttoptr");
        let value = match global.kind {
            GlobalKind::Variable { .. } => self.constant(global.ty)?,
            // An alias of a constant expression does not state its type.
            _ if is_expression(self.cursor.peek_word()) => self.constant(Type::pointer(global.address_space))?,
            _ => self.typed_constant()?,
        };
        self.expect_end(global.definition.map_or(0, |span| span.end))?;
        Ok(value)
    }
}
