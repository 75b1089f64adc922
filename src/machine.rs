//! The cores, vectors and caches of this machine.

use std::fs;
use std::thread::available_parallelism;

use fold_profile::{Cache, Machine};

pub fn this_one() -> Machine {
    let vector_bytes = match () {
        () if is_x86_feature_detected!("avx512f") => 64,
        () if is_x86_feature_detected!("avx2") => 32,
        () => 16,
    };
    let cores = available_parallelism().map_or(1, |cores| cores.get() as u32);
    let indices = (0..).map_while(|index| Some((index, about_cache(index, "type")?)));
    let caches = indices.filter(|(_, kind)| kind != "Instruction").filter_map(|(index, _)| cache(index)).collect();
    Machine { cores, vector_bytes, caches }
}

fn cache(index: u32) -> Option<Cache> {
    let kibibytes: u64 = about_cache(index, "size")?.strip_suffix('K')?.parse().ok()?;
    Some(Cache { bytes: kibibytes << 10, ways: about_cache(index, "ways_of_associativity")?.parse().ok()? })
}

fn about_cache(index: u32, property: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{property}")).ok()?;
    Some(text.trim().to_owned())
}
