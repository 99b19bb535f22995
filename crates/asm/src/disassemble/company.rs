//! Several files in one source. Each was linked by itself, so their names may clash.

use hashbrown::{HashMap, HashSet};
use wavesmith_obj::elf::{Place, Symbol, SymbolKind};

const DESCRIPTOR_SUFFIX: &[u8] = b".kd";

/// What the files that are already printed have used up.
#[derive(Default)]
pub(super) struct Company {
    /// Without [`DESCRIPTOR_SUFFIX`], since a kernel and its descriptor are renamed together.
    names: HashSet<Vec<u8>>,
    files: usize,
    sections: usize,
}

/// How one file keeps apart from those before it.
#[derive(Default)]
pub(super) struct Apart {
    new_names: HashMap<Vec<u8>, Vec<u8>>,
    /// The number that its first section has in labels.
    pub first_section: usize,
}

impl Company {
    /// Takes in a file, whose symbols get its number after their name if that is taken.
    pub fn admit(&mut self, symbols: &[Symbol<'_>], sections: usize) -> Apart {
        let mut apart = Apart {
            new_names: HashMap::new(),
            first_section: self.sections,
        };
        self.files += 1;
        self.sections += sections;
        let is_defined = |symbol: &&Symbol<'_>| {
            symbol.place != Place::Undefined && symbol.kind != SymbolKind::SECTION
        };
        let names = symbols.iter().filter(is_defined).map(|it| it.name);
        let own: HashSet<&[u8]> = names.clone().map(stem).collect();
        for name in names.filter(|name| !name.is_empty() && self.names.contains(stem(name))) {
            let mut renamed = stem(name).to_vec();
            while self.names.contains(&renamed) || own.contains(&renamed[..]) {
                renamed.extend(format!(".file{}", self.files).bytes());
            }
            renamed.extend(&name[stem(name).len()..]);
            apart.new_names.insert(name.to_vec(), renamed);
        }
        let all = own.into_iter().map(|name| stem(apart.name(name)).to_vec());
        self.names.extend(all);
        apart
    }
}

impl Apart {
    /// What the symbol `name` is called in the source.
    pub fn name<'a>(&'a self, name: &'a [u8]) -> &'a [u8] {
        self.new_names.get(name).map_or(name, Vec::as_slice)
    }

    pub fn renames_any(&self) -> bool {
        !self.new_names.is_empty()
    }
}

fn stem(name: &[u8]) -> &[u8] {
    name.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(name)
}
