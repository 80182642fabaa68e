#!/usr/bin/env bash
# Runs Apache Kafka (KRaft) and Redis on loopback, without Docker.
set -euo pipefail

usage() {
  cat >&2 <<'USAGE'
usage: services.sh VERB

  up              start Kafka and Redis, and print their addresses
  down            end everything and delete its data
  env             print the addresses, for `eval`
  run COMMAND...  run a command against a throwaway stack on random ports
  start NAME      start a server on the data it has, and wait until it is ready
  stop NAME       shut it down cleanly, keeping its data
  kill NAME       kill -9 it, keeping its data
  wipe NAME       kill -9 it and empty its disk
  pid NAME        print its process id

NAME is kafka1, kafka2 or kafka3 for one broker, kafka for all, redis, or standby: a replica of
Redis on KAFKA_PORT+5, which `up` does not start.

  KAFKA_BROKERS   1; up to 3
  KAFKA_VERSION   4.4.0; any release from 3.0.0
  KAFKA_PORT      19092; each further broker's is 8 higher, and its controller takes the next port
  KAFKA_PROXIED   if set, each broker also listens on its port+3 and advertises its port+4 there,
                  where a test can put a proxy
  KAFKA_OPTS      JVM options; -Xmx1g
  KAFKA_SETTINGS  lines to add to each broker's properties
  REDIS_SERVER    redis-server; or valkey-server
  REDIS_PORT      16379
  SERVICES_DIR    data and logs; .services/$KAFKA_PORT in the checkout
USAGE
  exit 2
}

fail() {
  echo "services: $*" >&2
  exit 1
}

scripts=$(cd "$(dirname "$0")" && pwd)
if [ "${1:-}" = run ]; then
  # Below the ephemeral range, so that no outgoing connection holds them.
  : "${KAFKA_PORT:=$((20000 + RANDOM % 500 * 24))}" "${REDIS_PORT:=$((KAFKA_PORT + 2))}"
fi
: "${KAFKA_BROKERS:=1}" "${KAFKA_PORT:=19092}" "${KAFKA_OPTS:=-Xmx1g}"
: "${REDIS_SERVER:=redis-server}" "${REDIS_PORT:=16379}"
: "${SERVICES_DIR:=$(dirname "$scripts")/.services/$KAFKA_PORT}"
[[ $SERVICES_DIR = /* ]] || SERVICES_DIR=$PWD/$SERVICES_DIR
[[ $KAFKA_BROKERS = [123] ]] || fail "KAFKA_BROKERS is the number of brokers, from 1 to 3, and not $KAFKA_BROKERS"

port_of() {
  echo $((KAFKA_PORT + 8 * ($1 - 1)))
}

brokers=() addresses='' voters=''
for ((node = 1; node <= KAFKA_BROKERS; node++)); do
  brokers+=("kafka$node")
  addresses+=,127.0.0.1:$(port_of $node)
  voters+=,$node@127.0.0.1:$(($(port_of $node) + 1))
done
export KAFKA_PORT REDIS_PORT SERVICES_DIR
export TEST_KAFKA_BROKERS=${addresses#,} TEST_REDIS_URL=redis://127.0.0.1:$REDIS_PORT

# The command line is checked because a stale pid file may name another program.
pid_of() {
  local pid
  pid=$(cat "$SERVICES_DIR/$1/pid" 2>/dev/null) &&
    [[ $(ps -ww -o args= -p "$pid") = *"$SERVICES_DIR/$1"* ]] &&
    echo "$pid"
}

# launch NAME COMMAND... starts a server in the background.
launch() {
  local name=$1 log=$SERVICES_DIR/$1/log
  shift
  [ ! -f "$log" ] || cat "$log" >>"$log.earlier"
  : >"$log"
  nohup "$@" </dev/null >>"$log" 2>&1 &
  echo $! >"$SERVICES_DIR/$name/pid"
  disown
}

await_ready() {
  local log=$SERVICES_DIR/$1/log deadline=$((SECONDS + 180))
  until grep -qE "Kafka Server started|Ready to accept connections" "$log"; do
    if ! kill -0 "$(cat "$SERVICES_DIR/$1/pid")" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 20 "$log" >&2
      fail "$1 did not start; its log ends as above"
    fi
    sleep 0.1
  done
}

# default.replication.factor and min.insync.replicas stay 1, as on a stock cluster.
kafka_properties() {
  local port
  port=$(port_of "$1")
  cat <<PROPERTIES
process.roles=broker,controller
node.id=$1
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))${KAFKA_PROXIED:+,PROXIED://127.0.0.1:$((port + 3))}
advertised.listeners=PLAINTEXT://127.0.0.1:$port${KAFKA_PROXIED:+,PROXIED://127.0.0.1:$((port + 4))}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=${voters#,}
log.dirs=$SERVICES_DIR/kafka$1/data
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=2000
offsets.topic.replication.factor=$KAFKA_BROKERS
offsets.topic.num.partitions=4
transaction.state.log.replication.factor=$KAFKA_BROKERS
transaction.state.log.min.isr=$((KAFKA_BROKERS < 3 ? 1 : 2))
transaction.state.log.num.partitions=4
log.cleaner.backoff.ms=1000
log.cleaner.dedupe.buffer.size=16777216
${KAFKA_SETTINGS:-}
PROPERTIES
}

launch_kafka() {
  command -v java >/dev/null || fail "Apache Kafka needs Java 17 or later"
  local jars options properties=$SERVICES_DIR/$1/server.properties cluster=$SERVICES_DIR/kafka1/cluster-id
  jars=$("$scripts/kafka-jars.sh")
  read -ra options <<<"$KAFKA_OPTS"
  kafka_properties "${1#kafka}" >"$properties"
  # A cluster id is 16 bytes in unpadded base64; a fresh one shows clients that the cluster is new.
  [ -f "$cluster" ] || printf 'crowdstream%05d%05dA' $RANDOM $RANDOM >"$cluster"
  if [ ! -f "$SERVICES_DIR/$1/data/meta.properties" ]; then
    java -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*" \
      kafka.tools.StorageTool format -c "$properties" -t "$(cat "$cluster")" >/dev/null
  fi
  launch "$1" java "${options[@]}" -Dorg.slf4j.simpleLogger.showDateTime=true -cp "$jars/*" kafka.Kafka "$properties"
}

# launch_redis NAME OPTION...
launch_redis() {
  command -v "$REDIS_SERVER" >/dev/null || fail "$REDIS_SERVER is not installed"
  mkdir -p "$SERVICES_DIR/$1/data"
  launch "$1" "$REDIS_SERVER" --bind 127.0.0.1 --dir "$SERVICES_DIR/$1/data" --appendonly yes --save '' \
    --maxmemory-policy noeviction --repl-diskless-sync-delay 0 --set-proc-title no "${@:2}"
}

# All are launched before any is awaited, because a broker is not ready without a majority of them.
start() {
  local name
  for name; do
    if pid_of "$name" >/dev/null; then
      continue
    fi
    mkdir -p "$SERVICES_DIR/$name"
    case $name in
      redis) launch_redis redis --port "$REDIS_PORT" ;;
      standby) launch_redis standby --port $((KAFKA_PORT + 5)) --replicaof 127.0.0.1 "$REDIS_PORT" ;;
      *) launch_kafka "$name" ;;
    esac
  done
  for name; do
    await_ready "$name"
  done
}

# end SIGNAL NAME... returns once the processes have gone.
end() {
  local signal=$1 name pid pids=() deadline=$((SECONDS + 120))
  for name in "${@:2}"; do
    if pid=$(pid_of "$name"); then
      kill "-$signal" "$pid"
      pids+=("$pid")
    fi
  done
  for pid in ${pids[@]+"${pids[@]}"}; do
    while [[ $(ps -o stat= -p "$pid") =~ ^\ *[^Z\ ] ]]; do
      ((SECONDS < deadline)) || fail "process $pid is still running after SIG$signal"
      sleep 0.1
    done
  done
}

wipe() {
  local name
  end KILL "$@"
  for name; do
    rm -rf "${SERVICES_DIR:?}/$name/data"
  done
}

print_addresses() {
  echo "export TEST_KAFKA_BROKERS=$TEST_KAFKA_BROKERS"
  echo "export TEST_REDIS_URL=$TEST_REDIS_URL"
}

up() {
  start redis "${brokers[@]}"
  print_addresses
}

down() {
  local name
  for name in kafka{,1,2,3} redis standby; do
    end KILL "$name"
    # SERVICES_DIR may be any folder: delete only what this script made.
    [ ! -f "$SERVICES_DIR/$name/pid" ] || rm -rf "${SERVICES_DIR:?}/$name"
  done
  rmdir "$SERVICES_DIR" 2>/dev/null || true
}

run() {
  if pid_of kafka1 >/dev/null || pid_of redis >/dev/null; then
    fail "a stack is already running in $SERVICES_DIR"
  fi
  trap down EXIT
  up >&2
  "$@"
}

# on_servers VERB NAME
on_servers() {
  local name names=("$2")
  [[ " kafka ${brokers[*]} redis standby " = *" $2 "* ]] || fail "there is no $2: name kafka, ${brokers[*]}, redis or standby"
  [ "$2" != kafka ] || names=("${brokers[@]}")
  case $1 in
    start) start "${names[@]}" ;;
    stop) end TERM "${names[@]}" ;;
    kill) end KILL "${names[@]}" ;;
    wipe) wipe "${names[@]}" ;;
    pid) for name in "${names[@]}"; do pid_of "$name" || exit 1; done ;;
  esac
}

case "${1:-} ${2:-}" in
  "up ") up ;;
  "down ") down ;;
  "env ") print_addresses ;;
  "start "?* | "stop "?* | "kill "?* | "wipe "?* | "pid "?*) on_servers "$1" "$2" ;;
  "run "?*) shift && run "$@" ;;
  *) usage ;;
esac
