//! The parser and the printer.

use fold_ptx::{Divergence, Initial, Operand, Site, parse};

use crate::{SAMPLE, body, kernel, mutated};

fn sample_kernel() -> (fold_ptx::Module, usize) {
    let module = parse(SAMPLE.as_bytes()).unwrap();
    let every = module.function("every").unwrap();
    (module, every)
}

#[test]
fn instructions_print_with_their_names_resolved() {
    let (module, function) = sample_kernel();
    let text = |instruction| module.text(Site { function, instruction });
    let texts: Vec<_> = (0..body(&module, function).instructions.len()).map(text).collect();
    for expected in [
        "ld.param.v2.b32 {%v, %v$5}, [options+8]",
        "add.s32 %r2, %v$5, 127",
        "mov.b32 grid$8, %r1",
        "@p bra $L4",
        "setp.eq.and.s32 p$10|%p1, %r2, -1, !p$10",
        "@!p$10 bra $L10",
        "mov.u64 %rd2, grid+8",
        "ld.global.L1::evict_last.f32 %f1, [%rd1+-4]",
        "fma.rn.f32 %f2, %f1, 0f3F800000, 0d4000000000000000",
        "mov.b64 {%r3, _}, %rd2",
        "vadd.u32.u32.u32 %r3, %r3.b1, %r2.h0",
        "tex.2d.v4.f32.f32 {%f1, %f2, %f3, %f4}, [%rd1, {%f1, %f2}]",
        "call (%r4), plus, (%r1, 3)",
    ] {
        assert!(texts.iter().any(|text| text == expected), "no `{expected}` in {texts:#?}");
    }
    let switch = body(&module, function).instructions.iter().position(|it| it.opcode == "brx").unwrap();
    assert_eq!(body(&module, function).instructions[switch].operands[1], Operand::Labels(vec![switch + 1, switch + 2]));
}

#[test]
fn initialisers_take_the_type_of_their_variable() {
    let (module, _) = sample_kernel();
    let variable = |name| module.variables.iter().find(|it| it.name == name).unwrap();
    let grid = |offset, byte| Initial::Address { name: "grid".into(), offset, is_generic: true, byte };
    assert_eq!(variable("grid").initial, [1, 0xffff_fffe, 0, 16, 8, 3].map(Initial::Bits));
    assert_eq!((variable("pointers").elements, &variable("pointers").initial[0]), (Some(2), &grid(4, None)));
    assert_eq!(variable("packed").initial, [Initial::Bits(7), grid(0, Some(0)), grid(0, Some(1))]);
    assert_eq!(variable("scale").initial, [Initial::Bits(1.5f32.to_bits().into())]);
    assert!(variable("scale").is_managed);
    assert_eq!(variable("pair").initial, [-0.25f64, 1.0].map(|value| Initial::Bits(value.to_bits())));
    assert_eq!((variable("pair").alignment, variable("dynamic").elements), (16, Some(0)));
}

#[test]
fn source_lines_and_aliases_survive_printing() {
    let (original, function) = sample_kernel();
    let reparsed = parse(original.to_string().as_bytes()).unwrap();
    assert_eq!(reparsed.to_string(), original.to_string());
    for module in [original, reparsed] {
        let every = body(&module, function);
        let (mut chain, mut next) = (Vec::new(), every.instructions[4].location);
        while let Some(at) = next.map(|id| &every.locations[id.0 as usize]) {
            chain.push((&*module.files[&at.file], at.line, at.inlined.as_ref().map(|it| &*it.0)));
            next = at.inlined.as_ref().map(|it| it.1);
        }
        let helper = "/include/helper.h";
        assert_eq!(chain, [(helper, 7, Some("low")), (helper, 5, Some("top")), ("café \"x\".cu", 10, None)]);
        assert_eq!(body(&module, module.function("double").unwrap()).instructions[1].opcode, "shl");
    }
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let windows = SAMPLE.replace('\n', "\r\n");
    let saved = [b"\xef\xbb\xbf/* caf\xe9 */", windows.as_bytes(), b"// na\xefve\0\0"].concat();
    assert_eq!(parse(&saved), parse(SAMPLE.as_bytes()));
    let wide: Vec<u8> = "\u{feff}.version 8.0".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(parse(&wide).unwrap_err().message.contains("UTF-16"));
}

#[test]
fn only_the_registers_that_are_used_cost_anything() {
    let module = kernel(".reg .b32 %many<4000000000>; frobnicate.twice %many3999999999;", "");
    assert_eq!(body(&module, 0).registers.len(), 1);
}

#[test]
fn errors_name_their_place_and_cause() {
    for (text, expected) in [
        (".entry k() { mov.u32 %r1, 0; }", "column 22: `%r1` is not declared"),
        (".entry k() { .reg .b32 %r<2>; mov.u32 %r2, 0; }", "column 39: `%r2` is not declared"),
        (".entry k() { { out: } bra out; }", "column 27: `out` is not a label in this scope"),
        (".entry k() { a: a: }", "column 17: `a` is declared twice"),
        (".entry k() { ret; ", "column 19: expected an instruction, a declaration or `}`, found the end of the text"),
        (".entry k() { } .entry k() { }", "column 23: `k` is defined twice"),
        (".global .u33 x;", "column 9: `.u33` is not a type"),
        (".global .align 3 .b8 x;", "column 16: `3` is not a power of two"),
        (".global .b8 x[1] = {1, 2};", "column 24: the array has only 1 elements"),
        (".global .b8 x = 1 / 0;", "column 19: `/` cannot take these operands"),
        (
            ".global .b64 x = 99999999999999999999;",
            "column 18: `99999999999999999999` is not a number of at most 64 bits",
        ),
        (".global .b8 x[9999999][9999999];", "column 13: `x` is larger than the limit of 1 TiB"),
        (".global .b8 x[2][99999999] = {{1}, {1}};", "column 36: the initialisers pass the limit of 16777216 elements"),
        (".address_size 32", "column 15: expected `64`, found `32`"),
        ("/* open", "column 1: expected a declaration, found a comment that is not closed"),
        (".file 1 \"open", "column 9: expected a string, found a string that is not closed"),
        ("é", "column 1: expected a declaration, found the byte 0xc3"),
    ] {
        let error = parse(format!(".version 8.0\n{text}").as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), format!("line 2, {expected}"));
    }
}

#[test]
fn deep_nesting_is_refused() {
    for (start, open) in [
        (".entry k() ", "{"),
        (".entry k() { mov ", "["),
        (".entry k() { mov ", "{"),
        (".global .b8 x = ", "("),
        (".global .b8 x = ", "-"),
    ] {
        let error = parse(format!(".version 8.0 {start}{}", open.repeat(100_000)).as_bytes()).unwrap_err();
        assert!(error.message.contains("limit of 100 levels"), "{error}");
    }
    assert!(parse(format!(".version 8.0 {}", "// x\n/**/".repeat(100_000)).as_bytes()).is_ok());
}

#[test]
fn damaged_text_is_refused_or_else_prints_and_is_analysed() {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..6000 {
        let text = mutated(SAMPLE.as_bytes(), &mut random);
        let module = match parse(&text) {
            Ok(module) => module,
            Err(error) => {
                let line = text.split(|&byte| byte == b'\n').nth(error.line as usize - 1).unwrap();
                assert!((1..=line.len() + 1).contains(&(error.column as usize)), "{error}");
                continue;
            }
        };
        let printed = module.to_string();
        let reparsed = parse(printed.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{printed}"));
        assert_eq!(reparsed.to_string(), printed);
        for function in 0..module.functions.len() {
            assert!(!Divergence::of(&module, function, random.bool().then_some([5, 7, 2])).is_too_large());
        }
        accepted += 1;
    }
    assert!(accepted > 500, "only {accepted} texts got past the parser");
}
