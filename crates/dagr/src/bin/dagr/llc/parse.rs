//! Parses a command line as llc does: an option takes one dash or two, and its value follows `=` or a space.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::Settings;
use super::compatibility::{self, LlcOption};
use super::options::{self, Flag, Kind};
use crate::{Failure, Outcome};

impl Settings {
    pub fn parse(args: &[impl AsRef<OsStr>]) -> Outcome<Self> {
        Self::parse_with(args, &[])
    }

    /// `own_flags` are the options that only this subcommand takes.
    pub fn parse_with(args: &[impl AsRef<OsStr>], own_flags: &'static [Flag]) -> Outcome<Self> {
        let mut parser = Parser::new(args.iter().map(AsRef::as_ref), own_flags);
        while let Some(arg) = parser.args.next() {
            parser.argument(arg)?;
        }
        Ok(parser.finish())
    }

    /// Stops at the input file, and also returns the arguments that follow it.
    pub fn parse_until_input<'a>(args: &'a [OsString], own_flags: &'static [Flag]) -> Outcome<(Self, &'a [OsString])> {
        let mut parser = Parser::new(args.iter().map(OsString::as_os_str), own_flags);
        while parser.settings.input.is_none()
            && let Some(arg) = parser.args.next()
        {
            parser.argument(arg)?;
        }
        let rest = &args[args.len() - parser.args.len()..];
        Ok((parser.finish(), rest))
    }
}

struct Parser<Args> {
    args: Args,
    own_flags: &'static [Flag],
    settings: Settings,
    /// After `--`, every argument is a file name.
    options_have_ended: bool,
}

impl<'a, Args: Iterator<Item = &'a OsStr>> Parser<Args> {
    fn new(args: Args, own_flags: &'static [Flag]) -> Self {
        let mut settings = Settings::default();
        settings.options.on_warning = crate::warn;
        settings.options.inspection.print = Some(|text| eprintln!("{text}"));
        Self { args, own_flags, settings, options_have_ended: false }
    }

    /// `-march` replaces the first part of the triple, wherever the two stand on the command line.
    fn finish(self) -> Settings {
        let mut settings = self.settings;
        if let Some(architecture) = &settings.architecture {
            let parts = settings.options.triple.as_deref().and_then(|triple| triple.split_once('-'));
            let system = parts.map_or("linux-gnu", |(_, system)| system);
            settings.options.triple = Some(format!("{architecture}-{system}"));
        }
        settings
    }

    fn argument(&mut self, arg: &'a OsStr) -> Outcome {
        match arg.as_bytes() {
            _ if self.options_have_ended => self.input(arg),
            b"--" => {
                self.options_have_ended = true;
                Ok(())
            }
            [b'-', b'-', option @ ..] => self.option(option).map_err(Failure::new),
            [b'-', option @ ..] if !option.is_empty() => self.option(option).map_err(Failure::new),
            _ => self.input(arg),
        }
    }

    fn input(&mut self, file: &OsStr) -> Outcome {
        if self.settings.input.is_some() {
            return Err(Failure::new("there can be only one input"));
        }
        self.settings.input = Some(file.into());
        Ok(())
    }

    fn option(&mut self, option: &'a [u8]) -> Result<(), String> {
        let (name, attached) = split_option(option);
        let name = &*String::from_utf8_lossy(name);
        if let Some(flag) = self.flags().find(|flag| flag.name == name) {
            let value = self.value(name, attached, matches!(flag.kind, Kind::Switch(_)))?;
            return apply(flag, value, &mut self.settings);
        }
        let Some(llc_option) = LlcOption::find(name) else {
            return Err(self.describe_unknown(name));
        };
        let value = self.value(name, attached, llc_option.is_switch)?.to_string_lossy();
        if llc_option.accepts(&value) {
            Ok(())
        } else if llc_option.is_switch {
            Err(format!("-{name} is not supported"))
        } else {
            Err(format!("-{name}={value} is not supported"))
        }
    }

    fn flags(&self) -> impl Iterator<Item = &'static Flag> + use<Args> {
        self.own_flags.iter().chain(options::common())
    }

    /// A switch never takes the next argument as its value.
    fn value(&mut self, name: &str, attached: Option<&'a [u8]>, is_switch: bool) -> Result<&'a OsStr, String> {
        match attached {
            Some(value) => Ok(OsStr::from_bytes(value)),
            None if is_switch => Ok(OsStr::new("true")),
            None => self.args.next().ok_or_else(|| format!("-{name} needs a value")),
        }
    }

    /// Suggests the nearest name, if no more than a third of the letters differ.
    fn describe_unknown(&self, name: &str) -> String {
        let known = self.flags().map(|flag| flag.name).chain(compatibility::tuning_names());
        match known.map(|known| (strsim::damerau_levenshtein(known, name), known)).min() {
            Some((distance, nearest)) if distance <= name.len() / 3 => {
                format!("unknown option `-{name}`; did you mean `-{nearest}`?")
            }
            _ => format!("unknown option `-{name}`; try -help"),
        }
    }
}

/// Splits an option into its name and the value that is attached to it. `-O2` and `-Idir` need no `=`.
fn split_option(option: &[u8]) -> (&[u8], Option<&[u8]>) {
    let has_joined_value = match option {
        [b'O', level] => *level != b'=',
        [b'I', _, ..] => true,
        _ => false,
    };
    if has_joined_value {
        return (&option[..1], Some(&option[1..]));
    }
    match option.iter().position(|&byte| byte == b'=') {
        Some(equals) => (&option[..equals], Some(&option[equals + 1..])),
        None => (option, None),
    }
}

fn apply(flag: &Flag, value: &OsStr, settings: &mut Settings) -> Result<(), String> {
    let name = flag.name;
    let text = &*value.to_string_lossy();
    let invalid = || format!("-{name} cannot be `{text}`");
    match flag.kind {
        Kind::Switch(set) => match text.to_ascii_lowercase().as_str() {
            "true" | "1" => set(settings, true),
            "false" | "0" => set(settings, false),
            _ => return Err(format!("-{name} is true or false, not `{text}`")),
        },
        Kind::Text(_, set) => set(settings, text).ok_or_else(invalid)?,
        Kind::Path(_, set) => set(settings, value),
        Kind::Level(levels, set) if levels.contains(&text) => set(settings, text),
        Kind::Level(..) => return Err(invalid()),
    }
    Ok(())
}
