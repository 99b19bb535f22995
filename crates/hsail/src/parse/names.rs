//! What each name stands for, and the references that have to wait for their entry.
//!
//! Of two entries with one name the first is kept, and the validator faults the second.

use hashbrown::HashMap;

use super::scanner::Name;
use crate::brig::{Builder, CodeOffset, Slot};
use crate::fault::{Checked, Rule, quoted, require};

type Scope<'a> = HashMap<&'a [u8], CodeOffset>;

#[derive(Default)]
pub struct Names<'a> {
    module: HashMap<&'a [u8], Global>,
    /// The variables, fbarriers and labels of the kernel or function that is being read.
    body: Option<Scope<'a>>,
    block: Option<Scope<'a>>,
    forward_labels: Vec<(Slot, Name<'a>)>,
    /// References to declarations, which BRIG wants to lead to the definition if one follows.
    early_references: Vec<(Slot, &'a [u8])>,
}

#[derive(Clone, Copy)]
struct Global {
    entry: CodeOffset,
    is_declaration: bool,
}

impl<'a> Names<'a> {
    pub fn is_in_body(&self) -> bool {
        self.body.is_some()
    }

    pub fn enter_body(&mut self) {
        self.body = Some(Scope::new());
    }

    /// Fills in the labels that were used before they were defined.
    pub fn leave_body(&mut self, builder: &mut Builder) -> Checked {
        let scope = self.body.take().unwrap_or_default();
        for (slot, name) in self.forward_labels.drain(..) {
            let Some(&label) = scope.get(name.text) else {
                let message = format!("the label {} is not defined", quoted(name.text));
                return Err(Rule::Name.broken(name.place(), message));
            };
            builder.fill(slot, label);
        }
        Ok(())
    }

    /// False if an arg block is open already.
    pub fn enter_block(&mut self) -> bool {
        self.block.replace(Scope::new()).is_none()
    }

    /// False if no arg block is open.
    pub fn leave_block(&mut self) -> bool {
        self.block.take().is_some()
    }

    /// Makes `name` stand for `entry`, which has been written.
    pub fn define(&mut self, name: &'a [u8], entry: CodeOffset, builder: &Builder) {
        let scope = match name.first() {
            Some(b'&') => return self.define_global(name, entry, builder),
            Some(b'%') => self.block.as_mut().or(self.body.as_mut()),
            _ => self.body.as_mut(),
        };
        if let Some(scope) = scope {
            scope.entry(name).or_insert(entry);
        }
    }

    fn define_global(&mut self, name: &'a [u8], entry: CodeOffset, builder: &Builder) {
        let brig = builder.view();
        let stored = brig.entry(entry);
        let is_declaration = stored.is_declaration();
        let new = Global {
            entry,
            is_declaration,
        };
        let old = self.module.entry(name).or_insert(new);
        if old.is_declaration && !is_declaration && brig.entry(old.entry).is_same_kind(&stored) {
            *old = new;
        }
    }

    /// Makes `slot` refer to what `name` stands for, now or when that is known. Gives the entry,
    /// which for a label may be none yet.
    #[inline]
    pub fn refer(
        &mut self,
        slot: Slot,
        name: Name<'a>,
        builder: &mut Builder,
    ) -> Checked<CodeOffset> {
        let local = |scope: &Option<Scope<'a>>| scope.as_ref()?.get(name.text).copied();
        let entry = match name.text[0] {
            b'&' => self.module.get(name.text).map(|global| {
                if global.is_declaration {
                    self.early_references.push((slot, name.text));
                }
                global.entry
            }),
            b'%' => local(&self.block).or_else(|| local(&self.body)),
            _ => {
                require!(
                    self.is_in_body(),
                    Name,
                    name.place(),
                    "a label can only be used in a kernel or a function"
                );
                let label = local(&self.body);
                if label.is_none() {
                    // HSAILasm stores the name at its first use.
                    builder.add_bytes(name.text);
                    self.forward_labels.push((slot, name));
                }
                Some(label.unwrap_or_default())
            }
        };
        let Some(entry) = entry else {
            let message = format!("{} is not declared before this use", quoted(name.text));
            return Err(Rule::Name.broken(name.place(), message));
        };
        builder.fill(slot, entry);
        Ok(entry)
    }

    pub fn refer_to_definitions(&self, builder: &mut Builder) {
        for (slot, name) in &self.early_references {
            builder.fill(*slot, self.module[name].entry);
        }
    }
}
