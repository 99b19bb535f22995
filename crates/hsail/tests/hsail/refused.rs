//! What is refused, and how that is said.

use wavesmith_hsail::{Module, Options};

use crate::{errors, kernel};

#[test]
fn each_rule_has_its_message() {
    let (mut template, mut failures) = ("", Vec::new());
    for line in include_str!("../refused.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
    {
        if let Some(next) = line.strip_prefix("> ") {
            template = next;
        } else if let Some((case, message)) = line.split_once(" ==> ") {
            match Module::assemble(template.replace("CASE", case)) {
                Err(errors)
                    if errors[0].message.contains(message) && errors[0].location.is_some() => {}
                outcome => failures.push(format!(
                    "{line}\n  {:?}",
                    outcome.map_err(|it| it.to_string())
                )),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_message_points_at_the_operand() {
    let expected = "\
<input>:3:14: error: this operand has the type u32, which needs a `$s` register [hsail-operand]
    3 | add_u32 $s0, $d12, 1;
      |              ^~~~";
    assert_eq!(errors(kernel("add_u32 $s0, $d12, 1;")), expected);
}

#[test]
fn later_mistakes_are_found_too() {
    for body in [
        "frob;\nret;\nadd_u32 $s0 1;",
        "add_b32 $s0, 1, 1;\nret;\nret $s0;",
    ] {
        let errors = Module::assemble(kernel(body)).unwrap_err();
        let lines: Vec<_> = errors
            .iter()
            .map(|it| it.location.as_ref().unwrap().line)
            .collect();
        assert_eq!(lines, [3, 5]);
    }
}

#[test]
fn validation_is_apart_from_parsing_and_loading() {
    let options = Options::default();
    let module = Module::parse(kernel("add_b32 $s0, $d1, 2;"), &options).unwrap();
    assert!(module.disassemble().contains("add_b32\t$s0, $d1, 2;"));
    assert!(
        module
            .validate()
            .unwrap_err()
            .to_string()
            .starts_with("<input>:3:1: ")
    );

    let loaded = Module::load(module.brig(), &options).unwrap();
    let message = loaded.validate().unwrap_err().to_string();
    assert!(message.starts_with("<input>:(hsa_code+0x50): error: `add` cannot have the type"));
}
