"""Prometheus, Loki and Tempo, set up to take old data and to return it at once."""

from fleetglass.bundle.service import RETENTION, RETENTION_HOURS, Service, as_yaml

TEMPO_OTLP_HTTP_PORT = 4318
TEMPO_OTLP_GRPC_PORT = 4317


def _prometheus() -> Service:
    data = "/prometheus"
    # Without the window, history is refused as soon as one current sample exists.
    config = {"storage": {"tsdb": {"out_of_order_time_window": RETENTION}}}
    return Service(
        name="prometheus",
        # With out-of-order samples, earlier versions can lose data at a restart.
        image="prom/prometheus:v3.14.0",
        user=65534,
        port=9090,
        files={"prometheus.yaml": as_yaml(config)},
        mounts={"prometheus": "/etc/prometheus"},
        command=(
            "--config.file=/etc/prometheus/prometheus.yaml",
            f"--storage.tsdb.path={data}",
            f"--storage.tsdb.retention.time={RETENTION}",
            "--web.enable-remote-write-receiver",
        ),
        data=data,
    )


def _loki() -> Service:
    data, port = "/loki", 3100
    caches = ("results", "index_stats_results", "volume_results", "series_results", "label_results")
    config = {
        "auth_enabled": False,
        "analytics": {"reporting_enabled": False},
        "server": {
            "http_listen_address": "0.0.0.0",
            "http_listen_port": port,
            "grpc_listen_address": "127.0.0.1",
            "grpc_listen_port": 9095,
            # A push above the default of 4 MiB gets a 503 that no retry can cure.
            "grpc_server_max_recv_msg_size": 32 << 20,
            "log_level": "warn",
        },
        "common": {
            "instance_addr": "127.0.0.1",
            "path_prefix": data,
            "replication_factor": 1,
            "ring": {"kvstore": {"store": "inmemory"}},
            "storage": {
                "filesystem": {
                    "chunks_directory": f"{data}/chunks",
                    "rules_directory": f"{data}/rules",
                }
            },
        },
        "schema_config": {
            "configs": [
                {
                    "from": "2020-10-24",
                    "store": "tsdb",
                    "object_store": "filesystem",
                    "schema": "v13",
                    "index": {"prefix": "index_", "period": "24h"},
                }
            ]
        },
        "ingester": {
            # A stream accepts entries up to half of this behind its newest.
            "max_chunk_age": f"{2 * RETENTION_HOURS}h",
            "lifecycler": {"min_ready_duration": "0s"},
            # The default refuses every push once the disk is 90% full, as many laptops' are.
            "wal": {"disk_full_threshold": 0.99},
        },
        "querier": {"query_ingesters_within": "0s"},
        # After a start, Loki answers no query until its second look for its own scheduler.
        "frontend": {"scheduler_dns_lookup_period": "2s"},
        # The past changes when history arrives, so no answer may be cached.
        "query_range": {f"cache_{name}": False for name in caches},
        "limits_config": {
            "reject_old_samples": False,
            "ingestion_rate_mb": 64,
            "ingestion_burst_size_mb": 128,
            "per_stream_rate_limit": "64MB",
            "per_stream_rate_limit_burst": "128MB",
            "max_query_length": "0s",
            "split_queries_by_interval": "0s",
            "split_instant_metric_queries_by_interval": "0s",
            "shard_streams": {"enabled": False},
            "retention_period": RETENTION,
            # A stream for each kind of record, or a list of runs would read every line of output.
            "otlp_config": {
                "log_attributes": [{"action": "index_label", "attributes": ["fleetglass.record"]}]
            },
        },
        "compactor": {"retention_enabled": True, "delete_request_store": "filesystem"},
    }
    return Service(
        name="loki",
        image="grafana/loki:3.7.6",
        user=10001,
        port=port,
        files={"loki.yaml": as_yaml(config)},
        mounts={"loki": "/etc/loki"},
        command=("-config.file=/etc/loki/loki.yaml",),
        data=data,
    )


def _tempo() -> Service:
    data, port = "/var/tempo", 3200
    whole_range = {"max_duration": RETENTION, "query_backend_after": "1m"}
    compaction = {"compaction": {"block_retention": RETENTION}}
    protocols = {
        "http": {"endpoint": f"0.0.0.0:{TEMPO_OTLP_HTTP_PORT}"},
        "grpc": {"endpoint": f"0.0.0.0:{TEMPO_OTLP_GRPC_PORT}"},
    }
    config = {
        "usage_report": {"reporting_enabled": False},
        "stream_over_http_enabled": True,
        "server": {
            "http_listen_address": "0.0.0.0",
            "http_listen_port": port,
            "grpc_listen_address": "0.0.0.0",
            "grpc_listen_port": 9095,
            "log_level": "warn",
        },
        "distributor": {
            "max_attribute_bytes": 16 << 10,
            "receivers": {"otlp": {"protocols": protocols}},
        },
        "query_frontend": {"query_end_cutoff": "0s", "search": whole_range, "metrics": whole_range},
        "storage": {
            "trace": {
                "backend": "local",
                "blocklist_poll": "15s",
                "wal": {"path": f"{data}/wal"},
                "local": {"path": f"{data}/blocks"},
            }
        },
        "live_store": {
            # A restart deletes every unfinished block whose spans are older than this.
            "complete_block_timeout": RETENTION,
            "shutdown_marker_dir": f"{data}/marker",
            # A search by time never finds a span that was older than the slack on arrival.
            "wal": {"path": f"{data}/live", "ingestion_time_range_slack": RETENTION},
        },
        "backend_scheduler": {
            "local_work_path": f"{data}/scheduler",
            "provider": {"compaction": compaction},
        },
        "backend_worker": compaction,
        # Past these two limits Tempo answers 200 and drops the spans.
        "overrides": {
            "defaults": {
                "ingestion": {"max_traces_per_user": 0},
                "global": {"max_bytes_per_trace": 50_000_000},
            }
        },
    }
    return Service(
        name="tempo",
        image="grafana/tempo:3.0.3",
        user=10001,
        port=port,
        files={"tempo.yaml": as_yaml(config)},
        mounts={"tempo": "/etc/tempo"},
        command=("-config.file=/etc/tempo/tempo.yaml",),
        data=data,
    )


PROMETHEUS, LOKI, TEMPO = _prometheus(), _loki(), _tempo()
