//! The second pass over the text: reads the declarations that the outline found.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Name};
use super::debug::node_at;
use super::outline::Entity;
use super::{Outline, Parser, Reader, Tables};
use crate::*;

impl<'a> Module<'a> {
    pub(crate) fn from_text(mut outline: Outline<'a>, data_layout: DataLayout) -> Result<Self> {
        let (text, text_bytes) = (Tables::new(&mut outline)?, outline.text);
        let mut module = Module {
            source_filename: outline.source_filename,
            assembly: outline.assembly,
            label_owners: text.labels.iter().map(|label| label.0).collect(),
            text,
            ..Module::empty(data_layout)
        };
        module.globals.reserve(outline.globals.len());
        let (mut reader, body) = (Reader::default(), &mut Body::default());
        for entity in &outline.types {
            reader.parser(&module, entity.at, body).resolve_type(&entity.name, entity.at)?;
        }
        for entity in &outline.comdats {
            module.comdats.push(reader.parser(&module, entity.contents.start, body).comdat(entity)?);
        }
        for entity in &outline.attribute_groups {
            let Name::Number(number) = entity.name else { fail!(entity.at, "an attribute group needs a number") };
            let group = reader.parser(&module, entity.contents.start, body).attribute_group(entity)?;
            module.text.attribute_groups.entry(number).or_default().merge(&group);
        }
        let mut params = Vec::new();
        for entity in &outline.globals {
            let mut parser = reader.parser(&module, entity.contents.start, body);
            let ((global, param_list), attached) = (parser.global(entity, &mut params)?, parser.attached);
            let (is_function, id) = (global.function().is_some(), module.globals.next_key());
            match is_function {
                true => module.text.subprograms.extend(attached.first().map(|&node| (id, node))),
                false => module.debug.attachments.extend(attached.iter().map(|&node| (node, id))),
            }
            module.globals.push(global);
            module.text.param_lists.push(param_list);
        }
        module.params = params;
        module.declare_intrinsics(text_bytes)?;
        let named = |name: &str| {
            let is_it = |entity: &&Entity| entity.name == Name::Text(Cow::Borrowed(name.as_bytes()));
            outline.named_metadata.iter().filter(is_it).map(|entity| entity.contents.start).collect::<Vec<_>>()
        };
        for at in named("llvm.module.flags") {
            let flags = reader.parser(&module, at, body).module_flags()?;
            module.flags.extend(flags);
        }
        module.read_named_metadata(|module, name| {
            let mut operands = Vec::new();
            for at in named(name) {
                operands.extend(module.text.members(node_at(at))?);
            }
            Ok(operands)
        })?;
        Ok(module)
    }

    /// An intrinsic needs no declaration: its calls say its type.
    fn declare_intrinsics(&mut self, text: &'a [u8]) -> Result<()> {
        let mentions = memchr::memmem::find_iter(text, b"llvm.").filter_map(|at| match text[..at] {
            [.., b'@'] => Some(at - 1),
            [.., b'@', b'"'] => Some(at - 2),
            _ => None,
        });
        for at in mentions {
            let mut cursor = Cursor::new(text, at as u32);
            let Ok(name) = cursor.name() else { continue };
            if cursor.peek() == b'(' && !self.text.globals.contains_key(&name) {
                let mut global = Global::new(name_bytes(&name), false, at as u32)?;
                let intrinsic = Intrinsic::from_name(&global.name);
                global.kind = GlobalKind::Function(Function { intrinsic, ..Function::default() });
                global.ty =
                    self.types.intern(Compound::Function { result: Type::VOID, params: [].into(), variadic: false });
                self.text.globals.insert(name, self.globals.push(global));
            }
        }
        Ok(())
    }
}

impl<'a> Tables<'a> {
    fn new(outline: &mut Outline<'a>) -> Result<Self> {
        let mut metadata = std::mem::take(&mut outline.metadata);
        metadata.sort_unstable();
        if let Some(pair) = metadata.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            fail!(pair[1].1, "!{} is defined twice", pair[1].0);
        }
        let globals = index(&outline.globals, '@', |index, _| GlobalId::from_u32(index))?;
        Ok(Self {
            text: outline.text,
            types: index(&outline.types, '%', |_, entity| (entity.contents, OnceLock::new()))?,
            comdats: index(&outline.comdats, '$', |index, _| index)?,
            labels: find_labels(outline.text, &globals),
            globals,
            metadata,
            ..Self::default()
        })
    }
}

fn index<'a, T>(
    entities: &[Entity<'a>],
    sigil: char,
    entry: impl Fn(u32, &Entity) -> T,
) -> Result<FxHashMap<Name<'a>, T>> {
    let mut map = FxHashMap::with_capacity_and_hasher(entities.len(), Default::default());
    for (index, entity) in (0..).zip(entities) {
        if map.insert(entity.name.clone(), entry(index, entity)).is_some() {
            fail!(entity.at, "{sigil}{} is defined twice", entity.name);
        }
    }
    Ok(map)
}

/// A function must know which of its blocks others refer to. A match in a comment or a string only adds a label.
fn find_labels<'a>(text: &'a [u8], globals: &FxHashMap<Name<'a>, GlobalId>) -> Vec<(GlobalId, Name<'a>)> {
    let read = |at: usize| {
        let mut cursor = Cursor::new(text, at as u32);
        cursor.word();
        let function = cursor.eat(b'(').then(|| cursor.name())?.ok()?;
        Some((*globals.get(&function)?, cursor.eat(b',').then(|| cursor.name())?.ok()?))
    };
    let mut labels: Vec<_> = memchr::memmem::find_iter(text, b"blockaddress").filter_map(read).collect();
    labels.sort_unstable();
    labels.dedup();
    labels
}

fn name_bytes<'a>(name: &Name<'a>) -> Bytes<'a> {
    match name {
        Name::Text(text) => text.clone(),
        Name::Number(number) => Cow::Owned(number.to_string().into()),
    }
}

impl<'a> Parser<'_, 'a> {
    fn comdat(&mut self, entity: &Entity<'a>) -> Result<Comdat<'a>> {
        self.cursor.expect_word("comdat")?;
        let deduplicates = match self.cursor.word() {
            b"any" => true,
            b"nodeduplicate" => false,
            kind => refuse!(entity.at, "the comdat kind `{}`", String::from_utf8_lossy(kind)),
        };
        self.expect_end(entity.contents.end).map(|()| Comdat { name: name_bytes(&entity.name), deduplicates })
    }

    fn attribute_group(&mut self, entity: &Entity) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        self.cursor.expect(b'{')?;
        self.function_attributes(&mut attributes)?;
        if !self.cursor.eat(b'}') {
            return Err(self.cursor.expected("a function attribute"));
        }
        self.expect_end(entity.contents.end).map(|()| attributes)
    }

    /// Also gives the offset of a function's parameters.
    fn global(&mut self, entity: &Entity<'a>, params: &mut Vec<ParamAttributes>) -> Result<(Global<'a>, u32)> {
        let mut global = Global::new(name_bytes(&entity.name), matches!(entity.name, Name::Number(_)), entity.at)?;
        let is_definition = self.cursor.eat_word("define");
        let param_list = if is_definition || self.cursor.eat_word("declare") {
            self.function_header(&mut global, entity, is_definition, params)?
        } else {
            self.variable(&mut global, entity).map(|()| 0)?
        };
        global.check_linkage().map(|()| (global, param_list))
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
                b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" => global.linkage = Linkage::Weak,
                b"common" => global.linkage = Linkage::Common,
                b"appending" => global.linkage = Linkage::Appending,
                b"extern_weak" => (global.linkage, is_external) = (Linkage::ExternWeak, true),
                b"external" => is_external = true,
                b"dso_local" => global.is_dso_local = true,
                b"hidden" => global.visibility = Visibility::Hidden,
                b"protected" => global.visibility = Visibility::Protected,
                b"unnamed_addr" => (global.is_unnamed_addr, global.is_compared) = (true, false),
                b"local_unnamed_addr" => global.is_compared = false,
                b"dso_preemptable" | b"default" | b"externally_initialized" | b"dllimport" | b"dllexport" => {}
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
        self.parenthesized(|this| this.cursor.keyword(decode).ok_or_else(|| this.cursor.expected("a TLS model")))
    }

    fn variable(&mut self, global: &mut Global<'a>, entity: &Entity<'a>) -> Result<()> {
        let (is_external, start) = (self.qualifiers(global)?, self.cursor);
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
            if !self.placement(global, entity)? {
                return Err(self.cursor.expected("a property of a global"));
            }
        }
        let mut attributes = FunctionAttributes::default();
        self.function_attributes(&mut attributes)?;
        global.apply_variable_attributes(self.module, &attributes)?;
        self.expect_end(entity.contents.end)
    }

    fn skip_constant(&mut self, end: u32) -> Result<Span> {
        let (start, mut angles) = (self.cursor.offset(), 0);
        while self.cursor.offset() < end && (angles > 0 || !matches!(self.cursor.peek(), b',' | b'#')) {
            angles += i32::from(self.cursor.peek() == b'<') - i32::from(self.cursor.peek() == b'>');
            self.cursor.skip_item()?;
        }
        Ok(Span { start, end: self.cursor.offset() })
    }

    /// Reads one of the clauses that end a global, if one comes next.
    fn placement(&mut self, global: &mut Global<'a>, entity: &Entity<'a>) -> Result<bool> {
        let (start, at) = (self.cursor, self.cursor.offset());
        if start.peek() == b'!' {
            return self.global_attachment(global).map(|()| true);
        }
        match self.cursor.word() {
            b"align" => global.align = Some(self.alignment()?),
            b"section" => global.section = Some(self.cursor.string()?).filter(|name| !name.is_empty()),
            b"comdat" => {
                let is_named = self.cursor.peek() == b'(';
                let name = if is_named { self.parenthesized(|this| this.cursor.name())? } else { entity.name.clone() };
                let Some(&comdat) = self.module.text.comdats.get(&name) else { fail!(at, "${name} is not defined") };
                global.comdat = Some(comdat);
            }
            b"partition" => global.unsupported = self.cursor.string().map(|_| Some(("a partition", at)))?,
            b"gc" => global.unsupported = self.cursor.string().map(|_| Some(("a garbage collector", at)))?,
            b"code_model" => global.is_far = Some(*self.cursor.string()? == *b"large"),
            b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
            b"sanitize_memtag" => refuse!(at, "memory tagging"),
            b"prefix" | b"prologue" => {
                global.unsupported = self.typed_constant().map(|_| Some(("data before a function", at)))?
            }
            _ => {
                self.cursor = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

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
        let (param_list, first, mut types) = (self.cursor.offset(), params.len(), Vec::new());
        let variadic = self.params(|_, ty, attributes, _, _| {
            types.push(ty);
            params.push(attributes);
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
            } else if !self.placement(global, entity)? {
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
        self.expect_end(end).map(|()| param_list)
    }

    /// Reads a function's parameters, and tells whether it takes more.
    pub(super) fn params(
        &mut self,
        mut each: impl FnMut(&mut Self, Type, ParamAttributes, Option<Name<'a>>, u32) -> Result<()>,
    ) -> Result<bool> {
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
            let (ty, attributes) = (this.value_type()?, this.param_attributes()?);
            attributes.check(&this.module.types, ty, at)?;
            let name = (this.cursor.peek() == b'%').then(|| this.cursor.name()).transpose()?;
            each(this, ty, attributes, name, at)
        })?;
        Ok(variadic)
    }

    pub(super) fn initializer(&mut self, id: GlobalId) -> Result<Value> {
        let global = &self.module.globals[id];
        let is_expression =
            |word: &[u8]| matches!(word, b"getelementptr" | b"bitcast" | b"addrspacecast" | b"inttoptr");
        let value = match global.kind {
            GlobalKind::Variable { .. } => self.constant(global.ty)?,
            _ if is_expression(self.cursor.peek_word()) => self.constant(Type::pointer(global.address_space))?,
            _ => self.typed_constant()?,
        };
        self.expect_end(global.definition.map_or(0, |span| span.end)).map(|()| value)
    }
}
