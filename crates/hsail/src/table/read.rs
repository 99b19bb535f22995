//! Reading the instruction table, whose introduction gives its syntax.
//!
//! The table is part of the program, so a mistake in it is a panic that every test shows.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{
    FIRST_EXTENSION, Family, Form, Length, Opcode, OperandKind, OperandRule, Suffix, Table, Traits,
    Typing, Values,
};
use crate::brig::{Field, Format};
use crate::types::Type;
use crate::vocabulary::{Model, Round, Vocabulary};

type Sets = HashMap<&'static str, &'static str>;

pub fn table(text: &'static str) -> Table {
    let mut table = Table::default();
    let mut sets = Sets::new();
    let mut extension = None;
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let mut lines = text.lines().filter(is_content).peekable();
    while let Some(line) = lines.next() {
        match cut(line, ' ') {
            ("set", set) => sets.extend([cut(set, ' ')]),
            ("extension", name) => extension = Some(name),
            ("op", description) => {
                let (names, description) = cut(description, ':');
                let mut family = family(description);
                family.extension = extension;
                let mut shared = "";
                while let Some(line) = lines.next_if(|line| line.starts_with(' ')) {
                    match line.trim_ascii().strip_prefix("all ") {
                        Some(conditions) => shared = conditions,
                        None => family.add_form(shared, line, &sets),
                    }
                }
                table.add(names, &Arc::new(family));
            }
            _ => panic!("`{line}` is no line of the instruction table"),
        }
    }
    table
}

/// The parts before and after the first `separator`.
fn cut(text: &'static str, separator: char) -> (&'static str, &'static str) {
    let (before, after) = text.split_once(separator).unwrap_or((text, ""));
    (before.trim_ascii(), after.trim_ascii())
}

fn known<T>(word: &str, meaning: Option<T>) -> T {
    meaning.unwrap_or_else(|| panic!("`{word}` has no meaning in the instruction table"))
}

fn field_named(key: &str) -> Option<Field> {
    Field::ALL.iter().copied().find(|field| field.key() == key)
}

impl Table {
    fn add(&mut self, names: &'static str, family: &Arc<Family>) {
        for (name, number) in names.split_ascii_whitespace().map(|pair| cut(pair, '=')) {
            let parsed = match number.strip_prefix("0x") {
                Some(digits) => u16::from_str_radix(digits, 16),
                None => number.parse(),
            };
            let number = known(number, parsed.ok());
            self.by_name.insert(name.as_bytes(), self.opcodes.len());
            let range = &mut self.by_number[usize::from(number / FIRST_EXTENSION)];
            let slot = usize::from(number % FIRST_EXTENSION);
            range.resize(range.len().max(slot + 1), usize::MAX);
            range[slot] = self.opcodes.len();
            self.opcodes.push(Opcode {
                name,
                number,
                family: Arc::clone(family),
            });
        }
    }
}

/// A family without forms, from `FORMAT TRAIT... : SUFFIX...`.
fn family(description: &'static str) -> Family {
    let (storage, suffixes) = cut(description, ':');
    let (format, traits) = cut(storage, ' ');
    let mut family = Family::default();
    family.blank.format = known(format, Format::from_name(format.as_bytes()));
    for word in traits.split_ascii_whitespace() {
        *known(word, family.traits.named(word)) = true;
    }
    for word in suffixes.split_ascii_whitespace() {
        let is_fixed = word.contains('=');
        let (key, default) = cut(word, if is_fixed { '=' } else { '?' });
        let field = known(key, field_named(key));
        if !default.is_empty() {
            family.blank[field] = known(default, field.value_of(default.as_bytes()));
        }
        if !is_fixed {
            let is_optional = word.contains('?');
            family.suffixes.push(Suffix { field, is_optional });
        }
    }
    family.blank[Field::Round] = Round::IMPLIED.0;
    family
}

impl Traits {
    fn named(&mut self, word: &str) -> Option<&mut bool> {
        Some(match word {
            "loads" => &mut self.loads,
            "stores" => &mut self.stores,
            "bounded" => &mut self.bounded,
            "top" => &mut self.top,
            "full_profile" => &mut self.full_profile,
            _ => return None,
        })
    }
}

impl Family {
    fn add_form(&mut self, shared: &'static str, line: &'static str, sets: &Sets) {
        let (conditions, operands) = cut(line, ':');
        let mut form = Form {
            model: None,
            allowed: self.unmentioned(),
            operands: operands.split_ascii_whitespace().map(operand).collect(),
        };
        let conditions = [shared, conditions].map(str::split_ascii_whitespace);
        for (key, list) in conditions.into_iter().flatten().map(|it| cut(it, '=')) {
            if key == "model" {
                form.model = Some(known(list, Model::from_name(list.as_bytes())));
                continue;
            }
            let slot = form.allowed.iter_mut().find(|it| it.0.key() == key);
            let (field, values) = known(key, slot);
            match list {
                "" => values.insert(1),
                _ => *values = listed(*field, list, sets),
            }
        }
        let mut lengths = form.operands.iter().map(|rule| rule.length);
        self.vector_operand = lengths.position(|length| length == Length::Suffix);
        self.forms.push(form);
    }

    /// What each field may be in a form that says nothing of it.
    fn unmentioned(&self) -> Vec<(Field, Values)> {
        let mut fields = vec![Field::Type];
        fields.extend(self.blank.format.fields().unwrap_or_default());
        fields.extend(self.suffixes.iter().map(|suffix| suffix.field));
        fields.sort();
        fields.dedup();
        let allowed = |field: Field| {
            let is_written = self.suffixes.iter().any(|suffix| suffix.field == field);
            let mut values = Values::default();
            if is_written && !field.is_opt_in() {
                values = Values([!1, !0, !0, !0]);
                if field == Field::Equiv || field == Field::NoNull || field.name_of(0).is_some() {
                    values.insert(0);
                }
            } else if field == Field::Round {
                values.extend([Round::NONE.0, Round::IMPLIED.0]);
            } else {
                values.insert(self.blank[field]);
            }
            (field, values)
        };
        fields.into_iter().map(allowed).collect()
    }
}

/// The values of `field` in a list of words and sets.
fn listed(field: Field, list: &'static str, sets: &Sets) -> Values {
    fn add(values: &mut Values, field: Field, list: &'static str, sets: &Sets) {
        for word in list.split(',') {
            match field.value_of(word.as_bytes()) {
                Some(value) => values.insert(value),
                None if word == "none" => values.insert(0),
                None => add(values, field, known(word, sets.get(word).copied()), sets),
            }
        }
    }
    let mut values = Values::default();
    add(&mut values, field, list, sets);
    if field == Field::Round {
        values.insert(Round::IMPLIED.0);
    }
    values
}

fn operand(word: &'static str) -> OperandRule {
    let (word, length) = cut(word, '*');
    let (kind, typing) = cut(word, ':');
    OperandRule {
        kind: known(kind, operand_kind(kind)),
        typing: match typing {
            "" => Typing::Field(Field::Type),
            "mask" => Typing::Mask,
            _ => match Type::from_name(typing.as_bytes()) {
                Some(data_type) => Typing::Fixed(data_type),
                None => Typing::Field(known(typing, field_named(typing))),
            },
        },
        length: match length {
            "" => Length::Scalar,
            "v" => Length::Suffix,
            _ => Length::Fixed(known(length, length.parse().ok())),
        },
    }
}

fn operand_kind(word: &str) -> Option<OperandKind> {
    Some(match word {
        "dest" => OperandKind::Destination,
        "reg" => OperandKind::Register,
        "src" => OperandKind::Source,
        "value" => OperandKind::Value,
        "known" => OperandKind::Known,
        "constant" => OperandKind::Constant,
        "address" => OperandKind::Address,
        "label" => OperandKind::Label,
        "labels" => OperandKind::Labels,
        "arguments" => OperandKind::Arguments,
        "function" => OperandKind::Function,
        "functions" => OperandKind::Functions,
        "signature" => OperandKind::Signature,
        "fbarrier" => OperandKind::Fbarrier,
        "fbarrier_or_reg" => OperandKind::FbarrierOrRegister,
        _ => OperandKind::Below(word.strip_prefix("below")?.parse().ok()?),
    })
}
