//! What every rule has: an id, a code, a tier and a source.

use wavesmith_base::{Diagnostic, Severity};

use super::{findings, hazards, queues};

/// How sure it is that breaking a rule gives wrong results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    /// Compilers pad here out of caution. It is reported, as a warning, only on request.
    Pedantic,
    /// It is likely wrong, but that depends on something that the code does not show.
    Warning,
    /// It is wrong on hardware, by a manual or a confirmed report.
    Error,
}

impl Tier {
    /// `pedantic`, `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Tier::Pedantic => "pedantic",
            Tier::Warning => "warning",
            Tier::Error => "error",
        }
    }

    /// The severity of its findings.
    pub fn severity(self) -> Severity {
        match self {
            Tier::Error => Severity::Error,
            Tier::Warning | Tier::Pedantic => Severity::Warning,
        }
    }
}

/// One row of the checker's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// The code of its findings, which it shares with rules of its kind.
    pub code: &'static str,
    /// Its own name.
    pub id: &'static str,
    /// The tier of its findings, unless the code at hand gives a reason to lower it.
    pub tier: Tier,
    /// The manual and section, the behaviour of LLVM or the report that it rests on.
    pub source: &'static str,
    /// Why it is not an error. It may be empty.
    pub doubt: &'static str,
}

pub(super) const fn error(code: &'static str, id: &'static str, source: &'static str) -> Rule {
    Rule {
        code,
        id,
        tier: Tier::Error,
        source,
        doubt: "",
    }
}

pub(super) const fn warning(code: &'static str, id: &'static str, source: &'static str) -> Rule {
    error(code, id, source).lowered(Tier::Warning, "")
}

pub(super) const fn pedantic(code: &'static str, id: &'static str, source: &'static str) -> Rule {
    const CAUTION: &str = "compilers keep to this, but nothing shows that the hardware needs it";
    error(code, id, source).lowered(Tier::Pedantic, CAUTION)
}

impl Rule {
    pub(super) const fn because(mut self, doubt: &'static str) -> Rule {
        self.doubt = doubt;
        self
    }

    /// The same rule in a tier that is no higher than `tier`.
    pub(crate) const fn lowered(mut self, tier: Tier, doubt: &'static str) -> Rule {
        if (tier as u8) < self.tier as u8 {
            self.tier = tier;
            self.doubt = doubt;
        }
        self
    }

    pub(crate) fn diagnostic(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.tier.severity(), self.code, message)
    }
}

/// Every rule, of every GPU.
pub fn rules() -> impl Iterator<Item = Rule> {
    let of_queues = queues::all().map(|row| row.rule);
    let of_hazards = hazards::all().map(|row| row.rule);
    of_queues
        .chain(of_hazards)
        .chain(findings::ALL.iter().copied())
}

/// Every code of the checker's own findings, in order.
pub fn codes() -> Vec<&'static str> {
    let mut all = Vec::from_iter(rules().map(|rule| rule.code));
    all.sort_unstable();
    all.dedup();
    all
}
