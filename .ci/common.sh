# What `run` and `emulate` share. Each defines `uv`, and sources this from the top of the clone.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONDONTWRITEBYTECODE # The tests start hundreds of processes.
TAGGER_TEST_DATA=$(realpath "${TAGGER_TEST_DATA:-../shared/data}")
export TAGGER_TEST_DATA TAGGER_SETTINGS=$scratch/settings.toml

install_programs() { # COMMAND:PACKAGE...
    local pair missing=() as_root=
    for pair; do
        command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
    done
    ((${#missing[@]})) || return 0
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Sets $wheel. It builds in a copy, since an old build/ folder would add deleted modules to it.
build_wheel() {
    mkdir "$scratch/project"
    tar -c --exclude={'./.*',./build,./dist,'*.egg-info',__pycache__} . | tar -x -C "$scratch/project"
    uv build -q --wheel --out-dir "$scratch" "$scratch/project"
    wheel=$(echo "$scratch"/*.whl)
    rm -r "$scratch/project/tagger" # Tests that run in the copy must find the installed package.
}

# Scans $scratch/photos with that Python, and leaves the records in $scratch/NAME.jsonl.
scan_as() { # NAME PYTHON...
    local tagger=("${@:2}" -P -m tagger --catalog "$scratch/$1.sqlite")
    "${tagger[@]}" scan "$scratch/photos"
    "${tagger[@]}" query --format jsonl >"$scratch/$1.jsonl"
}
