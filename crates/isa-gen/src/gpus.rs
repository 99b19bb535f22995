//! Generations, GPUs and their capabilities.

use std::path::Path;

use crate::table::{self, Error, Row, camel_case};

/// One bit for each row of `gpus.txt`.
pub(crate) type GpuSet = u64;

pub(crate) struct Generation {
    pub name: String,
    pub parent: Option<usize>,
}

pub(crate) struct Gpu {
    pub name: String,
    pub generation: usize,
    machine: u32,
    version: Vec<u32>,
    other_names: Vec<String>,
    /// If it is generic, the GPUs that run its code.
    members: Vec<String>,
    /// Its own name, or for a retired GPU the name of the one that the tables take it for.
    stands_for: String,
}

struct Capability {
    name: String,
    gpus: GpuSet,
    meaning: String,
}

#[derive(Default)]
pub(crate) struct Gpus {
    pub generations: Vec<Generation>,
    pub gpus: Vec<Gpu>,
    capabilities: Vec<Capability>,
}

impl Gpus {
    pub fn read(tables: &Path) -> Result<Self, Error> {
        let mut all = Gpus::default();
        for row in table::read(&tables.join("generations.txt"))? {
            let parent = row.words.get(1).map(|name| all.generation(&row, name));
            all.generations.push(Generation {
                name: row.words[0].clone(),
                parent: parent.transpose()?,
            });
        }
        for row in table::read(&tables.join("gpus.txt"))? {
            all.add_gpu(&row)?;
        }
        for row in table::read_folder(&tables.join("capabilities"))? {
            all.capabilities.push(Capability {
                name: row.words[0].clone(),
                gpus: all.select(&row, row.words[1..].iter().map(String::as_str))?,
                meaning: row.meaning.clone(),
            });
        }
        Ok(all)
    }

    fn add_gpu(&mut self, row: &Row) -> Result<(), Error> {
        if self.gpus.len() == GpuSet::BITS as usize {
            return Err(row.error("too many GPUs for `GpuSet`: widen it"));
        }
        let version = row.word(3)?.split('.').map(|part| row.number(part));
        let successor = row.words.get(4).and_then(|word| word.strip_prefix('='));
        let rest = row.words[4 + usize::from(successor.is_some())..].iter();
        let members = rest.clone().filter_map(|word| word.strip_prefix('>'));
        self.gpus.push(Gpu {
            members: members.map(str::to_owned).collect(),
            stands_for: successor.unwrap_or(&row.words[0]).to_owned(),
            name: row.words[0].clone(),
            generation: self.generation(row, row.word(1)?)?,
            machine: row.number(row.word(2)?)?,
            version: version.collect::<Result<_, _>>()?,
            other_names: rest
                .filter(|word| !word.starts_with('>'))
                .cloned()
                .collect(),
        });
        Ok(())
    }

    pub fn generation(&self, row: &Row, name: &str) -> Result<usize, Error> {
        let index = self.generations.iter().position(|known| known.name == name);
        index.ok_or_else(|| row.error(format!("`{name}` is not a generation")))
    }

    pub fn matching(&self, wanted: impl Fn(&Gpu) -> bool) -> GpuSet {
        let found = self.gpus.iter().enumerate().filter(|(_, gpu)| wanted(gpu));
        found.fold(0, |set, (index, _)| set | 1 << index)
    }

    /// The GPUs that a list of names, prefixes, generations, ranges and capabilities stands for.
    pub fn select<'a>(
        &self,
        row: &Row,
        terms: impl IntoIterator<Item = &'a str>,
    ) -> Result<GpuSet, Error> {
        let mut set = 0;
        for term in terms {
            match term.strip_prefix('-') {
                Some(excluded) => set &= !self.term(row, excluded)?,
                None => set |= self.term(row, term)?,
            }
        }
        Ok(set)
    }

    /// The same for a list that is joined by commas.
    pub fn select_list(&self, row: &Row, list: &str) -> Result<GpuSet, Error> {
        self.select(row, list.split(','))
    }

    /// The GPUs that have a capability which the rules ask for by name.
    pub fn with(&self, capability: &str) -> GpuSet {
        let found = self
            .capabilities
            .iter()
            .find(|known| known.name == capability);
        found
            .expect("the rules ask only for listed capabilities")
            .gpus
    }

    pub fn of_generation(&self, generation: usize) -> GpuSet {
        self.matching(|gpu| gpu.generation == generation)
    }

    fn term(&self, row: &Row, term: &str) -> Result<GpuSet, Error> {
        if let Some(capability) = self.capabilities.iter().find(|known| known.name == term) {
            return Ok(capability.gpus);
        }
        let set = if let Some((first, last)) = term.split_once("..") {
            let end = |name: &str, open: usize| match name {
                "" => Ok(open),
                _ => self.generation(row, name),
            };
            let range = end(first, 0)?..=end(last, usize::MAX)?;
            self.matching(|gpu| range.contains(&gpu.generation))
        } else if let Some(prefix) = term.strip_suffix('*') {
            self.matching(|gpu| gpu.stands_for.starts_with(prefix))
        } else {
            self.matching(|gpu| {
                gpu.stands_for == term || self.generations[gpu.generation].name == term
            })
        };
        if set == 0 {
            return Err(row.error(format!("`{term}` names no GPU")));
        }
        Ok(set)
    }

    pub fn to_rust(&self) -> String {
        let mut out = String::from(
            "/// A set of GPUs that share one instruction layout.\n\
             #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\n\
             #[non_exhaustive]\npub enum Generation {\n",
        );
        for Generation { name, .. } in &self.generations {
            out += &format!("/// {name}\n{},\n", camel_case(name));
        }
        out += "}\n/// Something that only some GPUs can do.\n\
                #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n\
                #[non_exhaustive]\npub enum Capability {\n";
        for Capability { name, meaning, .. } in &self.capabilities {
            out += &format!("/// {meaning}\n{},\n", camel_case(name));
        }
        out += "}\nconst CAPABILITIES: &[(Capability, &str)] = &[\n";
        for Capability { name, .. } in &self.capabilities {
            out += &format!("(Capability::{}, {name:?}),\n", camel_case(name));
        }
        let sets: Vec<GpuSet> = self.capabilities.iter().map(|known| known.gpus).collect();
        out += &format!("];\nconst GPUS_WITH: [u64; {}] = {sets:?};\n", sets.len());
        out += &format!("static GPUS: [GpuRow; {}] = [\n", self.gpus.len());
        for gpu in &self.gpus {
            out += &format!(
                "GpuRow {{ name: {:?}, other_names: {:?}, generation: Generation::{}, \
                 machine: {}, version: {:?}, is_retired: {}, members: {} }},\n",
                gpu.name,
                gpu.other_names.join(" "),
                camel_case(&self.generations[gpu.generation].name),
                gpu.machine,
                gpu.version,
                gpu.stands_for != gpu.name,
                self.matching(|other| gpu.members.contains(&other.name)),
            );
        }
        out + "];\n"
    }
}
