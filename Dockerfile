FROM python:3.13-slim AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/citesift/bin:$PATH
RUN python -m venv /opt/citesift
# PyPI's build of PyTorch would bring several gigabytes of CUDA.
RUN pip install --index-url https://download.pytorch.org/whl/cpu "torch>=2.6,<3"
COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source
RUN pip install "/source[neural]"

FROM python:3.13-slim
COPY --from=build /opt/citesift /opt/citesift
RUN useradd --uid 10001 --create-home citesift \
    && install --directory --owner citesift --group citesift --mode 700 /data
# numba's own choice, beside the installed code, is not writable for this user.
ENV PATH=/opt/citesift/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    CITESIFT_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/numba-cache
USER citesift
WORKDIR /data
EXPOSE 8000
CMD ["citesift", "serve", "--host", "0.0.0.0", "--no-browser"]
