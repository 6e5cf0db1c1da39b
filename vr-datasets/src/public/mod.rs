//! Named public data sets, downloaded once, verified and cached.
//!
//! ```no_run
//! use vr_datasets::public::{Cache, Origin, PublicSet};
//!
//! let cache = Cache { folder: "data".into(), origin: Origin::Publisher };
//! let (train, test) = cache.load::<f32>(PublicSet::named("mnist")?)?;
//! assert_eq!((train.features.rows(), test.unwrap().features.rows()), (60_000, 10_000));
//! # Ok::<(), vr_datasets::public::FetchError>(())
//! ```

mod catalogue;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use vr_matrix::Element;

pub use self::catalogue::{CATALOGUE, Checksum, Part, PublicSet, Resource};
use crate::source::{Source, Stream};
use crate::{Dataset, Options, ReadError, read, read_like};

/// Several times the largest file of the catalogue, unpacked.
const MOST_BYTES: u64 = 256 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(1800);

/// A public set that could not be had.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum FetchError {
    #[error("there is no public set {0:?}; choose {names}", names = CATALOGUE.map(|set| set.name).join(", "))]
    Unknown(String),
    #[error("cannot copy {from} to {}: {cause}", to.display())]
    Transfer { from: String, to: PathBuf, cause: io::Error },
    #[error("{0} does not have the expected content, so it was not kept")]
    Checksum(String),
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// Where files that are not yet cached come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The addresses of the catalogue.
    Publisher,
    /// A server that has each file under its [`Resource::name`] at this address.
    Mirror(String),
    /// A folder that has each file under its [`Resource::name`], perhaps with `.gz` or `.bz2`.
    Folder(PathBuf),
}

/// A folder of unpacked, verified files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cache {
    /// Made when it is first needed.
    pub folder: PathBuf,
    /// Where missing or damaged files come from.
    pub origin: Origin,
}

impl Cache {
    /// The training part of a set, and its test part if it has one.
    ///
    /// # Errors
    /// If a file cannot be fetched, or fails its checksum.
    pub fn load<F: Element>(
        &self,
        set: &PublicSet,
    ) -> Result<(Dataset<F>, Option<Dataset<F>>), FetchError> {
        let fetch = |part: &Part| -> Result<_, FetchError> {
            let labels = part.labels.as_ref().map(|labels| self.fetch(labels)).transpose()?;
            Ok((self.fetch(&part.samples)?, Options { labels, ..Options::default() }))
        };
        let (path, options) = fetch(&set.train)?;
        let train = read(path, &options)?;
        let test = set.test.as_ref().map(fetch).transpose()?;
        let test = test.map(|(path, options)| read_like(path, &train.schema, &options));
        Ok((train, test.transpose()?))
    }

    /// The path of a verified copy of one file. A file enters the cache whole or not at all.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn fetch(&self, resource: &Resource) -> Result<PathBuf, FetchError> {
        let path = self.folder.join(resource.name);
        if resource.checksum.matches(&path) {
            return Ok(path);
        }
        let from = self.address(resource);
        let failed = |cause| FetchError::Transfer { from: from.clone(), to: path.clone(), cause };
        let copy = self.copy(&from, resource).map_err(failed)?;
        if !resource.checksum.matches(copy.path()) {
            return Err(FetchError::Checksum(from));
        }
        copy.persist(&path).map_err(|error| failed(error.error))?;
        Ok(path)
    }

    fn address(&self, Resource { name, url, .. }: &Resource) -> String {
        match &self.origin {
            Origin::Publisher => (*url).to_owned(),
            Origin::Mirror(base) => format!("{}/{name}", base.trim_end_matches('/')),
            Origin::Folder(folder) => {
                let paths =
                    ["", ".gz", ".bz2"].map(|suffix| folder.join(format!("{name}{suffix}")));
                paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]).display().to_string()
            }
        }
    }

    /// Unpacks a file into a temporary one beside its place in the cache.
    fn copy(&self, from: &str, resource: &Resource) -> io::Result<tempfile::NamedTempFile> {
        fs::create_dir_all(&self.folder)?;
        let mut copy = tempfile::NamedTempFile::new_in(&self.folder)?;
        let packed = match self.origin {
            Origin::Folder(_) => Box::new(File::open(from)?),
            _ => download(from)?,
        };
        let mut content = Source::unpack(packed, None)?.stream.take(MOST_BYTES);
        if resource.in_tar && self.origin == Origin::Publisher {
            copy_member(content, resource.name, &mut copy)?;
        } else {
            io::copy(&mut content, &mut copy)?;
        }
        copy.as_file().sync_all()?;
        Ok(copy)
    }
}

fn download(url: &str) -> io::Result<Stream> {
    let request = ureq::get(url).config().timeout_connect(Some(CONNECT_TIMEOUT));
    let response = request.timeout_global(Some(DOWNLOAD_TIMEOUT)).build().call();
    Ok(Box::new(response.map_err(ureq::Error::into_io)?.into_body().into_reader()))
}

fn copy_member(archive: impl Read, name: &str, to: &mut impl io::Write) -> io::Result<u64> {
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        if entry.path()?.ends_with(name) {
            return io::copy(&mut entry, to);
        }
    }
    Err(io::Error::new(io::ErrorKind::NotFound, format!("the archive has no {name}")))
}

impl Checksum {
    fn matches(self, path: &Path) -> bool {
        let (expected, bytes) = match self {
            Self::Bytes(expected) => (expected, fs::read(path).ok()),
            Self::Numbers(expected) => (expected, numbers(path)),
        };
        let hex = |bytes| Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        bytes.map(hex) == Some(expected.to_owned())
    }
}

/// What [`Checksum::Numbers`] hashes.
fn numbers(path: &Path) -> Option<Vec<u8>> {
    let Dataset { features, targets, .. } = read::<f32>(path, &Options::default()).ok()?;
    let mut numbers = Vec::new();
    for (row, target) in targets?.values.into_iter().enumerate() {
        numbers.push(target as f32 + 0.0);
        features.row(row).for_each(|column, value| {
            if value != 0.0 {
                numbers.extend([column as f32, value]);
            }
        });
    }
    Some(numbers.into_iter().flat_map(f32::to_le_bytes).collect())
}
