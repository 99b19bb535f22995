//! Constants: numbers, packed values, arrays, aggregates, images and samplers.
//!
//! None of them can hold one of its own kind, so nothing here is recursive.

use std::ops::Range;

use super::Parser;
use super::number::Number;
use crate::brig::{Constant, Image, Operand, OperandOffset, Sampler};
use crate::fault::{Checked, Rule, quoted, require};
use crate::types::Type;
use crate::vocabulary::Vocabulary;

const IMAGE_PROPERTIES: &[&str] = &[
    "geometry",
    "channel_type",
    "channel_order",
    "width",
    "height",
    "depth",
    "array",
];
const SAMPLER_PROPERTIES: &[&str] = &["coord", "filter", "addressing"];

/// Fails unless a constant of type `actual` can stand where a `wanted` is needed.
fn check_conversion(actual: Type, wanted: Type, place: Range<usize>) -> Checked {
    let is_same_size = wanted.is_bit() && wanted.bits() == actual.bits() && !actual.is_opaque();
    require!(
        wanted == Type::NONE || wanted == actual || is_same_size,
        Constant,
        place,
        "this constant has the type {actual}, but {wanted} is needed"
    );
    Ok(())
}

impl Parser<'_> {
    /// Any constant. `wanted` is the type of a plain number; with none, it has its own.
    pub(super) fn initializer(&mut self, wanted: Type) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        if self.scanner.eat(b'{') {
            return self.aggregate(start);
        }
        let Some((data_type, is_array)) = self.constant_prefix()? else {
            return self.scalar(wanted);
        };
        if !data_type.is_image_or_sampler() {
            self.scanner.position = start;
            return if is_array {
                self.array()
            } else {
                self.scalar(wanted)
            };
        }
        let elements = self.handles(data_type, is_array, start)?;
        match is_array {
            true => Ok(self.add_constants(data_type.array(), &elements, start)),
            false => Ok(elements[0]),
        }
    }

    /// A number, or a typed constant that is no array.
    pub(super) fn scalar(&mut self, wanted: Type) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        self.constant.clear();
        let actual = self.scalar_bytes(wanted)?;
        let data_type = if wanted.is_bit() {
            wanted.of_constant()
        } else {
            actual
        };
        Ok(self.add_bytes(data_type, start))
    }

    /// Steps over the type of a typed constant and the `[]` of an array, if they come next.
    fn constant_prefix(&mut self) -> Checked<Option<(Type, bool)>> {
        let word = self.scanner.peek_word();
        let Some(data_type) = Type::from_name(word).filter(|it| !it.is_bit()) else {
            return Ok(None);
        };
        self.scanner.finish_token(word.len())?;
        let is_array = self.scanner.eat(b'[');
        if is_array {
            self.scanner.expect(b']')?;
        }
        Ok(Some((data_type, is_array)))
    }

    fn add_bytes(&mut self, data_type: Type, start: usize) -> OperandOffset {
        let contents = self.builder.add_bytes(&self.constant);
        self.add_operand(
            Operand::Bytes(Constant {
                data_type,
                contents,
            }),
            start,
        )
    }

    fn add_constants(
        &mut self,
        data_type: Type,
        elements: &[OperandOffset],
        start: usize,
    ) -> OperandOffset {
        let contents = self.builder.add_list(elements);
        self.add_operand(
            Operand::Constants(Constant {
                data_type,
                contents,
            }),
            start,
        )
    }

    /// `u32[](1, 2)` and the like.
    fn array(&mut self) -> Checked<OperandOffset> {
        let start = self.scanner.start();
        let (element, _) = self.constant_prefix()?.unwrap_or_default();
        self.constant.clear();
        self.scanner.expect(b'(')?;
        self.each(|parser| {
            let start = parser.scanner.start();
            let actual = parser.scalar_bytes(element)?;
            check_conversion(actual, element, start..parser.scanner.position)
        })?;
        self.scanner.expect(b')')?;
        Ok(self.add_bytes(element.array(), start))
    }

    /// Appends the bytes of one value to `self.constant`, and gives their type.
    fn scalar_bytes(&mut self, wanted: Type) -> Checked<Type> {
        let start = self.scanner.start();
        if !self
            .scanner
            .peek()
            .is_some_and(|byte| byte.is_ascii_alphabetic())
        {
            return self.number_bytes(wanted);
        }
        let Some((data_type, is_array)) = self.constant_prefix()? else {
            return Err(self.scanner.unexpected("a constant"));
        };
        let place = start..self.scanner.position;
        require!(
            !is_array && !data_type.is_image_or_sampler(),
            Constant,
            place,
            "an array, an image or a sampler cannot stand here"
        );
        check_conversion(data_type, wanted, place)?;
        let (first, lane) = (self.constant.len(), data_type.lane());
        self.scanner.expect(b'(')?;
        for index in 0..data_type.bytes() / lane.bytes() {
            if index > 0 {
                self.scanner.expect(b',')?;
            }
            self.number_bytes(lane)?;
            // The highest lane is written first.
            self.constant[first..].rotate_right(lane.bytes());
        }
        self.scanner.expect(b')')?;
        Ok(data_type)
    }

    fn number_bytes(&mut self, wanted: Type) -> Checked<Type> {
        let start = self.scanner.start();
        let is_negative = self.scanner.sign().unwrap_or(false);
        let number = self.scanner.number()?;
        let place = start..self.scanner.position;
        let (data_type, bits) = match number {
            Number::Float(float, bits) => {
                check_conversion(float.data_type, wanted, place)?;
                let sign = if is_negative { float.sign_bit() } else { 0 };
                (float.data_type, bits ^ sign)
            }
            Number::Integer(magnitude) => {
                let value = if is_negative {
                    magnitude.wrapping_neg()
                } else {
                    magnitude
                };
                integer(value, wanted, place)?
            }
        };
        self.constant
            .extend_from_slice(&bits.to_le_bytes()[..data_type.bytes()]);
        Ok(data_type)
    }

    /// The rest of `{u8(1), align(4), f32(2.0f)}`.
    fn aggregate(&mut self, start: usize) -> Checked<OperandOffset> {
        let mut elements = Vec::new();
        self.each(|parser| {
            let start = parser.scanner.start();
            if parser.scanner.eat_keyword("align")? {
                let alignment = parser.scanner.alignment()?;
                elements.push(parser.add_operand(Operand::Align(alignment), start));
                return Ok(());
            }
            match parser.constant_prefix()? {
                None => {
                    return Err(parser
                        .scanner
                        .unexpected("a typed constant, such as `u8(1)`"));
                }
                Some((data_type, is_array)) if data_type.is_image_or_sampler() => {
                    elements.extend(parser.handles(data_type, is_array, start)?);
                }
                Some(_) => {
                    parser.scanner.position = start;
                    elements.push(parser.initializer(Type::NONE)?);
                }
            }
            Ok(())
        })?;
        self.scanner.expect(b'}')?;
        Ok(self.add_constants(Type::NONE, &elements, start))
    }

    /// An image or a sampler, or an array of them, after its type.
    fn handles(
        &mut self,
        data_type: Type,
        is_array: bool,
        start: usize,
    ) -> Checked<Vec<OperandOffset>> {
        if !is_array {
            return Ok(vec![self.handle(data_type, start)?]);
        }
        self.scanner.expect(b'(')?;
        let elements = self.list(|parser| {
            let start = parser.scanner.start();
            if !parser.scanner.eat_keyword(data_type.word())? {
                return Err(parser.scanner.unexpected(&quoted(data_type.word())));
            }
            parser.handle(data_type, start)
        })?;
        self.scanner.expect(b')')?;
        Ok(elements)
    }

    fn handle(&mut self, data_type: Type, start: usize) -> Checked<OperandOffset> {
        let operand = match data_type {
            Type::SAMPLER => Operand::Sampler(self.sampler()?),
            _ => Operand::Image(self.image(data_type)?),
        };
        Ok(self.add_operand(operand, start))
    }

    fn sampler(&mut self) -> Checked<Sampler> {
        let mut sampler = Sampler {
            data_type: Type::SAMPLER,
            ..Sampler::default()
        };
        self.properties(SAMPLER_PROPERTIES, |parser, key| {
            match key {
                "coord" => sampler.coordinates = parser.scanner.choice("a coordinate mode")?,
                "filter" => sampler.filter = parser.scanner.choice("a filter")?,
                _ => sampler.addressing = parser.scanner.choice("an addressing mode")?,
            }
            Ok(())
        })?;
        Ok(sampler)
    }

    fn image(&mut self, data_type: Type) -> Checked<Image> {
        let mut image = Image {
            data_type,
            ..Image::default()
        };
        self.properties(IMAGE_PROPERTIES, |parser, key| {
            match key {
                "geometry" => image.geometry = parser.scanner.choice("a geometry")?,
                "channel_type" => image.channel_type = parser.scanner.choice("a channel type")?,
                "channel_order" => {
                    image.channel_order = parser.scanner.choice("a channel order")?
                }
                "width" => image.width = parser.extent()?,
                "height" => image.height = parser.extent()?,
                "depth" => image.depth = parser.extent()?,
                _ => image.array = parser.extent()?,
            }
            Ok(())
        })?;
        Ok(image)
    }

    fn extent(&mut self) -> Checked<u64> {
        let start = self.scanner.start();
        let extent = self.scanner.integer()?;
        require!(
            extent > 0,
            Constant,
            start..self.scanner.position,
            "an image's extents are at least 1"
        );
        Ok(extent)
    }

    /// `(key = value, ...)`, in any order. The first three of `keys` are required.
    fn properties(
        &mut self,
        keys: &[&str],
        mut value: impl FnMut(&mut Self, &str) -> Checked,
    ) -> Checked {
        let opening = self.scanner.start();
        let mut given = Vec::new();
        self.scanner.expect(b'(')?;
        self.each(|parser| {
            let word = parser.scanner.peek_word();
            let start = parser.scanner.position;
            let Some(&key) = keys.iter().find(|key| key.as_bytes() == word) else {
                return Err(parser
                    .scanner
                    .unexpected(&format!("one of {}", keys.join(", "))));
            };
            require!(
                !given.contains(&key),
                Constant,
                start..start + key.len(),
                "`{key}` is given twice"
            );
            given.push(key);
            parser.scanner.finish_token(key.len())?;
            parser.scanner.expect(b'=')?;
            value(parser, key)
        })?;
        self.scanner.expect(b')')?;
        match keys[..3].iter().find(|key| !given.contains(key)) {
            Some(key) => Err(Rule::Constant.broken(
                opening..self.scanner.position,
                format!("`{key}` is missing"),
            )),
            None => Ok(()),
        }
    }
}

/// The type and the bits of an integer where a `wanted` is needed. HSAIL drops the high bits.
fn integer(value: u64, wanted: Type, place: Range<usize>) -> Checked<(Type, u64)> {
    if wanted.is_signal() {
        require!(value == 0, Constant, place, "the only signal constant is 0");
        return Ok((wanted.unsigned(), 0));
    }
    require!(
        wanted == Type::NONE || wanted.takes_integers(),
        Constant,
        place,
        "this constant is an integer, but {wanted} is needed"
    );
    Ok(match wanted {
        Type::NONE => (Type::U64, value),
        Type::B1 => (Type::U8, (value != 0).into()),
        _ => (wanted.of_constant(), value),
    })
}
