//! Code as a program hands it over: a bundle or a code object, often with no length.

use std::borrow::Cow;
use std::collections::BTreeSet;

use wavesmith_base::{Diagnostic, Limits};
use wavesmith_isa::Target;
use wavesmith_isa::target::Setting;
use wavesmith_obj::bundle::{self, Catalog, Listed};
use wavesmith_obj::elf::File;

use crate::error::{Result, Status};
use crate::pointers::In;

pub struct Image(Cow<'static, [u8]>);

/// Why an image gave no code.
pub enum Refusal {
    Damaged(Diagnostic),
    /// It has code only for these.
    OtherTargets(BTreeSet<String>),
}

impl From<Diagnostic> for Refusal {
    fn from(cause: Diagnostic) -> Refusal {
        Refusal::Damaged(cause)
    }
}

impl Image {
    pub fn new(bytes: Vec<u8>) -> Image {
        Image(bytes.into())
    }

    /// The image that starts at `start`, which must stay there while this is used.
    pub fn at(start: In<u8>) -> Result<Image> {
        let size = match File::has_magic(start.bytes(4)?) {
            true => File::stated_size(|size| start.bytes(size as usize).unwrap_or_default()).ok(),
            false => bundle::stated_size(start).ok(),
        };
        Ok(Image(
            start
                .bytes(size.ok_or(Status::INVALID_IMAGE)? as usize)?
                .into(),
        ))
    }

    /// The targets that it has code for.
    pub fn targets(&self) -> Vec<Target> {
        match File::parse(&self.0) {
            Ok(file) => file.target().into_iter().collect(),
            Err(_) => self
                .catalog()
                .iter()
                .flat_map(Catalog::entries)
                .filter_map(target_of)
                .collect(),
        }
    }

    /// The code object that suits `device` best.
    pub fn code_for(&self, device: Target) -> std::result::Result<Vec<u8>, Refusal> {
        let other_targets =
            || Refusal::OtherTargets(self.targets().iter().map(Target::to_string).collect());
        if File::has_magic(&self.0) {
            let damaged = |cause: wavesmith_obj::elf::ReadError| {
                Diagnostic::error("bad-code-object", cause.to_string())
            };
            let target = File::parse(&self.0)
                .and_then(|file| file.target())
                .map_err(damaged)?;
            return misfit(target, device)
                .map(|_| self.0.to_vec())
                .ok_or_else(other_targets);
        }
        let catalog = self.catalog()?;
        if catalog.bundles().len() == 0 {
            return Err(
                Diagnostic::error("bad-code-object", "this is no code object or bundle").into(),
            );
        }
        let fitting = catalog
            .entries()
            .filter_map(|it| Some((misfit(target_of(it)?, device)?, it)));
        let (_, entry) = fitting
            .min_by_key(|&(misfit, _)| misfit)
            .ok_or_else(other_targets)?;
        Ok(catalog.reader().read(entry)?.into())
    }

    fn catalog(&self) -> std::result::Result<Catalog<'_>, Diagnostic> {
        Catalog::read(self.0[..].into(), &Limits::default())
    }
}

fn target_of(entry: &Listed) -> Option<Target> {
    Target::from_isa_name(entry.identity()?.target_id()).ok()
}

/// How badly code for `target` suits `device`, if it runs there. The emulator runs code with any
/// settings, so those only decide between entries.
fn misfit(target: Target, device: Target) -> Option<(bool, usize)> {
    let settings = [
        (target.xnack, device.xnack),
        (target.sramecc, device.sramecc),
    ];
    let differing = settings
        .iter()
        .filter(|(needed, present)| needed != present && *needed != Setting::Any);
    device
        .gpu
        .runs_code_for(target.gpu)
        .then(|| (target.gpu != device.gpu, differing.count()))
}
