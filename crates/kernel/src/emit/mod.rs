//! The way of an instruction into the code.
//!
//! Generators make [`Step`]s. A step is queued while a stream is recorded, and is otherwise
//! committed at once: its allocations get their registers, it is encoded, and observers see it.

mod banks;
mod label;
mod operand;
mod template;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrayvec::ArrayVec;
use wavesmith_check::Accesses;
use wavesmith_isa::{
    Argument, Capability, Instruction, Modifier, Operation, Registers, Special, Value, syntax,
};

pub(crate) use label::Labels;
pub use label::{Condition, Label};
pub use operand::Operand;
pub(crate) use template::Template;

use crate::code::Line;
use crate::error::{Result, bail, error};
use crate::machine::BANK_SIZE;
use crate::registers::{Allocation, Owner, View};
use crate::{Builder, Class, Comments};

const MOST_OPERANDS: usize = 8;
const PLACEHOLDER: &str = "{}";

pub(crate) type Modifiers = [(Modifier, i64)];

#[derive(Clone)]
pub(crate) enum Form {
    Operation(Operation),
    /// Assembly, with a placeholder for each operand.
    Text(Arc<str>),
}

/// An instruction whose operands may have no registers yet.
pub(crate) struct Queued {
    pub form: Form,
    pub operands: Box<[Operand]>,
    pub modifiers: Box<Modifiers>,
}

pub(crate) enum Step {
    Instruction(Queued),
    /// The code from here on needs this allocation.
    Claim(Arc<Allocation>),
    /// The code from the next label on needs it, if none does before.
    Defer(Arc<Allocation>),
    Label(Label),
    Encoded(Instruction),
    Comment(Box<str>),
    Lock,
    Unlock,
}

impl Step {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Step::Instruction(queued) => &queued.operands,
            _ => &[],
        }
    }
}

impl Builder {
    /// Any instruction, with its operands in the order of the text. The tables check it and choose
    /// its encoding.
    pub fn emit(&mut self, operation: Operation, operands: &[Operand]) -> Result {
        self.emit_with(operation, operands, &[])
    }

    /// [`emit`](Self::emit) with modifiers, such as `(Modifier::Offset, 16)`.
    pub fn emit_with(
        &mut self,
        operation: Operation,
        operands: &[Operand],
        modifiers: &[(Modifier, i64)],
    ) -> Result {
        self.emit_checked(&Form::Operation(operation), operands, modifiers)
    }

    /// One instruction as assembly text, in which each `{}` stands for the next operand.
    pub fn asm(&mut self, text: &str, operands: &[Operand]) -> Result {
        let (gaps, given) = (text.matches(PLACEHOLDER).count(), operands.len());
        if gaps != given {
            bail!(
                Usage,
                "{text:?} has places for {gaps} operands, but {given} are given"
            );
        }
        if text.trim().contains(['\n', '\r']) {
            bail!(Usage, "{text:?} is more than one line");
        }
        self.emit_checked(&Form::Text(text.trim().into()), operands, &[])
    }

    /// A comment in the listing.
    pub fn comment(&mut self, text: &str) -> Result {
        self.remark(Comments::Own, || text.to_owned())
    }

    /// Waits until all of the wave's memory accesses are over. Registers never need this: their
    /// waits are inserted where they are used.
    pub fn wait_for_memory(&mut self) -> Result {
        self.wait_for(Accesses::All)
    }

    /// EXEC, or its low half in wave32.
    pub fn exec(&self) -> Special {
        self.for_wave(Special::ExecLo, Special::Exec)
    }

    /// VCC, or its low half in wave32.
    pub fn vcc(&self) -> Special {
        self.for_wave(Special::VccLo, Special::Vcc)
    }

    /// Makes the checks that generators have no need of, and makes them before it is queued.
    fn emit_checked(&mut self, form: &Form, operands: &[Operand], modifiers: &Modifiers) -> Result {
        self.start()?;
        let label = operands.iter().find_map(Operand::label);
        let views = || operands.iter().filter_map(Operand::view);
        let instruction = self.encode(form, operands, modifiers)?;
        if label.is_some() != instruction.branch_distance().is_some() {
            bail!(
                Usage,
                "`{instruction}`: branches go to labels, and nothing else takes one"
            );
        }
        if instruction.operation() == Operation::SSetVgprMsb {
            bail!(Usage, "the builder sets the VGPR banks itself");
        }
        for operand in instruction.operands() {
            match operand.value {
                Value::Registers(written) if operand.access.writes() => {
                    let result = views().find(|view| locate(view) == written);
                    result.map_or(Ok(()), |view| self.check_writable(view))?;
                }
                Value::Special(special) if operand.access.reads() => {
                    self.recording.check_read(special, &instruction)?;
                }
                _ => {}
            }
        }
        if let Some(label) = label {
            self.prepare_branch(label)?;
        }
        self.issue(form, operands, modifiers)
    }

    #[inline]
    pub(crate) fn op(&mut self, operation: Operation, operands: &[Operand]) -> Result {
        self.op_with(operation, operands, &[])
    }

    pub(crate) fn op_with(
        &mut self,
        operation: Operation,
        operands: &[Operand],
        modifiers: &Modifiers,
    ) -> Result {
        self.start()?;
        self.issue(&Form::Operation(operation), operands, modifiers)
    }

    fn issue(&mut self, form: &Form, operands: &[Operand], modifiers: &Modifiers) -> Result {
        if !self.recording.is_on() {
            return self.commit(form, operands, modifiers);
        }
        self.put(Step::Instruction(Queued {
            form: form.clone(),
            operands: operands.into(),
            modifiers: modifiers.into(),
        }))
    }

    pub(crate) fn remark(&mut self, level: Comments, text: impl FnOnce() -> String) -> Result {
        if self.options.comments < level {
            return Ok(());
        }
        self.put(Step::Comment(text().into()))
    }

    pub(crate) fn wait_for(&mut self, accesses: Accesses) -> Result {
        self.start()?;
        let mut waits = wavesmith_check::wait_for(&self.target, accesses).into_iter();
        waits.try_for_each(|wait| self.put(Step::Encoded(wait)))
    }

    pub(crate) fn debug_wait(&mut self, is_wanted: bool) -> Result {
        if is_wanted {
            self.wait_for_memory()
        } else {
            Ok(())
        }
    }

    pub(crate) fn put(&mut self, step: Step) -> Result {
        if let Some(steps) = self.recording.steps() {
            steps.push_back(step);
            return Ok(());
        }
        match step {
            Step::Instruction(queued) => {
                self.commit(&queued.form, &queued.operands, &queued.modifiers)?
            }
            Step::Claim(allocation) => _ = self.claim(&allocation)?,
            Step::Defer(allocation) => self.deferred.push(Arc::downgrade(&allocation)),
            Step::Label(label) => self.commit_label(&label)?,
            Step::Encoded(instruction) => self.append(instruction, None)?,
            Step::Comment(text) => self.push_line(Line::Comment(text))?,
            Step::Lock | Step::Unlock => {}
        }
        Ok(())
    }

    /// The first register of an allocation that the code needs at this point.
    #[inline]
    pub(crate) fn claim(&mut self, allocation: &Arc<Allocation>) -> Result<u32> {
        if !Arc::ptr_eq(&allocation.pools, &self.pools) {
            bail!(Usage, "{} belongs to another kernel", allocation.owner);
        }
        if allocation.is_given_away() {
            bail!(Usage, "{} has been split; use its parts", allocation.owner);
        }
        let Some(first) = allocation.first() else {
            return self.take_registers(allocation);
        };
        self.labels.keep(allocation);
        Ok(first)
    }

    fn take_registers(&mut self, allocation: &Arc<Allocation>) -> Result<u32> {
        let first = allocation.place()?;
        allocation.held_up_to.store(self.labels.count(), Relaxed);
        if let Owner::Name(name) = &allocation.owner {
            let pool = || allocation.pools.of(allocation.class);
            let text = || format!("{name} is {}", pool().range_name(first, allocation.size));
            self.remark(Comments::Verbose, text)?;
        }
        Ok(first)
    }

    fn commit(&mut self, form: &Form, operands: &[Operand], modifiers: &Modifiers) -> Result {
        for view in operands.iter().filter_map(Operand::view) {
            self.claim(&view.allocation)?;
        }
        let instruction = self.encode(form, operands, modifiers)?;
        if !self.observers.is_empty() {
            self.append_amendments(&instruction)?;
        }
        if self.target.gpu.has(Capability::WideVgprNumbers) {
            self.select_banks(&instruction, operands)?;
        }
        self.append(instruction, operands.iter().find_map(Operand::label))
    }

    fn append_amendments(&mut self, instruction: &Instruction) -> Result {
        let mut before = Vec::new();
        for observer in &mut self.observers {
            observer.amend(instruction, &mut before)?;
        }
        for amendment in before {
            self.select_banks(&amendment, &[])?;
            self.append(amendment, None)?;
        }
        Ok(())
    }

    fn append(&mut self, instruction: Instruction, label: Option<&Label>) -> Result {
        for observer in &mut self.observers {
            observer.observe(&instruction)?;
        }
        if self.options.chart_registers {
            let classes = [Class::Scalar, Class::Vector, Class::Accumulator];
            let used = classes.map(|class| self.usage(class).used);
            self.code.lines.push(Line::Pressure(used));
        }
        self.push_line(match label {
            Some(label) => Line::Branch(instruction, label.number()),
            None => Line::Instruction(instruction),
        })
    }

    #[inline]
    fn push_line(&mut self, line: Line) -> Result {
        if self.live_listing.is_some() {
            self.write_line_live(&line)?;
        }
        self.code.lines.push(line);
        Ok(())
    }

    /// An allocation that has no registers yet stands where it would be placed now.
    pub(crate) fn encode(
        &self,
        form: &Form,
        operands: &[Operand],
        modifiers: &Modifiers,
    ) -> Result<Instruction> {
        let (target, gpu) = (&self.target, self.target.gpu);
        match form {
            Form::Operation(operation) => {
                let arguments = operands.iter().map(|operand| operand.argument(&locate));
                let arguments: ArrayVec<Argument, { MOST_OPERANDS + 1 }> =
                    arguments.take(MOST_OPERANDS + 1).collect();
                Instruction::new(target, *operation, &arguments, modifiers).map_err(|cause| {
                    let texts: Vec<String> = operands.iter().map(|it| it.text(&locate)).collect();
                    let name = operation.mnemonic(gpu).unwrap_or(operation.name());
                    error!(Instruction, "`{name} {}`: {cause}", texts.join(", "))
                })
            }
            Form::Text(pattern) => {
                let texts = operands.iter().map(|operand| operand.text(&locate));
                let pieces = pattern.split(PLACEHOLDER).zip(texts.chain([String::new()]));
                let text: String = pieces
                    .map(|(piece, operand)| piece.to_owned() + &operand)
                    .collect();
                syntax::parse_line(target, text.as_bytes())
                    .map_err(|cause| error!(Instruction, "`{text}`: {cause}"))
            }
        }
    }
}

/// The registers of a view as an instruction names them, without their bank.
#[inline]
fn locate(view: &View) -> Registers {
    let first = view.allocation.likely_first().unwrap_or(0) + view.first_dword();
    Registers {
        file: view.file(),
        first: (first % BANK_SIZE) as u16,
        count: view.dwords().min(u8::MAX.into()) as u8,
    }
}

impl From<Box<syntax::Error>> for crate::Error {
    fn from(cause: Box<syntax::Error>) -> crate::Error {
        error!(Instruction, "{cause}")
    }
}
