//! Parses the process's arguments.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use pinion::runtime::FlagEntry;
use pinion_console::report;

use crate::args::Args;
use crate::commands::Command;
use crate::flags::CommonFlags;

/// pi's short flags of more than one letter, which clap would read as several.
const LONG_SHORT_FLAGS: [(&str, &str); 7] = [
    ("-na", "--no-approve"),
    ("-nc", "--no-context-files"),
    ("-ne", "--no-extensions"),
    ("-np", "--no-prompt-templates"),
    ("-ns", "--no-skills"),
    ("-nt", "--no-tools"),
    ("-xt", "--exclude-tools"),
];

/// The commands that people know from other agents, each with pinion's own.
const OTHER_AGENTS_COMMANDS: [(&str, &str); 4] =
    [("login", "auth login"), ("logout", "auth logout"), ("resume", "--resume"), ("version", "--version")];

/// Parses the arguments. Exits on `--help`, and on a mistake.
pub fn process_arguments() -> Args {
    let mut in_flags = true;
    let arguments = std::env::args_os().map(|argument| {
        in_flags &= argument != "--";
        let long = LONG_SHORT_FLAGS.iter().find(|(short, _)| in_flags && argument == *short);
        long.map_or(argument, |(_, long)| OsString::from(long))
    });
    let mut arguments: Vec<_> = arguments.collect();
    // After any other flag, a command's name is a prompt.
    let first_other = 1 + CommonFlags::leading(arguments.get(1..).unwrap_or_default());
    if arguments.get(first_other).and_then(|name| name.to_str()).is_some_and(Command::has_subcommand) {
        let common: Vec<_> = arguments.drain(1..first_other).collect();
        arguments.splice(2..2, common);
    } else if let Some(args) = as_plugin_subcommand(&arguments, first_other) {
        return args;
    } else if let Some([word]) = arguments.get(first_other..)
        && let Some((word, meant)) = word.to_str().and_then(|word| Some((word, command_like(word)?)))
    {
        report(&format!(
            "Unknown command {word}. Did you mean `pinion {meant}`? To send it as a prompt, run `pinion -- {word}`."
        ));
        std::process::exit(2);
    }
    let only_continues = matches!(arguments.get(first_other..), Some([flag]) if flag == "-c" || flag == "--continue");
    let mut args = with_plugin_flags(arguments);
    args.only_continues = only_continues;
    args
}

/// The command that a lone word was likely meant to be.
fn command_like(word: &str) -> Option<String> {
    let (command, word) = (Args::command(), word.to_lowercase());
    let own = command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| (it.get_name(), it.get_name()));
    let most_slips = [4, 8].into_iter().filter(|length| word.len() >= *length).count();
    let slips = own.chain(OTHER_AGENTS_COMMANDS).map(|(name, meant)| (strsim::damerau_levenshtein(&word, name), meant));
    slips.min().filter(|(slips, _)| *slips <= most_slips && !word.starts_with('-')).map(|(_, meant)| meant.into())
}

/// Plugins add flags, and flags say which plugins there are. So an unknown flag or `--help` leads to a second parse.
fn with_plugin_flags(arguments: Vec<OsString>) -> Args {
    let error = match Args::try_parse_from(&arguments) {
        Ok(args) => return args,
        Err(error) => error,
    };
    let is_for_command = arguments.get(1).and_then(|name| name.to_str()).is_some_and(Command::has_subcommand);
    let mut flags = match error.kind() {
        ErrorKind::UnknownArgument => flags_for(arguments.clone()),
        ErrorKind::DisplayHelp if !is_for_command => flags_for(arguments[..1].to_vec()),
        _ => error.exit(),
    };
    let mut command = Args::command();
    command.build();
    // pinion's own flags win.
    flags.retain(|flag| command.get_arguments().all(|own| own.get_long() != Some(&flag.name)));
    let id = |flag: &FlagEntry| format!("plugin:{}", flag.name);
    let added = flags.iter().map(|flag| {
        let arg = Arg::new(id(flag)).long(&flag.name).action(ArgAction::Set);
        let arg = arg.help(pinion_text::inert(&flag.description).to_string()).help_heading("From plugins");
        if flag.takes_value {
            arg.value_name(if flag.is_file { "FILE" } else { "VALUE" })
        } else {
            arg.num_args(0).default_missing_value("true")
        }
    });
    let matches = Args::command().args(added).get_matches_from(arguments);
    let given = flags.iter().filter_map(|flag| {
        let value = matches.get_one::<String>(&id(flag))?;
        Some((flag.name.clone(), if flag.is_file { text_of_file(&flag.name, value) } else { value.clone() }))
    });
    let mut args = Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    args.plugin_flags = given.collect();
    args
}

/// Exits if the file cannot be read.
fn text_of_file(flag: &str, path: &str) -> String {
    let problem = match pinion::read_text(path.as_ref()) {
        Ok(Some(text)) => return text,
        Ok(None) => format!("{path}: no such file."),
        Err(error) => error.to_string(),
    };
    report(&format!("Invalid value for --{flag}: {problem}"));
    std::process::exit(2)
}

/// Takes `pinion NAME …` for a plugin's subcommand, if a plugin has one of that name.
fn as_plugin_subcommand(arguments: &[OsString], place: usize) -> Option<Args> {
    let (name, rest) = arguments.get(place..)?.split_first()?;
    // A prompt is seldom one word, so most starts read no manifest twice.
    let is_word = |name: &&str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let (name, mut args) = (name.to_str().filter(is_word)?, Args::try_parse_from(&arguments[..place]).ok()?);
    let rest: Vec<_> = rest.iter().map(|argument| argument.to_string_lossy()).collect();
    args.plugin_subcommand = Some((name.into(), shlex::try_join(rest.iter().map(|it| &**it)).ok()?));
    pinion::has_subcommand(&args.options().ok()?, name).then_some(args)
}

/// Finds the plugins' flags by dropping unknown ones. The value of a flag that is dropped reads as a prompt here, which
/// does no harm.
fn flags_for(mut arguments: Vec<OsString>) -> Vec<FlagEntry> {
    loop {
        let unknown = match Args::try_parse_from(&arguments) {
            Ok(args) => {
                let flags = args.options().and_then(|options| Ok(pinion::plugin_flags(&options)?));
                return flags.inspect_err(|error| report(&format!("{error:#}"))).unwrap_or_default();
            }
            Err(error) => error.get(ContextKind::InvalidArg).map(ToString::to_string),
        };
        let is_it =
            |argument: &OsString| argument.to_str().map(|text| text.split('=').next()) == Some(unknown.as_deref());
        let Some(index) = arguments.iter().position(is_it) else { return Vec::new() };
        arguments.remove(index);
    }
}
