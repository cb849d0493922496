FROM python:3.11-slim

ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

WORKDIR /source
COPY requirements.txt .
RUN pip install --index-url "$TORCH_INDEX" "$(grep '^torch==' requirements.txt)" \
    && pip install -r requirements.txt
COPY . .
RUN pip install --no-deps . && useradd --create-home --uid 1000 orrery && install -d -o orrery /data

USER orrery
WORKDIR /home/orrery
ENV ORRERY_HOME=/data STREAMLIT_SERVER_HEADLESS=true
VOLUME /data
EXPOSE 8501
CMD ["orrery", "app", "--host", "0.0.0.0"]
