//! The symbols that objects share, and the rules for which definition counts.

use foldhash::HashMap;

use super::Options;
use super::program::{GlobalRef, Location, ObjectRef};
use crate::elf::{Binding, Symbol, SymbolKind, Visibility};

#[derive(Default)]
pub(super) struct Globals<'a> {
    /// In the order in which their names were first seen, which is their order in the output.
    pub all: Vec<Global<'a>>,
    by_name: HashMap<&'a [u8], GlobalRef>,
}

impl<'a> Globals<'a> {
    pub fn find(&self, name: &[u8]) -> Option<GlobalRef> {
        self.by_name.get(name).copied()
    }

    pub fn intern(&mut self, name: &'a [u8]) -> GlobalRef {
        *self.by_name.entry(name).or_insert_with(|| {
            self.all.push(Global::new(name));
            GlobalRef(self.all.len() as u32 - 1)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (GlobalRef, &Global<'a>)> {
        (0..).map(GlobalRef).zip(&self.all)
    }
}

/// The strongest claim on a name so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    None,
    Referenced,
    /// The source with this index would define it, but has not been needed.
    Offered(usize),
    Common {
        alignment: u64,
    },
    Defined,
}

pub(super) struct Global<'a> {
    pub name: &'a [u8],
    pub claim: Claim,
    /// The object that defines it, or else the first that refers to it.
    pub object: Option<ObjectRef>,
    pub location: Location,
    pub size: u64,
    pub binding: Binding,
    pub kind: SymbolKind,
    /// The narrowest that any object gives it.
    pub visibility: Visibility,
    /// Whether it goes into the symbol tables.
    pub listed: bool,
    referenced: bool,
}

impl<'a> Global<'a> {
    fn new(name: &'a [u8]) -> Self {
        Global {
            name,
            claim: Claim::None,
            object: None,
            location: Location::Undefined,
            size: 0,
            binding: Binding::Global,
            kind: SymbolKind::NOTYPE,
            visibility: Visibility::Default,
            listed: false,
            referenced: false,
        }
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.visibility, Visibility::Hidden | Visibility::Internal)
    }

    #[inline]
    pub fn is_preemptible(&self, options: &Options) -> bool {
        self.visibility == Visibility::Default && !(options.symbolic && self.location.is_defined())
    }

    fn note_mention(&mut self, symbol: &Symbol) {
        self.listed = true;
        if self.visibility == Visibility::Default {
            self.visibility = symbol.visibility;
        } else if symbol.visibility != Visibility::Default {
            self.visibility = self.visibility.min(symbol.visibility);
        }
    }

    fn take_over(&mut self, claim: Claim, object: Option<ObjectRef>, symbol: &Symbol) {
        self.claim = claim;
        self.object = object;
        self.binding = symbol.binding;
        self.kind = symbol.kind;
        self.size = if claim == Claim::Referenced {
            0
        } else {
            symbol.size
        };
    }

    /// Notes a `-u` option, which comes before any input.
    pub fn require(&mut self) {
        self.claim = Claim::Referenced;
        self.referenced = true;
    }

    /// Notes a use. Returns the source that must be loaded to define the symbol.
    pub fn refer(&mut self, object: ObjectRef, symbol: &Symbol) -> Option<usize> {
        self.note_mention(symbol);
        let weak = symbol.binding == Binding::Weak;
        let first = !std::mem::replace(&mut self.referenced, true);
        match self.claim {
            Claim::None => self.take_over(Claim::Referenced, Some(object), symbol),
            Claim::Referenced if first || !weak => self.binding = symbol.binding,
            Claim::Offered(_) if weak => (self.binding, self.kind) = (Binding::Weak, symbol.kind),
            Claim::Offered(source) => return Some(source),
            _ => {}
        }
        None
    }

    /// Notes that an archive member defines the symbol. Returns whether to load that member now.
    pub fn offer(&mut self, source: usize) -> bool {
        match self.claim {
            Claim::Referenced if self.binding != Binding::Weak => return true,
            Claim::None | Claim::Referenced => {
                (self.claim, self.object) = (Claim::Offered(source), None)
            }
            _ => {}
        }
        false
    }

    pub fn define_common(&mut self, object: ObjectRef, symbol: &Symbol) {
        self.note_mention(symbol);
        match self.claim {
            Claim::Defined if self.binding != Binding::Weak => {}
            Claim::Common { alignment } => {
                self.claim = Claim::Common {
                    alignment: alignment.max(symbol.value),
                };
                if symbol.size > self.size {
                    (self.object, self.size) = (Some(object), symbol.size);
                }
            }
            _ => self.take_over(
                Claim::Common {
                    alignment: symbol.value,
                },
                Some(object),
                symbol,
            ),
        }
    }

    /// Whether a definition cannot stand beside the one that the symbol has.
    pub fn clashes_with(&self, symbol: &Symbol, location: Location) -> bool {
        let is_strong =
            |binding, location: Location| binding != Binding::Weak && location.is_defined();
        // ld.lld lets a number be defined twice, unless it is 0.
        let same_number = location == self.location && matches!(location, Location::Absolute(1..));
        self.claim == Claim::Defined
            && is_strong(self.binding, self.location)
            && is_strong(symbol.binding, location)
            && !same_number
    }

    pub fn define(&mut self, object: Option<ObjectRef>, symbol: &Symbol, location: Location) {
        self.note_mention(symbol);
        let wins = match self.claim {
            Claim::Common { .. } => symbol.binding != Binding::Weak,
            Claim::Defined => self.binding != Binding::Global && symbol.binding == Binding::Global,
            _ => true,
        };
        if wins {
            self.take_over(Claim::Defined, object, symbol);
            self.location = location;
        }
    }
}
