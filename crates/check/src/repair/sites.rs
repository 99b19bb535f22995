//! Where padding may go.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::footprint::Flow;
use crate::model;
use crate::program::{Program, Step};
use crate::tables::class;

const LONGEST_CLAUSE: u32 = 64;
const LONGEST_ADDRESS_SUM: u32 = 6;

const IN_ADDRESS_SUM: &str = "it would move a literal that is counted from an `s_getpc_b64`";
const IN_TABLE: &str = "it would move the cases of a jump table, which are found by counting";
const BEFORE_CONSTANT: &str =
    "it might move a constant or a target that is found by counting from an `s_getpc_b64`";

/// The steps before which nothing may go, and the stretches that are padded before their start.
#[derive(Default)]
pub(crate) struct Sites {
    /// By step. It is empty if nothing is in the way anywhere.
    obstacles: Vec<Option<&'static str>>,
    /// The last step of each stretch, by its first.
    stretches: HashMap<Step, Step>,
}

impl Sites {
    /// The sites that the code itself allows: outside a clause if that will do, and nowhere that
    /// the code counts its way across.
    pub fn in_code(program: &Program) -> Sites {
        let mut sites = Sites::default();
        for (_, block) in program.reached_blocks() {
            for step in block.steps() {
                let footprint = program.at(step);
                if footprint.is(class::GETS_PC) {
                    sites.keep_sum_whole(program, step, block.last());
                } else if let Some(clause) = &footprint.instruction
                    && footprint.is(class::CLAUSE)
                {
                    let length = model::immediate(clause) % LONGEST_CLAUSE + 1;
                    sites.add_stretch(step..=block.last().min(step + length));
                }
            }
        }
        let tables = program.tables.iter();
        let mut counted = Vec::from_iter(tables.map(|table| (table.base, table.end, IN_TABLE)));
        counted.extend(counted_across(program).map(|(first, last)| (first, last, BEFORE_CONSTANT)));
        counted.sort_unstable();
        let mut free = 0;
        for (first, last, why) in counted {
            sites.forbid(program, first.max(free)..=last, why);
            free = free.max(last + 1);
        }
        sites
    }

    fn keep_sum_whole(&mut self, program: &Program, getpc: Step, limit: Step) {
        let following = getpc + 1..=limit.min(getpc + LONGEST_ADDRESS_SUM - 1);
        let scalar = following.take_while(|&it| program.at(it).is(class::SALU | class::PADDING));
        let has_literal = |&step: &Step| {
            let instruction = program.at(step).instruction;
            instruction.is_some_and(|it| it.literal().is_some())
        };
        if let Some(last) = scalar.filter(has_literal).last() {
            self.add_stretch(getpc..=last);
            self.forbid(program, getpc + 1..=last, IN_ADDRESS_SUM);
        }
    }

    /// Lets what `steps` need go before the first of them, as far as it can.
    pub fn add_stretch(&mut self, steps: RangeInclusive<Step>) {
        let last = self.stretches.entry(*steps.start()).or_default();
        *last = (*last).max(*steps.end());
    }

    pub fn forbid(&mut self, program: &Program, steps: RangeInclusive<Step>, why: &'static str) {
        self.obstacles.resize(program.all_steps().len(), None);
        for step in steps {
            self.obstacles[step as usize].get_or_insert(why);
        }
    }

    pub fn allow_everywhere(&mut self) {
        self.obstacles.clear();
    }

    /// Why nothing may go before `step`.
    pub fn obstacle(&self, step: Step) -> Option<&'static str> {
        *self.obstacles.get(step as usize)?
    }

    /// The last step of the stretch that starts at `step`, if padding may go there.
    #[inline]
    pub fn stretch_from(&self, step: Step) -> Option<Step> {
        let last = self.stretches.get(&step).copied();
        last.filter(|_| self.obstacle(step).is_none())
    }

    pub fn stretch_starts(&self) -> impl Iterator<Item = Step> {
        self.stretches.keys().copied()
    }
}

/// The first and the last step that may lie between an address and what the code finds from it.
///
/// An address that is jumped to, or that lands on data, is held to its place when the repair is
/// checked. One that lands amid running code is only a base, to which an unseen offset is added.
/// That may lead to any data, and by way of an unknown jump to any instruction.
fn counted_across(program: &Program) -> Option<(Step, Step)> {
    let taken = program.taken_addresses.iter();
    let bases = taken.filter(|it| !it.is_jumped_to).filter_map(|it| {
        let step = program.step_at(it.address)?;
        let is_amid_code = program.is_live(step) && program.roots.binary_search(&step).is_err();
        (is_amid_code || program.at(step.saturating_sub(1)).is(class::GETS_PC)).then_some(step)
    });
    let (first, last) = (bases.clone().min()?, bases.max()?);
    let jumps_blindly =
        program
            .reached_blocks()
            .any(|(_, block)| match program.flow(block.last()) {
                Flow::IndirectJump | Flow::RelativeJump => block.edges.is_empty(),
                Flow::IndirectCall => program.targets(block.last()).is_empty(),
                _ => false,
            });
    let end = program.all_steps().end - 1;
    if jumps_blindly {
        return Some((0, end));
    }
    let is_data = |&step: &Step| {
        let footprint = program.at(step);
        let is_filling = footprint.is(class::S_NOP)
            || footprint.flow == Flow::Invalid && footprint.instruction.is_some();
        step != end && !is_filling
    };
    let unreached = program.blocks.iter().filter(|block| !block.is_live);
    let mut data = unreached.flat_map(|block| block.steps()).filter(is_data);
    let first_data = data.next()?;
    let last_data = data.next_back().unwrap_or(first_data);
    Some((first.min(first_data), last.max(last_data)))
}
