# shellcheck shell=bash
# Functions for the other scripts, which source this file in the repository root.

# find_python CONDITION COMMAND...: prints the path of the first interpreter for which CONDITION is true.
find_python() {
    local condition=$1 command directory
    shift
    for command; do
        # pyenv's shims fail here if the version in .python-version is not installed, but work elsewhere.
        for directory in . /; do
            (cd "$directory" && "$command" -c "import os, sys, sysconfig
if not ($condition): sys.exit(1)
print(sys.executable)") 2>/dev/null && return
        done
    done
    return 1
}

# Runs the uv in .venv. uv does not read pip's configuration, so this passes on pip's index if one is set.
run_uv() {
    local index=${UV_DEFAULT_INDEX:-${UV_INDEX_URL:-${PIP_INDEX_URL:-}}}
    index=${index:-$(.venv/bin/python -m pip config get global.index-url 2>/dev/null || true)}
    env ${index:+"UV_DEFAULT_INDEX=$index"} .venv/bin/uv --quiet "$@"
}
