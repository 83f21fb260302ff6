//! Plugins add flags, and flags say which plugins there are. So an unknown flag leads to a second reading.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};
use pinion::runtime::FlagEntry;

use super::Args;

/// Exits on `--help`, and on a mistake.
pub fn parse(arguments: Vec<OsString>) -> (Args, BTreeMap<String, String>) {
    let error = match Args::try_parse_from(&arguments) {
        Ok(args) => return (args, BTreeMap::new()),
        Err(error) => error,
    };
    let mut flags =
        if error.kind() == ErrorKind::UnknownArgument { flags_for(arguments.clone()) } else { error.exit() };
    let mut command = Args::command();
    command.build();
    // pinion's own flags win.
    flags.retain(|flag| command.get_arguments().all(|own| own.get_long() != Some(&flag.name)));
    let id = |flag: &FlagEntry| format!("plugin:{}", flag.name);
    let added = flags.iter().map(|flag| {
        let arg = Arg::new(id(flag)).long(&flag.name).action(ArgAction::Set);
        if flag.takes_value { arg } else { arg.num_args(0).default_missing_value("true") }
    });
    let matches = Args::command().args(added).get_matches_from(arguments);
    let given =
        flags.iter().filter_map(|flag| Some((flag.name.clone(), matches.get_one::<String>(&id(flag))?.clone())));
    (Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()), given.collect())
}

/// The value of a flag that is dropped reads as a prompt here, which does no harm.
fn flags_for(mut arguments: Vec<OsString>) -> Vec<FlagEntry> {
    loop {
        let unknown = match Args::try_parse_from(&arguments) {
            Ok(args) => {
                let flags = args.options().and_then(|options| Ok(pinion::plugin_flags(&options)?));
                return flags.inspect_err(|error| crate::output::report(&format!("{error:#}"))).unwrap_or_default();
            }
            Err(error) => error.get(ContextKind::InvalidArg).map(ToString::to_string),
        };
        let is_it =
            |argument: &OsString| argument.to_str().map(|text| text.split('=').next()) == Some(unknown.as_deref());
        let Some(index) = arguments.iter().position(is_it) else { return Vec::new() };
        arguments.remove(index);
    }
}
