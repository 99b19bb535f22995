//! What went wrong, as data. Printing one with `{}` renders it; `{:#}` adds colour.

use crate::Location;

/// Whether the work can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// There is a result, but it is probably not what was meant.
    Warning,
    /// There is no result.
    Error,
}

impl Severity {
    /// `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// What a [`Note`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// A fact that explains the message.
    Note,
    /// A way out.
    Help,
}

/// A remark under a diagnostic's message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// Fact or advice.
    pub kind: NoteKind,
    /// Its text.
    pub message: String,
    /// The place that it speaks of, if that is another one.
    pub location: Option<Location>,
}

/// How text came to be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OriginKind {
    /// By a call of the macro with this name.
    Macro(String),
    /// By `.rept`, `.irp` or `.irpc`.
    Repetition,
    /// By `.include`.
    Include,
}

/// One step on the way from the main file to a diagnostic's place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// What the step is.
    pub kind: OriginKind,
    /// The call or the directive.
    pub location: Location,
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of mistake, in kebab case. It stays the same from release to release.
    pub code: &'static str,
    /// Error or warning.
    pub severity: Severity,
    /// One line, in lower case and with no full stop.
    pub message: String,
    /// The place in source text.
    pub location: Option<Location>,
    /// The place where there is no source text: a file, or a file with a section and an offset.
    pub subject: Option<String>,
    /// Facts and advice.
    pub notes: Vec<Note>,
    /// The macro calls and includes that led to the place, innermost first.
    pub origins: Vec<Origin>,
    /// How many more times the same mistake was found.
    pub repeats: u32,
}

impl Diagnostic {
    /// A diagnostic with no place yet.
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            code,
            severity,
            message: message.into(),
            location: None,
            subject: None,
            notes: Vec::new(),
            origins: Vec::new(),
            repeats: 0,
        }
    }

    /// An error with no place yet.
    pub fn error(code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, code, message)
    }

    /// A warning with no place yet.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, code, message)
    }

    /// Whether it is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Places it in source text.
    #[must_use]
    pub fn at(mut self, location: Location) -> Diagnostic {
        self.location = Some(location);
        self
    }

    /// Places it in something that is not text, such as `k.co` or `k.co:(.text+0x10)`.
    #[must_use]
    pub fn about(mut self, subject: impl Into<String>) -> Diagnostic {
        self.subject = Some(subject.into());
        self
    }

    /// Adds a fact.
    #[must_use]
    pub fn with_note(self, message: impl Into<String>) -> Diagnostic {
        self.with(NoteKind::Note, message.into(), None)
    }

    /// Adds a fact about another place.
    #[must_use]
    pub fn with_note_at(self, location: Location, message: impl Into<String>) -> Diagnostic {
        self.with(NoteKind::Note, message.into(), Some(location))
    }

    /// Adds a way out.
    #[must_use]
    pub fn with_help(self, message: impl Into<String>) -> Diagnostic {
        self.with(NoteKind::Help, message.into(), None)
    }

    /// Adds the next outer macro call or include.
    #[must_use]
    pub fn with_origin(mut self, kind: OriginKind, location: Location) -> Diagnostic {
        self.origins.push(Origin { kind, location });
        self
    }

    fn with(mut self, kind: NoteKind, message: String, location: Option<Location>) -> Diagnostic {
        self.notes.push(Note {
            kind,
            message,
            location,
        });
        self
    }
}

impl std::error::Error for Diagnostic {}

/// The diagnostics of one run, in order. As an error value it holds at least one error.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Adds one at the end.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Whether any is an error.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }
}

impl std::error::Error for Diagnostics {}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostics {
    fn deref_mut(&mut self) -> &mut [Diagnostic] {
        &mut self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Diagnostics {
        Diagnostics(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Diagnostics {
    fn from(diagnostics: Vec<Diagnostic>) -> Diagnostics {
        Diagnostics(diagnostics)
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Diagnostics {
        Diagnostics(Vec::from_iter(diagnostics))
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
