//! Ctrl-C and `kill -9`. Each test waits for a sign that its child has come far enough.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::*;

const UNSCALED: &str = "2 1:1 2:10000\n0 1:1 2:-10000\n0 1:-1 2:10000\n-2 1:-1 2:-10000\n";
const JOB: &str = "data --loss squared --l2 0.01 --no-intercept --method sgd --tol 0";

/// A child that does not outlive a failed test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    fn start(folder: &Folder, line: &str) -> Self {
        Self(folder.vr(line).stdin(Stdio::piped()).spawn().unwrap())
    }

    fn endless(folder: &Folder, flags: &str) -> Self {
        Self::start(folder, &format!("fit {JOB} --passes 1e12 --json -o m.json {flags}"))
    }

    fn wait_for_notice(&mut self, start: &str) {
        let mut lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with(start)));
    }

    /// Sends Ctrl-C. The limit is far above the promised second, so that a busy machine passes.
    fn interrupt(mut self) -> Ran {
        let kill = format!("kill -INT {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        wait_until(|| self.0.try_wait().unwrap().is_some());
        let (mut out, mut err) = (String::new(), String::new());
        self.0.stdout.take().unwrap().read_to_string(&mut out).unwrap();
        self.0.stderr.take().unwrap().read_to_string(&mut err).unwrap();
        Ran { code: self.0.wait().unwrap().code(), out, err }.exits(130).says("interrupted")
    }
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(20), "the child did not get there");
        sleep(Duration::from_millis(2));
    }
}

/// Goes on from the checkpoint `run`, and compares the result with a run that never stopped.
fn assert_resumes(folder: &Folder) {
    let saved = folder.fit(&format!("{JOB} --resume run --passes 0"));
    let job = format!("{JOB} --passes {}", saved["training"]["passes"].as_f64().unwrap() + 50.0);
    assert_eq!(folder.fit(&format!("{job} --resume run")), folder.fit(&job));
}

#[test]
fn ctrl_c_while_loading_gives_a_report_with_the_usual_fields() {
    let folder = Folder::new();
    let mut child = Running::start(&folder, "fit - --json");
    // More than a pipe holds, so the child is reading once this returns.
    let rows = "1 1:1\n".repeat(400_000);
    child.0.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    let report = child.interrupt().json();
    assert_eq!(report["status"], "interrupted");
    let usual = folder.run("fit two.csv --json").json();
    assert!(report.as_object().unwrap().keys().eq(usual.as_object().unwrap().keys()));
}

#[test]
fn ctrl_c_while_solving_leaves_the_earlier_model() {
    let folder = Folder::with("data", UNSCALED);
    folder.write("m.json", "earlier");
    let mut child = Running::endless(&folder, "");
    child.wait_for_notice("method sgd");
    assert_eq!(child.interrupt().json()["status"], "interrupted");
    assert_eq!(folder.read("m.json"), b"earlier");
}

#[test]
fn ctrl_c_saves_a_checkpoint() {
    let folder = Folder::with("data", UNSCALED);
    let mut child = Running::endless(&folder, "--checkpoint run --checkpoint-every 1e6");
    child.wait_for_notice("saving the run");
    assert_eq!(child.interrupt().says("add --resume").json()["status"], "interrupted");
    assert_resumes(&folder);
}

#[test]
fn a_kill_among_saves_leaves_a_whole_checkpoint() {
    let folder = Folder::with("data", UNSCALED);
    let child = Running::endless(&folder, "--checkpoint run --checkpoint-every 0");
    wait_until(|| folder.path("run").exists());
    let first = folder.read("run");
    wait_until(|| folder.read("run") != first);
    drop(child);
    assert_resumes(&folder);
}
