//! Looking at what a module holds.

use wavesmith_hsail::{Module, Variable};

use crate::load;

fn declarations<'a>(variables: impl Iterator<Item = Variable<'a>>) -> Vec<String> {
    variables.map(|variable| variable.to_string()).collect()
}

#[test]
fn a_module_can_go_to_another_thread() {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<Module>();
}

#[test]
fn the_header_is_known() {
    let module = load("base_small.brig");
    let header = (module.name(), module.profile(), module.machine_model());
    assert_eq!(header, ("&instructions", "base", "small"));
}

#[test]
fn each_function_stands_once() {
    let module = load("tour.brig");
    let functions: Vec<_> = module
        .functions()
        .map(|it| (it.name(), it.is_definition()))
        .collect();
    assert_eq!(
        functions,
        [
            ("&imported", false),
            ("&first", true),
            ("&second", true),
            ("&sum", true)
        ]
    );

    let sum = module.functions().last().unwrap();
    assert!(!sum.has_program_linkage());
    assert_eq!(declarations(sum.outputs()), ["arg_u32 %total"]);
    assert_eq!(
        declarations(sum.inputs()),
        ["arg_u32 %count", "align(8) arg_u32 %terms[]"]
    );
}

#[test]
fn variables_tell_their_shape() {
    let module = load("tour.brig");
    let named = |name| module.variables().find(|it| it.name() == name).unwrap();
    let weights = named("&weights");
    assert_eq!(
        (weights.segment(), weights.element_type()),
        ("global", "f32")
    );
    assert_eq!(
        (weights.array_length(), weights.size(), weights.alignment()),
        (Some(3), Some(12), 16)
    );
    assert!(weights.is_const() && weights.has_program_linkage());
    assert_eq!(named("&later").array_length(), Some(2));
    assert_eq!(named("&own").array_length(), None);
    assert_eq!(
        (
            named("&elsewhere").size(),
            named("&elsewhere").is_definition()
        ),
        (None, false)
    );
    assert_eq!(module.kernels().next().unwrap().variables().count(), 10);
}

#[test]
fn instructions_tell_their_parts() {
    let module = load("saxpy.brig");
    let kernel = module.kernels().next().unwrap();
    assert_eq!(kernel.instructions().count(), 16);
    let load = kernel.instructions().nth(11).unwrap();
    assert_eq!(
        (load.opcode(), &*load.mnemonic()),
        ("ld", "ld_global_align(4)_const_f32")
    );
    assert_eq!(load.operands().collect::<Vec<_>>(), ["$s3", "[$d1]"]);
    assert_eq!(
        load.to_string(),
        "ld_global_align(4)_const_f32\t$s3, [$d1];"
    );
}
