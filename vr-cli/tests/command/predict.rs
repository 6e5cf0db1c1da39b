//! `vr predict`, and `vr fit --test`.

use rstest::rstest;

use super::*;

/// A folder whose model gives `low` to the first row of `data` and `high` to the second.
fn two_labels(low: &str, high: &str) -> Folder {
    let folder = Folder::with("data", format!("x\ty\n-1\t{low}\n1\t{high}\n"));
    folder.fit("data");
    folder
}

#[rstest]
#[case("-1", "+1")]
#[case("1.0", "02")]
#[case("Zürich, CH", "=SUM(A1)")]
fn labels_keep_the_spelling_of_the_training_file(#[case] low: &str, #[case] high: &str) {
    let ran = two_labels(low, high).run("predict m.json data").exits(0).says("accuracy 1.0000");
    assert_eq!(ran.out, format!("{low}\n{high}\n"));
}

#[rstest]
#[case("-1", "+1", "-1\n+1\n")]
#[case("-", "+", "\"-\"\n\"+\"\n")]
#[case("=SUM(A1)", "@home", "\"'=SUM(A1)\"\n\"'@home\"\n")]
#[case("-2+3", "a;=1,b", "\"'-2+3\"\n\"a;=1,b\"\n")]
fn a_csv_file_holds_no_formula(#[case] low: &str, #[case] high: &str, #[case] expected: &str) {
    let folder = two_labels(low, high);
    assert_eq!(folder.run("predict m.json data --output out.CSV").exits(0).out, "");
    assert_eq!(folder.read("out.CSV"), expected.as_bytes());
}

#[test]
fn probabilities_sum_to_one_and_agree_with_the_labels() {
    let folder = Folder::new();
    folder.fit("three.csv");
    let labels = folder.run("predict m.json three.csv").numbers();
    let ran = folder.run("predict m.json three.csv --probabilities").says("classes 0, 1, 2");
    assert_eq!((labels.len(), ran.numbers().len()), (60, 180));
    for (row, label) in ran.numbers().chunks(3).zip(labels) {
        assert_close(&[row.iter().sum()], &[1.0], 1e-12);
        assert!(row.iter().all(|&p| p <= row[label as usize]));
    }
    folder.fit("line.csv");
    folder.run("predict m.json line.csv --probabilities").refuses("no probabilities");
}

#[rstest]
#[case("two.csv", "--precision f32", &["accuracy", "auc", "log_loss"])]
#[case("two.csv", "--loss squared-hinge", &["accuracy", "auc"])]
#[case("three.csv", "--hidden 4 --scale standard", &["accuracy", "log_loss"])]
#[case("line.csv", "--scale minmax", &["r2", "rmse"])]
fn the_saved_model_scores_as_the_fit_did(
    #[case] data: &str,
    #[case] flags: &str,
    #[case] names: &[&str],
) {
    let folder = Folder::new();
    let report = folder.run(&format!("fit {data} {flags} --test {data} --json -o m.json")).json();
    let metrics = folder.run(&format!("predict m.json {data} --json")).metrics();
    assert_eq!(metrics, report["test"]);
    assert_eq!(Vec::from_iter(metrics.as_object().unwrap().keys()), names);
}

#[test]
fn columns_match_by_name_and_targets_are_optional() {
    let folder = Folder::with("train", "size,city,y\n0,Oslo,1\n2,Oslo,5\n0,Bern,11\n2,Bern,15\n");
    folder.fit("train --l2 1e-9 --tol 1e-12");
    folder.write("new", "city;note;size\nBern;x;0,5\nOslo;y;\n");
    let ran = folder.run("predict m.json new").exits(0).says("training mean");
    assert_close(&ran.numbers(), &[12.0, 3.0], 1e-5);
    assert!(!ran.err.contains("RMSE"));
    folder.run("fit train --test new").exits(0).says("test file: empty cells").says("no metrics");
    folder.write("narrow", "city,y\nOslo,1\n");
    folder.run("predict m.json narrow").refuses("feature \"size\" is missing");
}

#[test]
fn a_weights_column_weighs_the_metrics_and_is_never_a_feature() {
    let folder = Folder::with("train", "w,x,y\n1,-1,no\n2,1,yes\n");
    folder.write("weighted", "x,y,w\n1,yes,3\n1,no,1\n");
    folder.write("plain", "x,y\n1,yes\n1,no\n");
    folder.write("blank", "w,x,y\n,1,\n,-1,\n");
    for (test, accuracy) in [("weighted", 0.75), ("plain", 0.5)] {
        let ran = folder.run(&format!("fit train --weights w --test {test} --json -o m.json"));
        assert_eq!(ran.json()["test"]["accuracy"], accuracy);
        assert_eq!(ran.err.contains("the metrics are weighted"), test == "weighted");
    }
    assert_eq!(folder.run("predict m.json weighted --json").metrics()["accuracy"], 0.75);
    assert_eq!(folder.run("predict m.json blank").exits(0).out, "yes\nno\n");
    folder.run("predict m.json plain --weights v").refuses("no column \"v\"");
}

#[test]
fn a_test_file_that_cannot_be_scored_costs_neither_model_nor_report() {
    let folder = Folder::with("huge", "a,b,c,y\n1.7e308,-1.7e308,0,yes\n");
    let ran = folder.run("fit two.csv --test huge --json -o m.json");
    let report = ran.exits(2).says("test file: the scores of row 1 overflow").json();
    assert_eq!(report["objective"], folder.json("m.json")["training"]["objective"]);
}
