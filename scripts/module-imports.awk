# Prints "USER USED" for each import between the top-level modules of one crate, as input for tsort.
# It runs in the crate's src/, on every file there. What lib.rs or main.rs itself defines counts as the module "crate".

FNR == 1 { in_tests = 0; previous = "" }
previous ~ /^#\[cfg\(.*test/ && /^mod .*\{$/ { in_tests = 1 }
{ previous = $0 }
!in_tests {
    gsub(/"([^"\\]|\\.)*"|\$crate/, "")
    sub(/\/\/.*/, "")
    text[FILENAME] = text[FILENAME] " " $0
}

# Adds to `names` the first segment of each path that `rest` begins with, which is one path or a {group} of them.
function first_segments(rest, names,    depth, at, character, is_first) {
    for (at = is_first = 1; at <= length(rest); at++) {
        character = substr(rest, at, 1)
        if (character == "{") depth++
        else if (character == "}") depth--
        else if (character == ",") is_first = depth == 1
        else if (is_first && match(substr(rest, at, 80), /^[A-Za-z_][A-Za-z0-9_]*/)) {
            names[substr(rest, at, RLENGTH)]
            is_first = 0
        }
        if (depth == 0) return
    }
}

function module_of(file) {
    sub(/^\.\//, "", file)
    sub(/(\/.*|\.rs)$/, "", file)
    return file ~ /^(lib|main)$/ ? "crate" : file
}

# Notes which module each name that the root re-exports is from, and returns the root's own code.
function without_exports(code,    statement, words, count, at) {
    while (match(code, /pub(\(crate\))? use [^;]*;/)) {
        statement = substr(code, RSTART, RLENGTH)
        code = substr(code, 1, RSTART - 1) substr(code, RSTART + RLENGTH)
        sub(/^[^ ]* use (crate::|self::)?/, "", statement)
        count = split(statement, words, /[^A-Za-z0-9_]+/)
        for (at = 2; at <= count; at++) owner[words[at]] = words[1]
    }
    return code
}

END {
    for (file in text) is_module[module_of(file)]
    for (file in text) {
        if (module_of(file) != "crate") continue
        text[file] = without_exports(text[file])
        for (name in is_module) if (text[file] ~ "[^A-Za-z0-9_:]" name "::") print "crate", name
    }
    for (file in text) {
        code = text[file]
        to_root = ""
        for (depth = split(file, parts, "/") - 1 - (file ~ /\/mod\.rs$/); depth > 0; depth--) to_root = to_root "super::"
        split("", names)
        while (match(code, "(crate::|" to_root ")")) {
            code = substr(code, RSTART + RLENGTH)
            first_segments(code, names)
        }
        for (name in names) {
            used = name in is_module ? name : name in owner ? owner[name] : "crate"
            if (used in is_module) print module_of(file), used
        }
    }
}
