//! The constants of initializers, pragmas and control directives.

use super::Validator;
use crate::brig::{CodeOffset, Control, Image, Operand, OperandOffset, Sampler};
use crate::fault::{Checked, Rule, require};
use crate::vocabulary::{Addressing, ChannelOrder, ControlKind, Coordinates, Geometry};

impl Validator<'_> {
    pub(super) fn constant(&self, at: OperandOffset) -> Checked {
        let operand = self.brig.operand(at);
        self.available(operand.constant_type().unwrap_or_default(), at)?;
        match operand {
            Operand::Image(image) => check_image(at, &image),
            Operand::Sampler(sampler) => check_sampler(at, &sampler),
            Operand::Constants(list) => {
                let size = self.brig.constant_size(operand);
                require!(
                    size > 0,
                    Constant,
                    at,
                    "an aggregate needs more than `align`"
                );
                let mut elements = self.brig.operand_list(list.contents);
                elements.try_for_each(|element| self.constant(element))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn control(&self, offset: CodeOffset, control: &Control) -> Checked {
        let (kind, operands) = (control.kind, self.brig.operand_list(control.operands));
        super::check_count(
            offset,
            kind,
            "operand",
            kind.operand_count(),
            operands.len(),
        )?;
        for at in operands {
            let value = match self.brig.operand(at) {
                Operand::Bytes(constant) if constant.data_type == kind.operand_type() => {
                    self.brig.value(constant)
                }
                Operand::Wavesize if kind.counts_work_items() => continue,
                _ => {
                    let message = format!("`{kind}` needs a {} constant", kind.operand_type());
                    return Err(Rule::Operand.broken(at, message));
                }
            };
            require!(
                value > 0 || !kind.counts_work_items(),
                Operand,
                at,
                "`{kind}` needs a value above 0"
            );
            require!(
                (1..=3).contains(&value) || kind != ControlKind::DIMENSIONS,
                Operand,
                at,
                "`{kind}` needs 1, 2 or 3"
            );
        }
        Ok(())
    }
}

fn check_image(at: OperandOffset, image: &Image) -> Checked {
    let geometry = image.geometry;
    for ((name, extent), is_needed) in image.extents().into_iter().zip(geometry.extents()) {
        let verb = if is_needed { "needs" } else { "cannot have" };
        require!(
            (extent != 0) == is_needed,
            Constant,
            at,
            "a {geometry} image {verb} `{name}`"
        );
    }
    let order = image.channel_order;
    require!(
        matches!(geometry, Geometry::DEPTH_PLANE | Geometry::DEPTH_PLANES)
            == matches!(order, ChannelOrder::DEPTH | ChannelOrder::DEPTH_STENCIL),
        Constant,
        at,
        "a {geometry} image cannot have the channel order `{order}`"
    );
    Ok(())
}

fn check_sampler(at: OperandOffset, sampler: &Sampler) -> Checked {
    let addressing = sampler.addressing;
    let repeats = matches!(addressing, Addressing::REPEAT | Addressing::MIRRORED_REPEAT);
    require!(
        !repeats || sampler.coordinates != Coordinates::UNNORMALIZED,
        Constant,
        at,
        "the addressing mode `{addressing}` needs normalized coordinates"
    );
    Ok(())
}
