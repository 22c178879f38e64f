#!/usr/bin/env bash
# Installs the last commit as a user would, without pins: from a wheel and from a git URL. The base
# install and each extra get their own clean environment, and must do their documented job.
# PORT (18080) is the server's port. PYTHON (python3) bootstraps uv.
set -euo pipefail

project_directory=$(cd "$(dirname "$0")/.." && pwd)
make --silent --directory "$project_directory" .uv/bin/uv
uv=$project_directory/.uv/bin/uv
python_version=$(<"$project_directory/.python-version")
port=${PORT:-18080}
encoder=sentence-transformers/all-MiniLM-L6-v2
startup_timeout_seconds=180

temp_directory=$(mktemp -d)
clone=$temp_directory/clone
histories=$clone/examples/histories
gold=$clone/examples/gold.txt
server_pid=

fail() {
    echo "$*" >&2
    exit 1
}

# Runs the arguments as a command, and prints its output only if it fails.
run_quietly() {
    "$@" >command.log 2>&1 || fail "$(<command.log)"$'\n'"Failed in $PWD: $*"
}

start_server() {
    : >serve.log
    serve-env/bin/bdi serve --archive bdi.mar --port "$port" 2>>serve.log &
    server_pid=$!
    local deadline=$((SECONDS + startup_timeout_seconds))
    until grep -qw ready serve.log; do
        kill -0 "$server_pid" 2>/dev/null || fail "bdi serve exited: $(<serve.log)"
        ((SECONDS < deadline)) || fail "bdi serve timed out: $(<serve.log)"
        sleep 1
    done
}

stop_server() {
    if [[ $server_pid ]]; then
        kill "$server_pid" 2>/dev/null || true
        wait "$server_pid" || true
        server_pid=
    fi
}

# create_environment DIRECTORY REQUIREMENT
create_environment() {
    "$uv" venv --quiet --no-project --python "$python_version" "$1"
    "$uv" pip install --quiet --python "$1" "$2"
}

# check_modules_absent ENVIRONMENT MODULE...
check_modules_absent() {
    run_quietly "$1/bin/python" -I -c '
import sys
from importlib.util import find_spec

installed = list(filter(find_spec, sys.argv[1:]))
assert not installed, f"Unexpected modules: {installed}"' "${@:2}"
}

check_train_extra() {
    check_modules_absent train-env ray
    run_quietly train-env/bin/bdi train --starter --encoder "$encoder" --trees 30 --out bdi.mar
    run_quietly train-env/bin/bdi train --posts "$histories" --gold "$gold" \
        --encoder "$encoder" --trees 30 --out study.mar
    test -s study.report.html || fail "bdi train did not write study.report.html."
    run_quietly train-env/bin/bdi score "$histories" --archive bdi.mar --device cpu \
        --out expected.jsonl
}

check_serve_extra() {
    check_modules_absent serve-env ray sklearn transformers
    run_quietly serve-env/bin/bdi score "$histories" --archive bdi.mar --device cpu \
        --out serve.jsonl
    cmp expected.jsonl serve.jsonl
    run_quietly serve-env/bin/bdi embed "$histories" --archive bdi.mar --out vectors.npz
}

# The server runs from the serve environment, so this also checks `bdi serve`.
check_base_install() {
    check_modules_absent base-env onnxruntime ray tokenizers torch transformers
    local site_packages=base-env/lib/python$python_version/site-packages marker
    for marker in "$clone"/*/bdi_*/py.typed; do
        cmp "$marker" "$site_packages/${marker#"$clone"/*/}"
    done
    # In the repository this file is a symlink. The installed one must have its target's content.
    cmp "$clone/config.properties" "$site_packages/bdi_archive/torchserve/config.properties"

    run_quietly base-env/bin/bdi inspect "$histories"
    run_quietly base-env/bin/bdi info bdi.mar
    start_server
    run_quietly base-env/bin/bdi score "$histories" --url "http://127.0.0.1:$port" --out base.jsonl
    run_quietly base-env/bin/python -I -c '
import sys
from bdi_client import BDIClient, read_histories

assert BDIClient(sys.argv[1]).predict_many(read_histories(sys.argv[2]))' \
        "http://127.0.0.1:$port" "$histories"
    stop_server
    cmp expected.jsonl base.jsonl
    run_quietly base-env/bin/bdi evaluate --gold "$gold" --run base.jsonl
}

check_ray_extra() {
    check_modules_absent ray-env sklearn transformers
    run_quietly ray-env/bin/bdi score "$histories" --archive bdi.mar --device cpu --ray local \
        --out ray.jsonl
    cmp expected.jsonl ray.jsonl
}

# check_source NAME URL
check_source() {
    mkdir "$temp_directory/$1"
    cd "$temp_directory/$1"
    create_environment base-env "bdi-estimator @ $2"
    for extra in train serve ray; do
        create_environment "$extra-env" "bdi-estimator[$extra] @ $2"
    done
    for check in check_train_extra check_serve_extra check_base_install check_ray_extra; do
        "$check"
        echo "$1: $check passed."
    done
    echo "$1: $(base-env/bin/bdi --version) gave identical scores for $(wc -l <expected.jsonl)" \
        "subjects in every environment. The base install takes $(du -sm base-env | cut -f1) MB."
}

trap 'stop_server; rm -rf "$temp_directory"' EXIT
unset PYTHONPATH VIRTUAL_ENV TS_CONFIG_FILE "${!BDI_@}"
export BDI_CACHE_HOME=$temp_directory/cache
# Scores are byte-identical only on a CPU.
export CUDA_VISIBLE_DEVICES=

cd "$temp_directory"
git clone --quiet "$project_directory" "$clone"
# Without --wheel or --sdist, uv builds the sdist, and then builds the wheel from it.
"$uv" build --quiet --python "$python_version" --out-dir dist "$clone"
check_source wheel "file://$(echo "$temp_directory"/dist/*.whl)"
check_source git "git+file://$clone"
