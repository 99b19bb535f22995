//! Clashes and advice in words.

use wavesmith_base::{Diagnostic, Severity};
use wavesmith_isa::Instruction;

use crate::codes;
use crate::model::Counts;
use crate::padding::Padding;
use crate::program::Step;
use crate::report::{Finding, Places};
use crate::tables::counters::{Holds, Queue};
use crate::tables::hazards::{self, Cure, Rule};
use crate::tables::{Certainty, class, usage};
use crate::walk::Clash;
use crate::watch::{Cause, Watch};

/// A longer path is shown by its two ends.
const TRANSFERS_SHOWN: usize = 6;

const WHY_REPLAYED: &str = "with xnack on, a page fault replays the whole run of memory \
                            instructions; a target with `:xnack-` needs nothing here";

pub(crate) fn severity(watch: &Watch) -> Severity {
    match watch.certainty() {
        Certainty::Certain => Severity::Error,
        _ => Severity::Warning,
    }
}

/// What differs from one kind of clash to another.
struct Wording {
    message: String,
    /// What the first instruction does.
    origin: String,
    reason: String,
    doubt: &'static str,
}

/// The finding for `clash`, and for the others at its step that `cure` also cures.
pub(crate) fn clash(places: &Places<'_>, clash: &Clash, cure: &Padding) -> Finding {
    let watch = &clash.watch;
    let wording = match watch.cause {
        Cause::Registers(queue) => held_registers(places, clash, queue),
        Cause::SharedStore(queue) | Cause::Ordering(queue) => Wording {
            message: "a store to the LDS may not have finished at this barrier".to_owned(),
            origin: "the store is here".to_owned(),
            reason: queue_position(clash, queue),
            doubt: "this matters if another wave reads it after the barrier",
        },
        Cause::Hazard(rule, _) => hazard(places, clash, rule),
    };
    let mut diagnostic = places.place(
        Diagnostic::new(severity(watch), watch.code(), wording.message),
        clash.step,
    );
    diagnostic = places.note(diagnostic, watch.origin, wording.origin);
    diagnostic = with_path(places, diagnostic, &clash.path);
    for note in [&wording.reason, wording.doubt]
        .into_iter()
        .filter(|note| !note.is_empty())
    {
        diagnostic = diagnostic.with_note(note);
    }
    let instructions = cure.instructions(&places.program.model);
    let diagnostic = diagnostic.with_help(format!("insert {} before it", listed(&instructions)));
    Finding {
        diagnostic,
        instructions,
    }
}

fn register_name(places: &Places<'_>, clash: &Clash) -> String {
    let (watched, used) = (clash.watch.range, clash.used.range);
    let range = match (watched.is_empty(), used.is_empty()) {
        (true, _) => used,
        (_, true) => watched,
        _ => watched.common(used),
    };
    range.name(places.program.model.target.gpu)
}

fn access(clash: &Clash) -> &'static str {
    if clash.used.writes() {
        "overwritten"
    } else {
        "read"
    }
}

fn held_registers(places: &Places<'_>, clash: &Clash, queue: &Queue) -> Wording {
    let (register, access) = (register_name(places, clash), access(clash));
    let (message, origin) = match queue.holds {
        Holds::Results => (
            format!("{register} is {access} before its load is waited for"),
            "loaded",
        ),
        _ => (
            format!("{register} is {access} while an earlier instruction may still read it"),
            "read",
        ),
    };
    Wording {
        message,
        origin: format!("it is {origin} here"),
        reason: queue_position(clash, queue),
        doubt: queue.doubt,
    }
}

fn queue_position(clash: &Clash, queue: &Queue) -> String {
    match clash.progress.count {
        _ if queue.followed_by == class::NONE => {
            "it can finish out of order, so only a count of 0 covers it".to_owned()
        }
        0 => "nothing follows it in its queue, so only a count of 0 covers it".to_owned(),
        1 => "1 instruction follows it in its queue, so a count of at most 1 covers it".to_owned(),
        count => format!(
            "{count} instructions follow it in its queue, so a count of at most {count} covers it"
        ),
    }
}

fn hazard(places: &Places<'_>, clash: &Clash, rule: &Rule) -> Wording {
    let watch = &clash.watch;
    let mnemonic = |step| {
        places
            .program
            .at(step)
            .instruction
            .map_or("", |it| it.mnemonic())
    };
    let (first, second) = (mnemonic(watch.origin), mnemonic(clash.step));
    let register = register_name(places, clash);
    let mut first_uses = places.program.at(watch.origin).uses.iter();
    let is_result = rule.first.usage & usage::WRITE != 0
        && first_uses.any(|used| used.writes() && used.range == watch.range);
    let first_access = if is_result { "writes" } else { "reads" };
    let message = match (watch.range.is_empty(), clash.used.range.is_empty()) {
        (true, _) => format!("`{second}` comes too soon after `{first}`"),
        (_, true) => format!("`{second}` comes too soon after `{first}` {first_access} {register}"),
        _ => format!(
            "{register} is {} too soon after `{first}` {first_access} it",
            access(clash)
        ),
    };
    let distance = |unit: &str| {
        let plural = if watch.distance == 1 { "" } else { "s" };
        format!(
            "they need {} {unit}{plural} between them, and have {}",
            watch.distance, clash.progress.count
        )
    };
    Wording {
        message,
        origin: "the first of the two is here".to_owned(),
        reason: match rule.cure {
            Cure::Nops if rule.code == hazards::REPLAY => WHY_REPLAYED.to_owned(),
            Cure::Nops => distance("wait state"),
            Cure::VectorNops | Cure::VectorMove => distance("VALU instruction"),
            Cure::Wait(_) | Cure::ScalarMove => String::new(),
        },
        doubt: rule.doubt,
    }
}

fn with_path(places: &Places<'_>, mut diagnostic: Diagnostic, path: &[(Step, Step)]) -> Diagnostic {
    let left_out = path.len().saturating_sub(TRANSFERS_SHOWN);
    let gap = TRANSFERS_SHOWN / 2..TRANSFERS_SHOWN / 2 + left_out;
    for (index, &(from, to)) in path.iter().enumerate() {
        if !gap.contains(&index) {
            let direction = if to <= from { "back to" } else { "to" };
            diagnostic = places.note(
                diagnostic,
                from,
                format!("the path goes {direction} {} from here", places.name(to)),
            );
        } else if index == gap.start {
            diagnostic = diagnostic.with_note(format!("it then takes {left_out} more"));
        }
    }
    diagnostic
}

fn listed(instructions: &[Instruction]) -> String {
    let runs = instructions
        .chunk_by(|one, other| one == other)
        .map(|run| match run {
            [one] => format!("`{one}`"),
            _ => format!("`{}` {} times", run[0], run.len()),
        });
    Vec::from_iter(runs).join(" and ")
}

/// The code of advice about the written padding at `step`.
pub(crate) fn advice_code(places: &Places<'_>, step: Step) -> &'static str {
    match places.program.at(step).delay.counts {
        Counts::NO_WAIT => codes::NEEDLESS_NOP,
        _ => codes::NEEDLESS_WAIT,
    }
}

pub(crate) fn advice(places: &Places<'_>, step: Step, enough: &Padding) -> Finding {
    let code = advice_code(places, step);
    let instructions = enough.instructions(&places.program.model);
    let message = match (code, instructions.is_empty()) {
        (codes::NEEDLESS_NOP, true) => "no hazard needs this nop",
        (codes::NEEDLESS_NOP, false) => "this nop is longer than any hazard needs",
        (_, true) => "no register needs this wait",
        (_, false) => "this wait is stronger than any register needs",
    };
    let help = match instructions.is_empty() {
        true => "remove it".to_owned(),
        false => format!("{} is enough", listed(&instructions)),
    };
    let diagnostic = places
        .place(Diagnostic::warning(code, message), step)
        .with_help(help);
    Finding {
        diagnostic,
        instructions,
    }
}
