FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --profile archive --locked --package clearance

FROM debian:bookworm-slim
COPY --from=build /source/target/archive/clearance /usr/local/bin/clearance
# A number, so that the kubelet can check runAsNonRoot. OpenShift replaces it with one of the namespace's.
USER 65532:65532
ENTRYPOINT ["clearance"]
