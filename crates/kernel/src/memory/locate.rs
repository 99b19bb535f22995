//! From an [`Address`] to the operands that say it.

use std::ops::RangeInclusive;

use arrayvec::ArrayVec;
use wavesmith_isa::{Modifier, Operation, Special};

use super::address::Space;
use super::instructions::{BUFFER, GLOBAL, Instructions, LDS};
use crate::emit::Step;
use crate::error::{Result, bail};
use crate::expr::{Kind, Operator, Stage};
use crate::lower::Source;
use crate::machine::{LDS_OFFSETS, SCALAR_OFFSETS};
use crate::registers::View;
use crate::{Address, Builder, Class, Expr, Operand, Type};

/// A computed address, from which several instructions can go on by their offset fields.
pub(super) struct Located<'a> {
    pub instructions: &'static Instructions,
    address: &'a Address,
    /// The lanes' own part first.
    operands: ArrayVec<Operand, 3>,
    offset: i64,
}

/// The part of `offset` that has to be added to the address, and the part for the offset field.
fn split_offset(offset: i64, bytes: u32, field: &RangeInclusive<i64>) -> Result<(i64, i64)> {
    let last = i64::from(bytes) - 1;
    if !field.contains(&last) {
        bail!(Usage, "{bytes} bytes are too many for one access");
    }
    let fits = field.contains(&offset) && field.contains(&(offset + last));
    Ok(if fits { (0, offset) } else { (offset, 0) })
}

/// Bytes from the start of an array, as an integer of 32 or 64 bits.
fn byte_count(address: &Address) -> Result<Expr> {
    let bytes = &address.bytes;
    if !bytes.single_type()?.is_integer() {
        bail!(
            Expression,
            "`{bytes}` cannot be part of an address: it is no integer"
        );
    }
    if address.scalar_offset.is_some() && address.array.descriptor().is_none() {
        bail!(Usage, "only an address in a buffer has a scalar offset");
    }
    Ok(bytes.cast(bytes.known_type().widened()))
}

impl Builder {
    /// Computes an address at which `bytes` bytes are accessed.
    pub(super) fn locate<'a>(&mut self, address: &'a Address, bytes: u32) -> Result<Located<'a>> {
        let own = self.resolve(&byte_count(address)?)?;
        let mut operands = ArrayVec::new();
        let (instructions, offset) = match &address.array.space {
            Space::Constant(_) => bail!(Usage, "a constant array can only be loaded from"),
            Space::Global(pointer) => {
                let (added, offset) =
                    split_offset(address.offset, bytes, &self.machine.global_offsets)?;
                let pointer = if added == 0 {
                    pointer.clone()
                } else {
                    pointer + added
                };
                let pointer = self.resolve(&pointer)?;
                operands.extend(self.global_operands(&pointer, &own)?);
                (&GLOBAL, offset)
            }
            Space::Lds(block, start) => {
                self.put(Step::Claim(block.clone()))?;
                // The address wraps round, so its constant term can go into the field too.
                let (varying, constant) = without_constant(own.low_bits(Type::U32).reduced());
                let whole = constant
                    .wrapping_add(*start)
                    .wrapping_add(address.offset as u32);
                let (added, offset) = split_offset(whole.into(), bytes, &LDS_OFFSETS)?;
                operands.push(self.in_vgprs(&plus(varying, added))?.into());
                (&LDS, offset)
            }
            Space::Buffer(descriptor) => {
                let (added, offset) =
                    split_offset(address.offset, bytes, &self.machine.buffer_offsets)?;
                operands.push(self.in_vgprs(&plus(own.low_bits(Type::U32), added))?.into());
                operands.push(descriptor.into());
                operands.push(match &address.scalar_offset {
                    Some(bytes) => self.in_sgprs(&bytes.expect_type(Type::U32)?)?.into(),
                    None if Special::Null.code(self.target.gpu).is_some() => Special::Null.into(),
                    None => 0.into(),
                });
                (&BUFFER, offset)
            }
        };
        Ok(Located {
            instructions,
            address,
            operands,
            offset,
        })
    }

    /// A 32-bit offset for each lane beside a scalar base if that can be, or else whole addresses.
    fn global_operands(&mut self, pointer: &Expr, bytes: &Expr) -> Result<[Operand; 2]> {
        let is_small = |value: crate::Value| (0..=i32::MAX.into()).contains(&value.integer());
        let suits = bytes.known_type() == self.lane_offset_type()
            || bytes.as_constant().is_some_and(is_small);
        let (base, lane_offset) = match (pointer.stage(), bytes.stage()) {
            (Stage::Varying, _) => (None, pointer + bytes),
            _ if suits => (Some(pointer.clone()), bytes.low_bits(Type::U32)),
            (_, Stage::Varying) => (None, pointer + bytes),
            _ => (Some(pointer + bytes), Expr::constant(0u32)),
        };
        let base = base.map(|base| self.in_sgprs(&base)).transpose()?;
        let lane_offset = self.in_vgprs(&lane_offset.simplified())?;
        Ok([lane_offset.into(), base.map_or(Operand::OFF, Operand::from)])
    }

    /// The type of the offsets that lanes can add to a scalar base with no instruction.
    fn lane_offset_type(&self) -> Type {
        Type::U32.with_sign(self.machine.signed_lane_offsets)
    }

    /// The base of a scalar load, and its offset.
    pub(super) fn locate_constant(&mut self, address: &Address, bytes: u32) -> Result<(View, u32)> {
        let own = self.resolve(&byte_count(address)?)?;
        let constant = own.as_constant().map(|value| value.integer() as i64);
        let whole = address.offset.wrapping_add(constant.unwrap_or(0));
        if address.alignment < 4 || whole % 4 != 0 || !bytes.is_multiple_of(4) {
            bail!(
                Usage,
                "a scalar load takes whole dwords, from an address that is `aligned` to 4"
            );
        }
        let (added, offset) = split_offset(whole, bytes, &SCALAR_OFFSETS)?;
        let base = address.array.base() + added;
        let base = if constant.is_some() { base } else { base + own };
        Ok((self.in_sgprs(&base)?, offset as u32))
    }

    pub(super) fn in_vgprs(&mut self, resolved: &Expr) -> Result<View> {
        let source = match resolved.kind() {
            Kind::Register(view) if view.bits == 32 => Source::Register(view.clone()),
            _ => self.source(resolved)?,
        };
        self.held_in(
            &source,
            Class::Vector,
            resolved.known_type().bits().div_ceil(32),
        )
    }

    pub(super) fn in_sgprs(&mut self, value: &Expr) -> Result<View> {
        let resolved = self.resolve(value)?;
        if resolved.stage() == Stage::Varying {
            bail!(
                Expression,
                "`{value}` differs between lanes, but must be one value here"
            );
        }
        let source = self.source(&resolved)?;
        self.held_in(
            &source,
            Class::Scalar,
            resolved.known_type().bits().div_ceil(32),
        )
    }

    /// One instruction, `first` bytes past the address. A load into the LDS has no `data`.
    pub(super) fn access(
        &mut self,
        operation: Operation,
        at: &Located,
        first: u32,
        data: Data,
    ) -> Result {
        let is_buffer = at.address.array.descriptor().is_some();
        let mut operands: ArrayVec<Operand, 4> = at.operands.iter().cloned().collect();
        match data {
            Data::Loaded(view) => operands.insert(0, view.into()),
            Data::Stored(view) => operands.insert(usize::from(!is_buffer), view.into()),
            Data::ToLds => {}
        }
        let offset = at.offset + i64::from(first);
        let own = [
            (offset != 0).then_some((Modifier::Offset, offset)),
            is_buffer.then_some((Modifier::Offen, 1)),
            matches!(data, Data::ToLds).then_some((Modifier::Lds, 1)),
        ];
        let all = own
            .into_iter()
            .flatten()
            .chain(at.address.modifiers.iter().copied());
        // The encoder refuses what is too many.
        let modifiers: ArrayVec<_, 20> = all.take(20).collect();
        self.op_with(operation, &operands, &modifiers)?;
        self.debug_wait(match data {
            Data::Stored(_) => self.options.wait_after_stores,
            _ => self.options.wait_after_loads,
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Data<'a> {
    Loaded(&'a View),
    Stored(&'a View),
    ToLds,
}

fn plus(sum: Expr, term: i64) -> Expr {
    if term == 0 {
        sum
    } else {
        (sum + term as u32).reduced()
    }
}

/// A simplified `u32` as a part that is not constant, and one that is.
fn without_constant(sum: Expr) -> (Expr, u32) {
    if let Some(constant) = sum.as_constant() {
        return (Expr::constant(0u32), constant.bits() as u32);
    }
    let terms = sum.operands_of(Operator::Add);
    let split =
        terms.and_then(|[rest, last]| Some((rest.clone(), last.as_constant()?.bits() as u32)));
    split.unwrap_or((sum, 0))
}
