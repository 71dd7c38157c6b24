//! Prints variables, aliases and the headers of functions.

use super::{Printer, convention, joined, quoted, word_if};
use crate::types::ellipsis;
use crate::{Associated, Block, Global, GlobalKind, Linkage, TlsModel, Value, Visibility};

fn linkage(global: &Global) -> &'static str {
    match global.linkage {
        Linkage::External => "",
        Linkage::Private => "private ",
        Linkage::Internal => "internal ",
        Linkage::AvailableExternally => "available_externally ",
        Linkage::Weak => match (global.is_link_once, global.is_odr) {
            (false, false) => "weak ",
            (false, true) => "weak_odr ",
            (true, false) => "linkonce ",
            (true, true) => "linkonce_odr ",
        },
        Linkage::Common => "common ",
        Linkage::Appending => "appending ",
        Linkage::ExternWeak => "extern_weak ",
    }
}

fn thread_local(global: &Global) -> &'static str {
    match global.tls {
        None => "",
        Some(TlsModel::GeneralDynamic) => "thread_local ",
        Some(TlsModel::LocalDynamic) => "thread_local(localdynamic) ",
        Some(TlsModel::InitialExec) => "thread_local(initialexec) ",
        Some(TlsModel::LocalExec) => "thread_local(localexec) ",
    }
}

fn address_significance(global: &Global) -> Option<&'static str> {
    if global.is_unnamed_addr {
        Some("unnamed_addr")
    } else if !global.is_address_significant {
        Some("local_unnamed_addr")
    } else {
        None
    }
}

impl Printer<'_> {
    fn global(&self) -> &Global<'_> {
        &self.module.globals[self.id]
    }

    /// Whether it is printed with its definition.
    fn is_defined(&self) -> bool {
        !self.body.values.is_empty()
    }

    /// Its linkage and its visibility, each followed by a space.
    fn qualifiers(&self) -> String {
        let global = self.global();
        if let Some((what, _)) = global.unsupported
            && self.is_defined()
        {
            self.cannot_print(what);
        }
        let linkage = if self.is_defined() || global.linkage == Linkage::ExternWeak {
            linkage(global)
        } else {
            word_if(global.function().is_none(), "external ")
        };
        let visibility = match global.visibility {
            Visibility::Default => "",
            Visibility::Hidden => "hidden ",
            Visibility::Protected => "protected ",
        };
        [linkage, word_if(global.is_dso_local, "dso_local "), visibility].concat()
    }

    /// Its section, its comdat and its alignment, each after the separator.
    fn placement(&self, separator: &str) -> String {
        let global = self.global();
        let mut text = String::new();
        if let Some(name) = &global.section {
            text += &format!("{separator}section {}", quoted(name));
        }
        if let Some(comdat) = global.comdat
            && self.is_defined()
            && global.is_emitted()
        {
            text += &format!("{separator}comdat(${})", quoted(&self.module.comdats[comdat as usize].name));
        }
        if let Some(align) = global.align {
            text += &format!("{separator}align {}", align.bytes());
        }
        text
    }

    /// A variable, an alias or an ifunc. Without an initializer, it is printed as a declaration.
    pub(super) fn variable(&self, initializer: Option<Value>) -> String {
        let global = self.global();
        let mut text = format!("{} = {}{}", self.name(self.id), self.qualifiers(), thread_local(global));
        text.extend(address_significance(global).map(|word| format!("{word} ")));
        let GlobalKind::Variable { is_constant } = global.kind else {
            let kind = if matches!(global.kind, GlobalKind::Alias) { "alias" } else { "ifunc" };
            return match initializer {
                Some(target) => format!("{text}{kind} {}, {}", self.ty(global.ty), self.typed(target)),
                None => text + "global [0 x i8]",
            };
        };
        if global.section_names.is_some() {
            self.cannot_print("`#pragma clang section`");
        }
        text += word_if(global.address_space != 0, &format!("addrspace({}) ", global.address_space));
        text += word_if(global.is_externally_initialized, "externally_initialized ");
        text += if is_constant { "constant " } else { "global " };
        text += &match initializer {
            Some(value) => self.typed(value),
            None if self.module.types.layout(global.ty).is_some() => self.ty(global.ty),
            None => "[0 x i8]".into(),
        };
        text += &self.placement(", ");
        if let Some(is_large) = global.is_large {
            text += if is_large { r#", code_model "large""# } else { r#", code_model "small""# };
        }
        match global.associated {
            Some(Associated::Global(other)) => text += &format!(", !associated !{{ptr {}}}", self.name(other)),
            Some(Associated::Deleted) => text += ", !associated !{ptr null}",
            None => {}
        }
        text + word_if(global.is_excluded, ", !exclude !{}")
    }

    pub(super) fn function_header(&self) -> String {
        let global = self.global();
        let function = global.function().expect("it is a function");
        let is_defined = self.is_defined();
        let (result, params, is_variadic) = self.module.types.signature(global.ty).expect("it is a function");
        let param = |(index, (&ty, attributes))| {
            let text = self.ty(ty) + &self.param_attributes(ty, attributes);
            if is_defined { format!("{text} {}", self.operand(self.body.params_of(Block::ENTRY)[index])) } else { text }
        };
        let mut text = format!("{} {}", if is_defined { "define" } else { "declare" }, self.qualifiers());
        text += &convention(function.convention);
        text += format!("{} ", self.param_attributes(result, &function.result)).trim_start();
        text += &format!(
            "{} {}({}{})",
            self.ty(result),
            self.name(self.id),
            joined(params.iter().zip(&self.module.params[function.params.range()]).enumerate().map(param)),
            ellipsis(is_variadic, params),
        );
        text.extend(address_significance(global).map(|word| format!(" {word}")));
        text += &self.function_attributes(&function.attributes);
        text += &self.placement(" ");
        if !is_defined {
            return text;
        }
        if let Some(routine) = function.personality {
            text += &format!(" personality ptr {}", self.name(routine));
        } else if function.has_null_personality {
            text += " personality ptr null";
        }
        if function.entry_data().next().is_some() {
            self.cannot_print("prefix or prologue data");
        }
        if !global.signature_words().is_empty() {
            let operands = joined(global.signature_words().iter().map(|&word| format!("i32 {}", word as i32)));
            text += &format!(" !func_sanitize !{{{operands}}}");
        }
        text.extend(global.type_hash().map(|hash| format!(" !kcfi_type !{{i32 {}}}", hash as i32)));
        text + " {"
    }
}
