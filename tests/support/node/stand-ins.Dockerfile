# Stand-ins for the images that a cluster would pull, made of unpacked packages.

FROM scratch AS pause
COPY usr/bin/catatonit /pause
USER 65535:65535
ENTRYPOINT ["/pause", "-P"]

# For python:slim, the base of our own image.
FROM scratch AS python
COPY --from=userland / /
COPY bin/busybox /usr/bin/
RUN ["/usr/bin/busybox", "sh", "-c", "for name in $(busybox --list); do [ -e /usr/bin/$name ] || busybox ln -s busybox /usr/bin/$name; done"]
RUN echo 'root:x:0:0::/root:/bin/sh' > /etc/passwd && echo 'root:x:0:' > /etc/group
COPY --from=conda /bin /usr/local/bin
COPY --from=conda /lib /usr/local/lib
COPY --from=conda /ssl /usr/local/ssl
# With these the real Dockerfile installs offline, unchanged.
ENV PATH=/usr/local/bin:/usr/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_DISABLE_PIP_VERSION_CHECK=1

# For vllm/vllm-openai-cpu: real vLLM, from the packages and weights that the node mounts under /stand-in.
FROM localhost/python:e2e AS vllm
RUN packages=$(python -c 'import site; print(*site.getsitepackages())') \
 && rm -r "$packages" && mkdir "$packages" \
 && echo 'import site; site.addsitedir("/stand-in/packages")' > "$packages/stand-in.pth" \
 && printf '%s\n' '#!/usr/local/bin/python3' 'from vllm.entrypoints.cli.main import main' \
        'if __name__ == "__main__": main()' > /usr/local/bin/vllm \
 && chmod +x /usr/local/bin/vllm
# The wheel is the CUDA one, so it must be told to use the CPU; the plugin supplies the kernels.
ENV VLLM_TARGET_DEVICE=cpu VLLM_CPU_OMP_THREADS_BIND=nobind OMP_NUM_THREADS=1
ENV HF_HUB_CACHE=/stand-in/hub HF_HUB_OFFLINE=1 PYTHONPYCACHEPREFIX=/stand-in/bytecode
ENTRYPOINT ["vllm", "serve"]

# For postgres and valkey/valkey. Their paths are compiled in, so they stay where they were installed.
FROM localhost/python:e2e AS stores
ARG PREFIX
COPY --from=stores-prefix / ${PREFIX}
RUN echo 'postgres:x:999:999::/tmp:/bin/sh' >> /etc/passwd
ENV PATH=${PREFIX}/bin:/usr/bin
