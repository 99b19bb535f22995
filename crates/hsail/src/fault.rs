//! A mistake and its place, before the place is turned into a line or a section's name.

use std::ops::Range;

use wavesmith_base::{Limit, Limits};

use crate::brig::{CodeOffset, DataOffset, OperandOffset};

/// Where a fault is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Bytes of the source text.
    Text(Range<usize>),
    /// An offset in the BRIG module as a whole.
    Module(usize),
    Data(DataOffset),
    Code(CodeOffset),
    Operand(OperandOffset),
    /// The file, with nothing more exact to say.
    File,
}

impl From<Range<usize>> for Place {
    fn from(range: Range<usize>) -> Place {
        Place::Text(range)
    }
}

impl From<CodeOffset> for Place {
    fn from(offset: CodeOffset) -> Place {
        Place::Code(offset)
    }
}

impl From<OperandOffset> for Place {
    fn from(offset: OperandOffset) -> Place {
        Place::Operand(offset)
    }
}

/// The kind of rule that is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Syntax,
    /// What may stand where, and in which order.
    Placement,
    /// Names: their scopes, their linkage, and declarations that must agree.
    Name,
    Variable,
    Constant,
    /// An instruction's types and modifiers.
    Modifier,
    Operand,
    Call,
    /// What needs an extension, the full profile or the other machine model.
    Feature,
    /// The binary format.
    Brig,
    /// A bound on what one input may make.
    Limit(Limit),
    /// Not an error: text that HSAILasm gives another meaning than the manual does.
    Surprise,
}

impl Rule {
    /// The code of its diagnostics.
    pub fn code(self) -> &'static str {
        match self {
            Rule::Syntax => "hsail-syntax",
            Rule::Placement => "hsail-placement",
            Rule::Name => "hsail-name",
            Rule::Variable => "hsail-variable",
            Rule::Constant => "hsail-constant",
            Rule::Modifier => "hsail-modifier",
            Rule::Operand => "hsail-operand",
            Rule::Call => "hsail-call",
            Rule::Feature => "hsail-feature",
            Rule::Brig => "damaged-brig",
            Rule::Limit(_) => "limit",
            Rule::Surprise => "hsail-surprise",
        }
    }

    /// A breach of this rule.
    #[cold]
    pub fn broken(self, place: impl Into<Place>, message: impl Into<String>) -> Box<Fault> {
        Box::new(Fault {
            rule: self,
            place: place.into(),
            message: message.into(),
            repeats: 0,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub rule: Rule,
    pub place: Place,
    pub message: String,
    /// How many more times it was found.
    pub repeats: u32,
}

/// The faults of one run. One that is found again is only counted.
pub struct Faults {
    found: Vec<Fault>,
    repeats: u64,
    limit: u64,
}

impl Faults {
    /// So many repeats count as one more error, so that endless rubbish is not read to its end.
    const REPEATS_PER_ERROR: u64 = 10_000;

    pub fn new(limits: &Limits) -> Faults {
        Faults {
            limit: limits.get(Limit::Errors).max(1),
            ..Faults::unlimited()
        }
    }

    /// A list that is never full, for faults with only a few messages.
    pub fn unlimited() -> Faults {
        Faults {
            found: Vec::new(),
            repeats: 0,
            limit: u64::MAX,
        }
    }

    /// Keeps the fault of `outcome`, if it has one.
    #[inline]
    pub fn note(&mut self, outcome: Checked) {
        if let Err(fault) = outcome {
            self.add(*fault);
        }
    }

    #[cold]
    pub fn add(&mut self, fault: Fault) {
        let is_full = self.is_full();
        match self.found.iter_mut().find(|it| it.message == fault.message) {
            Some(first) => {
                first.repeats += 1;
                self.repeats += 1;
            }
            None if is_full => {}
            None => self.found.push(fault),
        }
    }

    /// Whether the run should stop.
    pub fn is_full(&self) -> bool {
        self.found.len() as u64 + self.repeats / Faults::REPEATS_PER_ERROR >= self.limit
    }

    pub fn into_result(self) -> Result<(), Faults> {
        if self.found.is_empty() {
            Ok(())
        } else {
            Err(self)
        }
    }
}

impl From<Box<Fault>> for Faults {
    fn from(fault: Box<Fault>) -> Faults {
        let mut faults = Faults::unlimited();
        faults.add(*fault);
        faults
    }
}

impl IntoIterator for Faults {
    type Item = Fault;
    type IntoIter = std::vec::IntoIter<Fault>;

    fn into_iter(self) -> Self::IntoIter {
        self.found.into_iter()
    }
}

/// The fault is boxed to keep the path without one small.
pub type Checked<T = ()> = Result<T, Box<Fault>>;

/// Returns a fault unless the condition holds: `require!(condition, Rule, place, "message")`.
macro_rules! require {
    ($condition:expr, $rule:ident, $place:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::fault::Rule::$rule.broken($place, format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// A name or a word of the input, for a message.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 80;
    let text = text.as_ref();
    let rest = if text.len() > SHOWN { "..." } else { "" };
    format!("`{}{rest}`", text[..text.len().min(SHOWN)].escape_ascii())
}
