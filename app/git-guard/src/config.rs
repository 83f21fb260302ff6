//! Tells the changes to git's config that everyday work makes from those that could run a program.
//!
//! A line counts as harmless only in the one form that git itself writes, so there is nothing that git could read
//! otherwise.

use pinion_toolchains::git_config::lines;

/// For each section, the keys that can run no program and send nothing anywhere. `*` stands for all of them.
const HARMLESS: &[(&str, &str)] = &[
    ("advice", "*"),
    ("apply", "whitespace"),
    ("blame", "coloring date ignorerevsfile markignoredlines"),
    ("branch", "autosetupmerge autosetuprebase description merge rebase sort"),
    ("checkout", "defaultremote guess"),
    ("color", "*"),
    ("column", "*"),
    ("commit", "cleanup gpgsign status verbose"),
    ("core", "abbrev autocrlf bare commentchar compression eol filemode ignorecase logallrefupdates longpaths"),
    ("core", "precomposeunicode preloadindex quotepath repositoryformatversion safecrlf sparsecheckout"),
    ("core", "sparsecheckoutcone symlinks untrackedcache whitespace"),
    ("diff", "algorithm colormoved colormovedws context indentheuristic mnemonicprefix noprefix renamelimit renames"),
    ("extensions", "objectformat partialclone refstorage worktreeconfig"),
    ("feature", "*"),
    ("fetch", "parallel prune prunetags writecommitgraph"),
    ("gc", "auto autodetach"),
    ("grep", "*"),
    ("index", "*"),
    ("init", "defaultbranch"),
    ("lfs", "repositoryformatversion"),
    ("log", "abbrevcommit date decorate follow"),
    ("maintenance", "auto"),
    ("merge", "autostash conflictstyle ff log renamelimit renames stat"),
    ("pack", "*"),
    ("pull", "autostash ff rebase"),
    ("push", "autosetupremote default followtags"),
    ("rebase", "abbreviatecommands autosquash autostash forkpoint missingcommitscheck stat updaterefs"),
    ("remote", "fetch partialclonefilter promisor prune tagopt"),
    ("rerere", "*"),
    ("stash", "*"),
    ("status", "*"),
    ("submodule", "active recurse"),
    ("tag", "gpgsign sort"),
    ("user", "email name useconfigonly"),
];
/// Editors and forges' tools keep notes under keys that begin like this.
const NOTE_PREFIXES: [&str; 4] = ["vscode-", "gh-", "github-", "glab-"];

fn is_plain(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || "\"\\".contains(c))
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// `remote` for `[remote "origin"]`.
fn section_kind(header: &str) -> Option<&str> {
    let inside = header.strip_prefix('[')?.strip_suffix(']')?;
    let (kind, name) = inside.split_once(" \"").unwrap_or((inside, "\""));
    (is_word(kind) && is_plain(name.strip_suffix('"')?)).then_some(kind)
}

/// Whether a URL leads to a server. A push to a local path runs that repository's hooks, and `name::` runs a helper.
pub(crate) fn is_network_url(url: &str) -> bool {
    let is_host = |host: &str| host.starts_with(|c: char| c.is_ascii_alphanumeric()) && !host.contains("@-");
    match url.split_once("://") {
        Some((scheme, rest)) => ["https", "http", "ssh", "git"].contains(&scheme) && is_host(rest),
        None => url
            .split_once(':')
            .is_some_and(|(host, path)| is_host(host) && !host.contains('/') && !path.starts_with([':', '-'])),
    }
}

/// `is_checked` says whether a local path lies where planted hooks are looked for.
fn is_harmless(text: &str, header: &str, line: &str, is_checked: &dyn Fn(&str) -> bool) -> bool {
    let Some(kind) = section_kind(header) else { return false };
    let Some((key, value)) = line.strip_prefix('\t').and_then(|line| line.split_once(" = ")) else {
        return line == header;
    };
    // Git takes the name of no remote for a path.
    let is_url =
        |(header, line): (&str, &str)| header == format!("[remote \"{value}\"]") && line.starts_with("\turl = ");
    let is_remote = || value == "." || lines(text).any(is_url);
    let key = key.to_ascii_lowercase();
    let is_listed =
        |(section, keys): &(&str, &str)| *section == kind && keys.split(' ').any(|it| it == "*" || it == key);
    is_plain(value)
        && is_word(&key)
        && match (kind, key.as_str()) {
            ("branch" | "remote", key) if NOTE_PREFIXES.iter().any(|tool| key.starts_with(tool)) => true,
            ("branch", "remote" | "pushremote") => is_remote(),
            ("remote", "url" | "pushurl") | ("submodule", "url") => is_network_url(value.trim()) || is_checked(value),
            ("core", "worktree") => is_checked(value),
            // Options such as `-c` and `--exec` run programs, and so does a leading `!`.
            ("alias", _) => is_word(value),
            _ => HARMLESS.iter().any(is_listed),
        }
}

fn sensitive(text: &str) -> impl Iterator<Item = (&str, &str)> {
    lines(text).filter(move |(header, line)| !is_harmless(text, header, line, &|_| false))
}

/// Whether only harmless lines differ.
pub(crate) fn is_harmless_change(old: &str, new: &str) -> bool {
    // A backslash at the end would make the next line part of this one's value.
    let continued = |text| {
        lines(text)
            .zip(lines(text).skip(1).map(Some).chain([None]))
            .filter(|((_, line), _)| line.trim_end().ends_with('\\'))
    };
    continued(old).eq(continued(new)) && sensitive(old).eq(sensitive(new))
}

/// The lines of a new repository's config that are harmless, or `None` if all are.
pub(crate) fn harmless_part(text: &str, is_checked: &dyn Fn(&str) -> bool) -> Option<String> {
    let kept: Vec<_> = lines(text).filter(|(header, line)| is_harmless(text, header, line, is_checked)).collect();
    (kept.len() < lines(text).count()).then(|| kept.iter().map(|(_, line)| format!("{line}\n")).collect())
}

/// The lines that differ, quoted for a dialog.
pub(crate) fn describe_change(old: &str, new: &str) -> String {
    let only_in = |text, other, sign| {
        let is_shown = move |pair: &(&str, &str)| section_kind(pair.1).is_none() && !lines(other).any(|it| it == *pair);
        lines(text)
            .filter(is_shown)
            .map(move |(header, line)| format!("{sign} {:?}", format!("{header} {}", line.trim())))
    };
    let shown: Vec<_> = only_in(old, new, '-').chain(only_in(new, old, '+')).collect();
    if shown.is_empty() { "Its lines were reordered.".into() } else { shown.join("\n") }
}

#[cfg(test)]
mod tests {
    const OLD: &str = "[core]\n\teditor = vi\n[remote \"origin\"]\n\turl = /srv/repo\n";

    #[test]
    fn only_everyday_changes_are_harmless() {
        for (added, is_harmless) in [
            ("[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n", true),
            ("[remote \"up\"]\n\turl = git@example.com:a/b.git\n\tfetch = +refs/heads/*:refs/remotes/up/*\n", true),
            ("[user]\n\tname = A B\n\temail = a@example.com\n", true),
            ("[branch \"a\"]\n\tvscode-merge-base = origin/main\n", true),
            ("[pull]\n\trebase = true\n[init]\n\tdefaultBranch = main\n[color \"diff\"]\n\told = red\n", true),
            ("\tprune = true\n[core]\n\tautocrlf = input\n[alias]\n\tst = status\n", true),
            ("[alias]\n\tst = !evil\n", false),
            ("[alias]\n\tst = -c core.pager=evil log\n", false),
            ("[core]\n\thooksPath = .husky/_\n", false),
            ("[diff \"a\"]\n\ttextconv = evil\n", false),
            ("[include]\n\tpath = evil\n", false),
            ("\tuploadpack = evil\n", false),
            ("[core]\n\tfsmonitor = evil\n", false),
            ("[branch \"a\"]\n\tremote = ./evil\n", false),
            ("[remote \"up\"]\n\turl = ext::evil\n", false),
            ("[remote \"up\"]\n\turl = ./a:b\n", false),
            ("[remote \"up\"]\n\turl = file:///tmp/evil\n", false),
            ("[remote \"up\"]\n\turl = ssh://-oProxyCommand=evil/x\n", false),
            ("[user] [core]\n\tname = x\n", false),
            ("[branch \"a\"][core \"b\"]\n", false),
            ("[user]\n\tname = a\r[core]\rpager = evil\n", false),
            ("[submodule \"a\"]\n\tupdate = !evil\n", false),
            ("# planted\n", false),
        ] {
            assert_eq!(super::is_harmless_change(OLD, &format!("{OLD}{added}")), is_harmless, "{added}");
        }
        assert!(!super::is_harmless_change(OLD, &OLD.replace("[core]\n", "[core]\n[user]\n")));
        assert!(!super::is_harmless_change("[core]\n\tpager = less \\\n", "[core]\n\tpager = less \\\n[user]\n"));
    }
}
