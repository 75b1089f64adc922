//! Prints the timings in `docs/folding.md`: `cargo run --release -p fold-polyhedra --example measure`.

use std::hint::black_box;
use std::time::Instant;

use fold_polyhedra::{Folded, Folder, Touch, overlap};

/// Prints the best time of five, for each of the `count` operations that `work` does.
fn time<T>(name: &str, count: i64, work: impl Fn() -> T) {
    let once = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    println!("{name:40} {:12.1} ns", (0..5).map(once).fold(f64::INFINITY, f64::min) * 1e9 / count as f64);
}

fn noise(seed: i64) -> i64 {
    fastrand::Rng::with_seed(seed as u64).i64(0..1 << 20)
}

fn points(name: &str, columns: i64, address: impl Fn(i64, i64) -> Option<i64>) {
    let all = || (0..1_000_000 / columns).flat_map(|i| (0..columns).map(move |j| (i, j)));
    let stream: Vec<_> = all().filter_map(|(i, j)| Some((i, j, address(i, j)?))).collect();
    time(name, stream.len() as i64, || {
        let mut folder = Folder::new(2, 1);
        for &(i, j, address) in &stream {
            black_box(&mut folder).point(i as u64, &[i], j, address);
        }
        folder.finish()
    });
}

/// Two accesses in a cube of side 1,000.
fn relation(name: &str, addresses: [&str; 2]) {
    let text = |address| format!("exact 3 -> 1 {{ [0, 999] [0, 999] [0, 999] -> {address} in 0..{}/1 }}", i64::MAX);
    let streams: [Folded; 2] = addresses.map(|address| text(address).parse().expect("a well-formed stream"));
    let [source, sink] = streams.each_ref().map(|addresses| Touch { addresses, bytes: 8 });
    time(name, 1, || overlap(source, sink, 3, true));
}

fn main() {
    points("point, affine", 1000, |i, j| Some(8000 * i + 8 * j));
    points("point, affine, rows of 4", 4, |i, j| Some(8000 * i + 8 * j));
    points("point, random address", 1000, |i, j| Some(8 * noise(1000 * i + j)));
    points("point, random guard", 1000, |i, j| (noise(1000 * i + j) % 2 == 0).then_some(8000 * i + 8 * j));
    points("point, two buffers in turn", 1000, |i, j| Some(80_000 * (i % 2) + 8 * j));
    points("point, red-black guard", 1000, |i, j| ((i + j) % 2 == 0).then_some(8000 * i + 8 * j));
    points("point, table of 3", 1000, |i, j| Some(8000 * i + 8 * (j % 3)));
    points("point, linearised in rows of 20", 10_000, |_, k| Some(8 * (k / 20) + 4000 * (k % 20)));
    points("point, packed rows", 1000, |i, j| (j <= i).then_some(4 * i * (i + 1) + 8 * j));
    points("point, packed columns", 1000, |i, j| (j >= i).then_some(4 * j * (j + 1) + 8 * i));
    time("a random stream of 100 points", 1000, || {
        (0..1000).for_each(|seed| {
            let mut folder = Folder::new(2, 1);
            (0..100).for_each(|k| folder.point(k as u64 / 10, &[k / 10], k % 10, 8 * noise(100 * seed + k)));
            black_box(folder.finish());
        })
    });
    time("run, affine", 1_000_000, || {
        let mut folder = Folder::new(2, 1);
        (0..1_000_000).for_each(|i| black_box(&mut folder).run(i as u64, &[i], 0, 1000, 8000 * i, 8));
        folder.finish()
    });
    time("labelled, affine", 1_000_000, || {
        let mut folder = Folder::new(2, 2);
        (0..1000).for_each(|i| (0..1000).for_each(|j| black_box(&mut folder).labelled(&[i, j], &[i - 1, j])));
        folder.finish()
    });
    relation("overlap, c[i][j] with itself", ["8000*x0 + 8*x1"; 2]);
    relation("overlap, a[j][k] with a[i][k]", ["8000*x1 + 8*x2", "8000*x0 + 8*x2"]);
    relation(
        "overlap, unrelated strides",
        ["9824513*x0 + 4728821*x1 + 7152253*x2", "8791907*x0 + 3342147*x1 + 6136517*x2"],
    );
}
