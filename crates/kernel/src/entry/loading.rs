//! Getting arguments into registers: eagerly, lazily, or by the hardware.

use std::cmp::Reverse;
use std::ops::Range;

use wavesmith_isa::{Capability, Instruction, Operation, RegisterFile, Registers};
use wavesmith_obj::descriptor::max_user_sgprs;

use crate::error::{Result, bail};
use crate::memory::scalar_pieces;
use crate::registers::View;
use crate::{Argument, Builder, Loading, Request, Type, Var};

const POINTER_SGPRS: u32 = 2;
/// Firmware that preloads arguments skips this many bytes of code.
const HEADER_SIZE: usize = 256;
/// A run of arguments that is loaded together has no gap of more dwords than this.
const LONGEST_GAP: u32 = 3;

impl Argument {
    fn dwords(&self) -> Range<u32> {
        self.offset / 4..(self.offset + self.ty.bytes()).div_ceil(4)
    }
}

impl Builder {
    /// Frees an argument's registers. If it is used again, it is loaded again.
    pub fn release_argument(&mut self, name: &str) -> Result {
        self.start()?;
        let index = self.argument_index(name)?;
        self.entry.loaded[index] = None;
        Ok(())
    }

    /// [`release_argument`](Self::release_argument) for all of them.
    pub fn release_arguments(&mut self) -> Result {
        self.start()?;
        self.entry.loaded.fill(None);
        Ok(())
    }

    /// Frees the two SGPRs through which arguments are loaded.
    pub fn release_kernarg_pointer(&mut self) -> Result {
        self.start()?;
        self.entry.kernarg_pointer = None;
        Ok(())
    }

    /// The registers of an argument, which is loaded here if it has none.
    pub(crate) fn loaded_argument(&mut self, name: &str, definition: &crate::Expr) -> Result<Var> {
        let index = self.argument_index(name)?;
        if self.description.arguments[index].value != *definition {
            bail!(Usage, "`{name}` is an argument of another kernel");
        }
        if let Some(loaded) = &self.entry.loaded[index] {
            return Ok(loaded.clone());
        }
        let Some(pointer) = self.entry.kernarg_pointer.clone() else {
            bail!(
                Usage,
                "`{name}` cannot be loaded: the kernarg pointer has been released"
            );
        };
        let dwords = self.description.arguments[index].dwords();
        let request = Request::scalar(Type::U32).count(dwords.len() as u32);
        let registers = self.reserve(request.named(name.to_owned()).read_only())?;
        self.load_scalar_dwords(&registers, &pointer.view, 4 * dwords.start, &[])?;
        if self.labels.may_be_skipped() || self.recording.is_on() {
            self.entry.provisional.push(index);
        }
        Ok(self.bind_argument(index, &registers))
    }

    /// `registers` hold the dwords in which the argument lies.
    fn bind_argument(&mut self, index: usize, registers: &View) -> Var {
        let Argument { offset, ty, .. } = self.description.arguments[index];
        let bound = Var::new(registers.part(offset % 4 * 8, ty.bits()), ty);
        self.entry.loaded[index] = Some(bound.clone());
        bound
    }

    /// Gives the arguments in these dwords the SGPRs from `first` on, where they are already.
    fn pin_arguments(&mut self, dwords: Range<u32>, first: u32) -> Result {
        let mut pinned: Vec<(u32, View)> = Vec::new();
        for index in 0..self.description.arguments.len() {
            let argument = &self.description.arguments[index];
            let own = argument.dwords();
            if own.start < dwords.start || own.end > dwords.end {
                continue;
            }
            // Narrow arguments may share a dword.
            let registers = match pinned.iter().find(|it| it.0 == own.start) {
                Some((_, registers)) => registers.clone(),
                None => {
                    let request = Request::scalar(Type::U32).count(own.len() as u32);
                    let request = request.named(argument.name.clone()).read_only();
                    self.allocate(request.at(first + own.start - dwords.start))?
                        .view
                }
            };
            self.bind_argument(index, &registers);
            pinned.push((own.start, registers));
        }
        Ok(())
    }

    /// Takes the user SGPRs, and gives how many they are.
    pub(super) fn claim_user_sgprs(&mut self) -> Result<u32> {
        self.entry.loaded = vec![None; self.description.arguments.len()];
        if self.description.arguments.is_empty() {
            return Ok(self.user_sgprs());
        }
        let pointer = Request::scalar(Type::Pointer).named("kernarg_pointer");
        self.entry.kernarg_pointer = Some(self.allocate(pointer.read_only().at(0))?);
        let gpu = self.target.gpu;
        if self.options.loading == Loading::Preloaded && gpu.has(Capability::KernargPreload) {
            let budget = max_user_sgprs(gpu) - POINTER_SGPRS;
            let dwords =
                self.choose_preloaded(budget.min(self.options.preload_limit.unwrap_or(budget)));
            self.entry.preloaded_dwords = dwords;
            self.pin_arguments(0..dwords, POINTER_SGPRS)?;
            if dwords != 0 && gpu.has(Capability::PreloadHeader) {
                self.code.header = self.preload_header()?;
            }
        }
        Ok(self.user_sgprs())
    }

    /// How many SGPRs come before the workgroup ids.
    pub(crate) fn user_sgprs(&self) -> u32 {
        let filled = match self.description.arguments.is_empty() {
            true => 0,
            false => POINTER_SGPRS + self.entry.preloaded_dwords,
        };
        let fewest = wavesmith_check::fewest_initial_sgprs(&self.target);
        filled.max(fewest.saturating_sub(self.description.dimensions))
    }

    /// Moves the arguments that fit the budget to the front, and gives the dwords that they take.
    fn choose_preloaded(&mut self, budget: u32) -> u32 {
        let arguments = &mut self.description.arguments;
        if !self.entry.has_fixed_layout {
            let mut left = budget;
            let (mut front, mut back): (Vec<_>, Vec<_>) = arguments.drain(..).partition(|it| {
                let rest = left.checked_sub(it.size.next_multiple_of(it.ty.bytes()).div_ceil(4));
                left = rest.unwrap_or(left);
                rest.is_some()
            });
            let mut end = 0u32;
            for group in [&mut front, &mut back] {
                group.sort_by_key(|argument| Reverse(argument.ty.bytes()));
                for argument in group.iter_mut() {
                    argument.offset = end.next_multiple_of(argument.ty.bytes());
                    end = argument.offset + argument.size;
                }
                end = end.next_multiple_of(4);
                arguments.append(group);
            }
        }
        let ends = arguments.iter().map(|argument| argument.dwords().end);
        ends.filter(|&end| end <= budget).max().unwrap_or(0)
    }

    /// Loads what the firmware did not, and jumps to where it would have started.
    fn preload_header(&self) -> Result<Vec<Instruction>> {
        let sgprs = |first: u32, count: u32| Registers {
            file: RegisterFile::Sgpr,
            first: first as u16,
            count: count as u8,
        };
        let with = |operation, number: i64| {
            Instruction::new(&self.target, operation, &[number.into()], &[])
        };
        let alignment_at = |dword: u32| 1 << (POINTER_SGPRS + dword).trailing_zeros();
        let mut header = Vec::new();
        for (load, dword, count) in scalar_pieces(self.entry.preloaded_dwords, alignment_at) {
            let (result, base) = (sgprs(POINTER_SGPRS + dword, count), sgprs(0, POINTER_SGPRS));
            let operands = [result.into(), base.into(), i64::from(4 * dword).into()];
            header.push(Instruction::new(&self.target, load, &operands, &[])?);
        }
        header.push(with(Operation::SWaitcnt, 0)?);
        let size: usize = header.iter().map(Instruction::size).sum();
        let padding = (HEADER_SIZE - size) / 4 - 1;
        header.push(with(Operation::SBranch, padding as i64)?);
        header.extend(std::iter::repeat_n(with(Operation::SNop, 0)?, padding));
        Ok(header)
    }

    /// Loads every argument that has no registers yet, with as few instructions as may be.
    pub(super) fn load_all_arguments(&mut self) -> Result {
        let Some(pointer) = self.entry.kernarg_pointer.clone() else {
            return Ok(());
        };
        let arguments = self.description.arguments.iter().zip(&self.entry.loaded);
        let missing = arguments.filter(|(_, loaded)| loaded.is_none());
        let mut ranges: Vec<Range<u32>> = missing.map(|(argument, _)| argument.dwords()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, run| {
            let joins = next.start <= run.end + LONGEST_GAP;
            run.end = if joins { next.end } else { run.end };
            joins
        });
        for run in ranges {
            // Keeping the phase of the offset keeps 64-bit arguments in even registers.
            let request = Request::scalar(Type::U32).count(run.len() as u32);
            let block = self.reserve(request.aligned(4, run.start % 4))?;
            let Some(first) = block.allocation.likely_first() else {
                bail!(
                    Exhausted,
                    "the arguments do not fit in SGPRs all at once; load them lazily"
                );
            };
            self.load_scalar_dwords(&block, &pointer.view, 4 * run.start, &[])?;
            drop(block);
            self.pin_arguments(run, first)?;
        }
        Ok(())
    }
}
