//! Links, redirections, closed pipes, full disks and memory caps.

use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};

use rstest::rstest;

use super::*;

impl Folder {
    /// Runs a script in which `vr` is the command.
    fn shell(&self, script: &str) -> Ran {
        let script = format!("vr() {{ \"$0\" --threads 1 \"$@\"; }}; {script}");
        let mut shell = self.command("sh");
        shell.args(["-c", &script, VR]).env("TMPDIR", self.0.path()).output().unwrap().into()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap().map(Result::unwrap);
        let mut names = Vec::from_iter(entries.map(|file| file.file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

#[rstest]
#[case("ln -s two.csv out; vr fit two.csv -o out")]
#[case("ln -s two.csv in; vr fit in -o two.csv")]
#[case("ln two.csv out; vr fit two.csv -o out")]
#[case("ln -s . here; vr fit two.csv -o here/two.csv")]
#[case("ln -s run out; vr fit two.csv --checkpoint run -o out")]
#[case("vr fit - -o two.csv < two.csv")]
#[case("vr fit line.csv -o /dev/stdout >> two.csv")]
fn a_file_is_recognised_under_any_name(#[case] script: &str) {
    let folder = Folder::new();
    let before = folder.read("two.csv");
    folder.shell(script).refuses("the output would overwrite");
    assert_eq!(folder.read("two.csv"), before);
}

#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    let folder = Folder::new();
    symlink("real.json", folder.path("m.json")).unwrap();
    folder.fit("line.csv");
    let set_mode =
        |mode| fs::set_permissions(folder.path("m.json"), PermissionsExt::from_mode(mode));
    set_mode(0o640).unwrap();
    assert_eq!(folder.fit("two.csv"), folder.json("real.json"));
    assert_eq!(folder.path("real.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    set_mode(0o444).unwrap();
    folder.run("fit two.csv -o m.json").refuses("read-only");
}

#[rstest]
#[case("predict m.json two.csv", 0)]
#[case("predict m.json two.csv -o /dev/stdout", 0)]
#[case("inspect two.csv", 0)]
#[case("fit two.csv -o /dev/stdout", 0)]
#[case("fit two.csv --method sgd --passes 1", 3)]
fn a_closed_pipe_ends_the_command_quietly(#[case] line: &str, #[case] code: i32) {
    let folder = Folder::new();
    folder.fit("two.csv");
    let (_, closed) = io::pipe().unwrap();
    let ran = Ran::from(folder.vr(line).stdout(closed).output().unwrap()).exits(code);
    assert!(!ran.err.contains("error") && !ran.err.contains("pipe"), "{ran:?}");
}

#[test]
fn a_fit_that_nobody_listens_to_still_saves_its_model() {
    let (folder, (_, closed)) = (Folder::new(), io::pipe().unwrap());
    let mut fit = folder.vr("fit two.csv -o m.json");
    assert!(fit.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap().success());
    assert_eq!(folder.json("m.json")["training"]["status"], "converged");
}

#[rstest]
#[case("fit two.csv --hidden 50 -o m.json", "the model was not saved")]
#[case("predict m.json line.csv -o run", "run: File too large")]
fn a_failed_write_leaves_the_earlier_file(#[case] line: &str, #[case] cause: &str) {
    let folder = Folder::new();
    folder.fit("line.csv --checkpoint run");
    let state = || (folder.read("m.json"), folder.read("run"), folder.names());
    let before = state();
    folder.shell(&format!("ulimit -f 1; vr {line}")).exits(2).says(cause);
    assert_eq!(state(), before);
}

#[test]
fn a_failed_checkpoint_does_not_end_the_run() {
    let (folder, job) = (Folder::new(), "two.csv --hidden 50 --checkpoint run");
    folder.fit(&format!("{job} --passes 1"));
    let before = folder.read("run");
    let ran = folder.shell(&format!("ulimit -f 1; vr fit {job} --resume --checkpoint-every 0"));
    ran.exits(0).says("no checkpoint saved: run: File too large");
    assert_eq!(folder.read("run"), before);
}

#[test]
fn a_model_that_meets_a_full_disk_is_saved_elsewhere() {
    let folder = Folder::new();
    let ran = folder.shell("vr fit two.csv --json -o /dev/full").exits(2).says("No space left");
    assert_eq!(ran.json()["status"], "converged");
    let spare = folder.names().into_iter().find(|name| name.starts_with("vr-model-")).unwrap();
    ran.says(&spare);
    assert_eq!(folder.json(&spare), folder.fit("two.csv"));
    folder.shell("vr predict m.json two.csv > /dev/full").refuses("standard output: No space");
}

#[rstest]
#[case("wide")]
#[case("two.csv --hidden 9000,9000")]
fn a_fit_past_a_memory_cap_refuses(#[case] job: &str) {
    let folder = Folder::with("wide", "1 1:1\n-1 100000000:1\n");
    folder.shell(&format!("ulimit -v 500000; vr fit {job}")).refuses("MiB of memory");
}
