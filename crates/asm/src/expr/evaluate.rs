//! Evaluating stored expressions to the form `symbol - symbol + constant`.
//!
//! What each symbol came to is kept until [`Symbols::revision`] moves on, so a long chain of
//! symbols is walked once.

use std::ops::Range;

use wavesmith_isa::Gpu;
use wavesmith_obj::elf::SectionId;

use super::{Binary, Expr, ExprId, Op, Specifier, Unary};
use crate::assembler::Assembler;
use crate::sections::Sections;
use crate::symbols::{Definition, SymbolId, Symbols};

/// What may be assumed about labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Knowledge {
    /// Nothing.
    Numbers,
    /// The distance between two that have no gap between them.
    Distances,
    /// The offset of each in its section.
    Layout,
}

/// A symbol whose address is part of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub symbol: SymbolId,
    /// For a label that was reached through other symbols, the first of those. Relocations name it.
    pub alias: Option<SymbolId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub added: Option<Term>,
    pub subtracted: Option<Term>,
    pub constant: i64,
    pub specifier: Option<Specifier>,
}

impl Value {
    fn of(constant: i64) -> Value {
        Value {
            constant,
            ..Value::default()
        }
    }

    fn address_of(symbol: SymbolId, specifier: Option<Specifier>) -> Value {
        let alias = None;
        Value {
            added: Some(Term { symbol, alias }),
            specifier,
            ..Value::default()
        }
    }

    pub fn number(self) -> Option<i64> {
        (self.added.is_none() && self.subtracted.is_none()).then_some(self.constant)
    }

    fn negated(self) -> Value {
        Value {
            added: self.subtracted,
            subtracted: self.added,
            constant: self.constant.wrapping_neg(),
            specifier: self.specifier,
        }
    }
}

/// Where an expression belongs, judged by its form alone. It decides how a symbol is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Undefined,
    Absolute,
    Section(SectionId),
}

#[derive(Clone, Copy)]
struct Evaluated {
    value: Option<Value>,
    home: Home,
}

const CIRCULAR: Evaluated = Evaluated {
    value: None,
    home: Home::Undefined,
};

#[derive(Clone, Copy)]
struct Remembered {
    when: (u64, Knowledge),
    result: Evaluated,
}

/// The stacks and the memory of evaluation.
#[derive(Default)]
pub(super) struct Machine {
    operands: Vec<Evaluated>,
    /// The ops that wait while a symbol's own expression is evaluated, and that symbol.
    waiting: Vec<(Range<usize>, SymbolId)>,
    /// By expression. While one is being evaluated it holds [`CIRCULAR`].
    remembered: Vec<Option<Remembered>>,
}

struct Context<'c> {
    symbols: &'c Symbols,
    sections: &'c Sections,
    gpu: Gpu,
    knowledge: Knowledge,
}

impl Assembler<'_> {
    /// The number that `expr` stands for, as far as that is known by now.
    pub fn value_of(&mut self, expr: Expr) -> Option<i64> {
        let knowledge = match self.sections.is_laid_out {
            true => Knowledge::Layout,
            false => Knowledge::Distances,
        };
        match expr {
            Expr::Known(value) => Some(value),
            Expr::Deferred(id) => self.evaluate(id, knowledge)?.number(),
        }
    }

    /// `None` if the expression is circular, divides by zero or does arithmetic on an address.
    pub fn evaluate(&mut self, id: ExprId, knowledge: Knowledge) -> Option<Value> {
        self.run(id, knowledge).value
    }

    pub fn home_of(&mut self, id: ExprId) -> Home {
        match self.sections.is_laid_out {
            true => self.run(id, Knowledge::Layout).home,
            false => self.run(id, Knowledge::Numbers).home,
        }
    }

    /// What `.ifdef` asks.
    pub fn is_defined(&mut self, symbol: SymbolId) -> bool {
        match self.symbols[symbol].definition {
            Definition::Undefined | Definition::Common { .. } => false,
            Definition::Label(_) | Definition::Constant(_) => true,
            Definition::Variable(id) => self.home_of(id) != Home::Undefined,
        }
    }

    fn run(&mut self, id: ExprId, knowledge: Knowledge) -> Evaluated {
        let context = Context {
            symbols: &self.symbols,
            sections: &self.sections,
            gpu: self.target.gpu,
            knowledge,
        };
        let mut machine = std::mem::take(&mut self.expressions.machine);
        let result = machine.run(id, &self.expressions, &context);
        self.expressions.machine = machine;
        result
    }
}

impl Machine {
    fn run(&mut self, id: ExprId, stored: &super::Expressions, context: &Context<'_>) -> Evaluated {
        let when = (context.symbols.revision, context.knowledge);
        let mut todo = stored.range(id);
        loop {
            let Some(index) = todo.next() else {
                let result = self.operands.pop().unwrap_or(CIRCULAR);
                let Some((outer, symbol)) = self.waiting.pop() else {
                    return result;
                };
                if let Definition::Variable(id) = context.symbols[symbol].definition {
                    *self.memory(id) = Some(Remembered { when, result });
                }
                todo = outer;
                continue;
            };
            let result = match stored.ops[index] {
                Op::Symbol(symbol, specifier) => match context.symbols[symbol].definition {
                    Definition::Variable(id) => match *self.memory(id) {
                        Some(known) if known.when == when => {
                            context.through(symbol, specifier, known.result)
                        }
                        // This op is run again, once the symbol's value is remembered.
                        _ => {
                            let result = CIRCULAR;
                            *self.memory(id) = Some(Remembered { when, result });
                            self.waiting.push((index..todo.end, symbol));
                            todo = stored.range(id);
                            continue;
                        }
                    },
                    _ => context.symbol(symbol, specifier),
                },
                op => self.operate(op, context),
            };
            self.operands.push(result);
        }
    }

    fn memory(&mut self, id: ExprId) -> &mut Option<Remembered> {
        let index = id.0 as usize;
        if self.remembered.len() <= index {
            self.remembered.resize(index + 1, None);
        }
        &mut self.remembered[index]
    }

    fn operate(&mut self, op: Op, context: &Context<'_>) -> Evaluated {
        let mut pop = || self.operands.pop().unwrap_or(CIRCULAR);
        match op {
            Op::Number(value) => Evaluated {
                value: Some(Value::of(value)),
                home: Home::Absolute,
            },
            Op::Unary(operator) => {
                let operand = pop();
                let value = operand.value.and_then(|value| unary(operator, value));
                Evaluated { value, ..operand }
            }
            Op::Binary(operator) => {
                let right = pop();
                context.binary(operator, pop(), right)
            }
            Op::Swapped(operator) => context.binary(operator, pop(), pop()),
            Op::Call(function, count) => {
                let arguments = self
                    .operands
                    .split_off(self.operands.len() - count as usize);
                let numbers = arguments.iter().map(|argument| argument.value?.number());
                let numbers: Option<Vec<_>> = numbers.collect();
                let mut homes = arguments.iter().map(|argument| argument.home);
                Evaluated {
                    value: numbers
                        .and_then(|it| function.apply(&it, context.gpu))
                        .map(Value::of),
                    home: homes
                        .find(|&home| home != Home::Undefined)
                        .unwrap_or(Home::Undefined),
                }
            }
            Op::Symbol(symbol, specifier) => context.symbol(symbol, specifier),
        }
    }
}

fn unary(operator: Unary, value: Value) -> Option<Value> {
    match (operator, value.number()) {
        (_, Some(number)) => Some(Value::of(operator.apply(number))),
        (Unary::Plus, _) => Some(value),
        (Unary::Minus, _) if value.subtracted.is_some() => Some(value.negated()),
        _ => None,
    }
}

impl Context<'_> {
    /// A symbol that has no expression of its own.
    fn symbol(&self, symbol: SymbolId, specifier: Option<Specifier>) -> Evaluated {
        let address = Value::address_of(symbol, specifier);
        let (value, home) = match self.symbols[symbol].definition {
            Definition::Constant(value) if specifier.is_none() => {
                (Value::of(value), Home::Absolute)
            }
            Definition::Constant(_) => (address, Home::Absolute),
            Definition::Label(at) => (address, Home::Section(self.sections.section_of(at))),
            _ => (address, Home::Undefined),
        };
        let value = Some(value);
        Evaluated { value, home }
    }

    /// A symbol whose own expression came to `inner`.
    fn through(
        &self,
        symbol: SymbolId,
        specifier: Option<Specifier>,
        inner: Evaluated,
    ) -> Evaluated {
        let is_label =
            |term: Term| matches!(self.symbols[term.symbol].definition, Definition::Label(_));
        let value = inner
            .value
            .and_then(|value| match (value.added, value.subtracted) {
                (Some(term), None) if is_label(term) => Some(Value {
                    added: Some(Term {
                        alias: Some(symbol),
                        ..term
                    }),
                    specifier,
                    ..value
                }),
                _ if specifier.is_none() => Some(value),
                (None, None) => Some(Value::address_of(symbol, specifier)),
                (Some(term), None) if value == Value::address_of(term.symbol, None) => {
                    Some(Value { specifier, ..value })
                }
                _ => None,
            });
        Evaluated { value, ..inner }
    }

    fn binary(&self, operator: Binary, left: Evaluated, right: Evaluated) -> Evaluated {
        let home = match (left.home, right.home) {
            (Home::Absolute, home) | (home, Home::Absolute) => home,
            _ if operator == Binary::Subtract => Home::Absolute,
            (Home::Undefined, home) | (home, _) => home,
        };
        let value = left.value.zip(right.value).and_then(|(left, right)| {
            match (operator, left.number().zip(right.number())) {
                (_, Some((left, right))) => operator.apply(left, right).map(Value::of),
                (Binary::Add, _) => self.sum(left, right),
                (Binary::Subtract, _) => self.sum(left, right.negated()),
                _ => None,
            }
        });
        Evaluated { value, home }
    }

    fn sum(&self, left: Value, right: Value) -> Option<Value> {
        let mut constant = left.constant.wrapping_add(right.constant);
        let specifier = left.specifier.or(right.specifier);
        let mut added = [left.added, right.added];
        let mut subtracted = [left.subtracted, right.subtracted];
        let subtracts_specified =
            |side: Value| side.subtracted.is_some() && side.specifier.is_some();
        if left.number().or(right.number()).is_none()
            && (subtracts_specified(left) || subtracts_specified(right))
        {
            return None;
        }
        for (to, from) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let pair = added[to]
                .zip(subtracted[from])
                .filter(|_| specifier.is_none());
            if let Some(distance) = pair.and_then(|(to, from)| self.distance(from, to)) {
                constant = constant.wrapping_add(distance);
                (added[to], subtracted[from]) = (None, None);
            }
        }
        let single = |terms: [Option<Term>; 2]| match terms {
            [term, None] | [None, term] => Some(term),
            _ => None,
        };
        Some(Value {
            added: single(added)?,
            subtracted: single(subtracted)?,
            constant,
            specifier,
        })
    }

    fn distance(&self, from: Term, to: Term) -> Option<i64> {
        let position = |term: Term| match self.symbols[term.symbol].definition {
            Definition::Label(position) => Some(position),
            _ => None,
        };
        let (start, end) = (position(from)?, position(to)?);
        match self.knowledge {
            Knowledge::Numbers => None,
            Knowledge::Distances => start.fixed_distance_to(end),
            Knowledge::Layout => self.sections.distance(start, end),
        }
    }
}
