use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::arrays::{IMAGES, npy};
use super::*;

const PIECES: &[u8] = b"0019 \t\r\n\n,,;:.-+e\"#%()|'a\xff\0";

fn mutate(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    let at = rng.random_range(0..=bytes.len());
    let end = bytes.len().min(at + rng.random_range(0..4));
    let replacement = match rng.random_range(0..9) {
        0 => return bytes.truncate(at),
        1 => vec![rng.random()],
        2 => bytes[at / 2..at].to_vec(),
        3 => "\u{feff}".into(),
        4 => Vec::new(),
        _ => vec![PIECES[rng.random_range(0..PIECES.len())]],
    };
    bytes.splice(at..end, replacement);
}

/// `VR_MUTATIONS` sets the number of rounds, for a longer search.
#[test]
fn a_damaged_file_gives_an_error_or_consistent_data() {
    let rounds = std::env::var("VR_MUTATIONS").map_or(1500, |rounds| rounds.parse().unwrap());
    let seeds = [
        b"+1 qid:1 1:0.5 3:2 # c\n-1\n2 2:1e3\n".to_vec(),
        b"cat 0:1\ndog 4:1\n".to_vec(),
        b"Title\n,a,b,y\n0,1.5,\"x\ny\",u\n1,,z,v\n2,3,z,u\n".to_vec(),
        b"1,5;a;3\r\n1.234,5;b;4\r\n".to_vec(),
        b"0 1 2\n3.5 4 5\n".to_vec(),
        IMAGES.to_vec(),
        npy("<i2", "True", "(2, 2)", &[1; 8]),
    ];
    let (originals, rng) = (seeds.clone().map(load), &mut ChaCha8Rng::seed_from_u64(0));
    on_threads(1, || {
        for (seed, original) in seeds.iter().zip(&originals).cycle().take(rounds) {
            let mut bytes = seed.clone();
            (0..rng.random_range(1..6)).for_each(|_| mutate(&mut bytes, rng));
            let (path, options) = (file(&bytes), Options::default());
            let results =
                [read::<f64>(&path, &options), read_like(&path, &original.schema, &options)];
            for Dataset { features, targets, schema, .. } in results.into_iter().flatten() {
                let count = targets.map_or(features.rows(), |targets| targets.values.len());
                let shape = (features.rows(), features.columns());
                assert_eq!(shape, (count, schema.width), "{}", bytes.escape_ascii());
            }
        }
    });
}
