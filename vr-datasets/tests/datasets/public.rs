use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::{fs, thread};

use rstest::rstest;
use vr_datasets::public::{Cache, Checksum, Origin, Part, PublicSet, Resource};

use super::*;

const CONTENT: &[u8] = b"1 1:1\n2 2:1\n";
const BYTES: Checksum =
    Checksum::Bytes("95921664b3a20ae8d04ade225a2756184cbb01507a819f744856ce66c0dbbb49");
const NUMBERS: Checksum =
    Checksum::Numbers("a9f63f371da3a99d56c3522c9d46d9fbffa3d77e47436b24b0e65458dcf6a3fd");
const TOY: Resource = Resource { name: "toy", url: "", in_tar: false, checksum: BYTES };

/// Answers one request on loopback, claiming `missing` more bytes than it sends.
fn serve(body: Vec<u8>, missing: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len() + missing);
        stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
    });
    address
}

#[test]
fn an_archive_is_downloaded_once_and_cached_unpacked() {
    let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(CONTENT.len() as u64);
    archive.append_data(&mut header, "folder/toy", CONTENT).unwrap();
    let url = serve(gzip(&archive.into_inner().unwrap()), 0).leak();
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache { folder: folder.path().join("new"), origin: Origin::Publisher };
    for _ in 0..2 {
        let path = cache.fetch(&Resource { url, in_tar: true, ..TOY }).unwrap();
        assert_eq!(fs::read(path).unwrap(), CONTENT);
    }
}

#[rstest]
#[case::cut_off(&CONTENT[..10], 2, "cannot copy")]
#[case::corrupt(b"1 1:1\n2 2:7\n", 0, "does not have the expected content")]
fn a_bad_reply_leaves_nothing(#[case] body: &[u8], #[case] missing: usize, #[case] message: &str) {
    let folder = tempfile::tempdir().unwrap();
    let origin = Origin::Mirror(serve(body.to_vec(), missing));
    assert_refused(Cache { folder: folder.path().into(), origin }.fetch(&TOY), message);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_folder_stands_in_and_replaces_a_damaged_copy() {
    let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    fs::write(from.path().join("toy.gz"), gzip(b"+1.0 1:1.00 2:0\n2 2:1")).unwrap();
    fs::write(to.path().join("toy"), "1 1:5").unwrap();
    let train = Part { samples: Resource { checksum: NUMBERS, ..TOY }, labels: None };
    let cache = Cache { folder: to.path().into(), origin: Origin::Folder(from.path().into()) };
    let (train, test) = cache.load(&PublicSet { name: "toy", train, test: None }).unwrap();
    assert_eq!((train.features, test), (load(CONTENT).features, None));
    assert_refused(PublicSet::named("iris"), "choose mnist, california");
}
