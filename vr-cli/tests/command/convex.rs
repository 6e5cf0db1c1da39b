//! `vr auc`, `vr robust` and `vr portfolio`.

use rstest::rstest;

use super::*;

/// Cash, and a stock whose returns are 6% and −4%, newest first.
const PRICES: &str = "Date,Cash,Stock,Dud\n01/04/2024,1,\"$1,017.60\",81\n01/03/2024,1,\"$1,060.00\",90\n\
    01/02/2024,1,\"$1,000.00\",100\n";

#[rstest]
fn an_auc_model_predicts_labels_and_the_scores_behind_its_auc(#[values("f32", "f64")] float: &str) {
    let folder = Folder::new();
    let line = format!("auc two.csv --test two.csv --precision {float} -o m.json --json");
    let report = folder.run(&line).exits(0).says("the positive class is yes").json();
    let labels = folder.run("predict m.json two.csv --json").exits(0);
    let aucs = [&report["auc"], &report["test"]["auc"]].map(|auc| auc.as_f64().unwrap());
    assert_close(&aucs, &[labels.metrics()["auc"].as_f64().unwrap(); 2], 1e-12);
    assert!(aucs[0] > 0.9 && labels.metrics()["accuracy"].as_f64() > Some(0.8), "{labels:?}");
    let scores = folder.run("predict m.json two.csv --scores").exits(0).numbers();
    assert!(labels.out.lines().eq(scores.iter().map(|&z| if z > 0.0 { "yes" } else { "no" })));
    folder.run("predict m.json two.csv --probabilities").refuses("gives no probabilities");
}

#[rstest]
fn robust_training_points_at_the_row_that_does_not_fit(#[values("chi2", "kl")] divergence: &str) {
    let folder = Folder::new();
    folder.write("odd.csv", [&folder.read("line.csv")[..], b"0,0,0,9\n"].concat());
    let line = format!("robust odd.csv --divergence {divergence} --top 2 -o m.json");
    let report = folder.run(&format!("{line} --json")).exits(0).says("the mean loss of a").json();
    assert_eq!(report["heaviest"].as_array().map(Vec::len), Some(2));
    assert_eq!(report["heaviest"][0]["row"], 61);
    assert!(report["worst_case"].as_f64() > report["mean_loss"].as_f64());
    assert!(folder.run(&line).exits(0).out.contains("heaviest   row 61  weight"));
    assert_eq!(folder.run("predict m.json line.csv").exits(0).numbers().len(), 60);
}

#[test]
fn a_portfolio_names_its_assets() {
    let folder = Folder::with("p.csv", PRICES);
    let ran = folder.run("portfolio p.csv -o w.json").exits(0).says("the newest row is first");
    let expected =
        "weights    Cash   0.800000\n           Stock  0.200000\n           assets with no";
    assert!(ran.out.contains(expected), "{}", ran.out);
    let saved = folder.json("w.json");
    assert_eq!(saved["assets"], serde_json::json!(["Cash", "Stock", "Dud"]));
    assert_close(&numbers(&saved["weights"]), &[0.8, 0.2, 0.0], 1e-9);
    folder.run("predict w.json p.csv").refuses("this is a portfolio");

    let line = "portfolio p.csv --ignore Cash,Dud --constraint none --risk-aversion 0.01 --json";
    let only = &folder.run(line).exits(0).json()["weights"][0];
    assert_eq!(only["asset"], "Stock");
    assert_close(&numbers(&only["weight"]), &[2.0], 1e-9);
}

#[rstest]
#[case("auc three.csv", "AUC needs two classes")]
#[case("auc two.csv --solver soba", "is not a solver of")]
#[case("robust two.csv --rho 0", "rho must be")]
#[case("robust two.csv --divergence tv", "one of chi2, kl")]
#[case("robust line.csv --loss cauchy", "not convex")]
#[case("portfolio line.csv", "line 2, column 1: \"-1.5\" of a is not a positive price")]
#[case("portfolio line.csv", "set --input if the table holds returns")]
#[case("portfolio line.csv --risk-aversion -1", "the risk aversion must be")]
fn mistakes_are_refused(#[case] line: &str, #[case] cause: &str) {
    Folder::new().run(line).refuses(cause);
}
