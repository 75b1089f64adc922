//! Fatbins that are put together here. The end-to-end tests read those of nvcc.

use fold_ptx::fatbin::{Error, length, ptx_of};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::{SAMPLE, mutated};

const PTX: u16 = 1;
const MACHINE_CODE: u16 = 2;
const PLAIN: u64 = 0;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

fn entry(kind: u16, architecture: u32, flags: u64, text: &str) -> Vec<u8> {
    let text = [text.as_bytes(), b"\0"].concat();
    let packed = match flags {
        LZ4 => lz4_flex::block::compress(&text),
        ZSTD => compress_to_vec(&text[..], CompressionLevel::Fastest),
        _ => text.clone(),
    };
    let padded = packed.len().next_multiple_of(8);
    let mut entry = vec![0; 80 + padded];
    let fields = [kind.into(), 80, padded as u64, packed.len() as u64, architecture.into(), flags, text.len() as u64];
    for (offset, field) in [0, 4, 8, 16, 28, 40, 56].into_iter().zip(fields) {
        entry[offset..offset + 8].copy_from_slice(&field.to_le_bytes());
    }
    entry[80..80 + packed.len()].copy_from_slice(&packed);
    entry
}

fn fatbin(entries: &[Vec<u8>]) -> Vec<u8> {
    let entries = entries.concat();
    [&b"\x50\xed\x55\xba\x01\x00\x10\x00"[..], &(entries.len() as u64).to_le_bytes(), &entries].concat()
}

#[test]
fn each_compression_is_undone() {
    for flags in [PLAIN, LZ4, ZSTD] {
        let bytes = fatbin(&[entry(MACHINE_CODE, 75, PLAIN, "code"), entry(PTX, 75, flags, SAMPLE)]);
        assert_eq!(length(&bytes[..16]), Ok(bytes.len() as u64));
        assert_eq!(ptx_of(&bytes, 75), Ok(Some(SAMPLE.into())));
    }
}

#[test]
fn the_ptx_is_the_one_that_a_driver_would_take() {
    let bytes = fatbin(&[80, 60, 90].map(|architecture| entry(PTX, architecture, PLAIN, &architecture.to_string())));
    let chosen =
        [50, 75, 80, 89, 120].map(|device| String::from_utf8(ptx_of(&bytes, device).unwrap().unwrap()).unwrap());
    assert_eq!(chosen, ["60", "60", "80", "80", "90"]);
    assert_eq!(ptx_of(&fatbin(&[entry(MACHINE_CODE, 75, PLAIN, "code")]), 75), Ok(None));
}

#[test]
fn wrong_sizes_are_refused_with_their_offset() {
    let with = |offset: usize, value: u64| {
        let mut bytes = fatbin(&[entry(PTX, 75, ZSTD, SAMPLE)]);
        bytes[offset..offset + 8].copy_from_slice(&value.to_le_bytes());
        ptx_of(&bytes, 75).unwrap_err()
    };
    assert_eq!(with(72, 1 << 40), Error::TooLarge { offset: 16, bytes: 1 << 40 });
    for (field, value, expected) in
        [(0, 1, 0), (8, 1 << 20, 8), (8, u64::MAX, 8), (24, u64::MAX, 16), (72, 9, 96), (72, 1 << 20, 96)]
    {
        let error = with(field, value);
        assert!(matches!(error, Error::Malformed { offset, .. } if offset == expected), "{error}");
    }
}

#[test]
fn damaged_fatbins_are_refused_or_read_within_their_stated_size() {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(3), 0);
    for flags in [PLAIN, LZ4, ZSTD] {
        let original = fatbin(&[entry(MACHINE_CODE, 75, PLAIN, "code"), entry(PTX, 75, flags, &SAMPLE[..700])]);
        for _ in 0..5000 {
            let mut bytes = mutated(&original, &mut random);
            bytes.resize(if random.bool() { original.len() } else { bytes.len() }, 0);
            match ptx_of(&bytes, 75) {
                Ok(text) => assert!(text.is_none_or(|text| text.len() < 1000)),
                Err(Error::Malformed { offset, .. } | Error::TooLarge { offset, .. }) => {
                    assert!(offset <= bytes.len());
                    refused += 1;
                }
                Err(other) => panic!("{other}"),
            }
        }
    }
    assert!(refused > 3000);
}
