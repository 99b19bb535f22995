//! The rules between an instruction's operands and modifiers.

use arrayvec::ArrayVec;
use wavesmith_isa_layout::{Checks, Implicit};

use super::{Attempt, Place};
use crate::error::{Error, Result};
use crate::names::Names;
use crate::syntax::packed::Hint;
use crate::tables::ShapeParts;
use crate::{Capability, Encoding, Gpu, Modifier, Role, Special, Trait, Value, image};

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
        let limit = if gpu.has(Capability::WideConstantBus) && !self.shape.is(Trait::WideShift) {
            2
        } else {
            1
        };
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

    fn refuse<T>(&self, modifier: Modifier, message: impl Into<String>) -> Result<T> {
        Err(Error::new(
            "invalid-modifier",
            self.request.place_of(modifier),
            message,
        ))
    }

    #[inline]
    fn check_policy(&mut self) -> Result<()> {
        if self.shape.is(Trait::Atomic) && self.instruction.disagrees_about_returning() {
            self.refuse_mismatched_result()?;
        }
        self.request
            .hint
            .map_or(Ok(()), |hint| self.check_hint(hint))
    }

    #[cold]
    fn refuse_mismatched_result(&mut self) -> Result<()> {
        let flags = [
            (Modifier::Th, "th:TH_ATOMIC_RETURN"),
            (Modifier::Sc0, "sc0"),
        ];
        let found = flags
            .into_iter()
            .find(|&(modifier, _)| self.shape.allowed.has(modifier));
        let (modifier, text) = found.unwrap_or((Modifier::Glc, "glc"));
        if !self.instruction.returns_old_value() {
            return self.refuse(modifier, format!("an atomic with a result needs `{text}`"));
        }
        let message = format!("`{text}` returns the old value, but no register is given for it");
        if modifier != Modifier::Th {
            return self.refuse(modifier, message);
        }
        // LLVM lets this pass, and the value lands in v0.
        self.warn(self.request.name, || message);
        Ok(())
    }

    fn check_hint(&self, hint: Hint) -> Result<()> {
        let value = self.instruction.modifier(Modifier::Th).unwrap_or(0);
        let written = self
            .request
            .setting(Modifier::Th)
            .map_or(0, |setting| setting.value);
        let system_scope = self.instruction.modifier(Modifier::Scope) == Some(Hint::SYSTEM_SCOPE);
        let suitable = Hint::names_for(self.shape);
        if written == 0 {
            Ok(())
        } else if self.shape.encoding == Encoding::Smem && i64::from(value) != written {
            self.refuse(Modifier::Th, "a scalar load has one hint for all caches")
        } else if value == Hint::BYPASS && hint.bypasses != system_scope {
            self.refuse(
                Modifier::Th,
                "with this hint, `scope:SCOPE_SYS` is spelt BYPASS, and BYPASS needs that scope",
            )
        } else if hint.names != suitable {
            let example = suitable.name_of(1, self.target.gpu).unwrap_or_default();
            self.refuse(
                Modifier::Th,
                format!("this instruction takes hints such as `{example}`"),
            )
        } else {
            Ok(())
        }
    }

    fn value_of(&self, role: Role) -> Option<Value> {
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

    fn check_image(&self) -> Result<()> {
        let image = &self.instruction;
        let channels = image.modifier(Modifier::Dmask).unwrap_or(0);
        let atomic_dwords = if image.is(Trait::CompareSwap) {
            2..=5
        } else {
            1..=3
        };
        let suits_atomic = matches!(channels, 0x1 | 0x3 | 0xf)
            && atomic_dwords.contains(&image::data_dwords(image));
        if image.is(Trait::Atomic) && !suits_atomic {
            let [narrow, wide] = if image.is(Trait::CompareSwap) {
                [0x3, 0xf]
            } else {
                [0x1, 0x3]
            };
            self.refuse(
                Modifier::Dmask,
                format!("this atomic needs `dmask:{narrow:#x}` or `dmask:{wide:#x}`"),
            )
        } else if image.is(Trait::Gather) && channels.count_ones() != 1 {
            self.refuse(
                Modifier::Dmask,
                "a gather needs a `dmask` with exactly one channel",
            )
        } else if image.is(Trait::Multisampled)
            && image.modifier(Modifier::Dim) < Some(image::FIRST_MULTISAMPLED)
        {
            self.refuse(
                Modifier::Dim,
                "this load needs `dim:2D_MSAA` or `dim:2D_MSAA_ARRAY`",
            )
        } else {
            Ok(())
        }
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
                Some(Value::Registers(registers)) => !registers.file.is_vector(),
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
