name: Set up
description: Install uv and Python, and on Linux the programs that tests use when they are present.
runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@v7
      with:
        python-version: "3.11"
        cache-dependency-glob: "**/pyproject.toml"
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq --no-install-recommends bubblewrap postgresql
        # Ubuntu's default forbids the user namespaces that bubblewrap needs.
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
