//! `pinion list`.

use anyhow::Result;
use pinion::Options;
use pinion::packages::wording::notes;
use pinion::packages::{Listed, ListedPlugin, Scope, inert_line};
use pinion_console::{print_line, report, shorten};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print one JSON object per package
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options, args: Args) -> Result<()> {
    let listing = super::manager(&options)?.list();
    let lines = if args.json {
        listing.packages.iter().map(serde_json::to_string).collect::<Result<_, _>>()?
    } else {
        table(&listing.packages)
    };
    lines.iter().try_for_each(|line| print_line(line))?;
    listing.problems.iter().for_each(|problem| report(problem));
    Ok(())
}

fn table(packages: &[Listed]) -> Vec<String> {
    let plugins = || packages.iter().flat_map(|package| &package.plugins);
    let name_width = plugins().map(|plugin| title(plugin).chars().count()).max().unwrap_or_default() + 2;
    let kind_width = plugins().map(|plugin| plugin.kinds.join(", ").len()).max().unwrap_or_default();
    let row = |indent: &str, plugin: &ListedPlugin, note: &str| {
        let (title, kinds) = (format!("{indent}{}", title(plugin)), plugin.kinds.join(", "));
        format!("  {title:name_width$}  {kinds:kind_width$}  {}", inert_line(&format!("{note} {}", rights(plugin))))
    };
    let mut lines = Vec::new();
    for group in packages.chunk_by(|one, other| one.scope == other.scope) {
        lines.push(match group[0].scope {
            Scope::Builtin => "Built in".into(),
            Scope::User => "\nYours".into(),
            Scope::Project => "\nProject".into(),
        });
        for package in group {
            let Listed { name, source, revision, resources, plugins, .. } = package;
            if package.scope == Scope::Builtin {
                lines.extend(plugins.iter().map(|plugin| row("", plugin, &notes(package))));
                continue;
            }
            let source = source.as_ref().map(|source| format!("from {source}")).unwrap_or_default();
            let revision =
                revision.as_ref().map(|id| format!("at {:.12}", id.trim_start_matches("sha256:"))).unwrap_or_default();
            lines.push(format!("  {}", inert_line(&format!("{name} {} {source} {revision}", notes(package)))));
            lines.extend(plugins.iter().map(|plugin| row("  ", plugin, "")));
            lines.extend((!resources.is_empty()).then(|| format!("    {}", inert_line(&resources.join(", ")))));
        }
    }
    lines
}

fn title(plugin: &ListedPlugin) -> String {
    inert_line(&format!("{} {}", plugin.name, shorten(&plugin.version, 20)))
}

fn rights(ListedPlugin { granted, withheld, .. }: &ListedPlugin) -> String {
    let granted = if granted.0.is_empty() { "no capabilities".into() } else { granted.to_string() };
    if withheld.0.is_empty() { granted } else { format!("{granted}; withheld: {withheld}") }
}
