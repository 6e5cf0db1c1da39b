//! The real `vr` binary, driven as a user drives it.

mod bilevel;
mod compare;
mod convex;
mod fit;
mod formats;
mod help;
#[cfg(target_os = "linux")]
mod mishaps;
mod predict;
mod reading;
mod refusals;
mod resume;
#[cfg(unix)]
mod signals;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const VR: &str = env!("CARGO_BIN_EXE_vr");

/// A scratch folder to run the command in. It starts with three small tables of the same rows:
/// `two.csv` and `three.csv` have classes as targets, and `line.csv` has measurements.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("two.csv", table(|z| if z > 0.0 { "yes" } else { "no" }.into()));
        folder.write("three.csv", table(|z| (z.round().clamp(-1.0, 1.0) + 1.0).to_string()));
        folder.write("line.csv", table(|z| format!("{z:.4}")));
        folder
    }

    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, content);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `vr` with the words of `line` as its arguments.
    fn vr(&self, line: &str) -> Command {
        let mut command = self.command(VR);
        command.args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Ran {
        self.vr(line).output().unwrap().into()
    }

    /// Fits, whether or not that converges, and returns the model, which is `m.json`.
    #[track_caller]
    fn fit(&self, arguments: &str) -> Value {
        let ran = self.run(&format!("fit {arguments} --output m.json"));
        assert!(matches!(ran.code, Some(0 | 3)), "{ran:?}");
        self.json("m.json")
    }
}

/// Sixty rows of three columns, and a target made from a noisy linear score.
fn table(target: impl Fn(f64) -> String) -> String {
    let row = |i: i32| {
        let [a, b, c, noise] = [7, 11, 17, 23].map(|k| f64::from(i * k % 31 - 15) / 10.0);
        format!("{a},{b},{c},{}\n", target(a - 0.5 * b + 0.25 + noise / 2.0))
    };
    format!("a,b,c,y\n{}", String::from_iter((0..60).map(row)))
}

/// A finished run.
#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "{words:?} is not in {self:?}");
        self
    }

    #[track_caller]
    fn refuses(self, cause: &str) {
        assert_eq!(self.exits(2).says(cause).out, "");
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// What `vr predict --json` prints last on standard error.
    #[track_caller]
    fn metrics(&self) -> Value {
        serde_json::from_str(self.err.lines().last().unwrap()).unwrap()
    }

    fn numbers(&self) -> Vec<f64> {
        self.out.split_terminator([',', '\n']).map(|number| number.parse().unwrap()).collect()
    }
}

/// Every number in nested lists.
fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}
