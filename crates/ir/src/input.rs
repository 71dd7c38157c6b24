//! Reads a module from text or from bitcode: first an [`Input`], from that a [`Module`], and then each body.

use crate::{Body, Bytes, DataLayout, Error, GlobalId, Module, Result, Value, bitcode, refuse, text};

/// Offsets are 32 bits.
const MAX_BYTES: usize = u32::MAX as usize - 1;

/// What can be known of a module before its target is.
pub struct Input<'a>(Form<'a>);

enum Form<'a> {
    Text(text::Outline<'a>),
    Bitcode(bitcode::Outline<'a>),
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

    /// With its offset.
    fn triple(&self) -> Option<&(Bytes<'a>, u32)> {
        match &self.0 {
            Form::Text(outline) => outline.triple.as_ref(),
            Form::Bitcode(outline) => outline.triple.as_ref(),
        }
    }

    /// As in llc, the layout is the target's. The module's own may not differ in byte order or in size of pointer.
    pub fn read(self) -> Result<Module<'a>> {
        let (triple, target) = (self.triple().cloned(), DataLayout::USUAL);
        let mut module = match self.0 {
            Form::Text(outline) => {
                check(&outline.data_layout, target).and_then(|()| Module::from_text(outline, target))
            }
            Form::Bitcode(outline) => {
                check(&outline.data_layout, target).and_then(|()| Module::from_bitcode(outline, target))
            }
        }?;
        module.triple = triple;
        for global in module.globals.values_mut() {
            global.size = module.types.size(global.ty);
            if [".lbss", ".ldata", ".lrodata"].iter().any(|name| global.is_in_section(name)) {
                global.is_far = Some(true);
            }
        }
        if let Some(list) = module
            .global_named(b"llvm.used")
            .filter(|&id| module.globals[id].function().is_none() && module.globals[id].is_emitted())
        {
            let mut body = Body::default();
            let list = Reader::default().initializer(&module, list, &mut body)?;
            body.operands_of(list)
                .iter()
                .filter_map(|&it| body.as_global(it))
                .for_each(|id| module.globals[id].is_retained = true);
        }
        Ok(module)
    }
}

fn check(layout: &Option<(Bytes, u32)>, target: DataLayout) -> Result<()> {
    let Some((text, at)) = layout else { return Ok(()) };
    for item in String::from_utf8_lossy(text).split('-') {
        let agrees = match item.split(':').collect::<Vec<_>>()[..] {
            ["e" | "E"] => target.big_endian == (item == "E"),
            ["p" | "p0", bits, ..] => bits.parse() == Ok(target.pointer_bits),
            _ => true,
        };
        if !agrees {
            return Err(Error::refusal(*at, format!("the data layout is for another target: it says `{item}`")));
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
    /// Replaces `body` by that of a function that has one.
    pub fn function(&mut self, module: &Module<'a>, id: GlobalId, body: &mut Body) -> Result<()> {
        if let Some(built) = module.built_body(id) {
            body.clone_from(built);
            return Ok(());
        }
        match &module.bitcode {
            Some(tables) => self.bitcode.function(module, tables, id, body),
            None => self.text.function(module, id, body),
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
