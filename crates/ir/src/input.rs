//! Reads a module from text or from bitcode: first an [`Input`], from that a [`Module`], and then each body.

use crate::{
    Body, Bytes, Cast, ConstantSource, DataLayout, GlobalId, GlobalKind, Module, Op, Result, Value, bitcode, refuse,
    text,
};

/// Offsets are 32 bits.
const MAX_BYTES: usize = u32::MAX as usize - 1;

const LARGE_DATA_SECTIONS: [&str; 3] = [".lbss", ".ldata", ".lrodata"];

/// What can be known of a module before its target is.
pub struct Input<'a>(Form<'a>);

enum Form<'a> {
    Text(text::Outline<'a>),
    Bitcode(bitcode::Outline<'a>),
}

/// What a module says of its target. Each string comes with its offset.
struct TargetStrings<'i, 'a> {
    triple: Option<&'i (Bytes<'a>, u32)>,
    data_layout: Option<&'i (Bytes<'a>, u32)>,
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}

impl<'a> Input<'a> {
    pub fn scan(bytes: &'a [u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            refuse!(0, "input of 4 GiB or more");
        }
        Ok(Self(if is_bitcode(bytes) {
            Form::Bitcode(bitcode::Outline::scan(bytes)?)
        } else {
            Form::Text(text::Outline::scan(bytes)?)
        }))
    }

    /// The module's target triple, from which the caller chooses the layout to [read](Self::read_declarations) it with.
    pub fn triple(&self) -> Option<&[u8]> {
        let (triple, _) = self.target().triple?;
        Some(triple)
    }

    /// Whether the module has any `module asm`.
    pub fn has_module_assembly(&self) -> bool {
        match &self.0 {
            Form::Text(outline) => outline.has_module_assembly(),
            Form::Bitcode(outline) => outline.has_module_assembly(),
        }
    }

    fn target(&self) -> TargetStrings<'_, 'a> {
        let (triple, data_layout) = match &self.0 {
            Form::Text(outline) => (&outline.triple, &outline.data_layout),
            Form::Bitcode(outline) => (&outline.triple, &outline.data_layout),
        };
        TargetStrings { triple: triple.as_ref(), data_layout: data_layout.as_ref() }
    }

    /// Reads the declarations, and lays out their types as `layout` says.
    pub fn read_declarations(self, layout: DataLayout) -> Result<Module<'a>> {
        if let Some((specification, at)) = self.target().data_layout {
            layout.check_specification(specification, *at)?;
        }
        let triple = self.target().triple.cloned();
        let mut module = match self.0 {
            Form::Text(outline) => Module::from_text(outline, layout)?,
            Form::Bitcode(outline) => Module::from_bitcode(outline, layout)?,
        };
        module.triple = triple;
        for global in module.globals.values_mut() {
            global.size = module.types.size(global.ty);
            if LARGE_DATA_SECTIONS.iter().any(|name| global.is_in_section(name)) {
                global.is_large = Some(true);
            }
        }
        mark_retained(&mut module)?;
        find_absolute_aliases(&mut module)?;
        Ok(module)
    }
}

/// Marks the globals that `llvm.used` lists.
fn mark_retained(module: &mut Module) -> Result<()> {
    let Some(used) = module.global_named(b"llvm.used") else { return Ok(()) };
    if module.globals[used].function().is_some() || !module.globals[used].is_emitted() {
        return Ok(());
    }
    let mut body = Body::default();
    let list = Reader::default().initializer(module, used, &mut body)?;
    for &entry in body.operands_of(list) {
        if let Some(id) = body.as_global(entry) {
            module.globals[id].is_retained = true;
        }
    }
    Ok(())
}

/// Notes the address of each alias of a number.
fn find_absolute_aliases(module: &mut Module) -> Result<()> {
    let mut reader = Reader::default();
    let mut body = Body::default();
    for id in module.globals.keys() {
        // An alias that cannot be read is reported when it is compiled.
        if matches!(module.globals[id].kind, GlobalKind::Alias)
            && let Ok(aliasee) = reader.initializer(module, id, &mut body)
            && let (Op::Cast(Cast::IntToPtr), &[number]) = (body[aliasee].op, body.operands_of(aliasee))
            && body[number].ty == module.types.data_layout.index_type()
            && let Some(address) = body.as_int(number)
        {
            if module.may_be_replaced(id) {
                refuse!(module.globals[id].at, "an alias of a number that the linker may replace");
            }
            module.globals[id].absolute_address = Some(address);
        }
    }
    Ok(())
}

/// Reads definitions. It keeps its buffers between them.
#[derive(Default)]
pub struct Reader<'a> {
    text: text::Reader<'a>,
    bitcode: bitcode::Reader,
}

impl<'a> Reader<'a> {
    /// A reader for an optimizer: it keeps the hints of instructions, which code generation has no use for.
    pub fn with_hints() -> Self {
        Self { text: text::Reader::with_hints(), bitcode: bitcode::Reader::with_hints() }
    }

    /// Replaces `body` by that of a function that has one.
    pub fn function(&mut self, module: &Module<'a>, id: GlobalId, body: &mut Body) -> Result<()> {
        if let Some(built) = module.built_body(id) {
            body.copy_from(built);
            return Ok(());
        }
        match &module.bitcode {
            Some(tables) => self.bitcode.function(module, tables, id, body),
            None => self.text.function(module, id, body),
        }
    }

    /// Replaces `body` by a constant that goes with a function's entry, and returns that.
    pub fn constant(
        &mut self,
        module: &Module<'a>,
        function: GlobalId,
        ConstantSource(source): ConstantSource,
        body: &mut Body,
    ) -> Result<Value> {
        match &module.bitcode {
            Some(tables) => self.bitcode.constant(module, tables, source, module.globals[function].at, body),
            None => self.text.constant(module, source, body),
        }
    }

    /// Replaces `body` by the initializer of a variable or the target of an alias, and returns that constant.
    pub fn initializer(&mut self, module: &Module<'a>, id: GlobalId, body: &mut Body) -> Result<Value> {
        if let Some(built) = module.built_body(id) {
            body.clone_from(built);
            return Ok(body.last_value());
        }
        match &module.bitcode {
            Some(tables) => self.bitcode.initializer(module, tables, id, body),
            None => self.text.initializer(module, id, body),
        }
    }
}
