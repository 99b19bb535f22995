//! An inspection as tables for people.

use std::fmt::{self, Display, Formatter};

use wavesmith_obj::descriptor::Field;
use wavesmith_obj::metadata::Argument;

use super::{FileReport, Inspection, KernelReport};

const KERNEL_COLUMNS: [&str; 11] = [
    "WAVE",
    "GROUP",
    "VGPRS",
    "AGPRS",
    "SGPRS",
    "LDS",
    "SCRATCH",
    "KERNARG",
    "OCCUPANCY",
    "LIMIT",
    "KERNEL",
];
const ARGUMENT_COLUMNS: [&str; 6] = ["OFFSET", "SIZE", "KIND", "SPACE", "TYPE", "NAME"];

impl Display for Inspection {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (index, file) in self.files.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "\n" })?;
            write_summary(file, out)?;
            if !file.kernels.is_empty() {
                writeln!(out)?;
                write_table(KERNEL_COLUMNS, file.kernels.iter().map(kernel_row), out)?;
            }
            if !out.alternate() {
                file.kernels
                    .iter()
                    .try_for_each(|kernel| write_arguments(kernel, out))?;
            }
        }
        Ok(())
    }
}

fn write_summary(file: &FileReport, out: &mut Formatter<'_>) -> fmt::Result {
    if let Some(entry) = &file.entry {
        write!(out, "{}: ", printable(entry))?;
    }
    if let Some(target) = file.target {
        let (kind, version) = (file.kind(), target.code_object_version);
        write!(out, "{kind} for {target}, version {version}, ")?;
    }
    write!(out, "{} bytes", file.size)?;
    match &file.build_id {
        Some(id) => writeln!(out, ", build id {id}"),
        None => writeln!(out),
    }
}

fn write_arguments(kernel: &KernelReport, out: &mut Formatter<'_>) -> fmt::Result {
    let arguments = kernel
        .metadata
        .as_ref()
        .map_or(&[][..], |metadata| &metadata.arguments);
    if arguments.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nArguments of {}", printable(&kernel.name))?;
    write_table(ARGUMENT_COLUMNS, arguments.iter().map(argument_row), out)
}

fn kernel_row(kernel: &KernelReport) -> [String; 11] {
    let (descriptor, metadata) = (&kernel.descriptor, kernel.metadata.as_ref());
    let used_of = |used: Option<u32>, allocated: Option<u32>| match allocated {
        Some(allocated) => format!("{}/{allocated}", cell(used)),
        None => cell(used),
    };
    let stack = if descriptor.is_set(Field::UsesDynamicStack) {
        "+"
    } else {
        ""
    };
    [
        descriptor.wave_size().lanes().to_string(),
        kernel.workgroup_size.to_string(),
        used_of(
            metadata.map(|stated| stated.vgpr_count),
            Some(descriptor.vgpr_count()),
        ),
        cell(metadata.and_then(|stated| stated.agpr_count)),
        used_of(
            metadata.map(|stated| stated.sgpr_count),
            descriptor.sgpr_count(),
        ),
        descriptor.lds_size().to_string(),
        format!("{}{stack}", descriptor.scratch_size()),
        kernel.kernarg_size().to_string(),
        format!("{}/{}", kernel.occupancy.waves, kernel.occupancy.max_waves),
        cell(kernel.occupancy.limit),
        printable(&kernel.name),
    ]
}

fn argument_row(argument: &Argument) -> [String; 6] {
    let text = |text: Option<&String>| cell(text.map(|text| printable(text)));
    [
        argument.offset.to_string(),
        argument.size.to_string(),
        printable(&argument.kind),
        text(argument.address_space.as_ref()),
        text(argument.type_name.as_ref().or(argument.value_type.as_ref())),
        text(argument.name.as_ref()),
    ]
}

fn cell(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

/// A name from a file must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn write_table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    out: &mut Formatter<'_>,
) -> fmt::Result {
    /// One long cell does not widen its whole column past this.
    const WIDEST: usize = 60;
    let rows: Vec<[String; N]> = [heading.map(String::from)]
        .into_iter()
        .chain(rows)
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count().min(WIDEST))
            .max()
    };
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    for row in &rows {
        for (cell, width) in row[..N - 1].iter().zip(widths) {
            write!(out, "{cell:width$}  ")?;
        }
        writeln!(out, "{}", row[N - 1])?;
    }
    Ok(())
}
