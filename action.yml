name: holdfast lint
description: Check Helm charts for every way that a Cluster API node pool loses its template.
branding:
  icon: anchor
  color: blue
inputs:
  charts:
    description: Chart folders or .tgz files, one a line.
    default: .
  against:
    description: The previous version of the one chart, to compare with.
    default: ""
  strict:
    description: With "true", fail on warnings too.
    default: "false"
  args:
    description: More arguments for `helm-holdfast lint`, separated by spaces or line breaks.
    default: ""
  sarif-file:
    description: Where to write the findings as SARIF as well, for github/codeql-action/upload-sarif.
    default: ""
runs:
  using: composite
  steps:
    - name: Build holdfast, unless it is on PATH
      shell: bash
      run: |
        command -v helm-holdfast && exit
        cargo install --quiet --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/holdfast"
        echo "$RUNNER_TEMP/holdfast/bin" >>"$GITHUB_PATH"
    - name: Lint
      shell: bash
      # Inputs come as variables, so that none is ever run as a command.
      env:
        CHARTS: ${{ inputs.charts }}
        AGAINST: ${{ inputs.against }}
        STRICT: ${{ inputs.strict }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        words=()
        while IFS= read -r chart; do
          [[ -z $chart ]] || words+=("$chart")
        done <<<"$CHARTS"
        [[ -z $AGAINST ]] || words+=("--against=$AGAINST")
        [[ $STRICT != true ]] || words+=(--strict)
        read -ra more <<<"${ARGS//$'\n'/ }"
        words+=("${more[@]}")
        if [[ -n $SARIF_FILE ]]; then
          # Findings fail the step below, once the file is written.
          helm-holdfast lint -o sarif "${words[@]}" >"$SARIF_FILE" || [[ $? == 1 ]]
        fi
        helm-holdfast lint -o github "${words[@]}"
