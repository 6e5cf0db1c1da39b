//! `vr compare` and `vr reproduce`.

use rstest::rstest;
use serde_json::Value;

use crate::Folder;

const QUICK: &str = "--passes 5 --trials 5 --seeds 2";

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

/// The traces without their column of seconds.
fn traces(folder: &Folder, name: &str) -> Vec<String> {
    let timeless = |line: &str| {
        let cells = Vec::from_iter(line.split(','));
        [&cells[..5], &cells[6..]].concat().join(",")
    };
    text(folder, &format!("{name}/traces.csv")).lines().map(timeless).collect()
}

fn standings(results: &Value) -> &[Value] {
    results["standings"].as_array().unwrap()
}

#[test]
fn the_built_in_problem_gets_a_whole_report_that_runs_again() {
    let folder = Folder::new();
    let ran = folder.run("compare --passes 0.5 --trials 0 --seeds 2 --json --output a").exits(0);
    assert_eq!(standings(&ran.json()).len(), 7);
    for measure in ["objective", "gradient-norm", "test"] {
        for cost in ["samples", "gradients", "seconds"] {
            let figure = text(&folder, &format!("a/{measure}-{cost}.svg"));
            assert!(figure.contains("New 2") && text(&folder, "a/report.html").contains(&figure));
        }
    }
    folder.run("compare a/experiment.toml --output b").exits(0);
    assert_eq!(traces(&folder, "a"), traces(&folder, "b"));
}

#[rstest]
#[case("two.csv --test two.csv --methods sgd,storm,saga,sdca --l2 0.01 --scale standard")]
#[case("line.csv --target -1 --ignore a --weights w --loss huber --no-intercept --count gradients")]
#[case("three.csv --hidden 3,2 --precision f32 --methods new2 --seed 18446744073709551615")]
#[case("line.csv --constraint box:-0.1,0.1 --methods sarah --batch 2")]
fn an_experiment_runs_again_from_anywhere_to_the_same_numbers(#[case] flags: &str) {
    let (folder, elsewhere) = (Folder::with("w", "1\n2\n".repeat(30)), Folder::with("two.csv", ""));
    folder.run(&format!("compare {flags} {QUICK} --output a")).exits(0).says("a/report.html");
    elsewhere.write("copy.toml", folder.read("a/experiment.toml"));
    elsewhere.run("compare copy.toml --threads 1 --output b").exits(0);
    assert_eq!(traces(&folder, "a"), traces(&elsewhere, "b"));
    assert_eq!(text(&folder, "a/experiment.toml"), text(&elsewhere, "b/experiment.toml"));
}

#[rstest]
#[case("auc two.csv --test two.csv", "SGDA", "gap")]
#[case("robust three.csv --test three.csv", "Alg. 3 with STORM", "gap")]
#[case("robust line.csv --divergence kl --rho 5", "SCGD", "gap")]
#[case("portfolio line.csv --input returns --holdings none", "Alg. 4", "gap")]
#[case("tune two.csv --test two.csv", "SABA", "gradient_norm")]
#[case("clean line.csv --validation line.csv", "Alg. 2 with STORM", "gradient_norm")]
fn a_nested_job_races_its_solvers_from_one_start(
    #[case] job: &str,
    #[case] solver: &str,
    #[case] certificate: &str,
) {
    let folder = Folder::new();
    let line = format!("compare --job {job} --passes 30 --trials 5 --seeds 2 --json --output a");
    let results = folder.run(&line).exits(0).json();
    let standing = standings(&results).iter().find(|standing| standing["name"] == solver).unwrap();
    assert!(standing["step"].is_f64() && standing[certificate]["mean"].is_f64(), "{standing}");
    assert_eq!(standing["test"].is_object(), job.contains("--test"));

    let rows = traces(&folder, "a");
    let objective = |row: &String| row.split(',').nth(5).unwrap().parse::<f64>().unwrap();
    let starts = rows
        .iter()
        .filter(|row| row.starts_with(|c| c != 'a') && row.split(',').nth(3) == Some("0"));
    let starts = Vec::from_iter(starts.map(objective));
    crate::assert_close(&starts, &vec![starts[0]; starts.len()], 1e-6);
    assert!(rows[1..].iter().map(objective).any(|later| later < starts[0] - 1e-6));
}

#[test]
fn a_written_experiment_finds_files_beside_itself_and_yields_to_flags() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("plans")).unwrap();
    folder.write(
        "plans/e.toml",
        "data = '../two.csv'\nmethods = ['sgd', 'saga']\nseeds = 3\ntrials = 0",
    );
    let results = folder.run("compare plans/e.toml --methods page --json").exits(0).json();
    assert_eq!((standings(&results).len(), &results["protocol"]["seeds"]), (1, &3.into()));
}

#[test]
fn a_diverged_method_stops_nothing() {
    let ran = Folder::new().run("compare line.csv --methods sgd,auto --step 1e6 --json").exits(0);
    let results = ran.json();
    let diverged = Vec::from_iter(standings(&results).iter().map(|row| row["diverged"].clone()));
    assert_eq!(diverged, [0, 10]);
}

#[test]
fn the_report_states_what_was_fixed_and_who_never_moved() {
    let line = "compare line.csv --methods sgd,auto --step 0.5 --batch 100000";
    let ran = Folder::new().run(line).exits(0);
    let words = Vec::from_iter(ran.out.split_whitespace()).join(" ");
    assert!(words.contains("step 0.5, batch 100000.") && words.contains("SGD took no step"));
}

#[cfg(unix)]
#[test]
fn names_with_markup_stay_text() {
    let name = "=<img>&\".csv";
    let table = text(&Folder::new(), "two.csv").replacen(",y", ",<b>=1+1", 1);
    let folder = Folder::with(name, table);
    folder.run(&format!("compare {name} --target <b>=1+1 {QUICK} --output a")).exits(0);
    let page = text(&folder, "a/report.html");
    assert!(page.contains("=&lt;img&gt;&amp;") && !page.contains("<img") && !page.contains("<b>"));
    folder.run("compare a/experiment.toml").exits(0);
}

#[rstest]
#[case("compare --seeds 1", "the number of seeds must be from 2 to 1000")]
#[case("compare --passes 0", "the number of passes must be positive")]
#[case("compare --methods adam", "\"adam\" is not")]
#[case("compare --target y", "--target needs a data file")]
#[case("compare two.csv --methods alg3", "the solver alg3 does not apply to a fit")]
#[case("compare two.csv --job auc --methods saba", "SABA: ")]
#[case("compare two.csv --job auc --l1 1", "does not apply to AUC")]
#[case("compare two.csv --rho 1", "--rho does not apply to --job fit")]
#[case("compare two.csv --job clean", "--job clean needs --validation")]
#[case("compare --job auc", "--job needs a data file")]
#[case("compare two.csv --step -1", "the step must be positive")]
#[case("compare two.csv --output line.csv", "line.csv: ")]
#[case("compare traces.csv --output .", "would overwrite traces.csv")]
#[case("compare experiment.toml --output .", "would overwrite experiment.toml")]
#[case("compare misspelt.toml", "misspelt.toml: \"sedes\" is not a setting")]
#[case("compare wrong.toml", "wrong.toml: invalid value 'many' for '--seeds <N>'")]
#[case("compare broken.toml", "broken.toml: TOML parse error at line 2")]
#[case("reproduce figure9", "is not one of all, chapter5, toy-random")]
#[case("reproduce slopes --share 0", "the share of the work must be above 0")]
#[case("reproduce chapter5 --data-dir .", "boston_housing.csv")]
fn bad_input_is_refused(#[case] line: &str, #[case] cause: &str) {
    let folder = Folder::with("traces.csv", "a,y\n1,2\n");
    folder.write("experiment.toml", "");
    folder.write("misspelt.toml", "sedes = 3");
    folder.write("wrong.toml", "seeds = 'many'");
    folder.write("broken.toml", "seeds = 3\npasses");
    folder.run(line).refuses(cause);
}

#[test]
fn reproduce_sets_each_claim_beside_its_measurement() {
    let folder = Folder::new();
    let ran = folder.run("reproduce toy-random slopes --seeds 2 --share 0.01 --output a").exits(0);
    for shown in [ran.out, text(&folder, "a/report.html"), text(&folder, "a/claims.csv")] {
        assert!(
            shown.contains("SGD converges to the global optimum.")
                && shown.contains("Exponent p: SGD")
        );
    }
    assert!(folder.path("a/toy-random-gradient-norm-samples.svg").exists());
}
