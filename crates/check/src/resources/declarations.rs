//! Descriptors and metadata that contradict themselves, each other or the code.

use foldhash::{HashMap, HashSet};
use wavesmith_base::Diagnostic;
use wavesmith_isa::target::Setting;
use wavesmith_obj::descriptor::{Field, FileKernel, extra_sgprs, max_lds_size};
use wavesmith_obj::elf::{File, FileKind, ReadError};
use wavesmith_obj::metadata::{Kernel, Metadata};

use super::{Usage, faults};
use crate::report::Findings;
use crate::source::Settings;
use crate::tables::findings::*;
use crate::tables::rule::{Rule, Tier};

/// What the address of a kernel's first instruction must be a multiple of.
const ENTRY_ALIGNMENT: u64 = 256;

pub(crate) struct Declarations<'a> {
    file_name: &'a str,
    file: &'a File<'a>,
    settings: Option<Settings<'a>>,
    /// The symbols that the metadata lists, in order.
    symbols: Vec<String>,
    places: HashMap<String, usize>,
}

/// The line that a finding points at.
#[derive(Clone, Copy)]
enum Line {
    Directive(Field),
    Descriptor,
    Key(&'static str),
}

impl<'a> Declarations<'a> {
    pub fn new(
        file_name: &'a str,
        file: &'a File<'a>,
        settings: Option<Settings<'a>>,
    ) -> Result<Declarations<'a>, ReadError> {
        let notes = file.notes()?;
        // Damaged metadata has been refused when the kernels were read.
        let notes = notes.iter().filter(|note| note.is_metadata());
        let kernels = notes
            .filter_map(|note| Metadata::from_note(note.data).ok())
            .flat_map(|it| it.kernels);
        let symbols = Vec::from_iter(kernels.map(|kernel| kernel.symbol));
        let places = symbols
            .iter()
            .cloned()
            .zip(0..symbols.len())
            .rev()
            .collect();
        Ok(Declarations {
            file_name,
            file,
            settings,
            symbols,
            places,
        })
    }

    fn report(
        &self,
        findings: &mut Findings<'_>,
        symbol: &str,
        line: Line,
        (rule, diagnostic): Complaint,
    ) {
        let name = symbol.strip_suffix(".kd").unwrap_or(symbol);
        let location = self.settings.as_ref().and_then(|settings| match line {
            Line::Directive(field) => settings.directive(name.as_bytes(), field.directive()),
            Line::Descriptor => settings.directive(name.as_bytes(), ".amdhsa_kernel"),
            Line::Key(key) => settings.key(*self.places.get(symbol)?, key),
        });
        let diagnostic = match location {
            Some(location) => diagnostic.at(location),
            None => diagnostic.about(self.file_name),
        };
        findings.add(
            rule,
            diagnostic.with_note(format!("the kernel is `{}`", name.escape_debug())),
        );
    }

    /// Reports metadata for kernels that the file does not have.
    pub fn check_list(&self, kernels: &[FileKernel<'_>], findings: &mut Findings<'_>) {
        let present = HashSet::from_iter(kernels.iter().map(|kernel| kernel.symbol.name));
        for symbol in self
            .symbols
            .iter()
            .filter(|symbol| !present.contains(symbol.as_bytes()))
        {
            let rule = match self.file.kind() {
                FileKind::CodeObject => NO_DESCRIPTOR,
                _ => NO_DESCRIPTOR.lowered(Tier::Warning, "another object may bring it"),
            };
            let message = format!(
                "the metadata names `{}`, but there is no such descriptor",
                symbol.escape_debug()
            );
            self.report(
                findings,
                symbol,
                Line::Key(".symbol"),
                complaint(rule, message),
            );
        }
    }

    pub fn check(&self, kernel: &FileKernel<'_>, usage: &Usage, findings: &mut Findings<'_>) {
        let symbol = String::from_utf8_lossy(kernel.symbol.name);
        let mut report = |line, diagnostic| self.report(findings, &symbol, line, diagnostic);
        let descriptor = &kernel.descriptor;
        let (gpu, lds_size) = (descriptor.gpu(), descriptor.lds_size());
        if lds_size > max_lds_size(gpu) {
            let message = format!(
                "the kernel asks for {lds_size} bytes of LDS, but {gpu} has {}",
                max_lds_size(gpu)
            );
            report(
                Line::Directive(Field::GroupSegmentFixedSize),
                complaint(TOO_MUCH_LDS, message),
            );
        }
        if let Some(rule) = self.misalignment(kernel) {
            let message = format!("the kernel's code is not aligned to {ENTRY_ALIGNMENT} bytes");
            let diagnostic = rule.diagnostic(message);
            report(
                Line::Descriptor,
                (
                    rule,
                    diagnostic.with_help("put `.p2align 8` before its label"),
                ),
            );
        }
        if let Some((field, complaint)) = initial_sgprs(kernel) {
            report(Line::Directive(field), complaint);
        }
        match &kernel.metadata {
            Some(metadata) => {
                for (key, message) in contradictions(kernel, metadata) {
                    report(Line::Key(key), complaint(CONTRADICTION, message));
                }
                // These matter only to a runtime that goes by the lower of the two.
                let differences = against_descriptor(kernel, metadata).into_iter();
                for (key, message) in differences.chain(understatements(metadata, usage)) {
                    report(Line::Key(key), complaint(DIFFERENCE, message));
                }
            }
            None if self.symbols.is_empty() => {}
            None => {
                let message =
                    "the metadata does not list this kernel, so a runtime will not find it";
                report(Line::Descriptor, complaint(NOT_LISTED, message));
            }
        }
    }

    fn misalignment(&self, kernel: &FileKernel<'_>) -> Option<Rule> {
        let (id, offset) = kernel.entry?;
        let section = self.file.sections().get(id.index())?;
        let is_fixed =
            self.file.kind() == FileKind::CodeObject || section.alignment >= ENTRY_ALIGNMENT;
        match (
            is_fixed,
            section.address.wrapping_add(offset) % ENTRY_ALIGNMENT,
        ) {
            (true, 0) => None,
            (true, _) => Some(MISALIGNED),
            (false, _) => Some(MAYBE_MISALIGNED),
        }
    }
}

type Complaint = (Rule, Diagnostic);

fn complaint(rule: Rule, message: impl Into<String>) -> Complaint {
    (rule, rule.diagnostic(message))
}

/// What is wrong with the number of SGPRs that a launch fills, and the field to change.
fn initial_sgprs(kernel: &FileKernel<'_>) -> Option<(Field, Complaint)> {
    let descriptor = &kernel.descriptor;
    let runs = descriptor.initial_sgprs().into_iter();
    let user_count = descriptor.get(Field::UserSgprCount).unwrap_or(0);
    let filled = runs
        .map(|run| run.first + run.count)
        .fold(user_count, u32::max);
    let special = extra_sgprs(
        descriptor.gpu(),
        false,
        false,
        kernel.target.xnack == Setting::On,
    );
    let granted = descriptor.sgpr_count().map(|count| count - special);
    let fewest = faults::fewest_initial_sgprs(&kernel.target);
    let (field, rule, message, count) = match granted {
        Some(granted) if filled > granted => (
            Field::NextFreeSgpr,
            INITIAL_SGPRS,
            format!(
                "the launch fills {filled} SGPRs, but the descriptor leaves room for {granted}"
            ),
            filled,
        ),
        _ if filled < fewest => (
            Field::UserSgprCount,
            FEW_INITIAL_SGPRS,
            format!(
                "on {} a wave32 launch that fills fewer than {fewest} SGPRs can go wrong, and \
                 this one fills {filled}",
                descriptor.gpu()
            ),
            user_count + fewest - filled,
        ),
        _ => return None,
    };
    let help = format!("raise `{}` to {count}", field.directive());
    Some((field, (rule, rule.diagnostic(message).with_help(help))))
}

/// A key of the metadata, and what is wrong with it.
type Remark = (&'static str, String);

fn against_descriptor(kernel: &FileKernel<'_>, metadata: &Kernel) -> Vec<Remark> {
    let descriptor = &kernel.descriptor;
    let kernarg_size = match descriptor.kernarg_size() {
        0 => metadata.kernarg_size,
        // Compilers round the metadata's size up, and not the descriptor's.
        size if (size..=size.saturating_add(7)).contains(&metadata.kernarg_size) => {
            metadata.kernarg_size
        }
        size => size,
    };
    let pairs = [
        (".kernarg_segment_size", metadata.kernarg_size, kernarg_size),
        (
            ".group_segment_fixed_size",
            metadata.lds_size,
            descriptor.lds_size(),
        ),
        (
            ".private_segment_fixed_size",
            metadata.scratch_size,
            descriptor.scratch_size(),
        ),
    ];
    let differing = pairs
        .into_iter()
        .filter(|(_, stated, described)| stated != described);
    differing
        .map(|(key, stated, described)| {
            (
                key,
                format!("`{key}` is {stated}, but the descriptor says {described}"),
            )
        })
        .collect()
}

fn contradictions(kernel: &FileKernel<'_>, metadata: &Kernel) -> Vec<Remark> {
    let mut arguments = Vec::from_iter(metadata.arguments.iter().zip(1..).map(
        |(argument, number)| {
            let name = argument.name.as_ref().map_or(number.to_string(), |name| {
                format!("`{}`", name.escape_debug())
            });
            (
                u64::from(argument.offset),
                u64::from(argument.offset) + u64::from(argument.size),
                name,
            )
        },
    ));
    arguments.sort();
    let mut complaints = Vec::new();
    let (stated, lanes) = (metadata.wave_size, kernel.descriptor.wave_size().lanes());
    if stated != lanes {
        complaints.push((
            ".wavefront_size",
            format!("`.wavefront_size` is {stated}, but the descriptor says {lanes}"),
        ));
    }
    if let Some([earlier, later]) = arguments
        .array_windows()
        .find(|[earlier, later]| later.0 < earlier.1)
    {
        complaints.push((
            ".symbol",
            format!(
                "arguments {} and {} overlap at byte {}",
                earlier.2, later.2, later.0
            ),
        ));
    }
    let size = metadata.kernarg_size;
    if let Some((_, end, name)) = arguments.iter().rfind(|argument| argument.1 > size.into()) {
        complaints.push((
            ".kernarg_segment_size",
            format!("`.kernarg_segment_size` is {size}, but argument {name} ends at {end}"),
        ));
    }
    complaints
}

fn understatements(metadata: &Kernel, usage: &Usage) -> impl Iterator<Item = Remark> {
    let counts = [
        (".sgpr_count", metadata.sgpr_count, usage.sgprs.count),
        (".vgpr_count", metadata.vgpr_count, usage.vgprs.count),
    ];
    let too_low = counts.into_iter().filter(|(_, stated, used)| stated < used);
    too_low.map(|(key, stated, used)| {
        (
            key,
            format!("`{key}` is {stated}, but the code uses {used}"),
        )
    })
}
