//! Lowers statepoints, stack maps, patch points and calls with a `deopt` bundle to ordinary calls.
//!
//! Each value that a map describes is stored in an alloca before the call, and a `gc.relocate` loads it from there.
//! The call then follows an [`Intrinsic::DescribeNextCall`], whose arguments are the map's identifier, a [`SiteKind`],
//! a number of bytes to leave for patching, and for each location a [`LocationKind`] and a value.

use std::collections::{BTreeMap, BTreeSet};

use dagr_ir::{
    Access, Block, Body, Call, Cfg, FunctionFlags, Intrinsic, Module, Op, Result, Span, Tail, Type, Value, fail, refuse,
};

use super::Rewriter;

/// The identifier of a map that a `deopt` bundle asks for.
const DEOPT_ID: i64 = 0xabcd_ef0f;
/// What stands for an undefined value, so that a runtime can recognize it.
const UNDEFINED: i64 = 0xfefe_fefe;
/// How many arguments of the intrinsic come before those of its callee.
const STATEPOINT_HEADER: usize = 5;
const PATCH_POINT_HEADER: usize = 4;

/// In the arguments of [`Intrinsic::DescribeNextCall`], this and a [`LocationKind`] are their discriminants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SiteKind {
    Statepoint,
    /// Its callee is the target, which may be null.
    PatchPoint,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LocationKind {
    Constant,
    /// The value is an alloca of the program's.
    Address,
    /// It is in an alloca that has been made for it.
    Stored,
}

/// The base and the derived pointer of a `gc.relocate`, by their indices in the bundle `gc-live`.
type Pair = (usize, usize);

#[derive(Default)]
struct Statepoint {
    pairs: BTreeSet<Pair>,
    /// Another site may come between it and one of its `gc.relocate`s, so it cannot share its allocas.
    needs_own_allocas: bool,
    /// Once it is lowered: the values of `gc-live`, and where those are that have been stored.
    live: Vec<Value>,
    stored: BTreeMap<Value, Value>,
}

/// A call with a stack map, in the terms that all its forms have in common.
struct Site {
    id: i64,
    kind: SiteKind,
    patch_bytes: i64,
    callee: Value,
    result: Type,
    /// Which of the operands are the callee's arguments.
    args: std::ops::Range<usize>,
    fixed: Option<u32>,
    locations: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Lowering {
    /// The statepoint that each token belongs to. That of an invoke has a second, which is its landing pad.
    tokens: BTreeMap<Value, Value>,
    statepoints: BTreeMap<Value, Statepoint>,
    static_allocas: BTreeSet<Value>,
    /// The allocas that sites share, each with its type.
    shared: Vec<(Type, Value)>,
    new_allocas: Vec<Value>,
}

fn is_site(module: &Module, body: &Body, inst: Value) -> bool {
    match body.called_intrinsic(module, inst) {
        Some(Intrinsic::GcResult | Intrinsic::GcRelocate) => false,
        Some(intrinsic) => intrinsic.is_for_stack_map(),
        None => body.call_of(inst).is_some_and(|call| body.has_stack_map_bundle(call)),
    }
}

/// An argument that must be a constant, and not negative unless it has 64 bits.
fn number(body: &Body, inst: Value, index: usize) -> Result<i64> {
    let operand = body.operands_of(inst).get(index);
    match operand.and_then(|&operand| Some((body.as_int(operand)?, body[operand].ty))) {
        Some((number, ty)) if number >= 0 || ty == Type::I64 => Ok(number),
        _ => fail!(body[inst].at, "argument {} of this intrinsic must be a constant number", index + 1),
    }
}

impl Lowering {
    /// Finds the `gc.relocate`s of each statepoint.
    pub fn new(module: &Module, body: &Body, cfg: &Cfg) -> Result<Self> {
        let mut this = Self::default();
        let is_static = |&inst: &Value| {
            matches!(body[inst].op, Op::Alloca { .. }) && body.as_int(body.operands_of(inst)[0]).is_some()
        };
        this.static_allocas = body.insts_of(Block::ENTRY).iter().copied().filter(is_static).collect();
        for (rank, &block) in (0..).zip(&cfg.order) {
            let mut last_site = None;
            if let &[from] = cfg.predecessors(rank) {
                let terminator = body.terminator(cfg.order[from as usize]);
                last_site = this.tokens.get(&terminator).copied();
            }
            for &inst in body.insts_of(block) {
                match (body[inst].op, body.called_intrinsic(module, inst)) {
                    (Op::LandingPad { .. }, _) => this.tokens.extend(last_site.map(|invoke| (inst, invoke))),
                    (_, Some(Intrinsic::Statepoint)) => {
                        this.tokens.insert(inst, inst);
                    }
                    (_, Some(Intrinsic::GcRelocate)) => {
                        let Some(token) = this.statepoint_of(body, inst)? else { continue };
                        let statepoint = this.statepoints.entry(token).or_default();
                        statepoint.pairs.insert((number(body, inst, 1)? as usize, number(body, inst, 2)? as usize));
                        statepoint.needs_own_allocas |= last_site != Some(token);
                    }
                    _ => {}
                }
                if is_site(module, body, inst) {
                    last_site = Some(inst);
                }
            }
        }
        Ok(this)
    }

    /// For a `gc.result` or a `gc.relocate`. `None` if an optimizer has removed the statepoint.
    fn statepoint_of(&self, body: &Body, inst: Value) -> Result<Option<Value>> {
        let token = body.operands_of(inst)[0];
        match self.tokens.get(&token) {
            Some(&statepoint) => Ok(Some(statepoint)),
            None if body[token].ty == Type::TOKEN && body.is_constant(token) => Ok(None),
            None => fail!(body[inst].at, "this needs the token of a statepoint, or of a landing pad that only it has"),
        }
    }

    pub fn lower(&mut self, rewriter: &mut Rewriter, inst: Value) -> Result<()> {
        let body = &mut *rewriter.body;
        match body.called_intrinsic(rewriter.module, inst) {
            Some(Intrinsic::GcResult) => {
                let ty = body[inst].ty;
                let call = self.statepoint_of(body, inst)?;
                if call.is_some_and(|call| body[call].ty != ty || body.call_of(call).is_none()) {
                    fail!(rewriter.at, "`gc.result` must have the type that the statepoint's callee returns");
                }
                let result = call.unwrap_or_else(|| body.constant(Op::Undefined, ty, rewriter.at));
                rewriter.replace(inst, Op::Freeze, &[result]);
            }
            Some(Intrinsic::GcRelocate) => self.lower_relocate(rewriter, inst)?,
            _ if is_site(rewriter.module, body, inst) => self.lower_site(rewriter, inst)?,
            // The token of a landing pad has no other use, and any integer will do in its place.
            _ if matches!(body[inst].op, Op::LandingPad { .. }) && body[inst].ty == Type::TOKEN => {
                body[inst].ty = Type::I8
            }
            _ => {}
        }
        Ok(())
    }

    fn lower_relocate(&self, rewriter: &mut Rewriter, inst: Value) -> Result<()> {
        let body = &mut *rewriter.body;
        let ty = body[inst].ty;
        let Some(token) = self.statepoint_of(body, inst)? else {
            let undefined = body.constant(Op::Undefined, ty, rewriter.at);
            rewriter.replace(inst, Op::Freeze, &[undefined]);
            return Ok(());
        };
        let statepoint = &self.statepoints[&token];
        let derived = statepoint.live[number(body, inst, 2)? as usize];
        if body[derived].ty != ty {
            fail!(rewriter.at, "`gc.relocate` must have the type of the pointer that it relocates");
        }
        match statepoint.stored.get(&derived) {
            Some(&alloca) => rewriter.replace(inst, Op::Load(access_to(rewriter.body, alloca)), &[alloca]),
            None => rewriter.replace(inst, Op::Freeze, &[derived]),
        }
        Ok(())
    }

    fn lower_site(&mut self, rewriter: &mut Rewriter, inst: Value) -> Result<()> {
        let mut statepoint = self.statepoints.remove(&inst).unwrap_or_default();
        let call = *rewriter.body.call_of(inst).expect("a site is a call");
        let site = self.describe(rewriter, inst, call, &mut statepoint)?;
        if site.locations.len() > u16::MAX.into() {
            refuse!(rewriter.at, "a stack map of more than 65,535 values");
        }

        let mut description = vec![
            rewriter.int(Type::I64, site.id),
            rewriter.int(Type::I32, site.kind as i64),
            rewriter.int(Type::I64, site.patch_bytes),
        ];
        let mut unused = if statepoint.needs_own_allocas { None } else { Some(self.shared.clone()) };
        for &value in &site.locations {
            let (kind, value) = self.locate(rewriter, value, &mut statepoint.stored, unused.as_mut())?;
            description.extend([rewriter.int(Type::I32, kind as i64), value]);
        }
        // The last operand of an intrinsic is its declaration. This one has none.
        description.push(description[0]);
        rewriter.emit(Op::Intrinsic(Intrinsic::DescribeNextCall), Type::VOID, &description);
        self.statepoints.insert(inst, statepoint);

        let body = &mut *rewriter.body;
        let first = call.args.start as usize;
        let index = body.calls.len() as u32;
        body.calls.push(Call {
            convention: call.convention,
            tail: Tail::No,
            flags: call.flags & (FunctionFlags::NO_RETURN | FunctionFlags::RETURNS_TWICE),
            fixed: site.fixed,
            args: Span::new(first + site.args.start, first + site.args.end),
            bundle: if body.has_stack_map_bundle(&call) { None } else { call.bundle },
            ..Call::default()
        });
        let operands = [&body.operands_of(inst)[site.args], &[site.callee]].concat();
        let op = if let Op::Invoke(_) = body[inst].op { Op::Invoke(index) } else { Op::Call(index) };
        body[inst].ty = site.result;
        rewriter.replace(inst, op, &operands);
        Ok(())
    }

    fn describe(&self, rewriter: &mut Rewriter, inst: Value, call: Call, statepoint: &mut Statepoint) -> Result<Site> {
        let body = &mut *rewriter.body;
        let mut args = body.operands_of(inst).to_vec();
        let callee = args.pop().expect("a call has a callee");
        statepoint.live = args.split_off(args.len() - usize::from(call.live_operands));
        let deopt = args.split_off(args.len() - usize::from(call.deopt_operands));
        let intrinsic = body.called_intrinsic(rewriter.module, inst);
        let mut site = Site {
            id: DEOPT_ID,
            kind: if intrinsic.is_none_or(|it| it == Intrinsic::Statepoint) {
                SiteKind::Statepoint
            } else {
                SiteKind::PatchPoint
            },
            patch_bytes: 0,
            callee,
            result: body[inst].ty,
            args: 0..args.len(),
            fixed: call.fixed,
            locations: Vec::new(),
        };
        let mut flags = 0;
        if let Some(intrinsic) = intrinsic {
            site.id = number(body, inst, 0)?;
            site.patch_bytes = number(body, inst, 1)?;
            site.fixed = None;
            if intrinsic == Intrinsic::StackMap {
                site.callee = body.constant(Op::Zero, Type::PTR, rewriter.at);
                site.args = 2..2;
            } else {
                let first = if intrinsic == Intrinsic::Statepoint { STATEPOINT_HEADER } else { PATCH_POINT_HEADER };
                site.args = first..first.saturating_add(number(body, inst, 3)? as usize);
                site.callee = args[2];
            }
            if site.args.end > args.len() || !body[site.callee].ty.is_scalar_pointer() {
                fail!(rewriter.at, "the intrinsic takes other arguments");
            }
        }
        if intrinsic == Some(Intrinsic::Statepoint) {
            flags = number(body, inst, 4)?;
            let callee_type = body.attributes[call.args.start as usize + 2].pointee;
            let Some((result, params, is_variadic)) = rewriter.module.types.signature(callee_type) else {
                fail!(rewriter.at, "the callee of a statepoint needs its type in `elementtype`");
            };
            site.result = result;
            site.fixed = if is_variadic { Some(params.len() as u32) } else { None };
        }
        if site.kind == SiteKind::PatchPoint {
            site.locations = args.split_off(site.args.end);
            return Ok(site);
        }

        let header = [call.convention.0.into(), flags, deopt.len() as i64];
        site.locations = header.map(|number| rewriter.int(Type::I64, number)).into();
        site.locations.extend(deopt);
        for &(base, derived) in &statepoint.pairs {
            let (Some(&base), Some(&derived)) = (statepoint.live.get(base), statepoint.live.get(derived)) else {
                fail!(rewriter.at, "a `gc.relocate` names a pointer that is not in this bundle `gc-live`");
            };
            site.locations.extend([base, derived]);
        }
        site.locations.extend(statepoint.live.iter().filter(|value| self.static_allocas.contains(value)));
        Ok(site)
    }

    /// Stores a value unless the map can describe it as it is. `unused` are the shared allocas that the site has not
    /// taken yet, if it may take any.
    fn locate(
        &mut self,
        rewriter: &mut Rewriter,
        value: Value,
        stored: &mut BTreeMap<Value, Value>,
        unused: Option<&mut Vec<(Type, Value)>>,
    ) -> Result<(LocationKind, Value)> {
        let ty = rewriter.body[value].ty;
        let size = rewriter.module.types.size(ty);
        let constant = match rewriter.body[value].op {
            Op::Int(number) if size <= 8 => Some(number),
            Op::Zero if ty.is_scalar_pointer() => Some(0),
            Op::Undefined if size <= 8 => Some(UNDEFINED),
            _ => None,
        };
        if let Some(number) = constant {
            return Ok((LocationKind::Constant, rewriter.int(Type::I64, number)));
        }
        if self.static_allocas.contains(&value) {
            return Ok((LocationKind::Address, value));
        }
        if let Some(&alloca) = stored.get(&value) {
            return Ok((LocationKind::Stored, alloca));
        }
        if !ty.is_numeric() || size > u16::MAX.into() {
            refuse!(rewriter.at, "a value of type {} in a stack map", rewriter.module.types.display(ty));
        }
        let is_shared = unused.is_some();
        let reused = unused.and_then(|unused| Some(unused.swap_remove(unused.iter().rposition(|it| it.0 == ty)?)));
        let alloca = match reused {
            Some((_, alloca)) => alloca,
            None => self.new_alloca(rewriter, ty, is_shared),
        };
        rewriter.emit(Op::Store(access_to(rewriter.body, alloca)), Type::VOID, &[value, alloca]);
        stored.insert(value, alloca);
        Ok((LocationKind::Stored, alloca))
    }

    fn new_alloca(&mut self, rewriter: &mut Rewriter, element: Type, is_shared: bool) -> Value {
        let align = rewriter.module.types.natural_align(element);
        let one = rewriter.int(Type::I32, 1);
        let alloca = rewriter.body.add(Op::Alloca { element, align }, Type::PTR, &[one], rewriter.at);
        self.new_allocas.push(alloca);
        if is_shared {
            self.shared.push((element, alloca));
        }
        alloca
    }

    pub fn add_allocas(self, body: &mut Body) {
        let insts = [&self.new_allocas, body.insts_of(Block::ENTRY)].concat();
        body.blocks[Block::ENTRY].insts = Span::append(&mut body.order, insts);
    }
}

/// It is volatile, since a collector changes the alloca behind the program's back.
fn access_to(body: &Body, alloca: Value) -> Access {
    let Op::Alloca { align, .. } = body[alloca].op else { unreachable!("it has been made as one") };
    Access { is_volatile: true, ..Access::aligned(align) }
}
