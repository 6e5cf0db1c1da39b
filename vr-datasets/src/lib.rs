//! Data files and generators, read into sample matrices.
//!
//! [`read`] loads a training file: LIBSVM, CSV and its relatives, IDX or `.npy`, plain or
//! compressed, told apart by content. The [`Schema`] that comes with it lets [`read_like`] give
//! any later file the same columns. [`read_returns`] loads a table of prices.
//!
//! ```
//! use vr_datasets::{Options, read, read_like};
//!
//! let folder = tempfile::tempdir()?;
//! let (train, new) = (folder.path().join("train.csv"), folder.path().join("new.csv"));
//! std::fs::write(&train, "size,colour,price\n1,red,10\n3,blue,20\n")?;
//! std::fs::write(&new, "colour;size\nred;2,5\nblue;\n")?;
//!
//! let train = read::<f64>(&train, &Options::default())?;
//! assert_eq!(train.schema.feature_names(), ["size", "colour=blue", "colour=red"]);
//!
//! let new = read_like::<f64>(&new, &train.schema, &Options::default())?;
//! assert_eq!(new.features.values(), [2.5, 0.0, 1.0, 2.0, 1.0, 0.0]);
//! assert!(new.targets.is_none());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod array;
mod cell;
mod dataset;
mod error;
pub mod generate;
mod libsvm;
pub mod limits;
mod options;
#[cfg(feature = "download")]
pub mod public;
mod read;
mod scale;
mod schema;
mod source;
mod split;
mod table;
mod targets;
mod text;

pub use dataset::Dataset;
pub use error::{Cause, ReadError, SettingError};
pub use options::{DecimalMark, Options, WeightSource};
pub use read::{read, read_like};
pub use scale::{Scaler, Scaling};
pub use schema::{Column, Format, Role, Schema};
pub use split::Split;
pub use table::prices::{DateOrder, PriceOptions, Quoted, Returns, read_returns};
pub use targets::{Class, TargetKind, Targets};
