//! Files reach the fit as they were meant.

use std::io::Write;

use flate2::write::GzEncoder;
use rstest::rstest;
use serde_json::json;

use super::*;

const EXACT: &str = "--loss squared --no-intercept --tol 1e-12";
const IMAGES: &[u8] = b"\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x00\xff\x80\x01";
/// 255 and 129, which are the sums of the two images.
const SUMS: &[u8] = b"\0\0\x08\x01\0\0\0\x02\xff\x81";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_model_remembers_the_index_base() {
    let folder = Folder::with("train", "1 0:1\n5 1:1\n");
    let model = folder.fit(&format!("train --l2 0 {EXACT}"));
    assert_close(&numbers(&model["weights"]), &[1.0, 5.0], 1e-6);
    folder.write("new", "0 1:1\n");
    assert_close(&folder.run("predict m.json new").numbers(), &[5.0], 1e-6);
    assert_eq!(folder.run("inspect new --zero-based yes --json").json()["columns"], 2);
}

#[rstest]
#[case(IMAGES.to_vec())]
#[case(gzip(IMAGES))]
fn idx_files_take_their_labels_from_other_files(#[case] images: Vec<u8>) {
    let folder = Folder::with("images", images);
    folder.write("sums", SUMS);
    let files = "images --labels sums --test images --test-labels sums";
    let report = folder.run(&format!("fit {files} --l2 0 {EXACT} --json -o m.json")).json();
    assert_close(&numbers(&folder.json("m.json")["weights"]), &[1.0, 1.0], 1e-6);
    assert_close(&numbers(&report["test"]["r2"]), &[1.0], 1e-9);
}

#[rstest]
#[case(&IMAGES[..IMAGES.len() - 1], "data: 4 data bytes were expected and 3 found")]
#[case(b"1 4294967297:1", "data, line 1, column 3: index 4294967297 is past the limit of")]
#[case(b"1 18446744073709551616:1", "line 1, column 3: index 18446744073709551616 is past")]
#[case(b"+1 1:1e39", "data, line 1, column 4: \"1e39\" is not a finite f32")]
#[case(b"a,y\n1,1\ninf,2\n3,3", "data, line 3, column 1")]
#[case(b"a,y\n1,1\nx,2\n3,3", "list the column under --categorical or --ignore")]
#[case(b"a,y\n1,cat\n2,cat", "every target is cat")]
#[case(b"", "data: there are no rows")]
#[case(IMAGES, "the data has no targets")]
fn bad_data_refuses_with_its_place(#[case] data: &[u8], #[case] cause: &str) {
    Folder::with("data", data).run("fit data --precision f32").refuses(cause);
}

#[test]
fn huge_f32_values_give_a_right_model_or_none() {
    let folder = Folder::with("data", "+1 1:1e20\n-1 1:-1e20\n");
    let ran = folder.run("fit data --precision f32 --l2 1 --no-intercept -o m.json");
    if folder.path("m.json").exists() {
        assert!(numbers(&folder.json("m.json")["weights"])[0] > 0.0, "{ran:?}");
    } else {
        ran.refuses("row 1");
    }
}

#[test]
fn weights_come_from_a_column_or_a_file() {
    let folder = Folder::with("table", "w,x,y\n99,1,0\n901,1,1\n");
    folder.write("rows", "0 1:1\n1 1:1\n");
    folder.write("sevenfold", "693\n6307\n");
    for data in ["table --weights w", "rows --weights sevenfold"] {
        let model = folder.fit(&format!("{data} --l2 0.001 {EXACT}"));
        assert_close(&numbers(&model["weights"]), &[901.0 / 1001.0], 1e-6);
    }
}

#[test]
fn flags_settle_an_ambiguous_table() {
    let folder = Folder::with("data", "1:2\n1.000:2\n2.000:4\n");
    let flags = "--header yes --delimiter : --decimal comma --l2 0";
    assert_close(
        &numbers(&folder.fit(&format!("data {flags} {EXACT}"))["weights"]),
        &[0.002],
        1e-9,
    );
}

#[test]
fn inspect_says_how_standard_input_was_read() {
    let folder = Folder::with("data", gzip(b"size,city,y\n0,Oslo,a\n,Bern,b\n4,Oslo,a\n"));
    let inspect = |line| {
        let input = fs::File::open(folder.path("data")).unwrap();
        Ran::from(folder.vr(line).stdin(input).output().unwrap()).exits(0)
    };
    let found = inspect("inspect - --json").says("one-hot").says("training mean").json();
    assert_eq!(json!([found["rows"], found["columns"], found["nonzeros"]]), json!([3, 3, 5]));
    let text = inspect("inspect -").out;
    assert!(text.contains("a (2), b (1)") && text.contains("city: text, as 2 features"), "{text}");
}
