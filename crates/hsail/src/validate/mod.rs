//! The rules of HSAIL, checked on BRIG whose structure is sound.
//!
//! Each statement gets at most one fault, and a name is noted before its statement is checked, so
//! that one mistake does not look like many.

mod body;
mod call;
mod constant;
mod instruction;
mod operand;
mod symbols;
mod variable;

use hashbrown::HashSet;
use wavesmith_base::Limits;

use crate::brig::{Brig, CodeOffset, DataOffset, Entry, Header, Operand};
use crate::fault::{Checked, Faults, Place, Rule, require};
use crate::types::Type;
use crate::vocabulary::{Model, Profile};
use body::Body;
use symbols::Symbols;
use variable::Site;

pub fn module(brig: Brig<'_>, limits: &Limits) -> Result<(), Faults> {
    let Some(header) = brig.header() else {
        let message =
            "there is no `module` directive, such as `module &m:1:0:$full:$large:$default;`";
        return Err(Rule::Placement.broken(Place::File, message).into());
    };
    let extensions = brig.statements().filter_map(|(_, entry)| match entry {
        Entry::Extension(name) => Some(brig.bytes(name)),
        _ => None,
    });
    let mut validator = Validator {
        brig,
        header,
        extensions: extensions.collect(),
        stage: Stage::Start,
        symbols: Symbols::new(brig),
        body: None,
        faults: Faults::new(limits),
    };
    for (offset, entry) in brig.statements() {
        let outcome = validator.statement(offset, &entry);
        validator.faults.note(outcome);
        if validator.faults.is_full() {
            break;
        }
    }
    validator.faults.into_result()
}

struct Validator<'a> {
    brig: Brig<'a>,
    header: Header,
    extensions: HashSet<&'a [u8]>,
    stage: Stage,
    symbols: Symbols<'a>,
    /// The kernel, function or signature that is being checked.
    body: Option<Body<'a>>,
    faults: Faults,
}

/// How far the module has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Start,
    Extensions,
    Declarations,
}

impl Validator<'_> {
    fn statement(&mut self, offset: CodeOffset, entry: &Entry) -> Checked {
        if entry.is_annotation() {
            return self.annotation(offset, entry);
        }
        let stage = self.stage;
        match entry {
            Entry::Header(header) => {
                require!(
                    self.symbols.header.is_none(),
                    Placement,
                    offset,
                    "a module has only one `module` directive"
                );
                self.stage = Stage::Extensions;
                self.symbols.header = Some(offset);
                let Header { major, minor, .. } = header;
                require!(
                    (*major, *minor) == (1, 0),
                    Feature,
                    offset,
                    "this is HSAIL {major}.{minor}, and only 1.0 is supported"
                );
                return self.symbols.declare(offset, entry);
            }
            Entry::Extension(name) => {
                require!(
                    stage == Stage::Extensions,
                    Placement,
                    offset,
                    "`extension` must follow the `module` directive, before any declaration"
                );
                require!(
                    self.brig.bytes(*name) != b"CORE" || self.extensions.len() == 1,
                    Feature,
                    offset,
                    "the extension \"CORE\" rules out all others"
                );
                return Ok(());
            }
            _ => {}
        }
        require!(
            entry.linkage().is_some(),
            Placement,
            offset,
            "{} can only stand in a kernel or a function",
            entry.noun()
        );
        self.stage = Stage::Declarations;
        let declared = self.symbols.declare(offset, entry);
        require!(
            stage != Stage::Start,
            Placement,
            offset,
            "the `module` directive must come first"
        );
        match entry.executable() {
            Some(executable) => {
                self.faults.note(declared);
                self.executable(offset, entry, executable)
            }
            None => declared.and(self.data(offset, entry, Site::Module)),
        }
    }

    fn annotation(&mut self, offset: CodeOffset, entry: &Entry) -> Checked {
        match *entry {
            Entry::Loc(loc) => {
                require!(
                    loc.line > 0 && loc.column > 0,
                    Constant,
                    offset,
                    "lines and columns are counted from 1"
                );
                Ok(())
            }
            Entry::Pragma(operands) => self.pragma(offset, operands),
            _ => Ok(()),
        }
    }

    fn pragma(&mut self, offset: CodeOffset, operands: DataOffset) -> Checked {
        let operands = self.brig.operand_list(operands);
        require!(
            operands.len() > 0,
            Operand,
            offset,
            "a pragma needs an operand"
        );
        for at in operands {
            match (self.brig.operand(at), &mut self.body) {
                (Operand::String(_) | Operand::Wavesize, _) => {}
                (Operand::Register(register), Some(body)) => body.use_register(register),
                (Operand::Register(_), None) => {
                    return Err(
                        Rule::Operand.broken(at, "only a kernel or a function has registers")
                    );
                }
                (Operand::Name(entry), _) => self.visible(at, entry)?,
                (operand, _) => {
                    require!(
                        operand.constant_type().is_some(),
                        Operand,
                        at,
                        "a pragma cannot have this kind of operand"
                    );
                    self.constant(at)?;
                }
            }
        }
        Ok(())
    }

    fn extension(
        &self,
        name: &str,
        place: impl Into<Place>,
        user: impl std::fmt::Display,
    ) -> Checked {
        require!(
            self.extensions.contains(name.as_bytes()),
            Feature,
            place,
            "`{user}` needs `extension \"{name}\";`"
        );
        Ok(())
    }

    fn is_base_profile(&self) -> bool {
        self.header.profile == Profile::BASE
    }

    /// Whether the module may use `data_type`. As in HSAILasm, any array passes.
    #[inline]
    fn available(&self, data_type: Type, place: impl Into<Place>) -> Checked {
        let (is_available, need) = match data_type {
            Type::F64 | Type::F64X2 => (!self.is_base_profile(), "the full profile"),
            Type::SIGNAL32 => (self.header.model == Model::SMALL, "the small machine model"),
            Type::SIGNAL64 => (self.header.model == Model::LARGE, "the large machine model"),
            _ if data_type.is_image_or_sampler() => {
                return self.extension("IMAGE", place, data_type);
            }
            _ => return Ok(()),
        };
        require!(is_available, Feature, place, "`{data_type}` needs {need}");
        Ok(())
    }
}

/// Fails unless `owner` has as many of `noun` as it takes.
#[inline]
fn check_count(
    place: impl Into<Place>,
    owner: impl std::fmt::Display,
    noun: &str,
    expected: usize,
    actual: usize,
) -> Checked {
    let plural = if expected == 1 { "" } else { "s" };
    require!(
        expected == actual,
        Operand,
        place,
        "`{owner}` takes {expected} {noun}{plural}, not {actual}"
    );
    Ok(())
}
