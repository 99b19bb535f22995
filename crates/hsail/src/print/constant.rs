//! Constants and strings.

use super::{FloatStyle, Printer};
use crate::brig::{Constant, DataOffset, Image, Operand, OperandOffset, Sampler, little_endian};
use crate::float::Float;
use crate::types::Type;
use crate::vocabulary::Vocabulary;

/// Whether HSAILasm writes an integer wider than a byte in decimal: it does if that looks simple.
fn looks_decimal(value: i64) -> bool {
    let magnitude = value.unsigned_abs();
    if magnitude.is_power_of_two() {
        return magnitude <= 8192;
    }
    let mut heads = std::iter::successors(Some(magnitude), |head| Some(head / 10));
    magnitude <= 256 || heads.find(|head| head % 1000 == 0) != Some(0)
}

/// The value of the low `bits` of `value` as a signed number.
fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

impl Printer<'_> {
    #[inline]
    pub(super) fn decimal(&mut self, value: u64) {
        if value >= 10 {
            self.decimal(value / 10);
        }
        self.out.push(char::from(b'0' + (value % 10) as u8));
    }

    pub(super) fn constant_bytes(&mut self, constant: Constant) {
        let element = constant.data_type.element();
        let bytes = self.brig.bytes(constant.contents);
        if !constant.data_type.is_array() {
            return self.value(element, bytes);
        }
        write!(self, "{element}[](");
        self.separated(bytes.chunks(element.bytes()), ", ", |printer, bytes| {
            printer.value(element, bytes)
        });
        self.put(")");
    }

    fn value(&mut self, data_type: Type, bytes: &[u8]) {
        match data_type.is_packed() || data_type.is_signal() {
            true => self.typed_value(data_type, bytes),
            false => self.number(data_type, bytes),
        }
    }

    fn typed_value(&mut self, data_type: Type, bytes: &[u8]) {
        let lane = data_type.lane();
        self.put(data_type.word());
        self.put("(");
        self.separated(bytes.chunks(lane.bytes()).rev(), ",", |printer, bytes| {
            printer.number(lane, bytes)
        });
        self.put(")");
    }

    fn number(&mut self, data_type: Type, bytes: &[u8]) {
        let bits = little_endian(bytes);
        if let Some(float) = Float::of(data_type) {
            return self.float(float, bits);
        }
        let value = signed(bits, data_type.bits());
        let is_lowest = bits == 1 << (data_type.bits() - 1);
        if data_type == Type::U8 {
            self.decimal(bits);
        } else if looks_decimal(value) || is_lowest {
            self.put(if value < 0 { "-" } else { "" });
            self.decimal(value.unsigned_abs());
        } else {
            write!(self, "{bits:#x}");
        }
    }

    fn float(&mut self, float: Float, bits: u64) {
        let is_finite = float.is_finite(bits);
        let text = match (self.options.floats, self.options.as_hsailasm) {
            (FloatStyle::Hex, true) => float.hex(bits, true),
            (FloatStyle::Decimal, true) => float.six_digits(bits),
            (FloatStyle::Hex, _) if is_finite && !float.is_subnormal(bits) => {
                float.hex(bits, false)
            }
            (FloatStyle::Decimal, _) if is_finite => float.decimal(bits),
            _ => {
                let letter = char::from(float.letter.to_ascii_uppercase());
                return write!(self, "0{letter}{bits:00$x}", float.digits());
            }
        };
        self.put(&text);
    }

    /// These take no sign.
    pub(super) fn control_operand(&mut self, offset: OperandOffset) {
        if let Operand::Bytes(constant) = self.brig.operand(offset)
            && let bits = self.brig.value(constant)
            && signed(bits, constant.data_type.bits().min(64)) < 0
        {
            return write!(self, "{bits:#x}");
        }
        self.operand(offset);
    }

    /// A plain number in a pragma is a `u64` or a float.
    pub(super) fn pragma_operand(&mut self, offset: OperandOffset) {
        match self.brig.operand(offset).constant_type() {
            Some(data_type) if data_type == Type::U64 || data_type.is_float() => {
                self.operand(offset)
            }
            _ => self.typed_operand(offset),
        }
    }

    fn typed_operand(&mut self, offset: OperandOffset) {
        match self.brig.operand(offset) {
            Operand::Bytes(constant) if !constant.data_type.is_array() => {
                self.typed_value(constant.data_type, self.brig.bytes(constant.contents));
            }
            _ => self.operand(offset),
        }
    }

    pub(super) fn constant_list(&mut self, constant: Constant) {
        let is_aggregate = constant.data_type == Type::NONE;
        let elements = self.brig.operand_list(constant.contents);
        let has_lines = elements.len() > 1;
        match is_aggregate {
            true => self.put("{"),
            false => write!(self, "{}[](", constant.data_type.element()),
        }
        self.separated(elements, ", ", |printer, element| {
            if has_lines {
                printer.put("\n\t");
                printer.margin();
            }
            printer.typed_operand(element);
        });
        if has_lines {
            self.put("\n");
        }
        if !is_aggregate {
            self.margin();
        }
        self.put(if is_aggregate { "}" } else { ")" });
    }

    pub(super) fn image(&mut self, image: &Image) {
        write!(self, "{}(geometry = {}", image.data_type, image.geometry);
        for (name, extent) in image.extents() {
            if extent != 0 {
                write!(self, ", {name} = {extent}");
            }
        }
        let (kind, order) = (image.channel_type, image.channel_order);
        write!(self, ", channel_type = {kind}, channel_order = {order})");
    }

    pub(super) fn sampler(&mut self, sampler: &Sampler) {
        let Sampler {
            coordinates,
            filter,
            addressing,
            ..
        } = sampler;
        write!(
            self,
            "samp(coord = {coordinates}, filter = {filter}, addressing = {addressing})"
        );
    }

    pub(super) fn string(&mut self, text: DataOffset) {
        self.put("\"");
        for &byte in self.brig.bytes(text) {
            match byte {
                7 => self.put("\\a"),
                8 => self.put("\\b"),
                // This escape reads back as another byte.
                12 if self.options.as_hsailasm => self.put("\\f"),
                b'\'' => self.put("'"),
                _ => write!(self, "{}", byte.escape_ascii()),
            }
        }
        self.put("\"");
    }
}
