//! A command's flags as a TOML file, and back. Each key is a flag's name.

use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};
use toml::{Table, Value};

/// These say where the results go, and so are no part of the experiment.
const LEFT_OUT: [&str; 2] = ["output", "json"];

/// Parsed flags, with the words that they came from.
pub struct Recorded<T> {
    pub flags: T,
    matches: ArgMatches,
}

impl<T: Args> Recorded<T> {
    fn command() -> Command {
        T::augment_args(Command::new("vr compare")).no_binary_name(true)
    }

    /// Whether the flag with this id was given, and has not just its default.
    pub fn has(&self, id: &str) -> bool {
        self.matches.value_source(id) == Some(ValueSource::CommandLine)
    }

    /// The first flag that was given among those under this heading of the help.
    pub fn first_under(&self, heading: &str) -> Option<String> {
        let is_given = |flag: &&Arg| self.has(flag.get_id().as_str());
        Self::command()
            .get_arguments()
            .filter(is_given)
            .find(|flag| flag.get_help_heading() == Some(heading))
            .map(key)
    }

    /// Every flag that has a value, defaults included, with files by their absolute paths.
    pub fn to_toml(&self) -> io::Result<String> {
        let mut table = Table::new();
        for flag in Self::command().get_arguments().filter(|flag| !LEFT_OUT.contains(&&*key(flag)))
        {
            let mut values = Vec::new();
            for word in self
                .words(flag)
                .filter(|_| !flag.is_positional() || self.has(flag.get_id().as_str()))
            {
                let word = if is_file(flag, word, Path::new("")) {
                    std::path::absolute(word)?.into()
                } else {
                    word.to_owned()
                };
                values.push(value(&word.to_string_lossy()));
            }
            match (flag.get_action(), &values[..]) {
                (_, []) | (ArgAction::SetTrue, [Value::Boolean(false)]) => None,
                (ArgAction::Append, _) => table.insert(key(flag), values.into()),
                (_, [value, ..]) => table.insert(key(flag), value.clone()),
            };
        }
        let version = env!("CARGO_PKG_VERSION");
        Ok(format!(
            "# Written by vr {version}. To run it again: vr compare experiment.toml\n{table}"
        ))
    }

    /// The experiment in the file at `path`, with the flags that were typed in place of its own.
    pub fn over(&self, path: &Path) -> Result<Self, Box<dyn Error>> {
        let fail = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
        let text = fs::read_to_string(path).map_err(|error| fail(&error))?;
        let mut table: Table = text.parse().map_err(|error| fail(&error))?;
        let (command, folder) = (Self::command(), path.parent().unwrap_or(path));
        let mut line = Vec::new();
        for flag in command.get_arguments() {
            let name = key(flag);
            let saved = if LEFT_OUT.contains(&&*name) { None } else { table.remove(&name) };
            let words = if self.has(flag.get_id().as_str()) && !flag.is_positional() {
                self.words(flag).map(OsString::from).collect()
            } else {
                let place = |word: OsString| {
                    if is_file(flag, &word, folder) { folder.join(word).into() } else { word }
                };
                Vec::from_iter(saved.iter().flat_map(words).map(place))
            };
            line.extend(words.into_iter().filter_map(|word| argument(flag, word)));
        }
        if let Some(name) = table.keys().next() {
            return Err(fail(&format!("{name:?} is not a setting of an experiment")).into());
        }
        let parsed =
            command.try_get_matches_from(line).and_then(|found| Self::from_arg_matches(&found));
        Ok(parsed.map_err(|error| {
            let message = error.to_string();
            fail(&message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: "))
        })?)
    }

    fn words(&self, flag: &Arg) -> impl Iterator<Item = &OsStr> {
        self.matches.get_raw(flag.get_id().as_str()).into_iter().flatten()
    }
}

fn key(flag: &Arg) -> String {
    flag.get_long().unwrap_or(flag.get_id().as_str()).into()
}

/// `--weights` names a file only if there is one.
fn is_file(flag: &Arg, word: &OsStr, folder: &Path) -> bool {
    let is_weights = flag.get_id() == "weights" && folder.join(word).is_file();
    word != "-" && (flag.get_value_hint() == ValueHint::AnyPath || is_weights)
}

/// A number or a truth value, if it would be spelled the same again. A column may be called `007`.
fn value(word: &str) -> Value {
    let plain = |value: &Value| value.is_integer() || value.is_float() || value.is_bool();
    let parsed = word.parse().ok().filter(|value| plain(value) && words(value) == [word]);
    parsed.unwrap_or_else(|| word.into())
}

fn words(value: &Value) -> Vec<OsString> {
    match value {
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::String(text) => vec![text.into()],
        other => vec![other.to_string().into()],
    }
}

fn argument(flag: &Arg, word: OsString) -> Option<OsString> {
    let Some(long) = flag.get_long() else {
        // Behind `./`, no file's name can pass for a flag.
        let is_flag = word.len() > 1 && word.as_encoded_bytes().starts_with(b"-");
        return Some(if is_flag { PathBuf::from(".").join(word).into() } else { word });
    };
    match (flag.get_action(), word.to_str()) {
        (ArgAction::SetTrue, Some("true")) => Some(format!("--{long}").into()),
        (ArgAction::SetTrue, Some("false")) => None,
        _ => Some([format!("--{long}=").into(), word].into_iter().collect()),
    }
}

impl<T: FromArgMatches> FromArgMatches for Recorded<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { flags: T::from_arg_matches(matches)?, matches: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl<T: Args> Args for Recorded<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}
