//! Labels and branches.
//!
//! Until its last handle is dropped, a label that has been placed may be branched back to. So it
//! holds every older allocation that the code after it names: the next trip would need them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use wavesmith_isa::{Operation, Special};

use super::Step;
use crate::code::Line;
use crate::error::{Result, bail};
use crate::registers::{Allocation, Pools};
use crate::{Builder, operands};

struct State {
    number: u32,
    /// Tells whose it is.
    pools: Arc<Pools>,
    placed: AtomicBool,
    held: Mutex<Vec<Arc<Allocation>>>,
}

/// A place in the code. Drop it after the last branch to it: until then it keeps the registers
/// that a loop through it would need.
#[derive(Clone)]
pub struct Label(Arc<State>);

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// Each time.
    Always,
    /// If SCC, VCC or EXEC is zero.
    Zero(Special),
    /// If SCC, VCC or EXEC is not zero.
    NotZero(Special),
}

#[derive(Default)]
pub(crate) struct Labels {
    /// How often each name has been asked for.
    uses: HashMap<String, u32>,
    /// How many have been committed.
    count: u32,
    /// The committed ones that may still have handles, each with its rank among all.
    open: Vec<(u32, Weak<State>)>,
    /// The numbers of those that have been branched to and are not placed yet.
    awaited: Vec<u32>,
}

impl Label {
    pub(crate) fn number(&self) -> u32 {
        self.0.number
    }
}

impl Labels {
    /// Whether a branch may skip the code that is written now.
    pub fn may_be_skipped(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    /// Notes that code names an allocation that has its registers already.
    #[inline]
    pub fn keep(&self, allocation: &Arc<Allocation>) {
        let held_up_to = allocation.held_up_to.load(Relaxed);
        if held_up_to == self.count {
            return;
        }
        let younger = self.open.iter().filter(|(rank, _)| *rank > held_up_to);
        for label in younger.filter_map(|(_, label)| label.upgrade()) {
            let mut held = label.held.lock().unwrap_or_else(PoisonError::into_inner);
            held.push(allocation.clone());
        }
        allocation.held_up_to.store(self.count, Relaxed);
    }

    pub fn hold(&self, allocation: &Arc<Allocation>) -> bool {
        let mut labels = self.open.iter().filter_map(|(_, label)| label.upgrade());
        labels.any(|label| {
            let held = label.held.lock().unwrap_or_else(PoisonError::into_inner);
            held.iter().any(|other| Arc::ptr_eq(other, allocation))
        })
    }
}

impl Builder {
    /// A new label, to be placed later. The listing calls it by the kernel's name and `hint`.
    pub fn label(&mut self, hint: &str) -> Label {
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() {
                letter
            } else {
                '_'
            }
        };
        let mut name: String = hint.chars().map(plain).collect();
        let uses = self.labels.uses.entry(name.clone()).or_default();
        *uses += 1;
        if *uses > 1 {
            // No hint keeps a dot, so this is no other label's name.
            name = format!("{name}.{uses}");
        }
        self.code.label_names.push(name);
        Label(Arc::new(State {
            number: self.code.label_names.len() as u32 - 1,
            pools: self.pools.clone(),
            placed: false.into(),
            held: Mutex::default(),
        }))
    }

    /// Puts a label here.
    pub fn place(&mut self, label: &Label) -> Result {
        self.start()?;
        self.check_label(label)?;
        if label.0.placed.swap(true, Relaxed) {
            let name = &self.code.label_names[label.number() as usize];
            bail!(Usage, "the label `{name}` is placed twice");
        }
        self.labels
            .awaited
            .retain(|&number| number != label.number());
        self.entry.forget_provisional_loads();
        self.put(Step::Label(label.clone()))
    }

    /// Branches to `label` by the state of a special register.
    pub fn branch(&mut self, condition: Condition, label: &Label) -> Result {
        use {Condition::*, Operation::*, Special::*};
        let operation = match condition {
            Always => SBranch,
            Zero(Scc) => SCbranchScc0,
            NotZero(Scc) => SCbranchScc1,
            Zero(Vcc | VccLo) => SCbranchVccz,
            NotZero(Vcc | VccLo) => SCbranchVccnz,
            Zero(Exec | ExecLo) => SCbranchExecz,
            NotZero(Exec | ExecLo) => SCbranchExecnz,
            Zero(other) | NotZero(other) => {
                bail!(
                    Usage,
                    "a branch can test SCC, VCC or EXEC, but not {}",
                    other.name()
                )
            }
        };
        self.prepare_branch(label)?;
        self.op(operation, &operands![label])
    }

    pub(super) fn prepare_branch(&mut self, label: &Label) -> Result {
        self.start()?;
        self.check_label(label)?;
        if !label.0.placed.load(Relaxed) {
            self.labels.awaited.push(label.number());
        }
        self.debug_wait(self.options.wait_before_branches)
    }

    fn check_label(&self, label: &Label) -> Result {
        if !Arc::ptr_eq(&label.0.pools, &self.pools) {
            bail!(Usage, "this label belongs to another kernel");
        }
        self.recording.check_locked("a label or a branch")
    }

    pub(super) fn commit_label(&mut self, label: &Label) -> Result {
        // A value that a loop carries must have its registers before the loop's temporaries do.
        for allocation in std::mem::take(&mut self.deferred) {
            if let Some(allocation) = allocation.upgrade().filter(|it| it.first().is_none()) {
                self.claim(&allocation)?;
            }
        }
        self.switch_banks(0)?;
        let labels = &mut self.labels;
        labels.count += 1;
        labels.open.retain(|(_, label)| label.strong_count() != 0);
        labels.open.push((labels.count, Arc::downgrade(&label.0)));
        self.push_line(Line::Label(label.number()))
    }
}
