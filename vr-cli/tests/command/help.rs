//! Help texts and shell completions.

use rstest::rstest;

use super::*;

#[test]
fn every_command_shows_an_example_of_itself() {
    let folder = Folder::new();
    let help = folder.run("--help").exits(0).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries =
        listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let commands: Vec<_> = entries.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"fit"), "{help}");
    for command in commands.into_iter().filter(|&command| command != "help") {
        let help = folder.run(&format!("{command} --help")).exits(0).out;
        let (_, examples) = help.split_once("\nExample").expect(command);
        assert!(examples.contains(&format!("vr {command}")), "{help}");
    }
}

#[rstest]
fn completions_know_the_flags(#[values("bash", "zsh", "fish")] shell: &str) {
    let script = Folder::new().run(&format!("completions {shell}")).exits(0).out;
    assert!(script.contains("predict") && script.contains("no-intercept"), "{script}");
}
