use rstest::rstest;
use vr_datasets::{TargetKind, WeightSource};

use super::*;

pub const IMAGES: &[u8] = b"\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x00\xff\x80\x01";

pub fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }} \n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn compression_is_told_by_content() {
    let mut bzipped = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzipped.write_all(IMAGES).unwrap();
    let two_members = [gzip(&IMAGES[..5]), gzip(&IMAGES[5..])].concat();
    for bytes in [IMAGES.to_vec(), gzip(IMAGES), two_members, bzipped.finish().unwrap()] {
        let data = load(bytes);
        assert_eq!(rows(&data.features), [[0.0, 255.0], [128.0, 1.0]]);
        assert_eq!(data.targets, None);
    }
}

#[test]
fn a_cut_off_archive_is_never_a_shorter_data_set() {
    let packed = gzip(b"1 1:1\n2 1:2\n3 1:3\n");
    for length in 2..packed.len() {
        assert!(load_with(&packed[..length], &Options::default()).is_err(), "{length} bytes");
    }
}

#[rstest]
#[case(0x09, &[0xfb], -5.0)]
#[case(0x0b, &(-300i16).to_be_bytes(), -300.0)]
#[case(0x0c, &[0, 0, 0, 5], 5.0)]
#[case(0x0d, &1.5f32.to_be_bytes(), 1.5)]
#[case(0x0e, &0.1f64.to_be_bytes(), 0.1)]
fn idx_element_types(#[case] code: u8, #[case] data: &[u8], #[case] value: f64) {
    assert_eq!(load([&[0, 0, code, 1, 0, 0, 0, 1], data].concat()).features.values(), [value]);
}

#[rstest]
#[case("|b1", &[1], 1.0)]
#[case("<u2", &[1, 1], 257.0)]
#[case(">i4", &(-7i32).to_be_bytes(), -7.0)]
#[case("<i8", &(-7i64).to_le_bytes(), -7.0)]
#[case("<f4", &1.5f32.to_le_bytes(), 1.5)]
#[case("<f8", &0.1f64.to_le_bytes(), 0.1)]
fn npy_element_types(#[case] descr: &str, #[case] data: &[u8], #[case] value: f64) {
    assert_eq!(load(npy(descr, "False", "(1,)", data)).features.values(), [value]);
}

#[test]
fn fortran_order_gives_the_rows_of_c_order() {
    let fortran = load(npy("|u1", "True", "(2, 2, 3)", &[0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11]));
    assert_eq!(fortran, load(npy("|u1", "False", "(2, 6)", &Vec::from_iter(0..12))));
}

#[rstest]
#[case(IMAGES[..19].to_vec(), "4 data bytes were expected and 3 found")]
#[case(gzip(&IMAGES[..19]), "4 data bytes were expected and 3 found")]
#[case([IMAGES, b"x"].concat(), "more than the 4 data bytes")]
#[case(IMAGES[..9].to_vec(), "header is damaged")]
#[case(npy("<f8", "False", "(4000000000, 1000000)", b""), "were expected and 0 found")]
#[case(gzip(&npy("<f8", "False", "(4000000000, 1000000)", b"")), "MiB of memory")]
#[case(npy("<c16", "False", "(1,)", &[0; 16]), "\"<c16\" is not supported")]
#[case(npy("<f4", "False", "(1, 1)", &f32::NAN.to_le_bytes()), "row 1, column 1 is not a finite")]
#[case(b"PK\x03\x04".to_vec(), "a zip archive")]
fn damaged_files_are_refused(#[case] bytes: Vec<u8>, #[case] message: &str) {
    assert_refused(load_with(bytes, &Options::default()), message);
}

#[test]
fn labels_and_weights_come_from_files() {
    let join = |labels: &[u8], weights: &str| {
        let (labels, weights) = (file(labels), file(weights));
        let source = WeightSource::column_or_file(weights.path().to_str().unwrap());
        let labels = Some(labels.path().into());
        load_with(IMAGES, &Options { labels, weights: Some(source), ..Options::default() })
    };
    let digits = b"\0\0\x08\x01\0\0\0\x02\x07\x03";
    let data = join(digits, "weight\n1\n901\n").unwrap();
    assert_eq!((labels(&data), data.weights.as_deref()), (vec!["3", "7"], Some(&[1.0, 901.0][..])));
    assert_eq!(data.targets.unwrap().kind, TargetKind::Idx);
    assert_eq!(labels(&join(b"cat\ndog\n", "1\n1").unwrap()), ["cat", "dog"]);
    assert_eq!(labels(&join(b"pet\ncat\ndog\n", "1\n1").unwrap()), ["cat", "dog"]);
    assert_refused(join(digits, "1\n2\n3"), "3 values for 2 rows");
    assert_refused(join(digits, "1\n-2"), "weight of row 2 is -2");
    assert_refused(join(digits, "0\n0"), "positive, finite sum");
    assert_refused(join(IMAGES, "1\n1"), "one value a row");
}
