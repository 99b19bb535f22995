//! The one way in which diagnostics are printed.
//!
//! The first line has the form `FILE:LINE:COLUMN: error: message`, which editors, build logs and
//! scripts written for clang all recognise. The text does not end in a line end.

use std::fmt::{self, Display, Formatter};

use crate::{Diagnostic, Diagnostics, Location, NoteKind, OriginKind, Severity};

/// A longer chain of macro calls is shown by its two ends.
const ORIGINS_SHOWN: usize = 6;

const BOLD: &str = "1";
const RED: &str = "1;31";
const GREEN: &str = "1;32";
const YELLOW: &str = "1;33";
const CYAN: &str = "1;36";

impl Display for Diagnostic {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match (&self.location, &self.subject) {
            (Some(location), _) => paint(out, BOLD, format_args!("{location}: "))?,
            (None, Some(subject)) => paint(out, BOLD, format_args!("{subject}: "))?,
            (None, None) => {}
        }
        let colour = match self.severity {
            Severity::Error => RED,
            Severity::Warning => YELLOW,
        };
        paint(out, colour, format_args!("{}: ", self.severity.name()))?;
        paint(out, BOLD, &self.message)?;
        write!(out, " [{}]", self.code)?;
        if let Some(location) = &self.location {
            write_excerpt(out, location)?;
        }
        for note in &self.notes {
            write_note(out, note.kind, note.location.as_ref(), &note.message)?;
        }
        write_origins(out, self)?;
        let repeats = match self.repeats {
            0 => return Ok(()),
            1 => "the same mistake is made once more".to_owned(),
            count => format!("the same mistake is made {count} more times"),
        };
        write_note(out, NoteKind::Note, None, &repeats)
    }
}

impl Display for Diagnostics {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            diagnostic.fmt(out)?;
        }
        Ok(())
    }
}

fn write_origins(out: &mut Formatter<'_>, diagnostic: &Diagnostic) -> fmt::Result {
    let left_out = diagnostic.origins.len().saturating_sub(ORIGINS_SHOWN);
    let gap = ORIGINS_SHOWN / 2..ORIGINS_SHOWN / 2 + left_out;
    for (index, origin) in diagnostic.origins.iter().enumerate() {
        if gap.contains(&index) {
            if index == gap.start {
                let message = format!("and so on for {left_out} more");
                write_note(out, NoteKind::Note, None, &message)?;
            }
            continue;
        }
        let message = match &origin.kind {
            OriginKind::Macro(name) => &format!("in this call of `{name}`"),
            OriginKind::Repetition => "in this repetition",
            OriginKind::Include => "in the file included here",
        };
        write_note(out, NoteKind::Note, Some(&origin.location), message)?;
    }
    Ok(())
}

fn write_note(
    out: &mut Formatter<'_>,
    kind: NoteKind,
    location: Option<&Location>,
    message: &str,
) -> fmt::Result {
    match location {
        Some(location) => paint(out, BOLD, format_args!("\n{location}: "))?,
        None => write!(out, "\n      = ")?,
    }
    match kind {
        NoteKind::Note => paint(out, CYAN, "note: ")?,
        NoteKind::Help => paint(out, GREEN, "help: ")?,
    }
    out.write_str(message)?;
    location.map_or(Ok(()), |location| write_excerpt(out, location))
}

fn write_excerpt(out: &mut Formatter<'_>, location: &Location) -> fmt::Result {
    let Some(excerpt) = &location.excerpt else {
        return Ok(());
    };
    let number = format!("{:5}", location.line);
    write!(out, "\n{number} | {}\n", excerpt.text.trim_end())?;
    let (margin, indent) = (" ".repeat(number.len()), " ".repeat(excerpt.marked.start));
    write!(out, "{margin} | {indent}")?;
    let tail = "~".repeat(excerpt.marked.len().saturating_sub(1));
    paint(out, GREEN, format_args!("^{tail}"))
}

fn paint(out: &mut Formatter<'_>, colour: &str, text: impl Display) -> fmt::Result {
    match out.alternate() {
        true => write!(out, "\x1b[{colour}m{text}\x1b[0m"),
        false => write!(out, "{text}"),
    }
}
