//! Asking a builder for registers.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wavesmith_isa::Capability;

use crate::emit::Step;
use crate::error::{Result, bail};
use crate::machine::BANK_SIZE;
use crate::registers::{Allocation, Owner, View};
use crate::{Builder, Class, Request, Type, Usage, Var};

/// No instruction needs its SGPRs aligned further.
const SCALAR_ALIGNMENT: u32 = 4;

impl Builder {
    /// Registers that hold nothing yet. They are freed when the last handle to them is dropped;
    /// those that a loop reads are kept until the loop ends. Nothing is ever spilled.
    pub fn allocate(&mut self, request: Request) -> Result<Var> {
        self.start()?;
        let (ty, deferred) = (request.ty, request.deferred);
        let view = self.reserve(request)?;
        self.put(match deferred {
            true => Step::Defer(view.allocation.clone()),
            false => Step::Claim(view.allocation.clone()),
        })?;
        Ok(Var::new(view, ty))
    }

    /// The array of `request` in chunks of `width` elements, or fewer in the last. Only each chunk
    /// needs consecutive registers, so they fit into holes that the whole would not.
    pub fn allocate_chunks(&mut self, request: Request, width: u32) -> Result<Vec<Var>> {
        if width == 0 || request.placement.exactly.is_some() {
            bail!(Usage, "chunks need a width, and cannot be pinned");
        }
        let firsts = (0..request.count).step_by(width as usize);
        let counts = firsts.map(|first| width.min(request.count - first));
        counts
            .map(|count| self.allocate(request.clone().count(count)))
            .collect()
    }

    /// Whether [`allocate`](Self::allocate) would find room now.
    pub fn would_fit(&mut self, request: Request) -> bool {
        let reserved = self.reserve(request);
        reserved.is_ok_and(|view| view.allocation.likely_first().is_some())
    }

    /// How much of a register file, or of the LDS, is taken.
    pub fn usage(&self, class: Class) -> Usage {
        self.pools.of(class).usage()
    }

    /// Gives each range of elements its own ownership, in the registers where it is, and frees
    /// the rest. Each range must fill whole registers. Other handles to `whole` become invalid.
    pub fn split(&mut self, whole: Var, ranges: &[Range<u32>]) -> Result<Vec<Var>> {
        let allocation = &whole.view.allocation;
        if self.recording.is_on() || self.labels.hold(allocation) {
            bail!(
                Usage,
                "{whole:?} cannot be split in a stream, or in a loop that uses it"
            );
        }
        self.check_writable(&whole.view)?;
        let first = self.claim(allocation)?;
        let mut views: Vec<View> = Vec::new();
        for range in ranges {
            let view = whole.slice(range.start, range.len() as u32)?.view;
            if !view.owns_its_dwords() || views.iter().any(|other| other.overlaps(&view)) {
                bail!(
                    Usage,
                    "elements {range:?} of {whole:?} share a register with others"
                );
            }
            views.push(view);
        }
        allocation.give_away();
        let mut parts = Vec::new();
        for view in views {
            let mut request =
                Request::new(view.class(), whole.ty).count(view.bits / whole.ty.bits());
            request.owner = allocation.owner.clone();
            let part = self.allocate(request.at(first + view.first_dword()))?;
            let age = allocation.held_up_to.load(Relaxed);
            part.view.allocation.held_up_to.store(age, Relaxed);
            parts.push(part);
        }
        Ok(parts)
    }

    /// An allocation that gets its place when an instruction first names it.
    pub(crate) fn reserve(&mut self, request: Request) -> Result<View> {
        let (class, ty, count) = (request.class, request.ty, request.count);
        let is_truth = ty == Type::Bool;
        let bits = match class {
            Class::Lds => bail!(Usage, "the LDS holds arrays, not variables: use `lds`"),
            Class::Mask if is_truth && count == 1 => self.wave_size(),
            Class::Scalar if is_truth && count == 1 => 32,
            _ if is_truth || class == Class::Mask => {
                bail!(
                    Usage,
                    "a bool is one scalar or one mask, and a mask is one bool"
                )
            }
            _ => ty.bits().saturating_mul(count),
        };
        if bits > 32 * BANK_SIZE {
            bail!(
                Exhausted,
                "no room for {}: {count} {ty} take more than {BANK_SIZE} registers in a row",
                request.owner
            );
        }
        if bits == 0 {
            bail!(Usage, "there can be no array of {count} {ty}");
        }
        if let Some((modulus, phase)) = request.placement.alignment
            && phase >= modulus
        {
            bail!(Usage, "no number leaves {phase} when divided by {modulus}");
        }
        Ok(View::whole(self.new_allocation(request, bits)))
    }

    /// A variable whose allocation is [reserved](Self::reserve).
    pub(crate) fn unplaced(&mut self, request: Request) -> Result<Var> {
        let ty = request.ty;
        Ok(Var::new(self.reserve(request)?, ty))
    }

    pub(crate) fn temporary(&mut self, class: Class, dwords: u32) -> View {
        let mut request = Request::new(class, Type::U32);
        request.owner = Owner::Temporary;
        View::whole(self.new_allocation(request, 32 * dwords))
    }

    pub(crate) fn temporary_mask(&mut self) -> View {
        self.temporary(Class::Mask, self.wave_size() / 32)
    }

    pub(crate) fn new_allocation(&mut self, mut request: Request, bits: u32) -> Arc<Allocation> {
        let needed = self.alignment(request.class, bits.div_ceil(32));
        request.placement.alignment.get_or_insert((needed, 0));
        self.allocations_made += 1;
        Allocation::new(&self.pools, request, bits, self.allocations_made)
    }

    /// What the first of this many registers must be a multiple of, for an instruction to name them.
    pub(crate) fn alignment(&self, class: Class, dwords: u32) -> u32 {
        match class {
            Class::Scalar | Class::Mask => dwords.next_power_of_two().min(SCALAR_ALIGNMENT),
            _ if self.target.gpu.has(Capability::AlignedVgprs) => dwords.min(2),
            _ => 1,
        }
    }

    pub(crate) fn check_writable(&self, view: &View) -> Result {
        if view.allocation.read_only {
            let owner = &view.allocation.owner;
            bail!(
                Usage,
                "{owner} is read-only; `compute` makes a copy that can be changed"
            );
        }
        Ok(())
    }
}
