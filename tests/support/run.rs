//! Runs a command, and says what it printed when an expectation fails.

use std::io::Write;
use std::process::{Command, Stdio};

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub trait RunExt {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Run;

    fn run(&mut self) -> Run {
        self.feed("")
    }

    /// Adds arguments that are separated by spaces.
    fn words(&mut self, words: &str) -> &mut Self;
}

impl RunExt for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Run {
        let child =
            self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn words(&mut self, words: &str) -> &mut Self {
        self.args(words.split_whitespace())
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.mentions(text),
            "expected {text:?}\nstdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.mentions(text),
            "unexpected {text:?}\nstdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// A post-renderer that stops prints nothing that Helm could take for a manifest.
    #[track_caller]
    pub fn stops(self, code: i32, text: &str) -> Self {
        assert_eq!(self.stdout, "", "stderr:\n{}", self.stderr);
        self.exits(code).says(text)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
