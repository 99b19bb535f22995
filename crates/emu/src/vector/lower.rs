//! From an operation's meaning and its operands to the parts that are run.

use wavesmith_isa::{Capability, Encoding, Generation, Modifier, Operation, Role, Special, Type};

use super::convert::{Convert, Method};
use super::dpp::Dpp;
use super::float::Float;
use super::integer::Integer;
use super::media::Media;
use super::rounding::Finish;
use super::shortcuts::Shortcut;
use super::transfer::{Field, Rest, Source, Target};
use super::{Arithmetic, Computation, Meaning, Part, compare, convert, float, integer, media};
use crate::fault::Result;
use crate::number::Format;
use crate::operands::{Operands, Placed};
use crate::wave::{Place, code};

impl Arithmetic {
    pub fn new(meaning: Meaning, operands: &Operands) -> Result<Arithmetic> {
        let lowering = Lowering(operands);
        let mut arithmetic = match meaning {
            Meaning::Integer(meaning) => lowering.integer(meaning),
            Meaning::Float(meaning) => lowering.float(meaning),
            Meaning::Convert(meaning) => lowering.convert(meaning),
            Meaning::Compare(meaning) => lowering.compare(meaning),
            Meaning::Media(function) => lowering.media(function),
        };
        arithmetic.first.dpp = Dpp::of(operands)?;
        if let Some(second) = &mut arithmetic.second {
            // A conversion's high half comes from its second operand, which stays in its lane.
            let moves = !matches!(meaning, Meaning::Convert(_));
            second.dpp = Dpp::of(operands)?.map(|dpp| dpp.moving(moves));
        }
        Ok(arithmetic)
    }
}

struct Lowering<'a>(&'a Operands);

impl Lowering<'_> {
    fn integer(&self, meaning: integer::Meaning) -> Arithmetic {
        use integer::Function::Move;
        let computation = |function, result, factors| {
            Computation::Integer(Integer {
                clamp: self.0.has(Modifier::Clamp),
                truth_table: self.0.bits(Modifier::Bitop3) as u8,
                ..Integer::new(function, result, factors)
            })
        };
        match meaning {
            integer::Meaning::Each(function, result, sources) => {
                let is_shift = matches!(
                    function,
                    integer::Function::ShiftLeft | integer::Function::ShiftRight
                );
                let factors = if is_shift { result } else { sources[0] };
                self.single(computation(function, result, factors), result, sources)
            }
            integer::Meaning::Packed(function, format, count) => {
                self.packed(computation(function, format, format), format, count)
            }
            integer::Meaning::MovePair => self.pair(Format::U32, |half| {
                let high = self.bit(Modifier::OpSel, half);
                let source = Source::new(self.operand(half).place.dword(high.into()), Format::U32);
                (computation(Move, Format::U32, Format::U32), vec![source])
            }),
            integer::Meaning::Halves(low, high) => self.pair(Format::U16, |half| {
                let source = Source::new(self.operand(half).place, Format::U16);
                let source = source.select(Field::half([low, high][half]), false);
                (computation(Move, Format::U16, Format::U16), vec![source])
            }),
        }
    }

    fn float(&self, meaning: float::Meaning) -> Arithmetic {
        let computation = |function, result, working, formats: &[Format]| {
            let sources = std::array::from_fn(|index| *formats.get(index).unwrap_or(&formats[0]));
            Computation::Float(Float {
                function,
                sources,
                working,
                finish: self.finish(result),
            })
        };
        match meaning {
            float::Meaning::Each(function, result, sources) => self.single(
                computation(function, result, result, sources),
                result,
                sources,
            ),
            float::Meaning::Packed(function, format, count) => self.packed(
                computation(function, format, format, &[format]),
                format,
                count,
            ),
            float::Meaning::Mixed(function, narrow, result_shift) => {
                let formats = [0, 1, 2].map(|index| match self.bit(Modifier::OpSelHi, index) {
                    true => narrow,
                    false => Format::F32,
                });
                let sources = [0, 1, 2].map(|index| {
                    let Placed { operand, place } = self.operand(index);
                    let mut source = Source::new(place, formats[index]);
                    match operand.value {
                        _ if formats[index] == narrow => {
                            source =
                                source.select(Field::half(self.bit(Modifier::OpSel, index)), false);
                        }
                        wavesmith_isa::Value::Inline(bits) => {
                            source.place = widen_inline(bits, narrow)
                        }
                        wavesmith_isa::Value::Literal(_) => {
                            let whole = self.0.instruction.literal().map_or(0, |(_, bits)| bits);
                            source.place = Place::Constant(whole);
                        }
                        _ => {}
                    }
                    source.with_signs(formats[index], operand.abs, operand.neg)
                });
                let result = result_shift.map_or(Format::F32, |_| narrow);
                let field = result_shift.map_or(Field::WHOLE, |shift| Field { shift, bits: 16 });
                let computation = computation(function, result, Format::F32, &formats);
                self.part(computation, &sources, self.target_field(field))
                    .into()
            }
            float::Meaning::Dot(result, element) => {
                let function = float::Function::DotProduct;
                let computation =
                    computation(function, result, result, &[element, element, result]);
                let mut addend = self.source(2, result);
                if self.0.instruction.encoding() != Encoding::E64 && result == Format::F32 {
                    let [neg, abs] =
                        [Modifier::NegLo, Modifier::NegHi].map(|signs| self.bit(signs, 2));
                    addend = addend.with_signs(result, abs, neg);
                }
                let sources = [self.factor_pair(0), self.factor_pair(1), addend];
                self.part(computation, &sources, self.target(result)).into()
            }
        }
    }

    fn convert(&self, meaning: convert::Meaning) -> Arithmetic {
        use Format::{F16, F32, U32};
        let computation = |method, result, source| {
            Computation::Convert(Convert {
                method,
                source,
                finish: self.finish(result),
            })
        };
        match meaning {
            convert::Meaning::One(method, result, source) => {
                self.single(computation(method, result, source), result, &[source])
            }
            convert::Meaning::Two(method, result, source) => self.pair(result, |half| {
                (
                    computation(method, result, source),
                    vec![self.source(half, source)],
                )
            }),
            convert::Meaning::HighHalf => {
                let source = self.source(0, F16).select(Field::half(true), false);
                self.part(
                    computation(Method::Plain, F32, F16),
                    &[source],
                    self.target(F32),
                )
                .into()
            }
            convert::Meaning::IntoByte => self.single(
                computation(Method::ReplaceByte, U32, F32),
                U32,
                &[F32, U32, U32],
            ),
            convert::Meaning::Stochastic(result) => self.single(
                computation(Method::Random(0), result, F32),
                result,
                &[F32, U32],
            ),
            convert::Meaning::StochasticPair(result) => self.pair(result, |half| {
                let random = self.source(2, U32).select(Field::half(half == 1), false);
                (
                    computation(Method::Random(16), result, F32),
                    vec![self.source(half, F32), random],
                )
            }),
        }
    }

    fn compare(&self, meaning: compare::Meaning) -> Arithmetic {
        let formats = match meaning {
            compare::Meaning::Compare(_, format) => [format; 2],
            compare::Meaning::Classify(format) => [format, Format::U16],
        };
        let sources = [0, 1].map(|index| self.source(index, formats[index]));
        self.part(Computation::Compare(meaning), &sources, None)
            .into()
    }

    fn media(&self, function: media::Function) -> Arithmetic {
        use media::Function::{Dot, Narrow, ShiftAndNarrow};
        // From gfx11 on, `neg_lo` says which factors have a sign.
        let by_modifier = self.0.gpu().generation() >= Generation::Gfx11;
        let signed = [0, 1].map(|index| {
            matches!(function, Dot(_, true)) && (!by_modifier || self.bit(Modifier::NegLo, index))
        });
        let computation = Computation::Media(Media {
            function,
            clamp: self.0.has(Modifier::Clamp),
            signed,
        });
        match function {
            Narrow(..) => self.single(computation, Format::U16, &[Format::U32]),
            ShiftAndNarrow(..) => {
                let sources = [0, 1, 2].map(|index| self.source(index, Format::U32));
                let field = Field::half(self.bit(Modifier::OpSel, 3));
                self.part(computation, &sources, self.target_field(field))
                    .into()
            }
            Dot(16, _) => {
                let sources = [
                    self.factor_pair(0),
                    self.factor_pair(1),
                    self.source(2, Format::U32),
                ];
                self.part(computation, &sources, self.target(Format::U32))
                    .into()
            }
            _ => self.single(computation, Format::U32, &[Format::U32; 3]),
        }
    }

    fn single(&self, computation: Computation, result: Format, formats: &[Format]) -> Arithmetic {
        let sources = formats
            .iter()
            .enumerate()
            .map(|(index, &format)| self.source(index, format));
        self.part(
            computation,
            &sources.collect::<Vec<_>>(),
            self.target(result),
        )
        .into()
    }

    fn packed(&self, computation: Computation, format: Format, count: usize) -> Arithmetic {
        self.pair(format, |half| {
            let sources = (0..count).map(|index| self.packed_source(index, format, half == 1));
            (computation, sources.collect())
        })
    }

    /// A part for each half of the result.
    fn pair(
        &self,
        format: Format,
        half: impl Fn(usize) -> (Computation, Vec<Source>),
    ) -> Arithmetic {
        let [first, second] = [0, 1].map(|index| {
            let (computation, sources) = half(index);
            let mut target = self.target_field(Field::nth(index as u32, format.bits()));
            if let Some(target) = target.as_mut().filter(|_| format.bits() == 32) {
                target.place = target.place.dword(index);
            }
            self.part(computation, &sources, target)
        });
        Arithmetic {
            first,
            second: Some(second.into()),
        }
    }

    fn part(&self, computation: Computation, sources: &[Source], target: Option<Target>) -> Part {
        let mask = |writes: bool| {
            let mut masks = self.0.all.iter().filter(|Placed { operand, place }| {
                let is_exec = operand.role == Role::Implicit && *place == Place::Scalar(code::EXEC);
                operand.element == Type::Mask && !is_exec && operand.access.writes() == writes
            });
            masks.next().map(|mask| mask.place)
        };
        let scc = self
            .0
            .writes_implicitly(&[Special::Scc])
            .then_some(Place::Scalar(code::SCC));
        let has_scalar_result =
            target.is_some_and(|target| !matches!(target.place, Place::Vector(_)));
        Part {
            computation,
            shortcut: Shortcut::find(&computation).filter(|_| !has_scalar_result),
            sources: std::array::from_fn(|index| sources.get(index).copied()),
            dpp: None,
            condition: mask(false),
            target,
            flag: mask(true).or(scc),
            flag_to_exec: self.0.writes_implicitly(&[Special::Exec, Special::ExecLo]),
            is_scalar: scc.is_some() || has_scalar_result,
        }
    }

    fn bit(&self, modifier: Modifier, index: usize) -> bool {
        self.0.bits(modifier) >> index & 1 != 0
    }

    fn finish(&self, format: Format) -> Finish {
        Finish {
            format,
            clamp: self.0.has(Modifier::Clamp),
            omod: self.0.bits(Modifier::Omod) as u8,
            has_switches: self.0.gpu().has(Capability::IeeeAndClampModes),
        }
    }

    /// The source with this index in the text; the one after the last is the old result.
    fn operand(&self, index: usize) -> Placed {
        let mut all = self.0.sources().chain(self.0.result());
        all.nth(index)
            .expect("the tables give no operation more sources than it has")
    }

    fn source(&self, index: usize, format: Format) -> Source {
        let Placed { operand, place } = self.operand(index);
        let selection = match operand.role {
            Role::Src0 => self.0.instruction.modifier(Modifier::Src0Sel),
            Role::Src1 => self.0.instruction.modifier(Modifier::Src1Sel),
            _ => None,
        };
        let mut source = Source::new(place, format);
        if let Some(selection) = selection {
            source = source.select(Field::selected(selection), operand.sext);
        } else if operand.high_half {
            source = source.select(Field::half(true), false);
        }
        source.with_signs(format, operand.abs, operand.neg)
    }

    /// Whether the low or the high result takes the high half of a source.
    fn takes_high(&self, index: usize, high: bool) -> bool {
        match self.0.instruction.modifier(Modifier::OpSelHi) {
            None => high,
            Some(_) => self.bit(
                if high {
                    Modifier::OpSelHi
                } else {
                    Modifier::OpSel
                },
                index,
            ),
        }
    }

    fn packed_source(&self, index: usize, format: Format, high: bool) -> Source {
        let Placed { operand, place } = self.operand(index);
        let takes_high = self.takes_high(index, high);
        let is_repeated =
            self.0.gpu().has(Capability::PackedScalarLow) && !matches!(place, Place::Vector(_));
        let source = match format.bits() {
            16 => Source::new(place, format).select(Field::half(takes_high), false),
            _ => Source::new(place.dword((takes_high && !is_repeated).into()), format),
        };
        let negates = self.bit(
            if high {
                Modifier::NegHi
            } else {
                Modifier::NegLo
            },
            index,
        );
        source.with_signs(format, operand.abs, negates || operand.neg)
    }

    /// A factor of a dot product of two elements, with both halves in place.
    fn factor_pair(&self, index: usize) -> Source {
        let Placed { operand, place } = self.operand(index);
        let negates =
            [Modifier::NegLo, Modifier::NegHi].map(|signs| self.bit(signs, index) || operand.neg);
        Source::halves(
            place,
            [false, true].map(|high| self.takes_high(index, high)),
            operand.abs,
            negates,
        )
    }

    fn target_field(&self, field: Field) -> Option<Target> {
        Some(Target {
            place: self.0.result()?.place,
            wide: false,
            field,
            rest: Rest::Kept,
        })
    }

    fn target(&self, format: Format) -> Option<Target> {
        let Placed { operand, place } = self.0.result()?;
        let selection = self
            .0
            .instruction
            .modifier(Modifier::DstSel)
            .map(Field::selected);
        let (field, rest) = match selection {
            Some(field) if field != Field::WHOLE => {
                let rests = [Rest::Zero, Rest::Sign, Rest::Kept];
                let rest = rests[self.0.bits(Modifier::DstUnused) as usize % rests.len()];
                (field, rest)
            }
            _ if format.bits() != 16 => (Field::WHOLE, Rest::Kept),
            _ if selection.is_some() || self.zeroes_high_half(place) => {
                (Field::half(false), Rest::Zero)
            }
            _ => (Field::half(operand.high_half), Rest::Kept),
        };
        Some(Target {
            place,
            wide: format.bits() == 64,
            field,
            rest,
        })
    }

    /// Before gfx10 a 16-bit result clears the rest, unless it is one that came with `op_sel`.
    fn zeroes_high_half(&self, place: Place) -> bool {
        use Operation::{VMacF16, VMadakF16, VMadmkF16};
        let instruction = &self.0.instruction;
        let is_old = self.0.gpu().generation() < Generation::Gfx10
            && instruction.modifier(Modifier::OpSel).is_none()
            && !matches!(instruction.operation(), VMacF16 | VMadakF16 | VMadmkF16);
        is_old || !matches!(place, Place::Vector(_))
    }
}

/// A 16-bit inline constant, as an operand of 32 bits gets it.
fn widen_inline(bits: u64, narrow: Format) -> Place {
    const INVERSE_TWO_PI: f32 = 0.159_154_94;
    let value = narrow
        .float()
        .map_or(0.0, |layout| layout.decode(bits) as f32);
    Place::Constant(match bits as i16 {
        integer @ -16..=64 => (integer as u32).into(),
        _ if (0.15..0.16).contains(&value) => INVERSE_TWO_PI.to_bits().into(),
        _ => value.to_bits().into(),
    })
}

impl From<Part> for Arithmetic {
    fn from(first: Part) -> Arithmetic {
        Arithmetic {
            first,
            second: None,
        }
    }
}
