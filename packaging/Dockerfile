# From the repository's root: docker build -f packaging/Dockerfile -t ekstoken .
FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY benches benches
COPY tests tests
RUN cargo build --release --locked --bin ekstoken

# The binary is static, and carries root certificates for systems that have none.
FROM scratch
COPY --from=build /source/target/release/ekstoken /ekstoken
USER 65532:65532
ENTRYPOINT ["/ekstoken"]
