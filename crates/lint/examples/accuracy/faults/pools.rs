//! Faults that make a loop go around a helper. A pool of the chart and its template are first put
//! into loops over a helper that supplies a default, and each fault gives one of them the raw values.

use super::{Copies, Fault, Planting};
use crate::site::{self, Files, Site, bare_value};
use crate::subject::Original;
use holdfast_lint::RuleId;

/// The loops give each pool's name as `$plantedName`.
struct Form {
    name: &'static str,
    helper: &'static str,
    through_helper: &'static str,
    raw: &'static str,
    /// One pool, as JSON.
    given: &'static str,
    bypasser: Bypasser,
}

#[derive(PartialEq, Eq)]
enum Bypasser {
    Template,
    Pool,
}

const MAP: Form = Form {
    name: "A loop lacks the helper's `default`",
    helper: "{{ .Values.plantedPools | default (dict `md0` dict) | toYaml }}",
    through_helper: "{{- range $plantedName, $_ := include `planted.pools` $ | fromYaml }}",
    raw: "{{- range $plantedName, $_ := $.Values.plantedPools }}",
    given: r#"{"big": {"replicas": 1}}"#,
    bypasser: Bypasser::Template,
};

static FORMS: [Form; 9] = [
    MAP,
    Form {
        name: "It lacks the helper's `else`, and reads by `index`",
        helper: "{{- if .Values.plantedPools }}\n{{- toYaml .Values.plantedPools }}\n{{- else }}\nmd0:\n  replicas: 1\n{{- end }}",
        raw: "{{- range $plantedName, $_ := index $.Values `plantedPools` }}",
        ..MAP
    },
    Form {
        name: "It lacks a reassignment, and reads a variable",
        helper: "{{- $all := .Values.plantedPools }}{{ if empty $all }}{{ $all = dict `md0` dict }}{{ end }}{{ toJson $all }}",
        through_helper: "{{- $plantedAll := fromJson (include `planted.pools` $) }}{{ range $plantedName, $_ := $plantedAll }}",
        raw: "{{- $plantedAll := $.Values.plantedPools | default dict }}{{ range $plantedName, $_ := $plantedAll }}",
        ..MAP
    },
    Form {
        name: "It lacks a merged pool, and stands under `with`",
        helper: "{{ merge (deepCopy (.Values.plantedPools | default dict)) (dict `md0` dict) | toYaml }}",
        raw: "{{- with $.Values.plantedPools }}{{ range $plantedName, $_ := . }}",
        ..MAP
    },
    Form {
        name: "It lacks the default of a wrapped list",
        helper: "\npools:\n{{ .Values.plantedPools | default (list (dict `name` `md0`)) | toYaml }}",
        through_helper: "{{- range (include `planted.pools` $ | fromYaml).pools }}{{ $plantedName := .name }}",
        raw: "{{- range $.Values.plantedPools }}{{ $plantedName := .name }}",
        given: r#"[{"name": "big"}]"#,
        ..MAP
    },
    Form {
        name: "It lacks a `ternary`, and runs over the keys",
        helper: "{{ ternary (dict `md0` dict) .Values.plantedPools (empty .Values.plantedPools) | toYaml }}",
        raw: "{{- range $plantedName := keys (default dict $.Values.plantedPools) | sortAlpha }}",
        ..MAP
    },
    Form {
        name: "It lacks what a helper `set`s, which is given the values",
        helper: "{{- $all := deepCopy (.plantedPools | default dict) }}{{ if eq (len $all) 0 }}{{ $_ := set $all `md0` dict }}{{ end }}{{ toYaml $all }}",
        through_helper: "{{- range $plantedName, $_ := include `planted.pools` $.Values | fromYaml }}",
        raw: "{{- range $plantedName, $_ := get $.Values `plantedPools` | default dict }}",
        ..MAP
    },
    Form {
        name: "The pools' loop lacks the `else` of the helper's loop",
        helper: "{{- range $name, $pool := .Values.plantedPools }}\n{{ $name }}: {{ toJson $pool }}\n{{- else }}\nmd0: {}\n{{- end }}",
        bypasser: Bypasser::Pool,
        ..MAP
    },
    Form {
        name: "It lacks the default of a list of names",
        helper: "{{ coalesce .Values.plantedPools (list `md0`) | join `,` }}",
        through_helper: "{{- range $plantedName := include `planted.pools` $ | splitList `,` }}",
        raw: "{{- range $plantedName := $.Values.plantedPools }}",
        given: r#"["big"]"#,
        ..MAP
    },
];

pub fn faults() -> Vec<Fault> {
    let fault = |form: &'static Form| {
        let proof = move |chart: &Original, copies: &Copies| form.has_taken(chart, copies);
        Fault::new(RuleId::HelperBypass, form.name, move |chart| form.plantings(chart), proof)
    };
    FORMS.iter().map(fault).collect()
}

impl Form {
    fn plantings(&self, chart: &Original) -> Vec<Planting> {
        let (through, raw) = (self.through_helper, self.raw);
        let loops = if self.bypasser == Bypasser::Pool { [raw, through] } else { [through, raw] };
        let planting = |pair: &Pair| Planting {
            rewrite: Some(pair.in_loops(self.helper, [through, through])),
            ..Planting::of(pair.in_loops(self.helper, loops))
        };
        Pair::all(&chart.templates).iter().map(planting).collect()
    }

    /// The rewrite has every object of the chart. The fault loses one, but only with no pool given.
    fn has_taken(&self, chart: &Original, copies: &Copies) -> bool {
        let count =
            |folder, flags: &[&str]| chart.render(folder, flags).map(|render| render.objects.len());
        let scopes = site::pools(&chart.templates)
            .into_iter()
            .map(|site| site.chart_folder().replace("charts/", "").replace('/', "."));
        let given: Vec<_> =
            scopes.map(|scope| format!("--set-json={scope}plantedPools={}", self.given)).collect();
        let given: Vec<_> = given.iter().map(String::as_str).collect();
        let all = chart.render.objects.len();
        count(copies.broken, &[]).is_some_and(|left| left < all)
            && count(copies.sound, &[]) == Some(all)
            && count(copies.broken, &given) >= Some(all)
    }
}

struct Pair {
    pool: Site,
    template: Site,
    /// The pool's line that names the template.
    reference: usize,
}

impl Pair {
    /// Those whose two names are written alike, if there are any.
    fn all(files: &Files) -> Vec<Self> {
        let (templates, mut pairs) = (site::templates(files), Vec::new());
        for pool in site::pools(files) {
            let near = templates.iter().filter(|one| one.chart_folder() == pool.chart_folder());
            pairs.extend(near.filter_map(|template| Self::of(&pool, template)));
        }
        let agrees =
            |pair: &Self| bare_value(&pair.pool.lines[pair.reference]) == pair.template.name_text();
        if pairs.iter().any(agrees) {
            pairs.retain(agrees);
        }
        pairs
    }

    fn of(pool: &Site, template: &Site) -> Option<Self> {
        let kind = template.lines[template.kind].trim();
        let at = (pool.spec..pool.end).find(|at| pool.lines[*at].trim() == kind)?;
        let is_name =
            |at: &usize| pool.lines.get(*at).is_some_and(|line| line.trim().starts_with("name:"));
        let reference = [at + 1, at - 1, at + 2, at - 2].into_iter().find(is_name)?;
        Some(Self { pool: pool.clone(), template: template.clone(), reference })
    }

    fn in_loops(&self, helper: &str, [of_pools, of_templates]: [&str; 2]) -> Files {
        let (mut pool, mut template) = (self.pool.clone(), self.template.clone());
        let line = &mut pool.lines[self.reference];
        let key = line.split(':').next().unwrap_or_default();
        *line = format!("{key}: {}-{{{{ $plantedName }}}}", bare_value(line));
        wrap(&mut pool, of_pools);
        if template.path == pool.path {
            template.lines.clone_from(&pool.lines);
        }
        wrap(&mut template, of_templates);
        let helper = format!("{{{{- define `planted.pools` }}}}{helper}{{{{- end }}}}\n");
        [pool.file(), template.file(), pool.helpers(helper)].into()
    }
}

/// The object keeps its dot, and its name gains the pool's.
fn wrap(site: &mut Site, opening: &str) {
    site.rename(&format!("{}-{{{{ $plantedName }}}}", site.name_text()));
    site.append(site.end - 1, &"{{- end }}".repeat(2 + opening.matches("with ").count()));
    site.prepend(
        site.start,
        &format!("{{{{- $plantedDot := . }}}}{opening}{{{{- with $plantedDot }}}}\n---"),
    );
}
