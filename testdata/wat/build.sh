#!/bin/sh
# Assembles each .wat here into the folder given, by default this one. Needs wabt.
set -eu
here=$(dirname "$0")
for source in "$here"/*.wat; do
	wat2wasm --debug-names "$source" -o "${1:-$here}/$(basename "$source" .wat).wasm"
done
