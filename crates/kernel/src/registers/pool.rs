//! The free and the taken parts of one register file, or of the LDS.

use std::fmt::Write;

use super::{Owner, Usage};
use crate::Fit;
use crate::error::{Error, error};

/// Where an allocation may go.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Placement {
    /// A modulus, and the remainder that the first number must leave.
    pub alignment: Option<(u32, u32)>,
    pub exactly: Option<u32>,
    pub limit: Option<u32>,
}

struct Run {
    first: u32,
    end: u32,
    owner: Owner,
}

pub(crate) struct Pool {
    /// What its units are called, as in "VGPRs".
    units: &'static str,
    prefix: &'static str,
    capacity: u32,
    /// No run crosses a multiple of this.
    boundary: u32,
    fit: Fit,
    /// The free ranges in order, with none touching the next.
    holes: Vec<(u32, u32)>,
    /// In the order of their allocation, since the newest are the likeliest to go.
    runs: Vec<Run>,
    peak: u32,
}

impl Pool {
    pub fn new(units: &'static str, prefix: &'static str, capacity: u32, fit: Fit) -> Pool {
        Pool {
            units,
            prefix,
            capacity,
            boundary: u32::MAX,
            fit,
            holes: vec![(0, capacity)],
            runs: Vec::new(),
            peak: 0,
        }
    }

    pub fn with_boundary(self, boundary: u32) -> Pool {
        Pool { boundary, ..self }
    }

    pub fn usage(&self) -> Usage {
        let free = self.holes.iter().map(|(first, end)| end - first).sum();
        Usage {
            used: self.capacity - free,
            free,
            peak: self.peak,
        }
    }

    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// Where `size` units would go.
    pub fn find(&self, size: u32, placement: Placement) -> Option<u32> {
        let mut lowest = None;
        for &hole in &self.holes {
            let Some(first) = self.start_in(hole, size, placement) else {
                continue;
            };
            if self.fit == Fit::First || hole.1 - hole.0 == size {
                return Some(first);
            }
            lowest = lowest.or(Some(first));
        }
        lowest
    }

    fn start_in(&self, (start, end): (u32, u32), size: u32, placement: Placement) -> Option<u32> {
        let end = u64::from(end.min(placement.limit.unwrap_or(u32::MAX)));
        let (size, boundary) = (u64::from(size), u64::from(self.boundary));
        let aligned = |from: u64| match placement.alignment {
            None | Some((1, _)) => from,
            Some((modulus, phase)) => {
                let (modulus, phase) = (u64::from(modulus), u64::from(phase));
                from + (phase + modulus - from % modulus) % modulus
            }
        };
        let crosses = |first: u64| first + size > boundary && first % boundary + size > boundary;
        let mut first = placement.exactly.map_or(aligned(start.into()), u64::from);
        if crosses(first) && placement.exactly.is_none() {
            first = aligned(first.next_multiple_of(boundary));
        }
        (first >= start.into() && first + size <= end && !crosses(first)).then_some(first as u32)
    }

    /// Takes units that [`find`](Self::find) gave.
    pub fn take(&mut self, first: u32, size: u32, owner: Owner) {
        let end = first + size;
        let index = self.holes.partition_point(|hole| hole.1 < end);
        let hole = self.holes[index];
        match (hole.0 < first, end < hole.1) {
            (false, false) => _ = self.holes.remove(index),
            (false, true) => self.holes[index].0 = end,
            (true, false) => self.holes[index].1 = first,
            (true, true) => {
                self.holes[index].1 = first;
                self.holes.insert(index + 1, (end, hole.1));
            }
        }
        self.runs.push(Run { first, end, owner });
        self.peak = self.peak.max(end);
    }

    /// Gives back the run that starts at `first`.
    pub fn release(&mut self, first: u32) {
        let Some(position) = self.runs.iter().rposition(|run| run.first == first) else {
            return;
        };
        let mut hole = (first, self.runs.remove(position).end);
        let index = self.holes.partition_point(|other| other.0 < first);
        if self.holes.get(index).is_some_and(|next| next.0 == hole.1) {
            hole.1 = self.holes.remove(index).1;
        }
        match index.checked_sub(1).map(|before| &mut self.holes[before]) {
            Some(before) if before.1 == hole.0 => before.1 = hole.1,
            _ => self.holes.insert(index, hole),
        }
    }

    /// As in `v[4:7]`.
    pub fn range_name(&self, first: u32, size: u32) -> String {
        match size {
            1 => format!("{}{first}", self.prefix),
            _ => format!("{}[{first}:{}]", self.prefix, first + size - 1),
        }
    }

    #[cold]
    pub fn exhausted(&self, size: u32, placement: Placement, wanted_by: &Owner) -> Error {
        let mut runs: Vec<&Run> = self.runs.iter().collect();
        runs.sort_by_key(|run| run.first);
        let mut owners = String::new();
        for run in runs {
            let range = self.range_name(run.first, run.end - run.first);
            _ = write!(owners, "\n  {range:<12} {}", run.owner);
        }
        let place = placement.exactly.map(|first| format!(" from {first} on"));
        error!(
            Exhausted,
            "no room for {wanted_by}, which needs {size} {}{}: {} of {} are free{owners}",
            self.units,
            place.unwrap_or_default(),
            self.usage().free,
            self.capacity,
        )
    }
}
