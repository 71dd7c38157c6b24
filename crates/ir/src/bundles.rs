//! Operand bundles. The operands of those that a stack map describes become further operands of their call. That of
//! `kcfi` becomes a field of it, and of the others only a tag is kept.

use crate::{Body, Call, Inst, Module, Op, ParamAttributes, Result, Span, Value, fail, refuse};

/// `gc-transition` asks for no code on any target.
pub fn is_stack_map_bundle(tag: &[u8]) -> bool {
    matches!(tag, b"deopt" | b"gc-live" | b"gc-transition")
}

/// The bundles of a call that is being read.
#[derive(Default)]
pub(crate) struct Bundles {
    /// As [`Call::bundle`].
    tag: Option<Span>,
    deopt: Vec<Value>,
    live: Vec<Value>,
    kcfi: Option<Vec<Value>>,
}

impl Bundles {
    /// Starts a bundle, and returns the list for its operands if they are kept.
    pub fn open(&mut self, body: &Body, tag: Span) -> Option<&mut Vec<Value>> {
        if body.bytes[tag.range()] == *b"kcfi" {
            return Some(self.kcfi.get_or_insert_default());
        }
        if self.tag.is_none_or(|earlier| is_stack_map_bundle(&body.bytes[earlier.range()])) {
            self.tag = Some(tag);
        }
        match &body.bytes[tag.range()] {
            b"deopt" => Some(&mut self.deopt),
            b"gc-live" => Some(&mut self.live),
            _ => None,
        }
    }
}

impl Body {
    /// As [`finish_call`](Self::finish_call). The attributes of the call's arguments must be the body's last.
    #[inline]
    pub(crate) fn finish_call_with(
        &mut self,
        module: &Module,
        inst: Inst,
        call: Call,
        bundles: &mut Bundles,
    ) -> Result<Inst> {
        let inst = self.finish_call(module, inst, call)?;
        match inst.op {
            _ if bundles.tag.is_none() && bundles.kcfi.is_none() => Ok(inst),
            Op::Call(index) | Op::Invoke(index) | Op::CallBranch(index) => {
                self.add_bundles(inst, index, std::mem::take(bundles))
            }
            // Those of an intrinsic only inform an optimizer.
            _ => {
                *bundles = Bundles::default();
                Ok(inst)
            }
        }
    }

    #[cold]
    fn add_bundles(&mut self, inst: Inst, index: u32, bundles: Bundles) -> Result<Inst> {
        let Bundles { tag, deopt, live, kcfi } = bundles;
        let type_hash = match kcfi.as_deref() {
            None => None,
            Some(&[operand]) if let Some(hash) = self.as_int(operand) => Some(hash as u32),
            Some(_) => fail!(inst.at, "the operand bundle \"kcfi\" needs one constant integer"),
        };
        let (Ok(deopt_operands), Ok(live_operands)) = (deopt.len().try_into(), live.len().try_into()) else {
            refuse!(inst.at, "an operand bundle of more than 65,535 values");
        };
        self.attributes.extend(std::iter::repeat_n(ParamAttributes::default(), deopt.len() + live.len()));
        let call = &mut self.calls[index as usize];
        let args = Span::new(call.args.start as usize, self.attributes.len());
        *call = Call { type_hash, bundle: tag, deopt_operands, live_operands, args, ..*call };

        let (callee, args) = self.operands[inst.operands.range()].split_last().expect("a call has a callee");
        let operands = [args, &deopt, &live, &[*callee]].concat();
        Ok(Inst { operands: Span::append(&mut self.operands, operands), ..inst })
    }
}
