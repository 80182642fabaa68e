VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/crowdstream/crowdstream/internal/cli.version=$(VERSION)
PACKAGES ?= ./...
# RACE=1 adds the race detector, which needs a C compiler.
# Without -pgo=off, every package would be compiled once more for cmd/crowdstream.
GO_TEST := go test -pgo=off $(if $(RACE),-race)
# These only measure the models on much data, and the detector would make them take minutes.
MEASURING_TESTS := Accura|PublicSets|Cost|CopiesOfTheBusiest
# The packages whose tests change with real servers. The others would only repeat make test.
SERVER_PACKAGES = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build.*integration|TEST_(KAFKA|REDIS)_' .)))
DIST_TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
PEERS := bench/peers
# Property tests are repeatable. RAPID_SEED=0 draws a new seed.
export RAPID_SEED ?= 1
# Brokers restart often, and their optimising compiler would take the cores each time.
CHAOS := KAFKA_PROXIED=1 KAFKA_OPTS="-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" \
	scripts/services.sh run go test -tags chaos -count=1 -timeout 1h -v ./e2e

.PHONY: accuracy build dist docs test test-browser test-integration test-containers chaos chaos-short chaos-unfenced soak lint services-up services-down bench bench-peers pgo

build:
	CGO_ENABLED=0 go build -ldflags "$(LDFLAGS)" -o bin/crowdstream ./cmd/crowdstream

dist:
	scripts/dist.sh "$(VERSION)" "$(LDFLAGS)" $(DIST_TARGETS)

docs:
	go test ./internal/cli -run TestConfigurationPageIsCurrent -update
	go test ./internal/api -run TestPublishedSchemasAreCurrent -update

accuracy:
	go test ./internal/evaluate -v -count=1 -timeout 30m -run PublicSets -thorough

test:
ifdef RACE
	$(GO_TEST) -skip '$(MEASURING_TESTS)' $(PACKAGES)
	go test -pgo=off -run '$(MEASURING_TESTS)' $(PACKAGES)
else
	$(GO_TEST) $(PACKAGES)
endif

test-browser:
	go test -tags browser -count=1 -v ./internal/dashboard

test-integration:
	scripts/services.sh run $(GO_TEST) -tags integration -count=1 $(if $(filter ./...,$(PACKAGES)),$(SERVER_PACKAGES),$(PACKAGES))

# Modules are fetched first because the test may run with no network.
test-containers:
	go list -deps -test -tags containers ./teststack ./cmd/crowdstream >/dev/null
	scripts/with-podman.sh go test -tags containers -count=1 ./teststack

chaos:
	KAFKA_BROKERS=3 $(CHAOS) -run 'TestChaos$$' $(CHAOS_FLAGS)

chaos-short:
	KAFKA_BROKERS=3 KAFKA_SETTINGS=request.timeout.ms=10000 $(CHAOS) -run 'TestChaos$$' -short $(CHAOS_FLAGS)

chaos-unfenced:
	$(CHAOS) -run TestCheckerFailsUnfenced $(CHAOS_FLAGS)

soak:
	$(CHAOS) -run TestMemory $(CHAOS_FLAGS)

lint:
	golangci-lint run $(PACKAGES)
	shellcheck $$(git ls-files '*.sh' .ci/run)
	ruff check .
	ruff format --check .
	mypy --strict --no-site-packages --ignore-missing-imports $$(git ls-files '*.py')

services-up:
	@scripts/services.sh up

services-down:
	@scripts/services.sh down

bench: build
	go build -o bin/bench ./bench
	BENCH_ROWS=labels,views,infer,score scripts/services.sh run bin/bench $(BENCH_FLAGS)

bench-peers: build $(PEERS)/.venv/installed $(PEERS)/streams/target/installed
	go build -o bin/bench ./bench
	scripts/services.sh run bin/bench --peers $(BENCH_FLAGS)

# -trimpath keeps the builder's folders out of the profile.
pgo:
	CGO_ENABLED=0 go build -trimpath -pgo=off -o bin/crowdstream ./cmd/crowdstream
	go build -o bin/bench ./bench
	rm -rf bin/profiles
	scripts/services.sh run bin/bench --rows labels,unkeyed,views,latency,projects,classes,task --runs 1 --profiles bin/profiles
	go tool pprof -proto bin/profiles/*.prof >cmd/crowdstream/default.pgo

$(PEERS)/.venv/installed: $(PEERS)/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@

$(PEERS)/streams/target/installed: $(PEERS)/streams/pom.xml $(wildcard $(PEERS)/streams/src/main/java/*)
	rm -rf $(@D)
	mvn -q -B -f $< compile org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
	touch $@
