//! The symbol table. A symbol is made when it is first needed, and what has no name outside the object is referred to
//! by its section instead.

use cranelift_entity::EntityRef;
use dagr_ir::{GlobalId, Linkage, Visibility};
use dagr_machine::{Address, Libcall, Symbol, Via};
use object::elf;

use super::contents::{SymbolAttributes, SymbolId, SymbolSection};
use super::writer::{Location, RelocationTarget, Writer};
use crate::definition::Definition;
use crate::sections::{Section, variable_align};
use crate::symbols::{aliasee, symbol_name, symbol_type};

/// The bits of `st_other` that hold the visibility. The others are the ABI's.
const VISIBILITY_MASK: u8 = 3;

impl<'a> Writer<'a> {
    pub(super) fn global_symbol(&mut self, id: GlobalId) -> SymbolId {
        if let Some(symbol) = self.global_symbols[id.index()] {
            return symbol;
        }
        let global = &self.module.globals[id];
        let (section, value) = match (self.global_locations[id.index()], &self.definitions[id.index()]) {
            (Some(location), _) => (SymbolSection::Section(location.section), location.offset),
            (None, Definition::Variable(_)) => (SymbolSection::Common, variable_align(self.context, global)),
            (None, Definition::Alias(address)) => (SymbolSection::Absolute, address.offset as u64),
            (None, _) => (SymbolSection::Undefined, 0),
        };
        let attributes = match self.imported_attributes.get(&id) {
            Some(&attributes) => attributes,
            None => self.attributes(id, section),
        };
        let symbol = self.contents.add_symbol(&symbol_name(global), section, value, attributes);
        self.global_symbols[id.index()] = Some(symbol);
        symbol
    }

    fn attributes(&self, id: GlobalId, section: SymbolSection) -> SymbolAttributes {
        let global = &self.module.globals[id];
        let size = match &self.definitions[id.index()] {
            Definition::Function(code) => code.bytes.len() as u64,
            Definition::None | Definition::Assembly(_) => 0,
            Definition::Alias(_) if let Some(size) = self.aliased_function_size(id) => size,
            _ if section == SymbolSection::Common => self.module.types.size(global.ty).max(1),
            _ => self.module.types.size(global.ty),
        };
        let symbol_type = match section {
            SymbolSection::Undefined if global.tls.is_some() => elf::STT_TLS,
            SymbolSection::Undefined => elf::STT_NOTYPE,
            _ => symbol_type(self.module, self.definitions, id),
        };
        let binding = match global.linkage {
            Linkage::Private | Linkage::Internal => elf::STB_LOCAL,
            Linkage::Weak | Linkage::ExternWeak => elf::STB_WEAK,
            _ => elf::STB_GLOBAL,
        };
        let visibility = match global.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        SymbolAttributes {
            size,
            st_other: self.abi_flags(id) | visibility,
            ..SymbolAttributes::new(binding, symbol_type)
        }
    }

    /// Debuggers and profilers need the size of an alias of a function's start.
    fn aliased_function_size(&self, id: GlobalId) -> Option<u64> {
        let (target, 0) = aliasee(self.module, self.definitions, id)? else { return None };
        match &self.definitions[target.index()] {
            Definition::Function(code) => Some(code.bytes.len() as u64),
            Definition::Assembly(_) => self.imported_attributes.get(&target).map(|attributes| attributes.size),
            _ => None,
        }
    }

    /// The ABI's bits of `st_other`. An alias of a function's start is entered as the function is.
    fn abi_flags(&self, id: GlobalId) -> u8 {
        match self.definitions[id.index()] {
            Definition::Function(ref code) => code.symbol_flags,
            Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset: 0, .. }) => {
                self.abi_flags(GlobalId::from_u32(next))
            }
            _ => self.imported_attributes.get(&id).map_or(0, |attributes| attributes.st_other & !VISIBILITY_MASK),
        }
    }

    /// The global whose symbol has this name.
    pub(super) fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.module.global_named(name).filter(|&id| self.module.globals[id].linkage != Linkage::Private)
    }

    /// For any symbol but a function's own constants and jump tables.
    pub(super) fn resolve(&mut self, symbol: Symbol, via: Via) -> RelocationTarget {
        match symbol {
            Symbol::Global(id) => self.resolve_global(GlobalId::from_u32(id), via),
            Symbol::Libcall(function) => self.resolve_runtime_symbol(function.0.into(), function.name(), via),
            Symbol::OfTarget(index) => {
                let index = usize::from(index);
                self.resolve_runtime_symbol(Libcall::NAMES.len() + index, self.format.target_symbols[index], via)
            }
            Symbol::External(name) => self.external_symbol(self.module.string(name).as_bytes()).into(),
            Symbol::Pointer(id) => {
                let pointer = self.pointer_to(Symbol::Global(id));
                self.resolve_location(pointer, via)
            }
            Symbol::AddressTable => self.address_table_start(),
            Symbol::Label(_) => {
                let location = self.location_of(symbol).expect("a label is in a function that is emitted");
                self.resolve_location(location, via)
            }
            Symbol::Constant(_) | Symbol::JumpTable(_) => unreachable!("only its function knows it"),
        }
    }

    /// As [`Self::resolve`], for a call or a distance, which the dynamic linker cannot lead elsewhere.
    pub(super) fn resolve_locally(&mut self, symbol: Symbol, via: Via) -> RelocationTarget {
        if self.context.options.may_be_shared
            && let (Symbol::Global(id), Via::Direct | Via::Plt) = (symbol, via)
            && self.module.globals[GlobalId::from_u32(id)].binds_through_local_alias()
            && let Some(location) = self.global_locations[id as usize]
        {
            return self.local_alias(GlobalId::from_u32(id), location);
        }
        self.resolve(symbol, via)
    }

    /// For a place with no name. The linker makes an entry in the GOT only for a symbol, and ignores the addend.
    pub(super) fn resolve_location(&mut self, location: Location, via: Via) -> RelocationTarget {
        if via != Via::Got {
            return self.section_relative(location);
        }
        if let Some(&symbol) = self.private_labels.get(&location) {
            return symbol.into();
        }
        let name = format!(".Ltmp{}", self.private_labels.len());
        let section = SymbolSection::Section(location.section);
        let symbol = self.contents.add_symbol(name.as_bytes(), section, location.offset, SymbolAttributes::default());
        self.private_labels.insert(location, symbol);
        symbol.into()
    }

    fn resolve_global(&mut self, id: GlobalId, via: Via) -> RelocationTarget {
        let global = &self.module.globals[id];
        let needs_symbol = global.linkage != Linkage::Private
            || via != Via::Direct
            || global.tls.is_some()
            || self.abi_flags(id) != 0
            || symbol_type(self.module, self.definitions, id) == elf::STT_GNU_IFUNC;
        if !needs_symbol && let Some(location) = self.fixed_location(id) {
            return self.section_relative(location);
        }
        self.global_symbol(id).into()
    }

    /// `index` is in `runtime_symbols`. The module may have a global of that name itself.
    fn resolve_runtime_symbol(&mut self, index: usize, name: &str, via: Via) -> RelocationTarget {
        if let Some(symbol) = self.runtime_symbols[index] {
            return symbol.into();
        }
        if let Some(id) = self.global_named(name.as_bytes()) {
            return self.resolve_global(id, via);
        }
        let symbol = self.add_undefined_symbol(name.as_bytes());
        self.runtime_symbols[index] = Some(symbol);
        symbol.into()
    }

    fn external_symbol(&mut self, name: &'a [u8]) -> SymbolId {
        if let Some(&symbol) = self.external_symbols.get(name) {
            return symbol;
        }
        let symbol = self.add_undefined_symbol(name);
        self.external_symbols.insert(name, symbol);
        symbol
    }

    fn add_undefined_symbol(&mut self, name: &[u8]) -> SymbolId {
        let attributes = SymbolAttributes::new(elf::STB_GLOBAL, elf::STT_NOTYPE);
        self.contents.add_symbol(name, SymbolSection::Undefined, 0, attributes)
    }

    /// Only a function with a second entry point needs a symbol, to say where that is.
    fn local_alias(&mut self, id: GlobalId, location: Location) -> RelocationTarget {
        let st_other = self.abi_flags(id);
        if st_other == 0 {
            return self.section_relative(location);
        }
        if let Some(&symbol) = self.local_aliases.get(&id) {
            return symbol.into();
        }
        let name = [&symbol_name(&self.module.globals[id])[..], b".local"].concat();
        let attributes = SymbolAttributes { st_other, ..SymbolAttributes::new(elf::STB_LOCAL, elf::STT_FUNC) };
        let symbol =
            self.contents.add_symbol(&name, SymbolSection::Section(location.section), location.offset, attributes);
        self.local_aliases.insert(id, symbol);
        symbol.into()
    }

    /// An entry of the constant pool, which all the module's functions share.
    pub(super) fn constant_symbol(&mut self, bytes: &'a [u8]) -> SymbolId {
        if let Some(&symbol) = self.constant_symbols.get(bytes) {
            return symbol;
        }
        let Location { section, offset } = self.append(Section::of_constants(bytes.len()), bytes, 1);
        let name = format!(".LC{}", self.constant_symbols.len());
        let symbol = self.contents.add_symbol(
            name.as_bytes(),
            SymbolSection::Section(section),
            offset,
            SymbolAttributes::default(),
        );
        self.constant_symbols.insert(bytes, symbol);
        symbol
    }

    /// A word that holds a symbol's address.
    pub(super) fn pointer_to(&mut self, symbol: Symbol) -> Location {
        if let Some(&pointer) = self.pointers.get(&symbol) {
            return pointer;
        }
        let pointer = self.append_word(Section::of_pointers());
        let target = self.resolve(symbol, Via::Direct);
        self.relocate_address(pointer, target);
        self.pointers.insert(symbol, pointer);
        pointer
    }
}
