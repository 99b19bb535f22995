use super::*;

#[test]
fn names_and_numbers_stand_once() {
    let table = Table::get();
    assert_eq!(table.by_name.len(), table.opcodes.len());
    for opcode in &table.opcodes {
        assert_eq!(table.numbered(opcode.number).unwrap().name, opcode.name);
    }
}

#[test]
fn the_standard_opcodes_and_amds_have_no_gaps() {
    let table = Table::get();
    for number in (0..=136).chain(0x8000..=0x8025) {
        assert!(table.numbered(number).is_some(), "opcode {number}");
    }
    assert_eq!(table.opcodes.len(), 137 + 38);
}

#[test]
fn every_suffix_has_a_place_in_the_format() {
    for opcode in &Table::get().opcodes {
        let family = &opcode.family;
        let stored = family.blank.format.fields().unwrap();
        for suffix in &family.suffixes {
            let has_place = match suffix.field {
                Field::Type => true,
                Field::Vector => family.vector_operand.is_some(),
                field => stored.contains(&field),
            };
            assert!(has_place, "{} {:?}", opcode.name, suffix.field);
        }
    }
}

#[test]
fn every_opcode_has_a_form_in_both_models() {
    for opcode in &Table::get().opcodes {
        for model in [Model::SMALL, Model::LARGE] {
            assert!(opcode.family.forms_in(model).count() > 0, "{}", opcode.name);
        }
    }
}
