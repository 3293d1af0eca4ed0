# The g2gan command as an image. From the checkout's root: docker build --file=launch/Dockerfile --tag=g2gan .
# JAX's wheels bring the CUDA libraries, so the host needs only the driver. For one before 580, add
# --build-arg=EXTRA=cuda12, and for a TPU, --build-arg=EXTRA=tpu.
FROM python:3.14-slim
ARG EXTRA=cuda

COPY pyproject.toml README.md LICENSE /source/
COPY g2gan_jax /source/g2gan_jax
RUN pip install --no-cache-dir "/source[${EXTRA},buckets]" && rm -r /source && useradd --create-home --uid=1000 g2gan

# Kubernetes on Google's cloud mounts the driver here, and does not tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64

USER 1000
WORKDIR /home/g2gan
ENTRYPOINT ["g2gan"]
