//! Bad usage exits with 2 and its cause, before any training.

use rstest::rstest;

use super::*;

#[rstest]
#[case("", "Usage")]
#[case("fit absent.csv", "absent.csv: ")]
#[case("fit line.csv --l2 -1", "the L2 penalty must be")]
#[case("fit line.csv --l1 nan", "the L1 penalty must be")]
#[case("fit line.csv --tol -1", "the tolerance must be")]
#[case("fit line.csv --passes inf", "the number of passes must be")]
#[case("fit line.csv --step 0", "step")]
#[case("fit line.csv --momentum 2", "momentum")]
#[case("fit line.csv --batch 0", "the batch size must be")]
#[case("fit line.csv --hidden 4,0", "a layer's width must be")]
#[case("fit line.csv --threads 0", "--threads")]
#[case("fit line.csv --method newton", "sdca")]
#[case("fit line.csv --constraint ball", "ball:R")]
#[case("fit line.csv --loss-scale 2", "a loss scale does not apply")]
#[case("fit line.csv --method sdca --hidden 4", "a network does not apply to sdca")]
#[case("fit line.csv --target price", "there is no column \"price\"; the columns are a, b, c, y")]
#[case("fit line.csv --labels two.csv", "two.csv: expected one value a row")]
#[case("fit line.csv --weights a", "must not be negative")]
#[case("fit line.csv --test two.csv", "two.csv, line 2, column 4")]
#[case("fit two.csv --loss squared", "needs numbers")]
#[case("fit three.csv --loss logistic", "choose softmax")]
#[case("fit line.csv --resume", "--resume needs a file")]
#[case("fit line.csv --checkpoint-every -1", "a number of seconds")]
#[case("predict absent.json line.csv", "absent.json: ")]
#[case("predict line.csv line.csv", "line.csv: not a model")]
fn bad_usage(#[case] line: &str, #[case] cause: &str) {
    Folder::new().run(line).refuses(cause);
}

/// The data file does not exist, so these are found before it is opened.
#[rstest]
#[case("--output nowhere/m.json", "nowhere/m.json: ")]
#[case("--checkpoint nowhere/run", "nowhere/run: ")]
#[case("--output .", "this is a folder")]
#[case("--output -", "name a file")]
#[case("--resume lost", "lost: ")]
#[case("--output ./absent", "would overwrite absent")]
#[case("--test two.csv --output two.csv", "would overwrite two.csv")]
#[case("--labels two.csv --output two.csv", "would overwrite two.csv")]
#[case("--weights two.csv --checkpoint two.csv", "would overwrite two.csv")]
#[case("--checkpoint run --output run", "would overwrite run")]
#[case("--resume two.csv --output two.csv", "would overwrite two.csv")]
#[case("--checkpoint two.csv", "two.csv exists already")]
#[case("--resume line.csv --checkpoint two.csv", "two.csv exists already")]
fn bad_outputs(#[case] flags: &str, #[case] cause: &str) {
    Folder::new().run(&format!("fit absent {flags}")).refuses(cause);
}

#[test]
fn predictions_replace_neither_the_model_nor_the_data() {
    let folder = Folder::new();
    folder.fit("two.csv");
    folder.run("predict m.json two.csv -o m.json").refuses("would overwrite m.json");
    folder.run("predict m.json two.csv -o two.csv").refuses("would overwrite two.csv");
}
