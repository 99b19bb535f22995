//! Words for an instruction that no form fits.

use wavesmith_isa_layout::{Accepts, ModifierSlot, Notation, Sizing, Slot, SlotFlags, Syntax};

use super::{Argument, Attempt, Kind, Misfit, Place, Request};
use crate::error::Error;
use crate::syntax::Mnemonic;
use crate::tables::{Form, Name, ShapeParts};
use crate::{Gpu, Target, image};

/// Why `target` has no form at all for `mnemonic`.
#[cold]
pub(crate) fn unsupported(target: &Target, mnemonic: Mnemonic, place: Place) -> Box<Error> {
    let (name, gpu) = (mnemonic.name(), target.gpu);
    let error = |message: String| Error::new("unsupported-instruction", place.range(), message);
    let text = name.text();
    if Mnemonic::plain(name).forms(target).next().is_some() {
        return error(format!(
            "on {gpu}, `{text}` has no encoding with this suffix"
        ))
        .with_help("leave the suffix out");
    }
    if name.forms(gpu).next().is_some() {
        return error(format!("`{text}` needs register halves"))
            .with_help("turn on the feature `+real-true16`");
    }
    let others =
        || Gpu::all().filter(|other| !other.is_generic() && name.forms(*other).next().is_some());
    // A name can change its meaning, as `v_add_u32` did. The latest one is the likeliest.
    let operations = others().flat_map(|other| name.forms(other).map(Form::operation));
    let local_names = operations.filter_map(|operation| Name::of(operation, gpu));
    let help = match local_names.last() {
        Some(local) => format!("{gpu} calls it `{}`", local.text()),
        None => format!("it is on {}", ranges_of(others())),
    };
    error(format!("{gpu} has no instruction `{text}`")).with_help(help)
}

/// `gfx908, gfx1030 to gfx1201`
fn ranges_of(gpus: impl Iterator<Item = Gpu>) -> String {
    let gpus: Vec<Gpu> = gpus.collect();
    let runs = gpus.chunk_by(|one, next| one.index() + 1 == next.index());
    let texts: Vec<String> = runs
        .map(|run| match run {
            [first, _, .., last] => format!("{first} to {last}"),
            _ => run
                .iter()
                .map(|gpu| gpu.name())
                .collect::<Vec<_>>()
                .join(", "),
        })
        .collect();
    texts.join(", ")
}

/// The fault of the form that came nearest to fitting.
#[cold]
pub(super) fn nearest_misfit(
    target: &Target,
    forms: impl Iterator<Item = Form>,
    request: &Request,
) -> Box<Error> {
    let outcomes = forms.map(|form| {
        let mut attempt = Attempt::new(target, form, request);
        let misfit = attempt.fill().err().unwrap_or(Misfit::Modifiers);
        (attempt, misfit)
    });
    let nearest = outcomes.reduce(|best, next| {
        if nearness(&next) > nearness(&best) {
            next
        } else {
            best
        }
    });
    match nearest {
        Some((attempt, misfit)) => explain(&attempt, misfit),
        None => Error::new(
            "unsupported-instruction",
            request.name.range(),
            "the instruction has no such form",
        ),
    }
}

/// First the modifiers that fit, then the operands; among equals, the form that accepts the most.
fn nearness((attempt, misfit): &(Attempt, Misfit)) -> (u32, usize, u32) {
    let (shape, given) = (attempt.shape, attempt.request.given.0);
    let stray = (given & !shape.allowed.0).count_ones() + (shape.required.0 & !given).count_ones();
    let (progress, breadth) = match *misfit {
        Misfit::TooManyOperands(_) => (0, 0),
        Misfit::Operand(index, slot) => {
            let accepts = shape
                .slots()
                .nth(slot)
                .map_or(0, |slot| slot.accepts.0.count_ones());
            (1 + index, accepts)
        }
        Misfit::TooFewOperands => (1 + attempt.request.arguments.len(), 0),
        Misfit::Modifiers | Misfit::Order(_) | Misfit::Value(_) => (usize::MAX, 0),
    };
    (u32::MAX - stray, progress, breadth)
}

fn explain(attempt: &Attempt, misfit: Misfit) -> Box<Error> {
    let (request, shape) = (attempt.request, attempt.shape);
    let (name, gpu) = (attempt.instruction.mnemonic(), attempt.target.gpu);
    let count = |place: Place| {
        let roles: Vec<_> = shape.slots().map(|slot| slot.role.name()).collect();
        let message = format!(
            "`{name}` takes {} operands, not {}",
            roles.len(),
            request.arguments.len()
        );
        let error = Error::new("operand-count", place.range(), message);
        if roles.is_empty() {
            error
        } else {
            error.with_help(format!("they are {}", roles.join(", ")))
        }
    };
    let modifier = |index: usize, message| {
        Error::new(
            "invalid-modifier",
            request.settings[index].place.range(),
            message,
        )
    };
    let modifier_name = |index: usize| request.settings[index].modifier.name();
    match misfit {
        Misfit::TooFewOperands => count(request.name),
        Misfit::TooManyOperands(index) => count(request.arguments[index].place),
        Misfit::Operand(index, slot) => {
            let slot = shape
                .slots()
                .nth(slot)
                .expect("the misfit names a slot of its shape");
            wrong_operand(attempt, slot, &request.arguments[index])
        }
        Misfit::Order(index) => modifier(
            index,
            format!(
                "`{}` must come before `{}`",
                modifier_name(index),
                modifier_name(index - 1)
            ),
        ),
        Misfit::Value(index) => {
            let slot = shape
                .modifier_slot(request.settings[index].modifier)
                .expect("the value was tried in it");
            modifier(
                index,
                format!(
                    "on {gpu}, `{}` of `{name}` {}",
                    modifier_name(index),
                    values_of(slot, request.settings[index].value)
                ),
            )
        }
        Misfit::Modifiers => match request
            .settings
            .iter()
            .position(|setting| !shape.allowed.has(setting.modifier))
        {
            Some(index) => {
                let error = modifier(
                    index,
                    format!(
                        "on {gpu}, `{name}` does not take `{}` here",
                        modifier_name(index)
                    ),
                );
                let taken: Vec<_> = shape
                    .modifier_slots()
                    .map(|slot| slot.modifier.name())
                    .collect();
                if taken.is_empty() {
                    error
                } else {
                    error.with_help(format!("it takes {}", taken.join(", ")))
                }
            }
            None => {
                let needed = |slot: &&ModifierSlot| {
                    shape.required.has(slot.modifier) && !request.given.has(slot.modifier)
                };
                let missing = shape
                    .modifier_slots()
                    .find(needed)
                    .map_or("", |slot| slot.modifier.name());
                Error::new(
                    "invalid-modifier",
                    request.name.range(),
                    format!("`{name}` needs `{missing}` here"),
                )
            }
        },
    }
}

fn values_of(slot: &ModifierSlot, given: i64) -> String {
    match slot.range {
        _ if slot.notation == Notation::Bits => {
            format!(
                "must have 0 in entry {}",
                (given as u8 & slot.refused).trailing_zeros() + 1
            )
        }
        [lowest, highest] if lowest == highest => format!("can only be {lowest}"),
        [lowest, highest] => format!("goes from {lowest} to {highest}, and is {given} here"),
    }
}

fn wrong_operand(attempt: &Attempt, slot: &Slot, argument: &Argument) -> Box<Error> {
    let (name, gpu) = (attempt.instruction.mnemonic(), attempt.target.gpu);
    let subject = format!("on {gpu}, `{}` of `{name}`", slot.role.name());
    let marks = [
        (SlotFlags::NEG, "`-`"),
        (SlotFlags::ABS, "`|...|`"),
        (SlotFlags::SEXT, "`sext()`"),
    ];
    let stray_mark = marks
        .into_iter()
        .find(|&(mark, _)| argument.marks.has(mark) && !slot.flags.has(mark));
    let message = match stray_mark {
        Some((_, mark)) => format!("{subject} does not take {mark}"),
        None => format!(
            "{subject} must be {}, not {}",
            expected(attempt, slot),
            described(argument)
        ),
    };
    let error = Error::new("invalid-operand", argument.place.range(), message);
    let is_number = matches!(argument.kind, Kind::Integer(_) | Kind::Float(_));
    match slot.sizing {
        _ if matches!(argument.kind, Kind::Deferred(_)) => {
            error.with_help("a symbol must be set before this line, unless the operand is a plain 32-bit source")
        }
        _ if is_number && slot.accepts.has(Accepts::LITERAL) => {
            error.with_help(format!("the value does not fit the type {}", slot.element.name()))
        }
        _ if is_number && slot.accepts.has(Accepts::INLINE) => {
            error.with_help("inline constants are -16 to 64, and plus or minus 0.5, 1.0, 2.0 and 4.0; put other values in a register")
        }
        Sizing::PlusSetBits => error.with_help("`offen`, `idxen` and `tfe` each add a register"),
        Sizing::Texels => error.with_help("the size follows from `dmask`, `d16` and `tfe`"),
        Sizing::MatrixFormat => error.with_help("the size follows from the matrix format"),
        Sizing::Fixed => error,
    }
}

fn described(argument: &Argument) -> String {
    match argument.kind {
        Kind::Registers(registers) => format!("`{registers}`"),
        Kind::Half(register, high) => format!("`{register}.{}`", if high { 'h' } else { 'l' }),
        Kind::Special(special) => format!("`{}`", special.name()),
        Kind::Off => "`off`".into(),
        Kind::Integer(integer) => integer.to_string(),
        Kind::Float(float) => format!("{float:?}"),
        Kind::Deferred(_) => "a value that is not known yet".into(),
        Kind::List => "this list".into(),
    }
}

fn expected(attempt: &Attempt, slot: &Slot) -> String {
    let width = slot.field.width();
    match slot.syntax {
        Syntax::Source | Syntax::SdwaMask | Syntax::ExportSource => expected_source(attempt, slot),
        Syntax::Vcc => format!("`{}`", attempt.instruction.vcc().name()),
        Syntax::Off => "`off`".into(),
        Syntax::Coordinates | Syntax::CoordinateList => {
            format!(
                "{} VGPRs",
                image::address_dwords(&attempt.instruction, slot)
            )
        }
        Syntax::Branch => "a label or a 16-bit distance".into(),
        Syntax::Offset => format!("a signed {width}-bit number"),
        Syntax::UnsignedOffset | Syntax::UnsignedHex | Syntax::Optional => {
            format!("an unsigned {width}-bit number")
        }
        _ if slot.field.is_empty() => "a constant".into(),
        _ => format!("a {width}-bit number"),
    }
}

fn expected_source(attempt: &Attempt, slot: &Slot) -> String {
    let count = attempt.instruction.dwords_in(slot);
    let several = |kind: &str| {
        if count == 1 {
            format!("one {kind}")
        } else {
            format!("{count} {kind}s")
        }
    };
    let vgprs = match (
        slot.flags.has(SlotFlags::HALF),
        slot.flags.has(SlotFlags::LOW_128),
    ) {
        _ if count == 0 => "`off`".into(),
        (true, true) => "a half of v0 to v127".into(),
        (true, false) => "half a VGPR".into(),
        (false, true) => "one of v0 to v127".into(),
        (false, false) => several("VGPR"),
    };
    let choices = [
        (Accepts::VGPR, vgprs),
        (Accepts::AGPR, several("AGPR")),
        (Accepts::SGPR, several("SGPR")),
        (Accepts::M0, "`m0`".into()),
        (Accepts::NULL, "`null`".into()),
        (Accepts::INLINE, "an inline constant".into()),
        (Accepts::LITERAL, "a literal".into()),
    ];
    let implied = if slot.accepts.has(Accepts::SGPR) {
        Accepts::M0 | Accepts::NULL
    } else {
        Accepts::NONE
    };
    let listed = choices
        .into_iter()
        .filter(|&(class, _)| slot.accepts.without(implied).has(class));
    listed
        .map(|(_, text)| text)
        .collect::<Vec<String>>()
        .join(" or ")
}
