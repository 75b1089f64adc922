//! Keeps the score of many verdicts, so that one run shows all that are wrong.

use std::io::{self, Write};

#[derive(Default)]
pub struct Tally {
    right: usize,
    misses: Vec<String>,
    faults: Vec<String>,
}

impl Tally {
    pub fn right(&mut self) {
        self.right += 1;
    }

    /// A verdict that is too cautious, or absent. It lowers the share of right ones.
    pub fn miss(&mut self, description: String) {
        self.misses.push(description);
    }

    /// A verdict that fails the test, whatever the share.
    pub fn fault(&mut self, description: String) {
        self.faults.push(description);
    }

    /// Prints the share of right verdicts, and fails on a fault or a share below `floor`.
    pub fn conclude(self, title: &str, floor: f64) {
        let total = self.right + self.misses.len() + self.faults.len();
        let share = self.right as f64 / total as f64;
        self.misses.iter().for_each(|miss| println!("miss: {miss}"));
        self.faults.iter().for_each(|fault| println!("FAULT: {fault}"));
        // Unlike `eprintln!`, this shows even when the test passes.
        let _ = writeln!(io::stderr(), "{title}: {} of {total} verdicts right ({:.1}%)", self.right, 100.0 * share);
        assert!(self.faults.is_empty(), "{title}: {} faults", self.faults.len());
        assert!(share >= floor, "{title}: the share of right verdicts is below {floor}");
    }
}
