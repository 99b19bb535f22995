//! Descriptors and metadata that contradict themselves, each other or the code.

use foldhash::{HashMap, HashSet};
use wavesmith_base::{Diagnostic, Severity};
use wavesmith_obj::descriptor::{Field, FileKernel, max_lds_size};
use wavesmith_obj::elf::{File, FileKind, ReadError};
use wavesmith_obj::metadata::{Kernel, Metadata};

use super::Usage;
use crate::codes;
use crate::report::Findings;
use crate::source::Settings;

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
        diagnostic: Diagnostic,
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
        findings.add_diagnostic(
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
            // Another object may bring the descriptor.
            let severity = match self.file.kind() {
                FileKind::CodeObject => Severity::Error,
                _ => Severity::Warning,
            };
            let message = format!(
                "the metadata names `{}`, but there is no such descriptor",
                symbol.escape_debug()
            );
            self.report(
                findings,
                symbol,
                Line::Key(".symbol"),
                Diagnostic::new(severity, codes::METADATA, message),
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
                Diagnostic::error(codes::DESCRIPTOR, message),
            );
        }
        if let Some(severity) = self.misalignment(kernel) {
            let message = format!("the kernel's code is not aligned to {ENTRY_ALIGNMENT} bytes");
            let diagnostic = Diagnostic::new(severity, codes::DESCRIPTOR, message);
            report(
                Line::Descriptor,
                diagnostic.with_help("put `.p2align 8` before its label"),
            );
        }
        match &kernel.metadata {
            Some(metadata) => {
                for (key, message) in contradictions(kernel, metadata) {
                    report(Line::Key(key), Diagnostic::error(codes::METADATA, message));
                }
                // These matter only to a runtime that goes by the lower of the two.
                let differences = against_descriptor(kernel, metadata).into_iter();
                for (key, message) in differences.chain(understatements(metadata, usage)) {
                    report(
                        Line::Key(key),
                        Diagnostic::warning(codes::METADATA, message),
                    );
                }
            }
            None if self.symbols.is_empty() => {}
            None => {
                let message =
                    "the metadata does not list this kernel, so a runtime will not find it";
                report(
                    Line::Descriptor,
                    Diagnostic::warning(codes::METADATA, message),
                );
            }
        }
    }

    fn misalignment(&self, kernel: &FileKernel<'_>) -> Option<Severity> {
        let (id, offset) = kernel.entry?;
        let section = self.file.sections().get(id.index())?;
        let is_fixed =
            self.file.kind() == FileKind::CodeObject || section.alignment >= ENTRY_ALIGNMENT;
        match (
            is_fixed,
            section.address.wrapping_add(offset) % ENTRY_ALIGNMENT,
        ) {
            (true, 0) => None,
            (true, _) => Some(Severity::Error),
            (false, _) => Some(Severity::Warning),
        }
    }
}

/// A key of the metadata, and what is wrong with it.
type Complaint = (&'static str, String);

fn against_descriptor(kernel: &FileKernel<'_>, metadata: &Kernel) -> Vec<Complaint> {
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

fn contradictions(kernel: &FileKernel<'_>, metadata: &Kernel) -> Vec<Complaint> {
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

fn understatements(metadata: &Kernel, usage: &Usage) -> impl Iterator<Item = Complaint> {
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
