//! The events and records tell what the program did.

use std::collections::HashSet;

use fold_folder::event::{Channel, Event, ThreadId};
use fold_profile::Ending;

use crate::support::Sandbox;

/// The numbers that a program prints.
fn run(source: &str, sink: &mut (dyn FnMut(Event<'_>) + Send)) -> Vec<u64> {
    let sandbox = Sandbox::new();
    let behaviour = sandbox.traced(&sandbox.compile(source, &["-O2"]), false, sink).unwrap();
    assert_eq!(behaviour.ending, Ending::Exited(0), "{}", behaviour.stderr);
    behaviour.stdout.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

#[test]
fn system_calls_signals_and_threads_come_in_order() {
    let mut seen = Vec::new();
    let printed = run("effects.c", &mut |event| match event {
        Event::Function(_) | Event::Statics(_) | Event::Records(_) => {}
        _ => seen.push(format!("{event:?}")),
    });
    let [page, shared, descriptor] = printed[..] else { panic!("three numbers are printed") };
    let mut rest = seen.iter();
    for event in [
        Event::Replaced,
        Event::Fresh(page..page + 4096),
        Event::Shared(shared..shared + 8192),
        Event::KernelRead(page..page + 10),
        Event::Io(Channel::Descriptor(descriptor as i32)),
        Event::KernelWrote(page + 100..page + 104),
        Event::KernelWrote(page + 200..page + 206),
        Event::SignalEntered,
        Event::SignalReturned,
        Event::Spawned(ThreadId(1)),
        Event::Switched(ThreadId(1)),
        Event::ThreadEnded,
        Event::Switched(ThreadId(0)),
    ] {
        assert!(rest.any(|seen| *seen == format!("{event:?}")), "{event:?} is missing from {seen:#?}");
    }
    assert!(!seen.contains(&format!("{:?}", Event::Lost)));
}

#[test]
fn records_hold_thread_local_global_and_heap_addresses() {
    let mut words = HashSet::<u64>::new();
    let printed = run("addresses.c", &mut |event| {
        if let Event::Records(records) = event {
            words.extend(records);
        }
    });
    for (index, value) in printed.into_iter().enumerate() {
        assert!(words.contains(&(value ^ 1)), "value {index} was not logged");
    }
}
