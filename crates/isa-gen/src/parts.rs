//! `resources.txt` and `sizes.txt`: numbers that every GPU must have.

use crate::gpus::Gpus;
use crate::table::{Error, Row, camel_case};

/// A name, its meaning, and its value for each GPU.
type Column<'a, T> = (&'a str, &'a str, Vec<T>);

/// The rows of each name must follow one another.
fn columns<'a, T: Clone>(
    rows: &'a [Row],
    gpus: &Gpus,
    value: impl Fn(&Row) -> Result<T, Error>,
) -> Result<Vec<Column<'a, T>>, Error> {
    let column = |rows: &'a [Row]| {
        let mut values = vec![None; gpus.gpus.len()];
        for row in rows {
            let (set, value) = (gpus.select_list(row, row.word(1)?)?, value(row)?);
            for (_, slot) in values
                .iter_mut()
                .enumerate()
                .filter(|(gpu, _)| set >> gpu & 1 != 0)
            {
                *slot = Some(value.clone());
            }
        }
        let (first, name) = (&rows[0], rows[0].words[0].as_str());
        let given = values.into_iter().zip(&gpus.gpus).map(|(value, gpu)| {
            value.ok_or_else(|| first.error(format!("`{name}` has no row for {}", gpu.name)))
        });
        Ok((
            name,
            first.meaning.as_str(),
            given.collect::<Result<_, _>>()?,
        ))
    };
    rows.chunk_by(|a, b| a.words[0] == b.words[0])
        .map(column)
        .collect()
}

pub(crate) fn sizes_to_rust(rows: &[Row], gpus: &Gpus) -> Result<String, Error> {
    let mut out = String::from("impl Gpu {\n");
    for (name, meaning, counts) in columns(rows, gpus, |row| row.number(row.word(2)?))? {
        out += &format!(
            "/// {meaning}\npub fn {name}(self) -> u32 {{\n{counts:?}[self.index()]\n}}\n"
        );
    }
    Ok(out + "}\n")
}

pub(crate) fn resources_to_rust(rows: &[Row], gpus: &Gpus) -> Result<String, Error> {
    // The lowest bit, the width and the usual value.
    let field = |row: &Row| {
        let usual = row.words.get(3).map_or(Ok(0), |word| row.number(word))?;
        let (high, low) = match row.word(2)?.split_once(':') {
            Some((high, low)) => (row.number(high)?, row.number(low)?),
            None if row.word(2)? == "none" => return Ok([0; 3]),
            None => return Err(row.error("expected HIGH:LOW or `none`")),
        };
        match low <= high && high < 128 {
            true => Ok([low, high + 1 - low, usual]),
            false => Err(row.error("a resource has the bits 127:0")),
        }
    };
    let fields = columns(rows, gpus, field)?;
    let mut out = String::from(
        "/// A field of a buffer resource.\n#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n\
         #[non_exhaustive]\npub enum ResourceField {\n",
    );
    for (name, meaning, _) in &fields {
        out += &format!("/// {meaning}\n{},\n", camel_case(name));
    }
    let by_gpu: Vec<Vec<_>> = (0..gpus.gpus.len())
        .map(|gpu| fields.iter().map(|(.., values)| values[gpu]).collect())
        .collect();
    Ok(format!(
        "{out}}}\nstatic FIELDS: [[[u8; 3]; {}]; {}] = {by_gpu:?};\n",
        fields.len(),
        by_gpu.len()
    ))
}
