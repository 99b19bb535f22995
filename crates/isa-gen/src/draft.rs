//! A shape while the rules put it together.

use wavesmith_isa_layout::{
    Accepts, Access, Checks, Encoding, Field, Implicit, Modifier, ModifierSet, ModifierSlot,
    NO_BIT, Piece, Quirks, Shape, Sizing, Slot, SlotFlags, Words,
};

use crate::formats::Layout;
use crate::ignored;
use crate::operations::Operand;

/// The range of a modifier that takes any number and keeps its low bits.
pub(crate) const ANY_VALUE: [i32; 2] = [i32::MIN, i32::MAX];

/// What a rule cannot do, in words for whoever edits the tables.
pub(crate) type Fault = String;

pub(crate) struct Draft<'a> {
    pub layout: Layout<'a>,
    pub shape: Shape,
    pub slots: Vec<Slot>,
    pub modifiers: Vec<ModifierSlot>,
    pub opcode_offset: u32,
    set_fields: Vec<(Field, u32)>,
}

/// A finished shape, before it has a place in the lists of all slots and modifiers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Blueprint {
    pub shape: Shape,
    pub slots: Vec<Slot>,
    pub modifiers: Vec<ModifierSlot>,
    pub opcode_offset: u32,
    /// The top bits of the first dword, which tell its family of opcodes: mask and value.
    pub prefix: (u32, u32),
    /// Those of the shape's fixed bits that the hardware does not look at.
    pub ignored: Words,
}

impl<'a> Draft<'a> {
    pub fn new(encoding: Encoding, layout: Layout<'a>) -> Result<Self, Fault> {
        let shape = Shape {
            encoding,
            dwords: layout.dwords()?,
            suffixed: false,
            halves: false,
            second_of_pair: false,
            checks: Checks::NONE,
            quirks: Quirks::NONE,
            reads: Implicit::NONE,
            writes: Implicit::NONE,
            traits: 0,
            slots: [0, 0],
            modifiers: [0, 0],
            opcode: layout
                .place("op")
                .map(|place| place.field)
                .unwrap_or_default(),
            initial: Words::default(),
            fixed: Words::default(),
            allowed: ModifierSet::default(),
            required: ModifierSet::default(),
        };
        Ok(Draft {
            layout,
            shape,
            slots: Vec::new(),
            modifiers: Vec::new(),
            opcode_offset: 0,
            set_fields: Vec::new(),
        })
    }

    pub fn field(&self, name: &str) -> Result<Field, Fault> {
        let place = self.layout.place(name);
        Ok(place
            .ok_or(format!("the format has no field `{name}`"))?
            .field)
    }

    /// The one bit of the field `OPERAND_SUFFIX`, if the format has it.
    pub fn bit(&self, operand: &Operand, suffix: &str) -> u8 {
        let place = self.layout.place(&[operand.role.name(), suffix].join("_"));
        place.map_or(NO_BIT, |place| place.field.pieces[0].0)
    }

    /// Gives a field a value that no operand changes.
    pub fn set(&mut self, name: &str, value: u32) -> Result<(), Fault> {
        self.set_fields.push((self.field(name)?, value));
        Ok(())
    }

    /// Adds an operand in the field of its role.
    pub fn operand(&mut self, operand: &Operand, accepts: Accepts) -> Result<&mut Slot, Fault> {
        let field = self.field(operand.role.name())?;
        Ok(self.operand_in(field, operand, accepts))
    }

    pub fn operand_in(&mut self, field: Field, operand: &Operand, accepts: Accepts) -> &mut Slot {
        let acc_bit = self.bit(operand, "acc");
        let written = operand.role.name().ends_with("dst");
        self.slots.push_mut(Slot {
            role: operand.role,
            syntax: operand.syntax,
            element: operand.element,
            access: if written { Access::Write } else { Access::Read },
            dwords: operand.dwords,
            sizing: Sizing::Fixed,
            accepts: if acc_bit == NO_BIT {
                accepts
            } else {
                accepts | Accepts::AGPR
            },
            flags: SlotFlags::NONE,
            field,
            size_field: Field::default(),
            neg_bit: NO_BIT,
            abs_bit: NO_BIT,
            sext_bit: NO_BIT,
            half_bit: NO_BIT,
            acc_bit,
            parts: [0; 5],
        })
    }

    /// Adds a modifier in the field of its name, if the format has one.
    pub fn modifier(&mut self, modifier: Modifier) -> Option<&mut ModifierSlot> {
        let field = self.layout.place(modifier.name())?.field;
        Some(self.modifier_in(field, modifier))
    }

    pub fn modifier_in(&mut self, field: Field, modifier: Modifier) -> &mut ModifierSlot {
        let highest = ((1u64 << field.width().max(1)) - 1) as i32;
        self.shape.allowed.insert(modifier);
        self.modifiers.push_mut(ModifierSlot {
            modifier,
            notation: modifier.notation(),
            rank: self.modifiers.len() as u8,
            always_printed: false,
            refused: 0,
            field,
            default: 0,
            range: [0, highest],
        })
    }

    pub fn remove_modifier(&mut self, modifier: Modifier) {
        self.modifiers.retain(|slot| slot.modifier != modifier);
        self.shape.allowed.remove(modifier);
    }

    /// Adds a modifier that is printed even with its default value.
    pub fn printed_modifier(
        &mut self,
        modifier: Modifier,
        default: i32,
    ) -> Option<&mut ModifierSlot> {
        let slot = self.modifier(modifier)?;
        slot.always_printed = true;
        slot.default = default;
        Some(slot)
    }

    /// Adds a flag without which the form is not chosen.
    pub fn required_flag(&mut self, modifier: Modifier) -> Result<(), Fault> {
        let field = self.field(modifier.name())?;
        self.modifier_in(field, modifier).range = [1, 1];
        self.shape.required.insert(modifier);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Blueprint, Fault> {
        let variable = self.variable_bits()?;
        let initial = &mut self.shape.initial;
        for (_, place) in self
            .layout
            .places
            .iter()
            .filter(|(_, place)| place.default != 0)
        {
            initial.set(&place.field, place.default);
        }
        for (index, word) in initial.0.iter_mut().enumerate() {
            *word &= !variable.0[index];
            let exists = index < usize::from(self.shape.dwords);
            self.shape.fixed.0[index] = if exists { !variable.0[index] } else { 0 };
        }
        for &(piece, value) in self.layout.filled.iter().chain(&self.layout.fixed) {
            initial.set_piece(piece, value);
        }
        for (field, value) in &self.set_fields {
            initial.set(field, *value);
        }
        for slot in &self.modifiers {
            initial.set(&slot.field, slot.default as u32);
        }
        let top = self
            .layout
            .fixed
            .iter()
            .find(|(piece, _)| piece.0 + piece.1 == 32);
        let &(Piece(low, _), value) = top.ok_or("the format does not fix its top bits")?;
        Ok(Blueprint {
            ignored: ignored::bits(&self),
            shape: self.shape,
            slots: self.slots,
            modifiers: self.modifiers,
            opcode_offset: self.opcode_offset,
            prefix: (u32::MAX << low, value << low),
        })
    }

    /// The bits that the opcode, operands and modifiers fill, which must not overlap.
    fn variable_bits(&self) -> Result<Words, Fault> {
        let mut taken = Words::default();
        for &(piece, _) in &self.layout.fixed {
            taken.set_piece(piece, u32::MAX);
        }
        let mut variable = Words::default();
        let mut claim = |name: &str, pieces: &[Piece]| {
            for &piece in pieces {
                if taken.piece(piece) != 0 {
                    return Err(format!("the bits of `{name}` overlap another field"));
                }
                taken.set_piece(piece, u32::MAX);
                variable.set_piece(piece, u32::MAX);
            }
            Ok(())
        };
        claim("op", &self.shape.opcode.pieces)?;
        for slot in &self.slots {
            claim(slot.role.name(), &slot.field.pieces)?;
            let bits = [slot.neg_bit, slot.abs_bit, slot.sext_bit];
            claim(slot.role.name(), &bits.map(|bit| Piece(bit, 1)))?;
        }
        for slot in &self.modifiers {
            claim(slot.modifier.name(), &slot.field.pieces)?;
        }
        // These may be shared: by two operands, or by an operand and `op_sel`.
        for slot in &self.slots {
            variable.set_bit(slot.half_bit, true);
            variable.set_bit(slot.acc_bit, true);
        }
        for &piece in &self.layout.shared {
            variable.set_piece(piece, u32::MAX);
        }
        Ok(variable)
    }
}
