//! `matrices.txt`: the shapes, elements, lane layouts and passes of matrix instructions.
//!
//! The table is held against `operations/`: each matrix operation needs exactly one row on each
//! GPU that has it, and the layouts must fill its operands' registers. So a new generation, which
//! inherits opcodes, does not compile until someone states its layouts.

use std::collections::HashMap;

use wavesmith_isa_layout::{Modifier, Role};

use crate::gpus::{GpuSet, Gpus};
use crate::operations::Group;
use crate::table::{Error, Row, camel_case};

const SETTINGS: [&str; 9] = [
    "a", "b", "blocks", "d", "formats", "indices", "narrow", "spaced", "sparse",
];
const UNITS: [&str; 3] = ["xdl", "sgemm", "dgemm"];

/// Stands for the 8-, 6- or 4-bit float that a modifier chooses.
const ANY_FORMAT: &str = "any";

/// An unindented row.
struct Header<'a> {
    row: &'a Row,
    gpus: GpuSet,
    /// M, N and K.
    shape: [u32; 3],
    blocks: u32,
    settings: HashMap<&'a str, &'a str>,
}

pub(crate) fn to_rust(rows: &[Row], groups: &[Group], gpus: &Gpus) -> Result<String, Error> {
    let (mut headers, mut products) = (Vec::new(), Vec::new());
    let mut described: HashMap<&str, GpuSet> = HashMap::new();
    for row in rows {
        if !row.indented {
            headers.push(Header::parse(row, gpus)?);
            continue;
        }
        let header =
            (headers.last()).ok_or_else(|| row.error("no header comes before this row"))?;
        let mut having = 0;
        for (group, set) in homes(&row.words[0], groups, gpus) {
            if set & header.gpus != 0 {
                header.check_registers(row, group)?;
                having |= set & header.gpus;
            }
        }
        let earlier = described.entry(&row.words[0]).or_default();
        if having == 0 || *earlier & having != 0 {
            return Err(row.error("these GPUs lack this operation, or have a row for it already"));
        }
        *earlier |= having;
        products.extend(product_rows(row, headers.len() - 1, having, gpus)?);
    }
    check_complete(&described, groups, gpus)?;

    let families = headers.iter().map(Header::to_rust);
    let families = families.collect::<Result<Vec<_>, _>>()?;
    let array = |name, element, rows: Vec<String>| {
        let (count, rows) = (rows.len(), rows.concat());
        format!("static {name}: [{element}; {count}] = [\n{rows}];\n")
    };
    Ok(array("FAMILIES", "Family", families) + &array("ROWS", "Row", products))
}

/// The groups that hold the operation `name`, with the GPUs that have it there.
fn homes<'a>(name: &str, groups: &'a [Group], gpus: &Gpus) -> Vec<(&'a Group, GpuSet)> {
    let mut found = Vec::new();
    for group in groups {
        for operation in group.operations.iter().filter(|it| it.name == name) {
            let sets = (0..gpus.generations.len()).map(|index| operation.gpus_in(index, gpus));
            found.push((group, sets.fold(0, |all, set| all | set)));
        }
    }
    found
}

fn check_complete(
    described: &HashMap<&str, GpuSet>,
    groups: &[Group],
    gpus: &Gpus,
) -> Result<(), Error> {
    let multiplies = |group: &&Group| {
        let is_matrix = |stem| group.format.starts_with(stem);
        ["mfma", "smfmac", "wmma"].into_iter().any(is_matrix)
            && group.operands.iter().any(|it| it.role == Role::Vdst)
    };
    for operation in groups
        .iter()
        .filter(multiplies)
        .flat_map(|it| &it.operations)
    {
        let covered = described.get(operation.name.as_str()).unwrap_or(&0);
        for generation in 0..gpus.generations.len() {
            let missing = operation.gpus_in(generation, gpus) & !covered;
            if let Some(gpu) = gpus.gpus.get(missing.trailing_zeros() as usize) {
                let message = format!("matrices.txt has no row for it on {}", gpu.name);
                return Err(operation.row.error(message));
            }
        }
    }
    Ok(())
}

/// A row for each of `PASSES[/IF_NARROW][@GPUS]`. A later one takes its GPUs from the earlier.
fn product_rows(
    row: &Row,
    family: usize,
    mut left: GpuSet,
    gpus: &Gpus,
) -> Result<Vec<String>, Error> {
    let (operation, unit) = (camel_case(&row.words[0]), row.word(5)?);
    if !UNITS.contains(&unit) {
        return Err(row.error(format!("`{unit}` is not a unit")));
    }
    let element = |name: &String| match name.as_str() {
        ANY_FORMAT => "Element::Fp8".to_owned(),
        _ => format!("Element::{}", camel_case(name)),
    };
    let elements = Vec::from_iter(row.words[1..5].iter().map(element)).join(", ");
    row.word(6)?;
    let mut rows = Vec::new();
    for word in row.words[6..].iter().rev() {
        let (passes, list) = word.split_once('@').unwrap_or((word, ".."));
        let (passes, if_narrow) = passes.split_once('/').unwrap_or((passes, passes));
        let set = left & gpus.select_list(row, list)?;
        left &= !set;
        rows.push(format!(
            "Row {{ operation: Operation::{operation}, gpus: {set}, family: {family}, \
             elements: [{elements}], unit: Unit::{}, passes: {:?} }},\n",
            camel_case(unit),
            [row.number(passes)?, row.number(if_narrow)?],
        ));
    }
    match left {
        0 => Ok(rows),
        _ => Err(row.error("some GPUs have no passes")),
    }
}

impl<'a> Header<'a> {
    fn parse(row: &'a Row, gpus: &Gpus) -> Result<Self, Error> {
        let sizes = row.word(1)?.split('x').map(|size| row.number(size));
        let shape = sizes.collect::<Result<Vec<_>, _>>()?.try_into();
        let settings = row.words[2..].iter();
        let settings: HashMap<_, _> = settings
            .map(|word| word.split_once('=').unwrap_or((word, "")))
            .collect();
        if let Some(name) = settings.keys().find(|name| !SETTINGS.contains(name)) {
            return Err(row.error(format!("`{name}` means nothing here")));
        }
        Ok(Header {
            row,
            gpus: gpus.select_list(row, &row.words[0])?,
            shape: shape.map_err(|_| row.error("a shape is MxNxK"))?,
            blocks: row.number(settings.get("blocks").unwrap_or(&"1"))?,
            settings,
        })
    }

    fn has(&self, setting: &str) -> bool {
        self.settings.contains_key(setting)
    }

    /// The words for the upper bits of a lane's number, in wave32 and in wave64. A layout that is
    /// not stated is that of A.
    fn lane_bits(&self, setting: &str) -> Result<[Vec<&'a str>; 2], Error> {
        let stated = self.settings.get(setting).or(self.settings.get("a"));
        let text = stated.ok_or_else(|| self.row.error("`a` is missing"))?;
        let (wave32, wave64) = text.split_once('/').unwrap_or((text, text));
        Ok([wave32, wave64].map(|list| list.split(',').collect()))
    }

    fn check_registers(&self, row: &Row, group: &Group) -> Result<(), Error> {
        let [m, n, k] = self.shape;
        let held = if self.has("sparse") { k / 2 } else { k };
        let matrices = [
            (Role::Src0, "a", m * held, row.word(1)?),
            (Role::Src1, "b", n * k, row.word(2)?),
            (Role::Vdst, "d", m * n, row.word(4)?),
        ];
        for (role, setting, count, element) in matrices {
            let bits = match element {
                ANY_FORMAT => 8,
                _ if role == Role::Vdst && self.has("spaced") => 32,
                _ => row.number(element.trim_start_matches(char::is_alphabetic))?,
            };
            let operand = group.operands.iter().find(|it| it.role == role);
            for (wave, lane_bits) in self.lane_bits(setting)?.iter().enumerate() {
                let halvings = lane_bits.iter().filter(|bit| parse_axis(bit).is_some());
                let dwords = ((count * self.blocks / n * bits) >> halvings.count()) / 32;
                if operand.map(|it| u32::from(it.dwords[wave])) != Some(dwords) {
                    let place = &group.header.place;
                    let message = format!("`{setting}` fills {dwords} registers, unlike {place}");
                    return Err(row.error(message));
                }
            }
        }
        Ok(())
    }

    fn layout_to_rust(&self, setting: &str) -> Result<String, Error> {
        let bit = |word: &str| match parse_axis(word) {
            Some((axis, bit)) => Ok(format!("Some(Bit::Of(Axis::{axis}, {bit})), ")),
            None if matches!(word, "copy" | "unused") => {
                Ok(format!("Some(Bit::{}), ", camel_case(word)))
            }
            None => Err(self.row.error(format!("`{word}` is not a bit of a layout"))),
        };
        let mut out = String::new();
        for words in self.lane_bits(setting)? {
            let bits = words.iter().map(|word| bit(word));
            let padding = "None, ".repeat(4_usize.saturating_sub(words.len()));
            out += &format!("[{}{padding}], ", bits.collect::<Result<String, _>>()?);
        }
        Ok(format!("[{out}]"))
    }

    fn to_rust(&self) -> Result<String, Error> {
        let formats = self.settings.get("formats").map(|list| {
            let modifier = |name| match Modifier::from_name(name) {
                Some(_) => Ok(format!("Modifier::{}, ", camel_case(name))),
                None => Err(self.row.error(format!("`{name}` is not a modifier"))),
            };
            list.split(',').map(modifier).collect::<Result<String, _>>()
        });
        let formats = formats.transpose()?;
        let mut out = format!(
            "Family {{ shape: {:?}, blocks: {}, is_sparse: {}, is_spaced: {}, formats: {}",
            self.shape,
            self.blocks,
            self.has("sparse"),
            self.has("spaced"),
            formats.map_or("None".into(), |list| format!("Some([{list}])")),
        );
        for setting in ["a", "b", "d", "narrow", "indices"] {
            out += &format!(", {setting}: {}", self.layout_to_rust(setting)?);
        }
        Ok(out + " },\n")
    }
}

/// `k2` as the variant of `Axis` and the number of the bit.
fn parse_axis(word: &str) -> Option<(&'static str, u8)> {
    let (letter, bit) = word.split_at_checked(1)?;
    let axis = match letter {
        "b" => "Block",
        "m" => "Row",
        "k" => "Depth",
        _ => return None,
    };
    Some((axis, bit.parse().ok()?))
}
