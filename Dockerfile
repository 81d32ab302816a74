# An image with /opt/jvmwatch, to copy from or to use as an init container. It holds the tested files, not a new build:
#   scripts/package && docker build .
#   scripts/package x86_64-linux-musl && docker build --build-arg LIBC=musl .    for applications on Alpine
ARG BASE_IMAGE=debian:12-slim
FROM ${BASE_IMAGE}
ARG LIBC=gnu
RUN --mount=type=bind,source=build/packages,target=/packages mkdir /opt/jvmwatch && \
    tar -xf /packages/jvmwatch-*-"$(uname -m)-linux-$LIBC".tar.gz -C /opt/jvmwatch --strip-components=1
ENV PATH=/opt/jvmwatch/bin:$PATH
CMD ["jvmwatch", "--help"]
