#!/usr/bin/env bash
# Prints the folder that holds the jars of Apache Kafka $KAFKA_VERSION, fetching them with Maven on first use.
set -euo pipefail

version=${KAFKA_VERSION:-4.4.0}
pom=$(dirname "$0")/kafka/pom.xml
jars=${XDG_CACHE_HOME:-$HOME/.cache}/crowdstream/kafka-$version-$(cksum <"$pom" | cut -d' ' -f1)

if [ ! -d "$jars/libs" ]; then
  command -v mvn >/dev/null || { echo "Maven (mvn) is needed to fetch Apache Kafka" >&2; exit 1; }
  echo "fetching Apache Kafka into $jars" >&2
  mkdir -p "$jars"
  # An interrupted fetch must not leave a folder that looks complete.
  partial=$(mktemp -d "$jars/partial.XXXXXX")
  trap 'rm -rf "$partial"' EXIT
  mvn -q -B -f "$pom" "-Dkafka.version=$version" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$partial/libs" >&2
  [ -d "$jars/libs" ] || mv "$partial/libs" "$jars/"
fi
echo "$jars/libs"
