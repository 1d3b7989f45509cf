#!/bin/sh
# Writes .env with new passwords and signing keys. TASKWORLD names the command to use in place of the image.
set -eu
domain=${1:?usage: configure.sh DOMAIN}
case $domain in *[!A-Za-z0-9.-]*) echo "Give a host name alone, such as taskworld.example.com." >&2; exit 2 ;; esac
file=$(dirname "$0")/.env
if [ -e "$file" ]; then
    echo "$file exists. It holds the only copy of the passwords and keys, so it is left alone." >&2
    exit 1
fi

password() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
keys=$(${TASKWORLD:-docker run --rm --pull never taskworld} signing-key generate)

umask 077
cat >"$file" <<END
DOMAIN=$domain
POSTGRES_PASSWORD=$(password)
OWNER_PASSWORD=$(password)
SERVER_PASSWORD=$(password)
METRICS_TOKEN=$(password)
SIGNING_KEYS='$keys'
END
echo "Wrote $file. Keep a copy somewhere safe, then run: docker compose up -d"
