# From the repository's root:
#   docker build -f docker/Dockerfile -t perceptron .                        the whole service
#   docker build -f docker/Dockerfile -t perceptron-serve --target serve .   serves one model file
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS packages
WORKDIR /source
COPY requirements.txt ./
RUN python3 -m venv /opt/perceptron \
    && /opt/perceptron/bin/pip install --no-cache-dir --only-binary :all: -r requirements.txt
COPY README.md pyproject.toml ./
COPY model_core model_core
COPY service service
RUN /opt/perceptron/bin/pip install --no-cache-dir --no-deps . \
    && /opt/perceptron/bin/pip check

# tally ignore=tally/no-unreachable-stages
FROM packages AS serving-packages
# Without what only training, a store, the ONNX export and the other commands use.
RUN /opt/perceptron/bin/pip uninstall --yes alembic llvmlite mako markdown-it-py ml-dtypes numba \
        onnx protobuf psycopg psycopg-binary pygments rich scipy setuptools pip \
    && bash -c 'rm -r /opt/perceptron/lib/*/site-packages/{numpy/*/tests,pyarrow/{include,tests,*{azure,flight}*.so*}}' \
    && /opt/perceptron/bin/python -I -c "import pyarrow.fs, pyarrow.parquet, service.app"

FROM packages AS compiled-packages
# numba's cache is by processor, so compile for the two baselines that entrypoint.sh picks from.
WORKDIR /
RUN for cpu in generic $([ "$(uname -m)" != x86_64 ] || ! grep -qw avx2 /proc/cpuinfo || echo x86-64-v3); do \
        NUMBA_CACHE_DIR=/opt/perceptron/kernels NUMBA_CPU_NAME=$cpu NUMBA_CPU_FEATURES='' \
        /opt/perceptron/bin/python -c "import model_core.solvers.sgd_kernel, model_core.solvers.dual_kernel, model_core.training.search.kernels" \
        || exit 1; \
    done \
    && chmod -R a+rX /opt/perceptron/kernels

FROM ${BASE_IMAGE} AS runtime
RUN useradd --no-log-init --uid 10001 --gid 0 --home-dir /data --shell /usr/sbin/nologin perceptron
COPY docker/entrypoint.sh /usr/local/bin/entrypoint.sh
ENV PATH=/opt/perceptron/bin:$PATH PERCEPTRON_HOST=0.0.0.0
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["entrypoint.sh", "healthcheck"]
ENTRYPOINT ["entrypoint.sh"]
CMD ["serve"]

# tally ignore=tally/no-unreachable-stages
FROM runtime AS serve
LABEL com.amazonaws.sagemaker.capabilities.accept-bind-to-port=true
COPY --from=serving-packages /opt/perceptron /opt/perceptron
# With this folder there, entrypoint.sh serves a model file, on port 8080.
RUN mkdir -p /opt/ml/model
# SageMaker asks for root: --build-arg USER_ID=0
ARG USER_ID=10001
USER ${USER_ID}
EXPOSE 8080

# The last stage is the default target.
FROM runtime AS full
COPY --from=compiled-packages /opt/perceptron /opt/perceptron
# Group 0 may write too, for platforms that run a container as a random user.
RUN install -d -o 10001 -g 0 -m 0770 /data
# All that is written goes to the one volume, so the root can be read-only.
ENV PERCEPTRON_STORE=/data/store NUMBA_CACHE_DIR=/data/numba NUMBA_CPU_FEATURES="" TMPDIR=/data/tmp
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
