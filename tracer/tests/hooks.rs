//! Hooks answer the calls of `programs/hooked.c`, with and without translation.

use std::ffi::OsString;

use fold_folder::event::{Channel, Event};
use fold_profile::Ending;
use fold_tracer::{Answer, Argument, Call, Error, Failure, Hooks, Loaded};
use memmap2::MmapMut;

use crate::support::{Behaviour, Sandbox};

#[derive(Default)]
struct Answers {
    shared: Option<(u64, MmapMut)>,
    refuses: Option<&'static str>,
    programs: u32,
}

fn word(call: &mut Call<'_>, address: u64) -> Result<u64, Failure> {
    let mut bytes = [0; 8];
    call.read(address, &mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}

fn reverse(call: &mut Call<'_>, from: u64, to: u64, bytes: usize) -> std::io::Result<()> {
    let mut text = vec![0; bytes];
    call.read(from, &mut text)?;
    text.reverse();
    call.uses("a mirror");
    call.write(to, &text)
}

impl Hooks for Answers {
    fn wants(&self, function: &str) -> bool {
        function.starts_with("hook_")
    }

    fn call(&mut self, function: &str, call: &mut Call<'_>) -> Result<Answer, Failure> {
        let arguments @ [first, second, third, ..] = call.arguments();
        Ok(Answer::Return(match function {
            "hook_sum" => arguments.iter().sum::<u64>() + word(call, call.stack())?,
            "hook_reverse" => {
                assert!(call.has_sibling("hook_share") && !call.has_sibling("hook_nothing"));
                reverse(call, first, second, third as usize).map_or_else(|it| it.raw_os_error().unwrap() as u64, |()| 0)
            }
            "hook_share" => self.shared.insert(call.share(first)?).0,
            "hook_increment_shared" => {
                let last = self.shared.as_mut().unwrap().1.last_mut().unwrap();
                std::mem::replace(last, *last + 1).into()
            }
            "hook_unshare" => {
                let (address, view) = self.shared.take().unwrap();
                call.unshare(address, view.len() as u64).map(|()| 0)?
            }
            "hook_call_twice" => {
                for text in [b"a\0", b"b\0"] {
                    call.call_back(first, vec![Argument::Word(second), Argument::Bytes(text.into())]);
                }
                second
            }
            "hook_until_three" if word(call, second)? < 3 => {
                call.call_back(first, Vec::new());
                return Ok(Answer::Again);
            }
            "hook_until_three" => word(call, second)?,
            "hook_puts" => {
                let puts = call.symbol("puts").unwrap();
                call.call_back(puts, vec![Argument::Bytes(b"from the hook\0".into())]);
                0
            }
            "hook_fail" => return Err("the hook has failed".into()),
            "hook_abandon" => return Ok(Answer::Abandon),
            _ => return Ok(Answer::Original),
        }))
    }

    fn inspect(&mut self, binary: &Loaded<'_>) -> Result<(), Failure> {
        match self.refuses {
            Some(symbol) if binary.has_symbol(symbol) && binary.has_section(".text") => {
                Err(format!("not {}", binary.path().file_name().unwrap().display()).into())
            }
            _ => Ok(()),
        }
    }

    fn result_in_child(&self, function: &str) -> Option<u32> {
        (function == "hook_sum").then_some(100)
    }

    fn replaced(&mut self) {
        self.programs += 1;
    }
}

/// The program and its library.
fn build(sandbox: &Sandbox) -> Vec<OsString> {
    let library = sandbox.compile_to("library.so", "hooked.c", &["-O2", "-DLIBRARY", "-shared", "-fPIC"]);
    [sandbox.compile("hooked.c", &["-O2", "-ldl"]), library].concat()
}

/// Gives the addresses that the program prints.
fn check(behaviour: &Behaviour) -> (u64, u64) {
    assert_eq!(behaviour.ending, Ending::Exited(6), "{}", behaviour.stderr);
    let (addresses, rest) = behaviour.stdout.split_once('\n').unwrap();
    assert_eq!(rest, "from the hook\n8 at exit\n");
    addresses.split_once(' ').map(|(text, shared)| (text.parse().unwrap(), shared.parse().unwrap())).unwrap()
}

#[test]
fn calls_are_answered_without_translation() {
    let (sandbox, mut answers) = (Sandbox::new(), Answers::default());
    check(&sandbox.hooked(&build(&sandbox), &mut answers, None).unwrap());
    assert_eq!(answers.programs, 1, "a shell has become the program");
}

#[test]
fn what_a_hook_does_is_in_the_trace() {
    let (sandbox, mut seen) = (Sandbox::new(), Vec::new());
    let mut sink = |event: Event<'_>| match event {
        Event::Function(_) | Event::Statics(_) | Event::Records(_) => {}
        _ => seen.push(format!("{event:?}")),
    };
    let (text, shared) = check(&sandbox.hooked(&build(&sandbox), &mut Answers::default(), Some(&mut sink)).unwrap());
    let mut rest = seen.iter();
    for event in [
        Event::Io(Channel::Outside("a mirror")),
        Event::KernelWrote(text..text + 3),
        Event::KernelRead(text..text + 3),
        Event::Allocated(shared..shared + 10000),
        Event::Freed(shared),
    ] {
        assert!(rest.any(|seen| *seen == format!("{event:?}")), "{event:?} is missing");
    }
    assert!(!seen.iter().any(|seen| seen == "Lost" || seen.starts_with(&format!("Shared({shared}"))));
}

#[test]
fn a_hook_can_end_the_run() {
    let sandbox = Sandbox::new();
    let [program, library] = &build(&sandbox)[..] else { unreachable!() };
    for translates in [false, true] {
        let run = |argument: &OsString, refuses| {
            let (command, mut answers) =
                ([program.clone(), argument.clone()], Answers { refuses, ..Answers::default() });
            sandbox.hooked(&command, &mut answers, translates.then_some(&mut |_: Event<'_>| {}))
        };
        let message = |result: Result<Behaviour, Error>| result.unwrap_err().to_string();
        assert_eq!(message(run(&"fail".into(), None)), "the hook has failed");
        assert_eq!(message(run(library, Some("from_library"))), "not library.so");
        assert_eq!(run(&"abandon".into(), None).unwrap().ending, Ending::Killed(2));
    }
}
