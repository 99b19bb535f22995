//! The rules between the modifiers of a memory access: its cache policy, and an image's channels.

use wavesmith_isa_layout::Quirks;

use super::Attempt;
use crate::error::Result;
use crate::syntax::packed::Hint;
use crate::tables::ShapeParts;
use crate::{Encoding, Modifier, Role, Trait, image};

impl Attempt<'_> {
    #[inline]
    pub(super) fn check_policy(&mut self) -> Result<()> {
        if self.shape.is(Trait::Atomic) && self.instruction.disagrees_about_returning() {
            self.refuse_mismatched_result()?;
        }
        if self.shape.quirks.has(Quirks::AGPRS_DROP_SC1) {
            self.drop_scope_for_agprs();
        }
        self.request
            .hint
            .map_or(Ok(()), |hint| self.check_hint(hint))
    }

    fn drop_scope_for_agprs(&mut self) {
        let result = self.shape.slot(Role::Vdst);
        let in_agprs = result.is_some_and(|slot| self.instruction.words.bit(slot.acc_bit));
        if let Some(scope) = self.shape.modifier_slot(Modifier::Sc1)
            && in_agprs
            && self.instruction.has(Modifier::Sc1)
        {
            self.instruction.words.set(&scope.field, 0);
            let message = "with AGPRs, this atomic is encoded without its `sc1`";
            self.warn(self.request.name, || message.into());
        }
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

    pub(super) fn check_image(&self) -> Result<()> {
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
        } else if self.value_of(Role::Vdst).is_none()
            && image.is(Trait::Load)
            && !matches!(channels, 0x1 | 0x3 | 0xf)
        {
            self.refuse(
                Modifier::Dmask,
                "without a result, `dmask` must be 0x1, 0x3 or 0xf",
            )
        } else if image.is(Trait::Gather) && channels.count_ones() != 1 {
            self.refuse(
                Modifier::Dmask,
                "a gather needs a `dmask` with exactly one channel",
            )
        } else if image.is(Trait::Gather)
            && !image.is(Trait::Multisampled)
            && image::data_dwords(image) == 3
        {
            self.refuse(Modifier::Tfe, "a gather takes `d16` or `tfe`, not both")
        } else if image::has_too_many_coordinates(image) {
            self.refuse(
                Modifier::Dim,
                "this operation has no room for so many coordinates",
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
}
