# From the repository's root:  docker build -f docker/Dockerfile -t perceptron .
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY requirements.txt ./
RUN python3 -m venv /opt/perceptron \
    && /opt/perceptron/bin/pip install --no-cache-dir --only-binary :all: -r requirements.txt
COPY README.md pyproject.toml ./
COPY model_core model_core
COPY service service
RUN /opt/perceptron/bin/pip install --no-cache-dir --no-deps . \
    && /opt/perceptron/bin/pip check
# numba's cache is by processor, so compile for the two baselines that entrypoint.sh picks from.
WORKDIR /
RUN for cpu in generic $([ "$(uname -m)" != x86_64 ] || ! grep -qw avx2 /proc/cpuinfo || echo x86-64-v3); do \
        NUMBA_CACHE_DIR=/opt/perceptron/kernels NUMBA_CPU_NAME=$cpu NUMBA_CPU_FEATURES= \
        /opt/perceptron/bin/python -c "import model_core.solvers.kernel, model_core.training.search.kernels" \
        || exit 1; \
    done \
    && chmod -R a+rX /opt/perceptron/kernels

FROM ${BASE_IMAGE}
# Group 0 may write too, for platforms that run a container as a random user.
RUN useradd --no-log-init --uid 10001 --gid 0 --home-dir /data --shell /usr/sbin/nologin perceptron \
    && install -d -o 10001 -g 0 -m 0770 /data
COPY --from=build /opt/perceptron /opt/perceptron
COPY docker/entrypoint.sh /usr/local/bin/entrypoint.sh

# All that is written goes to the one volume, so the root can be read-only.
ENV PATH=/opt/perceptron/bin:$PATH \
    PERCEPTRON_HOST=0.0.0.0 \
    PERCEPTRON_PORT=8000 \
    PERCEPTRON_STORE=/data/store \
    NUMBA_CACHE_DIR=/data/numba \
    NUMBA_CPU_FEATURES= \
    TMPDIR=/data/tmp
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python3", "-I", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PERCEPTRON_PORT'])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["entrypoint.sh"]
CMD ["serve"]
