//! Paths that leave the code, or that the checker cannot follow.

use std::hash::{DefaultHasher, Hash, Hasher};

use wavesmith_base::Diagnostic;
use wavesmith_isa::{Operation, Role};

use crate::footprint::{Flow, Footprint};
use crate::program::{Calls, Flood, Program, Step};
use crate::report::{Findings, Places};
use crate::tables::class;
use crate::{codes, load};

/// `kernel_entries` is sorted.
pub(crate) fn check(places: &Places<'_>, kernel_entries: &[Step], findings: &mut Findings<'_>) {
    let program = places.program;
    for step in load::unknown_jumps(program, kernel_entries) {
        let diagnostic =
            Diagnostic::warning(codes::UNKNOWN_FLOW, "it is not known where this jump goes");
        findings.add_diagnostic(
            places
                .place(diagnostic, step)
                .with_note("what is unfinished here is not followed further"),
        );
    }

    // A piece of code with no symbol may well be meant to go on in another.
    let functions = places
        .image
        .functions
        .iter()
        .filter_map(|function| program.step_at(function.0));
    let starts = functions
        .filter(|&step| program.is_reached(step))
        .chain(kernel_entries.iter().copied());
    let mut last_steps = Vec::new();
    Flood::new(program).run(program, &Vec::from_iter(starts), Calls::Enter, |step| {
        let runs_into_kernel = kernel_entries.binary_search(&(step + 1)).is_ok();
        let falls_out = |next: Step| {
            program.at(next).flow == Flow::Invalid || runs_into_kernel && next == step + 1
        };
        let exits = program
            .successors(step, Calls::Enter)
            .filter(|&next| falls_out(next));
        last_steps.extend(exits.map(|next| (step, next)));
        // A trap or a call need not come back, so compilers put nothing after one.
        !ends_without_saying(program, step)
    });
    last_steps.retain(|&(step, _)| !ends_without_saying(program, step));
    last_steps.sort_unstable();
    if !last_steps.is_empty() {
        let solution = program.facts();
        for (step, next) in last_steps {
            let facts = solution.after(program, step, |facts, step| program.run(facts, step));
            if facts.is_some_and(|facts| program.facts_across(&facts, step, next).is_some()) {
                findings.add_diagnostic(falling_out(places, step, next));
            }
        }
    }

    for step in program.reached_steps() {
        let is_direct = matches!(
            program.at(step).flow,
            Flow::Branch | Flow::Jump | Flow::Call
        );
        let address = program.addresses[step as usize];
        if is_direct
            && program.targets(step).is_empty()
            && !places.image.outward_branches.contains(&address)
        {
            let message = "this branch goes outside the code, or into the middle of an instruction";
            findings
                .add_diagnostic(places.place(Diagnostic::error(codes::BAD_TARGET, message), step));
        }
    }
}

/// Whether `step` is a call or a trap after which there is nothing but alignment.
fn ends_without_saying(program: &Program, step: Step) -> bool {
    let may_not_return =
        program.is_call(step) || program.at(step).operation() == Some(Operation::STrap);
    may_not_return && {
        let next = (step + 1..)
            .find(|&next| !program.at(next).is(class::S_NOP) || program.roots.contains(&next));
        next.is_some_and(|next| {
            program.at(next).flow == Flow::Invalid || program.roots.contains(&next)
        })
    }
}

fn falling_out(places: &Places<'_>, step: Step, next: Step) -> Diagnostic {
    let program = places.program;
    let address = program.addresses[next as usize];
    let section = &places.image.sections[places.image.section_at(address)];
    if program.at(next).instruction.is_none() && address < section.end() {
        let message = format!(
            "control goes on to a word that is no instruction of {}",
            program.model.target.gpu
        );
        let diagnostic = places.place(Diagnostic::warning(codes::UNKNOWN_FLOW, message), step);
        return diagnostic.with_note("the path is not checked beyond it");
    }
    let message = match program.at(next).flow {
        Flow::Invalid => "a path runs off the end of the code",
        _ => "a path runs on into the next kernel",
    };
    let is_alignment = |step: Step| program.at(step).is(class::S_NOP) && places.row(step).is_none();
    let last = (0..=step)
        .rfind(|&step| !is_alignment(step))
        .unwrap_or(step);
    places
        .place(Diagnostic::error(codes::RUNS_OFF, message), last)
        .with_help("end it with `s_endpgm`")
}

/// A hash of which instruction each transfer and root leads to, counting none that may be padding.
pub(crate) fn fingerprint(program: &Program) -> u64 {
    let mut count = 0;
    let ordinals = Vec::from_iter(program.all_steps().map(|step| {
        let ordinal = count;
        count += u32::from(!may_be_padding(program.at(step)));
        ordinal
    }));
    let mut hasher = DefaultHasher::new();
    let transfers = program
        .all_steps()
        .filter(|&step| !matches!(program.at(step).flow, Flow::Next | Flow::Invalid));
    for targets in transfers
        .map(|step| program.targets(step))
        .chain([&program.roots[..]])
    {
        Vec::from_iter(targets.iter().map(|&step| ordinals[step as usize])).hash(&mut hasher);
    }
    hasher.finish()
}

fn may_be_padding(footprint: &Footprint) -> bool {
    let Some(instruction) = footprint.instruction else {
        return false;
    };
    let value = |role| instruction.operand(role).map(|operand| operand.value);
    match instruction.operation() {
        Operation::SMovB32 => footprint.scalar_results == 0,
        Operation::VMovB32 => value(Role::Vdst) == value(Role::Src0),
        // Alignment is filled with it.
        Operation::SCodeEnd => true,
        _ => footprint.is(class::PADDING),
    }
}
