//! The names at module scope, whose declarations must agree.

use hashbrown::HashMap;

use crate::brig::{Brig, CONSTANT, CodeOffset, Entry, Variable};
use crate::fault::{Checked, quoted, require};
use crate::vocabulary::Linkage;

pub struct Symbols<'a> {
    brig: Brig<'a>,
    pub header: Option<CodeOffset>,
    /// The entry that operands must refer to, for every name of the module.
    chosen: HashMap<&'a str, CodeOffset>,
    /// The same, for the part of the module that has been checked.
    so_far: HashMap<&'a str, CodeOffset>,
}

impl<'a> Symbols<'a> {
    pub fn new(brig: Brig<'a>) -> Symbols<'a> {
        Symbols {
            brig,
            header: None,
            chosen: brig.symbols(),
            so_far: HashMap::new(),
        }
    }

    /// Whether an operand here may refer to `entry`, which is called `name`.
    pub fn is_visible(&self, name: &str, entry: CodeOffset) -> bool {
        self.so_far.contains_key(name) && self.chosen.get(name) == Some(&entry)
    }

    pub fn declare(&mut self, offset: CodeOffset, entry: &Entry) -> Checked {
        let name = self.brig.name(offset);
        let earlier = *self.so_far.entry(name).or_insert(offset);
        require!(
            name.starts_with('&'),
            Name,
            offset,
            "a name at module scope starts with `&`"
        );
        if earlier != offset {
            self.redeclare(name, earlier, offset)?;
        }
        let linkage = entry.linkage();
        let is_needed = match entry {
            Entry::Header(_) => linkage.is_none(),
            Entry::Signature(_) => linkage == Some(Linkage::NONE) && !entry.is_declaration(),
            _ => matches!(linkage, Some(Linkage::PROGRAM | Linkage::MODULE)),
        };
        require!(
            is_needed,
            Name,
            offset,
            "{} has the wrong linkage for {}",
            quoted(name),
            entry.noun()
        );
        let is_undefined = entry.is_declaration() && self.chosen.get(name) == Some(&offset);
        require!(
            !is_undefined || linkage == Some(Linkage::PROGRAM),
            Name,
            offset,
            "{} is never defined; only a `prog` declaration can be defined in another module",
            quoted(name)
        );
        Ok(())
    }

    fn redeclare(&mut self, name: &'a str, earlier: CodeOffset, offset: CodeOffset) -> Checked {
        let (old, new) = (self.brig.entry(earlier), self.brig.entry(offset));
        require!(
            old.is_same_kind(&new),
            Name,
            offset,
            "{} is already {}",
            quoted(name),
            old.noun()
        );
        require!(
            old.is_declaration() || new.is_declaration(),
            Name,
            offset,
            "{} is defined twice",
            quoted(name)
        );
        if !new.is_declaration() {
            self.so_far.insert(name, offset);
        }
        let difference = match (old, new) {
            _ if old.linkage() != new.linkage() => Some("linkage"),
            (Entry::Variable(old), Entry::Variable(new)) => {
                let is_open = old.is_flexible() || new.is_flexible();
                let new = Variable {
                    length: if is_open { old.length } else { new.length },
                    ..new
                };
                difference(&old, &new)
            }
            _ => (!self.have_same_arguments(earlier, offset)).then_some("arguments"),
        };
        require!(
            difference.is_none(),
            Name,
            offset,
            "{} differs from its earlier declaration in its {}",
            quoted(name),
            difference.unwrap_or_default()
        );
        Ok(())
    }

    fn have_same_arguments(&self, old: CodeOffset, new: CodeOffset) -> bool {
        let brig = self.brig;
        let counts = |offset| {
            brig.entry(offset)
                .executable()
                .map(|it| (it.output_count, it.input_count))
        };
        let arguments = |offset| {
            brig.formal_arguments(offset)
                .into_iter()
                .flat_map(move |range| brig.variables(range))
        };
        let mut pairs = arguments(old).zip(arguments(new));
        counts(old) == counts(new)
            && pairs.all(|((_, old), (_, new))| difference(&old, &new).is_none())
    }
}

/// What two declarations of a variable disagree in.
fn difference(old: &Variable, new: &Variable) -> Option<&'static str> {
    let aspects = [
        (old.data_type == new.data_type, "type"),
        (old.segment == new.segment, "segment"),
        (old.length == new.length, "length"),
        (old.alignment == new.alignment, "alignment"),
        (old.allocation == new.allocation, "allocation"),
        (old.flags & CONSTANT == new.flags & CONSTANT, "`const`"),
    ];
    aspects
        .into_iter()
        .find_map(|(agrees, aspect)| (!agrees).then_some(aspect))
}
