//! The modifiers after an instruction's operands.

use wavesmith_base::Cursor;
use wavesmith_isa_layout::Notation;

use super::packed::{self, Hint};
use super::reader::Reader;
use super::{Mnemonic, register};
use crate::encode::{Request, Setting};
use crate::error::{Error, Result};
use crate::names::{self, Names};
use crate::tables::ShapeParts;
use crate::{Capability, Gpu, Modifier};

/// The modifier that a bare name can stand for, and its value.
pub(super) fn flag_named(name: &[u8], gpu: Gpu) -> Option<(Modifier, i64)> {
    let as_flag = |name| Modifier::from_name(name).filter(|it| it.notation() == Notation::Flag);
    let as_pattern = || Names::SinglePattern.value_of(name, gpu);
    (as_flag(name).map(|flag| (flag, 1)))
        .or_else(|| Some((as_flag(name.strip_prefix(b"no")?)?, 0)))
        .or_else(|| Some((Modifier::DppControl, as_pattern()?.into())))
}

impl Reader<'_, '_> {
    /// Takes a modifier if one is next, and says whether it did.
    #[inline]
    pub fn modifier(&mut self, mnemonic: Mnemonic, request: &mut Request) -> Result<bool> {
        // Most operands are registers, and no modifier's second letter is a digit or a bracket,
        // except in `a16`, `d16` and `r128`.
        let (first, second) = (self.cursor.peek(), self.cursor.peek_at(1));
        let is_register = matches!(first, b'v' | b's') && !second.is_ascii_lowercase();
        if is_register || !first.is_ascii_lowercase() {
            return Ok(false);
        }
        self.named_modifier(mnemonic, request)
    }

    fn named_modifier(&mut self, mnemonic: Mnemonic, request: &mut Request) -> Result<bool> {
        let start: Cursor = self.cursor;
        let name = str::from_utf8(self.word()).unwrap_or_default();
        let has_value = self.cursor.peek_at(1) != b':' && self.cursor.eat(b':');
        let found = match has_value {
            true => Some(self.valued_modifier(name, start.position(), request)?),
            false => self.flag(name, mnemonic, request),
        };
        let Some((modifier, value)) = found else {
            self.cursor = start;
            return Ok(false);
        };
        request.add(Setting {
            modifier,
            value,
            place: self.place_from(start.position()),
        })?;
        Ok(true)
    }

    /// A bare name is an ordinary symbol while the instruction can take it as an operand.
    fn flag(&self, name: &str, mnemonic: Mnemonic, request: &Request) -> Option<(Modifier, i64)> {
        let (modifier, value) = flag_named(name.as_bytes(), self.target.gpu)?;
        let mut shapes = mnemonic.forms(self.target).map(|form| form.shape());
        // `a16` and `scc` are also registers.
        let is_register = register::is_next(Cursor::new(name.as_bytes(), 0));
        shapes
            .any(|shape| {
                let allowed = shape.allowed.has(modifier);
                let operands_done = shape.slots().len() <= request.arguments.len();
                if is_register {
                    allowed && operands_done
                } else {
                    allowed || operands_done
                }
            })
            .then_some((modifier, value))
    }

    fn valued_modifier(
        &mut self,
        name: &str,
        start: usize,
        request: &mut Request,
    ) -> Result<(Modifier, i64)> {
        let Some(modifier) = Modifier::from_name(name) else {
            return self.unlisted_modifier(name, start, request);
        };
        let value = match (modifier, modifier.notation()) {
            (Modifier::Offset, _) if self.cursor.peek() == b's' && self.eat_call(b"swizzle") => {
                self.swizzle()?.into()
            }
            (Modifier::BoundCtrl, _) => {
                let value = self.integer_in(0..=1, "`bound_ctrl`")?;
                if self.target.gpu.has(Capability::LiteralBoundCtrl) {
                    value.into()
                } else {
                    1
                }
            }
            (Modifier::Dpp8, _) => self.entries(8..=8, 3)?.into(),
            (Modifier::Dim, _) => self.dimension()?.into(),
            (Modifier::Th, _) => self.temporal_hint(request)?.into(),
            (Modifier::Format, _) if self.cursor.eat(b'[') => self.symbolic_format()?.into(),
            (Modifier::Format | Modifier::Bitop3, _) | (_, Notation::Decimal | Notation::Hex) => {
                self.integer()?
            }
            (_, Notation::Bits) => self.entries(1..=4, 1)?.into(),
            (_, Notation::Choice) => self.choice(modifier)?,
            _ => {
                return Err(Error::new(
                    "invalid-modifier",
                    self.range_from(start),
                    format!("`{name}` takes no value"),
                ));
            }
        };
        Ok((modifier, value))
    }

    /// The modifiers whose spelling is not their name.
    fn unlisted_modifier(
        &mut self,
        name: &str,
        start: usize,
        request: &mut Request,
    ) -> Result<(Modifier, i64)> {
        let gpu = self.target.gpu;
        let counted = |names: Names| names.value_of(name.as_bytes(), gpu);
        let (modifier, value) = if name == "quad_perm" {
            (Modifier::DppControl, self.entries(4..=4, 2)?)
        } else if let Some(base) = counted(Names::ShiftingPattern) {
            (Modifier::DppControl, base + self.integer_in(1..=15, name)?)
        } else if let Some(base) = counted(Names::SharingPattern) {
            (Modifier::DppControl, base + self.integer_in(0..=15, name)?)
        } else if matches!(name, "dfmt" | "nfmt") && !gpu.has(Capability::UnifiedFormats) {
            (Modifier::Format, self.split_format(name, request)?)
        } else {
            let spelt = format!("{name}:{}", self.integer()?);
            let output = packed::OUTPUT_MODIFIERS
                .iter()
                .position(|&known| known == spelt);
            match (output, Names::SinglePattern.value_of(spelt.as_bytes(), gpu)) {
                (Some(index), _) => (Modifier::Omod, index as u32),
                (_, Some(pattern)) => (Modifier::DppControl, pattern),
                _ if spelt == "div:1" => (Modifier::Omod, 0),
                _ => {
                    return Err(Error::new(
                        "invalid-modifier",
                        self.range_from(start),
                        format!("{gpu} has no modifier `{spelt}`"),
                    ));
                }
            }
        };
        Ok((modifier, value.into()))
    }

    fn choice(&mut self, modifier: Modifier) -> Result<i64> {
        let names = Names::of_modifier(modifier);
        if Cursor::starts_name(self.cursor.peek()) {
            return Ok(self.name(names)?.into());
        }
        let highest = names
            .on(self.target.gpu)
            .map(|(_, value)| value)
            .max()
            .unwrap_or(0);
        Ok(self.integer_in(0..=highest, modifier.name())?.into())
    }

    /// A name that may start with a digit.
    fn loose_word(&mut self, prefix: &str) -> &[u8] {
        let rest = &self.cursor.text()[self.cursor.position()..];
        let word = &rest[..rest
            .iter()
            .take_while(|&&byte| Cursor::continues_name(byte))
            .count()];
        self.cursor.advance(word.len());
        self.cursor.skip_blanks();
        word.strip_prefix(prefix.as_bytes()).unwrap_or(word)
    }

    fn dimension(&mut self) -> Result<u32> {
        let (start, gpu) = (self.cursor, self.target.gpu);
        Names::Dimension
            .value_of(
                &self
                    .loose_word(names::DIMENSION_PREFIX)
                    .to_ascii_uppercase(),
                gpu,
            )
            .ok_or_else(|| {
                self.cursor = start;
                self.expected_one_of(Names::Dimension)
            })
    }

    fn temporal_hint(&mut self, request: &mut Request) -> Result<u32> {
        let start = self.cursor.position();
        let name = self.word();
        for names in [Names::LoadHint, Names::StoreHint, Names::AtomicHint] {
            if let Some(value) = names.value_of(name, self.target.gpu) {
                request.hint = Some(Hint {
                    names,
                    bypasses: name.ends_with(b"BYPASS"),
                });
                return Ok(value);
            }
        }
        match name {
            b"TH_DEFAULT" => Ok(0),
            _ => Err(self.invalid(
                start,
                "expected a hint such as TH_LOAD_NT, TH_STORE_NT or TH_ATOMIC_RETURN",
            )),
        }
    }

    /// `dfmt:4, nfmt:7`, in either order, before the last operand.
    fn split_format(&mut self, first: &str, request: &Request) -> Result<u32> {
        let start = self.cursor.position();
        let mut parts = [("dfmt", 1, 15), ("nfmt", 0, 7)];
        let first_index = usize::from(first == "nfmt");
        parts[first_index].1 = self.integer_in(0..=parts[first_index].2, first)?;
        self.cursor.eat(b',');
        let (other, value, highest) = &mut parts[1 - first_index];
        if { self.cursor }.name() == other.as_bytes() {
            self.word();
            self.expect(b':')?;
            *value = self.integer_in(0..=*highest, other)?;
        }
        if request.arguments.len() != 3 {
            return Err(self.invalid(start, "`dfmt` and `nfmt` come before the scalar offset"));
        }
        Ok(parts[0].1 | parts[1].1 << 4)
    }

    /// What follows `format:[`: one unified format, or a data format, a number format or both.
    fn symbolic_format(&mut self) -> Result<u32> {
        let (start, gpu) = (self.cursor.position(), self.target.gpu);
        let (mut data, mut number, mut unified) = (None, None, None);
        let mut count = 0;
        while count == 0 || (count == 1 && self.cursor.eat(b',')) {
            let name = str::from_utf8(self.word()).unwrap_or_default();
            data = data.or(name.strip_prefix(names::DATA_FORMAT_PREFIX));
            number = number.or(name.strip_prefix(names::NUMBER_FORMAT_PREFIX));
            unified = unified.or(name.strip_prefix(names::UNIFIED_FORMAT_PREFIX));
            count += 1;
        }
        let halves = (data.unwrap_or("8"), number.unwrap_or("UNORM"));
        let index_of = |wanted| {
            names::unified_formats(gpu)
                .position(|known| known == wanted)
                .map(|index| index as u32 + 1)
        };
        let format = match (unified, gpu.has(Capability::UnifiedFormats)) {
            (Some("INVALID"), true) if count == 1 => Some(0),
            (Some(both), true) if count == 1 => both.rsplit_once('_').and_then(index_of),
            _ if usize::from(data.is_some()) + usize::from(number.is_some()) != count => None,
            (_, true) if halves == ("INVALID", "UNORM") => Some(0),
            (_, true) => index_of(halves),
            (_, false) => (Names::DataFormat.value_of(halves.0.as_bytes(), gpu))
                .zip(Names::NumberFormat.value_of(halves.1.as_bytes(), gpu))
                .map(|(data, number)| data | number << 4),
        };
        let format = format
            .ok_or_else(|| self.invalid(start, format!("{gpu} has no such buffer format")))?;
        self.expect(b']')?;
        Ok(format)
    }
}
