//! A kernel's arguments on the command line.

use std::io::Write;
use std::path::{Path, PathBuf};

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Half};
use wavesmith::base::{Limits, OutputFile};
use wavesmith::emu::{Argument, Buffer, Device};

use super::npy;
use crate::failure::{Failure, Outcome};
use crate::files;

/// Each type of number: its name, its size, and NumPy's name. NumPy has no bfloat16.
const TYPES: [(&str, usize, &str); 12] = [
    ("u8", 1, "|u1"),
    ("i8", 1, "|i1"),
    ("u16", 2, "<u2"),
    ("i16", 2, "<i2"),
    ("u32", 4, "<u4"),
    ("i32", 4, "<i4"),
    ("u64", 8, "<u8"),
    ("i64", 8, "<i8"),
    ("f16", 2, "<f2"),
    ("bf16", 2, "<u2"),
    ("f32", 4, "<f4"),
    ("f64", 8, "<f8"),
];

/// NumPy takes no more.
const MOST_DIMENSIONS: usize = 32;

#[derive(Clone, Debug)]
pub enum Value {
    In(PathBuf),
    InOut(PathBuf),
    Out {
        path: PathBuf,
        size: u64,
        npy_header: Vec<u8>,
    },
    /// A file's contents, by value.
    Contents(PathBuf),
    Direct(Argument),
}

/// A buffer to save when the kernel has ended.
pub struct Output<'a> {
    path: &'a Path,
    header: Vec<u8>,
    buffer: Buffer,
}

impl Value {
    pub fn parse(text: &str) -> Result<Value, String> {
        let forms =
            "expected in:FILE, out:FILE:BYTES, inout:FILE, or a number such as u32:7 or f32:1.5";
        let (kind, rest) = text
            .split_once(':')
            .filter(|(_, rest)| !rest.is_empty())
            .ok_or(forms)?;
        Ok(match kind {
            "in" => Value::In(rest.into()),
            "inout" => Value::InOut(rest.into()),
            "out" => parse_output(rest)
                .ok_or("expected out:FILE:BYTES, or a shape as in out:FILE:64x64xf32")?,
            "bytes" => Value::Contents(rest.into()),
            "lds" => Value::Direct(Argument::Lds(
                rest.parse().map_err(|_| "expected lds:BYTES")?,
            )),
            _ => {
                let &(_, size, _) = TYPES.iter().find(|(name, ..)| *name == kind).ok_or(forms)?;
                let mut bytes = Vec::new();
                for number in rest.split(',') {
                    let bits = parse_number(kind, size, number)
                        .ok_or(format!("`{number}` is no {kind}"))?;
                    bytes.extend(&bits.to_le_bytes()[..size]);
                }
                Value::Direct(Argument::Bytes(bytes))
            }
        })
    }

    fn output_path(&self) -> Option<&Path> {
        match self {
            Value::InOut(path) | Value::Out { path, .. } => Some(path),
            _ => None,
        }
    }
}

fn parse_output(text: &str) -> Option<Value> {
    let (path, size) = text.rsplit_once(':').filter(|(path, _)| !path.is_empty())?;
    let typed = TYPES
        .iter()
        .find_map(|row| Some((size.strip_suffix(row.0)?.strip_suffix('x')?, row)));
    let (shape, &(_, each, element)) = typed.unwrap_or((size, &TYPES[0]));
    let shape: Vec<u64> = match typed {
        Some(_) => shape
            .split('x')
            .map(|size| size.parse().ok())
            .collect::<Option<_>>()?,
        None => vec![parse_integer(shape)?.try_into().ok()?],
    };
    let size = shape
        .iter()
        .try_fold(each as u64, |product, &size| product.checked_mul(size))?;
    (shape.len() <= MOST_DIMENSIONS).then(|| Value::Out {
        path: path.into(),
        size,
        npy_header: npy::header(element, &shape),
    })
}

fn parse_integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// The bits of a number, if it fits its type.
fn parse_number(kind: &str, size: usize, text: &str) -> Option<u128> {
    let count = 1_i128 << (8 * size);
    let range = if kind.starts_with('i') {
        -count / 2..count / 2
    } else {
        0..count
    };
    match kind {
        "f16" => text
            .parse::<f64>()
            .ok()
            .and(text.parse::<Half>().ok())
            .map(Float::to_bits),
        "bf16" => text
            .parse::<f64>()
            .ok()
            .and(text.parse::<BFloat>().ok())
            .map(Float::to_bits),
        "f32" => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        "f64" => text.parse::<f64>().ok().map(|value| value.to_bits().into()),
        _ => parse_integer(text)
            .filter(|value| range.contains(value))
            .map(|value| value as u128),
    }
}

/// Refuses outputs that would destroy the kernel's file, an input, or each other.
pub fn check_outputs(values: &[Value], kernel_file: &Path) -> Outcome {
    let mut taken = vec![kernel_file.to_owned()];
    taken.extend(values.iter().filter_map(|value| match value {
        Value::In(path) | Value::Contents(path) => Some(path.clone()),
        _ => None,
    }));
    let outputs: Vec<_> = values.iter().filter_map(Value::output_path).collect();
    for (index, path) in outputs.iter().enumerate() {
        files::refuse_to_overwrite(path, &taken)?;
        let is_device = path.exists() && !path.is_file();
        if outputs[..index].contains(path) && !is_device {
            return Err(Failure::usage(format!(
                "{} is named for two outputs",
                path.display()
            )));
        }
    }
    Ok(())
}

/// What the kernel is passed, and which buffers to save afterwards.
pub fn upload<'a>(
    values: &'a [Value],
    device: &mut Device,
    limits: &Limits,
) -> Outcome<(Vec<Argument>, Vec<Output<'a>>)> {
    let (mut passed, mut outputs) = (Vec::new(), Vec::new());
    for value in values {
        let (buffer, header) = match value {
            Value::Direct(argument) => {
                passed.push(argument.clone());
                continue;
            }
            Value::Contents(path) => {
                passed.push(Argument::Bytes(files::read_within(path, limits)?.to_vec()));
                continue;
            }
            Value::Out {
                path,
                size,
                npy_header,
            } => (
                device.allocate(*size)?,
                if npy::is_named_so(path) {
                    npy_header.clone()
                } else {
                    Vec::new()
                },
            ),
            Value::In(path) | Value::InOut(path) => {
                let file = files::read_within(path, limits)?;
                let (header, elements) = match npy::is_named_so(path) {
                    true => npy::split(&file)
                        .map_err(|cause| Failure::input(format!("{}: {cause}", path.display())))?,
                    false => (&[][..], &*file),
                };
                (device.upload(elements)?, header.to_vec())
            }
        };
        passed.push(buffer.into());
        outputs.extend(value.output_path().map(|path| Output {
            path,
            header,
            buffer,
        }));
    }
    Ok((passed, outputs))
}

/// No file is replaced until all have been written.
pub fn save(outputs: &[Output<'_>], device: &Device) -> Outcome {
    let mut written = Vec::new();
    for Output {
        path,
        header,
        buffer,
    } in outputs
    {
        let bytes = device.read::<u8>(*buffer)?;
        let file = OutputFile::create(path).and_then(|mut file| {
            file.write_all(header)?;
            file.write_all(&bytes)?;
            file.flush().map(|()| file)
        });
        written.push((
            path,
            file.map_err(|cause| files::write_failure(path, cause))?,
        ));
    }
    let commit = |(path, file): (&&Path, OutputFile)| {
        file.commit()
            .map_err(|cause| files::write_failure(path, cause))
    };
    written.into_iter().try_for_each(commit)
}
