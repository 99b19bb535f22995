//! A set of instructions, with the operands of theirs that matter to a rule.

use super::class::{ANY, Classes, NONE};
use super::usage::{self, ACCESSES, READ, ROLES, Usage, WRITE};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    classes: Classes,
    /// It is of one of these as well.
    also: Classes,
    excluded: Classes,
    /// The operands that matter, or 0 if the instruction matters as a whole.
    usage: Usage,
    /// Of these classes, an operand with any of these bits does not matter.
    exempt: (Classes, Usage),
}

/// An instruction of any of these classes.
pub(super) const fn any(classes: Classes) -> Side {
    Side {
        classes,
        also: ANY,
        excluded: NONE,
        usage: 0,
        exempt: (NONE, 0),
    }
}

impl Side {
    pub(super) const fn that_is(mut self, classes: Classes) -> Side {
        self.also = classes;
        self
    }

    pub(super) const fn but(mut self, classes: Classes) -> Side {
        self.excluded = classes;
        self
    }

    pub(super) const fn reads(mut self, files: Usage) -> Side {
        self.usage = READ | files | ROLES;
        self
    }

    pub(super) const fn writes(mut self, files: Usage) -> Side {
        self.usage = WRITE | files | ROLES;
        self
    }

    pub(super) const fn touches(mut self, files: Usage) -> Side {
        self.usage = ACCESSES | files | ROLES;
        self
    }

    pub(super) const fn only(mut self, roles: Usage) -> Side {
        self.usage = self.usage & !ROLES | roles;
        self
    }

    pub(super) const fn except(mut self, usage: Usage, of: Classes) -> Side {
        self.exempt = (of, usage);
        self
    }

    pub(super) const fn classes(&self) -> Classes {
        self.classes
    }

    /// Whether no particular operand matters.
    pub(crate) fn is_whole(&self) -> bool {
        self.usage == 0
    }

    /// Whether it has no instructions.
    pub(crate) fn is_empty(&self) -> bool {
        self.classes == NONE
    }

    /// Whether an instruction of these classes can stand on this side.
    pub(crate) fn admits(&self, classes: Classes) -> bool {
        classes & self.classes != 0 && classes & self.also != 0 && classes & self.excluded == 0
    }

    /// Whether an operand that such an instruction uses in this way matters.
    #[inline]
    pub(crate) fn concerns(&self, classes: Classes, used: Usage) -> bool {
        let is_exempt = classes & self.exempt.0 != 0 && used & self.exempt.1 != 0;
        usage::matches(used, self.usage) && !is_exempt
    }
}
