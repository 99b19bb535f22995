//! NumPy's array files: a header, and then the elements as they lie in memory.

use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";

pub fn is_named_so(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("npy"))
}

/// The header and the elements.
pub fn split(file: &[u8]) -> Result<(&[u8], &[u8]), &'static str> {
    const CUT_SHORT: &str = "the array is cut short";
    let (start, length) = match *file
        .strip_prefix(MAGIC)
        .ok_or("this is not a NumPy array")?
    {
        [1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0])),
        [2 | 3, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Err("this version of NumPy's format is unknown"),
    };
    let (header, elements) = file
        .split_at_checked(start + length as usize)
        .ok_or(CUT_SHORT)?;
    let text = String::from_utf8_lossy(&header[start..]);
    if text.contains("'>") || text.contains("'|O") {
        return Err("the array must hold little-endian numbers");
    }
    if stated_size(&text).is_some_and(|size| size > elements.len() as u64) {
        return Err(CUT_SHORT);
    }
    Ok((header, elements))
}

/// The bytes of an array of plain numbers, from `{'descr': '<f4', ..., 'shape': (2, 3), }`.
fn stated_size(header: &str) -> Option<u64> {
    let between = |start, end| Some(header.split_once(start)?.1.split_once(end)?.0);
    let each: u64 = between("'descr': '", '\'')?.get(2..)?.parse().ok()?;
    let mut sizes = between("'shape': (", ')')?
        .split(',')
        .map(str::trim)
        .filter(|size| !size.is_empty());
    sizes.try_fold(each, |product, size| {
        Some(product.saturating_mul(size.parse().ok()?))
    })
}

/// The header of an array in C order. `element` is a type such as `<f4`.
pub fn header(element: &str, shape: &[u64]) -> Vec<u8> {
    let sizes: String = shape.iter().map(|size| format!("{size},")).collect();
    let fields = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({sizes}), }}");
    // The elements start at a multiple of 64 bytes.
    let length = (10 + fields.len() + 1).next_multiple_of(64) - 10;
    let text = format!("{fields:width$}\n", width = length - 1);
    [
        MAGIC,
        &[1, 0],
        &(length as u16).to_le_bytes(),
        text.as_bytes(),
    ]
    .concat()
}
