# One server, with its store on a volume.
#   export PERCEPTRON_API_KEY=$(openssl rand -hex 24)
#   docker compose -f docker/compose.yaml up --build
name: perceptron

services:
  perceptron:
    image: perceptron
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      PERCEPTRON_API_KEY: ${PERCEPTRON_API_KEY:?set it to a long random key}
      PERCEPTRON_READ_KEY: ${PERCEPTRON_READ_KEY:-}
    ports:
      - "8000:8000"
    volumes:
      - data:/data
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped
    # Longer than PERCEPTRON_DRAIN_SECONDS.
    stop_grace_period: 35s

volumes:
  data:
