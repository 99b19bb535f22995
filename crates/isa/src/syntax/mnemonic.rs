//! Mnemonics, and the suffixes that ask for an encoding.

use wavesmith_isa_layout::{Quirks, Shape};

use crate::tables::{Form, Name};
use crate::{Encoding, Target};

/// An instruction name that some GPU knows, with its encoding suffix if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mnemonic {
    name: Name,
    suffix: Option<Encoding>,
}

impl Mnemonic {
    /// The mnemonic spelt `name`, in any letter case.
    #[inline]
    pub fn find(name: &[u8]) -> Option<Mnemonic> {
        Name::find(name)
            .map(Mnemonic::plain)
            .or_else(|| Mnemonic::find_suffixed(name))
    }

    fn find_suffixed(name: &[u8]) -> Option<Mnemonic> {
        let (stem, suffix) = split_suffix(name)?;
        Some(Mnemonic {
            name: Name::find(stem)?,
            suffix: Some(suffix),
        })
    }

    /// The name nearest to `name` among those that `target` has.
    pub fn nearest(name: &[u8], target: &Target) -> Option<&'static str> {
        let stem = split_suffix(name).map_or(name, |(stem, _)| stem);
        let wanted = String::from_utf8_lossy(stem).to_lowercase();
        let furthest = (wanted.len() / 4).min(3);
        let candidates = Name::all().filter(|known| {
            known.text().len().abs_diff(wanted.len()) <= furthest
                && known.forms(target.gpu).next().is_some()
        });
        let distances =
            candidates.map(|known| (strsim::osa_distance(known.text(), &wanted), known.text()));
        distances
            .min()
            .filter(|&(distance, _)| distance <= furthest)
            .map(|(_, text)| text)
    }

    pub(crate) fn plain(name: Name) -> Mnemonic {
        Mnemonic { name, suffix: None }
    }

    pub(crate) fn name(self) -> Name {
        self.name
    }

    /// The forms that it stands for on `target`, in the order in which they are tried.
    #[inline]
    pub(crate) fn forms(self, target: &Target) -> impl Iterator<Item = Form> + Clone + use<> {
        let true16 = target.true16;
        self.name.forms(target.gpu).filter(move |form| {
            let shape = form.shape();
            let exists = true16 || !shape.halves || shape.quirks.has(Quirks::HALVES_ALWAYS);
            exists && self.suffix.is_none_or(|suffix| answers_to(shape, suffix))
        })
    }
}

fn split_suffix(name: &[u8]) -> Option<(&[u8], Encoding)> {
    use Encoding::*;
    [E64Dpp, E32, E64, Dpp, Sdwa]
        .into_iter()
        .find_map(|encoding| {
            let (rest, ending) =
                name.split_at_checked(name.len().checked_sub(encoding.name().len())?)?;
            let stem = rest.strip_suffix(b"_")?;
            ending
                .eq_ignore_ascii_case(encoding.name().as_bytes())
                .then_some((stem, encoding))
        })
}

/// LLVM takes `_e64` for every 64-bit vector encoding, and `_e32` for all that is not vector.
fn answers_to(shape: &Shape, suffix: Encoding) -> bool {
    use Encoding::*;
    match shape.encoding {
        E64 | Vop3p | Matrix => suffix == E64,
        Sdwa | Dpp | E64Dpp => suffix == shape.encoding,
        _ => suffix == E32,
    }
}
