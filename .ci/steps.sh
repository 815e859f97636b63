# What the scripts in this folder share. They work at the top of the clone, on Debian or Ubuntu, and
# their files go to the temporary directory $work.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 CMAKE_GENERATOR=Ninja

step() { printf '\n== %s (%ss)\n' "$1" "$SECONDS"; }

# Installs these Debian packages, and enters a new Python environment.
prepare() {
  step "Tools"
  dpkg -s "$@" >/dev/null 2>&1 ||
    { apt-get update -q && apt-get install -y -q --no-install-recommends "$@"; }
  python3 -m venv "$work/venv"
  source "$work/venv/bin/activate"
  pip install -q --upgrade pip
}

# build SOURCE FOLDER [OPTION...] configures and builds a CMake project in $work/FOLDER.
build() {
  cmake -S "$1" -B "$work/$2" "${@:3}" >/dev/null
  cmake --build "$work/$2"
}
