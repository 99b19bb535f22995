//! The words in which a hazard is written.

use crate::tables::Certainty;
use crate::tables::class::{ANY, Classes, NONE, V_NOP, VALU};
use crate::tables::family::Families;
use crate::tables::usage::{self, ACCESSES, ADDEND, READ, ROLES, Usage, WRITE};

/// One of the two instructions of a hazard.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    classes: Classes,
    excluded: Classes,
    /// The operands that matter, or 0 if the instruction matters as a whole.
    pub usage: Usage,
    /// Of these classes, an addend does not matter.
    addend_exempt: Classes,
}

/// An instruction of any of these classes.
pub(super) const fn any(classes: Classes) -> Side {
    Side {
        classes,
        excluded: NONE,
        usage: 0,
        addend_exempt: NONE,
    }
}

impl Side {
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

    pub(super) const fn but_addend_of(mut self, classes: Classes) -> Side {
        self.addend_exempt = classes;
        self
    }

    /// Whether an instruction of these classes can stand on this side.
    #[inline]
    pub(crate) fn admits(&self, classes: Classes) -> bool {
        classes & self.classes != 0 && classes & self.excluded == 0
    }

    /// Whether operands with these unions of usages can matter.
    pub(crate) fn may_concern(&self, usages: [Usage; 2]) -> bool {
        self.usage == 0 || usages.iter().any(|&all| usage::matches(all, self.usage))
    }

    /// Whether an operand that such an instruction uses in this way matters.
    #[inline]
    pub(crate) fn concerns(&self, classes: Classes, used: Usage) -> bool {
        let is_exempt = used & ADDEND != 0 && classes & self.addend_exempt != 0;
        usage::matches(used, self.usage) && !is_exempt
    }
}

/// How the registers of the two sides must be related, if both sides name some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Overlap,
    Same,
    /// They overlap, but are not the same.
    Shifted,
    /// They overlap, and the operations differ.
    OtherOperation,
}

/// A counter of `s_waitcnt_depctr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dependency {
    ScalarResult,
    VectorResult,
    VectorSgprResult,
    VectorVccResult,
    MemorySources,
}

impl Dependency {
    /// Each, with the name of its field.
    pub(crate) const FIELDS: [(Dependency, &str); 5] = [
        (Dependency::ScalarResult, "depctr_sa_sdst"),
        (Dependency::VectorResult, "depctr_va_vdst"),
        (Dependency::VectorSgprResult, "depctr_va_sdst"),
        (Dependency::VectorVccResult, "depctr_va_vcc"),
        (Dependency::MemorySources, "depctr_vm_vsrc"),
    ];

    /// Its bit in a set.
    pub(crate) fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// What is inserted before the second instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cure {
    Nops,
    VectorNops,
    /// A wait until this counter is 0.
    Wait(Dependency),
    /// A scalar move that changes nothing.
    ScalarMove,
    /// A vector move that changes nothing, where `v_nop` does not count.
    VectorMove,
}

/// A condition that involves a third instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Twist {
    None,
    /// One of these lies between the two.
    Across(Classes),
    /// Fewer than this many of these lie between the two.
    FewerThan(u8, Classes),
    /// A VALU instruction has read the aligned pair of SGPRs at some earlier time.
    AfterVectorRead,
    /// The last scalar that a VALU instruction read is this register, as a mask.
    AfterMaskRead,
}

impl Twist {
    /// Whether it asks about reads before the first instruction.
    pub(crate) fn needs_history(self) -> bool {
        matches!(self, Twist::AfterVectorRead | Twist::AfterMaskRead)
    }
}

/// Two instructions that need something between them.
#[derive(Debug)]
pub(crate) struct Rule {
    /// The code of its findings.
    pub code: &'static str,
    pub families: Families,
    pub first: Side,
    pub second: Side,
    pub link: Link,
    /// How much must lie between them, after a first instruction of 2, 4, 8 and 16 passes.
    distances: [u8; 4],
    /// The instructions that count towards the distance.
    pub spacers: Side,
    /// One of these between them is enough.
    pub ended_by: Classes,
    pub twist: Twist,
    pub cure: Cure,
    pub certainty: Certainty,
    /// Why it is only a warning, if it is.
    pub doubt: &'static str,
}

pub(super) const fn hazard(
    code: &'static str,
    families: Families,
    first: Side,
    second: Side,
) -> Rule {
    Rule {
        code,
        families,
        first,
        second,
        link: Link::Overlap,
        distances: [1; 4],
        spacers: any(NONE),
        ended_by: NONE,
        twist: Twist::None,
        cure: Cure::Nops,
        certainty: Certainty::Certain,
        doubt: "",
    }
}

impl Rule {
    pub(super) const fn states(self, count: u8) -> Rule {
        self.by_passes([count; 4])
    }

    pub(super) const fn by_passes(mut self, states: [u8; 4]) -> Rule {
        self.distances = states;
        self.spacers = any(ANY);
        self
    }

    pub(super) const fn vector_instructions(mut self, counts: [u8; 4]) -> Rule {
        self.distances = counts;
        self.spacers = any(VALU);
        self.cured_by(Cure::VectorNops)
    }

    /// Nothing but instructions of these classes lies between the two.
    pub(super) const fn in_run_of(mut self, classes: Classes) -> Rule {
        self.spacers = any(ANY).but(classes);
        self
    }

    pub(super) const fn until(self, dependency: Dependency) -> Rule {
        self.cured_by(Cure::Wait(dependency))
    }

    pub(super) const fn cured_by(mut self, cure: Cure) -> Rule {
        if matches!(cure, Cure::VectorMove) {
            self.spacers = any(VALU).but(V_NOP);
        }
        self.cure = cure;
        self
    }

    pub(super) const fn linked(mut self, link: Link) -> Rule {
        self.link = link;
        self
    }

    pub(super) const fn ended_by(mut self, classes: Classes) -> Rule {
        self.ended_by = classes;
        self
    }

    pub(super) const fn twisted(mut self, twist: Twist) -> Rule {
        self.twist = twist;
        self
    }

    pub(super) const fn doubtful(mut self, doubt: &'static str) -> Rule {
        self.certainty = Certainty::Possible;
        self.doubt = doubt;
        self
    }

    pub(super) const fn cautious(mut self) -> Rule {
        self.certainty = Certainty::Cautious;
        self.doubt = "compilers keep them apart, but it is not certain that the hardware needs it";
        self
    }

    /// Whether any `count` instructions between the two are enough.
    pub(crate) fn is_over_after(&self, count: usize) -> bool {
        let counts_all = self.spacers.classes == ANY && self.spacers.excluded == NONE;
        counts_all && self.distances.iter().all(|&it| usize::from(it) <= count)
    }

    /// The distance after a first instruction of this many passes.
    pub(crate) fn distance(&self, passes: u8) -> u8 {
        self.distances[passes.ilog2() as usize - 1]
    }
}
