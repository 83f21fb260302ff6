//! The least that an agent can do for `start`, `commands`, `stream` and `turns`, to show what the machine allows.
//!
//! It has no sandbox, no plugins, no session file and no JSON parser. It only understands the benchmark's model.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::TcpStream;
use std::process::Command;
use std::{env, fs};

fn main() -> io::Result<()> {
    let agent_dir = env::args().nth(2).expect("the arguments begin with --agent-dir");
    let models = fs::read_to_string(agent_dir + "/models.json")?;
    let mut model = TcpStream::connect(between(&models, "http://", "/").expect("models.json has the address"))?;
    model.set_nodelay(true)?;
    let (mut replies, mut out) = (BufReader::new(model.try_clone()?), BufWriter::new(io::stdout().lock()));
    let mut body = String::from(r#"{"model":"m","tools":[{"name":"any"}],"input":[{"role":"user","content":"go"}"#);
    loop {
        let head = format!("POST /v1/responses HTTP/1.1\r\ncontent-length: {}\r\n\r\n", body.len() + 2);
        [&head, &body, "]}"].iter().try_for_each(|part| model.write_all(part.as_bytes()))?;
        let (text, arguments) = read_reply(&mut replies, &mut out)?;
        let result =
            match (between(&arguments, r#"\"command\": \""#, "\\"), between(&arguments, r#"\"path\": \""#, "\\")) {
                (Some(line), _) => Command::new("bash").args(["-c", line]).output()?.stdout,
                (_, Some(path)) => fs::read(path).unwrap_or_default(),
                _ => return out.flush(),
            };
        body += &format!(r#",{{"role":"assistant","content":"{text}"}},{{"type":"function_call_output","#);
        body += &format!(r#""call_id":"1","output":"{}"}}"#, String::from_utf8_lossy(&result).replace('\n', "\\n"));
    }
}

/// Prints each delta, and returns the reply's text and the event with its call.
fn read_reply(replies: &mut impl BufRead, out: &mut impl Write) -> io::Result<(String, String)> {
    let (mut line, mut text, mut call) = (String::new(), String::new(), String::new());
    while replies.read_line(&mut line)? > 0 && line != "0\r\n" {
        if line.contains(r#""response.output_text.delta""#) {
            let delta = between(&line, r#""delta": ""#, "\"").unwrap_or_default();
            writeln!(out, r#"{{"delta":"{delta}"}}"#)?;
            text += delta;
        } else if line.contains(r#""function_call""#) {
            call.clone_from(&line);
        }
        line.clear();
    }
    out.flush().map(|()| (text, call))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}
