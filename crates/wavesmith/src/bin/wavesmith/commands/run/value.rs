//! A kernel's arguments on the command line.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Half};
use wavesmith::base::{Limits, OutputFile};
use wavesmith::emu::{Argument, Buffer, Device};

use super::data_file::{self, Source};
use super::npy::{self, Layout};
use crate::failure::Outcome;
use crate::files::{self, Editable};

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
    In(Source),
    InOut(PathBuf),
    Out {
        path: PathBuf,
        size: u64,
        /// What stands before the elements in the file.
        header: Vec<u8>,
    },
    /// A file's contents, by value.
    Contents(Source),
    Direct(Argument),
}

/// A buffer to save when the kernel has ended.
pub struct Output<'a> {
    path: &'a Path,
    form: Form<'a>,
    buffer: Buffer,
}

enum Form<'a> {
    New { header: &'a [u8] },
    AsItWas(Editable<'a>, Layout),
}

/// A value, and the parameter that it is for if that is given.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: Option<String>,
    pub value: Value,
}

impl Named {
    /// A file's name may have a `=` too, but only after a colon.
    pub fn parse(word: OsString) -> Result<Named, String> {
        let named = word.split_once("=").filter(|(name, _)| !name.contains(":"));
        Ok(Named {
            name: named.map(|(name, _)| name.to_string_lossy().into_owned()),
            value: Value::parse(named.map_or(&word, |(_, value)| value))?,
        })
    }
}

impl Value {
    fn parse(word: &OsStr) -> Result<Value, String> {
        let forms =
            "expected in:FILE, out:FILE:BYTES, inout:FILE, or a number such as u32:7 or f32:1.5";
        let (kind, rest) = word
            .split_once(":")
            .filter(|(_, rest)| !rest.is_empty())
            .ok_or(forms)?;
        let (kind, text) = (kind.to_str().ok_or(forms)?, rest.to_string_lossy());
        Ok(match kind {
            "in" => Value::In(Source::parse(rest)),
            "inout" => Value::InOut(data_file::writable(rest)?),
            "out" => {
                let forms = "expected out:FILE:BYTES, or a shape as in out:FILE:64x64xf32";
                let (path, size) = data_file::split_off_last(rest).ok_or(forms)?;
                parse_output(data_file::writable(&path)?, &size).ok_or(forms)?
            }
            "bytes" => Value::Contents(Source::parse(rest)),
            "lds" => Value::Direct(Argument::Lds(
                text.parse().map_err(|_| "expected lds:BYTES")?,
            )),
            _ => {
                let &(_, size, _) = TYPES.iter().find(|(name, ..)| *name == kind).ok_or(forms)?;
                let mut bytes = Vec::new();
                for number in text.split(',') {
                    let bits = parse_number(kind, size, number)
                        .ok_or(format!("`{number}` is no {kind}"))?;
                    bytes.extend(&bits.to_le_bytes()[..size]);
                }
                Value::Direct(Argument::Bytes(bytes))
            }
        })
    }
}

fn parse_output(path: PathBuf, size: &str) -> Option<Value> {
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
    let header = match data_file::is_named_as_array(&path) {
        true => npy::header(element, &shape),
        false => Vec::new(),
    };
    (shape.len() <= MOST_DIMENSIONS).then_some(Value::Out { path, size, header })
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

/// What the kernel is passed, and which buffers to save afterwards. It refuses outputs that would
/// destroy an input or each other.
pub fn upload<'a>(
    values: &[&'a Value],
    device: &Device,
    limits: &Limits,
) -> Outcome<(Vec<Argument>, Vec<Output<'a>>)> {
    let (mut passed, mut outputs) = (Vec::new(), Vec::new());
    for &value in values {
        passed.push(match value {
            Value::Direct(argument) => argument.clone(),
            Value::Contents(source) => {
                Argument::Bytes(source.with_elements(limits, <[u8]>::to_vec)?)
            }
            Value::In(source) => source
                .with_elements(limits, |bytes| device.upload(bytes))??
                .into(),
            Value::Out { path, size, header } => {
                let (buffer, form) = (device.allocate(*size)?, Form::New { header });
                outputs.push(Output { path, form, buffer });
                buffer.into()
            }
            Value::InOut(path) => {
                let file = Editable::read(path, limits)?;
                let layout = data_file::layout(path, file.contents())?;
                let buffer = device.upload(&layout.elements(file.contents()))?;
                let form = Form::AsItWas(file, layout);
                outputs.push(Output { path, form, buffer });
                buffer.into()
            }
        });
    }
    files::check_outputs(outputs.iter().map(|output| output.path))?;
    Ok((passed, outputs))
}

/// No file is replaced until all have been written.
pub fn save(outputs: &[Output<'_>], device: &Device) -> Outcome {
    let written = outputs.iter().map(|output| output.prepare(device));
    let written = written.collect::<Outcome<Vec<_>>>()?;
    for (file, Output { path, .. }) in written.into_iter().zip(outputs) {
        file.commit()
            .map_err(|cause| files::write_failure(path, cause))?;
    }
    Ok(())
}

impl Output<'_> {
    fn prepare(&self, device: &Device) -> Outcome<OutputFile> {
        let elements = device.read::<u8>(self.buffer)?;
        match &self.form {
            Form::AsItWas(old, layout) => {
                old.prepare(&layout.with_elements(old.contents(), &elements))
            }
            Form::New { header } => {
                let mut file = files::create(self.path)?;
                let written = file
                    .write_all(header)
                    .and_then(|()| file.write_all(&elements));
                written.map_err(|cause| files::write_failure(self.path, cause))?;
                Ok(file)
            }
        }
    }
}
