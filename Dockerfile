# pinion with git and a shell. Add your project's own tools on top of it.
FROM rust:1-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends clang llvm npm && rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN archive=$(scripts/package) && mkdir /pinion && tar -xzf "$archive" -C /pinion --strip-components 1

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git && rm -r /var/lib/apt/lists \
    && useradd --create-home agent && install -d -o agent /work
COPY --from=build /pinion /usr/local
USER agent
WORKDIR /work
ENTRYPOINT ["pinion"]
