# Two replicas, on ports 8000 and 8001, that share one PostgreSQL.
#   export PERCEPTRON_API_KEY=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker build -f docker/Dockerfile -t perceptron .
#   docker compose -f docker/compose.replicas.yaml up
name: perceptron-replicas

x-replica: &replica
  image: perceptron
  pull_policy: never
  environment:
    PERCEPTRON_STORE: postgresql://perceptron@postgres/perceptron
    # Apart from the URL, where some characters would have to be encoded.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random password}
    PERCEPTRON_API_KEY: ${PERCEPTRON_API_KEY:?set it to a long random key}
    PERCEPTRON_READ_KEY: ${PERCEPTRON_READ_KEY:-}
  depends_on:
    postgres:
      condition: service_healthy
  # Temporary files only: a replica keeps nothing that matters.
  volumes:
    - /data
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  # Longer than PERCEPTRON_DRAIN_SECONDS.
  stop_grace_period: 35s

services:
  replica-1:
    <<: *replica
    ports:
      - "8000:8000"

  replica-2:
    <<: *replica
    ports:
      - "8001:8000"

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: perceptron
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which is closed while the image still sets the database up.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=perceptron"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
