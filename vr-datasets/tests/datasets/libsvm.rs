use proptest::prelude::*;
use rstest::rstest;
use vr_datasets::limits::MAX_LINE_BYTES;

use super::*;

#[rstest]
#[case("+1 1:0.5 3:2\n-1.0\n+1 2:-1\n")]
#[case("\u{feff}+1 1:.5 3:2e0 \r\n\r\n-1.0 \r\n1 2:-1")]
#[case("# made by hand\r+1 qid:3 3:2 1:0.5 # a, b\r-1.0 qid:3\r+1\t2:-1\t3:0\r")]
#[case("+1 0:0.5 2:2\n-1.0\n+1 1:-1\n")]
fn every_spelling_gives_the_same_data(#[case] text: &str) {
    let data = load(text);
    assert_eq!(rows(&data.features), [[0.5, 0.0, 2.0], [0.0; 3], [0.0, -1.0, 0.0]]);
    assert_eq!((targets(&data), labels(&data)), (&[1.0, -1.0, 1.0][..], vec!["-1.0", "+1"]));
}

#[rstest]
#[case("1 4294967297:1", "line 1, column 3: index 4294967297 is past the limit of 134217728")]
#[case("1 18446744073709551616:1", "line 1, column 3: index 18446744073709551616 is past")]
#[case("1 1:1\n\n1 2:1 2:3", "line 3: index 2 appears twice")]
#[case("1 1:1\n1 1:0,5", "line 2, column 3: \"0,5\" is not a number")]
#[case("1 1:nan", "\"nan\" is not a finite")]
#[case("1 1:1 2", "line 1, column 7: expected index:value")]
#[case("1,2 1:1", "a row takes one label")]
#[case("1 1:1\n2 1:1\nx 1:1", "line 3, column 1: \"x\" is not a number")]
#[case("1 1:1\n2:1", "line 2, column 1: the target is missing")]
#[case("# nothing\n", "no rows")]
fn faults_are_located(#[case] text: &str, #[case] message: &str) {
    assert_refused(load_with(text, &Options::default()), message);
}

#[test]
fn a_value_past_f32_is_an_error_on_its_line() {
    let result = read::<f32>(file("+1 1:1e20\n+1 1:1e39"), &Options::default());
    assert_refused(result, "line 2, column 4: \"1e39\" is not a finite f32");
}

#[test]
fn an_endless_line_is_refused() {
    let text = vec![b'1'; 2 * MAX_LINE_BYTES];
    assert_refused(load_with(text, &Options::default()), "line 1: the line is past the limit");
}

#[test]
fn the_base_is_never_guessed_for_a_test_file() {
    let test = load_like(&load("1 0:1\n5 1:1"), "0 1:1").unwrap();
    assert_eq!(rows(&test.features), [[0.0, 1.0]]);
    assert_refused(load_like(&load("1 1:1"), "1 0:1"), "index 0 appears");
    assert_eq!(load("# Column indices are zero-based\n1 1:1").features.columns(), 2);
}

#[test]
fn a_test_file_may_be_wider_narrower_or_unlabelled() {
    let test = load_like(&load("1 2:1"), "1:3\n2:4 9:1").unwrap();
    assert_eq!(rows(&test.features), [[3.0, 0.0], [0.0, 4.0]]);
    assert_eq!((test.targets, test.notices.len()), (None, 1));
}

#[test]
fn text_labels_keep_the_training_numbering() {
    let test = load_like(&load("dog 1:1\ncat 1:2\nC# 1:3"), "dog 1:1\nant 1:1").unwrap();
    assert_eq!((targets(&test), labels(&test)), (&[2.0, 3.0][..], vec!["C#", "cat", "dog", "ant"]));
}

#[test]
fn many_blocks_give_one_result_and_the_first_error_on_any_pool() {
    let text: String = (0..60_000).map(|i| format!("{} {}:{i}.5\n", i % 3, i % 7 + 1)).collect();
    let serial = on_threads(1, || load(&text));
    assert!(serial.features.values().iter().enumerate().all(|(i, &v)| v == i as f64 + 0.5));
    assert_eq!(serial, on_threads(3, || load(gzip(text.as_bytes()))));
    let broken = format!("{text}1 x\n{text}1 y\n");
    assert_refused(on_threads(3, || load_with(broken, &Options::default())), "line 60001,");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(64)
    })]

    #[test]
    fn written_numbers_come_back_exactly(
        matrix in prop::collection::vec(prop::array::uniform3(prop::num::f64::NORMAL), 1..9),
    ) {
        let sparse: String = matrix.iter().map(|[a, b, c]| format!("1 3:{c:e} 1:{a} 2:{b:?}\n")).collect();
        let table: String = matrix.iter().map(|[a, b, c]| format!("{a:e};{b:e};{c:?};1\n")).collect();
        for text in [sparse, table.replace(';', ","), table.replace('.', ",")] {
            prop_assert_eq!(rows(&load(text).features), matrix.clone());
        }
    }
}
