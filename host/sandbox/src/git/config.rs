//! Tells the changes to git's config that everyday work makes from those that could run a program.
//!
//! It is no parser of the format. A line counts as harmless only in the one form that git itself writes,
//! so there is nothing that git could read otherwise.

/// Each line with the last section header at or before it.
fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    text.split('\n').filter(|line| !line.trim().is_empty()).map(move |line| {
        if line.trim_start().starts_with('[') {
            section = line;
        }
        (section, line)
    })
}

/// The values of a key in the sections whose names begin like this.
pub(super) fn values<'a>(text: &'a str, section: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    lines(text).filter_map(move |(header, line)| {
        let (name, value) = line.split_once('=')?;
        let is_in_section = header.trim_start().to_lowercase().starts_with(&format!("[{section}"));
        (is_in_section && name.trim().eq_ignore_ascii_case(key)).then(|| value.trim().trim_matches('"'))
    })
}

fn is_plain(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || "\"\\".contains(c))
}

/// `remote` for `[remote "origin"]`.
fn section_kind(header: &str) -> Option<&str> {
    let inside = header.strip_prefix('[')?.strip_suffix(']')?;
    let Some((kind, name)) = inside.split_once(" \"") else { return (inside == "user").then_some(inside) };
    (["branch", "remote", "submodule"].contains(&kind) && is_plain(name.strip_suffix('"')?)).then_some(kind)
}

/// A push to a local path runs that repository's hooks, and `name::` runs a helper.
fn is_network_url(url: &str) -> bool {
    let is_host = |host: &str| host.starts_with(|c: char| c.is_ascii_alphanumeric()) && !host.contains("@-");
    match url.split_once("://") {
        Some((scheme, rest)) => ["https", "http", "ssh", "git"].contains(&scheme) && is_host(rest),
        None => url
            .split_once(':')
            .is_some_and(|(host, path)| is_host(host) && !host.contains('/') && !path.starts_with([':', '-'])),
    }
}

fn is_harmless(text: &str, header: &str, line: &str) -> bool {
    let Some(kind) = section_kind(header) else { return false };
    let Some((key, value)) = line.strip_prefix('\t').and_then(|line| line.split_once(" = ")) else {
        return line == header;
    };
    // Git takes the name of no remote for a path.
    let is_remote = || {
        value == "."
            || lines(text)
                .any(|(header, line)| header == format!("[remote \"{value}\"]") && line.starts_with("\turl = "))
    };
    is_plain(value)
        && match (kind, key.to_ascii_lowercase().as_str()) {
            ("user", "name" | "email") | ("branch", "merge" | "rebase" | "description") | ("submodule", "active") => {
                true
            }
            // Notes that editors and forges' tools keep.
            ("branch" | "remote", key)
                if ["vscode-", "gh-", "github-", "glab-"].iter().any(|tool| key.starts_with(tool)) =>
            {
                key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            }
            ("remote", "fetch" | "tagopt" | "prune") => true,
            ("branch", "remote" | "pushremote") => is_remote(),
            ("remote", "url" | "pushurl") | ("submodule", "url") => is_network_url(value.trim()),
            _ => false,
        }
}

fn sensitive(text: &str) -> impl Iterator<Item = (&str, &str)> {
    lines(text).filter(move |(header, line)| !is_harmless(text, header, line))
}

/// Whether only branches, network remotes and the user's name differ.
pub(crate) fn is_harmless_change(old: &str, new: &str) -> bool {
    // A backslash at the end would make the next line part of this one's value.
    let is_continued = new.split('\n').any(|line| line.trim_end().ends_with('\\'));
    !is_continued && sensitive(old).eq(sensitive(new))
}

/// Whether `new` could run a program that `old` could not, or has moved one of its remotes.
pub(super) fn is_worth_a_warning(old: &str, new: &str) -> bool {
    const OF_A_NEW_REPOSITORY: [&str; 8] = [
        "[core]",
        "repositoryformatversion",
        "filemode",
        "bare",
        "logallrefupdates",
        "ignorecase",
        "precomposeunicode",
        "symlinks",
    ];
    let is_usual = |line: &str| OF_A_NEW_REPOSITORY.contains(&line.split('=').next().unwrap_or_default().trim());
    let is_new = |pair: &(&str, &str)| !lines(old).any(|known| known == *pair);
    let is_url = |line: &str| line.starts_with("\turl = ") || line.starts_with("\tpushurl = ");
    sensitive(new).filter(is_new).any(|(_, line)| !is_usual(line))
        || lines(new).filter(is_new).any(|(header, line)| is_url(line) && lines(old).any(|(known, _)| known == header))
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
