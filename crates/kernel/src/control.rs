//! Structured control flow, assertions and barriers.
//!
//! A block whose condition is the same for all lanes only branches. One whose condition varies
//! saves EXEC, switches lanes off, and is skipped when none is left; so no code runs with no lanes.

use std::fmt;

use wavesmith_check::Accesses;
use wavesmith_isa::Operation::*;
use wavesmith_isa::{Capability, Modifier, Special};

use crate::error::{Result, bail};
use crate::expr::Stage;
use crate::registers::View;
use crate::{
    Array, Builder, Class, Comments, Condition, Crash, Expr, Label, Lock, Request, Type, Var,
    operands,
};

/// The trap that debuggers and runtimes take for an abort.
const ABORT_TRAP: i32 = 2;
/// The barrier of the whole workgroup.
const WORKGROUP_BARRIER: i32 = -1;
/// `SCOPE_SE`, which takes in both compute units of a workgroup processor.
const WORKGROUP_SCOPE: i64 = 1;

enum Part {
    Then,
    Else,
    /// With the label at its top.
    Loop(Label),
}

pub(crate) struct Block {
    part: Part,
    /// Where control goes when this part is over.
    end: Label,
    /// The lanes that entered, if they may part ways.
    entered: Option<View>,
}

impl fmt::Display for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if matches!(self.part, Part::Loop(_)) {
            "a loop"
        } else {
            "an `if`"
        })
    }
}

impl Builder {
    /// Runs `then` in the lanes where `condition` holds. Scalar variables belong to the wave: they
    /// change if any lane runs the assignment.
    pub fn if_then(
        &mut self,
        condition: impl Into<Expr>,
        then: impl FnOnce(&mut Builder) -> Result,
    ) -> Result {
        self.begin_if(condition)?;
        then(self)?;
        self.end_if()
    }

    /// Runs `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn if_else(
        &mut self,
        condition: impl Into<Expr>,
        then: impl FnOnce(&mut Builder) -> Result,
        otherwise: impl FnOnce(&mut Builder) -> Result,
    ) -> Result {
        self.if_then(condition, |builder| {
            then(builder)?;
            builder.begin_else()?;
            otherwise(builder)
        })
    }

    /// Runs `body` as long as `condition`, which is computed before each trip, holds.
    pub fn while_loop(
        &mut self,
        condition: impl Into<Expr>,
        body: impl FnOnce(&mut Builder) -> Result,
    ) -> Result {
        self.begin_while(condition)?;
        body(self)?;
        self.end_loop()
    }

    /// Runs `body` until [`break_if`](Self::break_if) has taken every lane out.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Builder) -> Result) -> Result {
        self.begin_loop()?;
        body(self)?;
        self.end_loop()
    }

    /// Runs `body` with a counter that goes from `start`, by a positive `step`, to before `end`.
    #[track_caller]
    pub fn for_range(
        &mut self,
        start: impl Into<Expr>,
        end: impl Into<Expr>,
        step: impl Into<Expr>,
        body: impl FnOnce(&mut Builder, &Var) -> Result,
    ) -> Result {
        let step = step.into();
        let counter = self.begin_range(start, end, &step)?;
        body(self, &counter)?;
        self.assign(&counter, &counter + step)?;
        self.end_loop()
    }

    /// Opens what [`for_range`](Self::for_range) does, and gives the counter. Add `step` to that
    /// before [`end_loop`](Self::end_loop).
    pub fn begin_range(
        &mut self,
        start: impl Into<Expr>,
        end: impl Into<Expr>,
        step: impl Into<Expr>,
    ) -> Result<Var> {
        let (start, end, step) = (start.into(), end.into(), step.into());
        let ty = Expr::common_type(&[start.clone(), end.clone(), step.clone()]);
        let varies = self
            .resolve(&start)?
            .stage()
            .max(self.resolve(&step)?.stage())
            == Stage::Varying;
        let class = if varies { Class::Vector } else { Class::Scalar };
        let counter = self.define(Request::new(class, ty), start)?;
        self.begin_while(counter.lt(end))?;
        Ok(counter)
    }

    /// Opens what [`if_then`](Self::if_then) does; [`end_if`](Self::end_if) closes it.
    pub fn begin_if(&mut self, condition: impl Into<Expr>) -> Result {
        let condition = self.condition("if", condition.into())?;
        self.lock(Lock::Branch)?;
        let entered = (condition.stage() == Stage::Varying).then(|| self.active_lanes());
        let (part, end, entered) = (Part::Then, self.label("skip"), entered.transpose()?);
        self.leave_unless(&condition, &end)?;
        self.blocks.push(Block { part, end, entered });
        Ok(())
    }

    /// Goes on to the other part of the open `if`.
    pub fn begin_else(&mut self) -> Result {
        let Some(block) = self.blocks.pop_if(|block| matches!(block.part, Part::Then)) else {
            bail!(
                Usage,
                "`begin_else` needs the innermost block to be the first part of an `if`"
            );
        };
        let (part, end, entered) = (Part::Else, self.label("end_if"), block.entered);
        if let Some(entered) = &entered {
            self.place(&block.end)?;
            let (rest, exec) = (self.for_wave(SAndn2B32, SAndn2B64), self.exec());
            self.op(rest, &operands![exec, entered, exec])?;
            self.branch(Condition::Zero(exec), &end)?;
        } else {
            self.branch(Condition::Always, &end)?;
            self.place(&block.end)?;
        }
        self.blocks.push(Block { part, end, entered });
        Ok(())
    }

    /// Closes the open `if`.
    pub fn end_if(&mut self) -> Result {
        match self
            .blocks
            .pop_if(|block| !matches!(block.part, Part::Loop(_)))
        {
            Some(block) => self.close(block),
            None => bail!(Usage, "`end_if` needs the innermost block to be an `if`"),
        }
    }

    /// Opens what [`while_loop`](Self::while_loop) does; [`end_loop`](Self::end_loop) closes it.
    pub fn begin_while(&mut self, condition: impl Into<Expr>) -> Result {
        let condition = self.condition("while", condition.into())?;
        let end = self.open_loop(condition.stage() == Stage::Varying)?;
        self.leave_unless(&condition, &end)
    }

    /// Opens what [`repeat`](Self::repeat) does; [`end_loop`](Self::end_loop) closes it.
    pub fn begin_loop(&mut self) -> Result {
        self.open_loop(true).map(drop)
    }

    fn open_loop(&mut self, may_diverge: bool) -> Result<Label> {
        self.lock(Lock::Branch)?;
        let entered = may_diverge.then(|| self.active_lanes()).transpose()?;
        let (top, end) = (self.label("loop"), self.label("end_loop"));
        self.place(&top)?;
        let part = Part::Loop(top);
        self.blocks.push(Block {
            part,
            end: end.clone(),
            entered,
        });
        Ok(end)
    }

    /// Closes the open loop.
    pub fn end_loop(&mut self) -> Result {
        let Some(block) = self
            .blocks
            .pop_if(|block| matches!(block.part, Part::Loop(_)))
        else {
            bail!(Usage, "`end_loop` needs the innermost block to be a loop");
        };
        if let Part::Loop(top) = &block.part {
            self.branch(Condition::Always, top)?;
        }
        self.close(block)
    }

    /// Takes the lanes where `condition` holds out of the innermost loop.
    pub fn break_if(&mut self, condition: impl Into<Expr>) -> Result {
        let stays = self.condition("break unless", !condition.into())?;
        let is_plain_if =
            |block: &&Block| !matches!(block.part, Part::Loop(_)) && block.entered.is_none();
        let block = self.blocks.iter().rev().find(|block| !is_plain_if(block));
        let Some(block) = block.filter(|block| matches!(block.part, Part::Loop(_))) else {
            bail!(
                Usage,
                "`break_if` must be in a loop, with no `if` between that varies by lane"
            );
        };
        if block.entered.is_none() && stays.stage() == Stage::Varying {
            bail!(
                Usage,
                "single lanes cannot leave a loop with a uniform condition; use `repeat`"
            );
        }
        self.leave_unless(&stays, &block.end.clone())
    }

    /// Branches to `label` if `condition` holds in any active lane.
    pub fn branch_if(&mut self, condition: impl Into<Expr>, label: &Label) -> Result {
        let condition = self.condition("branch if", condition.into())?;
        self.locked(Lock::Scc, |builder| {
            builder.test(&condition)?;
            builder.branch(Condition::NotZero(Special::Scc), label)
        })
    }

    fn condition(&mut self, what: &str, condition: Expr) -> Result<Expr> {
        let resolved = self.resolve(&condition.expect_type(Type::Bool)?)?;
        self.remark(Comments::Verbose, || format!("{what} {condition}"))?;
        Ok(resolved)
    }

    /// Switches off the lanes where `condition` is false, and goes to `end` if none is left.
    fn leave_unless(&mut self, condition: &Expr, end: &Label) -> Result {
        if condition.stage() != Stage::Varying {
            self.test(condition)?;
            return self.branch(Condition::Zero(Special::Scc), end);
        }
        let truth = self.source(condition)?;
        let (mask, exec) = (self.as_mask(&truth)?, self.exec());
        self.op(
            self.for_wave(SAndB32, SAndB64),
            &operands![exec, exec, mask],
        )?;
        self.branch(Condition::Zero(exec), end)
    }

    fn close(&mut self, block: Block) -> Result {
        self.place(&block.end)?;
        if let Some(entered) = block.entered {
            self.op(
                self.for_wave(SMovB32, SMovB64),
                &operands![self.exec(), entered],
            )?;
        }
        self.unlock(Lock::Branch)
    }

    /// A copy of EXEC.
    pub(crate) fn active_lanes(&mut self) -> Result<View> {
        let lanes = self.temporary_mask();
        self.op(
            self.for_wave(SMovB32, SMovB64),
            &operands![&lanes, self.exec()],
        )?;
        Ok(lanes)
    }

    /// Whether lanes may be switched off that will run again. A stream can be scheduled anywhere.
    pub(crate) fn is_divergent(&self) -> bool {
        self.recording.is_on() || self.blocks.iter().any(|block| block.entered.is_some())
    }

    /// Crashes unless `condition` holds in every active lane. It is left out unless
    /// [`Options::crash`](crate::Options::crash) says how. `message` goes into the listing.
    pub fn assert(&mut self, condition: impl Into<Expr>, message: &str) -> Result {
        let condition = condition.into().expect_type(Type::Bool)?;
        if self.options.crash == Crash::Never {
            return Ok(());
        }
        self.if_then(!condition, |builder| {
            builder.comment(message)?;
            builder.crash()
        })
    }

    /// Stops the kernel with a fault, in the way that [`Options::crash`](crate::Options::crash) says.
    pub fn crash(&mut self) -> Result {
        match self.options.crash {
            Crash::Never => bail!(Usage, "the option `crash` does not say how to crash"),
            Crash::Trap => self.op(STrap, &operands![ABORT_TRAP]),
            Crash::NullStore => {
                let null = Array::global(Expr::integer(Type::Pointer, 0), Type::U32);
                self.store(&null.at(0), 0)?;
                self.wait_for_memory()
            }
        }
    }

    /// Waits for every wave of the workgroup. What they did in the LDS before is seen after;
    /// accesses to global memory stay in flight.
    pub fn barrier(&mut self) -> Result {
        let waits_for_all = self.options.wait_before_barriers;
        self.barrier_after(if waits_for_all {
            Accesses::All
        } else {
            Accesses::Lds
        })
    }

    /// A [`barrier`](Self::barrier) that also orders the workgroup's accesses to global memory,
    /// and its copies from there into the LDS.
    pub fn memory_barrier(&mut self) -> Result {
        self.barrier_after(Accesses::All)?;
        // The waves may be on two compute units, each with a cache of its own.
        let is_spread =
            self.target.gpu.has(Capability::WorkgroupProcessors) && !self.target.cu_mode;
        if self.target.tg_split {
            bail!(
                Unsupported,
                "there is no `memory_barrier` for workgroups that are split"
            );
        } else if is_spread && self.has(BufferGl0Inv) {
            self.op(BufferGl0Inv, &[])?;
        } else if is_spread {
            self.op_with(GlobalInv, &[], &[(Modifier::Scope, WORKGROUP_SCOPE)])?;
        }
        Ok(())
    }

    fn barrier_after(&mut self, accesses: Accesses) -> Result {
        self.locked(Lock::Branch, |builder| {
            builder.wait_for(accesses)?;
            if builder.has(SBarrier) {
                return builder.op(SBarrier, &[]);
            }
            builder.op(SBarrierSignal, &operands![WORKGROUP_BARRIER])?;
            builder.op(SBarrierWait, &operands![WORKGROUP_BARRIER])
        })
    }
}
