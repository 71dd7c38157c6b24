//! From a tree to a module.

use std::collections::HashMap;

use dagr::Module;
use dagr::build::{Binary, Cast, FunctionBuilder, IntPredicate, ModuleBuilder, Signature, Type, Value, Variable};

use crate::Result;
use crate::syntax::{Expression, Function};

const NUMBER: Type = Type::I64;

/// A function's symbol has its number of parameters, so that a call with another number does not link.
pub fn symbol(name: &str, count: usize) -> String {
    format!("{name}/{count}")
}

pub fn module(symbol: &str, function: &Function) -> Result<Module<'static>> {
    let mut module = ModuleBuilder::new();
    let own = module.function(symbol, &Signature::new(vec![NUMBER; function.params.len()], NUMBER));
    let mut generator = Generator { f: module.define(own), variables: HashMap::new() };
    for (index, name) in function.params.iter().enumerate() {
        let value = generator.f.param(index);
        generator.assign(name, value);
    }
    let result = generator.expression(&function.body)?;
    generator.f.ret(result);
    generator.f.finish()?;
    Ok(module.finish()?)
}

struct Generator<'a> {
    f: FunctionBuilder<'a>,
    variables: HashMap<String, Variable>,
}

impl Generator<'_> {
    fn expression(&mut self, expression: &Expression) -> Result<Value> {
        Ok(match expression {
            Expression::Number(number) => self.f.int(NUMBER, *number),
            Expression::Name(name) => self.f.get(*self.variables.get(name).ok_or(format!("`{name}` has no value"))?),
            Expression::Assign(name, value) => self.expression(value).map(|value| self.assign(name, value))?,
            Expression::Call(name, args) => self.all(args).map(|args| self.call(name, &args))?,
            Expression::Binary(operator, pair) => self.all(&**pair).map(|it| self.binary(operator, it[0], it[1]))?,
            Expression::Sequence(steps) => self.all(steps)?[steps.len() - 1],
            Expression::If(parts) => {
                let (arms, end) = ([self.f.block(&[]), self.f.block(&[])], self.f.block(&[NUMBER]));
                let condition = self.condition(&parts[0])?;
                self.f.branch(condition, arms[0], arms[1]);
                for (block, arm) in arms.into_iter().zip(&parts[1..]) {
                    self.f.switch_to(block);
                    let value = self.scope(arm)?;
                    self.f.jump(end.with(&[value]));
                }
                self.f.switch_to(end);
                self.f.block_param(end, 0)
            }
            Expression::While(parts) => {
                let [test, body, end] = [(); 3].map(|()| self.f.block(&[]));
                self.f.jump(test);
                self.f.switch_to(test);
                let condition = self.condition(&parts[0])?;
                self.f.branch(condition, body, end);
                self.f.switch_to(body);
                self.scope(&parts[1])?;
                self.f.jump(test);
                self.f.switch_to(end);
                self.f.int(NUMBER, 0)
            }
        })
    }

    fn all(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    /// The variables that start in it end with it, since it may not run.
    fn scope(&mut self, expression: &Expression) -> Result<Value> {
        let outer = self.variables.clone();
        self.expression(expression).inspect(|_| self.variables = outer)
    }

    fn condition(&mut self, expression: &Expression) -> Result<Value> {
        let (value, zero) = (self.expression(expression)?, self.f.int(NUMBER, 0));
        Ok(self.f.icmp(IntPredicate::Ne, value, zero))
    }

    fn assign(&mut self, name: &str, value: Value) -> Value {
        let variable = *self.variables.entry(name.into()).or_insert_with(|| self.f.variable(NUMBER));
        self.f.set(variable, value);
        value
    }

    fn call(&mut self, name: &str, args: &[Value]) -> Value {
        let signature = Signature::new(vec![NUMBER; args.len()], NUMBER);
        let callee = self.f.module().function(&symbol(name, args.len()), &signature);
        self.f.call(callee, args)
    }

    fn binary(&mut self, operator: &str, left: Value, right: Value) -> Value {
        let predicate = match operator {
            "+" => return self.f.binary(Binary::Add, left, right),
            "-" => return self.f.binary(Binary::Sub, left, right),
            "*" => return self.f.binary(Binary::Mul, left, right),
            // These can fail, so the host does them.
            "/" | "%" => return self.call(operator, &[left, right]),
            "==" => IntPredicate::Eq,
            "!=" => IntPredicate::Ne,
            "<" => IntPredicate::Slt,
            "<=" => IntPredicate::Sle,
            ">" => IntPredicate::Sgt,
            _ => IntPredicate::Sge,
        };
        let holds = self.f.icmp(predicate, left, right);
        self.f.cast(Cast::ZExt, holds, NUMBER)
    }
}
