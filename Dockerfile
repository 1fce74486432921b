FROM python:3.11-slim

COPY requirements.txt /app/
RUN pip install --no-cache-dir --requirement /app/requirements.txt
COPY . /app
RUN pip install --no-cache-dir --no-deps /app \
    && useradd --system taskwake \
    && install --directory --owner taskwake --mode 700 /data

USER taskwake
ENV TASKWAKE_DATA_DIR=/data TASKWAKE_LOG_FORMAT=json
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["taskwake"]
CMD ["serve", "--host", "0.0.0.0"]
