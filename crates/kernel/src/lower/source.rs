//! Where a computed value is, and how to make it a legal operand.

use arrayvec::ArrayVec;
use wavesmith_isa::{Capability, Encoding, Operation, Trait};

use crate::error::Result;
use crate::registers::View;
use crate::{Builder, Class, Expr, Operand, Type, Value};

/// The magnitudes of the floats that are inline constants: 0.5, 1, 2 and 4.
const INLINE_FLOATS: [u32; 4] = [0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000];

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    /// One of 32 bits or less is extended by the sign of its dword.
    Constant(i64),
    /// Whole registers.
    Register(View),
}

impl Source {
    pub const ZERO: Source = Source::Constant(0);

    pub fn constant(value: Value) -> Source {
        Source::Constant(match value.ty().is_wide() {
            true => value.bits() as i64,
            false => (value.bits() as i32).into(),
        })
    }

    pub fn class(&self) -> Class {
        match self {
            Source::Constant(_) => Class::Scalar,
            Source::Register(view) => view.class(),
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.class() == Class::Scalar
    }

    /// Dword 0 or 1 of it. Of a register, any dword.
    pub fn half(&self, index: u32) -> Source {
        match self {
            Source::Constant(bits) => {
                Source::Constant(((bits >> (32 * index.min(1))) as i32).into())
            }
            Source::Register(view) => Source::Register(view.dword(index)),
        }
    }

    pub fn as_expr(&self, ty: Type) -> Expr {
        match self {
            Source::Constant(bits) => Expr::constant(Value::from_bits(ty, *bits as u64)),
            Source::Register(view) if ty.bits() < 32 => Expr::register(view.part(0, ty.bits()), ty),
            Source::Register(view) => Expr::register(view.clone(), ty),
        }
    }

    pub fn is_literal(&self) -> bool {
        let is_inline = |bits: i64| {
            (-16..=64).contains(&bits) || INLINE_FLOATS.contains(&(bits as u32 & 0x7fff_ffff))
        };
        matches!(self, Source::Constant(bits) if !is_inline(*bits))
    }

    fn takes_the_bus(&self) -> bool {
        match self {
            Source::Constant(_) => self.is_literal(),
            Source::Register(view) => view.class() != Class::Vector,
        }
    }
}

impl From<&Source> for Operand {
    fn from(source: &Source) -> Operand {
        match source {
            Source::Constant(bits) => (*bits).into(),
            Source::Register(view) => view.into(),
        }
    }
}

impl Builder {
    /// `hint` if it is of this class and size, and otherwise a temporary.
    pub(super) fn result(&mut self, hint: Option<&View>, class: Class, dwords: u32) -> View {
        let suits = |view: &&View| {
            view.class() == class && view.dwords() == dwords && self.is_aligned(view, 0, dwords)
        };
        match hint.filter(suits) {
            Some(view) => view.clone(),
            None => self.temporary(class, dwords),
        }
    }

    /// Whether an instruction can name `count` registers of `view` together, from the `first` on.
    pub(crate) fn is_aligned(&self, view: &View, first: u32, count: u32) -> bool {
        view.alignment_at(first) >= self.alignment(view.class(), count)
    }

    /// A register leaf, where arithmetic can read it.
    pub(super) fn readable(&mut self, view: &View) -> Result<Source> {
        let source = Source::Register(view.dword_range(0, view.dwords()));
        let class = match view.class() {
            Class::Accumulator => Class::Vector,
            _ if self.is_aligned(view, 0, view.dwords()) => return Ok(source),
            class => class,
        };
        self.copied(&source, class, view.dwords())
            .map(Source::Register)
    }

    /// `source` in registers of this class: its own, or else a copy.
    pub(crate) fn held_in(&mut self, source: &Source, class: Class, dwords: u32) -> Result<View> {
        match source {
            Source::Register(view) if view.class() == class => Ok(view.clone()),
            _ => self.copied(source, class, dwords),
        }
    }

    fn copied(&mut self, source: &Source, class: Class, dwords: u32) -> Result<View> {
        let copy = self.temporary(class, dwords);
        self.move_to(&copy, source)?;
        Ok(copy)
    }

    /// GPUs differ in what they make of a 32-bit literal in a 64-bit operand, so there are none.
    pub(super) fn wide_operand(&mut self, source: Source) -> Result<Source> {
        match source {
            Source::Constant(bits) if bits != 0 => {
                self.copied(&source, Class::Scalar, 2).map(Source::Register)
            }
            _ => Ok(source),
        }
    }

    /// A scalar instruction, which has room for one literal.
    pub(super) fn scalar_op(
        &mut self,
        operation: Operation,
        results: &[&View],
        sources: &mut [Source],
    ) -> Result {
        self.keep_one_literal(sources)?;
        self.op_on(operation, results, sources)
    }

    fn keep_one_literal(&mut self, sources: &mut [Source]) -> Result {
        if let [first, second] = sources
            && first.is_literal()
            && second.is_literal()
        {
            *second = Source::Register(self.copied(second, Class::Scalar, 1)?);
        }
        Ok(())
    }

    /// A vector instruction, with those sources copied to VGPRs that it could not read otherwise.
    pub(super) fn vector_op(
        &mut self,
        operation: Operation,
        results: &[&View],
        sources: &mut [Source],
    ) -> Result {
        let results_are_vectors = results.iter().all(|it| it.class() == Class::Vector);
        self.make_legal(operation, results_are_vectors, sources)?;
        self.op_on(operation, results, sources)
    }

    fn make_legal(
        &mut self,
        operation: Operation,
        results_are_vectors: bool,
        sources: &mut [Source],
    ) -> Result {
        let gpu = self.target.gpu;
        let signatures = || operation.signatures(&self.target);
        let has_two_buses = gpu.has(Capability::WideConstantBus)
            && !signatures().any(|signature| signature.is(Trait::WideShift));
        // In a 32-bit form, the first source can be a literal if the others are VGPRs.
        let is_short = sources[1..].iter().all(|it| it.class() == Class::Vector)
            && results_are_vectors
            && signatures().any(|signature| signature.encoding() == Encoding::E32);
        let mut may_have_literal = is_short || gpu.has(Capability::Vop3Literal);
        // A mask cannot be moved to a VGPR, so it has the first claim.
        let masks = sources
            .iter()
            .filter(|source| source.class() == Class::Mask);
        let mut on_the_bus: ArrayVec<Source, 4> = masks.cloned().collect();
        for source in sources.iter_mut().filter(|source| source.takes_the_bus()) {
            if on_the_bus.contains(source) {
                continue;
            }
            let has_room = on_the_bus.len() <= usize::from(has_two_buses);
            if has_room && (may_have_literal || !source.is_literal()) {
                may_have_literal &= !source.is_literal();
                on_the_bus.push(source.clone());
                continue;
            }
            let dwords = match source {
                Source::Constant(_) => 1,
                Source::Register(view) => view.dwords(),
            };
            *source = Source::Register(self.copied(source, Class::Vector, dwords)?);
        }
        Ok(())
    }

    fn op_on(&mut self, operation: Operation, results: &[&View], sources: &[Source]) -> Result {
        let results = results.iter().map(|&view| Operand::from(view));
        let operands: ArrayVec<Operand, 6> =
            results.chain(sources.iter().map(Operand::from)).collect();
        self.op(operation, &operands)
    }
}
