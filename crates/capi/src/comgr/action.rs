//! The actions: assembling, and linking.

use std::ffi::c_uint;

use wavesmith::obj::link;
use wavesmith::{Diagnostic, Diagnostics, asm};

use super::action_info::{Info, amd_comgr_action_info_t};
use super::data::{
    AMD_COMGR_DATA_KIND_EXECUTABLE, AMD_COMGR_DATA_KIND_INCLUDE, AMD_COMGR_DATA_KIND_LOG,
    AMD_COMGR_DATA_KIND_RELOCATABLE, AMD_COMGR_DATA_KIND_SOURCE, Data, amd_comgr_data_kind_t,
    amd_comgr_data_set_t,
};
use super::{ERROR, Failure, INVALID, amd_comgr_status_t, guard};
use crate::flags::Flags;

pub type amd_comgr_action_kind_t = c_uint;
pub const AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_RELOCATABLE: amd_comgr_action_kind_t = 0x8;
pub const AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE: amd_comgr_action_kind_t = 0x9;
pub const AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE: amd_comgr_action_kind_t = 0xA;
pub const AMD_COMGR_ACTION_LAST: amd_comgr_action_kind_t = 0xF;

/// comgr 3 dropped two earlier actions, and so numbers ours that much lower.
const DROPPED_BY_VERSION_3: amd_comgr_action_kind_t = 2;

const VERSION_3_HELP: &str = "comgr 3 numbers its actions differently; with its header, compile \
                              with -Damd_comgr_do_action=wavesmith_comgr3_do_action";

/// One action under way.
struct Action {
    info: Info,
    inputs: Vec<Data>,
    outputs: Vec<Data>,
    warnings: Diagnostics,
}

impl Action {
    fn perform(&mut self, kind: amd_comgr_action_kind_t) -> Result<(), Diagnostics> {
        let step = match kind {
            AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE => Action::assemble,
            AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE
            | AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_RELOCATABLE => Action::link,
            _ => {
                let message = format!("wavesmith assembles and links, but has no action {kind}");
                return Err(wrong_action(message));
            }
        };
        let mut flags = Flags::parse(&self.info.options())?;
        flags.link.relocatable |= kind == AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_RELOCATABLE;
        step(self, &flags)
    }

    fn assemble(&mut self, flags: &Flags) -> Result<(), Diagnostics> {
        let mut options = flags.assembler(Some(&self.info.isa_name), &[])?;
        let includes = of_kind(&self.inputs, AMD_COMGR_DATA_KIND_INCLUDE);
        options.include_files = includes
            .map(|data| (data.display_name().into(), data.bytes().into()))
            .collect();
        if !self.info.working_directory.is_empty() {
            let directory = self.info.working_directory.as_str();
            options.include_directories.push(directory.into());
        }
        for source in of_kind(&self.inputs, AMD_COMGR_DATA_KIND_SOURCE) {
            let name = source.display_name();
            let assembly = asm::assemble(&name, source.bytes(), &options)?;
            self.warnings.extend(flags.wanted(assembly.warnings));
            let kind = AMD_COMGR_DATA_KIND_RELOCATABLE;
            self.outputs
                .push(Data::new(kind, name + ".o", assembly.object));
        }
        Ok(())
    }

    fn link(&mut self, flags: &Flags) -> Result<(), Diagnostics> {
        let objects: Vec<_> = of_kind(&self.inputs, AMD_COMGR_DATA_KIND_RELOCATABLE)
            .map(|data| (data.display_name(), data.bytes()))
            .collect();
        if objects.is_empty() {
            return Err(wrong_action("there is no relocatable to link"));
        }
        let inputs = objects
            .iter()
            .map(|(name, bytes)| link::Input::new(name, bytes));
        let linked = link::link(&Vec::from_iter(inputs), &flags.link)?;
        self.warnings
            .extend(flags.wanted(linked.warnings().to_vec().into()));
        let (kind, name) = match flags.link.relocatable {
            true => (AMD_COMGR_DATA_KIND_RELOCATABLE, "a.o"),
            false => (AMD_COMGR_DATA_KIND_EXECUTABLE, "a.so"),
        };
        self.outputs.push(Data::new(kind, name, linked.to_vec()));
        Ok(())
    }
}

fn of_kind(all: &[Data], kind: amd_comgr_data_kind_t) -> impl Iterator<Item = &Data> {
    all.iter().filter(move |data| data.kind == kind)
}

fn wrong_action(message: impl Into<String>) -> Diagnostics {
    Diagnostic::error("wrong-action", message)
        .with_help(VERSION_3_HELP)
        .into()
}

fn do_action(
    kind: amd_comgr_action_kind_t,
    info: Info,
    input: amd_comgr_data_set_t,
    result: amd_comgr_data_set_t,
) -> Result<(), Failure> {
    let lacks_isa =
        kind == AMD_COMGR_ACTION_ASSEMBLE_SOURCE_TO_RELOCATABLE && info.isa_name.is_empty();
    if kind > AMD_COMGR_ACTION_LAST || lacks_isa {
        return Err(INVALID);
    }
    let mut action = Action {
        info,
        inputs: input.members()?,
        outputs: Vec::new(),
        warnings: Diagnostics::default(),
    };
    let errors = action.perform(kind).err().unwrap_or_default();
    if action.info.logging {
        let log = crate::log(&action.warnings) + &crate::log(&errors);
        let log = Data::new(AMD_COMGR_DATA_KIND_LOG, "comgr.log", log.into());
        action.outputs.push(log);
    }
    result.replace(action.outputs)?;
    errors.is_empty().then_some(()).ok_or(ERROR)
}

#[unsafe(no_mangle)]
pub extern "C" fn amd_comgr_do_action(
    kind: amd_comgr_action_kind_t,
    info: amd_comgr_action_info_t,
    input: amd_comgr_data_set_t,
    result: amd_comgr_data_set_t,
) -> amd_comgr_status_t {
    guard(|| do_action(kind, Info::of(info)?, input, result))
}

/// amd_comgr_do_action for a program that is compiled with the header of comgr 3.
#[unsafe(no_mangle)]
pub extern "C" fn wavesmith_comgr3_do_action(
    kind: amd_comgr_action_kind_t,
    info: amd_comgr_action_info_t,
    input: amd_comgr_data_set_t,
    result: amd_comgr_data_set_t,
) -> amd_comgr_status_t {
    amd_comgr_do_action(
        kind.saturating_add(DROPPED_BY_VERSION_3),
        info,
        input,
        result,
    )
}
