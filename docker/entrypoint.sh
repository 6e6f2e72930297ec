#!/bin/sh
# Runs `perceptron` with the container's arguments. Flags alone are flags of `serve`.
set -eu

# SageMaker unpacks a model here, and calls port 8080. Vertex AI names the place in a variable.
if [ -d /opt/ml/model ]; then
    export PERCEPTRON_MODEL_FILE="${PERCEPTRON_MODEL_FILE:-${AIP_STORAGE_URI:-/opt/ml/model}}"
    export PORT="${PORT:-8080}"
fi

case "${1:-}" in
    healthcheck) exec python3 -I -m service.healthcheck ;;
    -h | --help | --version) ;;
    "" | -*) set -- serve "$@" ;;
esac

# With no key only loopback is served, and no request from outside a container comes by that.
keys="${PERCEPTRON_API_KEY:-}${PERCEPTRON_READ_KEY:-}"
case "$1,${keys:+key},${PERCEPTRON_AUTH:-}" in
    serve,,[Oo][Ff][Ff]) ;;
    serve,,*)
        cat >&2 <<'MESSAGE'
This container listens on all interfaces, so it needs a key. Start it with:

  export PERCEPTRON_API_KEY=$(openssl rand -hex 24)
  docker run -p 8000:8000 -v perceptron-data:/data -e PERCEPTRON_API_KEY perceptron

and send the header "Authorization: Bearer $PERCEPTRON_API_KEY" with each call.
To serve with no key, on this machine only or behind a gateway that does its own checks:

  docker run -p 127.0.0.1:8000:8000 -v perceptron-data:/data -e PERCEPTRON_AUTH=off perceptron

SageMaker and Vertex AI are such gateways, and pass no key on: set PERCEPTRON_AUTH=off there.
MESSAGE
        exit 2
        ;;
esac

# A model file is served with nothing written, and no kernel.
case "$1,${PERCEPTRON_MODEL_FILE:+file}, $*" in
    serve,file,* | serve,*" --model-file"*)
        mkdir -p "${TMPDIR:-/tmp}" 2>/dev/null || true
        exec perceptron "$@"
        ;;
esac

if ! mkdir -p "${TMPDIR:=/tmp}" 2>/dev/null; then
    echo "User $(id -u) cannot make $TMPDIR. Mount a volume there that this user may write." >&2
    exit 2
fi

# The image's compiled kernels. numba reads a cache only from a folder that it can write to.
if [ -d /opt/perceptron/kernels ]; then
    cpu=generic
    if grep -qw avx2 /proc/cpuinfo && grep -qw bmi2 /proc/cpuinfo; then cpu=x86-64-v3; fi
    export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-$cpu}"
    cp -ruT --preserve=timestamps /opt/perceptron/kernels "$NUMBA_CACHE_DIR" || true
fi
exec perceptron "$@"
