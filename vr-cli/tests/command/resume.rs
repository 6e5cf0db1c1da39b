//! `--checkpoint` and `--resume`.

use rstest::rstest;

use super::*;

#[rstest]
#[case("two.csv")]
#[case("three.csv --l1 0.01")]
#[case("line.csv --loss cauchy")]
#[case("line.csv --cv 3")]
#[case("line.csv --constraint simplex --geometry entropy")]
#[case("two.csv --method sgd --random-iterate")]
#[case("two.csv --method spider --step 0.1")]
#[case("two.csv --method sarah --precision f32")]
#[case("two.csv --method page --scale standard")]
#[case("two.csv --method storm --storm-reset")]
#[case("two.csv --method new1")]
#[case("two.csv --method new2 --l1 0.01")]
#[case("three.csv --hidden 4,3")]
#[case("three.csv --hidden 4 --method storm --precision f32")]
#[case("two.csv --method svrg")]
#[case("three.csv --method saga")]
#[case("line.csv --method sag")]
#[case("two.csv --method sdca")]
#[case("two.csv --categorical a,b --method svrg --l1 0.01")]
#[case("two.csv --categorical a,b --method saga --l1 0.01")]
#[case("two.csv --categorical a,b --l2 1e-5")]
fn a_run_in_pieces_gives_the_bits_of_a_whole_one(
    #[case] job: &str,
    #[values("0", "1e-13")] tolerance: &str,
) {
    let (folder, job) = (Folder::new(), format!("{job} --tol {tolerance}"));
    let whole = folder.fit(&format!("{job} --passes 12"));
    folder.fit(&format!("{job} --passes 2.3 --checkpoint run"));
    folder.fit(&format!("{job} --passes 5.5 --checkpoint run --resume --threads 1"));
    assert_eq!(folder.fit(&format!("{job} --passes 12 --resume run")), whole);
}

#[test]
fn a_resumed_run_keeps_the_work_of_the_first() {
    let (folder, job) = (Folder::new(), "two.csv --method sgd --batch 1 --tol 0");
    let first = folder.fit(&format!("{job} --passes 5 --checkpoint run"));
    let again = folder.fit(&format!("{job} --passes 0 --resume run"));
    assert_eq!(again["weights"], first["weights"]);
    assert_eq!(again["training"]["passes"], 5.0);
}

#[rstest]
#[case("two.csv --l2 0.2", "other settings: l2 was 0.1, and is now 0.2")]
#[case("two.csv", "l2 was 0.1, and is now left out")]
#[case("two.csv --l2 0.1 --seed 1", "seed")]
#[case("two.csv --l2 0.1 --method saga", "method")]
#[case("two.csv --l2 0.1 --precision f32", "precision")]
#[case("two.csv --l2 0.1 --ignore c", "other data")]
#[case("two.csv --l2 0.1 --weights doubled", "other data")]
#[case("three.csv --l2 0.1", "other data")]
#[case("edited.csv --l2 0.1", "other data")]
fn another_job_refuses_and_the_checkpoint_kept(#[case] job: &str, #[case] cause: &str) {
    let folder = Folder::with("doubled", "2\n".repeat(60));
    let table = String::from_utf8(folder.read("two.csv")).unwrap();
    folder.write("edited.csv", table.replacen("-1.5", "-1.50001", 1));
    folder.fit("two.csv --l2 0.1 --checkpoint run");
    let saved = folder.read("run");
    folder.run(&format!("fit {job} --checkpoint run --resume")).refuses(cause);
    assert_eq!(folder.read("run"), saved);
}

#[test]
fn the_same_numbers_in_another_storage_are_refused() {
    let folder = Folder::with("sparse", "1 1:2\n-1 2:3\n");
    folder.write("dense", "2,0,1\n0,3,-1\n");
    folder.fit("sparse --method saga --checkpoint run");
    folder.run("fit dense --method saga --resume run").refuses("sparse was true");
}

#[test]
fn a_damaged_or_newer_checkpoint_refuses() {
    let folder = Folder::new();
    folder.fit("two.csv --hidden 4 --checkpoint run");
    let saved = folder.read("run");
    let resume = |bytes: &[u8], hidden| {
        folder.write("run", bytes);
        folder.run(&format!("fit two.csv --hidden {hidden} --resume run"))
    };
    let replaced = |old: &[u8], new: &[u8]| {
        let at = saved.windows(old.len()).position(|bytes| bytes == old).unwrap();
        [&saved[..at], new, &saved[at + old.len()..]].concat()
    };
    for at in (0..saved.len()).step_by(saved.len() / 12).chain([saved.len() - 1]) {
        resume(&saved[..at], 4).refuses("damaged");
        resume(&[&saved[..at], &[!saved[at]], &saved[at + 1..]].concat(), 4).refuses("damaged");
    }
    resume(&replaced(b"[4]", b"[40]"), 40).refuses("damaged");
    resume(&replaced(b"checkpoint\":1", b"checkpoint\":2"), 4).refuses("needs a newer vr");
}
