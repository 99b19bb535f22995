//! The tables in `names/`: lists of names for numbers.

use crate::emit::array;
use crate::gpus::{GpuSet, Gpus};
use crate::table::{Error, Row, camel_case};

pub(crate) fn to_rust(rows: &[Row], gpus: &Gpus) -> Result<String, Error> {
    let (mut variants, mut text) = (String::new(), String::new());
    let (mut starts, mut entries) = (Vec::new(), Vec::new());
    for row in rows {
        if !row.indented {
            variants += &format!("{},\n", camel_case(&row.words[0]));
            starts.push(entries.len());
            continue;
        }
        let set = match &row.words[2.min(row.words.len())..] {
            [] => GpuSet::MAX,
            terms => gpus.select(row, terms.iter().map(String::as_str))?,
        };
        for (name, value) in spellings(row)?.into_iter().zip(row.number(row.word(1)?)?..) {
            entries.push((set, value, text.len(), text.len() + name.len()));
            text += &name;
        }
    }
    starts.push(entries.len());
    Ok(format!(
        "#[derive(Clone, Copy, PartialEq, Eq)]\npub(crate) enum Names {{\n{variants}}}\n\
         const TEXT: &str = {text:?};\n{}{}",
        array("LIST_STARTS", "u16", &starts),
        array("ENTRIES", "(u64, u32, u16, u16)", &entries),
    ))
}

/// `mrt0-7` stands for eight names.
fn spellings(row: &Row) -> Result<Vec<String>, Error> {
    let name = &row.words[0];
    let Some((stem, last)) = name.split_once("0-") else {
        return Ok(vec![name.clone()]);
    };
    Ok((0..=row.number(last)?)
        .map(|number| format!("{stem}{number}"))
        .collect())
}
