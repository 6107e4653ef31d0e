name: Install ekstoken
description: Downloads a release of ekstoken, checks its checksum, and puts it on PATH.

inputs:
  version:
    description: The release, such as 0.3.0. The default is the version of the commit that `uses` names.
    required: false
  sha256:
    description: The checksum of this runner's archive. The default is the one in the release's SHA256SUMS.
    required: false
  repository:
    description: OWNER/NAME of a public repository that has the release. The default is this action's own.
    required: false

runs:
  using: composite
  steps:
    - shell: bash
      # Inputs reach the script as variables, so that they stay text.
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        REPOSITORY: ${{ inputs.repository || github.action_repository || github.repository }}
      run: |
        version=${VERSION:-$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")}
        version=${version#v}
        downloads=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v$version
        bash "$GITHUB_ACTION_PATH/packaging/install-release" "$downloads" "$version" "$RUNNER_TEMP/ekstoken" "$SHA256"
        echo "$RUNNER_TEMP/ekstoken" >>"$GITHUB_PATH"
