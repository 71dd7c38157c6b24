//! IR generation: turns the syntax tree of one function into a module.

use std::collections::HashMap;

use dagr::build::{Binary, Cast, FunctionBuilder, IntPredicate, ModuleBuilder, Signature, Type, Value, Variable};
use dagr::{Jit, Module};

use crate::Result;
use crate::syntax::{Expression, Function};

const NUMBER: Type = Type::I64;

/// A function's symbol has its number of parameters, so that a call with another number finds no definition.
pub fn symbol(name: &str, count: usize) -> String {
    format!("{name}/{count}")
}

pub fn module(jit: &Jit, symbol: &str, function: &Function) -> Result<Module<'static>> {
    let mut module = ModuleBuilder::new();
    let own = module.function(symbol, &Signature::new(vec![NUMBER; function.params.len()], NUMBER));
    let mut generator = Generator { jit, f: module.define(own), variables: HashMap::new() };
    for (index, name) in function.params.iter().enumerate() {
        generator.assign(name, generator.f.param(index));
    }
    let result = generator.expression(&function.body)?;
    generator.f.ret(result);
    generator.f.finish()?;
    Ok(module.finish()?)
}

struct Generator<'a> {
    jit: &'a Jit,
    f: FunctionBuilder<'a>,
    variables: HashMap<String, Variable>,
}

impl Generator<'_> {
    fn expression(&mut self, expression: &Expression) -> Result<Value> {
        Ok(match expression {
            Expression::Number(number) => self.f.int(NUMBER, *number),
            Expression::Name(name) => self.f.get(*self.variables.get(name).ok_or(format!("`{name}` has no value"))?),
            Expression::Assign(name, value) => {
                let value = self.expression(value)?;
                self.assign(name, value)
            }
            Expression::Call(name, args) => {
                let args = self.all(args)?;
                self.call(name, &args)?
            }
            Expression::Binary(operator, operands) => {
                let operands = self.all(&**operands)?;
                self.binary(operator, operands[0], operands[1])?
            }
            Expression::Sequence(steps) => self.all(steps)?[steps.len() - 1],
            Expression::If(parts) => self.conditional(parts)?,
            Expression::While(parts) => self.while_loop(parts)?,
        })
    }

    /// The value of the arm that ran is the parameter of the block where the two meet.
    fn conditional(&mut self, [condition, then, otherwise]: &[Expression; 3]) -> Result<Value> {
        let then_block = self.f.block(&[]);
        let else_block = self.f.block(&[]);
        let end = self.f.block(&[NUMBER]);
        let condition = self.condition(condition)?;
        self.f.branch(condition, then_block, else_block);
        for (block, arm) in [(then_block, then), (else_block, otherwise)] {
            self.f.switch_to(block);
            let value = self.scope(arm)?;
            self.f.jump(end.with(&[value]));
        }
        self.f.switch_to(end);
        Ok(self.f.block_param(end, 0))
    }

    fn while_loop(&mut self, [condition, body]: &[Expression; 2]) -> Result<Value> {
        let header = self.f.block(&[]);
        let body_block = self.f.block(&[]);
        let exit = self.f.block(&[]);
        self.f.jump(header);
        self.f.switch_to(header);
        let condition = self.condition(condition)?;
        self.f.branch(condition, body_block, exit);
        self.f.switch_to(body_block);
        self.scope(body)?;
        self.f.jump(header);
        self.f.switch_to(exit);
        Ok(self.f.int(NUMBER, 0))
    }

    fn all(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    /// The variables that start in it end with it, since it may not run.
    fn scope(&mut self, expression: &Expression) -> Result<Value> {
        let outer = self.variables.clone();
        let value = self.expression(expression)?;
        self.variables = outer;
        Ok(value)
    }

    fn condition(&mut self, expression: &Expression) -> Result<Value> {
        let value = self.expression(expression)?;
        Ok(self.f.icmp(IntPredicate::Ne, value, self.f.int(NUMBER, 0)))
    }

    fn assign(&mut self, name: &str, value: Value) -> Value {
        let variable = *self.variables.entry(name.into()).or_insert_with(|| self.f.variable(NUMBER));
        self.f.set(variable, value);
        value
    }

    fn call(&self, name: &str, args: &[Value]) -> Result<Value> {
        let symbol = symbol(name, args.len());
        self.jit.declare(&symbol)?;
        Ok(self.f.call(self.f.function(&symbol, &Signature::new(vec![NUMBER; args.len()], NUMBER)), args))
    }

    fn binary(&self, operator: &str, left: Value, right: Value) -> Result<Value> {
        let predicate = match operator {
            "+" => return Ok(self.f.binary(Binary::Add, left, right)),
            "-" => return Ok(self.f.binary(Binary::Sub, left, right)),
            "*" => return Ok(self.f.binary(Binary::Mul, left, right)),
            // These can fail, so the host does them.
            "/" | "%" => return self.call(operator, &[left, right]),
            "==" => IntPredicate::Eq,
            "!=" => IntPredicate::Ne,
            "<" => IntPredicate::Slt,
            "<=" => IntPredicate::Sle,
            ">" => IntPredicate::Sgt,
            _ => IntPredicate::Sge,
        };
        Ok(self.f.cast(Cast::ZExt, self.f.icmp(predicate, left, right), NUMBER))
    }
}
