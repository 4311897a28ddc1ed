FROM rust:1.95-bookworm AS build
WORKDIR /checkout
COPY . .
RUN cargo build --locked --release

FROM debian:bookworm-slim
# For TLS to PostgreSQL and Redis.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /checkout/target/release/sightgrid /usr/local/bin/
RUN groupadd --system --gid 999 sightgrid && useradd --system --uid 999 --gid 999 --home-dir /var/lib/sightgrid sightgrid
# The default store is beside the configuration, so the server writes to both folders and both are kept.
RUN install -d -o 999 -g 999 /etc/sightgrid /var/lib/sightgrid
VOLUME /etc/sightgrid /var/lib/sightgrid
# Kubernetes can tell that a user is not root only from a number.
USER 999:999
WORKDIR /var/lib/sightgrid
ENTRYPOINT ["sightgrid"]
# The built-in world listens on loopback, which nothing outside a container can reach. Mount a file here.
CMD ["serve", "--config", "/etc/sightgrid/world.toml"]
