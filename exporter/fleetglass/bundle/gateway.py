"""The one way in: nginx passes three push paths to whoever has its secret, and no browser."""

from fleetglass.bundle.backends import LOKI, PROMETHEUS, TEMPO, TEMPO_OTLP_HTTP_PORT
from fleetglass.bundle.service import GENERATED, Service, kept_secret
from fleetglass.core.delivery.endpoint import SECRET_CHARS

PORT = 8080

SECRET_VARIABLE = "FLEETGLASS_GATEWAY_SECRET"
# Given no secret, the gateway makes one here. A new volume takes this folder's mode, and so is
# writable by nginx's user.
SECRET_FOLDER = "/var/tmp"
SECRET_FILE = f"{SECRET_FOLDER}/secret"

# Below what any backend refuses (Tempo at 20 MiB), so "too large" is always a plain 413.
MAX_BODY_MIB = 16

ROUTES = {
    "/api/v1/write": f"{PROMETHEUS.address}/api/v1/write",
    "/v1/logs": f"{LOKI.address}/otlp/v1/logs",
    "/v1/traces": f"{TEMPO.name}:{TEMPO_OTLP_HTTP_PORT}/v1/traces",
}

_LOCATIONS = "".join(
    f"""
        location = {path} {{
            if ($request_method != POST) {{ return 405; }}
            set $backend http://{target};
            proxy_pass $backend;
        }}"""
    for path, target in ROUTES.items()
)

_CONFIG = f"""{GENERATED}\
pid /tmp/nginx.pid;
error_log stderr;
events {{}}

http {{
    access_log off;
    server_tokens off;
    client_body_temp_path /tmp/body;
    proxy_temp_path /tmp/proxy;
    fastcgi_temp_path /tmp/fastcgi;
    scgi_temp_path /tmp/scgi;
    uwsgi_temp_path /tmp/uwsgi;

    client_max_body_size {MAX_BODY_MIB}m;
    client_body_buffer_size 1m;
    proxy_http_version 1.1;
    proxy_connect_timeout 3s;
    proxy_set_header Authorization "";

    # A backend named in a variable is looked up as requests come, not at start: it may be down,
    # or come back at another address.
    include /tmp/resolver.conf;
    resolver_timeout 3s;

    # A page that points its own domain at this machine still sends that domain as Host.
    server {{
        listen {PORT} default_server;
        return 403;
    }}

    server {{
        listen {PORT};
        server_name 127.0.0.1 localhost gateway;

        # Browsers add these headers, and a page cannot remove them.
        set $browser $http_origin$http_sec_fetch_site$http_sec_fetch_mode$http_sec_fetch_dest;
        if ($browser != "") {{ return 403; }}

        include /tmp/secret.conf;
        if ($http_authorization != "Bearer $secret") {{ return 401; }}

        # To a sender, a stopped container's silent address is the same outage as a refusal.
        error_page 504 =503 @down;
        location @down {{ return 503; }}
{_LOCATIONS}
        location / {{ return 404; }}
    }}
}}
"""

_START = f"""{GENERATED}\
set -e
umask 077
{kept_secret(SECRET_VARIABLE, SECRET_FILE)}\
case ${SECRET_VARIABLE} in *[!{SECRET_CHARS}]*)
  echo "The gateway's secret may hold only letters, digits and +/=_-." >&2
  exit 1
esac
cat > /tmp/secret.conf <<END
set \\$secret "${SECRET_VARIABLE}";
END

# Each engine has its name server elsewhere. Any after the first may not know the containers.
server=$(awk '$1 == "nameserver" {{ print ($2 ~ /:/ ? "[" $2 "]" : $2); exit }}' /etc/resolv.conf)
echo "resolver $server valid=2s ipv6=off;" > /tmp/resolver.conf

exec nginx -e stderr -c /etc/gateway/nginx.conf -g "daemon off;"
"""

GATEWAY = Service(
    name="gateway",
    image="nginx:1.28.0-alpine",
    user=101,
    port=PORT,
    files={"nginx.conf": _CONFIG, "start.sh": _START},
    mounts={"gateway": "/etc/gateway"},
    command=("sh", "/etc/gateway/start.sh"),
)
