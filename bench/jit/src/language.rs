//! A tiny language of integers, with a front end for dagr and one for Cranelift.
//!
//! Each function has [`VARIABLES`] variables. The first three are its parameters: the address of an array, and two
//! numbers.

use anyhow::Result;
use cranelift::module::{FuncId, Linkage, Module as _};
use cranelift::prelude as cl;
use cranelift::prelude::InstBuilder;
use dagr::build::{self as own, Binary, IntPredicate, Type};

use crate::latency::Cranelift;

pub const VARIABLES: usize = 8;
const PARAMS: usize = 3;

pub type Entry = extern "C" fn(*mut i64, i64, i64) -> i64;

#[derive(Clone)]
pub enum Expression {
    Number(i64),
    Variable(usize),
    Binary(Binary, Box<[Expression; 2]>),
    Element(Box<Expression>),
    /// Of the function with this index, on the same array.
    Call(usize, Box<[Expression; 2]>),
}

pub enum Statement {
    Set(usize, Expression),
    /// An index and a value.
    Store(Expression, Expression),
    /// These two run if the first number is less than the second.
    If([Expression; 2], Vec<Statement>),
    While([Expression; 2], Vec<Statement>),
}

/// Its statements, and its result.
pub type Function = (Vec<Statement>, Expression);

struct ForDagr<'a> {
    f: own::FunctionBuilder<'a>,
    array: own::Value,
    variables: Vec<own::Variable>,
    functions: &'a [own::Global],
}

impl ForDagr<'_> {
    fn element(&self, index: &Expression) -> own::Value {
        self.f.element_address(Type::I64, self.array, &[self.value(index)])
    }

    fn value(&self, expression: &Expression) -> own::Value {
        let f = &self.f;
        match expression {
            Expression::Number(number) => f.int(Type::I64, *number),
            Expression::Variable(index) => f.get(self.variables[*index]),
            Expression::Binary(op, operands) => f.binary(*op, self.value(&operands[0]), self.value(&operands[1])),
            Expression::Element(index) => f.load(Type::I64, self.element(index)),
            Expression::Call(callee, args) => {
                f.call(self.functions[*callee], &[self.array, self.value(&args[0]), self.value(&args[1])])
            }
        }
    }

    fn statement(&self, statement: &Statement) {
        let f = &self.f;
        match statement {
            Statement::Set(index, value) => f.set(self.variables[*index], self.value(value)),
            Statement::Store(index, value) => f.store(self.value(value), self.element(index)),
            Statement::If([a, b], body) | Statement::While([a, b], body) => {
                let [test, inside, after] = [(); 3].map(|()| f.block(&[]));
                f.jump(test);
                f.switch_to(test);
                f.branch(f.icmp(IntPredicate::Slt, self.value(a), self.value(b)), inside, after);
                f.switch_to(inside);
                body.iter().for_each(|inner| self.statement(inner));
                f.jump(if let Statement::While(..) = statement { test } else { after });
                f.switch_to(after);
            }
        }
    }
}

/// The first function is `f0`.
pub fn build(program: &[Function]) -> Result<dagr::Module<'static>> {
    let mut module = own::ModuleBuilder::new();
    let signature = own::Signature::new([Type::PTR, Type::I64, Type::I64], Type::I64);
    let functions = Vec::from_iter((0..program.len()).map(|index| module.function(&format!("f{index}"), &signature)));
    for (&function, (statements, result)) in functions.iter().zip(program) {
        let f = module.define(function);
        let variables = Vec::from_iter((0..VARIABLES).map(|_| f.variable(Type::I64)));
        for (index, &variable) in variables.iter().enumerate().skip(1) {
            f.set(variable, if index < PARAMS { f.param(index) } else { f.int(Type::I64, 0) });
        }
        let generator = ForDagr { array: f.param(0), f, variables, functions: &functions };
        statements.iter().for_each(|statement| generator.statement(statement));
        generator.f.ret(generator.value(result));
        generator.f.finish()?;
    }
    Ok(module.finish()?)
}

struct ForCranelift<'a> {
    f: cl::FunctionBuilder<'a>,
    variables: Vec<cl::Variable>,
    functions: Vec<cl::codegen::ir::FuncRef>,
}

impl ForCranelift<'_> {
    fn element(&mut self, index: &Expression) -> cl::Value {
        let (array, index) = (self.f.use_var(self.variables[0]), self.value(index));
        let offset = self.f.ins().ishl_imm(index, 3);
        self.f.ins().iadd(array, offset)
    }

    fn value(&mut self, expression: &Expression) -> cl::Value {
        match expression {
            Expression::Number(number) => self.f.ins().iconst(cl::types::I64, *number),
            Expression::Variable(index) => self.f.use_var(self.variables[*index]),
            Expression::Binary(op, operands) => {
                let [a, b] = operands.each_ref().map(|operand| self.value(operand));
                match op {
                    Binary::Add => self.f.ins().iadd(a, b),
                    Binary::Mul => self.f.ins().imul(a, b),
                    _ => self.f.ins().band(a, b),
                }
            }
            Expression::Element(index) => {
                let address = self.element(index);
                self.f.ins().load(cl::types::I64, cl::MemFlags::trusted(), address, 0)
            }
            Expression::Call(callee, args) => {
                let args = [self.f.use_var(self.variables[0]), self.value(&args[0]), self.value(&args[1])];
                let call = self.f.ins().call(self.functions[*callee], &args);
                self.f.inst_results(call)[0]
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Set(index, value) => {
                let value = self.value(value);
                self.f.def_var(self.variables[*index], value);
            }
            Statement::Store(index, value) => {
                let (value, address) = (self.value(value), self.element(index));
                self.f.ins().store(cl::MemFlags::trusted(), value, address, 0);
            }
            Statement::If(compared, body) | Statement::While(compared, body) => {
                let [test, inside, after] = [(); 3].map(|()| self.f.create_block());
                self.f.ins().jump(test, &[]);
                self.f.switch_to_block(test);
                let [a, b] = compared.each_ref().map(|operand| self.value(operand));
                let is_less = self.f.ins().icmp(cl::IntCC::SignedLessThan, a, b);
                self.f.ins().brif(is_less, inside, &[], after, &[]);
                self.f.switch_to_block(inside);
                body.iter().for_each(|inner| self.statement(inner));
                self.f.ins().jump(if let Statement::While(..) = statement { test } else { after }, &[]);
                self.f.switch_to_block(after);
            }
        }
    }
}

/// Returns the address of the first function.
pub fn compile_with_cranelift(program: &[Function], cranelift: &mut Cranelift) -> Result<*const u8> {
    let Cranelift { module, context, scratch } = cranelift;
    let mut signature = module.make_signature();
    signature.params = vec![cl::AbiParam::new(cl::types::I64); PARAMS];
    signature.returns = vec![cl::AbiParam::new(cl::types::I64)];
    let declare =
        |index| module.declare_function(&format!("f{index}"), Linkage::Local, &signature).map_err(anyhow::Error::from);
    let ids = (0..program.len()).map(declare).collect::<Result<Vec<FuncId>>>()?;
    for (&id, (statements, result)) in ids.iter().zip(program) {
        context.func.signature = signature.clone();
        let functions = ids.iter().map(|&id| module.declare_func_in_func(id, &mut context.func)).collect();
        let mut f = cl::FunctionBuilder::new(&mut context.func, scratch);
        let entry = f.create_block();
        f.append_block_params_for_function_params(entry);
        f.switch_to_block(entry);
        let variables = Vec::from_iter((0..VARIABLES).map(|_| f.declare_var(cl::types::I64)));
        for (index, &variable) in variables.iter().enumerate() {
            let first = if index < PARAMS { f.block_params(entry)[index] } else { f.ins().iconst(cl::types::I64, 0) };
            f.def_var(variable, first);
        }
        let mut generator = ForCranelift { f, variables, functions };
        statements.iter().for_each(|statement| generator.statement(statement));
        let result = generator.value(result);
        generator.f.ins().return_(&[result]);
        generator.f.seal_all_blocks();
        generator.f.finalize();
        module.define_function(id, context)?;
        module.clear_context(context);
    }
    module.finalize_definitions()?;
    Ok(module.get_finalized_function(ids[0]))
}
