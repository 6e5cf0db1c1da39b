//! `vr tune` and `vr clean`.

use rstest::rstest;

use super::*;

#[rstest]
#[case("two.csv", "")]
#[case("three.csv", "--validation three.csv --precision f32")]
#[case("line.csv", "--loss huber --scale standard --min-penalty 0.001")]
fn a_tuned_model_predicts(#[case] file: &str, #[case] flags: &str) {
    let folder = Folder::new();
    let ran = folder.run(&format!("tune {file} {flags} --test {file} --output m.json --json"));
    let report = ran.exits(0).says("penalties from").json();
    assert_eq!(report["status"], "converged");
    assert_eq!(numbers(&folder.json("m.json")["penalties"]).len(), 3);
    assert_eq!(
        folder.run(&format!("predict m.json {file} --json")).exits(0).metrics(),
        report["test"]
    );
}

#[test]
fn penalties_stay_within_their_bounds() {
    let folder = Folder::new();
    folder.run("tune two.csv --min-penalty 0.01 --max-penalty 0.02 --output m.json").exits(0);
    let penalties = numbers(&folder.json("m.json")["penalties"]);
    assert!(penalties.iter().all(|penalty| (0.01..=0.02).contains(penalty)), "{penalties:?}");
}

#[test]
fn suspects_are_listed_by_row_and_their_labels_stay_text() {
    let trusted = table(|z| if z > 0.0 { "=yes" } else { "no" }.into());
    let folder = Folder::with("noisy.csv", format!("{trusted}1.5,-1.5,0,no\n"));
    folder.write("trusted.csv", trusted);
    let line = "clean noisy.csv --validation trusted.csv --suspects s.csv --output m.json";
    assert!(folder.run(line).exits(0).says("l2 ").out.contains("row 61: no, but predicted =yes"));
    let list = String::from_utf8(folder.read("s.csv")).unwrap();
    assert!(list.lines().nth(1).unwrap().starts_with("61,\"no\",\"'=yes\","), "{list}");
    assert!(numbers(&folder.json("m.json")["row_weights"])[60] < 0.01);
    assert_eq!(folder.run(&format!("{line} --json")).json()["suspects"][0]["row"], 61);
    folder.run("predict m.json trusted.csv").exits(0);
}

#[rstest]
#[case("clean two.csv", "--validation")]
#[case("clean two.csv --validation two.csv --l2 0", "must be positive")]
#[case("clean two.csv --validation three.csv", "validation")]
#[case("clean two.csv --validation three.csv --suspects three.csv", "would overwrite")]
#[case("clean two.csv --validation two.csv --suspects m.json --output m.json", "would overwrite")]
#[case("tune two.csv --validation three.csv --output three.csv", "would overwrite")]
#[case("tune two.csv --solver alg3", "auto, alg2, soba, saba")]
#[case("tune two.csv --solver saba --method storm", "cannot be set together")]
fn bad_requests_are_refused(#[case] line: &str, #[case] cause: &str) {
    Folder::new().run(line).refuses(cause);
}
