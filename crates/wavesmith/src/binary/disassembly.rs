//! A binary as one source, however many code objects it holds.

use wavesmith_asm::disassemble::{self, Source};
use wavesmith_base::Diagnostic;
use wavesmith_obj::elf::File;

use super::Binary;
use super::member::Member;
use crate::{Target, WaveSize};

/// How [`Binary::disassemble`] prints.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DisassemblyOptions {
    /// Whether a comment after each instruction gives its address and its words.
    pub addresses: bool,
    /// The wave size to print the code for, in place of the one that its kernels have.
    pub wave_size: Option<WaveSize>,
    /// Print only the code for this GPU, and with the `xnack` and `sramecc` that it states.
    pub target: Option<Target>,
}

/// The files that have one target.
struct Group<'m> {
    target: Target,
    members: Vec<&'m Member<'m>>,
    files: Vec<File<'m>>,
}

impl Binary<'_> {
    /// Source that assembles to the same code, data and notes, and can be edited.
    ///
    /// The entries of bundles follow each other, each after a comment that names it. Where they
    /// have several targets, conditions leave the assembler those for the GPU that it is given.
    ///
    /// # Errors
    /// If the file is damaged, or holds no code for the target.
    pub fn disassemble(&self, options: &DisassemblyOptions) -> Result<String, Diagnostic> {
        let members: Vec<Member> = self.members_for(options.target).collect::<Result<_, _>>()?;
        let groups = groups_of(&members)?;
        let mut text = String::new();
        match &groups[..] {
            [] => return Err(self.no_code_for(options.target)),
            [only] => return only.source(options),
            _ => text += "// `wavesmith dis -mcpu=ID` prints the code for one target alone.\n",
        }
        for (index, group) in groups.iter().enumerate() {
            let directive = if index == 0 { ".if" } else { ".elseif" };
            let [major, minor, stepping] = group.target.gpu.version();
            text += &format!(
                "{directive} .amdgcn.gfx_generation_number == {major} \
                 && .amdgcn.gfx_generation_minor == {minor} \
                 && .amdgcn.gfx_generation_stepping == {stepping}\n"
            );
            text += &group.source(options)?;
        }
        Ok(text + ".else\n.error \"there is no code for this GPU here\"\n.endif\n")
    }
}

fn groups_of<'m>(members: &'m [Member<'m>]) -> Result<Vec<Group<'m>>, Diagnostic> {
    let mut groups: Vec<Group> = Vec::new();
    for member in members {
        let Some(file) = member.file()? else { continue };
        let target = member.target_of(&file)?;
        match groups.iter_mut().find(|group| group.target == target) {
            Some(group) => {
                group.members.push(member);
                group.files.push(file);
            }
            None => groups.push(Group {
                target,
                members: vec![member],
                files: vec![file],
            }),
        }
    }
    Ok(groups)
}

impl Group<'_> {
    fn source(&self, options: &DisassemblyOptions) -> Result<String, Diagnostic> {
        let mut printing = disassemble::Options::default();
        (printing.addresses, printing.wave_size) = (options.addresses, options.wave_size);
        let mut source = Source::new(&self.files, &printing);
        for (member, file) in self.members.iter().zip(&self.files) {
            if let Some(id) = member.id {
                source.comment(&format!("Entry {}", id.escape_debug()));
            }
            source.print(file).map_err(|cause| member.error(cause))?;
        }
        Ok(source.finish())
    }
}
