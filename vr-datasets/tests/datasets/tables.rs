use rstest::rstest;
use vr_datasets::{DecimalMark, Scaler, Scaling, WeightSource};
use vr_matrix::Matrix;

use super::*;

const CLEAN: &str = "size,city,y\n1234.5,Oslo,1\n-2,Bern,0\n0.25,Oslo,1\n";
const FEATURES: [[f64; 3]; 3] = [[1234.5, 0.0, 1.0], [-2.0, 1.0, 0.0], [0.25, 0.0, 1.0]];

#[rstest]
#[case::clean(CLEAN)]
#[case::headerless("1234.5,Oslo,1\n-2,Bern,0\n0.25,Oslo,1")]
#[case::tabs(&CLEAN.replace(',', "\t"))]
#[case::spaces(&CLEAN.replace(',', "   "))]
#[case::padded(&CLEAN.replace(',', " , "))]
#[case::mac(&CLEAN.replace('\n', "\r"))]
#[case::blank_rows(&CLEAN.replace('\n', ",\r\n,,,\r\n\r\n"))]
#[case::no_break_space(&CLEAN.replacen("Oslo", "O\u{a0}slo", 1).replace("Oslo", "O slo"))]
#[case::title(&format!("\u{feff}Sales, by city\nExported,2024\n\n{CLEAN}"))]
#[case::numpy_header(&format!("# {CLEAN}"))]
#[case::german("size;city;y\n1.234,5;Oslo;1\n−2;Bern;0\n25 %;\"Oslo\";1\n")]
#[case::accounts("size,city,y\n\"$1,234.50\",Oslo,1\n(2),Bern,0\n0.25,Oslo,1\n")]
#[case::pandas(",size,city,y\n0,1234.5,Oslo,1\n1,-2,Bern,0\n2,0.25,Oslo,1\n")]
#[case::r("size city y\n\"1\" 1234.5 Oslo 1\n\"2\" -2 Bern 0\n\"3\" 0.25 Oslo 1\n")]
#[case::dates("t,a,b,y\n2024-01-31 12:30,1234.5,Oslo,1\n1 Feb 2024,-2,Bern,0\n2/2/24,.25,Oslo,1")]
fn every_way_of_saving_gives_the_same_data(#[case] text: &str) {
    let data = load(text);
    assert_eq!(rows(&data.features), FEATURES);
    assert_eq!(targets(&data), [1.0, 0.0, 1.0]);
}

#[test]
fn numpy_names_columns_in_a_comment() {
    assert_eq!(
        load("# made by hand today\n# a b y\n1 2 3\n4 5 6\n").schema.feature_names(),
        ["a", "b"]
    );
}

#[test]
fn a_table_past_the_width_limit_is_refused() {
    let text = "1,".repeat(vr_datasets::limits::MAX_TABLE_COLUMNS + 1);
    assert_refused(load_with(text, &Options::default()), "line 1: the table is past the limit");
}

#[test]
fn utf16_is_read_by_its_byte_order_mark() {
    let text = format!("\u{feff}{CLEAN}");
    assert_eq!(load(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))), load(CLEAN));
}

#[rstest]
#[case(b"a,y\r\n1,1\r\n\r\noops,2\r\n3,3", "line 4, column 1: \"oops\" is not a number, unlike")]
#[case(b"a,y\n\"1\",1\n\n2,x\n3,3", "line 4, column 2: \"x\" is not a number")]
#[case(b"1,oops,3\n4,5,6\n7,8,9", "line 1: this row has both names and numbers")]
#[case(b"a,b,y\n1,2,3\n4,5\n6,7,8", "line 3: expected 3 cells, found 2")]
#[case(b"a,y\n1,2\n3,4,5\n6,7", "line 3: expected 2 cells, found 3")]
#[case(b"a,y\n1,x\n2,\"y\n3,z", "line 3: a quote is never closed")]
#[case(b"a;y\n1.234;1\n2.345;2", "line 2, column 1: \"1.234\" may use another decimal mark")]
#[case(b"a,y\n1,1\n2,\n3,3", "line 3, column 2: the target is missing")]
#[case(b"a,y\nZ\xfcrich,1\nBern,2", "line 2, column 1: the text is not UTF-8")]
#[case(b"n,a,y\np,1,1\nq,2,2\nTotal,3,3", "looks like sums")]
#[case(b"a,y\nx,1\nx,2\nx,3\n4,4\n5,5", "column \"a\" has many numbers, but also \"x\"")]
#[case(b"a,b,y\n", "no rows")]
fn faults_are_located(#[case] text: &[u8], #[case] message: &str) {
    assert_refused(load_with(text, &Options::default()), message);
}

#[test]
fn options_give_columns_their_roles() {
    let options = Options {
        target: Some("1".into()),
        weights: Some(WeightSource::Column("W".into())),
        ignore: vec!["-1".into()],
        categorical: vec!["zip".into()],
        decimal: Some(DecimalMark::Comma),
        ..Options::default()
    };
    let data = load_with("y;w;zip;a;id\n5;1;10;1.234;7\n6;2;20;2.345;8", &options).unwrap();
    assert_eq!(rows(&data.features), [[1.0, 0.0, 1234.0], [0.0, 1.0, 2345.0]]);
    assert_eq!((targets(&data), data.schema.target_name()), (&[5.0, 6.0][..], Some("y")));
    assert_eq!(data.weights.unwrap(), [1.0, 2.0]);
    assert_refused(load_with(CLEAN, &options), "no column \"zip\"; the columns are size, city, y");
    assert_refused(load_with("1 1:1", &options), "`target` option does not apply");
}

#[test]
fn a_test_file_matches_by_name_and_takes_the_training_mean() {
    let train = load("a,city,y\n1,Oslo,1\nNA,Bern,0\n5,Oslo,1\n");
    assert_eq!(train.features.row(1).values(), [3.0, 1.0, 0.0]);
    let test = load_like(&train, "City,extra,a\nRome,x,\nOslo,x,7").unwrap();
    assert_eq!(rows(&test.features), [[3.0, 0.0, 0.0], [7.0, 0.0, 1.0]]);
    assert_eq!((test.targets, test.notices.len()), (None, 2));
    assert_eq!(load_like(&train, "2,Bern").unwrap().features.values(), [2.0, 1.0, 0.0]);
    assert_refused(load_like(&train, "city,y\nOslo,1"), "feature \"a\" is missing");
    assert_refused(load_like(&train, "2,Bern,1,1"), "4 columns");
    assert_refused(load_like(&train, "1 1:1"), "cannot be matched");
}

#[test]
fn a_table_of_text_alone_may_or_may_not_have_a_header() {
    let body = "red,big,yes\nblue,big,no\nred,small,no\n";
    assert_eq!(load(body).features, load(format!("colour,size,y\n{body}")).features);
    assert_eq!(load_like(&load(body), "blue,small").unwrap().features.values(), [1., 0., 0., 1.]);
}

#[test]
fn identifiers_are_left_out_and_many_levels_are_sparse() {
    let body: String = (0..3000).map(|i| format!("id{i},shop{},1\n", i % 50)).collect();
    let data = load(format!("id,shop,y\n{body}"));
    assert_eq!((data.features.columns(), data.features.values().len()), (50, 3000));
    assert!(data.notices.iter().any(|notice| notice.ends_with("left out: \"id\"")));
}

#[test]
fn both_tokenisers_and_any_pool_agree_over_many_blocks() {
    let table = |quote: &str, note: &str| {
        let row = |i: usize| {
            let size = if i % 11 == 5 { String::new() } else { format!("{}", i as f64 / 7.0) };
            format!("{size},{quote}{note}{}{quote},c{}\r\n", i / 9000, i % 3)
        };
        format!("a,b,y\r\n{}", String::from_iter((0..30_000).map(row)))
    };
    let plain = on_threads(1, || load(table("", "n")));
    assert_eq!(plain, on_threads(3, || load(table("\"", "n"))));
    assert_eq!(plain.features, on_threads(2, || load(table("\"", "x\n\"\",\nn"))).features);
    assert_eq!(plain.features, load(table("", "5\" n")).features);
}

#[test]
fn a_mostly_zero_table_is_stored_sparse_and_acts_as_if_dense() {
    let cell = |i: usize, j: usize| match (j, (7 * i + 3 * j) % 29) {
        (5, _) | (_, 0) => String::new(),
        (_, 1) => "0.0".into(),
        (_, 2..5) => format!("{}", (i as f64 - 900.0) / (j + 3) as f64),
        _ => "0".into(),
    };
    let row = |i| String::from_iter((0..40).map(|j| cell(i, j) + ",")) + "1\n";
    let text = String::from_iter((0..3000).map(row));
    let sparse = on_threads(1, || load(&text));
    let dense = load_like(&sparse, &text).unwrap();
    assert!(matches!((&sparse.features, &dense.features), (Matrix::Csr(_), Matrix::Dense(_))));
    assert_eq!((sparse.features.columns(), rows(&sparse.features)), (39, rows(&dense.features)));
    assert_eq!(sparse, on_threads(3, || load(&text)));

    let first_column: Vec<f64> = (0..3000).filter_map(|i| cell(i, 0).parse().ok()).collect();
    let mean = first_column.iter().sum::<f64>() / first_column.len() as f64;
    assert_eq!(rows(&sparse.features)[0][0], mean);
    for scaling in [Scaling::Standard, Scaling::MinMax, Scaling::Rows] {
        let scaled = |Dataset { features, schema, .. }: &Dataset| {
            rows(&Scaler::fit(scaling, features, schema).apply(features.view()).unwrap())
        };
        assert_eq!(scaled(&sparse), scaled(&dense));
    }
}

#[test]
fn a_test_file_needs_no_weights() {
    let weights = Some(WeightSource::Column("w".into()));
    let options = Options { weights, ..Options::default() };
    assert_refused(load_with("w,a,y\n1,2,3\n,5,6", &options), "line 3, column 1: the weight is");
    let train = load_with("w,a,y\n1,2,3\n4,5,6", &options).unwrap();
    let weights = |text| load_like(&train, text).unwrap().weights;
    assert_eq!(weights("a,w,y\n1,2,3\n4,5,6"), Some(vec![2.0, 5.0]));
    for text in ["a,y\n1,2", "w,a,y\n,1,2\n3,4,5", "w,a,y\n,1,\n,2,", "w,a\n0,1", "7"] {
        assert_eq!(weights(text), None, "{text}");
    }
    assert_refused(load_like(&train, "1,2\n3,4"), "whether the target or the weights are missing");
    assert_refused(read_like::<f64>(file("a,y\n1,2"), &train.schema, &options), "no column \"w\"");
}
