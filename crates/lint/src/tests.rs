use proptest::prelude::*;

use super::shell::{self, Start, Unread};

const TEMPLATE_WORDS: &[&str] = &[
    "{{",
    "}}",
    "{{-",
    "-}}",
    " ",
    "\n",
    "if ",
    "else",
    "end",
    "range ",
    "with ",
    "define \"a\"",
    "template \"a\"",
    "include \"a\" .",
    "$a := ",
    "$a",
    ".Values.a",
    ".",
    "(",
    ")",
    "|",
    "set ",
    "dict ",
    "\"",
    "é",
    "/*",
    "*/",
    "holdfast:ignore helper-bypass",
    "fail ",
    "lookup ",
    "now",
    "keys ",
    "{{ end }}",
];
const SHELL_WORDS: &[&str] = &[
    "cat ", "<<", "<<-", "E", "\n", "$(", ")", "(", "${", "}", "{ ", "\"", "'", "`", "\\", ">",
    "|", ";", " ", "é", "$", "#", "a=", "case ", " in ", "printf %",
];

fn text_of(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(words), 0..14).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    /// `fuzz` passes a panic on, which fails the test.
    #[test]
    fn no_template_makes_the_front_end_panic(text in text_of(TEMPLATE_WORDS), inner in text_of(&TEMPLATE_WORDS[4..])) {
        super::fuzz(&text);
        super::fuzz(&format!("{{{{ {inner} }}}}"));
    }

    #[test]
    fn no_short_script_runs_out_of_time(script in text_of(SHELL_WORDS)) {
        prop_assert_ne!(shell::follow(Start::of_script(&script)).unread, Some(Unread::TooSlow));
    }
}
