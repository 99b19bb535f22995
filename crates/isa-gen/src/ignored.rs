//! The bits of a form that the hardware does not look at.
//!
//! Assemblers differ in what they write there, so the decoder takes any value. A bit that would
//! change what the instruction does, in a way that the form cannot show, is not among them.

use wavesmith_isa_layout::{Encoding, Field, Piece, Role, Type, Words};

use crate::draft::Draft;

/// Modifiers that are a list of bits, with an entry for each of [`LISTED_ROLES`].
const NEGATIONS: [&str; 2] = ["neg_lo", "neg_hi"];
const SELECTIONS: [&str; 2] = ["op_sel", "op_sel_hi"];
const LISTED_ROLES: [Role; 4] = [Role::Src0, Role::Src1, Role::Src2, Role::Vdst];

const OPERAND_MARKS: [&str; 3] = ["neg", "abs", "sext"];

/// The fixed bits of `draft` must be in place.
pub(crate) fn bits(draft: &Draft) -> Words {
    let mut ignored = draft.shape.fixed;
    let identifying = draft.layout.fixed.iter().map(|&(piece, _)| piece);
    let heeded = mode_fields(draft).flat_map(|field| field.pieces);
    for piece in identifying.chain(heeded).chain(operand_modifiers(draft)) {
        ignored.set_piece(piece, 0);
    }
    ignored
}

/// The fields that choose between the forms of an operation, or that give it another effect.
fn mode_fields<'d>(draft: &'d Draft) -> impl Iterator<Item = Field> + 'd {
    let has_use_for_modes = match draft.shape.encoding {
        Encoding::Smem => has(draft, Role::Sbase),
        _ => !draft.slots.is_empty(),
    };
    let places = draft.layout.places.iter().map(|(_, place)| place);
    let heeded = places.filter(move |place| place.is_heeded && has_use_for_modes);
    heeded.map(|place| place.field)
}

/// The bits that would negate an operand which is there, or pick a part of it.
fn operand_modifiers(draft: &Draft) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for slot in &draft.slots {
        for mark in OPERAND_MARKS {
            let place = draft.layout.place(&[slot.role.name(), mark].join("_"));
            pieces.extend(place.map(|place| place.field.pieces[0]));
        }
    }
    let mut add_entries = |lists: [&str; 2], matters: &dyn Fn(Role) -> bool| {
        for list in lists.iter().filter_map(|name| draft.layout.place(name)) {
            let entries = LISTED_ROLES.into_iter().zip(list.field.pieces);
            pieces.extend(entries.filter(|it| matters(it.0)).map(|it| it.1));
        }
    };
    add_entries(NEGATIONS, &|role| has(draft, role));
    add_entries(SELECTIONS, &|role| has_halves(draft, role));
    pieces
}

fn has(draft: &Draft, role: Role) -> bool {
    draft.slots.iter().any(|slot| slot.role == role)
}

/// A matrix is always read whole, whatever its elements are.
fn has_halves(draft: &Draft, role: Role) -> bool {
    use Type::{B32x2, Bf16x2, F16x2, F32x2};
    let mut elements = draft
        .slots
        .iter()
        .filter(|it| it.role == role)
        .map(|it| it.element);
    draft.shape.encoding != Encoding::Matrix
        && elements.any(|it| it.is_16_bit() || matches!(it, F16x2 | Bf16x2 | B32x2 | F32x2))
}
