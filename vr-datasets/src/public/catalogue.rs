//! The public sets: their files, addresses and checksums.

use super::FetchError;

/// A named data set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicSet {
    /// What users call it.
    pub name: &'static str,
    /// The training samples.
    pub train: Part,
    /// The test samples, if the catalogue has them.
    pub test: Option<Part>,
}

/// The files of a training or test part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    /// The features, and the targets unless they have a file of their own.
    pub samples: Resource,
    /// The file of targets.
    pub labels: Option<Resource>,
}

/// One published file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resource {
    /// Its name in the cache, on a mirror and in a stand-in folder.
    pub name: &'static str,
    /// Where it is published, perhaps compressed.
    pub url: &'static str,
    /// Whether `url` gives a tar archive that holds it.
    pub in_tar: bool,
    /// What it must hold.
    pub checksum: Checksum,
}

/// A SHA-256 digest, in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checksum {
    /// Of the unpacked bytes.
    Bytes(&'static str),
    /// Of the numbers, however they are spelled: for each row its target, then the zero-based
    /// column and the value of each non-zero feature, all as little-endian `f32`.
    Numbers(&'static str),
}

impl PublicSet {
    /// Looks a set up in the [`CATALOGUE`].
    ///
    /// # Errors
    /// If there is none of that name.
    pub fn named(name: &str) -> Result<&'static Self, FetchError> {
        let found = CATALOGUE.iter().find(|set| set.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| FetchError::Unknown(name.to_owned()))
    }
}

/// Every named set.
pub static CATALOGUE: [PublicSet; 6] = [
    PublicSet {
        name: "mnist",
        train: Part {
            samples: Resource {
                name: "train-images-idx3-ubyte",
                url: "https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
                ),
            },
            labels: Some(Resource {
                name: "train-labels-idx1-ubyte",
                url: "https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
                ),
            }),
        },
        test: Some(Part {
            samples: Resource {
                name: "t10k-images-idx3-ubyte",
                url: "https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
                ),
            },
            labels: Some(Resource {
                name: "t10k-labels-idx1-ubyte",
                url: "https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
                ),
            }),
        }),
    },
    PublicSet {
        name: "california",
        train: Part {
            samples: Resource {
                name: "cal_housing.data",
                url: "https://ndownloader.figshare.com/files/5976036",
                in_tar: true,
                checksum: Checksum::Bytes(
                    "d3d8a1a722ae78f91134862727d27a70b1415e7d512a89140406248687f4b902",
                ),
            },
            labels: None,
        },
        test: None,
    },
    PublicSet {
        name: "boston",
        train: Part {
            samples: Resource {
                name: "boston_housing.csv",
                url: "https://archive.ics.uci.edu/ml/machine-learning-databases/housing/housing.data",
                in_tar: false,
                checksum: Checksum::Numbers(
                    "ce32823e6a619b37fe9ccadc845a170fcfa37c9f9b4d4766143d5dde0188deef",
                ),
            },
            labels: None,
        },
        test: None,
    },
    PublicSet {
        name: "a9a",
        train: Part {
            samples: Resource {
                name: "a9a",
                url: "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/a9a",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "f5d5ffd8d865ff41328e7ee043e4b020816914ff6843ff15b98905ddbedce906",
                ),
            },
            labels: None,
        },
        test: Some(Part {
            samples: Resource {
                name: "a9a.t",
                url: "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/a9a.t",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "1f448a153f0320399a7e40836eb207655b0bde0f21fc941cc472193daa9f5de9",
                ),
            },
            labels: None,
        }),
    },
    PublicSet {
        name: "w8a",
        train: Part {
            samples: Resource {
                name: "w8a",
                url: "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/w8a",
                in_tar: false,
                checksum: Checksum::Bytes(
                    "6a9fa8fd5f524303240a5db07d4b3d4a51e8b7b4b20a914105d8e3e8c81640f2",
                ),
            },
            labels: None,
        },
        test: None,
    },
    PublicSet {
        name: "ijcnn1",
        train: Part {
            samples: Resource {
                name: "ijcnn1",
                url: "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/ijcnn1.bz2",
                in_tar: false,
                checksum: Checksum::Numbers(
                    "d27b913fa817c1c58742ccb9d22bba51ae49c0cc7bd7897d4d97d4a6e58ea39e",
                ),
            },
            labels: None,
        },
        test: Some(Part {
            samples: Resource {
                name: "ijcnn1.t",
                url: "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/ijcnn1.t.bz2",
                in_tar: false,
                checksum: Checksum::Numbers(
                    "aef944aa40490f799aad88d04de3f2bb500b739a8391cdb30d6217e126015906",
                ),
            },
            labels: None,
        }),
    },
];
