//! Recording code for later, and the locks that keep parts of it unbroken.

use std::collections::VecDeque;

use wavesmith_isa::{Instruction, Special};

use crate::Builder;
use crate::emit::Step;
use crate::error::{Result, bail};

/// Code that has been generated but not emitted. Its variables take registers when it is.
///
/// Streams that are scheduled together must not depend on each other, and what a stream defines
/// can be used only after it has been scheduled.
#[must_use = "a stream does nothing until it is scheduled"]
pub struct Stream {
    pub(crate) steps: VecDeque<Step>,
}

/// Why no other stream may come between some instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// They pass a value in SCC.
    Scc,
    /// They pass a value in VCC.
    Vcc,
    /// They pass a value in M0.
    M0,
    /// They branch, or change EXEC.
    Branch,
}

#[derive(Default)]
struct Level {
    steps: VecDeque<Step>,
    locks: Vec<Lock>,
}

#[derive(Default)]
pub(crate) struct Recording {
    /// The streams that are being recorded, the innermost last.
    levels: Vec<Level>,
    /// The locks outside any stream.
    locks: Vec<Lock>,
}

impl Recording {
    #[inline]
    pub fn is_on(&self) -> bool {
        !self.levels.is_empty()
    }

    #[inline]
    pub fn steps(&mut self) -> Option<&mut VecDeque<Step>> {
        self.levels.last_mut().map(|level| &mut level.steps)
    }

    fn locks(&mut self) -> &mut Vec<Lock> {
        self.levels
            .last_mut()
            .map_or(&mut self.locks, |level| &mut level.locks)
    }

    pub fn check_locked(&self, what: impl std::fmt::Display) -> Result {
        if self
            .levels
            .last()
            .is_some_and(|level| level.locks.is_empty())
        {
            bail!(
                Usage,
                "{what} needs a lock in a stream, or another stream could come between"
            );
        }
        Ok(())
    }

    pub fn check_read(&self, special: Special, instruction: &Instruction) -> Result {
        use Special::*;
        match special {
            Scc | Vcc | VccLo | VccHi | M0 => self.check_locked(format_args!(
                "reading {} in `{instruction}`",
                special.name()
            )),
            _ => Ok(()),
        }
    }
}

impl Builder {
    /// Records what `body` generates, in place of emitting it.
    pub fn stream(&mut self, body: impl FnOnce(&mut Builder) -> Result) -> Result<Stream> {
        self.begin_stream()?;
        body(self)?;
        self.end_stream()
    }

    /// Opens what [`stream`](Self::stream) does; [`end_stream`](Self::end_stream) closes it.
    pub fn begin_stream(&mut self) -> Result {
        self.start()?;
        self.entry.forget_provisional_loads();
        self.recording.levels.push(Level::default());
        Ok(())
    }

    /// What has been recorded since [`begin_stream`](Self::begin_stream).
    pub fn end_stream(&mut self) -> Result<Stream> {
        let Some(Level { steps, locks }) = self.recording.levels.pop() else {
            bail!(Usage, "no stream is being recorded");
        };
        self.entry.forget_provisional_loads();
        match locks.last() {
            Some(lock) => bail!(Usage, "a stream ends while it holds the lock {lock:?}"),
            None => Ok(Stream { steps }),
        }
    }

    /// Keeps what `body` generates together. The builder's own generators do this themselves.
    pub fn locked(&mut self, lock: Lock, body: impl FnOnce(&mut Builder) -> Result) -> Result {
        self.lock(lock)?;
        body(self)?;
        self.unlock(lock)
    }

    /// Opens what [`locked`](Self::locked) does. Locks nest.
    pub fn lock(&mut self, lock: Lock) -> Result {
        self.recording.locks().push(lock);
        self.put(Step::Lock)
    }

    /// Closes the innermost lock, which must be this one.
    pub fn unlock(&mut self, lock: Lock) -> Result {
        if self
            .recording
            .locks()
            .pop_if(|held| *held == lock)
            .is_none()
        {
            bail!(Usage, "{lock:?} is not the innermost lock that is held");
        }
        self.put(Step::Unlock)
    }
}
