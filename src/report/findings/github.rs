//! Findings as GitHub Actions annotations.

use holdfast_lint::{Finding, Outcome, Severity};

pub fn write(outcome: &Outcome) -> String {
    // These are plain log lines, where the runner would also obey `##[command]`.
    let skipped = outcome
        .skipped
        .iter()
        .map(|skipped| data(&skipped.to_string()).replace("##[", "## [") + "\n");
    outcome.findings.iter().map(annotation).chain(skipped).collect()
}

fn annotation(finding: &Finding) -> String {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let (file, line) = (property(&finding.location.file), finding.location.line);
    format!(
        "::{level} file={file},line={line},title={}::{}\n",
        finding.rule,
        data(&super::full_text(finding))
    )
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
