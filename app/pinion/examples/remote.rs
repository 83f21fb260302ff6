//! The built-in tools, unchanged, on another machine or in a container that has `sh` and GNU's tools.
//!
//! `cargo run -p pinion --example remote -- "Run the tests." /work docker exec -i box`
//!
//! After the prompt come the folder there, and a command that runs its arguments there.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use pinion::agent::async_trait;
use pinion::backend::{Backend, Command, Entry, FileKind, Metadata, Process, Result};

#[derive(Clone)]
struct Remote {
    folder: PathBuf,
    runner: Vec<String>,
}

impl Remote {
    /// Values are the script's arguments, and never part of its text.
    fn script(&self, script: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> std::process::Command {
        let mut command = std::process::Command::new(&self.runner[0]);
        command.args(&self.runner[1..]).args(["sh", "-c", script, "sh"]).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, script: &str, argument: impl AsRef<OsStr>, input: &[u8]) -> io::Result<Vec<u8>> {
        let mut child = self.script(script, [argument]).spawn()?;
        // If this fails, the script says why.
        _ = child.stdin.take().expect("it is piped").write_all(input);
        let output = child.wait_with_output()?;
        let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let kind = if complaint.contains("No such file") { io::ErrorKind::NotFound } else { io::ErrorKind::Other };
        if output.status.success() { Ok(output.stdout) } else { Err(io::Error::new(kind, complaint)) }
    }

    fn text(&self, script: &str, argument: impl AsRef<OsStr>) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(script, argument, &[])?).trim_end_matches('\n').into())
    }
}

/// Reads the letter that `find` gives a kind of file, and what follows it.
fn with_kind(line: &str) -> (FileKind, &str) {
    match line.split_at_checked(1).unwrap_or_default() {
        ("f", rest) => (FileKind::File, rest),
        ("d", rest) => (FileKind::Directory, rest),
        (_, rest) => (FileKind::Other, rest),
    }
}

struct Appender(Remote, PathBuf);

impl Write for Appender {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.run(r#"cat >>"$1""#, &self.1, data).map(|_| data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Backend for Remote {
    fn workspace(&self) -> &Path {
        &self.folder
    }

    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let real = match Path::new(path).strip_prefix("~") {
            Ok(below_home) => self.text(r#"realpath -m "$HOME/$1""#, below_home),
            Err(_) => self.text(r#"realpath -m "$1""#, self.folder.join(path)),
        };
        real.map(Into::into)
    }

    fn stat(&self, real: &Path) -> Result<Metadata> {
        let line = self.text(r#"find "$1" -maxdepth 0 -printf %y%s"#, real)?;
        let (kind, size) = with_kind(&line);
        Ok(Metadata { kind, size: size.parse().unwrap_or(0), modified_ms: 0 })
    }

    fn open(&self, real: &Path) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(io::Cursor::new(self.run(r#"cat "$1""#, real, &[])?)))
    }

    fn write(&self, real: &Path, data: &[u8]) -> Result<()> {
        Ok(self.run(r#"mkdir -p "${1%/*}" && cat >"$1""#, real, data).map(drop)?)
    }

    fn create_temp(&self, suffix: &str) -> Result<(PathBuf, Box<dyn Write + Send>)> {
        let path = PathBuf::from(self.text(r#"mktemp -p /tmp --suffix="$1""#, suffix)?);
        Ok((path.clone(), Box::new(Appender(self.clone(), path))))
    }

    fn read_dir(&self, real: &Path) -> Result<Vec<Entry>> {
        let listed = self.text(r#"find "$1" -mindepth 1 -maxdepth 1 -printf '%Y%f\0'"#, real)?;
        Ok(listed.split_terminator('\0').map(with_kind).map(|(kind, name)| Entry { path: name.into(), kind }).collect())
    }

    /// A kill ends only the runner. A backend for real use has to end the command on the other side too.
    async fn spawn(
        &self,
        Command { program, args, env, cwd, pipe_stdin, merge_stderr }: Command,
    ) -> io::Result<Process> {
        let script = format!(r#"cd "$1" && shift && exec env "$@" {}"#, if merge_stderr { "2>&1" } else { "" });
        let cwd = cwd.unwrap_or_else(|| self.folder.clone()).to_string_lossy().into_owned();
        let variables = env.into_iter().map(|(name, value)| format!("{name}={value}"));
        let mut command = self.script(&script, [cwd].into_iter().chain(variables).chain([program]).chain(args));
        if !pipe_stdin {
            command.stdin(Stdio::null());
        }
        Ok(tokio::process::Command::from(command).kill_on_drop(true).spawn()?.into())
    }
}

#[tokio::main]
async fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [prompt, folder, runner @ ..] = &arguments[..] else {
        return Err("Give a prompt, a folder and a command.".into());
    };
    runner.first().ok_or("Give a command that runs its arguments, such as `docker exec -i box`.")?;
    let session = pinion::AgentSession::open(pinion::Options {
        backend: Some(Arc::new(Remote { folder: folder.into(), runner: runner.into() })),
        tools: Some(["+grep", "+find", "+ls"].map(Into::into).into()),
        ..pinion::Options::new(".")
    })?;
    println!("{}", session.prompt(prompt.as_str().into()).await?.reply().text());
    Ok(session.close().await?)
}
