//! The tables in `operations/`: groups of operations that share a format and their operands.

use wavesmith_isa_layout::{Accepts, Modifier, Role, Syntax, Trait, Type};

use crate::gpus::{GpuSet, Gpus};
use crate::table::{Error, Row};

const ALL_GPUS: GpuSet = GpuSet::MAX;

/// The attributes of a group that are neither a modifier nor a trait.
const SETTINGS: [&str; 24] = [
    "dpp_vector",
    "ignores",
    "ignores_abs",
    "no_symbol",
    "only_halves",
    "optional",
    "parts",
    "plain",
    "policy",
    "quirk",
    "reads",
    "sext",
    "signed",
    "sized_by",
    "splat",
    "suffixed",
    "unaligned",
    "unpacked",
    "updates",
    "whole",
    "wide_constant",
    "with",
    "without",
    "writes",
];

pub(crate) struct Group {
    pub header: Row,
    pub format: String,
    pub operands: Vec<Operand>,
    pub attributes: Vec<Attribute>,
    pub operations: Vec<Operation>,
}

/// `ROLE[:TYPE[*DWORDS[/IN_WAVE64]][:CLASSES]][@GPUS]`, or `ROLE:SYNTAX`.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub role: Role,
    pub syntax: Syntax,
    pub element: Type,
    /// In wave32 and wave64; zeros leave it to the rules.
    pub dwords: [u8; 2],
    pub accepts: Option<Accepts>,
    pub gpus: GpuSet,
}

/// `NAME[=VALUE][@GPUS]`
pub(crate) struct Attribute {
    pub name: String,
    pub value: String,
    pub gpus: GpuSet,
}

pub(crate) struct Operation {
    pub row: Row,
    pub name: String,
    /// For each generation, the opcode and the GPUs that have it.
    pub opcodes: Vec<Option<(u32, GpuSet)>>,
    /// Its names and traits.
    pub attributes: Vec<Attribute>,
}

pub(crate) fn parse(rows: &[Row], gpus: &Gpus) -> Result<Vec<Group>, Error> {
    let mut groups: Vec<Group> = Vec::new();
    for row in rows {
        if !row.indented {
            groups.push(parse_header(row, gpus)?);
            continue;
        }
        let group = groups
            .last_mut()
            .ok_or_else(|| row.error("no header comes before this row"))?;
        group.operations.push(parse_operation(row, gpus)?);
    }
    Ok(groups)
}

fn parse_header(row: &Row, gpus: &Gpus) -> Result<Group, Error> {
    let (mut operands, mut attributes) = (Vec::new(), Vec::new());
    for word in &row.words[1..] {
        let (text, set) = split_gpus(row, word, gpus)?;
        match Role::from_name(text.split(':').next().unwrap_or(text)) {
            Some(role) => operands.push(parse_operand(row, role, text, set)?),
            None => attributes.push(parse_attribute(row, text, set, |name| {
                SETTINGS.contains(&name) || Modifier::from_name(name).is_some()
            })?),
        }
    }
    Ok(Group {
        header: row.clone(),
        format: row.words[0].clone(),
        operands,
        attributes,
        operations: Vec::new(),
    })
}

fn split_gpus<'a>(row: &Row, word: &'a str, gpus: &Gpus) -> Result<(&'a str, GpuSet), Error> {
    match word.split_once('@') {
        Some((text, list)) => Ok((text, gpus.select_list(row, list)?)),
        None => Ok((word, ALL_GPUS)),
    }
}

fn parse_attribute(
    row: &Row,
    text: &str,
    gpus: GpuSet,
    is_known: impl Fn(&str) -> bool,
) -> Result<Attribute, Error> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    if !is_known(name) && Trait::from_name(name).is_none() {
        return Err(row.error(format!("`{name}` means nothing here")));
    }
    Ok(Attribute {
        name: name.into(),
        value: value.into(),
        gpus,
    })
}

fn parse_operand(row: &Row, role: Role, text: &str, gpus: GpuSet) -> Result<Operand, Error> {
    let mut operand = Operand {
        role,
        syntax: Syntax::Source,
        element: Type::B32,
        dwords: [0, 0],
        accepts: None,
        gpus,
    };
    let mut parts = text.split(':').skip(1);
    let Some(kind) = parts.next().filter(|&kind| kind != "texels") else {
        return Ok(operand);
    };
    if let Some(syntax) = Syntax::from_name(kind) {
        operand.syntax = syntax;
        return Ok(operand);
    }
    let (name, size) = kind.split_once('*').unwrap_or((kind, ""));
    let unknown = || row.error(format!("`{name}` is neither a type nor a syntax"));
    operand.element = Type::from_name(name).ok_or_else(unknown)?;
    operand.dwords = match (size, operand.element) {
        ("", Type::Mask) => [1, 2],
        ("", Type::B64 | Type::I64 | Type::F64 | Type::B32x2 | Type::F32x2) => [2, 2],
        ("", _) => [1, 1],
        _ => {
            let (wave32, wave64) = size.split_once('/').unwrap_or((size, size));
            [row.number(wave32)? as u8, row.number(wave64)? as u8]
        }
    };
    operand.accepts = parts
        .next()
        .map(|letters| parse_classes(row, letters))
        .transpose()?;
    Ok(operand)
}

fn parse_classes(row: &Row, letters: &str) -> Result<Accepts, Error> {
    letters.chars().try_fold(Accepts::NONE, |accepts, letter| {
        let class = match letter {
            'v' => Accepts::VGPR,
            'a' => Accepts::AGPR,
            's' => Accepts::SCALAR,
            'r' => Accepts::SGPR,
            'g' => Accepts::GENERAL,
            'e' => Accepts::ALL_EXEC,
            'm' => Accepts::M0,
            'n' => Accepts::NULL,
            'd' => Accepts::LDS_DIRECT,
            'i' => Accepts::INLINE,
            'l' => Accepts::LITERAL,
            _ => return Err(row.error(format!("`{letter}` is not a class of operands"))),
        };
        Ok(accepts | class)
    })
}

fn parse_operation(row: &Row, gpus: &Gpus) -> Result<Operation, Error> {
    let mut stated = vec![None; gpus.generations.len()];
    let mut attributes = Vec::new();
    for word in &row.words[1..] {
        let entry = word.split_once('=');
        let opcode =
            entry.and_then(|(name, value)| Some((gpus.generation(row, name).ok()?, value)));
        if let Some((generation, value)) = opcode {
            stated[generation] = Some(parse_opcode(row, value, gpus)?);
        } else {
            let (text, set) = split_gpus(row, word, gpus)?;
            let is_name = |name: &str| matches!(name, "name" | "alias" | "not");
            attributes.push(parse_attribute(row, text, set, is_name)?);
        }
    }
    let mut opcodes = Vec::new();
    for (generation, stated) in gpus.generations.iter().zip(stated) {
        let inherited = generation.parent.and_then(|parent| opcodes[parent]);
        opcodes.push(stated.unwrap_or(inherited));
    }
    Ok(Operation {
        row: row.clone(),
        name: row.words[0].clone(),
        opcodes,
        attributes,
    })
}

/// `none`, `OPCODE` or `OPCODE(GPUS)`
fn parse_opcode(row: &Row, text: &str, gpus: &Gpus) -> Result<Option<(u32, GpuSet)>, Error> {
    if text == "none" {
        return Ok(None);
    }
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((opcode, list)) => Ok(Some((row.number(opcode)?, gpus.select_list(row, list)?))),
        None => Ok(Some((row.number(text)?, ALL_GPUS))),
    }
}

impl Operation {
    /// The GPUs of `generation` that have it.
    pub fn gpus_in(&self, generation: usize, gpus: &Gpus) -> GpuSet {
        self.opcodes[generation].map_or(0, |(_, set)| set & gpus.of_generation(generation))
    }

    pub fn attributes_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Attribute> {
        self.attributes
            .iter()
            .filter(move |attribute| attribute.name == name)
    }
}

impl Operand {
    /// An operand that a rule adds.
    pub fn new(role: Role, syntax: Syntax, element: Type, dwords: u8) -> Self {
        Operand {
            role,
            syntax,
            element,
            dwords: [dwords; 2],
            accepts: None,
            gpus: ALL_GPUS,
        }
    }
}
