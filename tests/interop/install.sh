#!/bin/sh
# Installs the real clients that tests/interop runs, at the versions in package-lock.json, into .tools/.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../.tools
mkdir -p "$tools/interop"

has_node() { "$1" -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; }

if ! has_node "$tools/node/bin/node"; then
    rm -rf "$tools/node"
    if has_node node; then
        mkdir -p "$tools/node/bin"
        ln -s "$(node -p process.execPath)" "$tools/node/bin/node"
    elif conda=$(command -v micromamba || command -v mamba || command -v conda); then
        "$conda" create --quiet --yes --prefix "$tools/node" --override-channels --channel conda-forge nodejs=22
    else
        echo "The clients need Node 22 or later. Install it, or micromamba, which this script would use to get it." >&2
        exit 1
    fi
fi

cd "$tools/interop"
if ! cmp -s "$here/package-lock.json" installed.json; then
    echo "Installing the clients into .tools/interop; they take about 1 GB."
    cp "$here/package.json" "$here/package-lock.json" .
    PATH=$tools/node/bin:$PATH npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
    cp package-lock.json installed.json
fi
