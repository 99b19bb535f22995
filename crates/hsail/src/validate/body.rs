//! Kernels and functions: the order of their statements, their scopes, labels and registers.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::Validator;
use super::variable::Site;
use crate::brig::{CodeOffset, Entry, Executable, OperandOffset, Register};
use crate::fault::{Checked, Rule, quoted, require};
use crate::vocabulary::{Linkage, Segment};

const CONTROL_REGISTERS: u32 = 128;
/// The room for `$s`, `$d` and `$q` registers together, in units of 32 bits.
const REGISTER_WORDS: u32 = 2048;

/// What is known at one point of a kernel or a function.
#[derive(Default)]
pub struct Body<'a> {
    range: Range<CodeOffset>,
    /// Where a function's formal arguments are. A kernel's can be used freely.
    pub outputs: Range<CodeOffset>,
    pub inputs: Range<CodeOffset>,
    stage: Stage,
    names: HashMap<&'a str, CodeOffset>,
    pub block: Option<Block<'a>>,
    /// The arg block of each label, and of each use of a label.
    labels: HashMap<CodeOffset, Option<CodeOffset>>,
    jumps: Vec<(OperandOffset, CodeOffset, Option<CodeOffset>)>,
    /// How many registers of each kind it needs.
    registers: [u32; 4],
}

/// An arg block.
#[derive(Default)]
pub struct Block<'a> {
    start: CodeOffset,
    names: HashMap<&'a str, CodeOffset>,
    /// The variables that its call has not named.
    pub unpassed: HashSet<CodeOffset>,
    pub has_call: bool,
}

/// How far a body or an arg block has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Controls,
    Variables,
    Statements,
}

impl<'a> Body<'a> {
    #[inline]
    pub fn use_register(&mut self, register: Register) {
        let count = &mut self.registers[usize::from(register.kind.0)];
        *count = (*count).max(u32::from(register.number) + 1);
    }

    /// Notes that the operand `at` branches to `label`.
    pub fn jump(&mut self, at: OperandOffset, label: CodeOffset) {
        self.jumps.push((at, label, self.block_start()));
    }

    fn block_start(&self) -> Option<CodeOffset> {
        self.block.as_ref().map(|block| block.start)
    }

    fn find(&self, name: &str) -> Option<CodeOffset> {
        let inner = self.block.as_ref().and_then(|block| block.names.get(name));
        inner.or_else(|| self.names.get(name)).copied()
    }

    fn define(&mut self, name: &'a str, sigil: char, offset: CodeOffset) -> Checked {
        let scope = match &mut self.block {
            Some(block) if sigil == '%' => {
                block.unpassed.insert(offset);
                &mut block.names
            }
            _ => &mut self.names,
        };
        let first = *scope.entry(name).or_insert(offset);
        require!(
            name.starts_with(sigil),
            Name,
            offset,
            "this name must start with `{sigil}`"
        );
        require!(
            first == offset,
            Name,
            offset,
            "{} is defined twice",
            quoted(name)
        );
        Ok(())
    }

    fn enter_block(&mut self, start: CodeOffset) -> Checked {
        require!(
            self.block.is_none(),
            Placement,
            start,
            "arg blocks do not nest"
        );
        self.block = Some(Block {
            start,
            ..Block::default()
        });
        self.stage = Stage::Variables;
        Ok(())
    }

    fn leave_block(&mut self, end: CodeOffset) -> Checked {
        self.stage = Stage::Statements;
        let Some(block) = self.block.take() else {
            return Err(Rule::Placement.broken(end, "an arg block ends that did not start"));
        };
        require!(
            block.has_call,
            Call,
            block.start,
            "an arg block needs a call"
        );
        match block.unpassed.into_iter().min() {
            Some(variable) => Err(Rule::Call.broken(
                variable,
                "each variable of an arg block must be passed to its call",
            )),
            None => Ok(()),
        }
    }

    fn finish(&self) -> Checked {
        let owner = self.range.start;
        if let Some(start) = self.block_start() {
            return Err(Rule::Placement.broken(start, "the arg block does not end"));
        }
        for (at, label, block) in &self.jumps {
            require!(
                self.labels.get(label) == Some(block),
                Name,
                *at,
                "a branch cannot enter or leave an arg block or a function"
            );
        }
        let [controls, singles, doubles, quads] = self.registers;
        require!(
            controls <= CONTROL_REGISTERS,
            Operand,
            owner,
            "this uses {controls} `$c` registers, and HSAIL has {CONTROL_REGISTERS}"
        );
        let words = singles + 2 * doubles + 4 * quads;
        require!(
            words <= REGISTER_WORDS,
            Operand,
            owner,
            "the `$s`, `$d` and `$q` registers of this fill {words} words, and HSAIL has {REGISTER_WORDS}"
        );
        Ok(())
    }
}

impl<'a> Validator<'a> {
    pub(super) fn executable(
        &mut self,
        offset: CodeOffset,
        entry: &Entry,
        executable: &Executable,
    ) -> Checked {
        let is_kernel = matches!(entry, Entry::Kernel(_));
        let [outputs, inputs] = self.brig.formal_arguments(offset);
        let mut body = Body {
            range: offset..executable.end,
            ..Body::default()
        };
        if !is_kernel {
            (body.outputs, body.inputs) = (outputs.clone(), inputs.clone());
        }
        self.body = Some(body);
        for (at, formal) in self.brig.entries(outputs.start..inputs.end) {
            let site = Site::Formal {
                segment: if is_kernel {
                    Segment::KERNARG
                } else {
                    Segment::ARG
                },
                linkage: if entry.has_body() {
                    Linkage::FUNCTION
                } else {
                    Linkage::NONE
                },
                may_be_flexible: !is_kernel
                    && inputs.contains(&at)
                    && self.brig.after(at) == inputs.end,
            };
            let outcome = match self.brig.name(at) {
                "" if matches!(entry, Entry::Signature(_)) => self.data(at, &formal, site),
                name => self
                    .body()
                    .define(name, '%', at)
                    .and(self.data(at, &formal, site)),
            };
            self.faults.note(outcome);
        }
        for (at, statement) in self.brig.entries(executable.body..executable.end) {
            let outcome = self.body_statement(at, &statement);
            self.faults.note(outcome);
            if self.faults.is_full() {
                break;
            }
        }
        self.body.take().unwrap_or_default().finish()?;
        require!(
            executable.output_count <= u16::from(!is_kernel),
            Variable,
            offset,
            "a kernel has no output argument, and a function at most one"
        );
        require!(
            entry.has_body() || executable.body == executable.end,
            Placement,
            offset,
            "a declaration or a signature cannot have a body"
        );
        Ok(())
    }

    /// The kernel or function that is being checked.
    pub(super) fn body(&mut self) -> &mut Body<'a> {
        self.body.get_or_insert_default()
    }

    #[inline]
    fn body_statement(&mut self, offset: CodeOffset, entry: &Entry) -> Checked {
        let brig = self.brig;
        let body = self.body();
        match entry {
            Entry::Instruction(instruction) => {
                body.stage = Stage::Statements;
                self.instruction(offset, instruction)
            }
            Entry::Label(name) => {
                body.stage = Stage::Statements;
                body.labels.insert(offset, body.block_start());
                body.define(brig.text(*name), '@', offset)
            }
            Entry::ArgBlockStart => body.enter_block(offset),
            Entry::ArgBlockEnd => body.leave_block(offset),
            Entry::Control(control) => {
                require!(
                    body.stage == Stage::Controls,
                    Placement,
                    offset,
                    "a control directive must come before variables, labels and instructions"
                );
                self.control(offset, control)
            }
            Entry::Variable(_) | Entry::Fbarrier(_) => {
                body.define(brig.name(offset), '%', offset)?;
                require!(
                    body.stage != Stage::Statements,
                    Placement,
                    offset,
                    "{} must be defined before labels, instructions and arg blocks",
                    entry.noun()
                );
                body.stage = Stage::Variables;
                let site = if body.block.is_some() {
                    Site::ArgBlock
                } else {
                    Site::Body
                };
                self.data(offset, entry, site)
            }
            _ => {
                require!(
                    entry.is_annotation(),
                    Placement,
                    offset,
                    "{} cannot stand in a kernel or a function",
                    entry.noun()
                );
                self.annotation(offset, entry)
            }
        }
    }

    /// Fails unless the operand `at` may name `entry`.
    pub(super) fn visible(&self, at: OperandOffset, entry: CodeOffset) -> Checked {
        let name = self.brig.name(entry);
        let is_visible = match (name.as_bytes().first(), &self.body) {
            (Some(b'&'), _) => self.symbols.is_visible(name, entry),
            (Some(b'%'), Some(body)) => body.find(name) == Some(entry),
            (Some(b'@'), Some(body)) => body.range.contains(&entry),
            _ => false,
        };
        require!(
            is_visible,
            Name,
            at,
            "this refers to a {} that is not in scope here",
            quoted(name)
        );
        Ok(())
    }
}
