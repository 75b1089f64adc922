//! Files, validation and output, on the stored profile of a real run.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use crate::*;

/// The profile of `tests/cli/programs/three_loops.c`. If a change to the model stops it loading, raise
/// [`FORMAT_VERSION`] and store a profile of the new version beside it.
const VERSION_1: &[u8] = include_bytes!("../fixtures/version-1.profile");

fn sample() -> Profile {
    Profile::read_from(VERSION_1).unwrap()
}

fn encoded(profile: &Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    profile.write_to(&mut bytes).unwrap();
    bytes
}

fn read(bytes: &[u8]) -> LoadError {
    Profile::read_from(bytes).unwrap_err()
}

#[test]
fn version_1_keeps_its_meaning() {
    let profile = sample();
    let loops = profile.loops.iter().map(|it| (it.place.function.as_str(), it.iterations, it.parallel.verdict));
    assert_eq!(
        loops.collect::<Vec<_>>(),
        [("fill", 2000, Verdict::Parallel), ("smooth", 1997, Verdict::Serial), ("add_up", 2000, Verdict::Reduction)]
    );
    assert!(profile.run.is_complete());
    assert_eq!(Profile::read_from(&encoded(&profile)[..]).unwrap(), profile);
}

#[test]
fn every_prefix_is_truncated() {
    for length in 0..VERSION_1.len() {
        assert!(matches!(read(&VERSION_1[..length]), LoadError::Truncated), "{length} bytes");
    }
}

#[test]
fn every_changed_byte_is_noticed() {
    for index in 0..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[index] ^= 0x10;
        match (index, read(&bytes)) {
            (0..8, LoadError::NotAProfile)
            | (8..12, LoadError::Newer(_))
            | (16..24, LoadError::Truncated)
            | (12.., LoadError::Corrupt(Flaw::Checksum)) => {}
            (_, error) => panic!("byte {index}: {error}"),
        }
    }
    assert!(matches!(read(&[VERSION_1, b"\n"].concat()), LoadError::Corrupt(Flaw::Checksum)));
}

#[test]
fn a_right_checksum_is_not_trusted() {
    let mut refused = 0;
    for index in 24..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[index] ^= 0x81;
        let checksum = crc32fast::hash(&bytes[24..]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        match Profile::read_from(&bytes[..]) {
            Ok(profile) => profile.accesses.iter().for_each(|access| drop(profile.dimensions(access.context))),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 0);
}

#[test]
fn broken_references_are_flaws() {
    let flaw = |damage: fn(&mut Profile)| {
        let mut profile = sample();
        damage(&mut profile);
        match read(&encoded(&profile)) {
            LoadError::Corrupt(flaw) => flaw,
            other => panic!("{other}"),
        }
    };
    assert_eq!(flaw(|it| it.loops[1].parent = Some(LoopId(3))), Flaw::LoopParent(1));
    assert_eq!(flaw(|it| it.loops[1].parent = Some(LoopId(1))), Flaw::LoopParent(1));
    assert_eq!(flaw(|it| [it.loops[0].parent, it.loops[2].parent] = [2, 0].map(LoopId).map(Some)), Flaw::LoopParent(0));
    assert_eq!(flaw(|it| it.loops[1].parallel.verdict = Verdict::Parallel), Flaw::Verdict(1));
    assert_eq!(flaw(|it| it.contexts[1].parent = Some(ContextId(1))), Flaw::ContextParent(1));
    assert!(matches!(flaw(|it| it.loops.truncate(2)), Flaw::ContextLoop(_)));
    assert_eq!(flaw(|it| it.accesses[0].context = ContextId(u32::MAX)), Flaw::AccessContext(0));
    assert_eq!(flaw(|it| it.accesses[0].through = Some(AccessId(u32::MAX))), Flaw::Through(0));
    assert_eq!(flaw(|it| it.dependences[0].sink = AccessId(u32::MAX)), Flaw::DependenceEnd(0));
    assert_eq!(flaw(|it| it.kernels.push(Kernel::default())), Flaw::Kernel(0));
    let astray = |profile: &mut Profile| {
        let branches = vec![Branch { instructions: vec![0], ..Branch::default() }];
        profile.kernels.push(Kernel { places: vec![Place::default()], branches, ..Kernel::default() });
    };
    assert_eq!(flaw(astray), Flaw::Kernel(0));
}

#[test]
fn launches_that_all_differ_take_bounded_room() {
    let mut kernel = Kernel::default();
    for blocks in 1..=1000 {
        let shape = Some(LaunchShape { grid: [blocks, 1, 1], block: [32, 1, 1], shared_bytes: 0 });
        let counts = WarpCounts { issued: blocks.into(), ..WarpCounts::default() };
        kernel.add_launches(Launches { shape, count: 1, counts, branch_visits: 0 });
    }
    assert_eq!(kernel.launches.len(), Kernel::MOST_LAUNCH_GROUPS + 1);
    assert_eq!(kernel.launches.last().unwrap().shape, None);
    assert_eq!([kernel.launch_count(), kernel.counts().issued], [1000, 500_500]);
}

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("kept");
    fs::write(&path, "old").unwrap();
    let result = Output::prepare(&path).unwrap().write(|file| {
        file.write_all(&[0; 100_000])?;
        Err(io::Error::from(ErrorKind::StorageFull))
    });
    assert!(matches!(result, Err(WriteError::DiskFull)));
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn a_link_and_the_permissions_survive_a_write() {
    let directory = TempDir::new().unwrap();
    let (link, target) = (directory.path().join("link"), directory.path().join("target"));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("target", &link).unwrap();
    Output::prepare(&link).unwrap().write(|file| file.write_all(b"new")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&target).unwrap(), b"new");
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn preparing_creates_nothing() {
    let directory = TempDir::new().unwrap();
    Output::prepare(&directory.path().join("new")).unwrap();
    assert!(matches!(Output::prepare(&directory.path().join("no/new")), Err(WriteError::NoDirectory)));
    assert!(matches!(Output::prepare(directory.path()), Err(WriteError::Directory)));
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 0);
}
