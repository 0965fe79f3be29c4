//! The faults, each as an edit to a chart's own templates and a proof by Helm that it took.

use std::path::Path;

use serde_json::Value;

use crate::render::Render;
use crate::subject::{Original, Planting, Reach};

pub struct Fault {
    pub name: &'static str,
    pub rule: &'static str,
    /// Each place where it could go.
    pub plant: fn(&Original) -> Vec<Planting>,
    pub has_taken: fn(&Original, &Path) -> bool,
    pub needs_old_chart: bool,
}

const fn fault(
    name: &'static str,
    rule: &'static str,
    plant: fn(&Original) -> Vec<Planting>,
    has_taken: fn(&Original, &Path) -> bool,
) -> Fault {
    Fault { name, rule, plant, has_taken, needs_old_chart: false }
}

const DANGLING: &str = "dangling-template-ref";
const STALE: &str = "stale-template-name";
const UNSTABLE: &str = "unstable-template-name";
/// A value that no chart has, and that every subchart sees.
const VALUE: &str = "($.Values.global).planted";
const SET: [&str; 2] = ["--set", "global.planted=north"];
const FILE: &str = "  planted: [{contentFrom: {secret: {name: planted-files-1, key: motd}}}]";

pub const FAULTS: [Fault; 19] = [
    fault(
        "A template is renamed",
        DANGLING,
        |chart| suffixed(chart, "-x"),
        |chart, copy| dangles(chart, copy, &[]),
    ),
    fault(
        "Its name reads another value",
        DANGLING,
        |chart| suffixed(chart, &format!("{{{{ with {VALUE} }}}}-{{{{ . }}}}{{{{ end }}}}")),
        |chart, copy| dangles(chart, copy, &SET),
    ),
    fault("It is under another condition", DANGLING, gated, |chart, copy| {
        dangles(chart, copy, &SET)
    }),
    fault("Its namespace is fixed", DANGLING, fixed_namespace, |chart, copy| {
        dangles(chart, copy, &["-n", "tenant"])
    }),
    fault(
        "The hash misses a value",
        STALE,
        |chart| in_spec(chart, &format!("  planted: {{{{ {VALUE} | default `a` }}}}")),
        |chart, copy| is_stale(chart, copy, &SET),
    ),
    fault(
        "It misses a comparison",
        STALE,
        |chart| in_spec(chart, &format!("  planted: {{{{ eq ({VALUE} | toString) `north` }}}}")),
        |chart, copy| is_stale(chart, copy, &SET),
    ),
    fault(
        "It misses an unset map",
        STALE,
        |chart| {
            in_spec(
                chart,
                &format!(
                    "  planted: [{{{{ range $k, $v := {VALUE} }}}}{{{{ $k }}}},{{{{ end }}}}]"
                ),
            )
        },
        |chart, copy| is_stale(chart, copy, &["--set", "global.planted.a=b"]),
    ),
    fault("The hash is of nothing", STALE, blind_hash, is_stale_by_own_value),
    fault(
        "The name has the revision",
        UNSTABLE,
        |chart| suffixed(chart, "-r{{ $.Release.Revision }}"),
        is_renamed,
    ),
    fault(
        "The name has unsorted keys",
        UNSTABLE,
        |chart| suffixed(chart, "-{{ keys (dict `a` 1 `b` 2) | join `` }}"),
        is_renamed,
    ),
    fault(
        "A node's file changes",
        "stale-secret-name",
        |chart| with_secret(chart, "planted-files-1"),
        has_file,
    ),
    fault(
        "Its Secret is renamed",
        "dangling-secret-ref",
        |chart| with_secret(chart, "planted-files-2"),
        has_file,
    ),
    fault("A helper gets a default pool", "helper-bypass", default_pool, |chart, copy| {
        chart.render(copy, &[]).is_some_and(|render| render.has_cluster_api())
    }),
    Fault {
        needs_old_chart: true,
        ..fault("Every template is dropped", "drops-all-templates", no_templates, |chart, copy| {
            let has_none = |render: Render| render.templates().next().is_none();
            chart.render.templates().next().is_some()
                && chart.render(copy, &[]).is_some_and(has_none)
        })
    },
    fault("A template is kept", "templates-never-pruned", kept, |chart, copy| {
        let count = |render: &Render| render.templates().filter(|one| one.is_kept()).count();
        chart.render(copy, &[]).is_some_and(|render| count(&render) > count(&chart.render))
    }),
    fault("The infrastructure is not kept", "unordered-teardown", not_kept, |chart, copy| {
        chart.render.keeps_infrastructure()
            && chart.render(copy, &[]).is_some_and(|render| !render.keeps_infrastructure())
    }),
    fault(
        "A script redirects to a read-only root",
        "readonly-rootfs-write",
        |chart| writer(chart, "date > /planted/now"),
        has_writer,
    ),
    fault(
        "It copies there",
        "readonly-rootfs-write",
        |chart| writer(chart, "d=/planted; cd $d && cp /etc/hosts ."),
        has_writer,
    ),
    fault(
        "A template reads a missing map",
        "render-failed",
        |_| vec![added("{{ .Values.planted.a.b }}")],
        |chart, copy| chart.render(copy, &[]).is_none(),
    ),
];

/// A template as the chart's text defines it. The numbers are indexes of `lines`.
struct Site<'a> {
    path: &'a str,
    lines: Vec<String>,
    kind: usize,
    name: usize,
    spec: usize,
}

fn is_template_kind(line: &str) -> bool {
    let is_for_nodes =
        ["MachineTemplate", "ConfigTemplate"].iter().any(|end| line.trim_end().ends_with(end));
    line.starts_with("kind:") && is_for_nodes
}

fn sites<'a>(chart: &'a Original) -> Vec<Site<'a>> {
    let mut sites = Vec::new();
    for (path, text) in &chart.templates {
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        for kind in (0..lines.len()).filter(|at| is_template_kind(&lines[*at])) {
            let next = |start: &str| (kind..lines.len()).find(|at| lines[*at].starts_with(start));
            if let Some((name, spec)) =
                next("  name:").zip(next("spec:")).filter(|(name, spec)| name < spec)
            {
                sites.push(Site { path, lines: lines.clone(), kind, name, spec });
            }
        }
    }
    sites
}

fn edited(chart: &Original, edit: impl Fn(&mut Site)) -> Vec<Planting> {
    let planting = |mut site: Site| {
        edit(&mut site);
        let (path, text) = (site.path.to_owned(), site.lines.join("\n") + "\n");
        Planting { reach: Reach::Line(path.clone(), site.name + 1), files: vec![(path, text)] }
    };
    sites(chart).into_iter().map(planting).collect()
}

fn added(text: &str) -> Planting {
    Planting {
        files: vec![("templates/planted.yaml".to_owned(), text.to_owned())],
        reach: Reach::None,
    }
}

/// One planting that makes a change in every template file.
fn everywhere(chart: &Original, edit: impl Fn(&str) -> String) -> Vec<Planting> {
    let files = chart.templates.iter().map(|(path, text)| (path.clone(), edit(text)));
    let files: Vec<_> =
        files.filter(|(path, text)| chart.templates[path].trim_end() != text.trim_end()).collect();
    Vec::from_iter((!files.is_empty()).then_some(Planting { files, reach: Reach::All }))
}

fn suffixed(chart: &Original, suffix: &str) -> Vec<Planting> {
    edited(chart, |site| {
        let name = site.lines[site.name]["  name:".len()..].trim().trim_matches(['"', '\'']);
        site.lines[site.name] = format!("  name: {}{suffix}", name.replace("| quote", ""));
    })
}

fn in_spec(chart: &Original, line: &str) -> Vec<Planting> {
    edited(chart, |site| site.lines.insert(site.spec + 1, line.to_owned()))
}

fn gated(chart: &Original) -> Vec<Planting> {
    edited(chart, |site| {
        let is_marker = |at: &usize| site.lines[*at].starts_with("---");
        let start = (0..site.kind).rfind(|at| site.lines[*at].starts_with("apiVersion:"));
        let end = (site.spec..site.lines.len()).find(is_marker).unwrap_or(site.lines.len());
        site.lines.insert(end, "{{- end }}".to_owned());
        site.lines.insert(start.unwrap_or(site.kind), format!("{{{{ if not {VALUE} }}}}"));
    })
}

fn fixed_namespace(chart: &Original) -> Vec<Planting> {
    let plantings = edited(chart, |site| {
        let line = "  namespace: default".to_owned();
        match (site.kind..site.spec).find(|at| site.lines[*at].starts_with("  namespace:")) {
            Some(at) => site.lines[at] = line,
            None => site.lines.insert(site.name + 1, line),
        }
    });
    plantings.into_iter().filter(|_| !chart.has_namespace()).collect()
}

fn kept(chart: &Original) -> Vec<Planting> {
    edited(chart, |site| {
        let keep = "    helm.sh/resource-policy: keep";
        match (site.kind..site.spec).find(|at| site.lines[*at].trim_end() == "  annotations:") {
            Some(at) => site.lines.insert(at + 1, keep.to_owned()),
            None => site.lines.insert(site.name + 1, format!("  annotations:\n{keep}")),
        }
    })
}

fn not_kept(chart: &Original) -> Vec<Planting> {
    everywhere(chart, |text| text.replace("helm.sh/resource-policy", "planted"))
}

fn blind_hash(chart: &Original) -> Vec<Planting> {
    everywhere(chart, |text| {
        let blind =
            |text: String, hash| text.replace(&format!("| {hash}"), &format!("| trunc 0 | {hash}"));
        ["sha1sum", "sha256sum", "adler32sum"].into_iter().fold(text.to_owned(), blind)
    })
}

fn no_templates(chart: &Original) -> Vec<Planting> {
    everywhere(chart, |text| {
        let is_template =
            |line: &str| line.starts_with("kind:") && line.trim_end().ends_with("Template");
        text.lines()
            .flat_map(|line| [if is_template(line) { "kind: Planted" } else { line }, "\n"])
            .collect()
    })
}

fn with_secret(chart: &Original, name: &str) -> Vec<Planting> {
    let secret = format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  motd: {{{{ {VALUE} | default `hello` }}}}\n"
    );
    let mut plantings = in_spec(chart, FILE);
    plantings.iter_mut().for_each(|planting| planting.files.extend(added(&secret).files));
    plantings
}

/// A new helper, and Jobs from it, for a collection that the chart makes its pools from.
fn default_pool(chart: &Original) -> Vec<Planting> {
    let own = chart.templates.iter().filter(|(path, _)| path.starts_with("templates/"));
    let paths = own.filter_map(|(_, text)| {
        let (before, _) = text
            .split_once("\nkind: MachineDeployment")
            .or(text.split_once("\nkind: MachinePool"))?;
        let line = before.lines().rfind(|line| line.contains("range "))?;
        let (_, path) = line.split_once(".Values.")?;
        path.split_whitespace().next().filter(|_| !line.contains("default"))
    });
    let planting = |path| {
        added(&format!(
            "{{{{ define `planted` }}}}{{{{ .Values.{path} | default (dict `md0` dict) | toYaml }}}}{{{{ end }}}}\n\
             {{{{ range $name, $_ := include `planted` . | fromYaml }}}}\n---\n\
             apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: {{{{ $name }}}}\n{{{{ end }}}}\n"
        ))
    };
    paths.map(planting).collect()
}

/// One more container, ahead of the chart's own.
fn writer(chart: &Original, script: &str) -> Vec<Planting> {
    let planting = |(path, text): (&String, &String)| {
        let (before, after) = text.split_once(" containers:\n")?;
        let (indent, _) =
            after.lines().find(|line| line.trim_start().starts_with("- "))?.split_once('-')?;
        let container = format!(
            "{indent}- name: planted\n{indent}  securityContext: {{readOnlyRootFilesystem: true}}\n{indent}  command: [sh, -ec, '{script}']\n"
        );
        Some(Planting {
            files: vec![(path.clone(), format!("{before} containers:\n{container}{after}"))],
            reach: Reach::None,
        })
    };
    chart.templates.iter().filter_map(planting).collect()
}

fn dangles(chart: &Original, copy: &Path, flags: &[&str]) -> bool {
    let count = |folder| chart.render(folder, flags).map(|render| render.dangling());
    let before = if flags == SET { Some(chart.render.dangling()) } else { count(chart.chart()) };
    before == Some(0) && count(copy).is_some_and(|after| after > 0)
}

fn stale(chart: &Original, folder: &Path, flags: &[&str]) -> Option<usize> {
    Some(chart.render(folder, &[])?.stale(&chart.render(folder, flags)?))
}

fn is_stale(chart: &Original, copy: &Path, flags: &[&str]) -> bool {
    stale(chart, copy, flags).is_some_and(|count| count > 0)
}

/// By one of the chart's own values that can be seen in a template.
fn is_stale_by_own_value(chart: &Original, copy: &Path) -> bool {
    fn texts(path: &str, value: &Value) -> Vec<(String, String)> {
        match value {
            Value::String(text) if text.len() > 3 => vec![(path[1..].to_owned(), text.clone())],
            Value::Object(map) => {
                map.iter().flat_map(|(key, inner)| texts(&format!("{path}.{key}"), inner)).collect()
            }
            _ => Vec::new(),
        }
    }
    let all: Vec<_> = chart.values().iter().flat_map(|values| texts("", values)).collect();
    let shown = all
        .iter()
        .filter(|(_, text)| chart.render.mentions(|kind| kind.ends_with("Template"), text));
    shown.take(6).any(|(path, text)| {
        let flags = ["--set-string", &format!("{path}={text}0")];
        let before = stale(chart, chart.chart(), &flags);
        before.is_some() && stale(chart, copy, &flags) > before
    })
}

fn is_renamed(chart: &Original, copy: &Path) -> bool {
    let is_new = |own: &holdfast_core::manifest::Object| {
        chart.render.templates().all(|old| old.id != own.id)
    };
    chart.render(copy, &[]).is_some_and(|render| render.templates().any(is_new))
}

fn has_file(chart: &Original, copy: &Path) -> bool {
    let is_template = |kind: &str| kind.ends_with("Template");
    chart.render(copy, &[]).is_some_and(|render| render.mentions(is_template, "planted-files-1"))
}

fn has_writer(chart: &Original, copy: &Path) -> bool {
    let is_workload = |kind: &str| {
        ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"].contains(&kind)
    };
    chart.render(copy, &[]).is_some_and(|render| render.mentions(is_workload, "/planted"))
}
