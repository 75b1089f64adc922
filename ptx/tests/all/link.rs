//! Linking, as for `nvcc -rdc`.

use fold_ptx::{Initial, LinkError, Site, link, parse};

use crate::{body, module};

#[test]
fn the_strongest_symbol_of_a_name_wins() {
    let linked = link(vec![
        module(".extern .func f(); .weak .func g() { ret; } .extern .global .b32 x; .common .global .b8 y[4];"),
        module(".weak .func f() { ret; } .weak .func g() { trap; } .common .global .b8 y[8]; .extern .func free();"),
        module(".visible .func f() { exit; } .visible .global .b32 x = 7;"),
    ]);
    let linked = linked.unwrap();
    let first_opcodes = linked.functions.iter().map(|it| it.body.as_ref().map(|body| &*body.instructions[0].opcode));
    assert_eq!(first_opcodes.collect::<Vec<_>>(), [Some("exit"), Some("ret"), None]);
    assert_eq!((&linked.variables[0].initial[..], linked.variables[1].bytes()), (&[Initial::Bits(7)][..], 8));
}

#[test]
fn private_names_and_file_numbers_stay_apart() {
    let part = |name: &str| {
        module(&format!(
            ".global .b8 text[1]; .global .u64 {name}_pointer = text;
             .visible .func {name}() {{ .reg .b64 a; .loc 1 5 1 \n mov.u64 a, text; }}
             .func hides(.param .b64 text) {{ .reg .b64 a; ld.param.b64 a, [text]; }} .file 1 \"{name}.cu\""
        ))
    };
    let linked = link(vec![part("one"), part("two")]).unwrap();
    let (second_text, text) = (&linked.variables[2].name, |function| linked.text(Site { function, instruction: 0 }));
    assert_ne!(second_text, "text");
    assert!(matches!(&linked.variables[3].initial[0], Initial::Address { name, .. } if name == second_text));
    assert_eq!([text(0), text(2)], ["mov.u64 a, text".into(), format!("mov.u64 a, {second_text}")]);
    assert_eq!(text(3), "ld.param.b64 a, [text]");
    assert_eq!(linked.files[&body(&linked, 2).locations[0].file], "two.cu");
    assert_eq!(parse(linked.to_string().as_bytes()).unwrap().functions.len(), 4);
}

#[test]
fn a_variable_prints_after_those_that_it_points_to() {
    let first = module(".extern .global .u64 middle; .visible .global .u64 top = middle;");
    let second = module(".global .b8 bottom; .visible .global .u64 middle = bottom;");
    let printed = parse(link(vec![first, second]).unwrap().to_string().as_bytes()).unwrap();
    assert_eq!(printed.variables.iter().map(|it| &it.name).collect::<Vec<_>>(), ["bottom", "middle", "top"]);
}

#[test]
fn conflicts_are_named() {
    let function = || module(".visible .func f() { ret; }");
    assert_eq!(link(vec![function(), function()]), Err(LinkError::DefinedTwice("f".into())));
    assert_eq!(link(vec![function(), module(".extern .global .b8 f;")]), Err(LinkError::KindsDiffer("f".into())));
}
