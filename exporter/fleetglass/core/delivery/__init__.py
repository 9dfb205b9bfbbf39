"""OTLP and remote write, with retries and rejections."""
