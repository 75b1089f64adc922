//! What only happens on a terminal: Ctrl-C, progress, colours and fitting the window.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

use anstream::adapter::strip_str;
use nix::pty::{Winsize, openpty};
use nix::sys::signal::Signal;
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};
use serde_json::json;

use super::{assert_contains, with_profile, with_program};
use crate::support::{Build, FOLD, Scratch, in_repository};

const ROWS: u16 = 24;
const COLUMNS: u16 = 80;

/// fold in the foreground of a terminal of its own. Dropping it kills fold.
struct Terminal {
    fold: Child,
    device: File,
    shown: Vec<u8>,
}

impl Terminal {
    fn start(scratch: &Scratch, arguments: &[&str]) -> Self {
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        let ends = openpty(&size, None).unwrap();
        // A terminal drops its pending output after it has sent SIGINT, which on a busy machine can hit the summary.
        let mut modes = tcgetattr(&ends.slave).unwrap();
        modes.local_flags |= LocalFlags::NOFLSH;
        tcsetattr(&ends.slave, SetArg::TCSANOW, &modes).unwrap();
        let end = || ends.slave.try_clone().unwrap();
        // Unlike the ends themselves, their copies stay out of the programs that other tests start.
        let device = File::from(ends.master.try_clone().unwrap());
        let mut command = scratch.command("setsid");
        // A test suite that runs in the background inherits an ignored SIGINT.
        command.args(["--ctty", "env", "--default-signal=INT", "TERM=xterm", FOLD]).args(arguments);
        let fold = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        Self { fold, device, shown: Vec::new() }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.shown).into_owned()
    }

    fn wait_for(&mut self, text: &str) {
        while !self.text().contains(text) {
            let mut buffer = [0; 4096];
            let count = self.device.read(&mut buffer).unwrap_or(0);
            assert!(count > 0, "{text:?} never came:\n{}", self.text());
            self.shown.extend(&buffer[..count]);
        }
    }

    fn press_ctrl_c(&mut self) {
        self.device.write_all(b"\x03").unwrap();
    }

    fn finish(&mut self) -> ExitStatus {
        // The input of a terminal ends in an error.
        let _ = self.device.read_to_end(&mut self.shown);
        self.fold.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.fold.kill().and_then(|()| self.fold.wait());
    }
}

#[test]
fn a_long_run_shows_progress_until_ctrl_c_ends_it() {
    let scratch = with_program("endings");
    let mut terminal = Terminal::start(&scratch, &["run", "./endings", "spin"]);
    terminal.wait_for("ready");
    terminal.wait_for("fold: traced");
    terminal.press_ctrl_c();
    assert_eq!(terminal.finish().signal(), Some(Signal::SIGINT as i32), "{}", terminal.text());
    assert_contains(&terminal.text(), &["incomplete", "SIGINT", "endings.c:"]);
    assert_eq!(scratch.report()["run"]["complete"], false);
}

#[test]
fn a_program_that_catches_ctrl_c_keeps_its_status() {
    let scratch = with_program("endings");
    let mut terminal = Terminal::start(&scratch, &["run", "./endings", "catch"]);
    terminal.wait_for("ready");
    terminal.press_ctrl_c();
    assert_eq!(terminal.finish().code(), Some(3), "{}", terminal.text());
    assert_contains(&terminal.text(), &["caught", "the run was interrupted"]);
    let run = &scratch.report()["run"];
    assert_eq!(json!([run["complete"], run["exit_code"]]), json!([false, 3]));
}

#[test]
fn the_report_is_coloured_and_fits_the_window() {
    let scratch = Scratch::new();
    Build::GCC_O2.compile(&scratch, &in_repository("samples/heat.c"));
    scratch.shell(r#""$FOLD" run ./heat 60 10"#);
    let mut terminal = Terminal::start(&scratch, &["report"]);
    assert!(terminal.finish().success());
    let text = terminal.text();
    let plain = strip_str(&text).to_string();
    assert_ne!(plain, text);
    assert!(plain.lines().count() < ROWS.into(), "{plain}");
    assert!(plain.lines().all(|line| line.chars().count() <= COLUMNS.into()), "{plain}");
}

#[test]
fn a_call_without_arguments_shows_the_usage() {
    let mut terminal = Terminal::start(&with_profile(), &[]);
    assert_eq!(terminal.finish().code(), Some(125));
    assert_contains(&terminal.text(), &["Usage:", "explain"]);
}
