//! `pinion completions` and `pinion man`, which are made from the flags.

use std::io::Write;

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

pub fn completions(mut command: Command, shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "pinion", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// Prints one page for all commands.
pub fn man_page(mut command: Command) -> Result<()> {
    let mut page = Vec::new();
    command.build();
    let man = Man::new(command.clone());
    let sections =
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section];
    for section in sections {
        section(&man, &mut page)?;
    }
    command.get_subcommands().try_for_each(|below| describe(below, &mut page))?;
    Ok(std::io::stdout().write_all(&page)?)
}

fn describe(command: &Command, page: &mut Vec<u8>) -> Result<()> {
    let (man, mut own) = (Man::new(command.clone()), Vec::new());
    for section in [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section] {
        section(&man, &mut own)?;
    }
    let name = command.get_bin_name().unwrap_or_default().to_uppercase();
    writeln!(page, ".SH \"{name}\"\n{}", String::from_utf8(own)?.replace("\n.SH ", "\n.SS "))?;
    command.get_subcommands().filter(|below| below.get_name() != "help").try_for_each(|below| describe(below, page))
}
