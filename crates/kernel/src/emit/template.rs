//! Code that is generated once and then emitted over many sets of registers.
//!
//! That is several times as fast as rewriting and lowering the same expressions for each set.

use arrayvec::ArrayVec;

use super::{MOST_OPERANDS, Operand, Step};
use crate::error::{Result, bail};
use crate::registers::View;
use crate::{Builder, Request, Var};

/// Straight code over `N` variables.
pub(crate) struct Template<const N: usize> {
    steps: Vec<Step>,
    /// The serial number of the first variable. Those of the others follow, and then those of the
    /// temporaries.
    first_serial: u32,
    /// For each variable and temporary, the last step that names it.
    last_uses: Vec<usize>,
}

impl<const N: usize> Template<N> {
    /// Records what `body` generates for variables like these.
    pub fn new(
        builder: &mut Builder,
        variables: [Request; N],
        body: impl FnOnce(&mut Builder, &[Var; N]) -> Result,
    ) -> Result<Template<N>> {
        builder.begin_stream()?;
        let first_serial = builder.allocations_made + 1;
        let mut stand_ins = ArrayVec::<Var, N>::new();
        for request in variables {
            stand_ins.push(builder.unplaced(request)?);
        }
        body(
            builder,
            &stand_ins
                .into_inner()
                .expect("there is one for each request"),
        )?;
        let mut steps = Vec::from(builder.end_stream()?.steps);
        // Comments would name the stand-ins.
        steps.retain(|step| !matches!(step, Step::Comment(_) | Step::Claim(_)));
        let last_uses = vec![0; (builder.allocations_made + 1 - first_serial) as usize];
        let mut template = Template {
            steps,
            first_serial,
            last_uses,
        };
        for (index, step) in template.steps.iter().enumerate() {
            for view in step.operands().iter().filter_map(Operand::view) {
                if let Some(slot) = template.slot_of(view) {
                    template.last_uses[slot] = index;
                }
            }
        }
        Ok(template)
    }

    /// `None` for registers that were there before the template.
    fn slot_of(&self, view: &View) -> Option<usize> {
        let slot = view.allocation.serial.checked_sub(self.first_serial)?;
        Some(slot as usize)
    }

    /// Emits the code for these variables, which begin at whole registers and do not overlap.
    pub fn emit(&self, builder: &mut Builder, variables: [&Var; N]) -> Result {
        let mut temporaries: Vec<Option<View>> = vec![None; self.last_uses.len()];
        for (index, step) in self.steps.iter().enumerate() {
            let queued = match step {
                Step::Instruction(queued) => queued,
                Step::Encoded(instruction) => {
                    builder.put(Step::Encoded(*instruction))?;
                    continue;
                }
                _ => bail!(Usage, "a template can hold no labels and no locks"),
            };
            let mut actual = |view: &View| {
                let Some(slot) = self.slot_of(view) else {
                    return view.clone();
                };
                let (class, dwords) = (view.class(), view.allocation.size);
                let whole = match variables.get(slot) {
                    Some(variable) => &variable.view,
                    None => {
                        temporaries[slot].get_or_insert_with(|| builder.temporary(class, dwords))
                    }
                };
                whole.part(view.start, view.bits)
            };
            let operands = queued.operands.iter().map(|it| it.map_view(&mut actual));
            let operands: ArrayVec<Operand, MOST_OPERANDS> = operands.collect();
            builder.issue(&queued.form, &operands, &queued.modifiers)?;
            let views = queued.operands.iter().filter_map(Operand::view);
            for slot in views.filter_map(|view| self.slot_of(view)) {
                if self.last_uses[slot] == index {
                    temporaries[slot] = None;
                }
            }
        }
        Ok(())
    }
}
