//! The rules between an instruction's operands and modifiers.

use arrayvec::ArrayVec;
use wavesmith_isa_layout::{Checks, Implicit, Shape};

use super::{Attempt, Place};
use crate::error::{Error, Result};
use crate::names::Names;
use crate::tables::ShapeParts;
use crate::{Capability, Gpu, Modifier, RegisterFile, Role, Special, Trait, Value};

/// The distinct scalar registers that are read: code, size and place.
#[derive(Default)]
pub(super) struct ScalarReads(pub ArrayVec<(u32, u8, Place), 8>);

impl ScalarReads {
    #[inline]
    pub fn add(&mut self, code: u32, count: u8, place: Place) {
        if !self
            .0
            .iter()
            .any(|&(known, size, _)| (known, size) == (code, count))
        {
            // More than fit here are over every limit anyway.
            _ = self.0.try_push((code, count, place));
        }
    }

    pub fn add_special(&mut self, special: Special, gpu: Gpu, place: Place) {
        let size = if special.as_operand(1, gpu).is_some() {
            1
        } else {
            2
        };
        if let Some(code) = special
            .code(gpu)
            .filter(|_| !matches!(special, Special::Null | Special::LdsDirect))
        {
            self.add(code.into(), size, place);
        }
    }
}

/// How many scalar sources and literals a vector instruction may read.
#[inline]
pub(super) fn constant_bus_limit(shape: &Shape, gpu: Gpu) -> u8 {
    match gpu.has(Capability::WideConstantBus) && !shape.is(Trait::WideShift) {
        true => 2,
        false => 1,
    }
}

impl Attempt<'_> {
    #[inline]
    pub(super) fn check(&mut self) -> Result<()> {
        if self.shape.checks.has(Checks::CONSTANT_BUS) {
            self.check_constant_bus()?;
        }
        if self.shape.checks.without(Checks::CONSTANT_BUS) == Checks::NONE {
            return Ok(());
        }
        self.check_rarer_rules()
    }

    fn check_rarer_rules(&mut self) -> Result<()> {
        let checks = self.shape.checks;
        if checks.has(Checks::POLICY) {
            self.check_policy()?;
        }
        if checks.has(Checks::ACCUMULATOR) {
            self.check_accumulator()?;
        }
        if checks.has(Checks::IMAGE) {
            self.check_image()?;
        }
        if checks.has(Checks::WIDE_DPP) {
            self.check_wide_dpp()?;
        }
        if checks.has(Checks::PACKED_SCALAR) {
            self.check_packed_scalars()?;
        }
        if checks.has(Checks::SPARSE_INDEX) {
            self.check_sparse_index()?;
        }
        if checks.has(Checks::EXPORT) && self.instruction.has(Modifier::Compr) {
            self.compress_export();
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_constant_bus(&mut self) -> Result<()> {
        let gpu = self.target.gpu;
        if self.shape.reads.has(Implicit::VCC) {
            self.scalars
                .add_special(self.instruction.vcc(), gpu, self.request.name);
        }
        if self.shape.reads.has(Implicit::M0) {
            self.scalars
                .add_special(Special::M0, gpu, self.request.name);
        }
        let literals = self
            .literal
            .map_or(0, |literal| if literal.read_as.is_some() { 1 } else { 2 });
        let reads = self.scalars.0.len() + literals;
        if reads <= 1 {
            return Ok(());
        }
        let limit = constant_bus_limit(self.shape, gpu).into();
        // The lane to write may come from m0, past the bus.
        let m0 = Special::M0.code(gpu).map(u32::from);
        let exempt =
            self.shape.is(Trait::OneLane) && self.scalars.0.last().map(|read| read.0) == m0;
        if reads <= limit || exempt {
            Ok(())
        } else {
            Err(self.too_many_scalars(reads, limit))
        }
    }

    #[cold]
    fn too_many_scalars(&self, reads: usize, limit: usize) -> Box<Error> {
        let places = self
            .scalars
            .0
            .iter()
            .map(|read| read.2)
            .chain(self.literal.map(|literal| literal.place));
        let last = places.max_by_key(|place| place.start).unwrap_or_default();
        let message = format!(
            "`{}` reads {reads} scalar values, counting literals and implicit registers, but {} allows it {limit}",
            self.instruction.mnemonic(),
            self.target.gpu,
        );
        Error::new("constant-bus", last.range(), message).with_help("copy this one to a VGPR first")
    }

    pub(super) fn refuse<T>(&self, modifier: Modifier, message: impl Into<String>) -> Result<T> {
        Err(Error::new(
            "invalid-modifier",
            self.request.place_of(modifier),
            message,
        ))
    }

    pub(super) fn value_of(&self, role: Role) -> Option<Value> {
        self.instruction.value_in(self.shape.slot(role)?).ok()?
    }

    #[inline]
    fn check_accumulator(&self) -> Result<()> {
        let mut slots = self.shape.slots();
        if slots.next().is_none_or(|result| result.dwords[0] <= 4) {
            return Ok(());
        }
        let (Some(Value::Registers(result)), Some(Value::Registers(added))) =
            (self.value_of(Role::Vdst), self.value_of(Role::Src2))
        else {
            return Ok(());
        };
        if added == result || !added.overlaps(result) {
            return Ok(());
        }
        let message = format!("`{added}` overlaps the result `{result}` in part");
        let error = Error::new(
            "partial-overlap",
            self.request.arguments[3].place.range(),
            message,
        );
        Err(error.with_help("use the same registers, or separate ones"))
    }

    /// Where a lane of wave32 holds twice as much of the matrix, its index has half as many parts.
    fn check_sparse_index(&self) -> Result<()> {
        let (Some(key), Some(matrix)) = (
            self.shape.modifier_slot(Modifier::IndexKey),
            self.shape.slot(Role::Src0),
        ) else {
            return Ok(());
        };
        let share = self.instruction.dwords_in(matrix) / matrix.dwords[1];
        let highest = key.range[1] / i32::from(share);
        if self.instruction.modifier_in(key) <= highest {
            return Ok(());
        }
        let message = format!("in wave32, `index_key` of this instruction goes up to {highest}");
        self.refuse(Modifier::IndexKey, message)
    }

    fn check_wide_dpp(&self) -> Result<()> {
        let pattern = self.instruction.modifier(Modifier::DppControl).unwrap_or(0) as u32;
        match Names::SharingPattern.on(self.target.gpu).next() {
            Some((name, first)) if pattern & !0xf != first => self.refuse(
                Modifier::DppControl,
                format!("a 64-bit operation has only the lane pattern `{name}`"),
            ),
            _ => Ok(()),
        }
    }

    fn check_packed_scalars(&self) -> Result<()> {
        let selected = |modifier| self.instruction.modifier(modifier).unwrap_or(0);
        let high_halves = selected(Modifier::OpSel) | selected(Modifier::OpSelHi);
        for (index, role) in [Role::Src0, Role::Src1, Role::Src2].into_iter().enumerate() {
            let is_scalar = match self.value_of(role) {
                Some(Value::Registers(registers)) => registers.file == RegisterFile::Sgpr,
                value => matches!(value, Some(Value::Special(_))),
            };
            if is_scalar && high_halves >> index & 1 != 0 {
                let message = "a scalar source needs 0 in both `op_sel` and `op_sel_hi`";
                return self.refuse(Modifier::OpSelHi, message);
            }
        }
        Ok(())
    }

    /// With `compr`, the first and third source each stand for two, and move to the front.
    fn compress_export(&mut self) {
        let sources: ArrayVec<_, 4> = self.shape.slots().skip(1).collect();
        let words = &mut self.instruction.words;
        let held = [0, 2].map(|index| {
            (
                words.get(&sources[index].field),
                words.get(&sources[index].size_field),
            )
        });
        for (index, slot) in sources.iter().enumerate() {
            words.set(
                &slot.field,
                held.get(index).map_or(0, |&(register, _)| register),
            );
            words.set(&slot.size_field, held[index / 2].1);
        }
    }
}
