# From the repository's root: docker build -f deploy/Dockerfile -t helm-holdfast:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
COPY src src
COPY benches benches
RUN cargo build --release --locked

FROM debian:bookworm-slim
COPY --from=build /source/target/release/helm-holdfast /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["helm-holdfast"]
